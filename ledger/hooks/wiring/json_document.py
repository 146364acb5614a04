"""Edit JSON that may have comments and trailing commas, by splicing its text.

Comments and trailing commas are blanked out in a copy of the same length. The standard parser
reads that copy, and its offsets hold for the original.
"""

import json
import re
from typing import Any, NamedTuple

from ledger.hooks.wiring.document import Document, Keys

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*(?s:.*?)\*/")
_STRING_OR_LAST_COMMA = re.compile(rf"({_STRING}|[\[{{]\s*,)|,(?=\s*[\]}}])")
_BETWEEN = re.compile(r"[\s,:]*")
_COMMA = re.compile(r"\s*,")


class _Item(NamedTuple):
    """A member of an object or a list, by its offsets."""

    key: str | int
    start: int
    value: int
    end: int


class JsonDocument(Document):
    def _load(self, text: str) -> None:
        if not _blank(_STRING_OR_COMMENT, text).strip():
            text = f"{text.rstrip()}\n{{}}\n".lstrip()
        super()._load(text)

    def _parse(self, text: str) -> dict[str, Any]:
        self._code = _blank(_STRING_OR_COMMENT, text)
        self._strict = _blank(_STRING_OR_LAST_COMMA, self._code)
        data = json.loads(self._strict)
        if not isinstance(data, dict):
            raise ValueError("it does not hold a JSON object")
        return data

    def _with(self, keys: Keys, value: Any) -> str:
        parent = self._find(keys[:-1])
        items = self._items(parent)
        if old := _named(items, keys[-1]):
            # Whatever is replaced here is short, or null.
            return self.text[: old.value] + json.dumps(value) + self.text[old.end :]
        label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
        if not items:
            return self._with_first(parent, label, value)
        text, last = self.text, items[-1]
        if "\n" not in text[parent.value : last.start]:
            return f"{text[: last.end]}, {label}{json.dumps(value)}{text[last.end :]}"
        member = self._lines(label, value, self._indent_at(last.start))
        end = len(text[: parent.end - 1].rstrip())
        if _COMMA.match(self._code, last.end):
            return f"{text[:end]}{member},{text[end:]}"
        return f"{text[: last.end]},{text[last.end : end]}{member}{text[end:]}"

    def _with_first(self, parent: _Item, label: str, value: Any) -> str:
        indent, close = self._indent_at(parent.start), parent.end - 1
        member = self._lines(label, value, indent + self._indent_step())
        return f"{self.text[:close].rstrip()}{member}\n{indent}{self.text[close:]}"

    def _without(self, keys: Keys) -> str:
        parent, item = self._find(keys[:-1]), self._find(keys)
        items, text = self._items(parent), self.text
        before, after = text[: item.start], text[item.end :]
        if own := _COMMA.match(self._code, item.end):
            after = text[item.end : own.end() - 1] + text[own.end() :]
        elif len(items) > 1:
            comma = self._code.index(",", items[-2].end)
            before = text[:comma] + text[comma + 1 : item.start]
        before = before.rstrip(" \t")
        if re.match(r"[ \t]*\r?\n", after):
            before = before.removesuffix("\n").removesuffix("\r")
        inside = before[parent.value + 1 :] + after[: parent.end - 1 - len(text)]
        if not inside.strip():
            return text[: parent.value + 1] + text[parent.end - 1 :]
        return before + after

    def _is_owners(self, keys: Keys) -> bool:
        item = self._find(keys)
        return self.text[item.start : item.end] != self._code[item.start : item.end]

    def _find(self, keys: Keys) -> _Item:
        start = self._strict.index("{")
        item = _Item("", start, start, len(self._strict.rstrip()))
        for key in keys:
            found = _named(self._items(item), key)
            if not found:
                raise KeyError(key)
            item = found
        return item

    def _items(self, parent: _Item) -> list[_Item]:
        decode, strict = json.JSONDecoder().raw_decode, self._strict
        items: list[_Item] = []
        end = parent.value + 1
        while (start := self._skip(end)) < parent.end - 1:
            key, end = decode(strict, start) if strict[parent.value] == "{" else (len(items), start)
            value = self._skip(end)
            end = decode(strict, value)[1]
            items.append(_Item(key, start, value, end))
        return items

    def _skip(self, offset: int) -> int:
        between = _BETWEEN.match(self._strict, offset)
        return between.end() if between else offset

    def _lines(self, label: str, value: Any, indent: str) -> str:
        member = f"\n{label}{json.dumps(value, indent=self._indent_step())}"
        return member.replace("\n", f"\n{indent}")

    def _indent_at(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line.removesuffix(line.lstrip(" \t"))

    def _indent_step(self) -> str:
        first = re.search(r'^[ \t]+(?=")', self.text, re.MULTILINE)
        return first[0] if first else "  "


def _named(items: list[_Item], key: str | int) -> _Item | None:
    """Of two members with one name, parsers keep the last."""
    return next((item for item in reversed(items) if item.key == key), None)


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of each match, unless it is the pattern's first group."""
    return pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
