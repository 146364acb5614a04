"""What search and quotation both need to know about writing systems."""

import re
import unicodedata

UNSPACED = (
    "\u0e00-\u0eff\u0f40-\u0fbc\u1000-\u109f\u1780-\u17d3"  # Thai, Lao, Tibetan, Myanmar, Khmer
    "\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\u31f0-\u31ff"  # Kana
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
)
"""The body of a character class: scripts that put no spaces between words."""

DENSE = "\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3"
"""Likewise: scripts in which one character is a syllable or a word."""

# Soft hyphens, zero-width characters, direction marks and variation selectors.
_INVISIBLE = "[\xad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"
# Ligatures, Arabic presentation forms, Kangxi radicals, and full- and half-width letters. NFKC
# is kept to these, because elsewhere it changes meaning: it makes 10² into 102.
_GLYPH_VARIANTS = "[Ĳĳ\u2f00-\u2fd5\ufb00-\ufdff\ufe70-\ufefc０-９Ａ-Ｚａ-ｚ\uff66-\uff9f]+"


def plain_letters(text: str) -> str:
    """The same text with one spelling for each letter, and without invisible characters."""
    if text.isascii():
        return text
    text = re.sub(_GLYPH_VARIANTS, lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return unicodedata.normalize("NFC", re.sub(_INVISIBLE, "", text))


def raised(figures: str) -> str:
    """`10` as `¹⁰`, which keeps an exponent or a footnote mark apart from what it follows."""
    return figures.translate(str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻"))
