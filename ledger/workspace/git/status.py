"""Read `git status --porcelain`, whose lines are also what answers show."""

import codecs
import re
from typing import NamedTuple

from ledger.workspace import names

_LAST_PATH = re.compile(rb'"(?:[^"\\]|\\.)*"$|[^ ]+$')


class Status(NamedTuple):
    """Paths are relative to the repository's top, without a trailing slash."""

    lines: list[str]
    dirty: dict[str, str]
    """Each listed path's two status letters."""
    ignored: list[str]


def parse(output: bytes) -> Status:
    status = Status([], {}, [])
    for line in output.splitlines():
        # Git quotes a path that has a space, so the last word or quoted string is the new name.
        match = _LAST_PATH.search(line, 3) if line[3:4] == b'"' or b" " in line[3:] else None
        path = _unquote(match[0] if match else line[3:]).removesuffix("/")
        if line.startswith(b"!!"):
            status.ignored.append(path)
        else:
            status.lines.append(line.decode("ascii", "replace"))
            status.dirty[path] = line[:2].decode("ascii", "replace")
    return status


def _unquote(path: bytes) -> str:
    if path.startswith(b'"'):
        path = codecs.decode(path[1:-1], "unicode_escape").encode("latin-1")
    return names.to_text(path)
