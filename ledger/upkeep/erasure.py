"""What `forget` and `prune` share: counting what goes, and leaving no trace of it on the disk."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from ledger.log.facts import Kind
from ledger.store.connection import Store

if TYPE_CHECKING:
    from ledger.models.upkeep import Removal

# Writers wait for as long as this waits for readers.
_READER_PATIENCE_MS = 3000


def summary(facts: Iterable[tuple[Kind, str]], blob_sizes: Collection[int]) -> Removal:
    counts: Counter[str] = Counter(kind for kind, _ in facts)
    return {"facts": dict(counts), "blobs": len(blob_sizes), "blobBytes": sum(blob_sizes)}


def compact(store: Store) -> bool:
    """Rebuild the database without its free pages, and empty the WAL. Call under the lock.

    Returns False if old pages remain: a reader still uses them, or the disk has no room for the
    rebuilt copy. Either way the removal stands.
    """
    try:
        store.db.execute("VACUUM")
        rebuilt = True
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise
        rebuilt = False
    store.db.execute(f"PRAGMA busy_timeout = {_READER_PATIENCE_MS}")
    blocked, _, _ = store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return rebuilt and not blocked
