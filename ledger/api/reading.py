"""Operations that read the ledger: SQL and reports."""

from __future__ import annotations

import os
from typing import BinaryIO

from ledger.api.base import Operations
from ledger.models.upkeep import (
    ExportResult,
    QueryResult,
)
from ledger.query import limits
from ledger.query.running import Rows
from ledger.workspace.roots import Root


class ReadingOperations(Operations):
    def query_ledger(
        self,
        sql: str,
        *,
        max_rows: int = limits.ROWS,
        timeout: float = limits.SECONDS,
        max_memory_mb: int = limits.MEMORY_MB,
    ) -> QueryResult:
        """Run one read-only SQL statement. `truncated` says that there were more rows."""
        from ledger.query.running import collect

        with self.stream_query(
            sql, max_rows=max_rows, timeout=timeout, max_memory_mb=max_memory_mb
        ) as rows:
            return collect(rows)

    def stream_query(
        self,
        sql: str,
        *,
        max_rows: int | None = None,
        timeout: float = limits.SECONDS,
        max_memory_mb: int = limits.MEMORY_MB,
    ) -> Rows:
        """`query_ledger` for a result of any size: `with ledger.stream_query(sql) as rows`.

        The time that the caller spends on the rows does not count towards `timeout`.
        """
        from ledger.query.running import Rows

        allowed = limits.Limits(timeout, max_memory_mb, max_rows)
        return Rows(self.settings.root, sql, allowed, self._progress)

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
