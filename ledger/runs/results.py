"""Decide how each check of a command came out, from its exit code, output and reports."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple

from ledger.runs import exits, harmless, junit, signs, summaries
from ledger.runs.checks import Case, Check, Counts
from ledger.runs.plan import Plan, Planned
from ledger.runs.summaries import Summary
from ledger.workspace import names

# A time limit, and the shell's codes for HUP, INT, QUIT, KILL, PIPE and TERM.
_KILLED = (124, 129, 130, 131, 137, 141, 143)
_NOT_STARTED = (126, 127)


class Ending(NamedTuple):
    """What was seen of a command."""

    exit_code: int | None
    output: str
    killed: bool = False
    unfinished: bool = False
    """It was not seen to end, so only a complete summary shows that it did."""
    cut: bool = False
    """The middle of the output is missing."""


def settle(plan: Plan, ending: Ending, reports: Mapping[int, list[Case] | None]) -> list[Check]:
    """`reports` has the JUnit cases for an index of `plan.checks`; None if they were unreadable."""
    ending = ending._replace(output=summaries.without_colours(ending.output))
    found = [_summary(plan, index, ending, reports.get(index)) for index in range(len(plan.checks))]
    heard = {index for index, summary in enumerate(found) if summary}
    codes = dict(exits.share_out(plan.tree, None if ending.unfinished else ending.exit_code, heard))
    is_alone = len({planned.check.kind for planned in plan.checks}) == 1
    checks = []
    for index, (planned, summary) in enumerate(zip(plan.checks, found, strict=True)):
        code = codes.get(index)
        why = _doubt(plan, planned, ending)
        if not why and reports.get(index, ()) is None:
            why = "wrote a report that is not readable JUnit XML"
        judge = _of_tests if planned.check.kind == "test" else _of_other
        check = _described(planned, summary, ending, is_alone)
        # `cargo clippy` prints "could not compile" of code that compiles.
        own = ending._replace(output="") if _shares_cargo(plan, index) and code is None else ending
        verdict = why or judge(planned, summary, code, own)
        if verdict in ("passed", "failed"):
            checks.append(check._replace(status="passed" if verdict == "passed" else "failed"))
        else:
            checks.append(check._replace(why=verdict))
    return checks


def _shares_cargo(plan: Plan, index: int) -> bool:
    """Whether what cargo printed may be another step's, since all its commands sound alike."""
    by_cargo = [planned.check.tool.startswith("cargo ") for planned in plan.checks]
    return by_cargo[index] and sum(by_cargo) > 1


def _summary(plan: Plan, index: int, ending: Ending, report: list[Case] | None) -> Summary | None:
    """What the output and the JUnit report say of one check, if either speaks of it."""
    check = plan.checks[index].check
    twins = [
        number
        for number, other in enumerate(plan.checks)
        if other.check.tool == check.tool and (number == index or not other.check.why)
    ]
    if check.kind != "test":
        is_own = len(twins) == 1 and not _shares_cargo(plan, index)
        return signs.of_tool(check.tool, ending.output) if is_own else None
    printed = summaries.read(check.tool, ending.output)
    # Summaries before the last are of runs that a test started, unless the line has several.
    summary = printed[-1] if printed and len(twins) == 1 else None
    if len(printed) == len(twins):
        summary = printed[twins.index(index)]
    if summary:
        summary = summary._replace(cases=tuple(_from_root(c, check) for c in summary.cases))
    if report is None:
        return summary
    summary = summary or Summary(None, False)
    if check.tool == "pytest":
        # The test that was running when pytest was stopped is left without a name.
        named = [case for case in report if case.name != junit.UNNAMED]
        summary = summary._replace(interrupted=summary.interrupted or named != report)
        report = _as_node_ids(named, check.folder, plan.root)
    return summary._replace(
        counts=summary.counts or Counts.of(report),
        failed=summary.failed or any(case.is_failure for case in report),
        cases=tuple(report),
    )


def _from_root(case: Case, check: Check) -> Case:
    if check.tool not in ("pytest", "jest", "vitest"):
        return case
    file, separator, test = case.name.partition("::")
    return case._replace(name=posixpath.normpath(names.join(check.folder, file)) + separator + test)


def _as_node_ids(cases: list[Case], folder: str, root: str) -> list[Case]:
    """pytest's XML has `tests.test_a.TestB::test_c` for `tests/test_a.py::TestB::test_c`."""

    def located(dotted: str) -> str:
        parts = dotted.split(".")
        for base in (folder, *names.parents(folder)):
            for end in range(len(parts), 0, -1):
                file = names.join(base, "/".join(parts[:end]) + ".py")
                if os.path.isfile(os.path.join(root, names.to_system(file))):
                    return "::".join([file, *parts[end:]])
        return dotted

    split = [case.name.partition("::") for case in cases]
    places = {dotted: located(dotted) for dotted in {dotted for dotted, _, _ in split}}
    return [
        Case(places[dotted] + separator + test, case.outcome)
        for (dotted, separator, test), case in zip(split, cases, strict=True)
    ]


def _doubt(plan: Plan, planned: Planned, ending: Ending) -> str:
    """Why no result can settle this check, or ''."""
    if ending.killed or ending.exit_code in _KILLED:
        return "was killed or interrupted"
    if "head" in planned.sieves and signs.shows_broken_pipe(ending.output):
        return "was cut short by its pipe"
    if plan.strangers:
        # Words are left out whole, since a secret that is cut short would not be masked.
        part = " ".join(word if len(word) <= 60 else "…" for word in plan.strangers[0][:2])
        return f"has a part that is not known to be harmless (`{part or 'shell syntax'}`)"
    return planned.check.why


def _of_tests(planned: Planned, summary: Summary | None, code: int | None, ending: Ending) -> str:
    """`passed`, `failed`, or why neither."""
    tool = planned.check.tool
    if summary is None:
        if code != 0 and signs.shows_broken_tests(tool, ending.output):
            return "failed"
        if code in _NOT_STARTED or signs.shows_no_start(ending.output):
            return "could not start"
        return "showed no test results" + ("" if tool in summaries.READ else " (see --junit)")
    if summary.interrupted or signs.shows_watching(ending.output):
        return "did not run to its end"
    if planned.check.filters and signs.shows_no_such_test(ending.output):
        return "could not find what it was asked to run"
    if summary.failed:
        return "failed"
    if summary.counts and not summary.counts.passed:
        return "ran no test"
    if code:
        return "showed no failing test, yet did not exit with 0"
    return "passed" if code == 0 or _is_whole(planned, ending) else _hidden(ending)


def _is_whole(planned: Planned, ending: Ending) -> bool:
    """Whether a green summary can stand in for an exit code."""
    tool, sieves = planned.check.tool, set(planned.sieves)
    if tool in summaries.PIECEMEAL:
        # If it got to its end, that tells: cargo stops at a failure, and go ends with FAIL.
        ended = ending.exit_code is not None and not ending.unfinished and not planned.timed
        return ended and sieves <= {*harmless.KEEP_ALL, *harmless.KEEP_THE_END}
    # An interrupted pytest says so above a summary that looks like any other.
    if ending.unfinished and not sieves <= {*harmless.KEEP_ALL}:
        return False
    return tool in summaries.READ and "head" not in sieves


def _hidden(ending: Ending) -> str:
    if ending.unfinished:
        return "was not seen to end"
    return "has no exit code of its own on record, and its output does not settle it"


def _of_other(planned: Planned, summary: Summary | None, code: int | None, ending: Ending) -> str:
    """As `_of_tests`, for a linter, a type-checker or a build."""
    if code != 0 and summary and summary.failed:
        return "failed"
    if code != 0 and (code in _NOT_STARTED or signs.shows_no_start(ending.output)):
        return "could not start"
    if planned.check.kind != "build" and signs.shows_nothing_checked(ending.output):
        return "found nothing to check"
    if code is not None:
        return "failed" if code else "passed"
    return "passed" if summary else _hidden(ending)


def _described(planned: Planned, summary: Summary | None, ending: Ending, is_alone: bool) -> Check:
    """The check, with the numbers that can be relied on. `is_alone`: all output is its kind's."""
    check = planned.check
    saw_all = not ending.cut and all(sieve in harmless.KEEP_ALL for sieve in planned.sieves)
    hushed = re.search(r"--quiet|-W ?ignore|no:warnings|-W ?d", " ".join(check.spellings))
    warnings = summary and summary.warnings
    if warnings is None:
        warnings = signs.count_warnings(ending.output, saw_all)
        warnings = warnings if is_alone or not warnings else None
    check = check._replace(warnings=None if hushed else warnings)
    if not summary:
        return check
    if check.tool in summaries.PIECEMEAL and not saw_all:
        summary = summary._replace(counts=None)
    return check._replace(
        counts=summary.counts,
        partial=summary.partial,
        subtotals=summary.subtotals,
        caveats=check.caveats + summary.caveats,
        cases=summary.cases,
    )
