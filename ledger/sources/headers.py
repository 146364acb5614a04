"""A response's header fields, and what a browser makes of them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from email.message import Message

UNKNOWN_TYPE = "application/octet-stream"

_COOKIE_FIELDS = ("set-cookie", "set-cookie2", "cookie")


class Headers:
    def __init__(self, fields: Iterable[tuple[bytes, bytes]]) -> None:
        self._fields = [(name.decode("latin-1"), value) for name, value in fields]

    @classmethod
    def stored(cls, pairs: str | None) -> Headers:
        """The headers in a `response_headers` column."""
        return cls((name.encode(), value.encode()) for name, value in json.loads(pairs or "[]"))

    def raw(self, name: str) -> bytes:
        """The first field called `name`, which is in lower case; empty if there is none."""
        return next((value for key, value in self._fields if key.lower() == name), b"")

    def values(self, name: str) -> list[str]:
        return [_text(value) for key, value in self._fields if key.lower() == name]

    @property
    def media_type(self) -> str:
        return self._content_type.partition(";")[0].strip().lower()[:100] or UNKNOWN_TYPE

    @property
    def charset(self) -> str:
        match = re.search(r""";\s*charset\s*=\s*["']?([\w.:-]{1,40})""", self._content_type, re.I)
        return match[1].lower() if match else ""

    @property
    def _content_type(self) -> str:
        return ["", *self.values("content-type")][-1]

    def without_cookies(self) -> list[tuple[str, str]]:
        """Every field as text, in order. A cookie keeps only its name."""
        return [
            (name, _cookie_name(_text(value)) if name.lower() in _COOKIE_FIELDS else _text(value))
            for name, value in self._fields
        ]

    def info(self) -> Message:
        """The view of a response that `http.cookiejar` asks for."""
        from email.message import Message

        message = Message()
        for name, value in self._fields:
            message[name] = value.decode("latin-1")
        return message


def _text(value: bytes) -> str:
    try:
        return value.decode("utf-8")
    except UnicodeDecodeError:
        return value.decode("latin-1")


def _cookie_name(cookie: str) -> str:
    name = re.match("[^=;]*=", cookie)
    return f"{name[0] if name else ''}[withheld]"
