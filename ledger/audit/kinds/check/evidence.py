"""A claim about how a command came out, and the recorded checks that bear on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from ledger.runs import commands, shell
from ledger.runs.checks import Check
from ledger.runs.history import Run, RunHistory


@dataclass(frozen=True)
class CheckClaim:
    """A claim about how tests, a linter, a type checker or a build came out."""

    kind: Literal["tests", "lint", "typecheck", "build", "checks"]
    """`checks` is all that ran or, with a `command`, that command whatever its kind."""
    passed: bool = True
    """False for a claim that it fails."""
    command: str | None = None
    """A tool such as `ruff`, or a quoted command line such as `npm test`."""
    count: int | None = None
    """How many tests passed."""
    paths: tuple[str, ...] = ()
    """The paths or test names that it is about."""
    everything: bool = False
    """It said "all" or "the full suite"."""
    failed: int | None = None
    skipped: int | None = None
    total: int | None = None
    no_warnings: bool = False
    with_exceptions: bool = False
    """The message discloses that some fail, so a failing run contradicts nothing."""

    @property
    def has_counts(self) -> bool:
        return any((self.count, self.failed, self.total)) or self.skipped is not None


class Seen(NamedTuple):
    """One check of one run."""

    run: Run
    check: Check

    def __str__(self) -> str:
        command = " ".join(self.run.command.split())
        counts = f": {self.check.counts}" if self.check.counts else ""
        return f"`{command if len(command) <= 160 else command[:160] + '…'}` ({self.id}{counts})"

    @property
    def id(self) -> str:
        return self.run.run_id


def listed(items: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(item if len(item) <= 120 else item[:120] + "…" for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def about(claim: CheckClaim, history: RunHistory) -> tuple[CheckClaim, list[Seen], bool]:
    """The checks that a claim is about, newest first.

    Returns:
        The claim, with the paths in its quoted command as its selection; the checks; and whether
        they ran the very command that it quotes, which then says what was to be covered.
    """
    every = [Seen(run, check) for run in history.runs for check in reversed(run.checks)]
    kind = claim.kind.removesuffix("s")
    steps = shell.parse(claim.command or "")
    if not steps:
        return claim, [seen for seen in every if seen.check.kind == kind or kind == "check"], False
    quoted = commands.spelling_of_line(steps)
    tool, arguments = commands.identify(quoted.split())
    exact = [seen for seen in every if quoted != tool and _is_spelt(seen.check, quoted)]
    if len(steps) > 1 or any(seen.run.is_current for seen in exact):
        # A bare `jest` that fails speaks against `npm test` too, but cannot speak for it.
        keys = {seen.check.key for seen in exact if seen.run.is_current}
        failed = [s for s in every if s.check.status == "failed" and s.check.key in keys]
        return claim, [seen for seen in every if seen in exact or seen in failed], True
    options = {word for word in arguments if word.startswith("-")}
    operands = tuple(word for word in arguments if word not in (*options, ".", "./..."))
    same_tool = [
        seen
        for seen in every
        if _is_tool(seen.check, tool or quoted.lower(), kind)
        and options <= {word for line in seen.check.spellings[-1:] for word in line.split()}
    ]
    return replace(claim, paths=claim.paths + operands), exact or same_tool, False


def _is_spelt(check: Check, quoted: str) -> bool:
    # `go test ./...` means something else in each folder. A script brings its own.
    return quoted in (check.spellings[:-1] if check.folder else check.spellings) or (
        quoted == check.tool and quoted not in commands.KINDS
    )


def _is_tool(check: Check, name: str, kind: str) -> bool:
    """`clippy` is `cargo clippy`, and in a claim about tests `cargo` is `cargo test`."""
    return name == check.tool or (name in check.tool.split() and kind == check.kind)
