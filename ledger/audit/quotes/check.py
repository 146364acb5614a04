"""Hold quotations against a source's captures, and store the audit."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cache
from sqlite3 import Row
from typing import TYPE_CHECKING

from ledger.audit import audits
from ledger.audit.quotes.judge import Verdict, Version, has_words
from ledger.errors import LedgerError, quoted, require_at_most
from ledger.escaping import storable
from ledger.progress import Progress
from ledger.sources import doubts, history, texts
from ledger.store.connection import Store

if TYPE_CHECKING:
    from ledger.models.sources import QuotesResult

MAX_QUOTES = 500
MAX_QUOTE_LENGTH = 5000

_NOT_COVERED = (
    "A confirmed quote is in the captured text. That does not make it true, or fairly quoted.",
    "Text in pictures, and whatever scripts or frames add to a page, was not captured.",
)


def check(
    store: Store, source: str, quotes: list[str], origin: str, progress: Progress
) -> QuotesResult:
    """Raises EVIDENCE_NOT_FOUND for an unknown id, INVALID_ARGUMENT or LEDGER_TAMPERED."""
    _require_fit(source, quotes)
    found = history.captures_of(store, source)
    if not found and not history.is_url(source):
        raise history.not_found(source)
    # The newest capture of each content, newest first.
    captures: dict[str, Row] = {}
    for capture in history.kept(found):
        captures.setdefault(capture["sha256"], capture)
    current = next(iter(captures.values()), None)

    @cache
    def version(sha256: str) -> Version:
        return _version(store, captures[sha256], found[0], progress)

    verdicts = []
    for done, claim in enumerate(map(storable, quotes)):
        progress("Checking quotes", done, len(quotes))
        verdicts.append(_judge(claim, list(captures), version, was_tried=bool(found)))
    caveats = list(_NOT_COVERED)
    if current and not history.is_url(source):
        caveats[:0] = doubts.of_latest(current, history.captures_of(store, current["url"])[0])
    columns = {
        "kind": "quotes",
        "origin": origin,
        "source": source.strip(),
        "capture_id": current and current["capture_id"],
        "caveats": caveats,
    }
    return result(store, audits.record(store, columns, verdicts))


def result(store: Store, audit_id: str) -> QuotesResult:
    """The answer of a `check_quotes`, from the database alone. Raises AUDIT_NOT_FOUND."""
    with store.read():
        audit, found = audits.find(store, audit_id), audits.findings_of(store, audit_id)
        captures = history.captures_of(store, audit["capture_id"]) if audit["capture_id"] else []
    if audit["kind"] != "quotes":
        raise LedgerError(
            "AUDIT_NOT_FOUND", f"{quoted(audit_id)} is no audit of quotes. Run the check again."
        )
    answer: QuotesResult = {
        "auditId": audit_id,
        "source": audit["source"],
        "counts": {
            "contradicted": len(found["contradicted"]),
            "unverifiable": len(found["unverifiable"]),
            "confirmed": len(found["confirmed"]),
        },
        "contradicted": found["contradicted"],
        "unverifiable": found["unverifiable"],
        "confirmed": found["confirmed"],
        "caveats": json.loads(audit["caveats"]),
    }
    for capture in captures:
        answer["evidence_id"] = capture["evidence_id"]
        answer["capture_id"] = capture["capture_id"]
        answer["retrieved_at"] = capture["retrieved_at"]
    return answer


def _require_fit(source: str, quotes: list[str]) -> None:
    if not quotes:
        raise LedgerError("INVALID_ARGUMENT", "There are no quotes to check. Pass at least one.")
    require_at_most("source", len(source), 8192, "characters")
    require_at_most("quotes", len(quotes), MAX_QUOTES, "items")
    require_at_most("A quote", max(map(len, quotes)), MAX_QUOTE_LENGTH, "characters")


def _version(store: Store, capture: Row, latest: Row, progress: Progress) -> Version:
    texts.require_sound(store, capture["sha256"])
    reading = texts.intact_reading(store, capture, progress)
    warnings = history.warnings_of(capture) + doubts.of_latest(capture, latest)
    return Version(
        capture["evidence_id"], capture["capture_id"], capture["retrieved_at"], reading, warnings
    )


def _judge(
    claim: str, contents: list[str], version: Callable[[str], Version], *, was_tried: bool
) -> Verdict:
    """The newest of `contents` that holds the quote settles it; else the newest of all."""
    if not contents:
        problem = "Every retrieval of the URL failed" if was_tried else "The URL is not archived"
        reason = f"{problem}. Archive it, then check again."
        return Verdict("unverifiable", {"claim": claim, "reason": reason})
    if not has_words(claim):
        return Verdict("unverifiable", {"claim": claim, "reason": "It has no words to look for."})
    for look in (Version.present, Version.close):
        for sha256 in contents:
            if verdict := look(version(sha256), claim):
                return verdict
    return version(contents[0]).absent(claim)
