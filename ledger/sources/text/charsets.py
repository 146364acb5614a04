"""Decode text as a browser would, by the WHATWG Encoding and HTML standards."""

import codecs
import re
from typing import NamedTuple

import webencodings

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16le",
    codecs.BOM_UTF16_BE: "utf-16be",
}
# What browsers mean by these names is a superset of Python's codec of the same name.
_WIDER = {"shift_jis": "cp932", "euc-kr": "cp949", "gbk": "gb18030", "big5": "big5hkscs"}
# A declaration that could be read as ASCII cannot be in UTF-16.
_MISDECLARED = {"utf-16le": "utf-8", "utf-16be": "utf-8", "x-user-defined": "windows-1252"}
# The standard scans 1,024 bytes, and then restarts the parse at any later declaration.
_SCANNED_BYTES = 256 * 1024

_ATTRIBUTE = r"""[\s/]*+([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s>]*+)))?+"""
_MARKUP = (
    r"<!--(?:-?>|.*?(?:-->|\Z))"
    rf"|<meta(?=[\s/])(?P<meta>(?:{_ATTRIBUTE})*+)[\s/]*+>"
    rf"|</?[a-z][^\s>]*+(?:{_ATTRIBUTE})*+"
    r"|<[!/?][^>]*+"
)
_IN_CONTENT = r"""charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))"""
_XML_DECLARATION = rb"""<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)"""


class Decoded(NamedTuple):
    text: str
    doubt: str | None
    """Why the text may not be what its author wrote."""


def encoding_of(data: bytes, served_as: str, *, is_html: bool) -> str | None:
    """The encoding that a byte order mark, the server or the document declares, in that order."""
    for mark, name in _MARKS.items():
        if data.startswith(mark):
            return name
    if served := _known(served_as):
        return served
    own = (_in_meta(data[:_SCANNED_BYTES].decode("latin-1")) if is_html else None) or _in_xml(data)
    return own and _MISDECLARED.get(own, own)


def decode(data: bytes, served_as: str, *, is_html: bool = False) -> Decoded:
    declared = encoding_of(data, served_as, is_html=is_html)
    is_utf8 = _is_utf8(data)
    name = declared or ("utf-8" if is_utf8 else "windows-1252")
    codec = codecs.lookup(_WIDER[name]) if name in _WIDER else webencodings.lookup(name).codec_info
    text = codec.decode(data, "replace")[0].removeprefix("\ufeff")
    if name == "utf-8":
        wrong = not is_utf8
    elif name == "windows-1252":
        # Western text has an accent here and there. UTF-8 and other scripts have runs of them.
        wrong = (is_utf8 and not data.isascii()) or bool(re.search(rb"[\xc0-\xff]{4}", data))
        wrong = wrong or "\ufffd" in text
    else:
        wrong = "\ufffd" in text
    doubt = f"Some of it does not seem to be in {name}, and may be garbled." if wrong else None
    return Decoded(text, doubt)


def _is_utf8(data: bytes) -> bool:
    try:
        codecs.utf_8_decode(data, "strict", False)  # A character cut off at the end is no fault.
    except UnicodeDecodeError:
        return False
    return True


def _known(label: str) -> str | None:
    encoding = webencodings.lookup(label)
    return str(encoding.name) if encoding else None


def _in_xml(data: bytes) -> str | None:
    match = re.match(_XML_DECLARATION, data[:200])
    return _known(match[1].decode()) if match else None


def _in_meta(source: str) -> str | None:
    """The HTML standard's "prescan a byte stream to determine its encoding"."""
    for markup in re.finditer(_MARKUP, source.lower(), re.ASCII | re.DOTALL):
        attributes: dict[str, str] = {}
        for name, *spellings in re.findall(_ATTRIBUTE, markup["meta"] or "", re.ASCII):
            attributes.setdefault(name, "".join(spellings))
        label = attributes.get("charset")
        if label is None and attributes.get("http-equiv") == "content-type":
            match = re.search(_IN_CONTENT, attributes.get("content", ""))
            label = match and "".join(match.groups(""))
        if label and (name := _known(label)):
            return name
    return None
