"""Read Markdown: the one parser, and a text's sentences with their places and labels."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ledger.patterns import folded

Span = tuple[int, int]


def parser(*, html: bool = False) -> MarkdownIt:
    """A new parser of Markdown as agents write it, to which a caller may add rules."""
    return MarkdownIt("commonmark", {"html": html}).enable(["table", "strikethrough"])


# Only the blocks are wanted. Inline markup stays in the text, which a finding quotes.
_BLOCKS = parser().disable(["inline", "text_join"])

_UNBREAKABLE = re.compile(r"``.{1,500}?``|`[^`]{1,500}`|\]\([^)]{1,500}\)|\"[^\"]{1,200}\"")
_SENTENCE_END = re.compile(
    r"(?<!\b[ei]\.[ge])(?<!\bvs)(?<!\*\d)(?<!^\d)[.!?]{1,3}[*_)]{0,3} +(?![a-z] |[a-z]{2,} )"
    r"|[。！？]+"
)
_BOLD = re.compile(r"(\*\*|__)(?:(?!\1).)+\1")
_LABEL = re.compile(rf"{_BOLD.pattern}( ?\([^)]*\))?|.*[:：][*_]*")
_BOX = re.compile(r"\[([ xX])\] +")
# What the parser keeps of a sentence as it was written.
_KEPT = re.compile(r"[^\s|\\\0\ufffd]+")
_WRAPPED_AT = 60
_MAX_SENTENCE = 2000


class Sentence(NamedTuple):
    text: str
    line: int
    labels: tuple[str, ...]
    """What it stands under, innermost first: items, a table's head, lead-in lines and headings."""
    opens_item: bool
    """It is the start of a paragraph, list item, table row or heading."""
    is_ticked: bool = False
    """It stands in a list item with a ticked box."""
    span: Span = (0, 0)
    """Where it stands in the message, by characters."""


def sentences(message: str, shown: str | None = None) -> Iterator[Sentence]:
    """Code blocks, block quotations and unticked boxes claim nothing, and are left out.

    `shown` is the message with parts taken out and every line's number kept, to read in its place.
    """
    starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", message))]
    places = [at for found in _KEPT.finditer(message) for at in range(*found.span())]
    kept, done = "".join(_KEPT.findall(message)), 0
    for sentence in _sentences(message if shown is None else shown):
        letters, start = "".join(_KEPT.findall(sentence.text)), starts[sentence.line - 1]
        at = kept.find(letters, max(done, bisect_left(places, start)))
        done = at + len(letters) if at >= 0 else done
        yield sentence._replace(
            span=(places[at], places[done - 1] + 1) if at >= 0 else (start, start)
        )


def find(words: str, message: str, within: Span) -> Span | None:
    """Where a token or a phrase first stands in a span, whatever its letter case and markup."""
    parts = re.findall(r"[^\W_]+", words)[:30]
    # Most are first met just as they were written, and then no pattern need be compiled.
    at = message.find(words, *within)
    if parts and at >= 0 and folded(words) not in folded(message[within[0] : at + len(words) - 1]):
        beside = message[max(at - 1, 0) : at] + message[at + len(words) : at + len(words) + 1]
        if not any(map(str.isalnum, beside)):
            return at, at + len(words)
    for pattern in (re.escape(words), r"[\W_]{0,8}".join(parts)) if parts else ():
        whole = re.compile(rf"(?<![a-z\d]){pattern}(?![a-z\d])", re.IGNORECASE)
        if found := whole.search(message, *within):
            return found.span()
    return None


def _sentences(message: str) -> Iterator[Sentence]:
    tokens = _BLOCKS.parse(re.sub(r"(?m)^( *)[•◦] ", r"\1- ", message.replace("\xa0", " ")))
    outline = _Outline()
    for at, token in enumerate(tokens):
        if token.type == "tr_open":
            yield from outline.row(_cells(tokens, at), _line(token))
        elif token.type == "inline" and tokens[at - 1].type == "heading_open":
            yield from outline.heading(token.content, int(tokens[at - 1].tag[1]), _line(token))
        elif token.type == "inline" and tokens[at - 1].type == "paragraph_open":
            yield from outline.paragraph(token.content, _line(token))
        else:
            outline.pass_over(token.type)


def _line(token: Token) -> int:
    return token.map[0] + 1 if token.map else 1


def _cells(tokens: Sequence[Token], row: int) -> Iterator[str]:
    while (token := tokens[row := row + 1]).type != "tr_close":
        if token.type == "inline":
            yield token.content


class _Outline:
    """Follows the blocks of a message, and knows what the next sentence stands under."""

    def __init__(self) -> None:
        self._headings: list[tuple[int, str]] = []
        self._open: list[list[str]] = []
        """For each open list, item or table: the labels that it gives to what it holds."""
        self._lead_in: list[str] = []
        """Labels for the next block alone."""
        self._for_list: list[str] = []
        self._quoted = 0

    def pass_over(self, kind: str) -> None:
        if kind in ("bullet_list_open", "ordered_list_open", "table_open", "list_item_open"):
            self._open.append([*self._for_list, *self._lead_in])
            self._lead_in, self._for_list = [], []
        elif kind in ("bullet_list_close", "ordered_list_close", "table_close", "list_item_close"):
            self._open.pop()
            self._lead_in, self._for_list = [], []
        elif kind.startswith("blockquote"):
            self._quoted += 1 if kind.endswith("open") else -1
            self._lead_in = []
        elif kind in ("fence", "code_block") and not self._open:
            self._lead_in = []

    def heading(self, text: str, level: int, line: int) -> Iterator[Sentence]:
        self._headings = [each for each in self._headings if each[0] < level]
        self._lead_in, self._for_list = [], []
        yield from self._sentence(text, line, opens_item=True)
        self._headings.append((level, text))

    def row(self, cells: Iterator[str], line: int) -> Iterator[Sentence]:
        text, table = f"| {' | '.join(cells)} |", self._open[-1]
        if any(label.startswith("| ") for label in table):
            yield from self._sentence(text, line, opens_item=True)
        else:
            table.append(text)

    def paragraph(self, content: str, first_line: int) -> Iterator[Sentence]:
        ends_in_label, self._for_list = False, []
        for offset, text in _lines(content):
            if box := _BOX.match(text):
                if box[1] == " ":
                    self._lead_in = ["To do:"]
                    return
                text = text[box.end() :]
            for number, part in enumerate(parts := list(_split(text))):
                for each in self._sentence(part, first_line + offset, opens_item=not number):
                    yield each._replace(is_ticked=bool(box))
            if parts and _LABEL.fullmatch(parts[-1]):
                self._lead_in, ends_in_label = [parts[-1]], True
            elif parts and (self._open or _BOLD.match(text)):
                # A list item, or a line that begins in bold, is a label for a list that follows.
                self._for_list = [parts[0]]
        if not ends_in_label:
            self._lead_in = []

    def _sentence(self, text: str, line: int, *, opens_item: bool) -> Iterator[Sentence]:
        outer = (label for labels in self._open for label in labels)
        labels = (*(heading for _, heading in self._headings), *outer, *self._lead_in)
        if not self._quoted and re.search(r"\w", text):
            yield Sentence(text, line, labels[::-1][:12], opens_item)


def _lines(paragraph: str) -> Iterator[tuple[int, str]]:
    """Agents break lines between statements. Only prose that was wrapped is joined again."""
    lines = [line.strip() for line in paragraph.split("\n")]
    start = 0
    for at, line in enumerate(lines):
        following = lines[at + 1] if at + 1 < len(lines) else ""
        runs_on = len(line) > _WRAPPED_AT and re.search(r"[\w,`]$", line)
        if not (runs_on and re.match(r"[a-z`(]", following)):
            yield start, " ".join(lines[start : at + 1])
            start = at + 1


def _split(line: str) -> Iterator[str]:
    masked = _UNBREAKABLE.sub(lambda span: "X" * len(span[0]), line)
    start = 0
    for end in (*(found.end() for found in _SENTENCE_END.finditer(masked)), len(line)):
        for at in range(start, end, _MAX_SENTENCE):
            if part := line[at : min(end, at + _MAX_SENTENCE)].strip():
                yield part
        start = end
