"""Many ledgers in one folder of Parquet files: sharing to it, querying it and verifying it."""

from importlib.util import find_spec

from ledger.errors import LedgerError


def require_duckdb() -> None:
    """Raises EXTRA_MISSING."""
    if not find_spec("duckdb"):
        raise LedgerError(
            "EXTRA_MISSING",
            "Sharing and team queries need DuckDB. Install evidence-ledger again with its extra, "
            "as `evidence-ledger[team]`.",
        )
