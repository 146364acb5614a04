"""Edit TOML, keeping its comments and its layout.

To tomlkit, a comment above a table belongs to the table before it. So a new table goes at the end
of the text, and a table is emptied before its header is cut, which leaves every comment in place.
"""

import re
import tomllib
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from ledger.hooks.wiring.document import Document, Keys


class TomlDocument(Document):
    def _parse(self, text: str) -> dict[str, Any]:
        return tomllib.loads(text)

    def _with(self, keys: Keys, value: Any) -> str:
        if isinstance(value, dict):
            tables = reduce(lambda inner, key: {str(key): inner}, reversed(keys), value)
            gap = "\n" if self.text.endswith("\n") else "\n\n" if self.text else ""
            longer = self.text + gap + tomlkit.dumps(tables)
            with suppress(tomllib.TOMLDecodeError):  # An inline table cannot be continued.
                tomllib.loads(longer)
                return longer
        document = tomlkit.parse(self.text)
        _table(document, keys[:-1])[keys[-1]] = _inline(value)
        return document.as_string()

    def _without(self, keys: Keys) -> str:
        document = tomlkit.parse(self.text)
        _empty(_table(document, keys[:-1]), keys[-1])
        name = r"\s*\.\s*".join(rf"[\"']?{re.escape(str(key))}[\"']?" for key in keys)
        header = rf"(?m)(^\n)?^[ \t]*\[\s*{name}\s*(\.[^\]\n]+)?\][ \t]*(\r?\n|\Z|(?=#))"
        return re.sub(header, "", document.as_string())

    def _is_owners(self, keys: Keys) -> bool:
        return True  # The parents of our table are implied, and vanish with it.


def _table(document: Any, keys: Keys) -> Any:
    return reduce(getitem, keys, document)


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(inner) for key, inner in value.items()})
    return table


def _empty(parent: Any, key: str | int) -> None:
    value = parent[key]
    if isinstance(value, dict) and not isinstance(value, InlineTable):
        for inner in list(value):
            _empty(value, inner)
    else:
        del parent[key]
