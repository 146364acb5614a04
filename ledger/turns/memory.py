"""What one event of a conversation leaves for the next. None of it is evidence."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import PurePath
from typing import NamedTuple

from ledger import clock
from ledger.masking import Masker
from ledger.models.turns import Answer, Command, Event
from ledger.progress import Progress
from ledger.runs import journal
from ledger.runs.journal import Entry
from ledger.store.connection import Store
from ledger.system.locks import FileLock
from ledger.turns.states import Baseline, State, Turn
from ledger.workspace import names
from ledger.workspace.git.locate import is_in_linked_worktree

_TURNS_KEPT = timedelta(days=30)
_COMMANDS_KEPT = timedelta(days=1)
# An abandoned turn never ends, so one that has been quiet for this long no longer counts.
_PRESUMED_AT_WORK = timedelta(hours=1)
_RESULTS_AWAITED = 8
_TABLES = ("hook_baselines", "hook_commands", "hook_turns")
_TURN_COLUMNS = [name for name in Turn._fields if name != "baselines"]


class Started(NamedTuple):
    """A row of `hook_commands`, whose schema describes the fields."""

    call: str
    before_checkpoint: str
    directory: str
    started_at: str
    ended: bool = False
    handle: str | None = None
    command: str | None = None


def key_of(command: Command) -> str:
    # A command line may hold a secret, so only its hash is kept.
    call = ascii(command.call_id or (command.line, command.directory))
    return hashlib.sha256(call.encode()).hexdigest()


def keep_apart(store: Store) -> None:
    """From now on, this connection remembers in empty tables of its own, which hooks do not see."""
    query = "SELECT name, sql FROM sqlite_schema WHERE type = 'table' AND name GLOB 'hook_*'"
    for name, sql in store.db.execute(query).fetchall():
        store.db.execute(sql.replace("CREATE TABLE", "CREATE TEMP TABLE IF NOT EXISTS", 1))
        store.db.execute(f"DELETE FROM temp.{name}")
    store.reread()


class Memory:
    """The rows of an event's conversation. A checkpoint that was pruned counts as never taken."""

    def __init__(self, store: Store, event: Event) -> None:
        self._store, self._db = store, store.db
        self._client, self._id, self._now = event.agent.client, event.agent.conversation, event.at

    @contextmanager
    def locked(self, progress: Progress) -> Iterator[None]:
        """Let one event of the conversation be handled at a time. Others rarely share its file."""
        folder = self._store.root / "locks"
        folder.mkdir(0o700, exist_ok=True)
        lock = FileLock(folder / hashlib.sha256(ascii(self._id).encode()).hexdigest()[:2])
        while not lock.acquire(0.5):
            progress("Waiting for the conversation's last event", 0, None)
        try:
            yield
        finally:
            lock.release()

    def turn(self) -> Turn | None:
        return self._store.once((Turn, self._id), self._read_turn)

    def _read_turn(self) -> Turn | None:
        query = f"SELECT {', '.join(_TURN_COLUMNS)} FROM hook_turns WHERE conversation = ?"
        if not (row := self._db.execute(query, (self._id,)).fetchone()):
            return None
        rows = self._db.execute(
            "SELECT b.root, b.checkpoint_id, visited_at, audited_until, reason"
            " FROM hook_baselines b JOIN checkpoints USING (checkpoint_id)"
            " WHERE b.conversation = ? AND (audited_until IS NULL OR audited_until IN"
            " (SELECT checkpoint_id FROM checkpoints WHERE checkpoint_id = audited_until))"
            " ORDER BY visited_at DESC, b.rowid",
            (self._id,),
        )
        turn = Turn(**row, baselines=tuple(Baseline(*each) for each in rows))
        tasks = tuple((row["tasks"] or "").splitlines())
        return turn._replace(state=State(turn.state), tasks=tasks)

    def save_turn(self, turn: Turn, answer: Answer | None = None) -> None:
        """With an `answer`, the event counts as handled: see `answer_given`."""
        row = {name: getattr(turn, name) for name in _TURN_COLUMNS}
        row |= {"tasks": "\n".join(turn.tasks), "client": self._client, "active_at": self._now}
        row["last_answer"] = json.dumps([self._now, *answer]) if answer else None
        expired = "SELECT conversation FROM hook_turns WHERE active_at < ?"
        with self._writing():
            self._store.reread((Turn, self._id))
            for table in _TABLES:
                query = f"DELETE FROM {table} WHERE conversation IN ({expired})"
                self._db.execute(query, (clock.earlier(self._now, _TURNS_KEPT),))
            self._db.execute("DELETE FROM hook_baselines WHERE conversation = ?", (self._id,))
            self._put("hook_turns", row)
            for baseline in turn.baselines:
                self._put("hook_baselines", baseline._asdict())

    def answer_given(self) -> Answer | None:
        """The answer to this very event, if an earlier attempt got as far as storing it."""
        query = "SELECT last_answer FROM hook_turns WHERE conversation = ? AND last_answer NOTNULL"
        for (text,) in self._db.execute(query, (self._id,)):
            at, audit_ids, *texts = json.loads(text)
            if at == self._now:
                return Answer(tuple(audit_ids), *texts)
        return None

    def started(self, command: Command) -> Started | None:
        return next(self._commands("call = ?", key_of(command)), None)

    def awaited(self) -> list[Started]:
        """The newest commands whose results are still to come, in the order of their starts."""
        newest = self._commands("handle NOTNULL ORDER BY started_at DESC LIMIT ?", _RESULTS_AWAITED)
        return list(newest)[::-1]

    def _commands(self, condition: str, value: object) -> Iterator[Started]:
        rows = self._db.execute(
            f"SELECT {', '.join(Started._fields)} FROM hook_commands WHERE conversation = ?"
            " AND EXISTS (SELECT 1 FROM checkpoints WHERE checkpoint_id = before_checkpoint)"
            f" AND {condition}",
            (self._id, value),
        )
        return (Started(*row) for row in rows.fetchall())

    def save_command(
        self, command: Started | None, *entries: Entry, masker: Masker | None = None
    ) -> None:
        """In one transaction, remember how far a command has come, and add to the journal."""
        with self._writing():
            for entry in entries:
                journal.add(self._store, entry, masker or Masker())
            if command:
                expired = "DELETE FROM hook_commands WHERE started_at < ?"
                self._db.execute(expired, (clock.earlier(self._now, _COMMANDS_KEPT),))
                # A client may use a shell's or a process's number again.
                self._db.execute(
                    "UPDATE hook_commands SET handle = NULL, command = NULL"
                    " WHERE conversation = ? AND handle = ?",
                    (self._id, command.handle),
                )
                self._put("hook_commands", command._asdict())

    def has_unfinished_commands(self) -> bool:
        """One that was not seen to end, such as one that was refused, counts until a prompt."""
        prompt = "SELECT max(taken_at) FROM checkpoints WHERE conversation = ? AND kind = 'turn'"
        return any(
            self._commands(f"(handle NOTNULL OR NOT ended AND started_at >= ({prompt}))", self._id)
        )

    def others_at_work(self, root: str, since: str) -> list[str]:
        """The other conversations that have worked in, above or below `root` since that time."""
        rows = self._db.execute(
            "SELECT conversation, b.root FROM hook_turns CROSS JOIN hook_baselines b"
            " USING (conversation) WHERE active_at >= min(:since, :lately)"
            " AND conversation <> :own AND visited_at <> ''"
            " AND (active_at >= :since OR state NOT IN ('opened', 'closed'))",
            {
                "own": self._id,
                "since": since,
                "lately": clock.earlier(self._now, _PRESUMED_AT_WORK),
            },
        )
        return [other for other, at in rows if holds(root, at) or holds(at, root)]

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """One transaction, which also notes that the conversation's hooks are at work."""
        with self._store.write():
            yield
            self._db.execute("REPLACE INTO hook_clients VALUES (?, ?)", (self._client, self._now))
            query = "UPDATE hook_turns SET active_at = ? WHERE conversation = ?"
            self._db.execute(query, (self._now, self._id))

    def _put(self, table: str, fields: dict[str, object]) -> None:
        row = {"conversation": self._id, **fields}
        values = ", ".join(f":{name}" for name in row)
        self._db.execute(f"REPLACE INTO {table} ({', '.join(row)}) VALUES ({values})", row)


def holds(root: str, path: str) -> bool:
    """Whether `path` is part of that workspace, which a work tree nested in it is not."""
    may_be_nested = "worktrees" in path.removeprefix(root)
    is_nested = may_be_nested and is_in_linked_worktree(names.to_system(path))
    return PurePath(path).is_relative_to(root) and not is_nested
