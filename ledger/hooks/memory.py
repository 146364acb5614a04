"""What one event of a conversation leaves for the next. None of it is evidence."""

import hashlib
from datetime import UTC, datetime, timedelta
from pathlib import PurePath
from typing import NamedTuple

from ledger import clock
from ledger.hooks.adapters import Event
from ledger.store.connection import Store
from ledger.workspace import names
from ledger.workspace.checkpoints import Checkpoint

_TURNS_KEPT = timedelta(days=30)
_COMMANDS_KEPT = timedelta(days=1)
# An abandoned turn never ends, so one that has been quiet for this long no longer counts.
_PRESUMED_AT_WORK = timedelta(hours=1)


class Turn(NamedTuple):
    """A row of `hook_turns`, without its time."""

    conversation: str
    root: str
    baseline: str
    unaudited_since: str | None
    """The checkpoint after which work still awaits an audit, if any does."""
    resumed: bool = False
    """It takes in the work of an earlier turn that never had its audit."""
    sent_back: bool = False


class Command(NamedTuple):
    """A row of `hook_commands`, without its key."""

    before_checkpoint: str
    directory: str
    started_at: str
    ended: bool = False


def turn_of(store: Store, event: Event) -> Turn | None:
    row = store.db.execute(
        f"SELECT {', '.join(Turn._fields)} FROM hook_turns WHERE conversation = ?",
        (event.conversation,),
    ).fetchone()
    return Turn(*row) if row else None


def save_turn(store: Store, event: Event, turn: Turn) -> None:
    """Inside a write."""
    store.db.execute(
        "DELETE FROM hook_turns WHERE conversation = ? OR active_at < ?",
        (turn.conversation, _ago(_TURNS_KEPT)),
    )
    store.insert("hook_turns", {**turn._asdict(), "active_at": clock.now()})
    _note_activity(store, event)


def is_kept(store: Store, checkpoint_id: str) -> bool:
    """Whether a remembered checkpoint has escaped `prune` and `forget`."""
    query = "SELECT 1 FROM checkpoints WHERE checkpoint_id = ?"
    return bool(store.db.execute(query, (checkpoint_id,)).fetchone())


def start_command(store: Store, event: Event, before: Checkpoint) -> None:
    command = Command(before.checkpoint_id, names.from_system(event.directory), clock.now())
    with store.write():
        store.db.execute(
            "DELETE FROM hook_commands"
            " WHERE (conversation = :conversation AND call = :call) OR started_at < :stale",
            {**_key(event), "stale": _ago(_COMMANDS_KEPT)},
        )
        store.insert("hook_commands", {**_key(event), **command._asdict()})
        _note_activity(store, event)


def end_command(store: Store, event: Event) -> Command | None:
    """Mark the command as ended, and return it as it was until now."""
    where = "WHERE conversation = :conversation AND call = :call"
    with store.write():
        row = store.db.execute(
            f"SELECT {', '.join(Command._fields)} FROM hook_commands {where}", _key(event)
        ).fetchone()
        store.db.execute(f"UPDATE hook_commands SET ended = 1 {where}", _key(event))
        _note_activity(store, event)
    return Command(*row) if row else None


def save_edits(store: Store, event: Event, paths: list[str]) -> None:
    now = clock.now()
    with store.write():
        store.db.executemany(
            "INSERT OR REPLACE INTO hook_edits VALUES (?, ?, ?)",
            [(event.conversation, path, now) for path in paths],
        )


def edits(store: Store, turn: Turn, since: str) -> tuple[frozenset[str], frozenset[str]]:
    """What the client's edit tools wrote.

    Returns the workspace's paths edited since that time, and the base names of the files that the
    conversation has edited outside the workspace.
    """
    in_sight, elsewhere = set(), set()
    query = "SELECT path, edited_at FROM hook_edits WHERE conversation = ?"
    for text, edited_at in store.db.execute(query, (turn.conversation,)):
        path = PurePath(text)
        if not path.is_relative_to(turn.root):
            elsewhere.add(path.name)
        elif edited_at >= since:
            in_sight.add(path.relative_to(turn.root).as_posix())
    return frozenset(in_sight), frozenset(elsewhere)


def others_were_active(store: Store, turn: Turn, since: str) -> bool:
    """Whether another conversation has worked in, above or below this workspace since then."""
    rows = store.db.execute(
        "SELECT root FROM hook_turns WHERE conversation <> ?"
        " AND (active_at >= ? OR (unaudited_since IS NOT NULL AND active_at >= ?))",
        (turn.conversation, since, _ago(_PRESUMED_AT_WORK)),
    )
    own, others = PurePath(turn.root), (PurePath(root) for (root,) in rows)
    return any(own.is_relative_to(other) or other.is_relative_to(own) for other in others)


def _note_activity(store: Store, event: Event) -> None:
    now = clock.now()
    store.db.execute("INSERT OR REPLACE INTO hook_clients VALUES (?, ?)", (event.client, now))
    store.db.execute(
        "UPDATE hook_turns SET active_at = ? WHERE conversation = ?", (now, event.conversation)
    )


def _key(event: Event) -> dict[str, str]:
    # A command line may hold a secret, so only its hash is kept.
    call = ascii(event.call_id or (event.command, event.directory))
    return {"conversation": event.conversation, "call": hashlib.sha256(call.encode()).hexdigest()}


def _ago(span: timedelta) -> str:
    return clock.timestamp(datetime.now(UTC) - span)
