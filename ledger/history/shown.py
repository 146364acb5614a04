"""The files of a workspace, as far as a transcript shows them.

They are those that the edit tool wrote, and one entry for all the rest, which changes whenever
something may have written there. So a run is current exactly as long as the transcript shows
nothing that could have changed what it ran on.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from ledger import memo
from ledger.history.reader import UNSEEN_WORK, Turn
from ledger.models.turns import CommandEnd, CommandStart, EditEnd, Event, Prompt, ToolUse
from ledger.models.workspaces import ChangeKind
from ledger.runs import inputs, journal
from ledger.runs.commands import is_plain_read
from ledger.runs.plan import Plan
from ledger.runs.tools.tool import Project
from ledger.workspace import names
from ledger.workspace.manifest import Entry

OTHER_FILES = "(files that the transcript does not show)"

_MAY_WRITE = re.compile(
    r"(?i)write|edit|replace|insert|patch|rename|exec|worktree|team|sendmessage"
)


class Shown:
    """One conversation. Show it each turn with `begin`, and each event with `see`."""

    def __init__(self, root: str, held: Iterable[Entry], seed: Callable[[], int]) -> None:
        """`seed` tells a new file from an earlier one of its name."""
        self.project, self._seed = Project(names.to_system(root), list), seed
        self.files = {entry.path: entry for entry in held}
        self.at = self.last_written = ""
        self.writes = 0
        """How often a file has changed."""
        self.gaps: Sequence[str] = ()
        self.writes_last: set[str] = set()
        """The calls of the commands that may change files after their last check."""
        self.is_exact = False
        """Whether the edit tool's changes are all that happened to files in this turn."""
        self.has_edits = self.has_background = False
        self.has_unseen_work = False
        """Whether something that could have run a check has been missed since the last edit."""

    def begin(self, turn: Turn, events: Sequence[Event]) -> None:
        """A file that is about to be edited or deleted must have been there at the start."""
        edits = [edit for event in events for edit in self._edits(event)]
        # A second edit of a file may take back the first.
        self.is_exact = len(dict(edits).keys() - self.files.keys()) == len(edits) and not turn.gaps
        self.gaps, self.has_edits = turn.gaps, bool(edits)
        for path, kind in dict(reversed(edits)).items():
            if kind == "added":
                self.files.pop(path, None)
            elif path not in self.files:
                self._write(path)

    def see(self, event: Event) -> None:
        self.at = event.at
        match step := event.step:
            case Prompt():  # Between turns, the person may have changed anything.
                self._write(OTHER_FILES)
            case CommandStart() if not is_plain_read(step.command.line):
                self.is_exact = False
                self._before_command(*step.command)
            case CommandEnd():
                self.has_background |= step.outcome.background  # It may build on every edit.
                if step.command.call_id in self.writes_last:
                    self._write(OTHER_FILES)
            case EditEnd():
                for path, kind in self._edits(event):
                    self._write(path, is_deleted=kind == "deleted")
                    self.has_unseen_work = False
            case ToolUse() if journal.is_opaque(step.name):
                self.is_exact, self.has_unseen_work = False, True
                if step.name == UNSEEN_WORK or _MAY_WRITE.search(step.name):
                    self._write(OTHER_FILES)

    def entries(self) -> Iterator[Entry]:
        """The files, but for any that has become a folder."""
        folders = _folders(frozenset(self.files))
        return (entry for entry in self.files.values() if entry.path not in folders)

    def inputs(self) -> tuple[str, ...]:
        return _inputs(frozenset(self.files))

    def _edits(self, event: Event) -> Iterator[tuple[str, ChangeKind]]:
        if isinstance(step := event.step, EditEnd):
            for path, kind in zip(step.paths, step.kinds, strict=True):
                if inside := self.project.inside(path):
                    yield inside, kind

    def _before_command(self, line: str, directory: str, call_id: str) -> None:
        writes, writes_last = _writes_of(line, self.project.root, directory)
        if writes:
            self._write(OTHER_FILES)
            self.writes_last |= {call_id} if writes_last else set()

    def _write(self, path: str, *, is_deleted: bool = False) -> None:
        """The bytes are not known, so a version's hash is made from the last one's."""
        old, self.last_written = self.files.pop(path, None), path
        self.writes += 1
        if not is_deleted:
            version = f"{old.sha256 if old else self._seed()} {path}".encode()
            self.files[path] = Entry(path, "file", hashlib.sha256(version).hexdigest())


@memo.shared
def _writes_of(line: str, root: str, directory: str) -> tuple[bool, bool]:
    """Whether a command line may change files, and whether it may after its last check."""
    plan = Plan(line, Project(root, list), directory, {})
    last_check = max((it.position for it in plan.checks if it.aim.role != "unknown"), default=0)
    return bool(plan.writes), max(plan.writes, default=0) > last_check


_folders = lru_cache(maxsize=1)(names.all_parents)


@lru_cache(maxsize=1)
def _inputs(paths: frozenset[str]) -> tuple[str, ...]:
    return tuple(sorted(path for path in paths - _folders(paths) if not inputs.is_cache(path)))
