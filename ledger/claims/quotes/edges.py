"""Whether a position in a text lies inside a word or a number."""

import re
import unicodedata
from typing import Literal

from ledger.claims.quotes.typography import RAISED
from ledger.sources.scripts import UNSPACED

Edge = Literal["clean", "joined", "inside"]

_REACH = 5
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")

# These match the kinds of the characters around a position, which is written `|`.
_INSIDE = re.compile(
    r"""
      [LD]\|[LD] | [UN]\|M | D[.,]\|D | D\|[.,]D
    | (?:^|[^LDUNM.)]) (?: [-–.]\|D | [-–]\|[$€£¥]D | [-–][$€£¥]\|D )   # .5, -5, -$5
    """,
    re.VERBOSE,
)
_JOINED = re.compile(
    r"""
      [LD][-'_]\|[LD] | [LD]\|[-'_][LD]                # non-toxic, Anna's, l'eau, not_safe
    | L-\n\|L | L-\|\nL | L\|-\nL                      # a word broken at a line's end
    | D[–:/·．・٫]\|D | D\|[–:/·．・٫]D                # 10–15, 9:30, 3/4, 4·5
    | (?<!D)D{1,3}(?:[ ，٬]\||\|[ ，٬])DDD(?!D)        # 10 000
    | [DN]\|N | DN\|D                                  # 十五, 15万, 1万5000
    """,
    re.VERBOSE,
)
# Korean joins particles to words, Japanese runs loan words together, Han negations are prefixes.
_MAY_BE_ONE_WORD = r"[가-힣]\|[가-힣]|[ァ-ヺー]\|[ァ-ヺー]|[不非无無未没沒]\|[一-鿿]"


def kind_of(character: str) -> str:
    """`L` for a letter and `D` for a digit; in scripts without spaces, `U` for a letter, `N` for
    a numeral and `M` for a combining mark. Any other character stands for itself."""
    is_mark = unicodedata.category(character)[0] == "M"
    if _IS_UNSPACED.match(character):
        return "M" if is_mark else "N" if character.isnumeric() else "U"
    if character.isnumeric() or character in RAISED:
        return "D"
    if character.isalpha() or is_mark:
        return "L"
    return "/" if character in "|⁄" else character


def edge_at(text: str, position: int) -> Edge:
    """`joined` is between the parts of a compound, which may or may not be words of their own."""
    before, after = text[max(0, position - _REACH) : position], text[position : position + _REACH]
    kinds = "".join([*map(kind_of, before), "|", *map(kind_of, after)])
    if re.search(_MAY_BE_ONE_WORD, f"{before[-1:]}|{after[:1]}"):
        return "joined"
    if _INSIDE.search(kinds) or re.search(r"(?i)n\|'t\b", f"{before}|{after}"):
        return "inside"
    return "joined" if _JOINED.search(kinds) else "clean"
