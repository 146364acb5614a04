"""The differences of print that leave a quotation the same, and those that do not.

`tidy` gives the text that findings show. Every other function keeps its length, so a position
found in any form of a text is a position in the one that is shown.
"""

import re

from ledger.sources.scripts import UNSPACED, plain_letters, raised

MARK = "\x01"
"""Stands for each character of a footnote mark, in a text whose marks are masked."""

RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"

_STYLES = str.maketrans(
    {
        **dict.fromkeys("‐‑−﹣－", "-"),
        **dict.fromkeys("‒–", "–"),
        **dict.fromkeys("—―⸺⸻", "—"),
        **dict.fromkeys("‘’‚‛‹›`´ʼ′＇『』", "'"),
        **dict.fromkeys("“”„‟«»″＂「」〝〞〟", '"'),
        **dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789", strict=True)),
        MARK: "\ufffd",
    }
)
_LOWERED = str.maketrans(RAISED, "0123456789+-")

_RAISED_RUN = f"[{RAISED}]++(?:, ?[{RAISED}]++)*+"
_NUMBER = r"\[\^?[1-9]\d{0,2}(?:[,–-] ?\d{1,3})*\]"
_NUMBERED = rf"{_NUMBER}(?:[,–-] ?{_NUMBER})*"
_LABELLED = r"""(?x: \[ (?:
      (?:[Nn]ote|nb|n|[Nn]ota|Anm\.|注|注釈|註|주)\ ?\d+ | edit | [a-z\ ]{4,30}\ needed
    | (?<=\S.) (?: [a-z] | [ivx]{2,4} | update | dead\ link | failed\ verification
                 | (?:according\ to\ |by\ )?(?:whom?|when|where|which|why|how)\? )
    | (?<=\].) :[^\[\]]{1,22}
) \] )"""
# Raised figures are a mark after punctuation or a word. After a figure, a unit, a variable or a
# function they may be an exponent.
_BEFORE_RAISED = (
    rf"""(?:(?<=[.,;:!?%'"。，；：！？{UNSPACED}])|(?<=[^\W\d_]{{3}})(?<!sin|cos|tan|log))"""
)
_MARKS = (
    rf"(?=[\[†‡*{RAISED}])(?:(?:{_NUMBERED}|{_LABELLED})(?![A-Za-z(]|\.[a-z_]| ?=)"
    rf"|{_BEFORE_RAISED}{_RAISED_RUN}|(?<=\S)[†‡]+|(?<=[\w.,%])\*+(?![\w(*]| \d))"
)
# What Markdown and HTML add to a text that is read as its source, trade mark signs, and the
# mark that reopens a quotation in each of its paragraphs.
_MARKUP = r"(?m)</?[a-zA-Z][^<>]{0,500}>|\]\([^()\s]{1,500}\)|^[>#/ ]+ |^\"|[*_~|\[\]®™]"


def tidy(text: str) -> str:
    """One spelling for each letter, and one space or line feed for each run of white space."""
    text = plain_letters(re.sub(r"\xad\s*\n", "-\n", text))
    text = re.sub(r"\^(?<=\w\^)(-?[0-9]+)", lambda exponent: raised(exponent[1]), text)
    lines = (" ".join(line.split()) for line in text.replace("\t", "\n").splitlines())
    return "\n".join(filter(None, lines))


def unstyled(text: str) -> str:
    """With one character for each kind of dash and of quotation mark."""
    return text.translate(_STYLES)


def lowered(text: str) -> str:
    """`km²` as `km2`, as people type it. `10²` stays, because `102` is another number."""
    run = rf"[{RAISED}](?<![\d{RAISED}].)(?<!\d[.,].)[{RAISED}]*+(?!\d)"
    return re.sub(run, lambda figures: figures[0].translate(_LOWERED), text)


def masked(text: str) -> str:
    """An `unstyled` text with `MARK` in place of its footnote marks."""
    return re.sub(_MARKS, _mask, text)


def masked_wholly(text: str) -> str:
    """`masked`, and so are the raised figures that may be exponents."""
    return re.sub(_RAISED_RUN, _mask, masked(text))


def without_markup(text: str) -> str:
    """With spaces in place of markup."""
    return re.sub(_MARKUP, lambda markup: " " * len(markup[0]), text)


def marks_in(text: str, its_masked_form: str) -> set[str]:
    """The numbers of the footnotes that a text refers to."""
    spans = (text[m.start() : m.end()] for m in re.finditer(f"{MARK}+", its_masked_form))
    return set(re.findall("[0-9]+", " ".join(spans).translate(_LOWERED)))


def _mask(mark: re.Match[str]) -> str:
    return MARK * len(mark[0])
