"""Read a text file as people really save it: with a BOM, as UTF-16, with CRLF."""

import codecs
import os

from ledger.errors import LedgerError, quoted

MAX_BYTES = 16 * 1024 * 1024

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def encoding_of(data: bytes) -> str:
    """The codec that `data` was most likely saved with."""
    for mark, codec in _MARKS:
        if data.startswith(mark):
            return codec
    # Without a mark, UTF-16 shows as a NUL beside each ASCII character.
    even, odd = data[0:512:2].count(0), data[1:512:2].count(0)
    if max(even, odd) * 4 > len(data[:512]):
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def decode(data: bytes, name: str) -> str:
    """The text of the file called `name`, with `\\n` line ends.

    Raises:
        LedgerError: INVALID_FILE if it is too large or is not text.
    """
    if len(data) > MAX_BYTES:
        raise LedgerError(
            "INVALID_FILE", f"{quoted(name)} is over {MAX_BYTES >> 20} MiB. Split it into parts."
        )
    text = data.decode(encoding_of(data), "replace")
    if "\0" in text:
        raise LedgerError(
            "INVALID_FILE", f"{quoted(name)} is not a text file. Save it as plain text."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a")


def read(path: str | os.PathLike[str]) -> str:
    """`decode` for a file on disk; an unreadable one is INVALID_FILE too."""
    try:
        with open(path, "rb") as file:
            return decode(file.read(MAX_BYTES + 1), os.fspath(path))
    except OSError as error:
        raise LedgerError(
            "INVALID_FILE",
            f"{quoted(os.fspath(path))} cannot be read. Check its path and permissions.",
        ) from error
