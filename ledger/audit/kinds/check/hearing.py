"""Weigh the runs that bear on a claim, and give the verdict."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ledger.audit.codes import Code
from ledger.audit.kinds.check import extent, numbers, weaknesses
from ledger.audit.kinds.check.evidence import CheckClaim, Seen, about, listed
from ledger.audit.kinds.check.extent import Reach
from ledger.runs.history import Run, RunHistory

if TYPE_CHECKING:
    from ledger.models.audits import Bucket


_RUN_COMMAND = "`evidence-ledger run -- COMMAND`"
_NOUNS = {
    "checks": "check",
    "tests": "test",
    "lint": "lint",
    "typecheck": "type-check",
    "build": "build",
}


class Outcome(NamedTuple):
    bucket: Bucket
    code: Code
    reason: str
    evidence: str | None = None
    """The run that settled it. An unverifiable claim has one only if a current run half does."""
    warnings: tuple[str, ...] = ()
    lost_tests: bool = False
    """Tests that an earlier run had are now gone or skipped. The first warning names them."""


def judge(claim: CheckClaim, history: RunHistory) -> Outcome:
    """Hold a claim against the newest current run of each suite and selection."""
    return _Hearing(claim, history).outcome()


class _Hearing:
    def __init__(self, claim: CheckClaim, history: RunHistory) -> None:
        self._history = history
        self._claim, self._related, self._is_quoted = about(claim, history)
        self._selection = extent.select(self._claim, history)
        self._standing = _standing(self._related)

    def outcome(self) -> Outcome:
        if not self._standing:
            return Outcome("unverifiable", self._code_of_no_evidence(), self._why_no_evidence())
        failures = [seen for seen in self._standing if self._shows_failure(seen)]
        if not failures:
            return self._without_failure()
        doubts = [self._doubt(failure) for failure in failures]
        if all(doubts):
            return _unsettled(failures[0], f"failed, but {doubts[0]}")
        return self._with_failure(failures[doubts.index("")], failures)

    def _shows_failure(self, seen: Seen) -> bool:
        if self._selection:
            return any(selected.failed_in(seen.check) for selected in self._selection)
        return seen.check.status == "failed"

    def _doubt(self, failure: Seen) -> str:
        """Why a failure may not be one of what the claim is about."""
        check = failure.check
        if check.kind == "test":
            named = any(case.is_failure for case in check.cases)
            later = _green_over(failure, self._standing[: self._standing.index(failure)])
            # Where both list their tests, the later run is seen not to have run those that failed.
            rivals = [seen for seen in later if not (named and seen.check.lists_every_case)]
        elif check.filters and not self._is_quoted:
            return f"under rules that may not be the project's ({listed(check.filters)})"
        else:
            rivals = _green_over(failure, self._standing)
        return f"{rivals[0]} passed on the same inputs" if rivals else ""

    def _with_failure(self, failure: Seen, failures: Sequence[Seen]) -> Outcome:
        claim, check = self._claim, failure.check
        names = [case.name for case in check.cases if case.is_failure]
        reason = f"{failure} failed on the files as they are now"
        reason += f": {listed(names, 3)}." if names else "."
        if claim.passed and not claim.failed:
            return Outcome("contradicted", Code.RUN_FAILED, reason, failure.id)
        if not all(any(part.failed_in(s.check) for s in failures) for part in self._selection):
            return _unsettled(failure, "shows only some of those to fail")
        if claim.everything and not claim.has_counts and (not check.counts or check.counts.passed):
            return _unsettled(failure, "failed, but does not show that every test fails")
        return self._misfit(failures) or Outcome("confirmed", Code.RUN_FAILED, reason, failure.id)

    def _without_failure(self) -> Outcome:
        claim, green = self._claim, self._green()
        if not green:
            return _unsettled(
                self._standing[0], f"does not show how {listed(claim.paths)} came out"
            )
        gap, warnings = self._reach(green)
        if gap:
            return _unsettled(
                green[0], f"passed, but {gap}. Record a run of all that the claim covers"
            )
        reason = " and ".join(map(str, green[:3])) + " passed on the files as they are now."
        if not claim.passed or claim.failed:
            once_failed = any(
                s.run.is_current and s.check.status == "failed" for s in self._related
            )
            if warnings or once_failed:
                return _unsettled(green[0], "passed, but does not rule out a failure elsewhere")
            return Outcome("contradicted", Code.RUN_PASSED, reason, green[0].id)
        warnings += tuple(weaknesses.beside(green, self._related, self._history))
        confirmed = Outcome(
            "confirmed",
            Code.RUN_PASSED,
            reason,
            green[0].id,
            tuple(dict.fromkeys(warnings)),
            any(w.startswith(weaknesses.WEAKENED) for w in warnings),
        )
        return self._misfit(green) or self._unclean(green) or confirmed

    def _green(self) -> list[Seen]:
        """The standing checks that show the claim's subject to pass, the widest first."""
        green = [
            seen
            for seen in self._standing
            if any(selected.passed_in(seen.check) for selected in self._selection)
            or (seen.check.status == "passed" and not self._selection)
        ]
        return sorted(
            green, key=lambda seen: (seen.check.is_narrowed, "" not in seen.check.targets)
        )

    def _reach(self, green: Sequence[Seen]) -> Reach:
        claim = self._claim
        if self._selection:
            missed = [
                selected.text
                for selected in self._selection
                if not any(selected.passed_in(seen.check) for seen in green)
            ]
            return Reach(f"does not show how {listed(missed)} came out" if missed else "")
        settled = {seen.check.key for seen in self._standing}
        for seen in self._related:
            if seen.run is green[0].run and seen.check.key not in settled:
                return Reach(f"its `{seen.check.tool}` step {seen.check.why}")
        reach = extent.of_everything(claim, green, self._history)
        # A quoted command says for itself how much it is about.
        return Reach() if reach.gap and self._is_quoted and not claim.everything else reach

    def _misfit(self, witnesses: Sequence[Seen]) -> Outcome | None:
        """The outcome if the claim has numbers that the runs do not bear out."""
        claim, first = self._claim, witnesses[0]
        if not claim.has_counts:
            return None
        checks = [seen.check for seen in witnesses]
        fit = numbers.fit(claim, checks, self._selection)
        if fit == "matches" and claim.everything:
            # "All 3 tests" is not borne out by a run of three among more.
            widest = [c for c in checks if not any(o is not c and o.includes(c) for o in checks)]
            if numbers.fit(claim, widest or checks, self._selection) != "matches":
                fit = "unclear"
        if fit == "matches":
            return None
        whole = self._is_quoted or (self._selection and not all(c.is_narrowed for c in checks))
        if fit == "unclear" or not (whole or self._ran_everything(witnesses)):
            return _unsettled(
                first, "does not show those numbers, which may be of another selection"
            )
        return Outcome(
            "contradicted",
            Code.COUNT_DIFFERS,
            f"No current run has those numbers: {first}.",
            first.id,
        )

    def _ran_everything(self, witnesses: Sequence[Seen]) -> bool:
        return extent.of_everything(self._claim, witnesses, self._history) == Reach()

    def _unclean(self, green: Sequence[Seen]) -> Outcome | None:
        """The outcome if the claim denies warnings, and the runs do not bear that out."""
        if not self._claim.no_warnings:
            return None
        for seen in green:
            if seen.check.warnings and not self._selection:
                return Outcome(
                    "contradicted",
                    Code.WARNINGS_PRINTED,
                    f"{seen} passed, but printed warnings.",
                    seen.id,
                )
        if any(seen.check.warnings != 0 for seen in green):
            return _unsettled(green[0], "passed, but does not show that there were no warnings")
        return None

    def _code_of_no_evidence(self) -> Code:
        if any(seen.run.is_current for seen in self._related):
            return Code.UNREAD_RUN
        return Code.STALE_RUN if self._related else Code.NO_RUN

    def _why_no_evidence(self) -> str:
        for seen in self._related:
            if seen.run.is_current:
                return f"{seen} {seen.check.why}. Record a plain run with {_RUN_COMMAND}."
        if self._related:
            seen = self._related[0]
            return f"{seen} {_staleness(seen.run)}. Run it again with {_RUN_COMMAND}."
        noun = _NOUNS[self._claim.kind]
        wanted = f"run of `{self._claim.command}`" if self._claim.command else f"{noun} run"
        reason = f"No {wanted} is recorded for this workspace. Record one with {_RUN_COMMAND}."
        for run in self._history.runs[:1]:
            if not run.checks:
                reason += f" {run.run_id} ran no command that is known as a {noun} runner."
        return reason


def _standing(related: Sequence[Seen]) -> list[Seen]:
    """The newest settled, current check of each suite and selection, less the failures cleared."""
    newest: dict[object, Seen] = {}
    for seen in related:
        if seen.run.is_current and seen.check.status != "unsettled":
            newest.setdefault(seen.check.key, seen)
    checks = list(newest.values())
    return [seen for index, seen in enumerate(checks) if not _is_cleared(seen, checks[:index])]


def _is_cleared(failure: Seen, later: Sequence[Seen]) -> bool:
    """Whether a later, wider run shows each of its failed tests, or unloadable files, passing."""
    failed = {case.name for case in failure.check.cases if case.is_failure}
    for seen in _green_over(failure, later) if failed else ():
        passed = {case.name for case in seen.check.cases if case.outcome == "passed"}
        if failed <= passed | {name.partition("::")[0] for name in passed}:
            return True
    return False


def _green_over(failure: Seen, others: Sequence[Seen]) -> list[Seen]:
    return [s for s in others if s.check.status == "passed" and s.check.includes(failure.check)]


def _staleness(run: Run) -> str:
    if not run.changed:
        return f"may be stale, since {listed(run.unseen)} could not be read"
    when = "while it ran" if run.changed_while_running else "since it ran"
    return f"is stale: {listed(run.changed)} changed {when}"


def _unsettled(seen: Seen, why: str) -> Outcome:
    return Outcome("unverifiable", Code.SUBSET, f"{seen} {why}.", seen.id)
