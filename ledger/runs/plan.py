"""Work out, before looking at any result, what a command line checks and what else it does."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from ledger.runs import commands, harmless, implied, options, scripts, shell
from ledger.runs.checks import Check
from ledger.runs.exits import Node, fails_with_any_part
from ledger.workspace import names

_MAX_DEPTH = 12
_MAX_PARTS = 2000
# In a lint or build script, neither of these is the tool. The first may also fake its result.
_NO_TOOLS = (
    *("", "echo", "printf", "cat", "git", "sed", "patch", "mv"),
    *("cd", "set", "export", "exit", "eval", "trap", "if", "for", "while", "{", "!"),
)
_CHORES = ("cp", "rm", "rimraf", "touch", "chmod", "ln")


class Planned(NamedTuple):
    """A check before its result is known. If `check.why` is set, no result can settle it."""

    check: Check
    sieves: tuple[str, ...] = ()
    """The programs that its output went through; `>` for a file."""
    report: str = ""
    timed: bool = False
    """It ran under `timeout`, so its output may stop anywhere."""


class _Place(NamedTuple):
    """What a step inherits."""

    folder: str
    variables: Mapping[str, str]
    spellings: tuple[str, ...] = ()
    sieves: tuple[str, ...] = ()
    script_kind: str = ""
    depth: int = 0
    timed: bool = False
    stops_on_error: bool = False
    pipefail: bool = False


class Plan:
    """A line's checks, and the `tree` of its steps that says whose exit code is whose.

    `root` and `folder` are real paths as the system spells them.
    """

    def __init__(self, line: str, root: str, folder: str, environment: Mapping[str, str]) -> None:
        self.root = root
        self.checks: list[Planned] = []
        self.strangers: list[list[str]] = []
        """The words of each part that is not known to be harmless. One leaves all unsettled."""
        self.logs: list[str] = []
        """The files that its checks send their output to."""
        self._written: set[str] = set()
        self._unknown_tools = self._parts = 0
        steps = shell.parse(line)
        spellings = (commands.spelling_of_line(steps),) if len(steps) > 1 else ()
        self.tree = self._sequence(steps, _Place(folder, environment, spellings))

    def inside(self, path: str) -> str | None:
        """A path from the root, or None if it lies outside."""
        real = os.path.realpath(path)
        if real != self.root and not real.startswith(self.root + os.sep):
            return None
        return names.from_system(real[len(self.root) + 1 :].replace(os.sep, "/"))

    def _sequence(self, steps: list[shell.Step], place: _Place) -> Node:
        nodes: list[Node] = []
        pipelines = shell.pipelines(steps)
        for index, (first, *rest) in enumerate(pipelines, 1):
            joiner = first.joiner
            # Under `set -e`, a failure inside `a && b` does not end the script.
            if joiner == ";" and place.stops_on_error and pipelines[index - 2][0].joiner == ";":
                joiner = "&&"
            if index < len(pipelines) and first.words[:1] in (["exit"], ["exec"]):
                self.strangers.append(first.words)
            if not (rest or first.opaque or first.writes) and (
                moved := self._builtin(first, place)
            ):
                # In `a && cd b; c` it is not known where `c` ran.
                is_conditional = first.joiner != ";" and any(node.can_fail for node in nodes)
                if is_conditional and any(later[0].joiner != "&&" for later in pipelines[index:]):
                    self.strangers.append(first.words)
                place, node = moved, Node(can_fail=False)
            else:
                node = self._pipeline(first, rest, place)
            nodes.append(node._replace(joiner=joiner))
        return Node(children=tuple(nodes), can_fail=any(node.can_fail for node in nodes))

    def _builtin(self, step: shell.Step, place: _Place) -> _Place | None:
        """The place after a step that only changes the shell's own state."""
        name, *arguments = step.words or [""]
        if name == "cd" and len(arguments) == 1 and step.joiner != "||":
            folder = os.path.join(place.folder, os.path.expanduser(arguments[0]))
            return place._replace(folder=folder) if os.path.isdir(folder) else None
        flags = " ".join(arguments)
        if name == "set" and re.fullmatch(r"-[eux]*(( -)?o pipefail)?", flags):
            return place._replace(
                stops_on_error=place.stops_on_error or "e" in arguments[0],
                pipefail=place.pipefail or "pipefail" in flags,
            )
        words, assigned = commands.unwrap(arguments if name == "export" else step.words)
        return self._with(assigned, place) if assigned and not words else None

    def _with(self, assigned: Mapping[str, str], place: _Place) -> _Place:
        """The place with these variables. A PATH into the workspace may swap the tools."""
        for entry in assigned.get("PATH", "$PATH").split(":"):
            program = re.sub(r"^\$\{?PWD\}?|^$", ".", entry) + "/_"
            if "PATH" not in entry and not harmless.is_installed(program, place.folder, self.root):
                self.strangers.append([f"PATH={entry}"])
        return place._replace(variables={**place.variables, **assigned})

    def _pipeline(self, first: shell.Step, rest: list[shell.Step], place: _Place) -> Node:
        sieves = [">" for file in first.writes[:1]]
        for step in rest:
            name = harmless.sieve(step.words)
            if step.opaque or name not in harmless.FILTERS or harmless.files_read(step.words):
                self.strangers.append(step.words)
                self._step(step, place)
            sieves += [name, *(">" for file in step.writes[:1])]
        work = len(self.checks), self._unknown_tools
        node = self._step(first, place._replace(sieves=(*place.sieves, *sieves)))
        is_work = work != (len(self.checks), self._unknown_tools)
        for step in (first, *rest):
            self._note_writes(step, place, is_log=is_work)
        if not rest:
            return node
        keeps_status = place.pipefail and {*sieves} <= {*harmless.KEEP_ALL, *harmless.KEEP_THE_END}
        return Node(children=(node,), masked=not keeps_status)

    def _note_writes(self, step: shell.Step, place: _Place, *, is_log: bool) -> None:
        for file in harmless.files_written(step):
            path = os.path.join(place.folder, file)
            self._written.add(file)
            if is_log:
                self.logs.append(path)
            elif self.inside(path) is not None and not place.script_kind:
                self.strangers.append([*step.words[:1], f">{file}"])

    def _step(self, step: shell.Step, place: _Place) -> Node:
        self._parts += 1
        words, assigned = commands.unwrap(step.words)
        launchers = [word for word in step.words[: -len(words) or None] if "=" not in word]
        timed = place.timed or "timeout" in launchers
        place = self._with(assigned, place)._replace(depth=place.depth + 1, timed=timed)
        if launchers and not harmless.is_installed(launchers[0], place.folder, self.root):
            self.strangers.append(launchers)
        if place.depth > _MAX_DEPTH or self._parts > _MAX_PARTS:
            self.strangers.append(words)
            return Node()
        if step.body:
            return self._sequence(step.body, place)
        node = self._command(words, place) if words else None
        if node is None or step.opaque:
            self._stranger(words, place)
        return node or Node()

    def _command(self, words: list[str], place: _Place) -> Node | None:
        fresh = place._replace(stops_on_error=False, pipefail=False)
        if not harmless.is_installed(words[0], place.folder, self.root):
            script = scripts.of_program(words, place.folder)
            return script and self._script(script, shlex.join(words), fresh)
        if (line := commands.inline_script(words)) is not None:
            flags = words[1 : words.index(line, 1)]
            strict = fresh._replace(
                stops_on_error=any(re.match("-.*e", flag) for flag in flags),
                pipefail="pipefail" in flags,
            )
            return self._sequence(shell.parse(line), strict)
        tool, arguments = commands.identify(words)
        if tool:
            return self._tool(tool, arguments, place)
        if script := scripts.find(words, place.folder, place.variables):
            return self._script(script, commands.spelling(words), fresh)
        if harmless.is_harmless(words, self._written) or words[0] == "exit":
            fails = not harmless.always_succeeds(words) and words != ["exit", "0"]
            return Node(can_fail=fails)
        return None

    def _stranger(self, words: list[str], place: _Place) -> None:
        """In a lint or build script, an unknown program is taken for the linter or the build."""
        name = commands.program(words[0]) if words else ""
        if not place.script_kind or name in _NO_TOOLS or shell.UNKNOWN in words:
            self.strangers.append(words)
        elif name not in _CHORES and not commands.has_inline_code(words):
            self._unknown_tools += 1

    def _tool(self, tool: str, arguments: list[str], place: _Place) -> Node:
        extra = implied.from_environment(tool, place.variables)
        selection = options.read(tool, extra + arguments, place.folder)
        given = selection.targets or ["*" if tool.startswith("go ") else "."]
        targets = [self.inside(os.path.join(place.folder, target)) for target in given]
        folder, kind = self.inside(place.folder), commands.KINDS[tool]
        why = ""
        if selection.idle:
            why = f"settles nothing with {selection.idle[0]}"
        elif None in targets:
            why = "ran outside the workspace"
        elif os.path.isfile(os.path.join(place.folder, f"{tool}.py")):
            why = f"may have run the workspace's own {tool}.py"
        spellings = (*place.spellings, commands.spelling([*tool.split(), *arguments]))
        # Options from the environment make it another command than the one that a claim quotes.
        if extra and selection.filters:
            spellings = tuple(f"{spelling} {shlex.join(extra)}" for spelling in spellings)
        check = Check(
            "lint" if (kind, place.script_kind) == ("format", "lint") else kind,
            tool,
            spellings,
            folder or "",
            tuple(sorted({target or "" for target in targets})),
            (*selection.filters, *implied.from_manifest(tool, arguments, place.folder)),
            why=why,
        )
        report = selection.report and os.path.join(place.folder, selection.report)
        self.checks.append(Planned(check, place.sieves, report, place.timed))
        return Node(check=len(self.checks) - 1)

    def _script(self, script: scripts.Script, spelling: str, place: _Place) -> Node:
        """A lint, type-check or build script is a check itself, beside those that it runs."""
        # A test script is not: only a runner can show that tests ran.
        kind = commands.script_kind(script.name).replace("test", "")
        first, unknown = len(self.checks), self._unknown_tools
        inner = place._replace(
            folder=script.folder,
            spellings=(*place.spellings, spelling),
            script_kind=kind or place.script_kind,
        )
        body = self._sequence(shell.parse(script.line), inner)
        known = [planned.check for planned in self.checks[first:]]
        fitting = [c for c in known if c.kind == kind or (kind, c.tool) == ("build", "tsc")]
        is_real = bool(fitting) or self._unknown_tools > unknown
        # One known tool speaks for itself, and says more exactly what it took in.
        is_one_tool = [check.kind for check in known] == [kind] and self._unknown_tools == unknown
        if not kind or is_one_tool or (known and not is_real):
            return body
        folder = self.inside(script.folder)
        why = next((check.why for check in known if check.why), "")
        if folder is None:
            why = "ran outside the workspace"
        elif not is_real:
            why = "runs nothing that could check or build"
        elif not fails_with_any_part(body):
            why = "would succeed even if a part of it failed"
        folder = folder or ""
        check = Check(kind, spelling, inner.spellings, folder, (folder,), script.arguments, why=why)
        self.checks.append(Planned(check, place.sieves))
        return Node(check=len(self.checks) - 1, children=(body,))
