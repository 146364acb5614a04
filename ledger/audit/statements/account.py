"""Judge whole statements: confirmed only if every part is, contradicted if any part is."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from ledger.audit.record import Verdict
from ledger.audit.statements import context, judge_files, read_text, spelling
from ledger.audit.statements.clauses import HEDGES
from ledger.audit.statements.hearing import Evidence, Hearing
from ledger.audit.statements.parts import Changed, NothingElse, Renamed
from ledger.audit.statements.read_files import DEEDS
from ledger.audit.statements.read_sentence import Reading
from ledger.progress import Progress

if TYPE_CHECKING:
    from ledger.models.audits import Bucket, Finding

MAX_READ = 100_000
"""Characters read of the message, and of all the statements together."""
MAX_PARTS = 2000
_MAX_REASONS = 5

_NOT_UNDERSTOOD = "This is not a claim that the record of files, git and runs can settle."
_THE_REST = "The record cannot settle the rest of it."
_TOO_LONG = "The account is too long to be judged from here on. Check the rest by itself."


class Judged(NamedTuple):
    verdicts: list[Verdict]
    disclosed: frozenset[str]
    """Changes that the message mentions, whether or not it makes a claim of them."""


def judge(
    statements: Sequence[str],
    message: str,
    claimed: frozenset[str],
    evidence: Evidence,
    progress: Progress,
) -> Judged:
    """A verdict for each statement, and for each sentence of `message` that makes a claim.

    `claimed` are the changes that the account's list of paths accounts for.
    """
    court = _Court(evidence, progress)
    told = court.read(message[:MAX_READ], narrative=True)
    disclosed = court.mentioned(told)
    stated, room = [], MAX_READ
    for statement in statements:
        room -= len(statement)
        stated.append(court.read(statement, narrative=False) if room >= 0 else None)
    named = claimed | disclosed | court.claimed([*told, *(r for of in stated for r in of or ())])

    verdicts = []
    for statement, readings in zip(statements, stated, strict=True):
        if readings is None:
            verdicts.append(_unsettled(statement, _TOO_LONG))
        else:
            hearing = court.hearing(readings, named)
            verdict = court.verdict(statement, readings, hearing)
            reported = court.mentioned(filter(_reports_a_change, readings))
            verdicts.append(verdict._replace(accounts_for=verdict.accounts_for | reported))
    hearing = court.hearing(told, named)
    for reading in (reading for reading in told if reading.parts):
        verdicts.append(court.verdict(reading.text, [reading], hearing))
        if court.is_spent:
            break
    if len(message) > MAX_READ:
        verdicts.append(_unsettled(f"…{message[MAX_READ : MAX_READ + 80]}…", _TOO_LONG))
    return Judged(verdicts, disclosed)


class _Court:
    """Reads and judges the texts of one account, which share a budget of `MAX_PARTS`."""

    def __init__(self, evidence: Evidence, progress: Progress) -> None:
        self._evidence, self._progress = evidence, progress
        self._find_path = cache(partial(spelling.path_in, evidence.record))
        self._mentioned = cache(lambda path: judge_files.mentioned(path, evidence.record))
        self._parts_judged = 0

    @property
    def is_spent(self) -> bool:
        return self._parts_judged > MAX_PARTS

    def read(self, text: str, *, narrative: bool) -> list[Reading]:
        readings: list[Reading] = []
        for reading in read_text.read(text, self._find_path):
            self._progress("Reading claims", len(readings), None)
            readings.append(reading)
        return context.reconcile(readings, narrative=narrative)

    def mentioned(self, readings: Iterable[Reading]) -> frozenset[str]:
        mentions: set[str] = set()
        denied: set[str] = set()
        for reading in readings:
            mentions.update(*map(self._mentioned, reading.mentions))
            denied.update(*map(self._mentioned, reading.denied))
        return frozenset(mentions - denied)

    def claimed(self, readings: Sequence[Reading]) -> frozenset[str]:
        """What "nothing else" leaves out. Folders and patterns make it costly, so only if asked."""
        claims = [part.claim for reading in readings for part in reading.parts][:MAX_PARTS]
        if not any(isinstance(claim, NothingElse) for claim in claims):
            return frozenset()
        paths = {claim.path for claim in claims if isinstance(claim, Changed)}
        paths.update(*(claim for claim in claims if isinstance(claim, Renamed)))
        reported = self.mentioned(filter(_reports_a_change, readings))
        return judge_files.changes_in(paths, self._evidence.record) | reported

    def hearing(self, readings: Sequence[Reading], named: frozenset[str]) -> Hearing:
        return Hearing(
            self._evidence,
            named,
            self.mentioned(readings),
            context.admits_failure(readings),
            context.scratch_paths(readings),
        )

    def verdict(self, claim: str, readings: Sequence[Reading], hearing: Hearing) -> Verdict:
        parts = [part for reading in readings for part in reading.parts]
        self._parts_judged += len(parts)
        if not parts or self.is_spent:
            return _unsettled(claim, _TOO_LONG if parts else _NOT_UNDERSTOOD)
        verdicts = []
        for part in parts:
            self._progress("Judging claims", self._parts_judged, None)
            verdicts += hearing.judge(part)
        is_whole = all(r.complete for r in readings) and all(part.whole for part in parts)
        return _sum_up(claim, verdicts, is_whole)


def _reports_a_change(reading: Reading) -> bool:
    """As "the race in a.py is fixed" does, and "I read a.py" and "a.py should be fixed" do not."""
    words = reading.words.split()
    is_hedged = not HEDGES.isdisjoint(words) or reading.text.endswith("?")
    return not DEEDS.isdisjoint(words) and not is_hedged


def _sum_up(claim: str, verdicts: Sequence[Verdict], is_whole: bool) -> Verdict:
    false = [v.finding for v in verdicts if v.bucket == "contradicted"]
    unsettled = [v.finding for v in verdicts if v.bucket == "unverifiable"]
    true = [v.finding for v in verdicts if v.bucket == "confirmed"]
    unsettled.sort(key=lambda finding: finding["about"] != "tests")
    bucket: Bucket = (
        "contradicted" if false else "unverifiable" if unsettled or not is_whole else "confirmed"
    )
    shown = false or unsettled + true
    reasons = list(dict.fromkeys(finding["reason"] for finding in shown))
    if reasons[_MAX_REASONS:]:
        reasons[_MAX_REASONS:] = [f"And {len(reasons) - _MAX_REASONS:,} more."]
    finding: Finding = {"claim": claim, "about": shown[0]["about"]}
    if bucket == "unverifiable" and not unsettled:
        reasons.append(_THE_REST)
        finding["about"] = "other"
    finding["reason"] = " ".join(reasons)
    _add_details(finding, false + unsettled + true)
    return Verdict(bucket, finding, frozenset().union(*(v.accounts_for for v in verdicts)))


def _add_details(finding: Finding, parts: Sequence[Finding]) -> None:
    """`parts` come in the order of their weight in the verdict."""
    if about_a_path := next((part for part in parts if "path" in part), None):
        finding["path"] = about_a_path["path"]
        if "kind" in about_a_path:
            finding["kind"] = about_a_path["kind"]
    if evidence := next((part["evidence"] for part in parts if "evidence" in part), None):
        finding["evidence"] = evidence
    if warnings := [warning for part in parts for warning in part.get("warnings", ())]:
        finding["warnings"] = list(dict.fromkeys(warnings))
    if covered := [path for part in parts for path in part.get("covered", ())]:
        finding["covered"] = list(dict.fromkeys(covered))


def _unsettled(claim: str, reason: str) -> Verdict:
    return Verdict("unverifiable", {"claim": claim, "reason": reason, "about": "other"})
