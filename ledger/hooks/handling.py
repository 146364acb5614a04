"""Run an event's step against the ledger, and turn whatever goes wrong into one visible line."""

import sys
import time
from pathlib import Path

from ledger.errors import LedgerError
from ledger.escaping import printable_line
from ledger.hooks import losses, steps
from ledger.hooks.adapters import Event
from ledger.hooks.options import Options
from ledger.progress import Progress
from ledger.settings import Settings
from ledger.store.connection import open_store

# Shares of the client's timeout. What is left is for storing the result and answering.
_WORKING_SHARE = 0.75
_WAITING_SHARE = 0.1


def handle(event: Event, options: Options, env_file: str | None, started: float) -> dict[str, str]:
    """The reply to the client. `started` is the `time.monotonic()` at which the hook began."""
    try:
        return _run(event, options, env_file, started)
    except Exception as error:  # Whatever it was, the agent carries on.
        cause = _cause(error)
    if event.step == "edit":
        return {}  # Nothing is lost: the end of the turn finds the change.
    lost: losses.Loss = "turn" if event.step in ("prompt", "turn-end") else "run"
    if not losses.is_news(event, options, lost):
        return {}
    what = "did not audit this turn" if event.step == "turn-end" else f"did not record this {lost}"
    if not event.step:
        what = "skipped an event"
    return {"systemMessage": f"Evidence Ledger {what}. {printable_line(str(cause))}"}


def _run(event: Event, options: Options, env_file: str | None, started: float) -> dict[str, str]:
    if not (event.step and event.conversation):
        raise LedgerError(
            "INVALID_EVENT",
            f"The input is not a {event.client} hook event. Check that the hook names the right "
            "client, and upgrade evidence-ledger.",
        )
    settings = Settings.load(env_file=env_file)
    root = Path(options.ledger).expanduser().absolute() if options.ledger else settings.root
    progress = _until(started + options.timeout * _WORKING_SHARE)
    with open_store(root, lock_timeout=options.timeout * _WAITING_SHARE) as store:
        if event.step == "prompt":
            steps.begin_turn(store, event, progress)
            losses.forget(event, options)
        elif event.step == "edit":
            steps.note_edits(store, event)
        elif event.step == "command-start":
            steps.begin_command(store, event, progress)
        elif event.step == "command-end":
            steps.end_command(store, event, progress, [settings.github_token])
        else:
            from ledger.hooks.turn_end import end_turn

            return end_turn(
                store,
                event,
                progress,
                enforce=options.enforce,
                prompt_was_lost=losses.was_told(event, options, "turn"),
                unusual_root=root if root != settings.root else None,
            )
    return {}


def _until(deadline: float) -> Progress:
    def progress(_activity: str, _done: int, _total: int | None) -> None:
        if time.monotonic() > deadline:
            raise LedgerError(
                "HOOK_TIMEOUT",
                "The scan would have outlasted the client's timeout. Run `evidence-ledger "
                "checkpoint` once to fill the cache, or install again with a longer --timeout.",
            )

    return progress


def _cause(error: Exception) -> LedgerError:
    if isinstance(error, LedgerError):
        return error
    sys.excepthook(type(error), error, error.__traceback__)
    return LedgerError(
        "INTERNAL_ERROR", "The hook failed. Report the traceback from the client's debug log."
    )
