"""The table of recorded checks that bear on one claim. The rules read nothing else."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ledger.claims.kinds.check import coverage
from ledger.claims.kinds.check.claim import CheckClaim, Recorded, kind_of_words, listed
from ledger.claims.kinds.check.coverage import Coverage
from ledger.runs import commands, plan, shell, suites, tasks, tools
from ledger.runs.checks import Check
from ledger.runs.history import RunHistory
from ledger.workspace import names

# Whatever tests or lints these must compile them first.
_COMPILED = ("go", "rust", "jvm", "dotnet", "swift", "c")


class Table:
    """Each list of checks has the newest first, unless it says otherwise."""

    def __init__(self, claim: CheckClaim, history: RunHistory) -> None:
        related = _related(claim, history)
        self.history, self.claim, self.is_quoted = history, related.claim, related.is_quoted
        self.own = related.own
        """The checks that the claim is about, current or not."""
        self.possible = related.possible
        """Those that cannot settle it, yet may be what it is about."""
        self.new_scripts = related.new_scripts
        """Those that would be, if the turn had not written their program."""
        self.selection = coverage.select(self.claim, self.own, history)
        """The paths and tests that the claim names."""
        self.newest = _newest(self.own)
        # An exit code alone settles a quoted command, but cannot show that any test ran.
        takes_exit_code = (
            self.is_quoted
            or claim.kind == "checks"
            or bool(claim.command and claim.kind != "tests")
        )
        self.results = [r for r in self.newest if takes_exit_code or not r.check.exit_only]
        """The current results that can settle it."""

    @cached_property
    def failures(self) -> list[Recorded]:
        """The results that show its subject to fail, those with counts first."""
        found = (
            recorded
            for recorded in self.results
            if any(selected.failed_in(recorded.check) for selected in self.selection)
            or (recorded.check.status == "failed" and not self.selection)
        )
        return sorted(found, key=lambda recorded: recorded.check.counts is None)

    @cached_property
    def passes(self) -> list[Recorded]:
        """The results that show its subject to pass, the widest first."""
        found = (
            recorded
            for recorded in self.results
            if any(selected.passed_in(recorded.check) for selected in self.selection)
            or (recorded.check.status == "passed" and not self.selection)
        )
        return sorted(
            found, key=lambda r: (r.check.exit_only, r.check.is_narrowed, "" not in r.check.targets)
        )

    @cached_property
    def counted(self) -> list[Recorded]:
        """The pass, or all the passes, whose numbers the claim gives. It is then about those."""
        if not self.claim.has_counts or self.selection:
            return []
        groups = [[recorded] for recorded in self.passes] + [self.passes]
        fitting = (
            g for g in groups if coverage.fit(self.claim, [r.check for r in g], ()) == "matches"
        )
        return next(fitting, [])

    @cached_property
    def attempts(self) -> list[Recorded]:
        """All that started, of its own checks and the possible ones."""
        order = {run.run_id: index for index, run in enumerate(self.history.runs)}
        started = (each for each in dict.fromkeys(self.own + self.possible) if each.check.ran)
        return sorted(started, key=lambda recorded: order[recorded.run.run_id])

    def newer_than(self, recorded: Recorded) -> list[Recorded]:
        """Its own current checks that later runs made."""
        newer = self.own[: self.own.index(recorded)]
        return [each for each in newer if each.is_current and each.run is not recorded.run]

    def covered_by(self, passes: Sequence[Recorded]) -> Coverage:
        """How much of the claim's subject those passes took in."""
        claim, checks = self.claim, [recorded.check for recorded in passes]
        if self.selection:
            missed = [part.text for part in self.selection if not any(map(part.passed_in, checks))]
            return Coverage(f"does not show how {listed(missed)} came out" if missed else "")
        settled = {recorded.check.key for recorded in self.newest}
        for check in (recorded.check for recorded in self.own if recorded.run is passes[0].run):
            matters = self.is_quoted or (check.ran and check.role != "task")
            is_open = check.status == "unsettled" and check.key not in settled
            if matters and is_open and check.role != "fixer":
                return Coverage(f"its `{check.tool}` step {check.why}")
        if not claim.command and all(check.role == "formatter" for check in checks):
            for linter in (r for r in self.own if r.check.role != "formatter"):
                return Coverage(f"checks only the layout, and {linter} has no current pass")
        covered = coverage.of_everything(claim, checks, self.history)
        # A quoted command says for itself how much it is about.
        is_own_measure = (self.is_quoted and not claim.everything) or claim.kind == "checks"
        return Coverage() if covered.gap and is_own_measure else covered


def _newest(checks: Sequence[Recorded]) -> list[Recorded]:
    """The newest settled, current check of each suite and selection, less the failures cleared."""
    newest: dict[object, Recorded] = {}
    for recorded in checks:
        check = recorded.check
        if recorded.is_current and check.status != "unsettled":
            kept = newest.setdefault(check.key, recorded).check
            if kept.exit_only and not check.exit_only and kept.status == check.status:
                newest[check.key] = recorded
    found = list(newest.values())
    return [each for index, each in enumerate(found) if not _is_cleared(each, found[:index])]


def _is_cleared(failure: Recorded, later: Sequence[Recorded]) -> bool:
    """Whether a later, wider run shows each of its failed tests, or unloadable files, passing."""
    return bool(failure.check.failures) and any(
        each.check.status == "passed"
        and each.check.includes(failure.check)
        and each.check.cases
        and not _missing_from(each, failure)
        for each in later
    )


def _missing_from(later: Recorded, failure: Recorded) -> set[str]:
    passed = {
        n for case in later.check.cases if case.outcome == "passed" for n in (case.name, case.file)
    }
    return {*failure.check.failures} - passed


def may_have_repeated(passed: Recorded, failure: Recorded) -> bool:
    """Whether the tests that failed in one run may be among the passes of another."""
    is_seen_not_to = passed.check.lists_every_case and _missing_from(passed, failure)
    return coverage.repeats(passed.check, failure.check) and not is_seen_not_to


class _Related(NamedTuple):
    claim: CheckClaim
    """With the paths in its quoted command among its `paths`."""
    own: list[Recorded]
    possible: list[Recorded]
    is_quoted: bool = False
    """Its own checks ran the very command that it quotes, which says what was to be covered."""
    new_scripts: tuple[Recorded, ...] = ()


def _related(claim: CheckClaim, history: RunHistory) -> _Related:
    every = [
        Recorded(run, check)
        for run in history.runs
        for check in (*reversed(run.checks), *run.programs)
    ]
    if steps := shell.parse(claim.command or ""):
        return _related_to_command(claim, steps, every, history)
    kind, own = claim.check_kind, []
    scripts = [r for r in every if _is_of_a_new_script(r.check, history)]
    # The turn's own script may be "my tests", "the 5 checks", or a new project's whole suite.
    is_of_the_suite = claim.existing or not (claim.part or claim.paths or claim.has_counts)
    has_suite = scripts and not {*filter(suites.is_test, history.files)} <= {*history.added}
    if not (kind == "test" and is_of_the_suite and has_suite):
        scripts = [
            r for r in scripts if r.check.role == "unknown" and kind not in ("test", "mixed")
        ]
    for recorded in (each for each in every if each not in scripts):
        check = recorded.check
        if check.kind == kind and check.role not in ("fixer", "unknown"):
            own += [recorded] if check.role == "formatter" or not claim.of_layout else []
        elif kind in ("build", "typecheck") and _shows_compilation(check):
            own.append(_as_compilation(recorded, kind))
    possible = [r for r in every if r not in scripts and _may_be(r, kind)]
    return _Related(claim, own, possible, new_scripts=tuple(scripts))


def _is_of_a_new_script(check: Check, history: RunHistory) -> bool:
    """Whether all that is known of it is the word of a script that the project did not have."""
    script = commands.script_of("".join(check.spellings[-1:]).split())
    if not script or commands.program(script) in tasks.PROGRAMS:
        return False
    tail = "/" + script.removeprefix("./").rpartition("../")[2]
    files = {
        path for path in history.files if f"/{path}".endswith(tail) or tail.endswith(f"/{path}")
    }
    if files:
        return files.issubset(history.added)
    # It is gone again, lies outside the workspace, or is the project's and not in a transcript.
    is_written = history.written is None or tail.rpartition("/")[2] in history.written
    return is_written and bool(suites.language_of(script))


def _shows_compilation(check: Check) -> bool:
    """A compiler's own tests and lints pass only if the code compiles."""
    tool = tools.TOOLS.get(check.tool)
    is_compiler = tool and tool.family and tool.language in _COMPILED
    return bool(is_compiler) and (check.status == "passed" or check.kind in ("build", "typecheck"))


def _as_compilation(recorded: Recorded, kind: str) -> Recorded:
    check = replace(recorded.check, kind=kind, counts=None, cases=(), caveats=(), exit_only=False)
    return recorded._replace(check=check)


def _may_be(recorded: Recorded, kind: str) -> bool:
    """Whether a check may have done the work of one of that kind."""
    check = recorded.check
    if check.kind in (kind, "mixed") or kind == "mixed" or (check.role == "unknown" and check.ran):
        return True
    if kind in ("lint", "typecheck") and check.role == "tool" and _runs_others(check):
        return True
    if kind in ("build", "typecheck"):
        compiles = recorded.language in _COMPILED or check.role == "task"
        return check.kind in ("build", "typecheck") or (compiles and not check.rewrites)
    return check.role == "task" and kind == "lint" and check.kind == "test"


def _runs_others(check: Check) -> bool:
    """Whether it may have started any tool, as a task may."""
    return check.tool not in tools.TOOLS or tools.TOOLS[check.tool].runs_others


def _related_to_command(
    claim: CheckClaim, steps: list[shell.Step], every: list[Recorded], history: RunHistory
) -> _Related:
    quoted = plan.spelling_of_line(steps)
    tool, arguments = tools.identify(quoted.split())
    name = tool.name if tool else quoted.lower()
    kind = tool.kind if tool else kind_of_words(quoted.split()).replace("format", "lint")
    maybe = [
        r
        for r in every
        if _may_be(r, kind or claim.check_kind) and _may_stand_for(r.check, quoted, history)
    ]
    work = (*history.edited, *history.added)
    exact = [r for r in every if not (tool and not arguments) and _is_spelt(r.check, quoted, work)]
    exact = [r for r in exact if r.check.role != "unknown"] or [
        r for r in exact if r.check.exit_only
    ]
    if len(shell.pipelines(steps)) > 1 or any(r.is_current for r in exact):
        # A bare `jest` that fails speaks against `npm test` too, but cannot speak for it.
        keys = {r.check.key for r in exact if r.is_current}
        failed = [r for r in every if r.check.status == "failed" and r.check.key in keys]
        order = {run.run_id: at for at, run in enumerate(history.runs)}
        found = sorted(dict.fromkeys(exact + failed), key=lambda r: order[r.run.run_id])
        return _Related(claim, found, maybe, is_quoted=True)
    options = {word for word in arguments if word.startswith("-")}
    values = {word for r in every for line in r.check.variant for word in line.split()}
    paths = tuple(word for word in arguments if word not in (*options, *values, ".", "./..."))
    same_tool = [
        r
        for r in every
        if r in exact
        or (
            _is_tool(r.check, name, claim) and options <= {*"".join(r.check.spellings[-1:]).split()}
        )
    ]
    return _Related(replace(claim, paths=claim.paths + paths), same_tool, maybe)


def _may_stand_for(check: Check, quoted: str, history: RunHistory) -> bool:
    """Whether a check of the right kind may be what a quoted command does, or may have run it."""
    words = quoted.split() or [""]
    tool = tools.identify(words)[0] or tools.BY_NAME.get(quoted)
    if check.role == "unknown":
        line = "".join(check.spellings[-1:]).split()
        is_projects = commands.script_of(line) or not tasks.RUNNERS.keys().isdisjoint(line[:1])
        may_run_it = (is_projects or quoted in tools.BY_NAME) and not _is_of_a_new_script(
            check, history
        )
        return bool(may_run_it) or words[0] in line
    if _runs_others(check):
        return True
    ran = tools.TOOLS[check.tool]
    if tool:
        return ran.group == tool.group
    # A tool may be what `npm test` runs. It is no sign of `npm run test:e2e`, unless it says so.
    names = [name for name in map(tasks.read_name, words[1:]) if name.kind]
    said = set(re.findall(r"[a-z0-9]+", " ".join(check.spellings).lower()))
    language = tasks.RUNNERS[words[0]].language if words[0] in tasks.RUNNERS else ""
    is_named = all(name.is_whole or said.intersection(name.words[1:]) for name in names)
    return is_named and (not language or ran.language in ("", language))


def _is_spelt(check: Check, quoted: str, work: Sequence[str]) -> bool:
    """`go test ./...` means something else in each folder, unless that holds all the work."""
    code = list(filter(suites.is_source, work))
    holds_work = bool(code) and all(names.is_within(path, check.folder) for path in code)
    is_placed = not check.folder or holds_work or check.role == "task"
    return quoted in (check.spellings if is_placed else check.spellings[:-1])


def _is_tool(check: Check, name: str, claim: CheckClaim) -> bool:
    """In a claim about tests, `cargo` is `cargo test`."""
    is_short = name not in tools.TOOLS and name in check.tool.split()
    is_named = name == check.tool or (is_short and claim.check_kind in (check.kind, "mixed"))
    return is_named and check.role != "unknown"
