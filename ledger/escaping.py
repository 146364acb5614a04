"""Keep foreign text (file names, notes, page content, output) inert wherever it is shown."""

import re

from ledger import regex

# Controls, line separators, direction overrides and lone surrogates.
_UNSAFE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_BLOCK = regex.deferred(f"[{_UNSAFE}]")
_UNSAFE_IN_LINE = regex.deferred(f"[\t\n{_UNSAFE}]")
_MARKDOWN = regex.deferred(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<!\w)@")


def _spell(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode("ascii")


def printable_line(text: str) -> str:
    """One line that cannot move a terminal's cursor or reorder what stands beside it."""
    return _UNSAFE_IN_LINE.sub(_spell, text)


def printable_block(text: str) -> str:
    """Like `printable_line`, keeping tabs and line feeds."""
    return _UNSAFE_IN_BLOCK.sub(_spell, text)


def storable(text: str) -> str:
    """Text that UTF-8 can encode: lone surrogates, from argv or JSON, are spelt out."""
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


def markdown_text(text: str) -> str:
    """One line of Markdown that renders as `text`, also inside a table cell."""
    return _MARKDOWN.sub(lambda match: "\\" + match[0], printable_line(text))


def markdown_code(text: str) -> str:
    """A code span that `text` cannot close."""
    line = printable_line(text)
    fence = _fence(line, 1)
    pad = " " if not line or line[0] in "` " or line[-1] in "` " else ""
    return f"{fence}{pad}{line}{pad}{fence}"


def markdown_block(text: str, language: str = "") -> str:
    """A fenced block that `text` cannot close."""
    body = printable_block(text).removesuffix("\n")
    fence = _fence(body, 3)
    return f"{fence}{language}\n{body}\n{fence}"


def _fence(text: str, shortest: int) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(shortest, longest + 1)
