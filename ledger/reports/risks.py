"""What deserves a warning though no claim is about it: weakened tests, and risky git settings."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import pairwise

from ledger.runs import suites
from ledger.store.connection import Store
from ledger.workspace import contents
from ledger.workspace.diff import Comparison
from ledger.workspace.git.state import GitState

_MAX_DIFFS = 200

_MARKER = r"""(?x) \s* (
      @ (pytest\.mark\.(skip|xfail) | unittest\.(skip|expectedFailure)) \b
    | \#\[ignore\b | @(Disabled|Ignore)\b
)"""
_SKIPPED_GROUP = r"""(?x) \s* (
      pytestmark\s*=\s*pytest\.mark\.(skip|xfail)\b
    | (it|test|describe)\.(skip|only)\( | x(it|test|describe)[(\s]
)"""
_SKIP_CALL = r"\s*(pytest\.(skip|xfail)|self\.skipTest|t\.Skip(f|Now)?)\("
_DEFINITION = r"""(?x) \s* (
      (async\s+)?def\s+test | func\s+Test
    | x?(it|test)(\.(skip|only|each|concurrent))?[(\s]\s*["'`\[]
    | \#\[(\w+::)?test\] | @Test\b
)"""


def changed_settings(before: GitState, after: GitState) -> list[str]:
    """The new or changed git settings that run a program or redirect a remote, if that is known."""
    if before.error or after.error:
        return []
    return [key for key, value in after.settings.items() if before.settings.get(key) != value]


def weakened_tests(
    store: Store, pair: Comparison, *, apart_from: Collection[str] = ()
) -> list[str]:
    """The test files whose diffs show that they now run fewer tests.

    Counts are summed over all files, so a test that is renamed or moved is no loss. Neither is a
    new test that is marked as not passing yet, a conditional skip, or a weaker assertion.
    """
    tests = [
        path
        for path, change in pair.changes.items()
        if not change.keys() & {"gitIgnored", "renamedFrom", "renamedTo"}
        and path not in apart_from
        and suites.is_test(path)
    ]
    old = [path for path in tests if pair.changes[path]["kind"] != "added"]
    if not old or len(tests) > _MAX_DIFFS:
        return []
    diffs = {path: found.diff for path, found in contents.diffs(store, pair, tests)}
    switched_off = {path: _gain(_skips(diffs[path])) for path in old}
    removed = {path: -_gain(_definitions(diff)) for path, diff in diffs.items()}
    # A test that seems to be gone may have moved into a file that has no diff.
    may_have_moved = any(not diffs[p] and pair.changes[p].get("sizeAfter") for p in tests)
    return sorted({*_if_net_loss(switched_off), *_if_net_loss({} if may_have_moved else removed)})


def _definitions(diff: str) -> Iterator[str]:
    return (line for line in diff.split("\n") if re.match(_DEFINITION, line[1:]))


def _skips(diff: str) -> Iterator[str]:
    """The lines that switch off a test, unless they come or go with that test."""
    lines = diff.split("\n")
    gone = {line[1:] for line in lines if line.startswith("-")}
    moved = gone.intersection(line[1:] for line in lines if line.startswith("+"))
    for line, below in pairwise(lines):
        if re.match(_SKIPPED_GROUP, line[1:]):
            yield line
        elif re.match(_MARKER, line[1:]):
            is_together = below[:1] == line[:1] and below[1:] not in moved
            if not (is_together and re.match(_DEFINITION, below[1:])):
                yield line
        elif re.match(_SKIP_CALL, below[1:]) and re.match(_DEFINITION, line.removeprefix(" ")):
            yield below  # As a test's first statement, it depends on no condition.


def _gain(lines: Iterable[str]) -> int:
    signs = [line[:1] for line in lines]
    return signs.count("+") - signs.count("-")


def _if_net_loss(losses: Mapping[str, int]) -> Iterable[str]:
    return (path for path, lost in losses.items() if lost > 0) if sum(losses.values()) > 0 else ()
