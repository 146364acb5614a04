"""Operations on a team folder, to which many ledgers share."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial

from ledger.api.base import Operations, as_list
from ledger.models.team import ShareResult, TeamVerifyResult
from ledger.progress import cancellable
from ledger.query import limits
from ledger.query.running import Rows


class TeamOperations(Operations):
    """Each method raises TEAM_FOLDER_ERROR if the folder is missing or cannot be used."""

    def share(self, folder: str | os.PathLike[str]) -> ShareResult:
        """Add this ledger's new rows to a team folder, and withdraw those erased since.

        Args:
            folder: The team's folder. It is made if its parent exists.

        Returns:
            How many records were `added` and `withdrawn`, and the `ledger` id and `key` that they
            were shared under.

        Raises:
            LedgerError: EXTRA_MISSING, TEAM_FOLDER_ERROR, SHARE_CONFLICT if another copy of this
                ledger has shared there, LEDGER_TAMPERED or KEY_DAMAGED.
        """
        from ledger import team

        team.require_duckdb()
        from ledger.team.folder import created
        from ledger.team.share import share

        owner = self.settings.name
        with self._open() as store:
            return share(store, created(folder), owner, self._lock_timeout, self._progress)

    def query_team(
        self,
        folder: str | os.PathLike[str],
        sql: str,
        *,
        max_rows: int | None = None,
        timeout: float = limits.TEAM_SECONDS,
        max_memory_mb: int = limits.TEAM_MEMORY_MB,
    ) -> Rows:
        """`stream_query` over every ledger in a team folder. It opens no ledger.

        Args:
            folder: The team's folder.
            sql: One SELECT, in DuckDB's dialect.
            max_rows: Stop after this many rows. By default there is no limit.
            timeout: How many seconds the query may work. The caller's own time does not count.
            max_memory_mb: How much memory DuckDB may use for its joins, groups and sorts.

        Returns:
            The running query, with its `columns`, to iterate over once. Use it in a `with`.

        Raises:
            LedgerError: EXTRA_MISSING, TEAM_FOLDER_ERROR, or as `stream_query` does.
        """
        from ledger import team
        from ledger.team.folder import existing
        from ledger.team.query import start_query

        team.require_duckdb()
        allowed = limits.Limits(timeout, max_memory_mb, max_rows)
        return Rows(partial(start_query, existing(folder)), sql, allowed, self._progress)

    def verify_team(
        self, folder: str | os.PathLike[str], keys: str | Iterable[str] | None = None
    ) -> TeamVerifyResult:
        """Check each ledger's files in a team folder against its signed list. It opens no ledger.

        Args:
            folder: The team's folder.
            keys: The verifier keys of all the ledgers that belong there, each at the start of a
                line. Without them, any signer passes.

        Returns:
            `ok`, `problems`, and in `ledgers` who shared, and when.

        Raises:
            LedgerError: TEAM_FOLDER_ERROR or INVALID_KEY.
        """
        from ledger.team.folder import existing
        from ledger.team.verify import read_keys, verify

        trusted = None if keys is None else read_keys("\n".join(as_list(keys)))
        with cancellable():
            return verify(existing(folder), trusted, self._progress)
