"""The text that a browser shows of a whole page, menus and all, a block to a line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import selectolax
from selectolax.lexbor import LexborHTMLParser, LexborNode

from ledger.sources.scripts import raised
from ledger.sources.text import structured, walls
from ledger.sources.text.reading import Reading, extractor

_BLOCKS = re.compile(
    "address|article|aside|blockquote|br|caption|center|d[dlt]|details|dialog|div|fieldset"
    "|figcaption|figure|footer|form|h[1-6r]|header|hgroup|legend|li|main|menu|nav|[ou]l|option|p"
    "|pre|section|summary|table|textarea|tr"
)
_SET_APART = {"td": "\t", "th": "\t"} | dict.fromkeys(("button", "input", "select", "tspan"), " ")
_STRUCK = {"del", "s", "strike"}
_LABELS = {"a", "label", "span", "time"}
_KEEPS_SPACING = {"pre", "textarea", "listing", "plaintext", "xmp"}
_NEVER_TEXT = {"script", "style", "template", "iframe", "noembed", "rp", "annotation", "metadata"}
_NOT_SHOWN = {"noscript", "noframes", "rt", "title", "desc", "datalist", "audio", "video"}
_HIDING_STYLE = re.compile(r"(?i)(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)")
_FOR_SCREEN_READERS = re.compile(
    r"(?i)sr-only|visually-?hidden|screen-reader-text|clip: ?rect\([01]"
)
_NOTE_NUMBERS = r"\d{1,3}(?:[,–-] ?\d{1,3})*"
_SPACES = re.compile("[ \t\n\r\f]+")
_FURNITURE = "nav, footer, aside, [role=navigation], [role=contentinfo]"
_EMPTY_MOUNTS = ", ".join(
    f"{mount}:empty" for mount in ("#root", "#app", "#__next", "#__nuxt", "app-root")
)
_FRAMES = "frameset, iframe[src*='.pdf' i], embed[src*='.pdf' i], object[data*='.pdf' i]"
_PAID = r'(?i)"isAccessibleForFree"\s*:\s*"?false'
_CHALLENGES = (
    "#challenge-form, #challenge-running, #cf-challenge-running, #px-captcha, #anubis_challenge,"
    " .g-recaptcha, .h-captcha, .cf-turnstile, iframe[src*=captcha], iframe[src*=_Incapsula_]"
)


def read(source: str) -> Reading:
    page = LexborHTMLParser(source)
    title = _line(page.css_first("head > title, body > title")) or None
    text, hidden = _render(page.body)
    hidden_text = "\n".join(filter(None, [hidden, *_data_of(page)])) or None
    embeds = bool(page.css_first(_FRAMES))
    name = extractor("html", f"selectolax/{selectolax.__version__}")
    reading = Reading(name, text, title, hidden_text, walls.wall(_outline(page, title, text)))
    return reading.lacking("Its content is in frames, which were not archived." if embeds else None)


class _Place(NamedTuple):
    """What an element passes down to all that is in it."""

    hidden: bool = False
    keeps_spacing: bool = False


def _render(root: LexborNode | None) -> tuple[str, str]:
    """The shown and the hidden text under `root`. Pages nest too deeply for recursion."""
    shown: list[str] = []
    hidden: list[str] = []
    waiting: list[tuple[LexborNode | str, _Place]] = [(root, _Place())] if root else []
    while waiting:
        node, place = waiting.pop()
        if isinstance(node, str):
            (hidden if place.hidden else shown).append(node)
        elif node.is_text_node:
            text = node.text_content or ""
            _add(hidden if place.hidden else shown, text, place.keeps_spacing)
        elif not node.is_comment_node:
            waiting += reversed(list(_contents(node, place)))
    return _tidied(shown), _tidied(hidden)


def _add(pieces: list[str], text: str, keeps_spacing: bool) -> None:
    if not keeps_spacing:
        text = _SPACES.sub(" ", text)
        if not pieces or pieces[-1][-1] in " \t\n":
            text = text.lstrip(" ")
    if text:
        pieces.append(text)


def _contents(element: LexborNode, outer: _Place) -> Iterator[tuple[LexborNode | str, _Place]]:
    """An element's children, with the separators that it draws around them."""
    tag, attributes = element.tag or "", element.attributes
    if tag in _NEVER_TEXT:
        return
    hides = tag in _NOT_SHOWN or _is_hidden(element, attributes)
    place = _Place(outer.hidden or hides, outer.keeps_spacing or tag in _KEEPS_SPACING)
    if mark := _mark(element):
        yield mark, place
        return
    if label := attributes.get("alt") or (tag == "input" and attributes.get("value")):
        yield f"\n{label}\n", place._replace(hidden=True)
    if tag == "mfrac" and len(terms := list(element.iter())) == 2:
        yield from ((terms[0], place), ("/", place), (terms[1], place))
        return
    edge = "\n" if hides or _BLOCKS.fullmatch(tag) else _SET_APART.get(tag, '"' * (tag == "q"))
    if not edge and tag in _STRUCK and _line(element):
        edge = "~~"
    if edge and edge != "\t":
        yield edge, place
    child = element.first_child
    while child:
        yield child, place
        previous, child = child, child.next
        if child and _are_two_labels(previous, child):
            yield " ", place
    if edge:
        yield edge, place


def _is_hidden(element: LexborNode, attributes: dict[str, str | None]) -> bool:
    style = attributes.get("style") or ""
    if _FOR_SCREEN_READERS.search(f"{attributes.get('class')} {style}"):
        # A lone sign stays, because it may be all that parts the figures of a fraction.
        return any(map(str.isalpha, element.text()))
    return "hidden" in attributes or bool(_HIDING_STYLE.search(style))


def _are_two_labels(first: LexborNode, second: LexborNode) -> bool:
    """As in `<a>Ann Lee</a><time>May 5</time>`, which a style sheet sets apart."""
    if first.tag not in _LABELS or second.tag not in _LABELS:
        return False
    end, start = first.text()[-2:], second.text()[:1]
    if len(end) == 2 and end.isalpha() and end[1].islower():
        return start.isupper() or start.isdecimal()
    return end.isdecimal() and start.isupper()


def _mark(element: LexborNode) -> str | None:
    """A footnote's link as `[3]` and other raised figures as `³`, so that 10³ is never 103."""
    if element.tag == "a":
        return _note_link(element)
    parent = element.parent
    is_exponent = parent and parent.tag == "msup" and element.mem_id != next(parent.iter()).mem_id
    return _superscript(element) if element.tag == "sup" or is_exponent else None


def _note_link(link: LexborNode) -> str | None:
    """A number that clings to a word and links to a note is a mark, though only CSS raises it."""
    if not re.search(r"(?i)#.*(?:fn|ftn|note|ref|cite)", link.attributes.get("href") or ""):
        return None
    clings = link.prev and re.fullmatch(r"[^\s(\[]", link.prev.text()[-1:])
    return f"[{_line(link)}]" if clings and re.fullmatch(_NOTE_NUMBERS, _line(link)) else None


def _superscript(element: LexborNode) -> str | None:
    text, parent = element.text().strip(), element.parent
    before = element.prev.text()[-3:] if element.prev else ""
    if re.fullmatch("[a-z]", text) and re.search("[a-z]{3}$|[%.,]$", before):  # Not 2ⁿ or XIXe.
        return f"[{text}]"
    if re.fullmatch(r":\s*[\dp][\w\s.,–-]{0,20}", text):  # The pages that a footnote cites.
        return f"[{text}]"
    if re.fullmatch(f"{_NOTE_NUMBERS}|[a-z]", text) and (
        element.css_first("a[href]") or (parent and parent.tag == "a" and _line(parent) == text)
    ):
        return f"[{text}]"
    return raised(text) if re.fullmatch(r"[0-9+−–, -]+", text) else None


def _tidied(pieces: list[str]) -> str:
    lines = (line.rstrip() for line in "".join(pieces).split("\n"))
    return "\n".join(filter(None, lines))


def _line(element: LexborNode | None) -> str:
    return " ".join(element.text().split()) if element else ""


def _data_of(page: LexborHTMLParser) -> Iterator[str]:
    """Text that scripts and previews show: descriptions, JSON data and templates."""
    for meta in page.css("meta[name$=description], meta[property$=description]"):
        yield meta.attributes.get("content") or ""
    for script in page.css("script[type$=json]"):
        yield re.sub("<[^<>]*>", "", structured.unescaped_json(script.text()))
    yield from (_render(fragment)[0] for fragment in page.template_fragments())


def _outline(page: LexborHTMLParser, title: str | None, text: str) -> walls.Outline:
    """This takes the page apart, so it comes last."""
    signs = {
        "has_scripts": "script, iframe, meta[http-equiv=refresh i]",
        "awaits_script": _EMPTY_MOUNTS + ", meta[http-equiv=refresh i]",
        "has_password": "input[type=password i]",
        "has_challenge": _CHALLENGES,
    }
    found = {sign: bool(page.css_first(selector)) for sign, selector in signs.items()}
    # The selector `p ~ p ~ p` takes cubic time.
    found["has_article"] = len(page.css("article p")) >= 3
    found["is_paid"] = any(re.search(_PAID, data.text()) for data in page.css("script[type$=json]"))
    heading, without_script = _line(page.css_first("h1")), _line(page.css_first("noscript"))
    if len(text) < walls.LONGEST_WALL:
        for element in page.css(_FURNITURE):
            element.attrs["hidden"] = ""
        text = _render(page.body)[0]
    return walls.Outline(title or "", heading, text, without_script, **found)
