"""Whether checks took in what a claim is about: everything, or some paths and tests."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ledger.audit.kinds.check.evidence import CheckClaim, Seen, listed
from ledger.runs import suites
from ledger.runs.checks import Case, Check, reaches
from ledger.runs.history import RunHistory
from ledger.runs.summaries import PIECEMEAL
from ledger.workspace import names


class Reach(NamedTuple):
    gap: str = ""
    """What was left out, as the end of a sentence that begins with the command."""
    warnings: tuple[str, ...] = ()


def of_everything(claim: CheckClaim, green: Sequence[Seen], history: RunHistory) -> Reach:
    """`pytest tests` ran everything if no test file lies elsewhere."""
    whole = [seen.check for seen in green if not seen.check.is_narrowed]
    if not whole:
        return Reach(narrowing(green[0].check))
    wanted = _units(claim, history)
    missed = [path for path in wanted if not any(_takes_in(check, path) for check in whole)]
    own = [path for path in missed if any(suites.speaks(check.tool, path) for check in whole)]
    from_the_top = any("" in check.targets for check in whole)
    if not from_the_top and len(missed) == len(wanted):
        return Reach(f"was pointed only at {listed(whole[0].targets)}")
    if claim.command:
        missed = own
    if not missed:
        return Reach()
    if claim.kind == "tests":
        tolerable = not own and not all(check.folder for check in whole)
    else:
        # `mypy src` is how many projects check themselves, so it stands if it saw all the work.
        folders = any(set(check.targets).isdisjoint(wanted) for check in whole)
        tolerable = folders and {*history.edited, *history.added}.isdisjoint(own)
    if tolerable and not claim.everything:
        return Reach("", (f"No current run took in {listed(missed)}.",))
    return Reach(f"left out {listed(own or missed)}")


def narrowing(check: Check) -> str:
    if check.filters:
        return f"may have left some out ({listed(check.filters)})"
    return check.partial


def _units(claim: CheckClaim, history: RunHistory) -> list[str]:
    """The files that a check of everything must take in: the tests, or all source files."""
    return list(
        filter(suites.is_test if claim.kind == "tests" else suites.is_source, history.files)
    )


def _takes_in(check: Check, path: str) -> bool:
    return check.reaches(path) and suites.speaks(check.tool, path)


class Selected(NamedTuple):
    """One path or test name of a claim."""

    text: str
    files: frozenset[str]
    """The files that it stands for. A test name stands for none."""
    others: frozenset[str]
    """The workspace's other files of that kind."""

    def cases(self, check: Check) -> list[Case]:
        if self.files:
            return [case for case in check.cases if case.file in self.files]
        name = re.compile(rf"(^|::|[/.]){re.escape(self.text)}($|\[|::|/)")
        return [case for case in check.cases if name.search(case.name)]

    def passed_in(self, check: Check) -> bool:
        """Whether a check, green or not, shows that all of it passes."""
        outcomes = {case.outcome for case in self.cases(check)}
        if not outcomes.isdisjoint(("failed", "error")):
            return False
        if not self.files:
            return self._name_passed_in(check, outcomes)
        if check.is_narrowed or not all(_takes_in(check, path) for path in self.files):
            return False
        if check.tool == "pytest" and check.lists_every_case:
            # A failure whose name leads to no file may be one of these.
            failed = {case.file for case in check.cases if case.is_failure}
            return "passed" in outcomes and failed <= self.others
        # A runner's configuration may leave out a file that it was not pointed at.
        aimed = check._replace(targets=tuple(self._aimed(check)))
        is_certain = check.kind != "test" or check.tool in PIECEMEAL
        return check.status == "passed" and (is_certain or all(map(aimed.reaches, self.files)))

    def _name_passed_in(self, check: Check, outcomes: set[str]) -> bool:
        asked_for = [t for t in check.targets if re.search(rf"(^|/|::){re.escape(self.text)}$", t)]
        if not outcomes:
            return check.status == "passed" and check.targets == (*asked_for,) and not check.filters
        # A name may stand for a class or for many parameters, of which a filter ran a few.
        is_one_test = all(case.name.endswith(self.text) for case in self.cases(check))
        is_entire = not check.is_narrowed and (asked_for or "::" not in "".join(check.targets))
        return "passed" in outcomes and (is_one_test or bool(is_entire and check.lists_every_case))

    def failed_in(self, check: Check) -> bool:
        failures = any(case.is_failure for case in self.cases(check))
        return failures or (check.status == "failed" and self.is_all_of(check))

    def is_all_of(self, check: Check) -> bool:
        """Whether a check was pointed at nothing but this."""
        return len(self._aimed(check)) == len(check.targets)

    def _aimed(self, check: Check) -> list[str]:
        """The targets that take in some of this and nothing else."""
        others = [path for path in self.others if suites.speaks(check.tool, path)]
        return [
            target
            for target in check.targets
            if any(reaches(target.partition("::")[0], path) for path in self.files)
            and not any(reaches(target, path) for path in others)
        ]


def select(claim: CheckClaim, history: RunHistory) -> list[Selected]:
    units = _units(claim, history) if claim.paths else []
    found = {text: frozenset(_files(_tidy(text), units)) for text in claim.paths}
    return [Selected(text, files, frozenset(units) - files) for text, files in found.items()]


def _tidy(text: str) -> str:
    return text.replace("\\", "/").removeprefix("./").removesuffix("/...").rstrip("/")


def _files(path: str, units: Sequence[str]) -> tuple[str, ...]:
    """The files at or below a path, which may be given without its first folders."""
    exact = tuple(unit for unit in units if path and names.is_within(unit, path))
    if exact:
        return exact
    places = {unit.partition(f"/{path}")[0] for unit in units if f"/{path}/" in f"/{unit}/"}
    if len(places) != 1:
        return ()
    place = names.join(places.pop(), path)
    return tuple(unit for unit in units if names.is_within(unit, place))
