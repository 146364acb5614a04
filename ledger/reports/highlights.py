"""Point at what differs: the lines of a diff, and a quote within its passage."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

_WORDS = r"\w+|\s+|."


class Piece(NamedTuple):
    text: str
    is_marked: bool = False


class Line(NamedTuple):
    kind: str
    """`add`, `del`, `same`, or `hunk` for the lines about the diff itself."""
    old: int | None
    new: int | None
    pieces: list[Piece]


def diff_lines(diff: str) -> list[Line]:
    """A unified diff's lines with their numbers, and the changed words of edited lines marked."""
    runs = [list(run) for _, run in groupby(_numbered(diff), lambda line: line.kind)]
    for removed, added in pairwise(runs):
        if (removed[0].kind, added[0].kind) == ("del", "add") and len(removed) == len(added):
            for old, new in zip(removed, added, strict=True):
                old.pieces[:], new.pieces[:] = _edit(old.pieces[0].text, new.pieces[0].text)
    return [line for run in runs for line in run]


def _numbered(diff: str) -> Iterator[Line]:
    old = new = 0
    for line in diff.split("\n")[2:-1]:
        if start := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = int(start[1]), int(start[2])
        kind = {"+": "add", "-": "del", " ": "same"}.get(line[0])
        if not kind:
            yield Line("hunk", None, None, [Piece(line)])
            continue
        pieces = [Piece(line[1:].removesuffix("\r"))]
        yield Line(kind, None if kind == "add" else old, None if kind == "del" else new, pieces)
        old, new = old + (kind != "add"), new + (kind != "del")


def _edit(old: str, new: str) -> tuple[list[Piece], list[Piece]]:
    """Mark what lies between the words that two lines begin and end with."""
    before, after = re.findall(_WORDS, old), re.findall(_WORDS, new)
    head = _shared(before, after)
    tail = _shared(before[len(head) :][::-1], after[len(head) :][::-1])
    start, end = "".join(head), "".join(reversed(tail))
    if not (start + end).strip():
        return [Piece(old)], [Piece(new)]
    middles = (line[len(start) : len(line) - len(end)] for line in (old, new))
    first, second = ([Piece(start), Piece(middle, True), Piece(end)] for middle in middles)
    return first, second


def _shared(old: list[str], new: list[str]) -> list[str]:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))
    return [word for word, _ in pairs]


def matching(passage: str, quote: str) -> list[Piece]:
    """`passage`, with the stretch from the first to the last word of `quote` marked."""
    words, quoted = list(re.finditer(r"\w+", passage)), re.findall(r"\w+", quote.casefold())
    matcher = SequenceMatcher(None, [word[0].casefold() for word in words], quoted, autojunk=False)
    blocks = matcher.get_matching_blocks()[:-1]
    if not blocks:
        return marking(passage, [quote])
    start, end = words[blocks[0].a].start(), words[blocks[-1].a + blocks[-1].size - 1].end()
    return [Piece(passage[:start]), Piece(passage[start:end], True), Piece(passage[end:])]


def marking(text: str, phrases: list[str]) -> list[Piece]:
    """`text`, with each of `phrases` marked where it stands alone. One that repeats is not."""
    pieces, rest = [], text
    for phrase in filter(None, phrases):
        whole = list(re.finditer(rf"(?<!\w){re.escape(phrase)}(?!\w)", rest))
        found = whole or list(re.finditer(re.escape(phrase), rest))
        if len(found) == 1:
            pieces += [Piece(rest[: found[0].start()]), Piece(phrase, True)]
            rest = rest[found[0].end() :]
    return [*pieces, Piece(rest)]
