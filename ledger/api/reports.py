"""Operations on reports."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, BinaryIO

from ledger.api.base import Base
from ledger.workspace.roots import Root

if TYPE_CHECKING:
    from ledger.models.reports import ExportResult


class Reports(Base):
    def export_report(
        self,
        subject: str,
        format: str = "md",  # noqa: A002 - the tool's name for it
        output: str | os.PathLike[str] | BinaryIO | None = None,
        *,
        force: bool = False,
        since: str | None = None,
        until: str | None = None,
        root: Root | None = None,
    ) -> ExportResult:
        """Write a report on an audit id, a checkpoint id, an evidence id, `sources` or `all`.

        `format` is md, html, json, csv, warc or bundle. `output` is a path, which only `force`
        replaces, or an open binary file; by default it is a new file in the ledger's `exports/`.
        `since` and `until` are ISO 8601 dates or times, both included. A failure writes nothing.
        """
        from ledger.reports import export
        from ledger.reports.report import Report
        from ledger.reports.subject import parse

        with self._open() as store:
            about = parse(store, subject, since=since, until=until, root=root)
            report = Report(store, about, self._access.shows_contents, self._progress)
            return export.export(report, format, output, force=force)
