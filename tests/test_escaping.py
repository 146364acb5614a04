"""Foreign text stays text."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ledger import escaping

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
NASTY = st.text(st.sampled_from(list("ab1 `*_[]()<>!#&;|~\\\n\r\x1b\u202e-+.=")), min_size=1)


def rendered(markdown):
    tokens = MARKDOWN.parse(f"- x {markdown} x")
    assert [token.type for token in tokens].count("inline") == 1
    return tokens[3].children


@given(NASTY)
def test_markdown_text_renders_as_itself(text):
    children = rendered(escaping.markdown_text(text))
    assert {child.type for child in children} == {"text"}
    assert "".join(child.content for child in children) == f"x {escaping.printable_line(text)} x"


@given(NASTY.filter(str.strip))
def test_a_code_span_cannot_be_closed_from_inside(text):
    _, span, _ = rendered(escaping.markdown_code(text))
    assert span.type == "code_inline"
    assert span.content == escaping.printable_line(text)


@given(NASTY)
def test_a_block_cannot_be_closed_from_inside(text):
    assert [token.type for token in MARKDOWN.parse(escaping.markdown_block(text))] == ["fence"]


def test_nothing_reaches_a_terminal_that_could_control_it():
    assert escaping.printable_line("a\x1b[2J\n\u202eb\udcff") == r"a\x1b[2J\n\u202eb\udcff"
    assert escaping.printable_block("a\r\n\tb") == "a\\r\n\tb"


@given(st.lists(NASTY | st.sampled_from([" `", "` ", " (`"]), min_size=1).map("".join))
def test_a_sentence_renders_as_nothing_but_text_and_code(sentence):
    children = rendered(escaping.markdown_sentence(sentence))
    assert {child.type for child in children} <= {"text", "code_inline"}
    shown = "".join(child.content for child in children)
    expected = f"x {escaping.printable_line(sentence)} x"
    assert re.sub("[` ]", "", shown) == re.sub("[` ]", "", expected)


@pytest.mark.parametrize(
    ("sentence", "markdown"),
    [
        ("`a_ *` failed (`<b>`), see *x*", r"`a_ *` failed (`<b>`), see \*x\*"),
        ("Run `echo `id`` again", r"Run \`echo \`id\`\` again"),
        ("https://example.org/`<b>`", r"https://example.org/\`\<b\>\`"),
    ],
)
def test_only_whole_code_spans_keep_their_backticks(sentence, markdown):
    assert escaping.markdown_sentence(sentence) == markdown
