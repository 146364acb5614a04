"""Play transcripts through the handler of events, each turn at most once."""

import gc
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ledger import memo
from ledger.errors import LedgerError
from ledger.escaping import storable
from ledger.history import ahead, files
from ledger.history.files import Found
from ledger.history.reader import Reader, Turn
from ledger.history.witness import TranscriptWitness
from ledger.models.audits import HistoryResult
from ledger.models.turns import CommandStart, Event, Stop, ToolUse
from ledger.progress import Progress
from ledger.runs.commands import is_plain_read
from ledger.settings import Settings
from ledger.store.connection import Store
from ledger.turns import marks, verdict
from ledger.turns.handler import Handler, Policy
from ledger.turns.memory import Memory, keep_apart
from ledger.version import __version__
from ledger.workspace import names, roots

_BATCH_SECONDS = 0.5
"""Turns share a transaction for about this long. Hooks wait meanwhile."""


def history(
    store: Store, settings: Settings, origin: str, found: Sequence[Found], progress: Progress
) -> HistoryResult:
    """Audit the turns of these files that are new to the ledger."""
    return _History(store, settings, origin, progress).read(found)


class _History:
    def __init__(self, store: Store, settings: Settings, origin: str, progress: Progress) -> None:
        self._store, self._origin, self._progress = store, origin, progress
        self._policy = Policy(settings, sees_all_tools=True)
        self._transaction, self._commit_at = ExitStack(), 0.0
        self._versions: dict[Path, str] = {}
        """Each file's, from before any of it was read."""
        self._conversations: set[str] = set()
        self._claims: Counter[str] = Counter(confirmed=0, contradicted=0, unverifiable=0)
        self._result = HistoryResult(
            transcripts=0, conversations=0, turns=0, claims={}, audits=[], skipped=[]
        )

    def read(self, found: Sequence[Found]) -> HistoryResult:
        self._store.db.execute("PRAGMA temp_store = MEMORY")
        formats, named = dict(self._formats(found)), {it.path for it in found if it.is_named}
        readers = files.conversations(formats, found)
        query = "SELECT DISTINCT conversation FROM audits"
        audited = {it for (it,) in self._store.db.execute(query)}
        with ahead.reading(readers, audited) as source, self._transaction:
            for done in range(len(readers)):
                reader = readers.pop(0)  # One that has been read is let go.
                self._progress("Reading transcripts", done, len(formats))
                try:
                    self._read_conversation(reader, source, is_named=reader.path in named)
                except (sqlite3.OperationalError, OSError):
                    raise
                except Exception as error:  # One strange file must not cost all the others.
                    fault = error.code if isinstance(error, LedgerError) else type(error).__name__
                    self._skip(reader.path, f"Its audit stopped at a fault ({fault}).")
        self._result["audits"].sort(key=lambda audit: audit["auditedAt"])
        self._result["conversations"] = len(self._conversations)
        self._result["claims"] = dict(self._claims)
        return self._result

    def _formats(self, found: Sequence[Found]) -> Iterator[tuple[Path, type[Reader]]]:
        """The files that have changed since they were read, if they can be read."""
        for done, (path, is_named) in enumerate(found):
            self._progress("Looking for transcripts", done, len(found))
            self._versions[path] = _version_of(path)
            is_unchanged = marks.get(self._store, "file", str(path)) == self._versions[path]
            if is_unchanged or marks.get(self._store, "subagent", str(path)):
                self._result["transcripts"] += 1
            elif not isinstance(reader := files.reader_of(path), str):
                self._result["transcripts"] += 1
                yield path, reader
            elif is_named or not files.is_of_no_interest(path):
                self._skip(path, reader)

    def _skip(self, path: Path, reason: str) -> None:
        self._result["skipped"].append({"path": storable(str(path)), "reason": reason})

    def _read_conversation(self, reader: Reader, source: ahead.Ahead, *, is_named: bool) -> None:
        version, turns = self._versions[reader.path], 0
        witness, has_passed_over = None, False
        for turn, root, results in source.turns(reader):
            turns += 1
            conversation = turn.events[0].agent.conversation
            with self._whole_or_not_at_all(), memo.sharing(results):
                if not (events := self._new_events(turn, root)):
                    has_passed_over = True
                    continue
                witness = witness or self._witness(root, conversation, is_named=is_named)
                # What hooks recorded, or the parent of a fork, is not among this one's runs.
                if has_passed_over and (not witness.shown.files or self._is_hooked(conversation)):
                    witness.shown.has_unseen_work = True
                self._play(witness, turn, events)
        for path, reason in reader.problems:
            self._skip(path, f"{reason} The rest was read." if turns else reason)
        if turns:
            with self._whole_or_not_at_all():
                marks.put(self._store, "file", str(reader.path), version)
                for path in reader.subagents:
                    marks.put(self._store, "subagent", str(path), "read with its parent")
        elif is_named or reader.problems:
            self._result["transcripts"] -= 1
            if not reader.problems:
                self._skip(reader.path, "It holds no turn that this release can read.")

    def _witness(self, root: str, conversation: str, *, is_named: bool) -> TranscriptWitness:
        keep_apart(self._store)
        columns = {"origin": self._origin}
        if is_named and not os.path.isdir(names.to_system(root)):
            columns["project"] = roots.current_project()  # so that `verdict` here finds it
        return TranscriptWitness(self._store, self._progress, root, conversation, columns)

    @contextmanager
    def _whole_or_not_at_all(self) -> Iterator[None]:
        """A part of a transaction, which is committed once it has lasted long enough."""
        if time.monotonic() > self._commit_at:
            self._transaction.close()
            gc.collect(0)  # Audits leave cycles, which are cheapest to free while they are young.
            self._transaction.enter_context(self._store.write())
            self._commit_at = time.monotonic() + _BATCH_SECONDS
        db = self._store.db
        db.execute("SAVEPOINT turn")
        try:
            yield
        except Exception:
            if db.in_transaction:
                db.execute("ROLLBACK TO turn")
                self._store.reread()
            raise
        db.execute("RELEASE turn")

    def _is_hooked(self, conversation: str, since: str = "", until: str = "") -> bool:
        query = (
            "SELECT 1 FROM audits WHERE conversation = ? AND witness ISNULL"
            " AND audited_at >= ? AND audited_at < ?"
        )
        return bool(self._store.db.execute(query, (conversation, since, until or "9")).fetchone())

    def _new_events(self, turn: Turn, root: str) -> list[Event]:
        """What of a turn has not been played, with its prompt. It is then marked as played.

        Of a turn that is still under way, only the prompt is played until it has ended.
        """
        prompt, key = turn.events[0], f"{turn.events[0].agent.client} {turn.key}"
        conversation, mark = prompt.agent.conversation, marks.get(self._store, "turn", key)
        forgotten = (
            marks.get(self._store, *it) for it in (("conversation", conversation), ("root", root))
        )
        if prompt.at <= max(forgotten) or self._is_hooked(conversation, prompt.at, turn.until):
            return []
        steps = [event for event in turn.events if not isinstance(event.step, Stop)]
        count, played = len(steps) if turn.stop or turn.until else 0, int(mark or -1)
        if count <= played:
            return []
        marks.put(self._store, "turn", key, str(count))
        if not count or played <= 0:
            return turn.events if count else [prompt]
        rest = turn.events[turn.events.index(steps[played]) :]
        return [prompt._replace(at=rest[0].at), *rest] if turn.stop in rest else rest

    def _play(self, witness: TranscriptWitness, turn: Turn, events: list[Event]) -> None:
        store = self._store
        witness.shown.begin(turn, events)
        tools: set[str] = set()
        for event in events:
            witness.shown.see(event)
            step = event.step
            if isinstance(step, CommandStart) and is_plain_read(step.command.line):
                continue
            if isinstance(step, ToolUse):  # The record has each tool once a turn.
                if step.name in tools:
                    continue
                tools.add(step.name)
            try:
                answer = Handler(witness, Memory(store, event), event, self._policy).run()
            except LedgerError as error:
                if error.code != "NO_STARTING_CHECKPOINT":
                    raise
                # It began days ago, or was read in part before.
                witness.shown.has_unseen_work = True
                continue
            for audit_id in answer.audit_ids:
                self._count(audit_id, event.agent.conversation)

    def _count(self, audit_id: str, conversation: str) -> None:
        audit, result = verdict.turn_audit(self._store, audit_id)
        self._conversations.add(conversation)
        self._result["turns"] += 1
        self._result["audits"].append(audit)
        for bucket in self._claims:
            self._claims[bucket] += sum("line" in each for each in result[bucket])


def _version_of(path: Path) -> str:
    """What changes when a file has more to give. A later release may read more of it too."""
    try:
        status = path.stat()
    except OSError:
        return "gone"
    return f"{status.st_size} {status.st_mtime_ns} {__version__}"
