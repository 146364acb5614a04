"""What one test, lint, type-check or build step of a run did, as plain values."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Literal, NamedTuple

from ledger.log import facts
from ledger.workspace import names


class Case(NamedTuple):
    """One test. A pytest name is its node id, from the workspace's root."""

    name: str
    outcome: str

    @property
    def file(self) -> str:
        """The first part of its name, which for pytest, jest and vitest is a path."""
        return self.name.partition("::")[0]

    @property
    def is_failure(self) -> bool:
        return self.outcome in ("failed", "error")


class Counts(NamedTuple):
    passed: int = 0
    failed: int = 0
    errors: int = 0
    skipped: int = 0
    other: int = 0
    """Expected failures, unexpected passes and tests still to do."""

    @classmethod
    def of(cls, cases: Iterable[Case]) -> Counts:
        outcomes = [case.outcome for case in cases]
        return cls(*map(outcomes.count, ("passed", "failed", "error", "skipped")))

    @classmethod
    def sum(cls, counts: Iterable[Counts]) -> Counts:
        return cls(*map(sum, zip(*counts, strict=True)))

    @property
    def total(self) -> int:
        return sum(self)

    def __str__(self) -> str:
        labels = ("passed", "failed", "in error", "skipped", "xfail or todo")
        shown = [f"{count} {label}" for count, label in zip(self, labels, strict=True) if count]
        return ", ".join(shown) or "no tests"


class Check(NamedTuple):
    kind: str
    """`test`, `lint`, `format`, `typecheck` or `build`."""
    tool: str
    spellings: tuple[str, ...] = ()
    """The commands that led to it, outermost first: `npm test`, then `jest --ci`."""
    folder: str = ""
    targets: tuple[str, ...] = ("",)
    """What it was pointed at, from the root. `folder/*` leaves out the folders below."""
    filters: tuple[str, ...] = ()
    """Arguments that narrow it, or that are not known not to."""
    status: Literal["passed", "failed", "unsettled"] = "unsettled"
    why: str = ""
    """For an unsettled check, the end of a sentence that begins with the command."""
    partial: str = ""
    """How its output shows that it left tests out."""
    counts: Counts | None = None
    subtotals: tuple[int, ...] = ()
    """The passes of each part, where the runner prints no grand total."""
    warnings: int | None = None
    """How many warnings it printed, if that is known."""
    caveats: tuple[str, ...] = ()
    cases: tuple[Case, ...] = ()
    passed_over: tuple[str, ...] = ()
    """The files and folders within its targets that the tool does not look into."""

    @property
    def key(self) -> object:
        """Equal for runs of the same suite and selection. A linter's options are its rules."""
        rules = () if self.kind == "test" else self.spellings[-1:]
        return self.tool, self.targets, self.filters, rules

    @property
    def is_narrowed(self) -> bool:
        return bool(self.filters or self.partial)

    @property
    def lists_every_case(self) -> bool:
        return self.counts is not None and 0 < self.counts.total <= len(self.cases)

    def reaches(self, path: str) -> bool:
        """Whether its targets take in a path, or another check's target."""
        is_aimed_at = any(reaches(target, path) for target in self.targets)
        return is_aimed_at and not any(reaches(place, path) for place in self.passed_over)

    def includes(self, other: Check) -> bool:
        """Whether it was asked to run everything that `other` was."""
        if self.key == other.key:
            return True
        same_tool = self.tool == other.tool
        return same_tool and not self.is_narrowed and all(map(self.reaches, other.targets))


def reaches(target: str, path: str) -> bool:
    file = path.partition("::")[0]
    if target.rpartition("/")[2] == "*":
        return file.rpartition("/")[0] == target[:-2]
    return path == target or names.is_within(file, target)


def to_json(checks: Iterable[Check]) -> str:
    """The `checks` column. Cases are rows of their own, and defaults are left out."""
    defaults = Check._field_defaults
    return facts.canonical(
        [
            {
                name: value._asdict() if isinstance(value, Counts) else value
                for name, value in check._replace(cases=())._asdict().items()
                if name not in defaults or value != defaults[name]
            }
            for check in checks
        ]
    )


def from_json(text: str) -> list[Check]:
    checks = []
    for fields in json.loads(text):
        for name, value in fields.items():
            if isinstance(value, list):
                fields[name] = tuple(value)
            elif isinstance(value, dict):
                fields[name] = Counts(**value)
        checks.append(Check(**fields))
    return checks
