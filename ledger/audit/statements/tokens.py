"""Reduce a sentence to lower-case words, with a placeholder for each path, span and quotation.

"I've edited `a.py`, and **b.py**." becomes `i have edited PATH0 , and PATH1`, so that no rule can
mistake a file's name or quoted words for the sentence's own.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ledger import regex

FindPath = Callable[[str, bool], str | None]
"""Given a word or a span, and whether it was set off as code, the path that it spells."""

_TOKEN = regex.deferred(
    r"""
      ``(?P<wide>[^`]+)`` | `(?P<code>[^`]+)`
    | \[(?P<label>[^\[\]]{1,300})\]\(<?(?P<target>[^()<>]{1,1000})>?\)
    | "(?P<double>[^"]*)" | “(?P<curly>[^“”]*)” | ~~(?P<struck>[^~]+)~~
    | (?<!\w)['‘](?P<single>[^'‘’]+)['’](?!\w)
    | (?P<mark>[,;()—–→✅✓✔❌✗]|-{1,2}>|=>)
    | (?P<word>\d{1,3}(?:,\d{3})+\b|(?:/\(\w+\)|(?!->)[^\s,;()`"“”—–→✅✓✔❌✗])+)
    """,
    re.VERBOSE,
)
_BOLD = regex.deferred(r"(?<![/*])\*\*(?![/*])|\ufe0f")
_MARKS = {
    **dict.fromkeys(("—", "–", "-", "--"), ":"),
    **dict.fromkeys(("→", "->", "-->", "=>"), "→"),
    **dict.fromkeys("✅✓✔", "✓"),
    **dict.fromkeys("❌✗", "✗"),
    **dict.fromkeys(("&", "+"), "and"),
}
_ENDINGS = {"n't": "not", "'ve": "have", "'ll": "will", "'d": "would", "'re": "are", "'m": "am"}
_IRREGULAR = {"can't": "can not", "cannot": "can not", "won't": "will not", "let's": "let us"}
_SHORT_IS = regex.deferred(r"(?:it|that|everything|there|here|what|tree|suite|build)'s")


class Tokens(NamedTuple):
    text: str
    values: dict[str, str]
    """What each placeholder, `PATHn`, `CODEn` or `QUOTEn`, stands for."""

    def paths(self, text: str) -> tuple[str, ...]:
        """The paths in some of `self.text`."""
        return tuple(self.values[name] for name in re.findall(r"PATH\d+", text))


def tokenize(sentence: str, find_path: FindPath) -> Tokens:
    values: dict[str, str] = {}

    def hold(sort: str, value: str) -> str:
        values[name := f"{sort}{len(values)}"] = value
        return name

    def words(match: re.Match[str]) -> Iterator[str]:
        if match["mark"]:
            yield _MARKS.get(match["mark"], match["mark"])
        elif match["word"]:
            word = match["word"].rstrip(".:!?") if match["word"] != "./..." else match["word"]
            if path := find_path(word, False):
                yield hold("PATH", path)
            elif plain := _plain(word):
                yield plain
            if match["word"].endswith(":"):
                yield ":"
            elif match["word"].endswith((".", "!")) and word not in ("e.g", "i.e", "vs", "./..."):
                yield ";"
        elif match["label"]:
            path = find_path(match["target"], True) or find_path(match["label"].strip("`"), True)
            yield hold("PATH", path) if path else hold("QUOTE", match["label"])
        else:
            sort = "CODE" if match["code"] or match["wide"] else "QUOTE"
            inner = match[match.lastgroup or 0].strip()
            if not match["struck"] and (path := find_path(inner, sort == "CODE")):
                yield hold("PATH", path)
            elif sort == "CODE" and re.match(r"\d+ (passed|passing|failed)\b", inner):
                yield inner.lower().replace(",", " ,")
            else:
                yield hold(sort, inner)

    found = _TOKEN.finditer(_BOLD.sub("", sentence))
    return Tokens(" ".join(word for match in found for word in words(match)), values)


def _plain(word: str) -> str:
    """A word without emphasis or contraction; nothing for a pictogram."""
    word = word.lower().replace("’", "'").strip("*_").rstrip(".:!")
    if known := _MARKS.get(word) or _IRREGULAR.get(word):
        return known
    if _SHORT_IS.fullmatch(word):
        return f"{word[:-2]} is"
    for ending, full in _ENDINGS.items():
        if word.endswith(ending):
            return f"{word.removesuffix(ending)} {full}".strip()
    is_decoration = bool(word) and min(word) >= "✨" and not re.search(r"[\w🔴🛑🚫🚧⛔]", word)
    return "" if is_decoration else word.replace(",", "")


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())
