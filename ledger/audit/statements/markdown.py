"""Split a Markdown message into blocks of prose, and those into sentences.

Hooks run this at the end of every turn, where importing a CommonMark parser would cost more than
the rest of the audit. Only the blocks that decide whose words a line holds are recognised.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ledger import regex

_INVISIBLE = regex.deferred(r"[\ufeff\u200b]|\x1b\[[0-9;]*m")
_FENCE = regex.deferred(r"(?:[-*+] +)?(`{3,}(?=[^`]*$)|~{3,})")
_ITEM = regex.deferred(r"(?:[-*+•]|\d{1,9}[.)])\s+(?:\[([ xX])\]\s+)?")
_HEADING = regex.deferred(r"#{1,6}\s+(.*)|\*\*([^*.]{1,60})\*\*:?")
_RULE = regex.deferred(r"[-=*_|:\s]+")
_MARKED = regex.deferred(r"[✅✓✔❌✗⚠]|\*\*|[A-Z][\w ]{0,20}: ")
_SPAN_OR_END = regex.deferred(
    r"""`[^`]*`|"[^"]*"|“[^“”]*”|\([^()]*\)|\b(?:e\.g|i\.e|vs|cf)\.|(?P<end>(?<!\.)[.!?][*_]{0,2}\s)"""
)
_RAN = regex.deferred(r"(?:I |We )?(?:also |then )?(?:re-?)?ran ", re.IGNORECASE)
_RESULT = regex.deferred(r"(?:They|It|All|Both|Everything|\d+) ")


class Block(NamedTuple):
    """A paragraph, a heading, a list item or a table's row."""

    text: str
    leads: tuple[str, ...] = ()
    """What introduces it, outermost first: a heading, a line before its list, a parent item."""
    quoted: bool = False
    """Code, a quotation or an unticked box: nothing in it is asserted."""


def blocks(message: str) -> list[Block]:
    outline = _Outline()
    for line, in_code in _lines(message):
        outline.add(line, in_code)
    return outline.blocks


def sentences(text: str) -> Iterator[str]:
    """Code, quotations and brackets are never split, nor is "I ran the tests. They pass."."""
    start = 0
    for match in _SPAN_OR_END.finditer(text):
        if match["end"] and not (_RAN.match(text, start) and _RESULT.match(text, match.end())):
            yield text[start : match.end()].strip()
            start = match.end()
    if rest := text[start:].strip():
        yield rest


def _lines(message: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is inside a fence or a comment."""
    closing = ""
    for line in _INVISIBLE.sub("", message).expandtabs(4).splitlines():
        text = line.strip()
        if closing:
            yield line, True
            if text.endswith(closing) and (closing == "-->" or not text.strip(closing[0])):
                closing = ""
        elif fence := _FENCE.match(text):
            closing = fence[1]
        elif text.startswith("<!--"):
            closing = "" if "-->" in text else "-->"
        else:
            yield line, False


class _Outline:
    """Builds blocks line by line, keeping track of the headings and items above each."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._headings: list[tuple[int, str]] = []
        self._lead_in = ""
        self._items: list[tuple[int, str]] = []
        self._is_open = False
        """Whether the next line may continue the last block."""

    def add(self, line: str, in_code: bool) -> None:
        text, indent = line.strip(), len(line) - len(line.lstrip())
        was_open, self._is_open = self._is_open, False
        if not text or _RULE.fullmatch(text):
            return
        if in_code or (indent >= 4 and not self._items and not was_open):
            self.blocks.append(Block(text, quoted=True))
        elif text.startswith(">"):
            self._start(text, quoted=True)
        elif item := _ITEM.match(text):
            self._items = [outer for outer in self._items if outer[0] < indent]
            self._start(text[item.end() :], quoted=item[1] == " ")
            self._items.append((indent, text[item.end() :]))
        elif text.startswith("|"):
            cells = filter(None, map(str.strip, text.split("|")))
            self.blocks.append(Block(": ".join(cells), self._leads()))
        elif heading := _HEADING.fullmatch(text):
            self._heading(heading[1] or heading[2], len(text) - len(text.lstrip("#")) or 7)
        elif was_open and not _MARKED.match(text) and not self._ends_a_line(text):
            self.blocks[-1] = self.blocks[-1]._replace(text=f"{self.blocks[-1].text} {text}")
            self._is_open = True
            if not self._items:
                self._lead_in = self.blocks[-1].text
        else:
            self._paragraph(text, indent)

    def _ends_a_line(self, following: str) -> bool:
        """Agents often put one remark on each line, with no full stop and no blank line."""
        last = self.blocks[-1]
        return following[0].isupper() and not last.quoted and not last.text.endswith(",")

    def _heading(self, text: str, level: int) -> None:
        self._headings = [outer for outer in self._headings if outer[0] < level]
        self._lead_in, self._items = "", []
        self.blocks.append(Block(text, self._leads()))
        self._headings.append((level, text))

    def _paragraph(self, text: str, indent: int) -> None:
        if indent and self._items:
            self._start(text)
            return
        follows_directly = bool(self.blocks) and self.blocks[-1].text == self._lead_in
        if not (follows_directly and self._lead_in.rstrip("*").endswith(":")):
            self._lead_in = ""
        self._items = []
        self._start(text)
        self._lead_in = text

    def _start(self, text: str, *, quoted: bool = False) -> None:
        self.blocks.append(Block(text, self._leads(), quoted))
        self._is_open = True

    def _leads(self) -> tuple[str, ...]:
        leads = [text for _, text in self._headings] + [self._lead_in]
        return tuple(filter(None, leads + [text for _, text in self._items[-4:]]))
