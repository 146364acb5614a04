"""What one step of a conversation leaves for the next. None of it is evidence.

Functions that change a row must be called inside `store.write()`.
"""

import hashlib
from datetime import UTC, datetime, timedelta
from pathlib import PurePath
from typing import Literal, NamedTuple

from ledger import clock
from ledger.models.turns import Agent, Command
from ledger.store.connection import Store
from ledger.turns.whereabouts import is_in_linked_worktree
from ledger.workspace import names

_TURNS_KEPT = timedelta(days=30)
_COMMANDS_KEPT = timedelta(days=1)
# An abandoned turn never ends, so one that has been quiet for this long no longer counts.
_PRESUMED_AT_WORK = timedelta(hours=1)
_RESULTS_AWAITED = 8
_TABLES = ("hook_baselines", "hook_commands", "hook_edits", "hook_turns")

Reason = Literal["interrupted", "background", "late"]
"""Why a baseline is not the start of its turn."""


class Turn(NamedTuple):
    """A row of `hook_turns`. The schema describes each field."""

    root: str
    sent_back: bool = False
    still_working: bool = False
    tasks: str | None = None
    message_digest: str | None = None
    held_message: str | None = None
    reminder: str | None = None


class Baseline(NamedTuple):
    """A row of `hook_baselines`."""

    root: str
    checkpoint_id: str
    visited_at: str
    """Empty for the project, while the agent has acted only in its other work trees."""
    audited_until: str | None = None
    reason: Reason | None = None


class Started(NamedTuple):
    """A row of `hook_commands`."""

    call: str
    before_checkpoint: str
    directory: str
    started_at: str
    ended: bool = False
    handle: str | None = None
    command: str | None = None


def turn_of(store: Store, agent: Agent) -> Turn | None:
    query = f"SELECT {', '.join(Turn._fields)} FROM hook_turns WHERE conversation = ?"
    row = store.db.execute(query, (agent.conversation,)).fetchone()
    return Turn(*row) if row else None


def save_turn(store: Store, agent: Agent, turn: Turn) -> None:
    expired = "SELECT conversation FROM hook_turns WHERE active_at < ?"
    for table in _TABLES:
        query = f"DELETE FROM {table} WHERE conversation IN ({expired})"
        store.db.execute(query, (_ago(_TURNS_KEPT),))
    row = {**turn._asdict(), "client": agent.client, "active_at": clock.now()}
    _save(store, "hook_turns", agent, row)


def baselines_of(store: Store, agent: Agent) -> list[Baseline]:
    """The turn's baselines that have not been pruned or forgotten, the last visited first."""
    rows = store.db.execute(
        f"SELECT {', '.join(Baseline._fields)} FROM hook_baselines b WHERE conversation = ?"
        " AND EXISTS (SELECT 1 FROM checkpoints c WHERE c.checkpoint_id = b.checkpoint_id)"
        " ORDER BY visited_at DESC",
        (agent.conversation,),
    )
    return [Baseline(*row) for row in rows]


def visited(store: Store, agent: Agent) -> list[Baseline]:
    """The baselines of the work trees in which the agent has acted."""
    return [each for each in baselines_of(store, agent) if each.visited_at]


def save_baseline(store: Store, agent: Agent, baseline: Baseline) -> None:
    _save(store, "hook_baselines", agent, baseline._asdict())


def drop_baselines(store: Store, agent: Agent) -> None:
    store.db.execute("DELETE FROM hook_baselines WHERE conversation = ?", (agent.conversation,))


Snapshot = dict[str, list[tuple[object, ...]]]


def snapshot(store: Store, conversation: str) -> Snapshot:
    """The rows that tell a step whether it has been taken already."""
    query = "SELECT * FROM {} WHERE conversation = ?"
    with store.read():
        return {
            table: list(map(tuple, store.db.execute(query.format(table), (conversation,))))
            for table in ("hook_turns", "hook_baselines", "hook_commands")
        }


def restore(store: Store, conversation: str, saved: Snapshot) -> None:
    """Undo a step that was cut short, so that it can be taken again. Newer commands stay."""
    store.db.execute("DELETE FROM hook_baselines WHERE conversation = ?", (conversation,))
    for table, rows in saved.items():
        for row in rows:
            store.db.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def is_kept(store: Store, checkpoint_id: str) -> bool:
    """Whether a remembered checkpoint has escaped `prune` and `forget`."""
    query = "SELECT 1 FROM checkpoints WHERE checkpoint_id = ?"
    return bool(store.db.execute(query, (checkpoint_id,)).fetchone())


def key_of(command: Command) -> str:
    # A command line may hold a secret, so only its hash is kept.
    call = ascii(command.call_id or (command.line, command.directory))
    return hashlib.sha256(call.encode()).hexdigest()


def started(store: Store, agent: Agent, call: str) -> Started | None:
    row = store.db.execute(
        f"SELECT {', '.join(Started._fields)} FROM hook_commands"
        " WHERE conversation = ? AND call = ?",
        (agent.conversation, call),
    ).fetchone()
    return Started(*row) if row else None


def awaited(store: Store, agent: Agent) -> list[Started]:
    """The newest commands whose results are still to come, in the order in which they started."""
    rows = store.db.execute(
        f"SELECT {', '.join(Started._fields)} FROM hook_commands"
        " WHERE conversation = ? AND handle IS NOT NULL ORDER BY started_at DESC LIMIT ?",
        (agent.conversation, _RESULTS_AWAITED),
    )
    return [Started(*row) for row in rows][::-1]


def save_command(store: Store, agent: Agent, command: Started) -> None:
    store.db.execute("DELETE FROM hook_commands WHERE started_at < ?", (_ago(_COMMANDS_KEPT),))
    # A client may use a shell's or a process's number again.
    store.db.execute(
        "UPDATE hook_commands SET handle = NULL, command = NULL"
        " WHERE conversation = ? AND handle = ?",
        (agent.conversation, command.handle),
    )
    _save(store, "hook_commands", agent, command._asdict())


def save_edit(store: Store, agent: Agent, path: str) -> None:
    _save(store, "hook_edits", agent, {"path": path, "edited_at": clock.now()})


def edits(store: Store, agent: Agent, root: str, since: str) -> tuple[set[str], set[str]]:
    """What the client's edit tools wrote.

    Returns the paths in `root` that were edited since that time, and the base names of the files
    that the conversation has edited anywhere else.
    """
    in_sight, elsewhere = set(), set()
    query = "SELECT path, edited_at FROM hook_edits WHERE conversation = ?"
    for text, edited_at in store.db.execute(query, (agent.conversation,)):
        path = PurePath(text)
        if not path.is_relative_to(root) or _in_nested_worktree(text, root):
            elsewhere.add(path.name)
        elif edited_at >= since:
            in_sight.add(path.relative_to(root).as_posix())
    return in_sight, elsewhere


def others_were_active(store: Store, agent: Agent, root: str, since: str) -> bool:
    """Whether another conversation has worked in, above or below this workspace since then."""
    rows = store.db.execute(
        "SELECT b.root FROM hook_turns CROSS JOIN hook_baselines b USING (conversation)"
        " WHERE active_at >= min(:since, :lately) AND conversation <> :own AND visited_at <> ''"
        " AND (active_at >= :since OR audited_until IS NULL OR still_working)",
        {"own": agent.conversation, "since": since, "lately": _ago(_PRESUMED_AT_WORK)},
    )
    return any(_holds(root, other) or _holds(other, root) for (other,) in rows)


def _holds(outer: str, inner: str) -> bool:
    return PurePath(inner).is_relative_to(outer) and not _in_nested_worktree(inner, outer)


def _in_nested_worktree(path: str, root: str) -> bool:
    return "worktrees" in path.removeprefix(root) and is_in_linked_worktree(names.to_system(path))


def _save(store: Store, table: str, agent: Agent, fields: dict[str, object]) -> None:
    """Add or replace one of the conversation's rows, and note that its hooks are at work."""
    row, now = {"conversation": agent.conversation, **fields}, clock.now()
    values = ", ".join(f":{name}" for name in row)
    store.db.execute(f"INSERT OR REPLACE INTO {table} ({', '.join(row)}) VALUES ({values})", row)
    store.db.execute("INSERT OR REPLACE INTO hook_clients VALUES (?, ?)", (agent.client, now))
    store.db.execute(
        "UPDATE hook_turns SET active_at = ? WHERE conversation = ?", (now, agent.conversation)
    )


def _ago(span: timedelta) -> str:
    return clock.timestamp(datetime.now(UTC) - span)
