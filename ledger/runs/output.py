"""A command's output: how it is held, and which part of it is whose."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ledger import masking, regex
from ledger.escaping import storable
from ledger.masking import Masker
from ledger.runs import commands
from ledger.runs.plan import Marker, Route

HEAD_BYTES = 256 << 10
TAIL_BYTES = 768 << 10

_MAX_LINE = 2000
_COLOURS = regex.deferred(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|\(B)")
# What turbo, pnpm and bun, mise and concurrently, and docker put before each line of a task.
_PREFIX = regex.deferred(
    r"^(?:(?P<name>[^\s:]+:\S+:|\S+ [\w:-]+:|\[[^\]\s]+\]|[\w.-]+ +\|)(?: |$)"
    r"|(?P<layer>#\d+) [\d.]+ )(?P<rest>.*)",
    re.MULTILINE,
)
_CLIENT_CUT = regex.deferred(r"(?i)\b(lines|tokens|chars|characters) truncated|output truncated")
_KEEP_ALL = ("cat", "tee", "get-content", "out-string", "tee-object")
_SEARCHES = ("grep", "egrep", "rg", "select-string", "findstr")
_PICK_LINES = ("sort", "uniq", "wc", "cut", "tr", "xcpretty", ">")


class Output:
    """Takes any amount of output, and holds its start and its end."""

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

    def text(self, masker: Masker | None = None) -> str:
        """What is held; with a `masker`, as it is stored."""
        parts = [self._head, self._tail] if self.is_cut else [self._head + self._tail]
        texts = [part.decode("utf-8", "replace") for part in parts]
        if masker:
            texts = [storable(masker(text)) for text in texts]
        if masker and self.is_cut:
            # The cut may have split a secret, whose halves are no longer recognised.
            texts = [texts[0][: -masking.CONTEXT], texts[1][masking.CONTEXT :]]
        left_out = self._dropped + (2 * masking.CONTEXT if masker else 0)
        return f"\n[about {left_out:,} bytes left out]\n".join(texts)


def plain(output: str) -> str:
    """Without colours, with `\\n` line ends, and with very long lines cut short."""
    lines = _COLOURS.sub("", output).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return "\n".join(line[:_MAX_LINE].rstrip(" ") for line in lines)


def is_cut_by_client(output: str) -> bool:
    """Agent clients cut long output, with a remark or at about 30,000 characters."""
    return bool(_CLIENT_CUT.search(output)) or 29_000 <= len(output) <= 30_100


def streams(text: str, depth: int = 2) -> list[str]:
    """The text, and then the lines of each task that a runner marked with a prefix.

    Readers match from the start of a line, so no line is read twice. What only looks like a
    prefix, such as `test result:`, leaves lines that mean nothing to them.
    """
    groups: dict[str, list[str]] = {}
    for line in _PREFIX.finditer(text) if depth else ():
        groups.setdefault(line["name"] or line["layer"], []).append(line["rest"] + "\n")
    tasks = [lines for name, lines in groups.items() if len(lines) > 1 and not _is_level(name)]
    return [text, *(s for lines in tasks[:300] for s in streams("".join(lines), depth - 1))]


def _is_level(prefix: str) -> bool:
    return prefix.upper() in ("[INFO]", "[WARN]", "[WARNING]", "[ERROR]", "[DEBUG]")


class Sections:
    """The output, divided at the lines that the command's own `echo` steps printed."""

    def __init__(self, text: str, markers: Sequence[Marker]) -> None:
        self.whole = text
        self.found: dict[Marker, re.Match[str]] = {}
        for pattern in {marker.pattern for marker in markers}:
            alike = [marker for marker in markers if marker.pattern == pattern]
            lines = list(re.finditer(pattern, text, re.MULTILINE))
            if len(lines) == len(alike):
                self.found.update(zip(alike, lines, strict=True))
        self.found = dict(sorted(self.found.items()))
        starts = [line.start() for line in self.found.values()]
        if starts != sorted(starts):
            self.found = {}

    def number(self, position: int) -> int:
        """The section in which the step at that position printed."""
        return sum(marker.position < position for marker in self.found)

    def text(self, position: int) -> str:
        lines, number = list(self.found.values()), self.number(position)
        start = lines[number - 1].end() + 1 if number else 0
        return self.whole[start : lines[number].start() if number < len(lines) else None]


class View(NamedTuple):
    """How much of what a step printed is in the output."""

    all: bool = True
    end: bool = True
    """Its last lines are there or, behind `grep`, those that would show a failure."""
    failures: bool = True
    """Every line that would show a failure is there."""
    unaltered: bool = True


NOTHING_SURE = View(False, False, False)


def view_of(route: Route, text: str, failure_line: str = "") -> View:
    """What is left of a step's output in `text`, after the filters of its `route`."""
    view, lines = View(), len(text.strip().splitlines())
    for words in reversed(route.filters):
        name = commands.program(words[0])
        if limit := _line_limit(name, words):
            # Clients trim blank lines, so a few more may have come through than are there.
            if not (view.all and (lines < limit[1] - 2 or not lines)):
                view = View(False, view.end and limit[0] == "tail", False, view.unaltered)
        elif name in _SEARCHES:
            keeps = _keeps(words, failure_line)
            view = View(False, view.end and keeps, view.failures and keeps, view.unaltered)
        elif name not in _KEEP_ALL:
            picks = name in _PICK_LINES or (words[:2] == ["sed", "-n"] and "s/" not in words[-1])
            view = NOTHING_SURE._replace(unaltered=view.unaltered and picks)
    return view._replace(all=False) if route.errors == "hidden" else view


def _line_limit(name: str, words: list[str]) -> tuple[str, int] | None:
    """For `head` or `tail`: which it is, and how many lines it lets through; 0 if not known."""
    options = " ".join(words[1:]).lower()
    if name in ("select-object", "select"):
        name = "tail" if "-last" in options else "head"
    if name not in ("head", "tail"):
        return None
    number = re.fullmatch(r"(?:-n ?|--lines[= ]|-last |-first |-)(\d{1,9})", options)
    return name, int(number[1]) if number else 0 if options else 10


def _keeps(words: list[str], line: str) -> bool:
    """Whether a search lets `line` through. Only plain words, or alternatives of them, are read."""
    flags = "".join(word[1:] for word in words[1:] if word.startswith("-"))
    operands = [word for word in words[1:] if not word.startswith("-") and not word.isdigit()]
    if not line or len(operands) != 1 or not re.fullmatch(r"[EivABC\d]*", flags):
        return False
    pattern = operands[0].lower() if "i" in flags else operands[0]
    line = line.lower() if "i" in flags else line
    if words[0] == "grep" and "E" not in flags:
        pattern = pattern.replace("|", "\0").replace("\\\0", "|")
    if grouped := re.fullmatch(r"(\^?)\((.*)\)", pattern):
        pattern = "|".join(grouped[1] + part for part in grouped[2].split("|"))
    parts = pattern.replace("\\?", "?").split("|")
    matches = any(line.startswith(p[1:]) if p[:1] == "^" else p in line for p in parts)
    if "v" not in flags:
        return matches
    return not matches and all(re.fullmatch(r"\^?[\w :=?-]+", part) for part in parts)
