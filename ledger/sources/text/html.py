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
_SET_APART = {"td": "\t", "th": "\t", "button": " ", "input": " ", "select": " ", "tspan": " "}
_KEEPS_SPACING = {"pre", "textarea", "listing", "plaintext", "xmp"}
_NEVER_TEXT = {"script", "style", "template", "iframe", "noembed", "rp", "annotation", "metadata"}
_NOT_SHOWN = {"noscript", "noframes", "rt", "title", "desc", "datalist"}
_HIDING_STYLE = re.compile(r"(?i)(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)")
_SPACES = re.compile("[ \t\n\r\f]+")
_FURNITURE = "nav, footer, aside, [role=navigation], [role=contentinfo]"
_EMPTY_MOUNTS = ", ".join(
    f"{mount}:empty" for mount in ("#root", "#app", "#__next", "#__nuxt", "app-root")
)
_CHALLENGES = (
    "#challenge-form, #challenge-running, #cf-challenge-running, #px-captcha, #anubis_challenge,"
    " .g-recaptcha, .h-captcha, .cf-turnstile, iframe[src*=captcha], iframe[src*=_Incapsula_]"
)


def read(source: str) -> Reading:
    page = LexborHTMLParser(source)
    title = _line(page.css_first("head > title, body > title")) or None
    text, hidden = _render(page.body)
    hidden_text = "\n".join(filter(None, [hidden, *_data_of(page)])) or None
    embeds = bool(page.css_first("frameset"))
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
    hides = (
        tag in _NOT_SHOWN
        or "hidden" in attributes
        or bool(_HIDING_STYLE.search(attributes.get("style") or ""))
    )
    place = _Place(outer.hidden or hides, outer.keeps_spacing or tag in _KEEPS_SPACING)
    if tag == "sup" and (mark := _superscript(element)):
        yield mark, place
        return
    if label := attributes.get("alt") or (tag == "input" and attributes.get("value")):
        yield f"\n{label}\n", place._replace(hidden=True)
    edge = "\n" if hides or _BLOCKS.fullmatch(tag) else _SET_APART.get(tag, '"' * (tag == "q"))
    if edge and edge != "\t":
        yield edge, place
    child = element.first_child
    while child:
        yield child, place
        child = child.next
    if edge:
        yield edge, place


def _superscript(element: LexborNode) -> str | None:
    """A footnote's link as `[3]` and other raised figures as `³`, so that 10³ is never 103."""
    text, parent = element.text().strip(), element.parent
    if re.fullmatch(r"\d{1,3}(?:[,–-] ?\d{1,3})*|[a-z]", text) and (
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
        "has_article": "article p ~ p ~ p",
    }
    found = {sign: bool(page.css_first(selector)) for sign, selector in signs.items()}
    heading, without_script = _line(page.css_first("h1")), _line(page.css_first("noscript"))
    if len(text) < walls.LONGEST_WALL:
        for element in page.css(_FURNITURE):
            element.attrs["hidden"] = ""
        text = _render(page.body)[0]
    return walls.Outline(title or "", heading, text, without_script, **found)
