"""Looking for a pattern's words first never changes what it finds."""

import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger import markdown
from ledger.patterns import WORTH_SIEVING, Sieved, folded

ATOMS = [
    "a",
    "b",
    "ab",
    "aB",
    "i",
    " ",
    "[ab]",
    "[^a]",
    "[a-b]",
    ".",
    r"\b",
    "^",
    "$",
    "",
    "(?<=a)",
]
FORMS = [
    *("{0}{1}", "{0}{1}{0}", "{0}|{1}", "(?:{0}|{1})", "a(?:{0}|{1})b", "({0}){1}", "(?>{0}){1}"),
    *("(?:{0})?{1}", "(?:{0})*?{1}", "(?:{0})++{1}", "(?:{0}){{2}}{1}", "(?:{0}){{0}}{1}"),
    *("(?={0}){1}", "{1}(?!{0})", "(?i:{0}){1}", "(?-i:{0}){1}", "(a)?(?(1)(?:{0})|(?:{1}))"),
]
PATTERNS = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=6,
)


def much_used(pattern, flags=0):
    sieved = Sieved(pattern, flags)
    sieved.may_match(" " * WORTH_SIEVING)
    return sieved


@settings(max_examples=500)
@given(PATTERNS, st.sampled_from([0, re.I]), st.lists(st.text("abABiİ ", max_size=6), min_size=8))
def test_it_finds_what_the_plain_pattern_does(pattern, flags, texts):
    plain, sieved = re.compile(pattern, flags), much_used(pattern, flags)
    for text in texts:
        assert [m.span() for m in sieved.finditer(text)] == [m.span() for m in plain.finditer(text)]
        assert sieved.sub("-", text) == plain.sub("-", text)
        assert bool(sieved.fullmatch(text)) == bool(plain.fullmatch(text))


def test_a_text_without_the_words_is_passed_over():
    rule = much_used(r"\b(?:i )?(?:pushed|push(?:es|ing)) (?:\w+ )*gh[op]")
    assert [rule.may_match(text) for text in ("i pulled it", "still pushing")] == [False, True]


def test_letters_that_match_alike_are_folded_alike():
    every = map(chr, range(sys.maxunicode + 1))
    cased = "".join(it for it in every if it.lower() != it or it.upper() != it)
    for letter in cased:
        assert {*map(folded, re.findall(letter, cased, re.I))} == {folded(letter)}


@pytest.mark.parametrize(
    ("message", "found"),
    [
        ("See app.py, then app.py.", (4, 10)),
        ("See App.py, then app.py.", (4, 10)),
        ("See myapp.py, then app.py.", (19, 25)),
        ("See app.pyc and **app**.py.", (18, 26)),
        ("See app.pyc.", None),
    ],
)
def test_a_token_is_found_where_it_first_stands_whole(message, found):
    assert markdown.find("app.py", message, (0, len(message))) == found
