"""What a sentence can claim that a record can speak to."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias

from ledger.audit.kinds.check import CheckClaim

Kind = Literal["added", "deleted", "modified", "changed", "fixed"]
"""`changed` is any of the first three. What was `fixed` may have been fixed from elsewhere."""


class Changed(NamedTuple):
    path: str
    kind: Kind


class Renamed(NamedTuple):
    old: str
    new: str


class Untouched(NamedTuple):
    path: str


class Only(NamedTuple):
    """Nothing changed outside `paths`; with none, nothing changed at all."""

    paths: tuple[str, ...] = ()


class NothingElse(NamedTuple):
    """Nothing changed but what the rest of the account names."""


class Committed(NamedTuple):
    """A commit was made, with each detail that is given."""

    what: Literal["something", "the work", "everything"] = "something"
    paths: tuple[str, ...] = ()
    commit: str = ""
    branch: str = ""
    subject: str = ""
    commits: int = 0


class Clean(NamedTuple):
    untracked_too: bool = True


class OutcomeClaim(NamedTuple):
    kind: Literal["test", "lint", "typecheck", "build"]
    succeeded: bool = True
    """False for a claim that it fails."""
    everything: bool = False
    """It said "all" or "the full suite"."""
    selection: tuple[str, ...] = ()
    """The paths or test names that it is about."""
    tool: str | None = None
    """A tool such as `ruff`, or a quoted command such as `npm test`."""
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None
    total: int | None = None
    no_warnings: bool = False

    @property
    def has_counts(self) -> bool:
        return any((self.passed, self.failed, self.total)) or self.skipped is not None

    def typed(self) -> CheckClaim:
        kind: Any = "tests" if self.kind == "test" else self.kind
        return CheckClaim(
            kind,
            self.succeeded,
            self.tool,
            self.passed,
            self.selection,
            self.everything,
            self.failed,
            self.skipped,
            self.total,
            self.no_warnings,
        )


Claim: TypeAlias = (
    "Changed | Renamed | Untouched | Only | NothingElse | Committed | Clean | OutcomeClaim"
)


class Part(NamedTuple):
    """A claim, and how far the words around it let a verdict on it stand."""

    claim: Claim
    whole: bool = True
    """The words say no more than the claim does, so the record can confirm them."""
    firm: bool = True
    """The words cannot be true unless the claim is, so the record can contradict them."""
    share: str = ""
    """The word, such as "unit", that limits it to tests which the record cannot pick out."""
