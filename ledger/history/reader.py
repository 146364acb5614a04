"""What the readers of all formats share: records come in, and whole turns of events go out."""

import heapq
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, NamedTuple

from ledger import clock
from ledger.clients.client import Data
from ledger.escaping import storable
from ledger.models.turns import (
    Agent,
    Command,
    CommandEnd,
    CommandStart,
    EditEnd,
    Event,
    Outcome,
    Prompt,
    PromptKind,
    Step,
    Stop,
    Task,
    ToolUse,
)
from ledger.models.workspaces import ChangeKind
from ledger.runs.recording import HEAD_BYTES, TAIL_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_RECORD_BYTES = 24 << 20
"""For one line, or for a file that is one JSON document."""
MAX_TURN_EVENTS = 20_000
MAX_TURN_CHARACTERS = 24_000_000
"""Of the commands and their output in one turn, which is held until it has ended."""

UNSEEN_WORK = "(work that the transcript does not show)"
"""The name of the tool that stands for a subagent, a script or a command of the person's."""


class Call(NamedTuple):
    """A call of a tool, in the client's own terms."""

    name: str
    given: Data
    response: Data = Data(None)


@dataclass
class Turn:
    """From one prompt to the next. Its first event is the `Prompt`."""

    key: str
    """The same wherever and whenever this turn is read."""
    events: list[Event]
    gaps: list[str] = field(default_factory=list)
    """What of it could not be read."""
    until: str = ""
    """When the next turn began, if one has."""
    calls: dict[int, Call] = field(default_factory=dict)
    """What each event was read from, by its `id()`, if the reader `keeps_calls`."""

    @property
    def stop(self) -> Event | None:
        return next((event for event in self.events if isinstance(event.step, Stop)), None)


class Reader:
    """Reads one conversation. A subclass takes each record, and calls the methods below `read`."""

    client: ClassVar[str]
    keeps_calls = False

    def __init__(self, path: Path, subagents: Sequence[Path] = ()) -> None:
        self.path, self.subagents = path, subagents
        self.problems: dict[tuple[Path, str], None] = {}
        """Each file that was read only in part, with the reason."""
        self.conversation, self.project, self.cwd = path.name.partition(".")[0], "", ""
        status = path.stat()
        self.size = status.st_size
        self.at = clock.timestamp(datetime.fromtimestamp(status.st_mtime, UTC))
        self.is_subagent = False
        """Whether the record in hand is a subagent's."""
        self._running: dict[str, tuple[Command, Call]] = {}
        self._handles: dict[str, tuple[str, list[str]]] = {}
        """The call and the output so far of each running command, by the client's name for it."""
        self._turn: Turn | None = None
        self._ended: list[Turn] = []
        self._closing: tuple[int, Event] | None = None
        self._characters = 0

    @staticmethod
    def recognises(record: Data) -> bool:
        """Whether one of a file's first records shows it to be of this format."""
        raise NotImplementedError

    def turns(self) -> Iterator[Turn]:
        parts = [self._timed(path) for path in (self.path, *self.subagents)]
        for _, path, record in heapq.merge(*parts, key=lambda each: each[0]):
            if record is not None:
                self.is_subagent = path != self.path
                self.set_time(record["timestamp"].text)
                self.read(record)
            while self._ended:
                yield self._ended.pop(0)
        self.finish()
        self._end_turn(until="")
        yield from self._ended

    def _timed(self, path: Path) -> Iterator[tuple[str, Path, Data | None]]:
        """A subagent's file is open only from its first record's time to its last."""
        time = ""
        if path != self.path:
            time = next((it for r in first_records(path) if (it := r["timestamp"].text)), "")
            yield time, path, None
        for record in records(path):
            if isinstance(record, str):
                self.leave_out(record, path)
            else:
                time = max(time, record["timestamp"].text)
                yield time, path, record

    def read(self, record: Data) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """The last record has been read."""

    def set_time(self, text: str) -> None:
        with suppress(ValueError, OverflowError):
            if text and (moment := clock.parse(text)).year >= 2000:
                self.at = clock.timestamp(moment)

    def move_to(self, folder: str) -> None:
        """The first folder is the project's."""
        if folder and folder != self.cwd and (place := self.place(folder)):
            self.cwd, self.project = place, self.project or place

    def place(self, path: str) -> str:
        """An absolute path of this system, or nothing if there is no telling where it is."""
        if os.sep == "/" and re.match(r"[A-Za-z]:[\\/]", path):
            path = "/" + path.replace("\\", "/")
        path = os.path.normpath(os.path.join(self.cwd, storable(path[:4096]).replace("\0", "")))
        return path if path.startswith(os.sep) or os.path.isabs(path) else ""

    def prompt(self, prompt_id: str, kind: PromptKind = "person", call: Call | None = None) -> None:
        """A real UUID names the turn alone, so that a fork of a conversation does not repeat it."""
        self._end_turn(until=self.at)
        is_unique = re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", prompt_id)
        key = prompt_id if is_unique else f"{self.conversation} {prompt_id or self.at}"
        self._turn, self._characters = Turn(key, []), 0
        self._add(Prompt(kind), call)

    def say(self, message: str | None) -> None:
        """The turn's closing message so far. None takes it back, as the agent goes on working."""
        if self._turn and not self.is_subagent:
            stop = self._event(Stop(message))
            self._closing = None if message is None else (len(self._turn.events), stop)

    def command(self, call_id: str, line: str, folder: str, outcome: Outcome, call: Call) -> None:
        """A command has ended, or has gone to the background until more is told."""
        command = Command(line, self.place(folder), call_id or f"{self.at} {self._characters}")
        self._add(CommandStart(command))
        self._running[command.call_id] = (command, call)
        if not outcome.background:
            self.ended(command.call_id, outcome)
        elif outcome.handle:
            self._handles[outcome.handle] = command.call_id, [outcome.output]

    def go_on(self, handle: str, more: Outcome | None) -> None:
        """More is told of a command that was still running."""
        if more and handle in self._handles:
            call_id, outputs = self._handles[handle]
            outputs.append(more.output)
            if not more.background:
                self.ended(call_id, more._replace(output="".join(self._handles.pop(handle)[1])))

    def ended(self, call_id: str, outcome: Outcome) -> None:
        if call_id not in self._running:
            return
        (command, call), output = self._running.pop(call_id), outcome.output
        if len(output) > HEAD_BYTES + TAIL_BYTES:
            output = f"{output[:HEAD_BYTES]}\n[output truncated]\n{output[-TAIL_BYTES:]}"
        self._characters += len(output) + len(command.line)
        self._add(CommandEnd(command, outcome._replace(output=output, handle="")), call)

    def edit(self, changes: Mapping[str, ChangeKind], call: Call) -> None:
        placed = {self.place(path): kind for path, kind in changes.items() if path}
        if placed and "" not in placed:
            self._add(EditEnd(tuple(placed), tuple(placed.values())), call)
        else:
            self.use(UNSEEN_WORK, call)

    def use(self, tool: str, call: Call | None = None) -> None:
        self._add(ToolUse(tool[:200]), call)

    def leave_out(self, reason: str, path: Path | None = None) -> None:
        self.problems[path or self.path, reason] = None
        if self._turn and reason not in self._turn.gaps:
            self._turn.gaps.append(reason)

    def _event(self, step: Step) -> Event:
        conversation = storable(self.conversation[:200]).replace("\0", "")
        agent = Agent(self.client, conversation, self.cwd, self.project, self.is_subagent)
        return Event(agent, step, self.at)

    def _add(self, step: Step, call: Call | None = None) -> None:
        if not (turn := self._turn):
            return
        if len(turn.events) >= MAX_TURN_EVENTS or self._characters > MAX_TURN_CHARACTERS:
            self.leave_out("A turn is past the limit on its steps or their output.")
            return
        turn.events.append(self._event(step))
        if call and self.keeps_calls:
            turn.calls[id(turn.events[-1])] = call

    def _end_turn(self, until: str) -> None:
        if not (turn := self._turn):
            return
        at, stop = self._closing or (len(turn.events), None)
        later, turn.events[at:] = turn.events[at:], []
        is_awaited = {e.step.command.call_id for e in later if isinstance(e.step, CommandStart)}
        now, self.at = self.at, stop.at if stop else self.at
        for call_id in [each for each in self._running if each not in is_awaited]:
            self.ended(call_id, Outcome("", background=True))
        self.at = now
        if stop and isinstance(stop.step, Stop):
            tasks = (Task("", is_agent=True),) if any(e.agent.is_subagent for e in later) else ()
            turn.events.append(stop._replace(step=stop.step._replace(tasks=tasks)))
        turn.events += later
        turn.until, self._turn, self._closing = until, None, None
        self._running.clear()
        self._handles.clear()
        if turn.events[1:]:  # A command of the client's own, such as /clear, is no turn.
            self._ended.append(turn)


def records(path: Path) -> Iterator[Data | str]:
    """The JSON objects on a file's lines, or the one that it is. A string says what was not."""
    try:
        with _opened(path) as file:
            line = file.readline(MAX_RECORD_BYTES)
            if line.strip(b"\xef\xbb\xbf \t\r\n") == b"{":
                line += file.read(MAX_RECORD_BYTES)
                yield _parsed(line, "It is not whole JSON.")
                return
            while line:
                if not line.isspace():
                    yield _parsed(line, "A line is not whole JSON.")
                while len(line) >= MAX_RECORD_BYTES and not line.endswith(b"\n"):
                    line = file.readline(MAX_RECORD_BYTES)
                line = file.readline(MAX_RECORD_BYTES)
    except (OSError, EOFError, zstd.ZstdError):
        yield "It cannot be read to its end."


def first_records(path: Path, count: int = 50) -> Iterator[Data]:
    found = (record for record, _ in zip(records(path), range(count), strict=False))
    return (record for record in found if isinstance(record, Data))


def _opened(path: Path) -> zstd.ZstdFile | BinaryIO:
    return zstd.ZstdFile(path) if path.suffix == ".zst" else path.open("rb", 1 << 18)


def _parsed(data: bytes, fault: str) -> Data | str:
    if len(data) >= MAX_RECORD_BYTES:
        return f"A record is over {MAX_RECORD_BYTES >> 20} MiB."
    try:
        # Lists of token numbers can be most of a long document, and take ten times their size.
        return Data(json.loads(data, object_hook=_without_metrics if data[1 << 20 :] else None))
    except UnicodeDecodeError:
        return "It is not UTF-8 text."
    except (ValueError, RecursionError):
        return fault


def _without_metrics(record: dict[str, Any]) -> dict[str, Any]:
    record.pop("metrics", None)
    return record


def text_of(content: Data) -> str:
    """A string, or the text of a list of parts."""
    return content.text or "\n".join(filter(None, (part["text"].text for part in content)))
