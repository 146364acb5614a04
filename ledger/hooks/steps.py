"""The steps that record: a prompt, and the start and end of a test, lint or build command."""

import os
from pathlib import Path

from ledger.errors import LedgerError
from ledger.hooks import memory
from ledger.hooks.adapters import SEND_BACK, Event
from ledger.hooks.memory import Turn
from ledger.progress import Progress
from ledger.store.connection import Store
from ledger.workspace import checkpoints, names, observe, roots
from ledger.workspace.git.locate import repository_at
from ledger.workspace.observe import Trigger
from ledger.workspace.scope import Scope


def begin_turn(store: Store, event: Event, progress: Progress) -> None:
    """Checkpoint the workspace. Work that still awaits its audit keeps the baseline it has."""
    last = memory.turn_of(store, event)
    if last and last.sent_back and last.unaudited_since and SEND_BACK in event.prompt:
        return  # Some clients submit the reason for sending the agent back as a prompt.
    root = _root_of_turn(store, event, last)
    now = observe.take(store, root, Scope(), Trigger("turn", "hook", event.conversation), progress)
    standing = last.unaudited_since if last and last.root == root else None
    if standing and not memory.is_kept(store, standing):
        standing = None
    baseline = standing or now.checkpoint_id
    # A prompt may arrive twice, or be withdrawn before any work is done.
    resumed = (
        checkpoints.get(store, baseline).state_digest != now.state_digest if standing else False
    )
    with store.write():
        memory.save_turn(store, event, Turn(event.conversation, root, baseline, baseline, resumed))


def begin_command(store: Store, event: Event, progress: Progress) -> None:
    turn = memory.turn_of(store, event)
    folder = names.to_system(turn.root) if turn else _project(event)
    before = observe.take(
        store, roots.resolve(folder, store.root), Scope(), trigger_of(event), progress
    )
    memory.start_command(store, event, before)


def end_command(store: Store, event: Event, progress: Progress, secrets: list[str]) -> None:
    """Record the run as the client reports it, with `secrets` masked.

    Raises:
        LedgerError: NO_STARTING_CHECKPOINT, since a result means nothing without its inputs.
    """
    from ledger.runs.recording import record_reported

    started = memory.end_command(store, event)
    if started and started.ended:
        return  # The hook is installed twice.
    if not started or not memory.is_kept(store, started.before_checkpoint):
        raise LedgerError(
            "NO_STARTING_CHECKPOINT",
            "The workspace was not observed when the command started. Run the command again.",
        )
    before, outcome = checkpoints.get(store, started.before_checkpoint), event.outcome()
    record_reported(
        store,
        command=event.command,
        directory=names.to_system(started.directory),
        before=before,
        after=observe.take(store, before.root, before.scope, trigger_of(event), progress),
        started_at=started.started_at,
        exit_code=outcome.exit_code,
        output=outcome.output,
        interrupted=outcome.interrupted,
        background=outcome.background,
        conversation=event.conversation,
        secrets=secrets,
    )


def note_edits(store: Store, event: Event) -> None:
    paths = (os.path.join(event.cwd, path) for path in event.edited_paths() if path)
    memory.save_edits(store, event, [roots.real(path) for path in paths])


def trigger_of(event: Event) -> Trigger:
    """That of a scan within a turn, as opposed to the one that begins it."""
    return Trigger("observed", "hook", event.conversation)


def _root_of_turn(store: Store, event: Event, last: Turn | None) -> str:
    """A conversation keeps its workspace, unless it is resumed in another repository."""
    folder = _project(event)
    if last and os.path.isdir(known := names.to_system(last.root)):
        elsewhere = event.project or repository_at(folder)
        if Path(folder).is_relative_to(known) or not elsewhere:
            folder = known
    return roots.resolve(folder, store.root)


def _project(event: Event) -> str:
    if "\0" in (folder := event.project or event.cwd) or not os.path.isabs(folder):
        raise LedgerError(
            "INVALID_EVENT", "The event names no folder. Upgrade the client and evidence-ledger."
        )
    # A folder that is gone must be refused, not replaced by the repository around it.
    return roots.project_top(folder) if os.path.isdir(folder) else folder
