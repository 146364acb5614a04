"""Unified diffs of two texts."""

import difflib
import re
from collections.abc import Iterator
from typing import NamedTuple

_CONTEXT = 3
# Matching is quadratic at worst. Past this many lines, one hunk replaces the differing stretch.
_MAX_MATCHED_LINES = 20_000

_Step = tuple[str, int, int, int, int]


class LineDiff(NamedTuple):
    hunks: str
    added: int
    removed: int


def compare(old_text: str, new_text: str) -> LineDiff:
    old, new = _lines(old_text), _lines(new_text)
    body = [line for group in _groups(old, new) for line in _hunk(group, old, new)]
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


def _shared(old: list[str], new: list[str]) -> int:
    """How many leading lines are the same."""
    differing = (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _groups(old: list[str], new: list[str]) -> Iterator[list[_Step]]:
    """difflib's groups, found without matching the lines that both texts begin and end with."""
    same_start = _shared(old, new)
    same_end = _shared(old[same_start:][::-1], new[same_start:][::-1])
    start, end = max(0, same_start - _CONTEXT), max(0, same_end - _CONTEXT)
    a, b = old[start : len(old) - end], new[start : len(new) - end]
    if len(a) + len(b) > _MAX_MATCHED_LINES:
        yield [("replace", start, start + len(a), start, start + len(b))]
        return
    for group in difflib.SequenceMatcher(None, a, b).get_grouped_opcodes(_CONTEXT):
        yield [(tag, i + start, j + start, k + start, m + start) for tag, i, j, k, m in group]


def _hunk(group: list[_Step], old: list[str], new: list[str]) -> Iterator[str]:
    yield f"@@ -{_range(group[0][1], group[-1][2])} +{_range(group[0][3], group[-1][4])} @@\n"
    for tag, old_from, old_to, new_from, new_to in group:
        yield from ((" " if tag == "equal" else "-") + line for line in old[old_from:old_to])
        if tag != "equal":
            yield from ("+" + line for line in new[new_from:new_to])


def _range(start: int, stop: int) -> str:
    length = stop - start
    return str(stop) if length == 1 else f"{start + bool(length)},{length}"
