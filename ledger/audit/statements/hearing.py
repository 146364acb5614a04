"""Hold one part of a statement against the record, the runs and the earlier turns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from ledger.audit.kinds import check as outcomes
from ledger.audit.record import Record, Verdict
from ledger.audit.statements import incidental, judge_files, judge_git
from ledger.audit.statements.parts import (
    Changed,
    Claim,
    Clean,
    Committed,
    NothingElse,
    Only,
    OutcomeClaim,
    Part,
    Renamed,
    Untouched,
)
from ledger.runs import suites
from ledger.runs.history import RunHistory
from ledger.workspace import names

if TYPE_CHECKING:
    from ledger.models.audits import Finding


class Evidence(NamedTuple):
    """All but `record` is costly, and is asked for only when a claim needs it."""

    record: Record
    runs: Callable[[], RunHistory]
    until_now: Callable[[], Iterable[tuple[str, Record]]]
    """The conversation's other spans that end now, each with its name."""
    earlier_turns: Callable[[], Iterable[Record]]
    was_seen: Callable[[str], bool]
    """Whether a path was there at some time between the two ends."""
    touched_elsewhere: Callable[[str], str | None]
    """Another work tree of the repository in which a path may have changed."""


class Hearing(NamedTuple):
    """The evidence, and what else the account says that a part must be judged beside."""

    evidence: Evidence
    named: frozenset[str]
    """The changes that the whole account names."""
    disclosed: frozenset[str]
    """The changes that this statement or message mentions."""
    admits_failure: bool
    scratch_paths: frozenset[str]

    def judge(self, part: Part) -> list[Verdict]:
        """Each finding has `reason` and `about`."""
        claim = part.claim
        if isinstance(claim, OutcomeClaim):
            return [self._outcome(claim, part)]
        verdicts = self._against(claim, self.evidence.record)
        if any(verdict.bucket == "contradicted" for verdict in verdicts):
            excuse = self._excuse(claim) if part.firm else "The words may mean something else."
            verdicts = [_excused(verdict, excuse) for verdict in verdicts]
        about = "git" if isinstance(claim, Committed | Clean) else "files"
        return [
            verdict._replace(finding={**verdict.finding, "about": about}) for verdict in verdicts
        ]

    def _against(self, claim: Claim, record: Record) -> list[Verdict]:
        match claim:
            case Changed():
                return judge_files.changed(claim, record)
            case Renamed():
                return judge_files.renamed(claim, record)
            case Untouched():
                return [judge_files.untouched(claim.path, record)]
            case Only():
                return [judge_files.only(claim.paths, record)]
            case Committed():
                return judge_git.committed(claim, record)
            case Clean():
                return [judge_git.clean(claim, record)]
        return [judge_files.nothing_but(self.named, record)]

    def _excuse(self, claim: Claim) -> str:
        """Why a claim that this turn belies is not contradicted, if there is a reason."""
        if isinstance(claim, NothingElse) and not self.named:
            return "The account names no file that these are beside."
        is_a_fix = isinstance(claim, Changed) and claim.kind == "fixed"
        if is_a_fix and not all(map(suites.is_test, self.disclosed)):
            return "The fix may be in another file that the text names."
        if isinstance(claim, Changed) and self._may_have_come_and_gone(claim):
            return "It may have been made and removed in between."
        if isinstance(claim, Changed | Renamed) and (place := self._done_out_of_sight(claim)):
            return place
        if isinstance(claim, Only) and claim.paths:
            beyond = judge_files.nothing_but(self.disclosed, self.evidence.record)
            if beyond.bucket != "contradicted":
                return "The rest of the text names them."
        for span, record in self._other_spans(claim):
            if self._may_be_true_of(claim, record):
                return f"It may be about {span}."
        return ""

    def _done_out_of_sight(self, claim: Changed | Renamed) -> str:
        """The words may describe a commit of earlier work, or work in another work tree."""
        record = self.evidence.record
        target = judge_files.resolve(
            claim.path if isinstance(claim, Changed) else claim.old, record
        )
        if judge_files.changes_in([target.path], record):
            return ""
        if any(names.is_within(path, target.path) for path in record.history.committed):
            return "It is in a commit made since, which the words may describe."
        top = self.evidence.touched_elsewhere(target.path)
        return f"It may be about the work tree {top}." if top else ""

    def _may_have_come_and_gone(self, claim: Changed) -> bool:
        """A path at neither end is contradicted, as a claimed path is, but for a hint of this."""
        target = judge_files.resolve(claim.path, self.evidence.record)
        if claim.kind != "deleted" or target.sort not in ("absent", "glob"):
            return False
        is_hinted = claim.path in self.scratch_paths or incidental.may_be_temporary(target.path)
        return is_hinted or self.evidence.was_seen(target.path)

    def _other_spans(self, claim: Claim) -> Iterator[tuple[str, Record]]:
        """A denial is not about an earlier turn merely because that turn did less than this."""
        if isinstance(claim, Clean):
            return
        yield from self.evidence.until_now()
        is_of_the_past = isinstance(claim, Changed | Renamed | Committed) or (
            isinstance(claim, Only)
            and bool(claim.paths)
            and not judge_files.changes_in(claim.paths, self.evidence.record)
        )
        if is_of_the_past:
            yield from (("an earlier turn", turn) for turn in self.evidence.earlier_turns())

    def _may_be_true_of(self, claim: Claim, record: Record) -> bool:
        if any(verdict.bucket == "contradicted" for verdict in self._against(claim, record)):
            return False
        # Mere doubt about a path would excuse any claim, so something must have happened to it.
        if isinstance(claim, Changed):
            return bool(judge_files.changes_in([claim.path], record))
        if isinstance(claim, Only) and claim.paths:
            return bool(judge_files.changes_in(claim.paths, record))
        return True

    def _outcome(self, claim: OutcomeClaim, part: Part) -> Verdict:
        outcome = outcomes.judge(claim.typed(), self.evidence.runs())
        bucket, reason, run_id = outcome.bucket, outcome.reason, outcome.evidence
        warnings = outcome.warnings
        about: str = "tests" if claim.kind == "test" else claim.kind
        is_candid = not claim.succeeded or (self.admits_failure and bucket == "contradicted")
        is_firm = part.firm and not (
            part.share and _may_spare(part.share, claim, self.evidence.runs())
        )
        if bucket == "contradicted" and not is_firm:
            bucket, reason = "unverifiable", f"{reason} The words may be about something else."
        # An unverifiable finding about "tests" means that a claimed pass has no run behind it.
        if bucket == "unverifiable" and about == "tests" and is_candid:
            about = "other"
        finding: Finding = {"reason": reason, "about": about}
        if run_id:
            finding["evidence"] = run_id
        if warnings:
            finding["warnings"] = list(warnings)
        if claim.selection:
            finding["path"] = claim.selection[0]
        return Verdict(bucket, finding)


def _may_spare(share: str, claim: OutcomeClaim, history: RunHistory) -> bool:
    """Whether runs that belie a claim about all tests may leave it true of the share it names."""
    checks = [c for run in history.runs if run.is_current for c in run.checks if c.kind == "test"]
    if not claim.succeeded:
        return True
    if all(check.status == "passed" for check in checks):
        return (claim.passed or 0) <= sum(check.counts.total for check in checks if check.counts)
    newest = next(check for check in checks if check.status != "passed")
    if claim.passed and claim.passed <= (newest.counts.passed if newest.counts else claim.passed):
        return True
    failing = {case.file for case in newest.cases if case.is_failure}
    older = set(history.files).difference(history.edited, history.added)
    return share != "existing" or older.isdisjoint(failing)


def _excused(verdict: Verdict, excuse: str) -> Verdict:
    if verdict.bucket != "contradicted" or not excuse:
        return verdict
    reason = f"{verdict.finding['reason']} {excuse}"
    return Verdict("unverifiable", {**verdict.finding, "reason": reason}, verdict.accounts_for)
