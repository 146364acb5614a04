"""Read each client's hook events in one vocabulary.

Every event loads this module, so it imports nothing that `json` has not loaded already.
Payloads are read leniently: a field that is missing, or of another type, is empty.
"""

from __future__ import annotations

import json
import os
import re

TYPE_CHECKING = False  # In place of importing `typing`.
if TYPE_CHECKING:
    from typing import Any, ClassVar, Literal

    Step = Literal["prompt", "command-start", "command-end", "edit", "turn-end"]

SEND_BACK = "Evidence Ledger found that your closing message disagrees with its record"
"""How the text that sends an agent back begins."""


class Outcome:
    """How a shell command ended, as far as the client tells."""

    def __init__(
        self,
        output: str,
        exit_code: int | None = None,
        *,
        interrupted: bool = False,
        background: bool = False,
    ) -> None:
        self.output = output
        self.exit_code = None if interrupted or background else exit_code
        self.interrupted = interrupted
        self.background = background


class Event:
    """One payload. The fields here are those that the clients share; a subclass has the rest."""

    client: ClassVar[str]
    steps: ClassVar[dict[str, Step]]
    shell_tool = "Bash"
    edit_tools: tuple[str, ...] = ()
    edit_event = "PostToolUse"
    message_field = "last_assistant_message"
    directory_field = "workdir"
    project_variable = ""
    send_back = "block"
    """The `decision` that makes the agent continue."""
    timeout_units_per_second = 1

    def __init__(self, payload: dict[str, Any]) -> None:
        self._payload = payload
        self._input = _object(payload.get("tool_input"))
        self.name = _text(payload.get("hook_event_name"))
        self.conversation = _text(payload.get("session_id")).encode(errors="replace").decode()
        self.prompt = _text(payload.get("prompt"))
        self.command = _text(self._input.get("command"))
        self.call_id = _text(payload.get("tool_use_id"))
        self.cwd = _text(payload.get("cwd"))
        self.directory = os.path.join(self.cwd, _text(self._input.get(self.directory_field)))
        self.project = os.environ.get(self.project_variable, "")
        self.message = _text(payload.get(self.message_field))
        self.tells_message = self.message_field in payload
        self.is_continuation = bool(payload.get("stop_hook_active"))

    @property
    def step(self) -> Step | None:
        """What the event means to the ledger, if anything."""
        step = self.steps.get(self.name)
        if self.name == self.edit_event and self._payload.get("tool_name") in self.edit_tools:
            return "edit"
        if step in ("command-start", "command-end"):
            return step if self._payload.get("tool_name") == self.shell_tool else None
        return step

    def outcome(self) -> Outcome:
        raise NotImplementedError

    def edited_paths(self) -> list[str]:
        """The files that an edit tool has written, absolute or from `cwd`."""
        return [_text(self._input.get(key)) for key in ("file_path", "notebook_path")]


class ClaudeCode(Event):
    client = "claude-code"
    steps: ClassVar[dict[str, Step]] = {
        "UserPromptSubmit": "prompt",
        "PreToolUse": "command-start",
        "PostToolUse": "command-end",
        "PostToolUseFailure": "command-end",
        "Stop": "turn-end",
    }
    project_variable = "CLAUDE_PROJECT_DIR"
    edit_tools = ("Write", "Edit", "MultiEdit", "NotebookEdit")

    @property
    def step(self) -> Step | None:
        # Cursor runs these hooks too, without the closing message and without a loop limit.
        return None if "cursor_version" in self._payload else super().step

    def outcome(self) -> Outcome:
        """There is no status field: success has one event, and failure another."""
        if self.name == "PostToolUseFailure":
            error = _text(self._payload.get("error"))
            status = re.match(r"(?:Error: )?Exit code (\d{1,10})\b\n?", error)
            return Outcome(
                error[status.end() :] if status else error,
                int(status[1]) if status else None,
                interrupted=bool(self._payload.get("is_interrupt")),
            )
        response = _object(self._payload.get("tool_response"))
        # An interpretation marks a status other than 0 that the client chose to forgive.
        succeeded = "stdout" in response and not response.get("returnCodeInterpretation")
        return Outcome(
            _streams(self._payload.get("tool_response")),
            0 if succeeded else None,
            interrupted=bool(response.get("interrupted")),
            background=bool(
                response.get("backgroundTaskId") or self._input.get("run_in_background")
            ),
        )


class Codex(Event):
    client = "codex"
    steps: ClassVar[dict[str, Step]] = {
        "UserPromptSubmit": "prompt",
        "PreToolUse": "command-start",
        "PostToolUse": "command-end",
        "Stop": "turn-end",
    }
    edit_tools = ("apply_patch",)

    def outcome(self) -> Outcome:
        """The event has only the output. The exit code is in the transcript."""
        return Outcome(_streams(self._payload.get("tool_response")), self._exit_code())

    def edited_paths(self) -> list[str]:
        header = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"
        return [path.strip() for path in re.findall(header, self.command)]

    def _exit_code(self) -> int | None:
        try:
            with open(_text(self._payload.get("transcript_path")), "rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - (16 << 20)))
                lines = [line for line in file if self.call_id.encode() in line]
            for line in reversed(lines):
                item = _object(_object(_object(json.loads(line)).get("payload")).get("item"))
                if item.get("id") == self.call_id and isinstance(item.get("exit_code"), int):
                    return int(item["exit_code"])
        except (OSError, ValueError):
            pass
        return None


class Gemini(Event):
    client = "gemini"
    steps: ClassVar[dict[str, Step]] = {
        "BeforeAgent": "prompt",
        "BeforeTool": "command-start",
        "AfterTool": "command-end",
        "AfterAgent": "turn-end",
    }
    shell_tool = "run_shell_command"
    edit_tools = ("write_file", "replace")
    edit_event = "AfterTool"
    message_field = "prompt_response"
    directory_field = "dir_path"
    project_variable = "GEMINI_PROJECT_DIR"
    send_back = "deny"
    timeout_units_per_second = 1000

    def outcome(self) -> Outcome:
        """Labelled lines follow the output. `Exit Code` is among them only if it is not 0."""
        response = _object(self._payload.get("tool_response"))
        text = _text(response.get("llmContent")).strip()
        text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
        lines, trailer = text.split("\n"), {}
        for label in ("Process Group PGID", "Background PIDs", "Signal", "Exit Code"):
            if lines and lines[-1].startswith(f"{label}: "):
                trailer[label] = lines.pop().removeprefix(f"{label}: ").removesuffix("(none)")
        output = "\n".join(lines)
        # A status further up may be the real one, under a line that is not known here.
        plain = output.startswith("Output: ") and "\nExit Code: " not in output
        status = trailer.get("Exit Code", "0" if plain and not response.get("error") else "")
        return Outcome(
            output.removeprefix("Output: "),
            int(status) if re.fullmatch(r"-?\d{1,10}", status) else None,
            interrupted=bool(trailer.get("Signal") or re.match(r"Command was .*cancelled", text)),
            background=bool(
                self._input.get("is_background") or text.startswith("Command moved to background")
            ),
        )


ADAPTERS: dict[str, type[Event]] = {each.client: each for each in (ClaudeCode, Codex, Gemini)}


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _streams(response: object) -> str:
    streams = (_text(_object(response).get(name)) for name in ("stdout", "stderr"))
    return _text(response) or "\n".join(filter(None, streams))
