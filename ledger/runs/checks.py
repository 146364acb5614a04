"""What one test, lint, type-check or build step of a run did, and how that is stored."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from ledger.errors import LedgerError
from ledger.log import facts
from ledger.workspace import names

Role = Literal["tool", "formatter", "fixer", "task", "unknown"]
"""A `formatter` only checks the layout of files, and a `fixer` only rewrites them."""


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
    """`test`, `lint`, `typecheck`, `build`, or `mixed` for what may be any of them."""
    tool: str
    """The name of a record in `runners`, or the command of a task or an unknown program."""
    spellings: tuple[str, ...] = ()
    """The commands that led to it, outermost first: `npm test`, then `jest --ci`."""
    role: Role = "tool"

    # How much it covered.
    folder: str = ""
    targets: tuple[str, ...] = ("",)
    """What it was pointed at, from the root. `folder/*` leaves out the folders below."""
    filters: tuple[str, ...] = ()
    """Arguments and settings that narrow it, or that are not known not to."""
    variant: tuple[str, ...] = ()
    """Options that change what is run without leaving tests out, such as `-race`."""
    passed_over: tuple[str, ...] = ()
    """The files and folders within its targets that the tool does not look into."""
    packages: tuple[str, ...] = ()
    """If it is of one npm package among several: that folder, and those of what it depends on."""
    partial: str = ""
    """How its output shows that it left tests out, as the end of a sentence."""

    # How it came out.
    status: Literal["passed", "failed", "unsettled"] = "unsettled"
    why: str = ""
    """For an unsettled check, the end of a sentence that begins with the command."""
    ran: bool = True
    """False if it is known to have checked nothing: it could not start, or only listed."""
    exit_only: bool = False
    """Only an exit code speaks for it, which cannot show that any test ran."""
    errored: bool = False
    """It is unsettled, but either failed or was never reached because something else did."""
    counts: Counts | None = None
    subtotals: tuple[int, ...] = ()
    """The passes of its parts, such as those of one package."""
    warnings: int | None = None
    """How many warnings it printed, if that is known."""
    caveats: tuple[str, ...] = ()
    cases: tuple[Case, ...] = ()

    # What its command line did to the files.
    rewrites: bool = False
    """It formats or fixes files."""
    beside_edits: bool = False
    """Another part of the line may have edited files."""
    saw_end: bool = False
    """Whatever the line changed was changed before this check, or by it."""

    @property
    def key(self) -> object:
        """Equal for runs of the same suite and selection. A linter's options are its rules."""
        rules = () if self.kind == "test" else self.spellings[-1:]
        return self.kind, self.tool, self.targets, self.filters, self.variant, rules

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
        """Whether it was asked to run everything that `other` was, or may have been."""
        if self.key == other.key:
            return True
        is_alike = self.tool == other.tool or "task" in (self.role, other.role)
        is_wider = not self.is_narrowed and all(map(self.reaches, other.targets))
        return self.kind == other.kind and is_alike and is_wider


def reaches(target: str, path: str) -> bool:
    file = path.partition("::")[0]
    if target.rpartition("/")[2] == "*":
        return file.rpartition("/")[0] == target[:-2]
    return path == target or names.is_within(file, target)


# The `checks` column is a list of objects. Each has `v`, `kind`, `tool` and `status`, and those of
# the other keys whose values are not the defaults. Version 1, of release 0.1.0, has no `v`.
_VERSION = 2
_ALWAYS = ("kind", "tool", "status")
_LISTS = (
    *("spellings", "targets", "filters", "variant", "passed_over", "packages"),
    *("subtotals", "caveats"),
)
_VALUES = (
    *("role", "folder", "partial", "why", "ran", "exit_only", "errored", "warnings"),
    *("rewrites", "beside_edits", "saw_end"),
)
_COUNTS = ("passed", "failed", "errors", "skipped", "other")


def to_json(checks: Iterable[Check]) -> str:
    """The `checks` column. Cases are rows of their own."""
    return facts.canonical([_encoded(check) for check in checks])


def from_json(text: str) -> list[Check]:
    """The checks of a row that this release or an earlier one wrote.

    Raises:
        LedgerError: LEDGER_TOO_NEW.
    """
    return [_decoded(stored) for stored in json.loads(text)]


def _encoded(check: Check) -> dict[str, object]:
    stored: dict[str, object] = {"v": _VERSION}
    for key in (*_ALWAYS, *_LISTS, *_VALUES):
        if key in _ALWAYS or getattr(check, key) != Check._field_defaults[key]:
            stored[key] = getattr(check, key)
    if check.counts is not None:
        stored["counts"] = {key: getattr(check.counts, key) for key in _COUNTS}
    return stored


def _decoded(stored: dict[str, Any]) -> Check:
    fields = {key: stored[key] for key in (*_ALWAYS, *_VALUES) if key in stored}
    fields |= {key: tuple(stored[key]) for key in _LISTS if key in stored}
    if "counts" in stored:
        fields["counts"] = Counts(**{key: stored["counts"].get(key, 0) for key in _COUNTS})
    if stored.get("v", 1) > _VERSION:
        raise LedgerError(
            "LEDGER_TOO_NEW", "A newer release recorded this run. Upgrade evidence-ledger."
        )
    if "v" not in stored and stored["kind"] == "format":
        # Version 1 did not tell checking the layout from rewriting it.
        fields |= {"kind": "lint", "role": "fixer"}
    return Check(**fields)
