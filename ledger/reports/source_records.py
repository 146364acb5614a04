"""The records of captures, and each URL's history."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from ledger.reports.rows import Record, record, records
from ledger.reports.subject import Condition, Subject
from ledger.store.connection import Store
from ledger.store.core import execute
from ledger.store.schema.sources import captures, extractions, redirects

_CAPTURE_COLUMNS = (
    "capture_id origin url canonical_url final_url retrieved_at http_status error_code evidence_id "
    "sha256 size_bytes content_type filename note warnings response_headers content_encoding "
    "sent_sha256 peer_address certificate_sha256"
).split()
_HOP_COLUMNS = ("url", "http_status", "response_headers", "peer_address", "certificate_sha256")
_MAX_NOTES = 20


class Version(NamedTuple):
    """An unbroken stretch of retrievals in which a URL gave the same bytes, or the same error."""

    first: Record
    last: Record
    times: int
    notes: list[str]
    """The first few distinct ones."""
    is_subject: bool
    """False for what the URL of a report's one source served at other times."""

    @property
    def warnings(self) -> list[str]:
        """Without the one that says that the content changed, as the history shows that."""
        warnings = dict.fromkeys(self.first.get("warnings", []) + self.last.get("warnings", []))
        return [warning for warning in warnings if not warning.startswith("CONTENT_CHANGED")]


class Source(NamedTuple):
    url: str
    title: str
    versions: Iterator[Version]
    """Oldest first."""


def retrievals(store: Store, subject: Subject) -> Iterator[Record]:
    for capture in _captures(store, subject.captures()):
        hops = sa.select(*redirects.c[_HOP_COLUMNS]).order_by(redirects.c.position)
        hops = hops.where(redirects.c.capture_id == capture["captureId"])
        yield capture | {"redirects": list(map(record, execute(store, hops)))}


def sources(store: Store, subject: Subject) -> Iterator[Source]:
    """Each URL under the title that it last had."""
    # SQLite takes a bare column from the row that holds the maximum.
    last_kept = sa.func.max(sa.case((captures.c.sha256.is_not(None), captures.c.retrieved_at)))
    urls = sa.select(captures.c.canonical_url, captures.c.url, captures.c.sha256, last_kept)
    urls = urls.where(subject.captures()).group_by(captures.c.canonical_url)
    listed = subject.captures()
    if subject.kind == "source":
        listed = subject.during(captures.c.retrieved_at)
    for canonical, url, sha256, _ in execute(store, urls.order_by(captures.c.canonical_url)):
        history = _captures(store, listed & (captures.c.canonical_url == canonical))
        title = reading(store, sha256).get("title", "") if sha256 else ""
        yield Source(url, title, _versions(history, subject))


def reading(store: Store, sha256: str) -> Record:
    """The newest extraction of an artifact's text; empty if there is none."""
    columns = extractions.c["extraction_id", "status", "reason", "title", "text"]
    query = sa.select(*columns).where(extractions.c.sha256 == sha256)
    return next(records(store, "extraction", query.order_by(extractions.c.seq.desc()).limit(1)), {})


def _captures(store: Store, condition: Condition) -> Iterator[Record]:
    query = sa.select(*captures.c[tuple(_CAPTURE_COLUMNS)]).where(condition)
    order = captures.c["canonical_url", "retrieved_at", "seq"]
    return records(store, "capture", query.order_by(*order))


def _versions(history: Iterable[Record], subject: Subject) -> Iterator[Version]:
    def outcome(capture: Record) -> object:
        return capture.get("sha256") or (capture["errorCode"], capture.get("httpStatus"))

    for _, stretch in groupby(history, outcome):
        notes: list[str] = []
        for times, last in enumerate(stretch, 1):
            if times == 1:
                first = last
            if last["note"] and last["note"] not in notes and len(notes) < _MAX_NOTES:
                notes.append(last["note"])
        is_subject = subject.kind != "source" or last.get("evidenceId") == subject.name
        yield Version(first, last, times, notes if is_subject else [], is_subject)
