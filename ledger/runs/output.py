"""A command's output as it is kept: its start and its end, with secrets masked."""

import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote

from ledger.escaping import storable

HEAD_BYTES = 256 << 10
TAIL_BYTES = 768 << 10
MASK = "***"
MIN_SECRET_LENGTH = 6

_SECRET_NAME = (
    r"(?i)token|secret|passw|passphrase|credential|(api|access|account|private)_?key|cookie"
    r"|authorization|(^|[_-])(key|(ssh|db)?pass|pwd(?<!^pwd)|pat|auth(?!_sock)|dsn|webhook)($|[_-])"
)
# What leads up to a value: `NAME=`, also in a URL or a connection string; `--name `; a header.
_SETTING = (
    r"(?<![\w-])([\w-]++)"
    r"(?:=|(?:(?<=token)|(?<=password)|(?<=secret)|(?<=-key)) +|: +(?:(?:Basic|Bearer|token) +)?)"
)
# A value may or may not end at a separator.
_VALUES = (r"""'[^']*'|"[^"]*"|[^\s'"]+""", r"""[^\s'";&]+""")
# A URL's password, a token in the place of its user, and a bearer token.
_CREDENTIALS = (r"://[^/\s:@]*:([^/\s]+)@", r"://([^/\s:@]{16,})[:@]", r"\bBearer ([\w.~+/=-]+)")


class Mask:
    """Hides the values of variables and options that are named like secrets, in text to store."""

    def __init__(self, environment: Mapping[str, str], command: str, more: Iterable[str] = ()):
        # The line of `sh -c` is quoted once more than its shell will see it.
        text = "\n".join([command, command.replace("'\"'\"'", "'"), *environment.values()])
        values = [value for name, value in environment.items() if re.search(_SECRET_NAME, name)]
        values += _secret_settings(text)
        in_urls = [found for pattern in _CREDENTIALS for found in re.findall(pattern, text)]
        values += [*in_urls, *map(unquote, in_urls)]
        # A terminal changes line ends, so each line of a long key is a secret of its own.
        lines = {line.strip() for value in (*values, *more) for line in value.splitlines()}
        secrets = (line for line in lines if len(line) >= MIN_SECRET_LENGTH)
        self._secrets = sorted(secrets, key=len, reverse=True)

    @property
    def longest(self) -> int:
        return len(self._secrets[0]) if self._secrets else 0

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return storable(text)


def _secret_settings(text: str) -> Iterator[str]:
    for setting in re.finditer(_SETTING, text):
        for pattern in _VALUES if re.search(_SECRET_NAME, setting[1]) else ():
            if value := re.compile(pattern).match(text, setting.end()):
                yield value[0].strip("'\"")


class Output:
    """Takes any amount of output, and holds a bounded part of it."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        room = HEAD_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if (excess := len(self._tail) - TAIL_BYTES) > 0:
            del self._tail[:excess]
            self._dropped += excess

    @property
    def is_cut(self) -> bool:
        return bool(self._dropped)

    def text(self, mask: Mask | None = None) -> str:
        hide, margin = (mask, mask.longest) if mask else (str, 0)
        if not self.is_cut:
            return hide((self._head + self._tail).decode("utf-8", "replace"))
        head, tail = (hide(part.decode("utf-8", "replace")) for part in (self._head, self._tail))
        # The cut may have split a secret, whose halves would no longer be recognised.
        head, tail = head[: len(head) - margin], tail[margin:]
        return f"{head}\n[about {self._dropped:,} bytes left out]\n{tail}"
