"""Turn a quotation into a pattern of all the ways it may be printed, and find word boundaries."""

import re
import unicodedata
from typing import Literal, NamedTuple

from ledger.audit.quotes.typography import MARK, RAISED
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


_GAP = rf"[\s{MARK}]"
_ANY_GAP = f"{_GAP}*+"
_SOME_GAP = f"{_GAP}++"
_BROKEN_WORD = r"(?:-\s)?+"
_UNITS = r"""(\s*)([-–—]+|['"]+|…+|\.(?: ?\.){2}|\S)"""
# From an ASCII character's code point to that of its full-width form.
_FULL_WIDTH = 0xFEE0


class _Unit(NamedTuple):
    """A character, a dash, a run of quotation marks or an ellipsis."""

    text: str
    kind: str
    after_space: bool


_NOTHING = _Unit("", " ", after_space=True)


def pattern_of(quote: str, *, any_spacing: bool = False) -> re.Pattern[str]:
    """`quote` is `unstyled`. With `any_spacing`, words may also be split and joined, and a
    decimal point may be raised."""
    # Kinds are those of `kind_of`: `LL` is two letters, and `D.D` a point between digits.
    units = [_Unit(text, kind_of(text[0]), bool(gap)) for gap, text in re.findall(_UNITS, quote)]
    first_letter = next((i for i, unit in enumerate(units) if unit.text.isalnum()), None)
    padded, parts = [_NOTHING, _NOTHING, *units, _NOTHING], []
    for i, unit in enumerate(units):
        earlier, previous, _, following = padded[i : i + 4]
        if i:
            loose = _BROKEN_WORD * (previous.kind == unit.kind == "L") + _ANY_GAP
            parts.append(loose if any_spacing else _joint(earlier, previous, unit))
        if i == first_letter:
            cases = sorted({unit.text, unit.text.lower(), unit.text.upper()})
            parts.append(f"(?:{'|'.join(map(re.escape, cases))})")
        elif any_spacing and previous.kind + unit.text + following.kind == "D.D":
            parts.append("[.．·・]")
        elif unit.kind in "'\"":
            is_measure = previous.kind == "D" and all(u.kind not in "'\"" for u in units[:i])
            parts.append(_quotation_mark(unit, is_measure=is_measure))
        else:
            parts.append(_printed(previous, unit, following))
    return re.compile("".join(parts))


def _joint(earlier: _Unit, previous: _Unit, unit: _Unit) -> str:
    """What may stand between two units. A space matters only between words and within numbers."""
    as_typed = _SOME_GAP if unit.after_space else ""
    pair = previous.kind + unit.kind
    if pair == "LL":
        return as_typed or _BROKEN_WORD
    if pair == "DD":
        return as_typed
    if pair in (".D", ",D") and (previous.after_space or earlier.kind in "D "):
        return as_typed
    is_minus = pair in ("-D", "–D") and (previous.after_space or earlier is _NOTHING)
    return "" if is_minus and not unit.after_space else _ANY_GAP


def _printed(previous: _Unit, unit: _Unit, following: _Unit) -> str:
    if unit.kind in "-–—":
        hangs = not unit.after_space and following.after_space
        breaks_word = hangs and (previous.kind, unit.text, following.kind) == ("L", "-", "L")
        return "[-–—]*+" if breaks_word else "[-–—]++"
    if unit.kind == "…" or len(unit.text) > 1:
        return r"(?:…++|\.(?: ?\.){2})"
    narrow = ord(unit.text) - _FULL_WIDTH * ("！" <= unit.text <= "～")
    if narrow < 0x7F and not unit.text.isalnum():
        return f"[{re.escape(chr(narrow))}{chr(narrow + _FULL_WIDTH)}]"
    return re.escape(unit.text)


def _quotation_mark(unit: _Unit, *, is_measure: bool) -> str:
    """Single and double marks swap when a passage is quoted, but 5' is not 5"."""
    return unit.text if is_measure else "['\"](?: ?['\"])*"
