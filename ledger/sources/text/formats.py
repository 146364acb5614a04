"""Decide what kind of document an artifact is, and read it with the matching reader."""

import re
from pathlib import Path
from typing import Literal

from ledger.sources.headers import UNKNOWN_TYPE
from ledger.sources.text.reading import MAX_CHARACTERS, Reading, extractor

MAX_SOURCE_BYTES = 32 * 1024 * 1024
SNIFFED_BYTES = 2048

Format = Literal["html", "mhtml", "pdf", "zip", "json", "xml", "text", "pdf-links", "zip-links"]
"""The last two give a document as HTML with its links, so that its citations can be read."""

_BINARY = rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]"
_LOOKS_LIKE_HTML = (
    rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head|body|script|div|h1|p)[\s>]"
)
_TEXT_TYPES = r"text/.*|message/.*|.*(?:script|yaml|toml|csv|markdown|x-tex|bibtex|x-sh|sql)"
_NOT_PLAIN_TEXT = r"(?:image|audio|video|font)/.*|.*(?:postscript|rtf)"


def format_of(head: bytes, size: int, declared_type: str) -> Format | None:
    """The format of an artifact that begins with `head`, or None if it has no text to read."""
    media_type, _, charset = declared_type.partition("; charset=")
    if head.lstrip().startswith(b"%PDF-") or ("pdf" in media_type and b"%PDF-" in head):
        return "pdf"
    if head.startswith(b"PK\x03\x04"):
        return "zip"
    if media_type == "multipart/related":
        return "mhtml"
    is_utf16 = head.startswith((b"\xff\xfe", b"\xfe\xff")) or charset.startswith("utf-16")
    if not is_utf16 and len(re.findall(_BINARY, head)) * 50 > len(head):
        return None
    if media_type in ("text/html", "application/xhtml+xml"):
        return "html"
    if re.search(r"[/+](?:x-nd)?jsonl?$", media_type):
        return "json"
    if re.search(r"[/+]xml$", media_type):
        return "xml"
    if re.fullmatch(_NOT_PLAIN_TEXT, media_type):
        return None
    return "text" if re.fullmatch(_TEXT_TYPES, media_type) else _sniffed(head, size, media_type)


def _sniffed(head: bytes, size: int, media_type: str) -> Format | None:
    if re.match(_LOOKS_LIKE_HTML, head):
        return "html"
    if "pdf" in media_type:
        return "pdf"
    if size > MAX_SOURCE_BYTES or (media_type == UNKNOWN_TYPE and b"\0" in head[:2]):
        return None
    return "xml" if head.startswith(b"<?xml") else "text"


def read(path: Path, kind: Format, declared_type: str) -> Reading:
    """Nothing here bounds time or memory; `extraction.extract` does."""
    if kind in ("pdf", "pdf-links"):
        from ledger.sources.text import pdf

        return _fit_to_store(pdf.read(path, as_html=kind != "pdf"))
    if kind in ("zip", "zip-links"):
        from ledger.sources.text import office

        return _fit_to_store(office.read(path, as_html=kind != "zip"))

    from ledger.sources.text import charsets, structured

    with path.open("rb") as file:
        data, is_cut = file.read(MAX_SOURCE_BYTES), bool(file.read(1))
    charset = declared_type.partition("; charset=")[2]
    if kind == "mhtml":
        kind, (data, charset) = "html", _saved_page(data)
    source, doubt = charsets.decode(data, charset, is_html=kind == "html")
    if kind == "html":
        from ledger.sources.text import html

        reading = html.read(source)
    elif kind == "text":
        reading = Reading(extractor("text"), source)
    else:
        reading = structured.read_json(source) if kind == "json" else structured.read_xml(source)
    cut = f"Only its first {MAX_SOURCE_BYTES >> 20} MiB were read." if is_cut else None
    return _fit_to_store(reading).lacking(cut).lacking(doubt)


def _saved_page(data: bytes) -> tuple[bytes, str]:
    """The page in a browser's "single file", and its charset."""
    from email import message_from_bytes

    for part in message_from_bytes(data).walk():
        if part.get_content_type() == "text/html":
            page = part.get_payload(decode=True)
            return page if isinstance(page, bytes) else b"", part.get_content_charset("")
    return b"", ""


def _fit_to_store(reading: Reading) -> Reading:
    longest = max(len(reading.text), len(reading.hidden_text or ""))
    cut = f"Only its first {MAX_CHARACTERS:,} characters were kept."
    return reading._replace(
        text=_storable(reading.text[:MAX_CHARACTERS]),
        title=reading.title and _storable(reading.title[:1000]),
        author=reading.author and _storable(reading.author[:300]),
        published=reading.published and _storable(reading.published[:100]),
        hidden_text=reading.hidden_text and _storable(reading.hidden_text[:MAX_CHARACTERS]),
    ).lacking(cut if longest > MAX_CHARACTERS else None)


def _storable(text: str) -> str:
    """With `\\n` line ends, and without the NULs and lone surrogates that SQLite cannot hold."""
    return re.sub("[\x00\ud800-\udfff]", "\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))
