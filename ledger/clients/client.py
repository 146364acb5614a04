"""What the ledger needs to know of an agent client, and the parts that clients have in common.

Payloads are read leniently: a field that is missing, or of another type, is empty.
"""

import json
import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Literal, NamedTuple

from ledger.models.turns import (
    SEND_BACK,
    Agent,
    Answer,
    Command,
    CommandEnd,
    CommandStart,
    EditEnd,
    EditStart,
    Event,
    Outcome,
    Prompt,
    PromptKind,
    Step,
    Stop,
    Task,
    ToolUse,
)

DEFAULT_TIMEOUT = 30
"""Seconds: the shortest time that any of the clients gives these hooks by default."""
STDIO = {"type": "stdio"}
OUTPUT_HEAD_BYTES = 1 << 20
OUTPUT_TAIL_BYTES = 1 << 20
TRANSCRIPT_TAIL_BYTES = 16 << 20
_SWITCHES = {"--enforce": "enforce", "--sources": "sources", "--all-tools": "all_tools"}


class Data:
    """A JSON value that another program wrote."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value: Any = value

    @classmethod
    def parse(cls, text: str | bytes) -> "Data":
        try:
            return cls(json.loads(text))
        except (ValueError, RecursionError):
            return cls(None)

    def __getitem__(self, key: str) -> "Data":
        return Data(self.value.get(key) if isinstance(self.value, dict) else None)

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def __iter__(self) -> Iterator["Data"]:
        return map(Data, self.value if isinstance(self.value, list) else ())

    def __bool__(self) -> bool:
        return bool(self.value)

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def number(self) -> int | None:
        return self.value if type(self.value) is int and abs(self.value) < 1 << 40 else None


class Options(NamedTuple):
    """The arguments of `evidence-ledger hook`, as `install` writes them and a hook reads them."""

    client: str = ""
    enforce: bool = False
    ledger: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    sources: bool = False
    all_tools: bool = False
    """The hooks are called after every tool. Those that release 0.2.0 installed are not."""

    @classmethod
    def parse(cls, arguments: list[str]) -> "Options":
        """Raises ValueError on bad usage, where a parser would exit 2 and so block the agent."""
        options, words = cls(), iter(arguments)
        for word in words:
            name, _, value = word.partition("=")
            if word in _SWITCHES:
                options = cls(**{**options._asdict(), _SWITCHES[word]: True})
            elif name == "--ledger":
                options = options._replace(ledger=value or next(words, ""))
            elif name == "--timeout":
                options = options._replace(timeout=float(value or next(words, "")))
            elif not options.client:
                options = options._replace(client=word)
            else:
                raise ValueError(word)
        if options.ledger == "" or not 0 < options.timeout <= 86_400:
            raise ValueError(arguments)
        return options

    def arguments(self) -> list[str]:
        """The inverse of `parse`."""
        words = [self.client, *(word for word in _SWITCHES if getattr(self, _SWITCHES[word]))]
        if self.ledger:
            words += ["--ledger", self.ledger]
        if self.timeout != DEFAULT_TIMEOUT:
            words += ["--timeout", f"{self.timeout:g}"]
        return words


class Places(NamedTuple):
    """The files in which a client keeps its servers and its hooks."""

    servers: Path
    hooks: Path | None = None


class Installed(NamedTuple):
    """Our hooks as they stand in one file, for `Client.obstacles`."""

    path: Path
    handlers: list[tuple[str | int, ...]]
    """The keys that lead to each of our handlers."""
    in_project: bool
    project: Path
    read: Callable[[Path], Data]
    """Reads a configuration file. One that is missing or broken is empty."""


class Client:
    """A client that speaks as Claude Code does. A subclass says where it differs."""

    name: ClassVar[str]
    next_step = "Restart it to load the change."

    # How it is configured.
    servers_key = "mcpServers"
    server_extras: ClassVar[Mapping[str, object]] = {}
    """Keys that the server's entry needs, beside its command."""
    server_environment_key = "env"
    hooks_layout: Literal["groups", "flat", "plugin"] = "groups"
    """`flat` has no groups of handlers around a matcher, and `plugin` is a JavaScript module."""
    uses_powershell = False
    """Whether on Windows it is PowerShell that reads a hook's command."""
    takes_arguments = False
    """Whether a hook can be a program and its `args`. Windows' shells differ in their quoting."""

    # What it sends.
    prompt_event = "UserPromptSubmit"
    before_tool_event = "PreToolUse"
    after_tool_event = "PostToolUse"
    failure_event = ""
    message_event = ""
    stop_event = "Stop"
    shell_tools: tuple[str, ...] = ("Bash",)
    poll_tools: tuple[str, ...] = ()
    """The tools that read a background command's output."""
    edit_tools: tuple[str, ...] = ()
    fetch_tools: tuple[str, ...] = ()
    """The tools that retrieve the page at their argument `url`."""
    conversation_fields: tuple[str, ...] = ("session_id",)
    """The first of these that is set names the conversation."""
    directory_fields: tuple[str, ...] = ("workdir",)
    project_variable = ""
    shell_variable = ""
    """A variable that it sets for the agent's commands."""
    environment: ClassVar[Mapping[str, str]] = {}
    """Variables that it always sets for a hook."""
    repeats_narration = False
    """Whether a message may begin with all that was said earlier in the turn."""
    send_back_decision = "block"

    def user_places(self) -> Places:
        raise NotImplementedError

    def project_places(self, top: Path) -> Places | None:
        return None

    def server_entry(self, words: list[str]) -> dict[str, object]:
        return {**self.server_extras, "command": words[0], "args": words[1:]}

    def timeout(self, seconds: float) -> int:
        """A timeout as its configuration writes it."""
        return round(seconds)

    def hook_events(self) -> dict[str, tuple[str, ...]]:
        """The events to install, each with the tools that matter to it, unless all do."""
        events = {
            self.prompt_event: (),
            self.before_tool_event: (*self.shell_tools, *self.edit_tools),
            self.after_tool_event: (),
            self.failure_event: (),
            self.message_event: (),
            self.stop_event: (),
        }
        return {name: tools for name, tools in events.items() if name}

    def obstacles(self, installed: Installed) -> Iterator[str]:
        """What in the client's own settings keeps it from running these hooks, with the cure."""
        yield from ()

    def is_own(self, payload: Data) -> bool:
        """False if another client, which loads this one's hooks, sent the event."""
        return "cursor_version" not in payload

    def sessions(self, folder: str) -> Iterator[tuple[float, str]]:
        """When each conversation that it ran in `folder` last wrote its transcript, and its id."""
        yield from ()

    def read(self, payload: Data, at: str) -> Event | None:
        """The event that a hook's payload tells of, or None if it means nothing to the ledger."""
        agent = self.agent(payload)
        step = self.step(payload, agent) if self.is_own(payload) else None
        if step is None:
            return None
        brings_results = isinstance(step, Prompt | CommandStart | Stop) or self.is_poll(payload)
        return Event(
            agent, step, at, partial(self.late_outcome, payload) if brings_results else None
        )

    def step(self, payload: Data, agent: Agent) -> Step | None:
        name = payload["hook_event_name"].text
        if name and name in (self.before_tool_event, self.after_tool_event, self.failure_event):
            return self._tool_step(name, payload, agent)
        if agent.is_subagent:  # Its prompt and last message are the middle of its parent's turn.
            return None
        if name == self.stop_event:
            is_continued, tasks = bool(payload["stop_hook_active"]), tuple(_tasks(payload))
            return Stop(self.message(payload), self.repeats_narration, is_continued, tasks)
        return Prompt(self.prompt_kind(payload)) if name == self.prompt_event else None

    def _tool_step(self, name: str, payload: Data, agent: Agent) -> Step | None:
        tool, given = payload["tool_name"].text, payload["tool_input"]
        if tool in self.shell_tools and not given["rerun"]:  # That gives a number, and no line.
            folder = os.path.join(agent.cwd, *(given[key].text for key in self.directory_fields))
            command = Command(given["command"].text, folder, payload["tool_use_id"].text)
            if name == self.before_tool_event:
                return CommandStart(command, self.early_handle(payload))
            return CommandEnd(command, self.outcome(payload))
        if tool in self.edit_tools:
            paths = tuple(os.path.join(agent.cwd, path) for path in self.edited_paths(payload))
            if name == self.before_tool_event:
                return EditStart(paths)
            # One that failed half-way, or whose paths cannot be read, may have written anything.
            return EditEnd(paths) if paths and not self.has_failed(payload) else ToolUse(tool)
        is_fetch = tool in self.fetch_tools and not self.has_failed(payload)
        url = given["url"].text if is_fetch else ""
        return None if name == self.before_tool_event else ToolUse(tool, url)

    def agent(self, payload: Data) -> Agent:
        named = (payload[field].text for field in self.conversation_fields)
        conversation = next(filter(None, named), "").encode(errors="replace").decode()
        project = os.environ.get(self.project_variable, "")
        return Agent(
            self.name, conversation, payload["cwd"].text, project, bool(payload["agent_id"])
        )

    def prompt_kind(self, payload: Data) -> PromptKind:
        prompt = payload["prompt"].text
        if prompt.lstrip().startswith("<task-notification>"):
            return "wake-up"
        return "continuation" if SEND_BACK in prompt else "person"

    def early_handle(self, payload: Data) -> str:
        """What the result of a command that is about to start can be found by, if anything."""
        return ""

    def outcome(self, payload: Data) -> Outcome:
        raise NotImplementedError

    def late_outcome(self, payload: Data, handle: str, was_recorded: bool) -> Outcome | None:
        """The result of an earlier command, if it can be had now. See `Ledger.collect_commands`."""
        return None

    def edited_paths(self, payload: Data) -> list[str]:
        """The files that an edit tool writes, absolute or from the agent's folder."""
        keys = ("file_path", "notebook_path", "filePath", "path")
        return [path for key in keys if (path := payload["tool_input"][key].text)]

    def has_failed(self, payload: Data) -> bool:
        """Whether a tool other than the shell did not do its work."""
        response = payload["tool_response"]
        is_refused = response["error"] or not 200 <= (response["code"].number or 200) < 300
        return bool(is_refused) or payload["hook_event_name"].text == self.failure_event

    def message(self, payload: Data) -> str | None:
        """The closing message, or None if the client does not tell it."""
        has_message = "last_assistant_message" in payload
        return payload["last_assistant_message"].text if has_message else None

    def reply(self, answer: Answer) -> dict[str, object]:
        """What the hook prints."""
        reply: dict[str, object] = {"systemMessage": answer.notice} if answer.notice else {}
        if answer.send_back:
            reply |= {"decision": self.send_back_decision, "reason": answer.send_back}
        if answer.reminder:
            specific = {"hookEventName": self.prompt_event, "additionalContext": answer.reminder}
            reply["hookSpecificOutput"] = specific
        return reply

    def is_poll(self, payload: Data) -> bool:
        return payload["tool_name"].text in self.poll_tools

    def unfinished(
        self, payload: Data, output: str, handle: str, was_recorded: bool
    ) -> Outcome | None:
        """A command that is still running when a turn ends is recorded as it stands, once."""
        is_due = payload["hook_event_name"].text == self.stop_event and not was_recorded
        return Outcome(output, background=True, handle=handle) if is_due else None

    def switched_off(
        self, installed: Installed, *more: Path, key: tuple[str, ...], off: bool
    ) -> Iterator[str]:
        """Names the settings file that switches hooks off, if the last one to have a say does."""
        scopes = (self.user_places(), self.project_places(installed.project))
        for path in reversed([*(scope.hooks for scope in scopes if scope and scope.hooks), *more]):
            setting = installed.read(path)
            for name in key:
                setting = setting[name]
            if setting.value is off:
                yield f"{'.'.join(key)} in {path} switches all hooks off. Remove it."
            if setting.value is not None:
                return


def _tasks(payload: Data) -> Iterator[Task]:
    for task in payload["background_tasks"]:
        if task["status"].text in ("running", "pending", ""):
            yield Task(ascii(task["id"].value), task["type"].text not in ("shell", "monitor"))


def status_in(match: re.Match[str] | None) -> int | None:
    return int(match[1]) if match else None


def streams(response: Data) -> str:
    texts = (response[name].text for name in ("stdout", "stderr"))
    return response.text or "\n".join(filter(None, texts))


def patched_paths(patch: str) -> list[str]:
    header = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"
    return [path.strip() for path in re.findall(header, patch)]


def folder_set_by(variable: str) -> Path | None:
    """The folder to which a variable moves a client's configuration."""
    folder = os.environ.get(variable)
    return Path(folder).expanduser().absolute() if folder else None


def saved_output(path: str) -> str | None:
    """The start and the end of a file in which a client keeps a command's output."""
    try:
        with _open_plain_file(path) as file:
            head, size = file.read(OUTPUT_HEAD_BYTES), file.seek(0, os.SEEK_END)
            left_out = max(0, size - len(head) - OUTPUT_TAIL_BYTES)
            file.seek(len(head) + left_out)
            gap = b"\n[%d bytes left out]\n" % left_out if left_out else b""
            return (head + gap + file.read(OUTPUT_TAIL_BYTES)).decode(errors="replace")
    except (OSError, ValueError):
        return None


def transcript(path: str, containing: str) -> Iterator[Data]:
    """The records near the end of the client's transcript that hold some text, newest first."""
    try:
        with _open_plain_file(os.path.realpath(path)) as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - TRANSCRIPT_TAIL_BYTES))
            data, wanted = file.read(TRANSCRIPT_TAIL_BYTES), containing.encode()
    except (OSError, ValueError):
        return
    end = len(data)
    while wanted and (found := data.rfind(wanted, 0, end)) >= 0:
        start, stop = data.rfind(b"\n", 0, found) + 1, data.find(b"\n", found)
        yield Data.parse(data[start : stop if stop >= 0 else None])
        end = start


def _open_plain_file(path: str) -> BinaryIO:
    """Hooks run outside the agent's sandbox, so a link must not lead them to another file."""
    if not hasattr(os, "O_NOFOLLOW") and os.path.islink(path):  # Windows
        raise ValueError("a link")
    extra = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | extra))  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise ValueError("not a file")
    return file
