"""Find a quotation in a text: exactly, in ways too close to call, or its nearest passage."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

from rapidfuzz import fuzz, process

from ledger.audit.quotes import typography
from ledger.audit.quotes.matching import edge_at, pattern_of
from ledger.sources.scripts import UNSPACED

if TYPE_CHECKING:
    from ledger.models.sources import Difference

Span = tuple[int, int]

_PART_BREAK = "\ufffc"
_CONTEXT = 120
# How a quoter marks an edit: brackets, or an ellipsis.
_EDIT = r"(\[[^\[\]]*\]|\((?:…|\.\.\.)\)|…+|\.(?: ?\.){2,})"
# How many characters of footnotes, running heads and captions may interrupt a sentence.
_LONGEST_INTERRUPTION = 6000


class Document:
    """Its parts, such as a page's text and its title, are searched together and never run on."""

    def __init__(self, *parts: str | None) -> None:
        self.text = _PART_BREAK.join(typography.tidy(part) for part in parts if part)
        self.unstyled = typography.unstyled(self.text)

    @cached_property
    def _as_printed(self) -> str:
        return typography.lowered(self.unstyled)

    @cached_property
    def _without_marks(self) -> str:
        return typography.lowered(typography.masked(self.unstyled))

    @cached_property
    def _without_raised(self) -> str:
        return typography.masked_wholly(self.unstyled)

    @cached_property
    def _without_markup(self) -> str:
        return typography.without_markup(self._without_marks)

    def exact(self, quote: str) -> Span | None:
        """Where `quote`, which is `unstyled`, stands with only its typography changed."""
        pattern = pattern_of(typography.lowered(quote))
        for form in (self._without_marks, self._as_printed):
            if span := next(_places(pattern, form), None):
                return span
        return self._with_other_marks(quote)

    def _with_other_marks(self, quote: str) -> Span | None:
        """The quote's own footnote marks may be printed differently, but not be other ones."""
        bare = typography.masked(quote)
        # After a space, a bracket is more likely the quoter's insertion.
        if bare == quote or re.search(rf"(?:^|\s){typography.MARK}", bare):
            return None
        own = typography.marks_in(quote, bare)
        pattern = pattern_of(typography.lowered(bare).replace(typography.MARK, ""))
        for start, end in _places(pattern, self._without_marks):
            stretch = slice(start, end + 12)
            theirs = typography.marks_in(self.unstyled[stretch], self._without_marks[stretch])
            if own and (own <= theirs or not theirs):
                return start, end
        return None

    def approximate(self, quote: str) -> Span | None:
        """Like `exact`, but blind to spaces, raised figures and the joints of compounds."""
        pattern = pattern_of(typography.lowered(quote), any_spacing=True)
        forms = (self._without_marks, self._without_raised, self._as_printed)
        return next((span for form in forms for span in _places(pattern, form, "joined")), None)

    def marked_up(self, quote: str) -> Span | None:
        """Like `exact`, but blind to the markup on either side."""
        bare = typography.without_markup(quote).strip()
        if not any(map(str.isalnum, bare)):
            return None
        return next(_places(pattern_of(typography.lowered(bare)), self._without_markup), None)

    def edited(self, quote: str) -> list[Span] | None:
        """The closest places at which the parts around ellipses and brackets stand in order."""
        pieces = ["", *re.split(_EDIT, quote), ""]
        places = []
        for before, part, after in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
            if any(map(str.isalnum, part)) and (before or after):
                # "[T]he" and "walk[ed]" edit a word from within.
                open_start = before.endswith("]") and part[0].isalpha()
                open_end = after.startswith("[") and part[-1].isalpha()
                places.append(self._part(part.strip(" \n.,;:"), open_start, open_end))
        chains = filter(None, (_chain(first, places[1:]) for first in places[0])) if places else ()
        return min(chains, key=lambda chain: chain[-1][1] - chain[0][0], default=None)

    def _part(self, part: str, open_start: bool, open_end: bool) -> list[Span]:
        pattern = pattern_of(typography.lowered(part))
        found = (
            match.span()
            for form in (self._without_marks, self._as_printed)
            for match in pattern.finditer(form)
            if (open_start or edge_at(form, match.start()) != "inside")
            and (open_end or edge_at(form, match.end()) != "inside")
        )
        return sorted(set(found))

    def interrupted(self, quote: str, shortest: int) -> list[Span] | None:
        """The lines where a quote breaks off and where it resumes, as it does across two pages.

        Each of its two parts has at least `shortest` letters.
        """
        letters, ends = self._letters_by_line
        wanted, breaks = _letters(quote), {end: line for line, end in enumerate(ends)}
        for size in range(shortest, len(wanted) - shortest + 1):
            head, tail = wanted[:size], wanted[size:]
            if head not in letters:
                return None
            for resumes in filter(breaks.__contains__, _positions(tail, letters)):
                first = bisect_left(ends, resumes - _LONGEST_INTERRUPTION)
                for line in reversed(range(first, bisect_left(ends, resumes))):
                    if letters.endswith(head, 0, ends[line]):
                        return [self._lines[line], self._lines[breaks[resumes] + 1]]
        return None

    @cached_property
    def _lines(self) -> list[Span]:
        return [line.span() for line in re.finditer(".+", self.text)]

    @cached_property
    def _letters_by_line(self) -> tuple[str, list[int]]:
        """The text's letters and digits alone, and where among them each line ends."""
        lines = [_letters(self._without_raised[start:end]) for start, end in self._lines]
        return "".join(lines), list(accumulate(map(len, lines)))

    def passage(self, start: int, end: int, longest: int = 800) -> str:
        """A stretch on one line. A long one loses its middle, and says so."""
        text = self.text[start:end].replace(_PART_BREAK, " ").replace("\n", " ").strip()
        if len(text) <= longest:
            return text
        half = longest // 2
        return f"{text[:half]} [{len(text) - 2 * half:,} more characters] {text[-half:]}"

    def context(self, start: int, end: int) -> str:
        """A stretch with the words around it."""
        before = self.text[max(0, start - _CONTEXT) : start].rpartition(_PART_BREAK)[2]
        after = self.text[end : end + _CONTEXT].partition(_PART_BREAK)[0]
        if len(before) == _CONTEXT:
            before = "…" + re.sub(r"^\S{1,20}\s", "", before)
        if len(after) == _CONTEXT:
            after = re.sub(r"\s\S{1,20}$", "", after) + "…"
        return (before + self.passage(start, end) + after).replace("\n", " ")


def _places(pattern: re.Pattern[str], text: str, allowed: str = "clean") -> Iterator[Span]:
    """The matches, overlapping ones too, whose edges are clean or `allowed`."""
    position = 0
    while match := pattern.search(text, position):
        if all(edge_at(text, edge) in ("clean", allowed) for edge in match.span()):
            yield match.span()
        position = match.start() + 1


def _chain(first: Span, others: list[list[Span]]) -> list[Span] | None:
    chain = [first]
    for places in others:
        following = bisect_left(places, (chain[-1][1], 0))
        if following == len(places):
            return None
        chain.append(places[following])
    return chain


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()


def _positions(wanted: str, text: str) -> Iterator[int]:
    position = -1
    while (position := text.find(wanted, position + 1)) >= 0:
        yield position


_MOST_DIFFERENCES = 10
_CANDIDATES = 8
_MARGIN = 40
_WORD = rf"[^\s{UNSPACED}.,;:!?()\[\]'\"–—。、，\ufffc]+"
_WORDS = rf"{_WORD}(?:(?:'|(?<=\d)[.,:](?=\d)){_WORD})*|[^\s\ufffc]"


def nearest(document: Document, quote: str) -> tuple[str, list[Difference]] | None:
    """The passage most like `quote`, which is `unstyled`, or None if they have nothing in common.

    This only explains a verdict. Likeness never confirms a quotation.
    """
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
