"""`Evidence`: all that a judge may look at, and its only way to read the ledger or the disk."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import cache, cached_property
from itertools import accumulate, pairwise
from pathlib import PurePath
from posixpath import basename
from typing import NamedTuple

from ledger import clock
from ledger.claims.changes import moves
from ledger.claims.span import Span
from ledger.code.edits import Edit
from ledger.errors import LedgerError
from ledger.findings.finding import Gap
from ledger.losses import search, steps
from ledger.losses.work import Loss
from ledger.models.workspaces import Change, ChangeKind
from ledger.progress import Progress
from ledger.runs import history as runs
from ledger.runs import suites
from ledger.runs.commands import files_written
from ledger.runs.inputs import is_cache
from ledger.runs.journal import Entry
from ledger.store.connection import Store
from ledger.workspace import checkpoints, contents, diff, integrity, kept, manifest, names
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.git import history
from ledger.workspace.git.command import GitError
from ledger.workspace.git.history import Queries
from ledger.workspace.git.locate import locate
from ledger.workspace.observe import Trigger

MAX_TURNS = 50
"""Older turns are seen only as part of the conversation as a whole."""
MAX_FILES_READ = 5000
MAX_BYTES_READ = 16 << 20


class Conversation(NamedTuple):
    """What is known of the conversation whose turn is audited. Outside a hook, nothing is."""

    earlier: Sequence[str] = ()
    """The checkpoints at which its other turns began."""
    previous_audits: Sequence[str] = ()
    """This turn's earlier audits. A correction need not repeat what their messages said."""
    in_sight: Collection[str] = frozenset()
    """The paths that the client's edit tool changed, whose diffs the person was shown."""
    edited_elsewhere: Collection[str] = frozenset()
    """The names of the files that it changed outside the workspace."""
    checked_elsewhere: bool = False
    """A check ran during the turn in another work tree."""
    by_others: Callable[[Collection[str]], Mapping[str, str]] = lambda _: {}
    """Which of some changed paths the agent did not write, each with its writer or ''."""
    commands: Sequence[Entry] | None = None
    """All that it did, oldest first. This turn's have a `seq` past that of the baseline."""
    sees_all_tools: bool = False
    """Whether the use of any other tool would be among `commands`."""
    is_busy: bool = False
    """Whether something of the agent's may have run in the background during the turn."""
    roots: Collection[str] = ()
    """The workspaces that the turn's audits cover."""


class Edits(NamedTuple):
    """The text of a span's changed files."""

    files: dict[str, Edit]
    unread: list[str]
    """The changed files whose text is withheld, gone or past a limit."""
    past_limit: Sequence[str] = ()
    """Those of them for which there was no room."""
    unavailable: Sequence[str] = ()
    """Those that there was room for, and that are too large, secret, not text or not kept."""


def load_span(store: Store, before: Checkpoint, after: Checkpoint) -> Span:
    """Read in one view, and checked against the log."""
    with store.read():
        pair = diff.compare(store, before, after)
        manifests = integrity.between(store, pair)
        unseen = diff.unseen_places(store, before, after)
    span = Span(pair, *manifests, unseen, history.between(before.root, before.git, after.git))
    span.tracked = frozenset(
        p for p in pair.changes if is_cache(p) and not is_cache(p, before, after)
    )
    return span


class Evidence:
    """Anything but `turn` is loaded only when it is asked for, and then once."""

    def __init__(
        self,
        store: Store,
        turn: Span,
        conversation: Conversation,
        trigger: Trigger,
        progress: Progress,
        *,
        may_read: bool,
    ) -> None:
        """Without `may_read`, no verdict depends on a file's text, which it would give away."""
        self.turn, self.conversation = turn, conversation
        turn.restored = steps.restored_within(store, turn.pair)
        turn.by_others = {
            **conversation.by_others(turn.changes),
            **dict.fromkeys(turn.restored, ""),
        }
        self.gaps: list[Gap] = []
        """What limits left out. A reader or a judge that reaches one appends to this."""
        self._store, self._progress, self._may_read = store, progress, may_read
        self.runs = cache(lambda: runs.load(store, turn.pair, trigger, progress))
        self.conversation_id = trigger.conversation
        self.edits = cache(self._edits)
        self.moves = cache(lambda span: moves(span, self))
        self.files_with = cache(self._files_with)
        self._between = cache(self._load_between)
        self._since = cache(self._load_since)

    @cached_property
    def git(self) -> Queries | None:
        """None outside a repository."""
        state = self.turn.pair.after.git
        repository = locate(names.to_system(self.turn.root)) if state.available else None
        return Queries(repository.top, self._progress) if repository else None

    def other_spans(self) -> Iterator[Span]:
        """What else words about the work can mean, likeliest first."""
        ends, baseline = self._ends, self.turn.pair.before.seq
        if ends[-2].seq != baseline:
            # The baseline is that of an interrupted turn, and a later prompt followed it.
            yield self._between(-2, -1, "the last turn alone")
        if ends[0].seq != baseline:
            yield self._between(0, -1, "the conversation as a whole")
        yield from filter(None, (self._since(*start) for start in self._commits_to_start_from))
        turns = enumerate(pairwise(ends[:-1]))
        busy = [at for at, (start, end) in turns if _state(start) != _state(end)]
        for at in reversed(busy[-MAX_TURNS:]):
            yield self._between(at, at + 1, "an earlier turn")

    def was_seen(self, path: str) -> bool:
        """Whether a scan within the turn, such as a run's, found something new at `path`."""
        return self._changed_between(path, self.turn.pair.before.seq, self.turn.pair.after.seq)

    def changed_lately(self, path: str) -> bool:
        """Whether a scan in the day before the conversation did."""
        before = self._ends[0]
        since = clock.timestamp(clock.parse(before.taken_at) - timedelta(days=1))
        query = "SELECT min(seq) FROM checkpoints WHERE chain_id = ? AND taken_at >= ?"
        (first,) = self._store.db.execute(query, (before.chain_id, since)).fetchone()
        return self._changed_between(path, first, before.seq)

    def _changed_between(self, path: str, start: int, end: int) -> bool:
        condition = (
            "path = :path AND chain_id = :chain"
            " AND (valid_from BETWEEN :start AND :end OR valid_to BETWEEN :start AND :end)"
        )
        span = {"chain": self.turn.pair.before.chain_id, "start": start + 1, "end": end}
        return bool(manifest.select(self._store, condition, path=path, **span))

    def text_now(self, path: str) -> str | None:
        """A file's text at the end of the turn. None if it is withheld, large or no text."""
        entry, now = self.turn.after.get(path), self.turn.pair.after
        if not (entry and self._may_read) or kept.why_withheld(now.root, entry, now.git):
            return None
        data = kept.read_live(now.root, entry)
        return None if data is None else data.decode(errors="replace")

    def touched_elsewhere(self, path: str) -> str | None:
        """Another work tree of the repository in which `path` may have changed."""
        return history.touched_elsewhere(self._ends[0], path)

    @cached_property
    def commands(self) -> Sequence[Entry] | None:
        """Those of the conversation's commands that are this turn's."""
        every, began = self.conversation.commands, self.turn.pair.before.seq
        return None if every is None else [each for each in every if each.seq > began]

    @cached_property
    def names_written(self) -> frozenset[str] | None:
        """The base names of the files that the conversation wrote, here or elsewhere."""
        if (every := self.conversation.commands) is None:
            return None
        written = [each.command for each in every if each.kind == "edit"]
        for each in (each for each in every if each.kind == "shell" and ">" in each.command):
            written += files_written(each.command, each.directory)
        return frozenset(PurePath(path).name for path in written)

    @cached_property
    def by_edit_tool(self) -> Collection[str]:
        """The paths that the turn changed with the client's edit tool alone."""
        in_sight = self.conversation.in_sight
        return search.by_edit_tool(self._store, self.turn.pair, in_sight, self.commands)

    def losses(self) -> list[Loss]:
        """The work of others that only the workspace held, and that the turn destroyed."""
        span = self.turn
        if not (self._may_read and span.pair.before.observed_by in ("watcher", "scan", "rehash")):
            return []  # Commits, imports and transcripts do not show what a workspace held.
        turn = search.Seen(
            span.pair,
            span.history,
            self.commands,
            self.by_edit_tool,
            span.by_others,
            lambda: self.edits(span).files,
        )
        return search.losses_in(self._store, turn, self.git, self.gaps)

    def already_mentioned(self) -> frozenset[str]:
        """The changes that this turn's earlier messages accounted for, and that still stand."""
        store, mentioned = self._store, set[str]()
        for audit_id in self.conversation.previous_audits:
            query = "SELECT from_checkpoint, to_checkpoint FROM audits WHERE audit_id = ?"
            for row in store.db.execute(query, (audit_id,)).fetchall():
                start, end = (checkpoints.get(store, each) for each in row)
                query = "SELECT path FROM findings WHERE audit_id = ? AND bucket = 'unreported'"
                unreported = {path for (path,) in store.db.execute(query, (audit_id,))}
                since = diff.compare(store, end, self.turn.pair.after).changes
                mentioned |= diff.compare(store, start, end).changes.keys() - unreported - {*since}
        return frozenset(mentioned)

    def has_failed_run(self) -> bool:
        """Whether any check failed during the turn. It is much cheaper than `runs`."""
        return runs.has_failure(self._store, self.turn.pair.before)

    def edits_since(self, run_id: str) -> Edits:
        """What changed between the end of a run and now."""
        return self._edits_between(run_id, self.turn.pair.after)

    def _edits_between(self, run_id: str, now: Checkpoint) -> Edits:
        store = self._store
        row = store.db.execute("SELECT after_checkpoint FROM runs WHERE run_id = ?", (run_id,))
        then = checkpoints.get(store, row.fetchone()[0])
        if then.chain_id != now.chain_id:
            return Edits({}, [])
        return self._read(diff.compare(store, then, now), self._may_read)

    def _edits(self, span: Span) -> Edits:
        return self._read(span.pair, self._may_read and span.sort != "git")

    def _read(self, pair: diff.Comparison, may_read: bool) -> Edits:
        files = [
            change
            for change in pair.changes.values()
            if "type" not in change and "gitIgnored" not in change
            if not change["path"].startswith(".git/")
        ]
        sizes = {c["path"]: c.get("sizeBefore", 0) + c.get("sizeAfter", 0) for c in files}
        if not may_read:
            return Edits({}, list(sizes))
        paths = list(sizes)
        if len(paths) > MAX_FILES_READ or sum(sizes.values()) > MAX_BYTES_READ:
            paths = self._most_telling_first(sizes)
        used = accumulate(sizes[path] for path in paths)
        count = min(bisect_right(list(used), MAX_BYTES_READ), MAX_FILES_READ)
        wanted = sorted(paths[:count])
        found = {text[0]: Edit(*text) for text in contents.texts(self._store, pair, wanted)}
        unavailable = [path for path in wanted if path not in found]
        return Edits(found, [*unavailable, *paths[count:]], paths[count:], unavailable)

    def _most_telling_first(self, sizes: dict[str, int]) -> list[str]:
        """The files that a failed test names, other tests and settings, then code; small first."""
        cases = (case for run in self.runs().runs for check in run.checks for case in check.cases)
        failed = {w for case in cases if case.is_failure for w in re.findall(r"[\w-]+", case.name)}

        def rank(path: str) -> tuple[bool, bool, bool, int]:
            is_test = suites.is_test(path) and sizes[path] <= 2 * kept.MAX_TEXT_BYTES
            has_failed = is_test and basename(path).partition(".")[0] in failed
            sets_a_check = is_test or suites.is_configuration(path)
            return not has_failed, not sets_a_check, not suites.is_source(path), sizes[path]

        return sorted(sizes, key=rank)

    def _files_with(self, word: str) -> list[str] | None:
        """The workspace's files that hold a word now. None if that cannot be known."""
        self._progress("Looking for a name", 0, None)
        if not self._may_read:
            return None
        if self.git:
            with suppress(GitError):
                return list(map(self.turn.from_root, self.git.files_with(word)))
        files = [entry for entry in self.turn.after.values() if entry.type == "file"]
        if self.git or sum(entry.size_bytes or 0 for entry in files) > MAX_BYTES_READ:
            return None
        needle = word.encode(errors="replace")
        return [e.path for e in files if needle in (kept.read_live(self.turn.root, e) or b"")]

    @cached_property
    def _ends(self) -> list[Checkpoint]:
        """In order, each turn's start that can be compared with the present, and the present."""
        before, now = self.turn.pair.before, self.turn.pair.after
        found = filter(None, map(self._find, self.conversation.earlier))
        alike = {c.seq: c for c in (*found, before) if c.chain_id == before.chain_id}
        return [*(alike[seq] for seq in sorted(alike)), now]

    def _find(self, checkpoint_id: str) -> Checkpoint | None:
        try:
            return checkpoints.get(self._store, checkpoint_id)
        except LedgerError as error:
            if error.code != "CHECKPOINT_NOT_FOUND":
                raise
            return None

    def _load_between(self, start: int, end: int, name: str) -> Span:
        self._progress("Reading earlier turns", 0, None)
        span = load_span(self._store, self._ends[start], self._ends[end])
        span.sort, span.name = "conversation" if end == -1 else "earlier turn", name
        return span

    @cached_property
    def _commits_to_start_from(self) -> list[tuple[str, str]]:
        state = self.turn.pair.after.git
        starts = [(state.head, "the uncommitted work")] if state.head and state.status else []
        with suppress(GitError):
            base = (
                self.git
                and state.head
                and self.git.base_of(state.head, state.branch, state.branches)
            )
            starts += [(base, "the branch")] if base and base != state.head else []
        return starts

    def _load_since(self, commit: str, name: str) -> Span | None:
        """From a commit until now, going by the commits' trees and the stored `git status`."""
        turn, state = self.turn, self.turn.pair.after.git
        try:
            letters = self.git.changes(commit, state.head) if self.git else {}
        except GitError:
            return None
        kinds = dict(_kinds_since(turn, letters))
        gone = {path for path, kind in kinds.items() if kind == "deleted"}
        before = {path: entry for path, entry in turn.after.items() if kinds.get(path) != "added"}
        for path in gone:
            stand_in = next(e for e in turn.after.values())._replace(unseen=None, sha256=None)
            before[path] = stand_in._replace(path=path, type="file")
            for folder in (f for f in names.parents(path) if f and f not in before):
                before[folder] = stand_in._replace(path=folder, type="directory")
        changes: dict[str, Change] = {p: {"path": p, "kind": kind} for p, kind in kinds.items()}
        start = state._replace(head=commit, branches={state.branch: commit})
        commits = history.between(
            turn.root, start, state._replace(branches={state.branch: state.head})
        )
        pair = turn.pair._replace(changes=changes, unknown=[], sides={})
        span = Span(pair, before, turn.after, turn.unseen, commits)
        span.sort, span.name = "git", name
        return span


def _kinds_since(turn: Span, letters: dict[str, str]) -> Iterator[tuple[str, ChangeKind]]:
    listed = {turn.from_root(path): code for path, code in (turn.dirty | letters).items()}
    # `git status` gives a new folder one line.
    folders = {path for path, code in listed.items() if code == "??" and turn.is_folder(path)}
    inside = (p for p in turn.after if not folders.isdisjoint(names.parents(p))) if folders else ()
    for path, code in (listed | dict.fromkeys(inside, "??")).items():
        if path != "..":
            is_new = code[0] in "A?RC"
            yield path, "deleted" if path not in turn.after else "added" if is_new else "modified"


def _state(checkpoint: Checkpoint) -> object:
    return checkpoint.manifest_sha256, checkpoint.git.head, checkpoint.git.branches
