"""Unified diffs of two texts."""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

# Matching is quadratic at worst. Past this many lines, one hunk replaces the differing stretch.
_MAX_MATCHED_LINES = 20_000

_Step = tuple[Literal["replace", "delete", "insert", "equal"], int, int, int, int]


class LineDiff(NamedTuple):
    hunks: str
    added: int
    removed: int


def compare(old_text: str, new_text: str) -> LineDiff:
    old, new = _lines(old_text), _lines(new_text)
    groups = _Matcher(old, new).get_grouped_opcodes()
    body = [line for group in groups for line in _hunk(group, old, new)]
    return LineDiff(
        "".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
            for line in body
        ),
        sum(line[0] == "+" for line in body),
        sum(line[0] == "-" for line in body),
    )


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def common_start(old: list[str], new: list[str]) -> int:
    """How many leading items are the same."""
    differing = (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


class _Matcher(difflib.SequenceMatcher[str]):
    """Matches only the stretch between the lines that both texts begin and end with."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_opcodes(self) -> list[_Step]:
        old, new = self._old, self._new
        start = common_start(old, new)
        end = common_start(old[start:][::-1], new[start:][::-1])
        a, b = old[start : len(old) - end], new[start : len(new) - end]
        if not a and not b:
            return []
        middle: list[_Step] = [("replace", 0, len(a), 0, len(b))]
        if len(a) + len(b) <= _MAX_MATCHED_LINES:
            middle = difflib.SequenceMatcher(None, a, b).get_opcodes()
        return [
            ("equal", 0, start, 0, start),
            *((tag, i + start, j + start, k + start, m + start) for tag, i, j, k, m in middle),
            ("equal", len(old) - end, len(old), len(new) - end, len(new)),
        ]


def _hunk(
    group: Sequence[tuple[str, int, int, int, int]], old: list[str], new: list[str]
) -> Iterator[str]:
    yield f"@@ -{_range(group[0][1], group[-1][2])} +{_range(group[0][3], group[-1][4])} @@\n"
    for tag, old_from, old_to, new_from, new_to in group:
        yield from ((" " if tag == "equal" else "-") + line for line in old[old_from:old_to])
        if tag != "equal":
            yield from ("+" + line for line in new[new_from:new_to])


def _range(start: int, stop: int) -> str:
    length = stop - start
    return str(stop) if length == 1 else f"{start + bool(length)},{length}"
