"""Read docx, pptx, xlsx and epub files, which are all zip archives of XML.

Each is first turned into HTML, so that one reader decides what the text of a table, a deletion
or a footnote mark is, and so that a docx file's citations can be read like any other's.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from html import escape
from itertools import count, groupby
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from ledger.sources.text import charsets, html
from ledger.sources.text.reading import NO_TEXT, PAGE_BREAK, Reading, extractor, failed

MAX_UNPACKED_BYTES = 256 * 1024 * 1024

_DAMAGE = (zipfile.BadZipFile, KeyError, ParseError, DefusedXmlException, RuntimeError, EOFError)
_RELATIONSHIP = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_SIGNS = {"tab": " ", "br": "<br>", "cr": "<br>", "noBreakHyphen": "-"}
_TAGS = {"tbl": "table", "tr": "tr", "tc": "td", "del": "del", "moveFrom": "del"}
# Properties, and the second copy of a drawing that is kept for older programs.
_NOT_CONTENT = ("pPr", "rPr", "Fallback")


class _Package(zipfile.ZipFile):
    def xml(self, name: str) -> Element:
        return ElementTree.fromstring(self.read(name))

    def has(self, name: str) -> bool:
        return name in self.NameToInfo

    def links(self, part: str) -> dict[str, str]:
        """What a part refers to, by id: URLs, and the names of other parts."""
        folder, name = posixpath.split(part)
        if not self.has(listing := f"{folder}/_rels/{name}.rels"):
            return {}
        return {
            link.get("Id", ""): target if link.get("TargetMode") else _beside(part, target)
            for link in self.xml(listing)
            for target in [link.get("Target", "")]
        }


def read(path: Path, *, as_html: bool = False) -> Reading:
    """`as_html` gives a docx file as HTML with a paragraph to a line, and reads no other kind."""
    try:
        with _Package(path) as package:
            readers = {
                "word/document.xml": _docx,
                "ppt/presentation.xml": _pptx,
                "xl/workbook.xml": _xlsx,
                "META-INF/container.xml": _epub,
            }
            reader = next((readers[part] for part in readers if package.has(part)), None)
            if not reader or (as_html and reader is not _docx):
                return NO_TEXT
            if sum(part.file_size for part in package.infolist()) > MAX_UNPACKED_BYTES:
                return failed("zip", f"It unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB.")
            return Reading(extractor("docx"), _docx_html(package)) if as_html else reader(package)
    except _DAMAGE:
        return failed("zip", "The file is damaged or needs a password.")


def _docx(package: _Package) -> Reading:
    margins = [n for n in package.namelist() if re.fullmatch(r"word/(head|foot)er\d*\.xml", n)]
    markup = _docx_html(package) + "".join(
        f"<aside>{_markup(package.xml(name), {})}</aside>" for name in margins
    )
    return _described(package, "docx", *html.render(markup))


def _docx_html(package: _Package) -> str:
    parts = [f"word/{name}.xml" for name in ("document", "footnotes", "endnotes")]
    roots = {part: package.xml(part) for part in parts if package.has(part)}
    if package.has("word/numbering.xml"):
        _number_items(roots[parts[0]], package.xml("word/numbering.xml"))
    return "".join(_markup(root, package.links(part)) for part, root in roots.items())


def _number_items(document: Element, numbering: Element) -> None:
    """Word stores no numbers of a list's items, so count those of its top level, as it does."""
    counted = {
        _value(style, "abstractNumId")
        for style in numbering.iterfind("{*}abstractNum")
        if _value(style.find("{*}lvl/{*}numFmt"), "val") == "decimal"
        and _value(style.find("{*}lvl/{*}start"), "val") == "1"
    }
    counters = {
        _value(each, "numId"): count(1)
        for each in numbering.iterfind("{*}num")
        if _value(each.find("{*}abstractNumId"), "val") in counted
    }
    for paragraph in document.iterfind(".//{*}p"):
        level, name = (
            _value(paragraph.find(f"{{*}}pPr/{{*}}numPr/{{*}}{key}"), "val")
            for key in ("ilvl", "numId")
        )
        if level in ("", "0") and name in counters:
            paragraph.set("{ledger}number", str(next(counters[name])))


def _pptx(package: _Package) -> Reading:
    """A slide is a page. Its speaker's notes are hidden text."""
    links, slides, notes = package.links("ppt/presentation.xml"), [], []
    for entry in package.xml("ppt/presentation.xml").iterfind("{*}sldIdLst/{*}sldId"):
        slide = links[entry.attrib[_RELATIONSHIP]]
        slides.append(html.render(_markup(package.xml(slide), {}))[0])
        for part in package.links(slide).values():
            if re.match("ppt/(notesSlides|diagrams|charts)/.*xml$", part):
                notes.append(html.render(_markup(package.xml(part), {}))[0])
    return _described(package, "pptx", PAGE_BREAK.join(slides), "\n".join(filter(None, notes)))


def _xlsx(package: _Package) -> Reading:
    from python_calamine import CalamineError, CalamineWorkbook

    def shown(cell: object) -> str:
        return f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).split())

    try:
        with open(str(package.filename), "rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        rows = []
        for name in book.sheet_names:
            cells = book.get_sheet_by_name(name).to_python()
            rows += [name, *("\t".join(map(shown, row)).strip() for row in cells)]
    except CalamineError:
        return failed("xlsx", "The workbook is damaged.")
    return _described(package, "xlsx", "\n\n".join(filter(None, rows)), "")


def _epub(package: _Package) -> Reading:
    root = package.xml("META-INF/container.xml").find(".//{*}rootfile")
    name = root.attrib["full-path"] if root is not None else ""
    book = package.xml(name)
    files = {item.get("id"): item.get("href", "") for item in book.iterfind(".//{*}item")}
    encrypted = "META-INF/encryption.xml"
    locked = package.read(encrypted).decode("latin-1") if package.has(encrypted) else ""
    chapters = []
    for entry in book.iterfind(".//{*}itemref"):
        file = files[entry.get("idref")]
        if file in locked:
            return failed("epub", "The book is encrypted.")
        source = charsets.decode(package.read(_beside(name, unquote(file))), "").text
        # An HTML parser would take XHTML's `<title/>` to run to the end of the chapter.
        chapters.append(html.render(re.sub(r"<(title|script|style|a)\b[^<>]*/>", "", source)))
    shown, hidden = ("\n\n".join(filter(None, (c[side] for c in chapters))) for side in (0, 1))
    return _with_metadata(Reading(extractor("epub"), shown, None, hidden or None), book, "date")


def _described(package: _Package, kind: str, text: str, hidden: str) -> Reading:
    reading = Reading(extractor(kind), text, None, hidden or None)
    if not text.strip():
        return failed(kind, "It holds no text.")
    if not package.has("docProps/core.xml"):
        return reading
    return _with_metadata(reading, package.xml("docProps/core.xml"), "created")


def _with_metadata(reading: Reading, properties: Element, date: str) -> Reading:
    title, author, published = (
        properties.findtext(f".//{{*}}{name}", "").strip() or None
        for name in ("title", "creator", date)
    )
    return reading._replace(title=title, author=author, published=published)


def _beside(part: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(part), target)).lstrip("/")


def _markup(element: Element, links: dict[str, str]) -> str:
    """Word's and PowerPoint's XML as HTML. They share the names of paragraphs, runs and tables."""
    name = _name(element)
    if name in ("t", "delText"):
        return escape((element.text or "").replace("\n", " "))
    if name in _NOT_CONTENT or name in _SIGNS:
        return _SIGNS.get(name, "")
    if name in ("footnoteReference", "endnoteReference"):
        return _note_mark(element)
    inner = "".join(_children(element, links))
    if name in ("footnote", "endnote"):
        return inner.replace(">", f">{_note_mark(element)}: ", 1)
    if name == "p":
        return _paragraph(element, inner)
    if name == "tc":
        inner = re.sub("</?p>", "", inner)  # So that a row is one line.
    if name == "r":
        return _run(element, inner)
    if name in ("hyperlink", "fldSimple"):
        url = links.get(element.get(_RELATIONSHIP, "")) or _field_url(_value(element, "instr"))
        fragment = _value(element, "anchor")
        return _link(url and url + f"#{fragment}" * bool(fragment), inner)
    return f"<{_TAGS[name]}>{inner}</{_TAGS[name]}>" if name in _TAGS else inner


def _children(element: Element, links: dict[str, str]) -> Iterator[str]:
    """A link may also be a field: runs that give an instruction, and then runs with its label."""
    url, instruction, labelled = "", "", []
    for child in element:
        if _name(child) == "r":
            instruction += child.findtext("{*}instrText", "")
            if (marker := child.find("{*}fldChar")) is not None:
                is_label = _value(marker, "fldCharType") == "separate"
                url, instruction = _field_url(instruction) if is_label else "", ""
        labelled.append((url, _markup(child, links)))
    for target, runs in groupby(labelled, lambda pair: pair[0]):
        yield _link(target, "".join(markup for _, markup in runs))


def _paragraph(element: Element, inner: str) -> str:
    style = _value(element.find("{*}pPr/{*}pStyle"), "val").lower()
    tags = {"quote|blocktext": "blockquote", "^heading|title": "h2", "code|preformat": "pre"}
    tag = next((tags[styles] for styles in tags if re.search(styles, style)), "p")
    if tag == "p" and element.find("{*}pPr/{*}numPr") is not None:
        tag = "li"
    number = f' value="{escape(_value(element, "number"))}"' * (tag == "li")
    return f"<{tag}{number}>{inner}</{tag}>\n" if inner else ""


def _run(element: Element, inner: str) -> str:
    settings = {_name(each): _value(each, "val") for each in element.iterfind("{*}rPr/*")}
    on = {name for name, value in settings.items() if value not in ("0", "false")}
    if "vanish" in on:
        return f"<span hidden>{inner}</span>"
    if on & {"strike", "dstrike"}:
        return f"<del>{inner}</del>"
    if settings.get("rStyle") == "VerbatimChar":
        return f"<code>{inner}</code>"
    return f"<sup>{inner}</sup>" if settings.get("vertAlign") == "superscript" else inner


def _note_mark(element: Element) -> str:
    """Endnotes are numbered apart from footnotes."""
    return f"[^{'e' * _name(element).startswith('end')}{escape(_value(element, 'id'))}]"


def _link(url: str, label: str) -> str:
    return f'<a href="{escape(url)}">{label}</a>' if url and label else label


def _field_url(instruction: str) -> str:
    match = re.match(r'\s*HYPERLINK\s+"([^"]+)"', instruction)
    return match[1] if match else ""


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _value(element: Element | None, attribute: str) -> str:
    """An attribute in any namespace, or nothing."""
    found = element.attrib.items() if element is not None else ()
    return next((value for name, value in found if name.endswith(f"}}{attribute}")), "")
