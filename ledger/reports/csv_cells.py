"""CSV that a spreadsheet opens right, and in which no cell becomes a formula."""

import codecs
import re
from collections.abc import Callable, Iterable
from typing import BinaryIO

from ledger.escaping import printable_block

# Spreadsheets skip leading blanks, and East Asian editions take full-width signs as operators.
_FORMULA = re.compile(r"\t|[\s\ufeff\u200b]*[=+\-@＝＋－＠]")
# Wider than RFC 4180, because some spreadsheets also split at semicolons and tabs.
_NEEDS_QUOTES = re.compile(r'[",;\t\n]')


def writer(file: BinaryIO) -> Callable[[Iterable[object]], None]:
    """Begin a CSV file, and return the function that writes one row to it.

    The file is UTF-8 with CRLF line ends, and with the byte order mark that Excel needs to see
    that. Numbers stay numbers, None is an empty cell and bytes are hex. Text that could be taken
    for a formula gets a leading apostrophe.
    """
    file.write(codecs.BOM_UTF8)

    def write_row(values: Iterable[object]) -> None:
        # Readers skip a blank line, so a lone empty cell is quoted.
        file.write((",".join(map(_cell, values)) or '""').encode() + b"\r\n")

    return write_row


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, bytes):
        return value.hex()
    text = "\r\n".join(map(printable_block, str(value).split("\r\n")))
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
