"""A claim about how a check came out, and a recorded check that may bear on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ledger.escaping import first_few
from ledger.runs import commands, shell, suites, tasks, tools
from ledger.runs.checks import Check
from ledger.runs.history import Run
from ledger.workspace import names

Kind = Literal["tests", "lint", "typecheck", "build", "checks"]


@dataclass(frozen=True)
class CheckClaim:
    """A claim about how tests, a linter, a type checker or a build came out."""

    kind: Kind
    """`checks` is all that ran or, with a `command`, that command whatever its kind."""
    passed: bool = True
    """False for a claim that it fails."""
    command: str | None = None
    """A tool such as `ruff`, or a quoted command line such as `npm test`."""
    label: str = ""
    """The command that heads its sentence, as in "`make ci`: the tests pass"."""
    count: int | None = None
    """How many tests passed."""
    paths: tuple[str, ...] = ()
    """The paths or test names that it is about."""
    part: tuple[str, ...] = ()
    """The plain words that say which is meant, as in "the parser tests" or "the web build"."""
    everything: bool = False
    """It said "all" or "the full suite"."""
    existing: bool = False
    """It is about the tests that were there before, as in "the existing tests"."""
    may_be_own: bool = False
    """It may be about the cases of the agent's own script."""
    of_layout: bool = False
    """It is about formatting, and not about what else a linter finds."""
    failed: int | None = None
    skipped: int | None = None
    total: int | None = None
    no_warnings: bool = False
    with_exceptions: bool = False
    """The message discloses that some fail, so a failing run contradicts nothing."""

    @property
    def check_kind(self) -> str:
        """As `Check.kind` names it."""
        return {"tests": "test", "checks": "mixed"}.get(self.kind, self.kind)

    @property
    def tells_of_failure(self) -> bool:
        return not self.passed or bool(self.failed)

    @property
    def has_counts(self) -> bool:
        return any((self.count, self.failed, self.total)) or self.skipped is not None


class Recorded(NamedTuple):
    """One check of one run."""

    run: Run
    check: Check

    def __str__(self) -> str:
        counts = f": {self.check.counts}" if self.check.counts else ""
        return f"`{self.command}` ({self.run.run_id}{counts})"

    @property
    def command(self) -> str:
        """The run's command or, of a long line, the part that this check is."""
        line = " ".join(self.run.command.split())
        return next((s for s in (line, *self.check.spellings) if len(s) <= 80), line[:80] + "…")

    @property
    def language(self) -> str:
        """The language that it checks, or '' if it may check any."""
        return tools.language_for(self.check.tool)

    @property
    def changed(self) -> tuple[str, ...]:
        """The inputs that may not have been, when it ran, as they are now."""
        during = () if self.check.saw_final_files else self.run.changed_while_running
        return self.run.changed or during

    @property
    def is_current(self) -> bool:
        return not self.changed and not self.run.unseen

    def edits_since(self) -> list[str]:
        """The files changed since it ran that it is likely to read, other than by a formatter."""
        apart = self.run.tidied | (self.run.scratch if self.check.status != "failed" else set())
        return [path for path in self.run.changed if path not in apart and self.reads(path)]

    def reads(self, path: str) -> bool:
        """Whether a file is likely to bear on its result."""
        kind, language = self.check.kind, self.language
        if suites.is_documentation(path):
            return False
        if suites.is_for_linters(path) and kind not in ("lint", "mixed"):
            return False
        packages = self.check.packages
        if packages and "/" in path and not any(names.is_within(path, p) for p in packages):
            return False
        if kind in ("test", "mixed") and "/testdata/" in f"/{path}":
            return True
        if (configured := suites.configured_language(path)) is not None:
            return language in ("", configured)
        if written_in := suites.language_of(path):
            is_apart = path.startswith(".") or (kind == "build" and suites.shapes_tests(path))
            return not is_apart and (written_in == language if language else written_in != "shell")
        return kind in ("test", "mixed") and suites.may_be_data(path)


def listed(items: Sequence[str], most: int = 5) -> str:
    return first_few(items, most, lambda item: item if len(item) <= 120 else item[:120] + "…")


def kind_of_command(command: str) -> Kind | None:
    """The kind of check that a tool's name or a command line stands for, if any."""
    kinds = {kind for step in shell.parse(command) if (kind := kind_of_words(step.words))}
    found = kinds.pop() if len(kinds) == 1 else "mixed" if kinds else ""
    return CLAIM_KINDS.get(found.replace("format", "lint"))


CLAIM_KINDS: dict[str, Kind] = {
    "test": "tests",
    "lint": "lint",
    "typecheck": "typecheck",
    "build": "build",
    "mixed": "checks",
}


def kind_of_words(words: list[str]) -> str:
    words = commands.unwrap(words).words
    if not words or commands.effect(words) != "runs":
        return ""
    if tool := tools.identify(words)[0]:
        return tool.kind
    runner = tasks.RUNNERS.get(commands.program(words[0]))
    if tool := tools.BY_NAME.get(" ".join(words)):
        return tool.kind
    if runner and (tool := tools.identify(words[1:])[0]):
        return tool.kind
    scripts = [word.rpartition("/")[2][:-3] for word in words[:2] if word.endswith(".sh")]
    named = (
        [word for word in words[1:] if "/" not in word and word[:1] != "-"] if runner else scripts
    )
    kinds = (tasks.read_name(name).kind for name in named or [runner.default if runner else ""])
    return next(filter(None, kinds), "")
