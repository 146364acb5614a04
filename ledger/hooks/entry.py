"""`evidence-ledger hook CLIENT`: one event on stdin, at most one JSON reply on stdout, exit 0.

Most events are of no interest, and the agent waits for each. They return from here, before
anything slow is imported.
"""

from __future__ import annotations

import json
import sys
import time

from ledger.hooks.adapters import ADAPTERS, Event
from ledger.hooks.options import Options

_BAD_USAGE = (
    "Evidence Ledger recorded nothing: its hook was called with the wrong arguments. "
    f"Run `evidence-ledger install CLIENT` again, for one of {', '.join(ADAPTERS)}."
)


def main(arguments: list[str], env_file: str | None = None) -> None:
    try:
        reply = _reply(arguments, env_file)
    except Exception as error:  # A broken installation must not break the agent too.
        sys.excepthook(type(error), error, error.__traceback__)
        reply = {"systemMessage": "Evidence Ledger's hook failed. Run `evidence-ledger status`."}
    if reply and sys.stdout:
        try:
            with open(sys.stdout.fileno(), "w", encoding="ascii", closefd=False) as stdout:
                stdout.write(json.dumps(reply) + "\n")
        except OSError:  # Not only BrokenPipeError: Windows reports a closed pipe as EINVAL.
            return  # The client has stopped waiting.


def _reply(arguments: list[str], env_file: str | None) -> dict[str, str]:
    started, payload = time.monotonic(), _payload()
    try:
        options = Options.parse(arguments)
        adapter = ADAPTERS[options.client]
    except (ValueError, KeyError):
        return {"systemMessage": _BAD_USAGE}
    event = adapter(payload)
    if event.name and not _is_of_interest(event):
        return {}
    from ledger.hooks.handling import handle

    return handle(event, options, env_file, started)


def _payload() -> dict[str, object]:
    """The event's object, which is empty if there is none to read."""
    data = sys.stdin.buffer.read() if sys.stdin and not sys.stdin.isatty() else b""
    try:
        payload = json.loads(data.decode(json.detect_encoding(data), "replace"))
    except (ValueError, RecursionError):
        return {}
    return payload if isinstance(payload, dict) else {}


def _is_of_interest(event: Event) -> bool:
    if event.step in ("command-start", "command-end"):
        from ledger.runs.commands import is_check

        return is_check(event.command)
    return event.step is not None
