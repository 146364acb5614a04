"""One self-contained page. It has no script, and its own policy forbids every request."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import jinja2
from markupsafe import Markup

from ledger.claims.audits import BUCKETS
from ledger.escaping import printable_block, printable_line
from ledger.reports import answers, chart, highlights, wording
from ledger.reports.highlights import Line
from ledger.reports.report import Report
from ledger.reports.workspace_records import Changes
from ledger.version import __version__
from ledger.workspace import overview
from ledger.workspace.contents import FileDiff

if TYPE_CHECKING:
    from ledger.models.workspaces import Change, FolderCounts

# What keeps a page quick. Every change is listed, whatever becomes of its diff.
_MAX_FILE_LINES = 1_000
_MAX_FILE_CHARACTERS = 200_000
_MAX_PAGE_LINES = 30_000
_MAX_PAGE_CHARACTERS = 4_000_000
_CROWD = 50

_NO_ROOM = FileDiff(reason="This page has no room for more diffs. The json report has them all.")


class _File(NamedTuple):
    change: Change
    status: str
    found: FileDiff
    lines: list[Line]
    is_cut: bool


class _Folder(NamedTuple):
    counts: FolderCounts
    size: int
    disagreements: int
    is_crowd: bool
    files: Iterator[_File]


class _ChangeList:
    """An audit's changes by folder: disagreements first, and crowds last."""

    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._lines, self._characters = _MAX_PAGE_LINES, _MAX_PAGE_CHARACTERS
        self.anchors = {change["path"]: f"change-{i}" for i, change in enumerate(changes.ranked)}
        groups: dict[str, list[Change]] = {}
        for change in sorted(changes.ranked, key=lambda change: not self._disagrees(change)):
            top, slash, _ = change["path"].partition("/")
            groups.setdefault(top if slash else "", []).append(change)
        self.folders = sorted(map(self._folder, groups.values()), key=lambda f: f.is_crowd)

    def _disagrees(self, change: Change) -> bool:
        return self._changes.status(change["path"]) in ("contradicted", "unreported")

    def _folder(self, group: list[Change]) -> _Folder:
        (counts,), disagreements = overview.by_folder(group), sum(map(self._disagrees, group))
        return _Folder(counts, len(group), disagreements, len(group) > _CROWD, self._files(group))

    def _files(self, group: list[Change]) -> Iterator[_File]:
        diffs = self._changes.diffs([change["path"] for change in group])
        for change in group:
            found = next(diffs) if min(self._lines, self._characters) > 0 else _NO_ROOM
            shown = "\n".join(found.diff[:_MAX_FILE_CHARACTERS].split("\n")[:_MAX_FILE_LINES])
            is_cut = shown != found.diff
            lines = highlights.diff_lines(shown.removesuffix("\n") + "\n")
            self._lines -= len(lines)
            self._characters -= len(shown)
            yield _File(change, self._changes.status(change["path"]), found, lines, is_cut)


def write(report: Report, file: BinaryIO) -> None:
    name = {"audit": "audit", "checkpoint": "checkpoint"}.get(report.subject.kind, "overview")
    page = _environment().get_template(f"{name}.html").stream(report=report)
    page.enable_buffering(500)
    file.writelines(chunk.encode() for chunk in page)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ledger.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_inert,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "BUCKETS": BUCKETS,
        "SENSITIVE": answers.SENSITIVE,
        "VERSION": __version__,
        "ChangeList": _ChangeList,
        "chart_of": chart.of_findings,
        "highlights": highlights,
        "islice": islice,
        "wording": wording,
    }
    environment.filters |= {
        "line": printable_line,
        "moment": wording.moment,
        "number": "{:,}".format,
        "plural": answers.plural,
        "size": wording.size,
        "uncoloured": _uncoloured,
    }
    environment.tests["web_url"] = lambda url: bool(re.fullmatch(r"https?://[!-~]+", url))
    return environment


def _inert(value: object) -> object:
    """Escaping stops markup. This stops the controls that would hide or reorder text."""
    is_foreign = isinstance(value, str) and not isinstance(value, Markup)
    return printable_block(str(value).replace("\r\n", "\n")) if is_foreign else value


def _uncoloured(output: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*[mK]", "", output)
