"""Tests that were removed or switched off, where the account does not own that."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from ledger import line_diff
from ledger.audit.changes import Mentions
from ledger.audit.codes import Code
from ledger.audit.evidence import Evidence
from ledger.audit.kinds import check
from ledger.models.audits import Bucket
from ledger.runs import suites
from ledger.workspace.caveats import some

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


def findings(
    evidence: Evidence,
    others: Sequence[Mapping[str, Any]],
    unreported: Collection[str],
    is_brought: Callable[[str], bool],
    mentions: Mentions,
) -> list[tuple[Bucket, Mapping[str, Any]]]:
    """A file that the account names matters only beside a claim that the tests pass."""
    history = evidence.turn.history
    is_owned = re.search(r"\b(remov|delet|dropp|skipp|replac|consolidat|merg)\w+", mentions.words)
    if is_owned or (history.change["headChanged"] and not history.made_here):
        return []
    passes = [each for each in others if each.get("about") == "tests"]
    files = [path for path in _weakened(evidence) if passes or path in unreported]
    files = [path for path in files if not is_brought(path)]
    outcome = check.judge(check.CheckClaim("tests"), evidence.runs()) if passes else None
    if outcome and outcome.lost_tests:
        reason = outcome.warnings[0]
    elif files:
        reason = f"Tests were removed or switched off in {some(files)}."
    else:
        return []
    finding = {
        "type": "weakening",
        "about": "code",
        "code": Code.TESTS_WEAKENED.name,
        "claim": passes[0]["claim"] if passes else files[0],
        "reason": reason,
        **({"path": files[0]} if files else {}),
    }
    return [("unverifiable", finding)]


def _weakened(evidence: Evidence) -> list[str]:
    """The test files whose diffs show that they now run fewer tests.

    Counts are summed over all files, so a test that is renamed or moved is no loss. Neither is a
    new test that is marked as not passing yet, a conditional skip, or a weaker assertion.
    """
    pair = evidence.turn.pair
    tests = [
        path
        for path, change in pair.changes.items()
        if not change.keys() & {"gitIgnored", "renamedFrom", "renamedTo"} and suites.is_test(path)
    ]
    old = [path for path in tests if pair.changes[path]["kind"] != "added"]
    if not old or len(tests) > _MAX_DIFFS:
        return []
    edits = evidence.edits(evidence.turn).files
    diffs = dict.fromkeys(tests, "")
    diffs |= {
        p: line_diff.compare(edits[p].before, edits[p].after).hunks for p in tests if p in edits
    }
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
