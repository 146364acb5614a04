"""An audit's changes as a page shows them: by folder, with as many diffs as keep it readable."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ledger.audit.changes import is_noise
from ledger.reports import highlights
from ledger.reports.highlights import Line
from ledger.reports.records import Changes
from ledger.workspace import answers
from ledger.workspace.contents import FileDiff

if TYPE_CHECKING:
    from ledger.models.workspaces import Change, FolderCounts

_MAX_FILE_LINES = 1_000
_MAX_FILE_CHARACTERS = 200_000
_MAX_PAGE_LINES = 15_000
_MAX_PAGE_CHARACTERS = 4_000_000
_MAX_OPEN_LINES = 300
_PREVIEWS = 3
_MAX_PREVIEW_LINES = 25
_CROWD = 50

_NO_ROOM = FileDiff(reason="This page has no room for more diffs. The json report has them all.")


class File(NamedTuple):
    change: Change
    status: str
    found: FileDiff
    lines: list[Line]
    is_cut: bool
    is_open: bool


class Folder(NamedTuple):
    counts: FolderCounts
    size: int
    disagrees: bool
    is_bulk: bool
    """A crowd, or nothing but git-ignored files."""
    files: Iterator[File]


class ChangeList:
    """Every change is listed, whatever becomes of its diff. Disagreements lead, bulk comes last."""

    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._lines = self._characters = 0
        self.anchors = {change["path"]: f"change-{i}" for i, change in enumerate(changes.ranked)}
        unreported = [c for c in changes.ranked if changes.status(c["path"]) == "unreported"]
        self.previews = {
            file.change["path"]: file.lines
            for file in self._files(unreported[:_PREVIEWS], shown=())
            if 0 < len(file.lines) <= _MAX_PREVIEW_LINES and not file.is_cut
        }
        """The short diffs of the first unreported changes, to show beside their findings."""
        groups: dict[str, list[Change]] = {}
        for change in sorted(changes.ranked, key=self._urgency):
            top, slash, _ = change["path"].partition("/")
            groups.setdefault(top if slash else "", []).append(change)
        self.folders = sorted(map(self._folder, groups.values()), key=lambda f: f.is_bulk)

    def _disagrees(self, change: Change) -> bool:
        return self._changes.status(change["path"]) in ("contradicted", "unreported")

    def _urgency(self, change: Change) -> tuple[bool, bool]:
        return is_noise(change), not self._disagrees(change)

    def _folder(self, group: list[Change]) -> Folder:
        (counts,) = answers.by_folder(group)
        is_bulk = len(group) > _CROWD or all(map(is_noise, group))
        files = self._files(group, shown=tuple(self.previews))
        return Folder(counts, len(group), any(map(self._disagrees, group)), is_bulk, files)

    def _files(self, group: Sequence[Change], shown: Sequence[str]) -> Iterator[File]:
        """`shown` are the paths whose diffs the reader has already seen."""
        diffs = self._changes.diffs([change["path"] for change in group])
        for change in group:
            has_room = self._lines < _MAX_PAGE_LINES and self._characters < _MAX_PAGE_CHARACTERS
            found = next(diffs) if has_room else _NO_ROOM
            text = "\n".join(found.diff[:_MAX_FILE_CHARACTERS].split("\n")[:_MAX_FILE_LINES])
            lines = highlights.diff_lines(text.removesuffix("\n") + "\n")
            self._lines += len(lines)
            self._characters += len(text)
            is_open = bool(lines) and self._lines <= _MAX_OPEN_LINES and change["path"] not in shown
            status = self._changes.status(change["path"])
            yield File(change, status, found, lines, text != found.diff, is_open)
