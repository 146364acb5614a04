"""The passage most like an absent quotation, and the words that differ.

This only explains a verdict. Likeness never confirms: "15 percent" is 90% like "45 percent".
"""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from rapidfuzz import fuzz, process

from ledger.claims.quotes.document import Document, Span
from ledger.sources.scripts import UNSPACED

if TYPE_CHECKING:
    from ledger.models.sources import Difference

_MOST_DIFFERENCES = 10
_CANDIDATES = 8
_MARGIN = 40
_WORD = rf"[^\s{UNSPACED}.,;:!?()\[\]'\"–—。、，\ufffc]+"
_WORDS = rf"{_WORD}(?:(?:'|(?<=\d)[.,:](?=\d)){_WORD})*|[^\s\ufffc]"


def nearest(document: Document, quote: str) -> tuple[str, list[Difference]] | None:
    """`quote` is `unstyled`. None if the two have nothing in common."""
    found = _most_alike(_lower(quote), _lower(document.unstyled))
    if not found:
        return None
    ours = list(re.finditer(_WORDS, quote))
    words = re.compile(_WORDS).finditer(
        document.unstyled, max(0, found[0] - _MARGIN), found[1] + _MARGIN
    )
    theirs = _aligned(ours, list(words), found)
    if not theirs:
        return None
    differences: list[Difference] = [
        {"quote": _covered(quote, ours[i:j]), "source": _covered(document.text, theirs[k:m])}
        for tag, i, j, k, m in _matcher(ours, theirs).get_opcodes()
        if tag != "equal"
    ]
    return document.passage(theirs[0].start(), theirs[-1].end()), differences[:_MOST_DIFFERENCES]


def _most_alike(quote: str, text: str) -> Span | None:
    """Aligning is slow on a long text, so a cheaper score first picks a few stretches of it."""
    step = max(len(quote), 24)
    stretches = [text[start : start + 2 * step] for start in range(0, len(text), step)]
    best, best_score = None, 0.0
    for _, _, index in process.extract(quote, stretches, scorer=fuzz.ratio, limit=_CANDIDATES):
        start = max(0, (index - 1) * step)
        aligned = fuzz.partial_ratio_alignment(quote, text[start : start + 4 * step])
        if aligned and aligned.score > best_score:
            best, best_score = (start + aligned.dest_start, start + aligned.dest_end), aligned.score
    return best


def _aligned(
    ours: list[re.Match[str]], around: list[re.Match[str]], found: Span
) -> list[re.Match[str]]:
    """The words of `around` that answer to the quote's, from its first to its last."""
    within = [
        i for i, word in enumerate(around) if word.end() > found[0] and word.start() < found[1]
    ]
    # A lone word in the margin is a coincidence.
    blocks = [
        block
        for block in _matcher(ours, around).get_matching_blocks()
        if block.size > 1 or (block.size and block.b in within)
    ]
    if not blocks:
        return [around[i] for i in within]
    first, last = blocks[0], blocks[-1]
    return around[max(0, first.b - first.a) : last.b + len(ours) - last.a]


def _matcher(ours: list[re.Match[str]], theirs: list[re.Match[str]]) -> SequenceMatcher[str]:
    same_style = str.maketrans("–—'", '--"')
    a, b = ([word[0].translate(same_style) for word in words] for words in (ours, theirs))
    # The case of a quote's first letter is free.
    if a and a[0] not in b:
        a[0] = a[0][0].swapcase() + a[0][1:]
    return SequenceMatcher(None, a, b, autojunk=False)


def _covered(text: str, words: list[re.Match[str]]) -> str:
    stretch = text[words[0].start() : words[-1].end()] if words else ""
    return re.sub("[\n\ufffc]", " ", stretch)[:200]


def _lower(text: str) -> str:
    return text.replace("İ", "i").lower().replace("\n", " ")  # "İ".lower() is two characters.
