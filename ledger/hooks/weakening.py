"""Find tests that a turn switched off or removed, in diffs, for when no earlier run shows it."""

import re
from collections.abc import Iterable, Mapping

_SWITCHED_OFF = r"""(?x) \s* (
      (@|pytestmark\s*=\s*) (pytest\.mark\.(skip|xfail) | unittest\.(skip|expectedFailure)) \b
    | (it|test|describe)\.(skip|only)\( | x(it|test|describe)[(\s]
    | \#\[ignore\b | @(Disabled|Ignore)\b
)"""
_DEFINITION = r"""(?x) \s* (
      (async\s+)?def\s+test | func\s+Test
    | x?(it|test)(\.(skip|only|each|concurrent))?[(\s]\s*["'`\[]
    | \#\[(\w+::)?test\] | @Test\b
)"""


def weakened(diffs: Mapping[str, str]) -> list[str]:
    """The test files, of these with their unified diffs, that now run fewer tests.

    Counts are summed over all files, so a test that is renamed or moved is no loss. A conditional
    skip is not counted, and neither is a weaker assertion.
    """
    switched_off = {path: _gain(_SWITCHED_OFF, diff) for path, diff in diffs.items()}
    removed = {path: -_gain(_DEFINITION, diff) for path, diff in diffs.items()}
    return sorted({*_if_net_loss(switched_off), *_if_net_loss(removed)})


def _gain(pattern: str, diff: str) -> int:
    signs = [line[:1] for line in diff.split("\n") if re.match(pattern, line[1:])]
    return signs.count("+") - signs.count("-")


def _if_net_loss(losses: Mapping[str, int]) -> Iterable[str]:
    return (path for path, lost in losses.items() if lost > 0) if sum(losses.values()) > 0 else ()
