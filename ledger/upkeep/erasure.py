"""What `forget` and `prune` share: what is still cited, what goes, and leaving no trace of it."""

from __future__ import annotations

import re
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from ledger.log.facts import Kind
from ledger.reports.bundle import cited_listings
from ledger.store.connection import Store

if TYPE_CHECKING:
    from ledger.models.upkeep import Removal

VERSION_IS_HELD = (
    "EXISTS (SELECT 1 FROM checkpoints c WHERE c.chain_id = file_versions.chain_id"
    " AND c.seq >= file_versions.valid_from AND c.seq < ifnull(file_versions.valid_to, 9e18))"
)
"""SQL: some checkpoint's manifest holds this row of `file_versions`."""


def is_sha256(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch("[0-9a-f]{64}", value) is not None


def cited_blobs(store: Store) -> dict[str, str]:
    """What each blob that must exist is, by its SHA-256."""
    rows = store.db.execute(
        "SELECT sha256, 'kept text' FROM kept_texts UNION ALL"
        " SELECT sha256, 'artifact ' || evidence_id FROM captures WHERE sha256 IS NOT NULL"
    )
    return {sha256: what for sha256, what in rows if is_sha256(sha256)}


def stored_blobs(store: Store) -> set[str]:
    """The blobs on disk. Other programs' files among them, such as `.DS_Store`, are not ours."""
    return {name for name in store.blobs if is_sha256(name) and store.blobs.path(name).is_file()}


def cited_git_listings(store: Store) -> set[str]:
    found: set[str] = set()
    for (git,) in store.db.execute("SELECT DISTINCT git FROM checkpoints"):
        # An altered checkpoint cites nothing; `verify` names it.
        with suppress(ValueError, TypeError):
            found.update(filter(is_sha256, cited_listings({"git": git})))
    return found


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
