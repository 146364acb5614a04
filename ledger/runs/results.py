"""Decide how each check of a command came out.

A tool's own words come first, whatever started it. Then comes its exit code, and last its silence.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ledger.runs import commands, exits, junit, output, plan, runners, shell, suites, tasks
from ledger.runs.checks import Case, Check
from ledger.runs.exits import NOT_ZERO_OR_SKIPPED, Exit, Signs
from ledger.runs.output import NOTHING_SURE, Sections, View
from ledger.runs.plan import Plan, Planned
from ledger.runs.runners.tool import UNFINISHED, Call, Summary, Tool, merged, shows
from ledger.workspace import names

# A time limit, and the shell's codes for HUP, INT, QUIT, KILL, PIPE and TERM.
_KILLED = (124, 129, 130, 131, 137, 141, 143)
_NOT_FOUND = (126, 127)
_NO_START = (
    r"command not found|: not found$|is not recognized as |python[\d.]*: No module named"
    r"|could not determine executable|Failed to spawn|no such (sub)?command|is not installed for"
    r"|^npm (ERR!|error) code E(?!LIFECYCLE)|npx canceled|couldn't find .*config|unknown flag"
    r"|unrecognized arguments|unexpected argument|[Uu]nknown (compiler )?option|Invalid option"
    r"|^([Uu]sage|ERROR: usage): |can't read file|\(os error 2\)|No files matching"
    r"|Cannot connect to the Docker|Missing script|Script not found|Command \".*\" not found"
    r"|No rule to make target|does not contain recipe|no task .* found|Task \".*\" does not exist"
    r"|Could not find task|configured to use |are not trusted"
    r"|rror parsing config|cd:.*[Nn]o such file"
)
_UP_TO_DATE = r"^g?make(\[\d+\])?: (.* is up to date|Nothing to be done)"
_WATCHING = r"^ *(PASS|FAIL) +.*[Ww]a(it|tch)ing for file changes|^Watch Usage"
_BROKEN_PIPE = r"(?i)broken ?pipe|\b(SIG|E)PIPE\b"
# What launchers print around a tool that says nothing itself.
_CHATTER = r"(?m)^(go: downloading |[>$] |\[\S+\] \$ |npm (warn|notice) |yarn run v|Done in ).*"
_TROUBLE = r"(?im)error|cannot|can't|fatal|panic|denied|not found|no such|^\S+\.\w+:\d+:"
_ECHO = r"^(?:(?:[^\s>$]{1,80} )?(?:\S{1,80})?[$>]|\++|task: \[\S+\]) (\S.{0,400})$"
_NAMES_A_CHECK = r"(?i)test|spec\b|check|verif|valid|lint|\bci\b|build|compile|smoke|e2e|pre-commit"
_SOUNDS_LIKE_A_CHECK = r"(?im)\bpass(ed|es|ing)?\b|\btests? (ok|succe|run|fail)|^ok\b|[✓✔]"


class Ending(NamedTuple):
    """What was seen of a command."""

    exit_code: int | None
    output: str
    killed: bool = False
    unfinished: bool = False
    """It was not seen to end, so only a complete summary shows that it did."""
    cut: bool = False
    """A part of the output is missing."""


def settle(planned: Plan, ending: Ending, reports: Mapping[int, list[Case] | None]) -> list[Check]:
    """`reports` has the JUnit cases for an index of the plan's checks; None if unreadable."""
    return list(_Results(planned, ending, reports).checks())


class _Results:
    """One command's plan, held against its output and exit code. Steps go by their index."""

    def __init__(
        self, planned: Plan, ending: Ending, reports: Mapping[int, list[Case] | None]
    ) -> None:
        self._plan, self._steps, self._ending, self._reports = (
            planned,
            planned.checks,
            ending,
            reports,
        )
        self._sections = Sections(output.plain(ending.output), planned.markers)
        self._streams = cache(output.streams)
        self._read = cache(self._read_text)
        self._summaries = [self._summary(index) for index in range(len(self._steps))]
        own = {i: s for i, s in enumerate(self._summaries) if s and not self._rivals(i)}
        heard = {*own, *(i for i, step in enumerate(self._steps) if self._printed_tests(step))}
        failed = {index for index, summary in own.items() if summary.failed}
        signs = Signs(self._sections.found, heard, failed, {})
        code = None if ending.unfinished else ending.exit_code
        self._certain = exits.attribute(planned.tree, code, signs)
        """What follows from the shell's rules alone, without the task runners' own words."""
        reported = {i: c for i in self._certain if (c := self._reported_code(i)) is not None}
        self._exits = exits.attribute(planned.tree, code, signs._replace(reported=reported))

    def checks(self) -> Iterator[Check]:
        found = [list(self._checks_of(index, step)) for index, step in enumerate(self._steps)]
        for step, checks in zip(self._steps, found, strict=True):
            parts = [
                c for s, cs in zip(self._steps, found, strict=True) if _is_in(s, step) for c in cs
            ]
            if not _is_spoken_for(step, parts):
                yield from (self._finished(check, step) for check in checks)
        yield from self._shared_failures([check for checks in found for check in checks])

    def _checks_of(self, index: int, step: Planned) -> Iterator[Check]:
        ended = self._exits.get(index, Exit())
        if step.tool:
            yield self._of_tool(index, step.tool, ended)
            return
        inner = list(self._inside(index, ended)) if step.is_opaque else []
        yield from inner
        if step.check.role != "unknown":
            yield from self._of_task(step, ended, inner)
        elif step.is_opaque and not inner and (unread := self._of_unknown(step, ended)):
            yield unread

    def _finished(self, check: Check, step: Planned) -> Check:
        """The check, unless the way that the whole line ran leaves it in doubt."""
        why = step.check.why
        if self._ending.killed or self._ending.exit_code in _KILLED:
            why = "was killed or interrupted"
        elif (
            step.route.filters
            and not self._view(step).end
            and shows(_BROKEN_PIPE, self._text(step))
        ):
            why = "was cut short by its pipe"
        if why:
            check = check._replace(status="unsettled", why=why, errored=False)
        check = self._plan.with_edits(check, step)
        return check._replace(saw_end=check.saw_end and not self._ending.unfinished)

    # Which output is whose

    def _text(self, step: Planned) -> str:
        if [">"] in step.route.filters and step.route.errors != "apart":
            return ""
        return self._sections.text(step.position)

    def _view(self, step: Planned, failure_line: str = "") -> View:
        view, ending = output.view_of(step.route, self._text(step), failure_line), self._ending
        if ending.unfinished or ending.exit_code is None or step.route.timed or ending.cut:
            return NOTHING_SURE._replace(unaltered=view.unaltered)
        return view

    def _neighbours(self, step: Planned) -> list[Planned]:
        """The steps that printed in the same section, itself among them."""
        number = self._sections.number
        section = number(step.position)
        return [s for s in self._steps if number(s.position) == section and s.check.ran]

    def _is_beside_replay(self, step: Planned) -> bool:
        number = self._sections.number
        return number(step.position) in map(number, self._plan.replays)

    def _read_text(self, name: str, text: str, in_task: bool) -> list[Summary]:
        tool = runners.TOOLS[name]
        texts = self._streams(text) if in_task else [text]
        if tool.read and (found := [summary for each in texts for summary in tool.read(each)]):
            return found
        if any(shows(tool.fails, each) for each in texts):
            return [Summary(None, True)]
        return [Summary(None, False)] if any(shows(tool.passes, each) for each in texts) else []

    def _twins(self, step: Planned) -> list[Planned]:
        return [other for other in self._neighbours(step) if other.tool is step.tool]

    def _summary(self, index: int) -> Summary | None:
        """What the output and the JUnit report say of a known tool's run."""
        step = self._steps[index]
        if not (step.tool and step.check.ran):
            return None
        found, twins = self._printed(step), self._twins(step)
        summary = None
        if len(found) == len(twins):
            summary = found[next(at for at, twin in enumerate(twins) if twin is step)]
        elif found and len(twins) > 1:
            summary = merged(found)._replace(counts=None)
        elif found:
            # Summaries before the last are of runs that a test started.
            summary = merged(found) if step.repeats else found[-1]
        return self._with_report(index, summary)

    def _printed(self, step: Planned) -> list[Summary]:
        assert step.tool
        found = self._read(step.tool.name, self._text(step), bool(step.inside))
        is_alone = sum(s.tool is step.tool or s.is_opaque for s in self._steps) == 1
        if (
            not found
            and is_alone
            and step.route.errors == "apart"
            and not self._plan.replays
            and step.tool.read
        ):
            # A client may put standard error after all else.
            return self._read(step.tool.name, self._sections.whole, bool(step.inside))
        return found

    def _with_report(self, index: int, summary: Summary | None) -> Summary | None:
        check = self._steps[index].check
        if summary:
            summary = summary._replace(cases=tuple(_from_root(c, check) for c in summary.cases))
        if (report := self._reports.get(index)) is None:
            return summary
        return junit.summary(report, summary, check, self._plan.project.root)

    def _rivals(self, index: int) -> list[Planned]:
        """The other steps that may have printed what was read as this one's result."""
        step = self._steps[index]
        if not step.tool or self._reports.get(index):
            return []
        if step.tool.read and not _is_only_diagnostics(self._summaries[index], step.tool):
            twins = self._twins(step)
            return (
                []
                if len(self._printed(step)) == len(twins)
                else [t for t in twins if t is not step]
            )
        family = step.tool.family or step.tool.name
        return [
            other
            for other in self._neighbours(step)
            if other is not step and other.tool and (other.tool.family or other.tool.name) == family
        ]

    def _printed_tests(self, step: Planned) -> list[tuple[Tool, list[Summary]]]:
        """The runners whose summaries an opaque step printed."""
        neighbours = self._neighbours(step)
        opaque = [other for other in neighbours if other.is_opaque]
        if not opaque or step is not max(reversed(opaque), key=_likelihood_of_tests):
            return []
        taken = {other.tool.read for other in neighbours if other.tool}
        found: list[tuple[Tool, list[Summary]]] = []
        for tool in runners.TOOLS.values():
            if tool.read and tool.read not in taken:
                taken.add(tool.read)
                summaries = self._read(tool.name, self._text(step), True)
                is_new = not any(tool.family and tool.family == seen.family for seen, _ in found)
                if summaries and is_new and not _is_only_diagnostics(summaries[0], tool):
                    found.append((tool, summaries))
        return found

    def _reported_code(self, index: int) -> int | None:
        """The exit code that a task runner's own last words stand for."""
        step = self._steps[index]
        if not step.task or self._is_beside_replay(step):
            return None
        runner, text = step.task.runner, self._text(step)
        alike = [s for s in self._neighbours(step) if s.task and s.task.runner is runner]
        is_alone = all(other is step or _is_in(other, step) for other in alike)
        if shows(runner.fails, text):
            return 1 if is_alone else None
        view = self._view(step)
        if shows(runner.passes, text) and is_alone and view.unaltered:
            return 0
        is_hushed = re.search(r" (-s|--silent)\b", " " + " ".join(step.arguments))
        in_parallel = step.task.in_each_package and not view.all
        would_say = runner.always_says_so and not is_hushed and not in_parallel
        is_seen = view.end and _errors_are_seen(step) and self._certain[index].started
        has_trouble = shows(_NO_START, text) or shows(r"^\W*(\S+ )?(ERROR|[Ee]rror)\b|\*\*\*", text)
        return 0 if would_say and is_seen and not has_trouble else None

    # Known tools

    def _of_tool(self, index: int, tool: Tool, ended: Exit) -> Check:
        step, summary = self._steps[index], self._summaries[index]
        is_shared = bool(summary and self._rivals(index))
        if (
            summary
            and is_shared
            and (
                ended.code == 0
                or not ended.started
                or (summary.failed and ended.code in (None, NOT_ZERO_OR_SKIPPED))
            )
        ):
            summary = None
        check = self._described(step.check, step, tool, summary)
        if self._reports.get(index, ()) is None:
            check = _unsettled(check, "wrote a report that is not readable JUnit XML")
        elif ended.started is False and not summary:
            check = _not_run(check, "was not reached")
        elif (
            step.inside
            and not summary
            and tool.kind != "build"
            and shows(_UP_TO_DATE, self._text(step))
        ):
            check = _not_run(check, "found nothing to do")
        elif tool.kind == "test":
            check = self._of_tests(index, check, tool, summary, ended)
        else:
            check = self._of_checker(step, check, tool, summary, ended)
        return self._inspected(check, tool, step.arguments, step, summary)

    def _of_tests(
        self, index: int, check: Check, tool: Tool, summary: Summary | None, ended: Exit
    ) -> Check:
        step, code = self._steps[index], ended.code
        text, view = self._text(step), self._view(step, tool.failure_line)
        ran_none = not (summary and summary.counts and summary.counts.passed)
        is_misaimed = shows(tool.empty, text) and (check.filters or tool.family != "unittest")
        if is_misaimed and (not summary or (summary.failed and (ran_none or check.filters))):
            return _not_run(check, "found nothing to run, or could not start")
        if summary is None:
            return self._by_exit_code(check._replace(exit_only=True), text, ended)
        if summary.doubt or shows(_WATCHING, text):
            return _unsettled(check, summary.doubt or UNFINISHED)
        if (
            self._is_beside_replay(step)
            and not self._reports.get(index)
            and (code is None or bool(code) != summary.failed)
        ):
            return _unsettled(check, "shares its output with a step that prints other text")
        if summary.failed:
            # A script may swallow a failure, but a runner that printed one does not exit with 0.
            if step.tool and self._certain.get(index, Exit()).code == 0:
                return _unsettled(check, "showed a failure, yet exited with 0")
            return check._replace(status="failed")
        if summary.counts and not summary.counts.passed:
            return _unsettled(check, "ran no test")
        if code:
            return _unsettled(check, "showed no failing test, yet did not exit with 0")
        return (
            self._if_shown_to_pass(check, summary, view, step) if code is None else _passed(check)
        )

    def _if_shown_to_pass(self, check: Check, summary: Summary, view: View, step: Planned) -> Check:
        """Whether a green summary can stand in for an exit code."""
        if self._ending.unfinished and (step.route.filters or not step.tool):
            return _unsettled(check, "was not seen to end")
        if not view.unaltered:
            return _unsettled(check, "had its output rewritten by a pipe")
        if (summary.needs_end and not view.end) or (summary.needs_all and not view.failures):
            return _unsettled(check, self._why_hidden())
        if (step.repeats or not step.tool) and not view.failures:
            check = check._replace(partial="only a part of its output was kept")
        return _passed(check)

    def _of_checker(
        self, step: Planned, check: Check, tool: Tool, summary: Summary | None, ended: Exit
    ) -> Check:
        """A linter, a formatter, a type checker or a build."""
        text, view, code = self._text(step), self._view(step, tool.failure_line), ended.code
        is_own = not self._is_beside_replay(step)
        if summary and summary.failed and code != 0 and (code or is_own):
            return check._replace(status="failed")
        if shows(tool.empty, text):
            return _not_run(check, "looked at no file, or could not start")
        if code == 0 and tool.always_succeeds and check.role != "fixer":
            code = None
        if code and code > 0 and code not in (*tool.fault_codes, *_NOT_FOUND) and text.strip():
            return self._by_exit_code(check, text, ended._replace(code=NOT_ZERO_OR_SKIPPED))
        if (
            code is None
            and summary
            and not summary.failed
            and is_own
            and view.unaltered
            and view.end
        ):
            return _passed(check)
        if code is None and tool.is_silent and ended.started and self._was_silent(step, view):
            return _passed(check)
        return self._by_exit_code(check, text, ended._replace(code=code))

    def _was_silent(self, step: Planned, view: View) -> bool:
        """Whether it printed nothing, although it would have been seen."""
        if not (view.all and _errors_are_seen(step)):
            return False
        text = re.sub(_CHATTER, "", self._text(step))
        if step.route.errors == "apart" and re.search(_TROUBLE, self._sections.whole):
            return False
        if not text.strip():
            return not self._ending.exit_code or bool(self._sections.whole.strip())
        # What is there may be all from the steps beside it, if each told of a pass.
        others = [
            summary
            for other, summary in zip(self._steps, self._summaries, strict=True)
            if other.tool
            and any(other is s for s in self._neighbours(step))
            and not (other.tool.is_silent and summary is None)
        ]
        is_explained = others and all(summary and not summary.failed for summary in others)
        is_distinct = step.tool and step.tool.fails
        return bool(is_explained and is_distinct) and not re.search(
            _TROUBLE, re.sub(r"(?m)^(ok|\?) *\t.*", "", text)
        )

    def _by_exit_code(self, check: Check, text: str, ended: Exit) -> Check:
        if ended.code == 0:
            return _passed(check)
        if ended.code in _NOT_FOUND or shows(_NO_START, text):
            return _not_run(check, "could not start")
        if ended.code == NOT_ZERO_OR_SKIPPED:
            return _unsettled(check, "ended in an error, with no result that can be read")._replace(
                errored=True
            )
        return (
            check._replace(status="failed") if ended.code else _unsettled(check, self._why_hidden())
        )

    def _why_hidden(self) -> str:
        if self._ending.unfinished:
            return "was not seen to end"
        return "has no exit code of its own on record, and its output does not settle it"

    def _described(
        self, check: Check, step: Planned, tool: Tool | None, summary: Summary | None
    ) -> Check:
        """The check, with the numbers that can be relied on."""
        text = self._text(step)
        saw_all = output.view_of(step.route, text).all and not self._ending.cut
        warnings = summary and summary.warnings
        if warnings is None:
            warnings = _count_warnings(text, saw_all)
            is_alone = len({other.check.kind for other in self._neighbours(step)}) == 1
            warnings = warnings if is_alone or not warnings else None
        hushed = re.search(r"--quiet|-W ?ignore|no:warnings|-W ?d", " ".join(step.arguments))
        check = check._replace(warnings=None if hushed else warnings)
        if not summary:
            return check
        is_whole = (saw_all and not self._is_beside_replay(step)) or not summary.piecemeal
        return check._replace(
            counts=summary.counts if is_whole else None,
            partial=summary.partial,
            subtotals=summary.subtotals
            or (() if is_whole or not summary.counts else (summary.counts.passed,)),
            caveats=check.caveats + summary.caveats,
            cases=summary.cases,
        )

    def _inspected(
        self,
        check: Check,
        tool: Tool,
        arguments: Sequence[str],
        step: Planned,
        summary: Summary | None,
    ) -> Check:
        """The check, with what the project's files show it to have left out."""
        project = self._plan.project
        if not check.ran or step.check.why:
            return check
        if tool.inspect:
            check = tool.inspect(check, Call(arguments, step.variables, project))
        if summary and summary.files and not check.is_narrowed:
            present = len(project.tests(check, tool.language))
            if summary.files < present:
                caveat = f"{tool.name} ran {summary.files} of the {present} files named like tests."
                check = check._replace(caveats=(*check.caveats, caveat))
        return check

    # Tasks and unknown programs

    def _inside(self, index: int, ended: Exit) -> Iterator[Check]:
        """The checks that an opaque step shows itself to have run."""
        step = self._steps[index]
        found = [
            (tool, _as_one(summaries, self._certain.get(index, Exit()).code))
            for tool, summaries in self._printed_tests(step)
        ]
        if index in self._reports and not found:
            yield self._of_report(index, ended)
            return
        echoes = list(self._echoes(step))
        for tool, summary in found:
            check, arguments = self._inner_check(step, tool, echoes)
            if not step.is_trusted:
                yield _unsettled(check, "printed a test summary that may not be of these files")
                continue
            if (
                not (summary.failed or step.task is None)
                and step.check.kind != "test"
                and ended.code
            ):
                # Another part of the task failed, and the runner may not have run everywhere.
                check = check._replace(filters=(*check.filters, "a task that failed"))
                ended = Exit(None, True)
            reported = self._with_report(index, summary) or summary
            check = self._described(check, step, tool, reported._replace(piecemeal=True))
            check = self._of_tests(index, check, tool, reported, ended)
            yield self._inspected(check, tool, arguments, step, reported)
        if step.check.role in ("task", "formatter") and step.is_trusted:
            yield from self._checkers_inside(step, ended, echoes)

    def _of_report(self, index: int, ended: Exit) -> Check:
        """An unknown program that was said to write a JUnit report."""
        step = self._steps[index]
        caveat = "The command is not a known test runner, and only its own report vouches for it."
        check = step.check._replace(kind="test", role="tool", caveats=(caveat,))
        if not (summary := self._with_report(index, None)):
            return _unsettled(check, "wrote a report that is not readable JUnit XML")
        check = self._described(check, step, None, summary)
        return self._of_tests(index, check, Tool(check.tool, "test"), summary, ended)

    def _echoes(self, step: Planned) -> Iterator[tuple[Tool, list[str], bool]]:
        """The tools whose commands a task printed: each with its arguments, and whether it ran in
        the task's own folder, as far as is known."""
        is_bare = step.task and step.task.runner.echoes_bare
        in_packages = bool(step.task and step.task.in_each_package)
        for number, text in enumerate(self._streams(self._text(step))):
            lines = re.findall(_ECHO, text, re.MULTILINE)[:200]
            lines += re.findall(r"^\w.{0,400}$", text, re.MULTILINE)[:200] if is_bare else []
            for each in (s for line in lines for s in shell.parse(line)):
                tool, arguments = runners.identify(commands.unwrap(each.words).words)
                if tool:
                    yield tool, arguments, number == 0 and not in_packages

    def _inner_check(
        self, step: Planned, tool: Tool, echoes: Sequence[tuple[Tool, list[str], bool]]
    ) -> tuple[Check, list[str]]:
        """A tool's check within an opaque step. It covers what the step does, or less."""
        outer, project = step.check, self._plan.project
        check = outer._replace(
            kind=tool.kind, tool=tool.name, role="formatter" if tool.is_formatter else "tool"
        )
        seen = []
        for _, arguments, is_here in (
            echo for echo in echoes if echo[0].read is tool.read and (tool.read or echo[0] is tool)
        ):
            own = plan.describe(tool, arguments, step.folder, project)[0]
            if not is_here:
                narrowing = tuple(tool.select(arguments, step.folder).filters)
                own = own._replace(targets=outer.targets, filters=narrowing)
            seen.append((own, arguments))
        if not seen:
            known = tool.select(step.arguments[1:], step.folder).filters if not step.task else []
            caveat = (
                f"The command that started {tool.name} was not seen, and may have left some out."
            )
            return check._replace(
                filters=(*outer.filters, *known), caveats=(*outer.caveats, caveat)
            ), []
        own, arguments = min(seen, key=lambda each: len(each[0].filters))
        targets = {t for each, _ in seen if each.filters == own.filters for t in each.targets}
        # The name of a task says nothing more, once its command is known.
        filters = [
            f
            for f in outer.filters
            if not (step.task and f in step.task.names and not any(not here for *_, here in echoes))
        ]
        return check._replace(
            spellings=(*outer.spellings, *own.spellings),
            role=own.role,
            targets=tuple(sorted(targets)),
            filters=(*filters, *own.filters),
            variant=own.variant,
        ), arguments

    def _checkers_inside(
        self, step: Planned, ended: Exit, echoes: Sequence[tuple[Tool, list[str], bool]]
    ) -> Iterator[Check]:
        """The linters, type checkers and compilers that a task ran, by their commands or words."""
        echoed = {tool.name for tool, _, _ in echoes}
        languages = cache(lambda: set(map(suites.language_of, self._plan.project.files)))
        families: set[str] = set()
        for tool in sorted(runners.TOOLS.values(), key=lambda tool: tool.name not in echoed):
            is_expected = tool.name in echoed or (tool.kind == step.check.kind and tool.passes)
            if tool.kind == "test" or not is_expected or self._is_beside_replay(step):
                continue
            said = self._read(tool.name, self._text(step), True)
            is_first = (tool.family or tool.name) not in families
            if tool.name not in echoed and not (said and is_first and tool.language in languages()):
                continue
            families.add(tool.family or tool.name)
            check, arguments = self._inner_check(step, tool, echoes)
            check = self._described(check, step, tool, None)
            kin = {t.name for t, _, _ in echoes if tool.family and t.family == tool.family}
            if said and said[0].failed and len(kin) < 2 and self._is_not_certainly_green(step):
                yield check._replace(status="failed")
            elif (
                not (said and said[0].failed)
                and (ended.code == 0 or (said and self._view(step).all))
                and not tool.always_succeeds
            ):
                yield self._inspected(_passed(check), tool, arguments, step, None)

    def _is_not_certainly_green(self, step: Planned) -> bool:
        index = next(at for at, other in enumerate(self._steps) if other is step)
        return self._certain.get(index, Exit()).code != 0

    def _of_task(self, step: Planned, ended: Exit, inner: Sequence[Check]) -> Iterator[Check]:
        """The task itself, by its exit code. If named for several kinds, it answers for each."""
        assert step.task
        text = self._text(step)
        check = self._described(step.check, step, None, None)._replace(
            exit_only=step.check.kind in ("test", "mixed")
        )
        has_result = any(each.status != "unsettled" for each in inner)
        if ended.started is False:
            check = _not_run(check, "was not reached")
        elif ended.code == 0 and not step.is_trusted:
            check = _unsettled(check, "would succeed even if a part of it failed")
        elif check.kind != "build" and not has_result and shows(_UP_TO_DATE, text):
            check = _not_run(check, "found nothing to do")
        elif not ended.code and any(c.status == "failed" and c.kind == check.kind for c in inner):
            check = _unsettled(check, "ran a step that failed")
        else:
            check = self._by_exit_code(check, "" if has_result else text, ended)
        yield check
        kinds = {tasks.read_name(name).kind for name in step.task.names} - {"", "format", "mixed"}
        if check.kind == "mixed" and check.status == "passed":
            yield from (
                check._replace(kind=kind, exit_only=kind == "test") for kind in sorted(kinds)
            )

    def _of_unknown(self, step: Planned, ended: Exit) -> Check | None:
        """A program that showed no result is kept only if it could have been a check."""
        text, words = self._text(step), " ".join(step.arguments[:4])
        if (step.inside and step.inside[-1].check.role != "unknown") or ended.code in _NOT_FOUND:
            return None
        if step.check.tool == "git":
            could_be = shows(r"\.{5,}Passed$|lint-staged|^husky|lefthook", text)
        else:
            is_named = step.is_trusted and re.search(_NAMES_A_CHECK, words)
            is_script = (step.task and step.task.line is not None) or shell.UNKNOWN in words
            could_be = bool(is_named or is_script or re.search(_SOUNDS_LIKE_A_CHECK, text))
        why = "is not a known check, and showed no result that can be read"
        return _unsettled(step.check, why) if could_be else None

    def _shared_failures(self, settled: Sequence[Check]) -> Iterator[Check]:
        """A failure that one of several runs of a tool printed, where it is not known which."""
        told = {check.tool for check in settled if check.status == "failed"}
        for index, (step, summary) in enumerate(zip(self._steps, self._summaries, strict=True)):
            rivals = self._rivals(index)
            if not (step.tool and summary and summary.failed and rivals) or step.tool.name in told:
                continue
            is_doubtful = any(s.check.why or s.tool is not step.tool for s in (step, *rivals))
            codes = [
                self._exits.get(at, Exit()).code
                for at, s in enumerate(self._steps)
                if s.tool is step.tool
            ]
            if (
                is_doubtful
                or self._is_beside_replay(step)
                or shows(step.tool.empty, self._text(step))
                or all(code == 0 for code in codes)
            ):
                continue
            told.add(step.tool.name)
            targets = sorted({target for s in (step, *rivals) for target in s.check.targets})
            check = step.check._replace(
                spellings=step.check.spellings[:-1],
                targets=tuple(targets),
                variant=tuple(sorted({v for s in (step, *rivals) for v in s.check.variant})),
                status="failed",
                cases=summary.cases,
            )
            yield self._finished(check, step)


def _passed(check: Check) -> Check:
    return check._replace(status="passed")


def _unsettled(check: Check, why: str) -> Check:
    return check._replace(status="unsettled", why=why)


def _not_run(check: Check, why: str) -> Check:
    return check._replace(status="unsettled", why=why, ran=False)


def _is_in(step: Planned, task: Planned) -> bool:
    return any(outer is task for outer in step.inside)


def _is_spoken_for(task: Planned, parts: Sequence[Check]) -> bool:
    """A task that is one tool of its own kind adds nothing: the tool says more exactly what ran."""
    return task.is_one_tool and [part.kind for part in parts] == [task.check.kind]


def _is_only_diagnostics(summary: Summary | None, tool: Tool) -> bool:
    """Whether a test runner's summary stands only for its `fails`, which others print too."""
    return bool(tool.fails) and summary == Summary(None, True)


def _likelihood_of_tests(step: Planned) -> tuple[bool, bool]:
    owner = step.inside[-1] if step.inside and not step.task else step
    return step.is_trusted, owner.check.role == "task" and owner.check.kind in ("test", "mixed")


def _errors_are_seen(step: Planned) -> bool:
    return step.route.errors == ("merged" if step.route.filters else step.route.errors) != "hidden"


def _as_one(summaries: Sequence[Summary], code: int | None) -> Summary:
    """A failure before a pass, in a task that succeeded, may be a retry or a test's own run."""
    summary = merged(summaries)
    is_overruled = code == 0 and summary.failed and not summaries[-1].failed
    return (
        summary._replace(doubt="showed a failure, yet exited with 0") if is_overruled else summary
    )


def _from_root(case: Case, check: Check) -> Case:
    if check.tool not in ("pytest", "jest", "vitest"):
        return case
    file, separator, test = case.name.partition("::")
    return case._replace(name=posixpath.normpath(names.join(check.folder, file)) + separator + test)


def _count_warnings(text: str, is_complete: bool) -> int | None:
    """At least how many warnings were printed, or None if there may have been some."""
    certain = r"^(\S+:\d+:(\d+:)? )?warning(\[\w+\])?: |^ +\d+:\d+ +warning  "
    if found := re.findall(certain, text, re.MULTILINE):
        return len(found)
    return 0 if is_complete and not shows(r"(?i)(?<!\b0 )warn", text) else None
