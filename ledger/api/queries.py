"""Operations on SQL and old stores."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ledger.api.base import Base
from ledger.query import limits

if TYPE_CHECKING:
    from ledger.models.queries import ImportResult, QueryResult
    from ledger.query.running import Rows


class Queries(Base):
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

    def import_store(self, path: str | os.PathLike[str]) -> ImportResult:
        """Add the records of a murphy-mcp or evidence-mcp store, or of both in a project.

        The old store is only read. Records that are here already, and damaged ones, are named
        in the result and left out.
        """
        from ledger.upkeep.importing import importer, stores

        found = stores.at(path)
        with self._open() as store:
            return {"stores": [importer.add(store, old, self._progress) for old in found]}
