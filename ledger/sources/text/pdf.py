"""The text of a PDF, by PDFium. It is not thread-safe, so only the worker process imports this."""

import ctypes
import re
from collections.abc import Iterator
from pathlib import Path

import pypdfium2
from pypdfium2 import raw

from ledger.sources.scripts import raised
from ledger.sources.text.reading import MAX_CHARACTERS, Reading, extractor, failed

PAGE_BREAK = "\n\f\n"

# A page with a picture and fewer characters than a running head and a stamp is a scan.
_A_CAPTION = 200
_UNREADABLE = "[\x00\ufffd\ue000-\uf020\uf100-\uf8ff]"
_LINE_END_HYPHEN = "[\x02\ufffe]"


def read(path: Path) -> Reading:
    try:
        document = pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError:
        return failed("pdf", "The PDF is damaged or needs a password.")
    pages, unread, size = [], 0, 0
    for text, is_whole in _pages(document):
        pages.append(text)
        unread += not is_whole
        size += len(text)
        if size > MAX_CHARACTERS:
            break
    if not size:
        return failed("pdf", "The PDF holds no text; it may be a scan.")
    name = extractor("pdf", f"pdfium/{pypdfium2.PDFIUM_INFO}")
    title = " ".join(document.get_metadata_value("Title").split()) or None
    gaps = f"{unread} of its {len(document)} pages are pictures or have unreadable text."
    return Reading(name, PAGE_BREAK.join(pages), title).lacking(gaps if unread else None)


def _pages(document: pypdfium2.PdfDocument) -> Iterator[tuple[str, bool]]:
    """Each page's text, and whether that is all that the page says."""
    for number in range(len(document)):
        try:
            page = document[number]
            characters = page.get_textpage()
        except pypdfium2.PdfiumError:
            yield "", False
            continue
        text = _text(characters)
        kinds = (raw.FPDF_PAGEOBJ_IMAGE,) if text else None
        is_picture = len(text) < _A_CAPTION and any(True for _ in page.get_objects(kinds))
        unmapped = len(re.findall(_UNREADABLE + "|[\x01-\x08\x0e-\x1f]", text))
        yield text, not is_picture and unmapped * 50 <= len(text)
        page.close()


def _text(characters: pypdfium2.PdfTextPage) -> str:
    codes = (raw.FPDFText_GetUnicode(characters, i) for i in range(characters.count_chars()))
    text = "".join(chr(code) if code < 0x110000 else "\ufffd" for code in codes)
    text = _with_raised_figures(text, characters)
    text = re.sub(_LINE_END_HYPHEN + r"\s*", "-\n", text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()


def _with_raised_figures(text: str, characters: pypdfium2.PdfTextPage) -> str:
    """PDFium gives 10³ as `103`, or with a line break before the `3`."""
    printed, bases = list(text), dict[int, int]()
    for figure in re.finditer(r"(?<=\S)(?:\r\n)?(?:[0-9]|[,+−-](?=[0-9]))", text):
        before, index = figure.start() - 1, figure.end() - 1
        base = bases.get(before, before)
        if _is_raised(characters, index, base):
            bases[index] = base
            printed[before + 1 : index + 1] = [""] * (index - before - 1) + [raised(text[index])]
    return "".join(printed)


def _is_raised(characters: pypdfium2.PdfTextPage, index: int, beside: int) -> bool:
    """Whether a character is smaller than its neighbour, and stands above its baseline."""
    baselines, heights = [], []
    for position in (index, beside):
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(characters, position, x, y)
        _, bottom, _, top = characters.get_charbox(position, loose=True)
        baselines.append(y.value)
        heights.append(top - bottom)
    rise = baselines[0] - baselines[1]
    return bool(heights[0] < 0.95 * heights[1] and 0.15 * heights[1] < rise < heights[1])
