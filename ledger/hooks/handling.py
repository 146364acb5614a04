"""Pass an event on to the ledger, and turn whatever goes wrong into one line, said once."""

import hashlib
import os
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from ledger.api import Ledger
from ledger.errors import LedgerError
from ledger.escaping import printable_line
from ledger.hooks.client import Client, Data
from ledger.hooks.entry import Options
from ledger.models.turns import Agent
from ledger.progress import Progress
from ledger.settings import Settings
from ledger.system.places import user_folder

# Shares of the client's timeout. What is left is for storing the result and answering.
_WORKING_SHARE = 0.75
_WAITING_SHARE = 0.1

Loss = Literal["turn", "run", "source"]


def handle(
    client: Client, event: Data, options: Options, env_file: str | None, started: float
) -> dict[str, object]:
    """The reply to the client. `started` is the `time.monotonic()` at which the hook began."""
    step, agent = client.step(event), client.agent(event)
    losses = _Losses(agent, options)
    try:
        if not (step and agent.conversation):
            raise LedgerError(
                "INVALID_EVENT",
                f"The input is not a {client.name} hook event. Check that the hook names the "
                "right client, and upgrade evidence-ledger.",
            )
        settings = Settings.load(env_file=env_file)
        ledger = Ledger(
            options.ledger,
            settings=settings,
            progress=_until(started + options.timeout * _WORKING_SHARE),
            origin="hook",
            lock_timeout=options.timeout * _WAITING_SHARE,
        )
        if step in ("prompt", "command-start", "command-poll", "turn-end"):
            ledger.collect_commands(agent, partial(client.late_outcome, event))
        if step == "prompt":
            reminder = ledger.begin_turn(agent, client.prompt_kind(event))
            losses.forget()
            return client.reply(step, context=reminder)
        if step == "turn-end":
            ended = ledger.end_turn(
                agent,
                client.message(event),
                cumulative=client.repeats_narration,
                continued=client.is_continued(event),
                tasks=client.tasks(event),
                enforce=options.enforce,
                check_quotes=options.sources,
                prompt_was_lost=losses.was_told("turn"),
                report_root=None if ledger.settings.root == settings.root else ledger.settings.root,
            )
            return client.reply(step, notice=ended["notice"], send_back=ended["sendBack"])
        _record(ledger, client, event)
    except Exception as error:  # Whatever it was, the agent carries on.
        return _report_loss(client, event, losses, _cause(error))
    return {}


def _record(ledger: Ledger, client: Client, event: Data) -> None:
    """Take a step in the middle of a turn."""
    step, agent = client.step(event), client.agent(event)
    paths = (os.path.join(agent.cwd, path) for path in client.edited_paths(event))
    if step == "command-start":
        ledger.begin_command(agent, client.command(event), client.early_handle(event))
    elif step == "command-end":
        ledger.end_command(agent, client.command(event), client.outcome(event))
    elif step == "edit-start":
        ledger.begin_edit(agent, paths)
    elif step == "edit-end":
        ledger.end_edit(agent, paths)
    elif step == "fetch":
        ledger.archive_in_background(client.fetched_url(event), f"Fetched by {client.name}")
    elif step == "message":
        ledger.hold_message(agent, client.message(event) or "")


def _report_loss(
    client: Client, event: Data, losses: "_Losses", cause: LedgerError
) -> dict[str, object]:
    step = client.step(event)
    lost: Loss = "turn" if step in ("prompt", "turn-end") else "run"
    lost = "source" if step == "fetch" else lost
    # A missed edit loses nothing: the end of the turn finds the change.
    if step in ("edit-start", "edit-end") or not losses.is_news(lost):
        return {}
    what = "did not audit this turn" if step == "turn-end" else f"did not record this {lost}"
    what = what if step else "skipped an event"
    return client.reply(step, notice=f"Evidence Ledger {what}. {printable_line(str(cause))}")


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


class _Losses:
    """Remembers that the person was told of something unrecorded, so that they are told once.

    The ledger may be the very thing that failed, so each reminder is an empty file in the user's
    cache folder. If that fails too, saying it twice is better than not saying it.
    """

    _KEPT_SECONDS = 24 * 3600

    def __init__(self, agent: Agent, options: Options) -> None:
        ledger = options.ledger or os.environ.get("EVIDENCE_ROOT")
        self._key = (ledger, agent.client, agent.conversation)

    def is_news(self, lost: Loss) -> bool:
        """Whether to tell of this loss, which then counts as told. A lost turn covers its runs."""
        marker = self._marker(lost)
        with suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            for old in marker.parent.iterdir():
                if old.stat().st_mtime < time.time() - self._KEPT_SECONDS:
                    old.unlink()
        if self.was_told(lost) or self.was_told("turn"):
            return False
        with suppress(OSError):
            marker.touch()
        return True

    def was_told(self, lost: Loss) -> bool:
        return os.path.exists(self._marker(lost))

    def forget(self) -> None:
        """Recording works again, so the next loss is news."""
        for lost in get_args(Loss):
            with suppress(OSError):
                self._marker(lost).unlink()

    def _marker(self, lost: Loss) -> Path:
        name = hashlib.sha256(ascii((*self._key, lost)).encode()).hexdigest()
        return user_folder("cache") / "told" / name[:32]
