"""Erase facts the only way the triggers allow: under a removal that is itself logged."""

from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from ledger import clock
from ledger.log import entries
from ledger.log.facts import FACTS, Kind
from ledger.store.connection import Store


def remove(
    store: Store,
    reason: Literal["forget", "prune", "evict"],
    facts: Sequence[tuple[Kind, str]],
    blob_sizes: Collection[int],
) -> str:
    """Inside a write: log a removal, then erase `facts` and their salts. Returns its id.

    List a fact before those that it cites. After the commit, and still under the lock, pass the
    blobs that were let go to `drop_uncited`.
    """
    removal_id = clock.new_id("rm")
    store.insert(
        "removals",
        {
            "removal_id": removal_id,
            "removed_at": clock.now(),
            "reason": reason,
            "blob_count": len(blob_sizes),
            "blob_bytes": sum(blob_sizes),
        },
    )
    store.db.executemany(
        "INSERT INTO removed_entries (position, removal_id)"
        " SELECT position, ? FROM log_openings WHERE kind = ? AND subject = ?",
        [(removal_id, kind, subject) for kind, subject in facts],
    )
    entries.append(store, "removal", removal_id)
    for kind, subject in facts:
        store.db.execute("DELETE FROM log_openings WHERE kind = ? AND subject = ?", (kind, subject))
        for table in reversed(FACTS[kind].tables):
            store.db.execute(f"DELETE FROM {table} WHERE {FACTS[kind].key} = ?", (subject,))
    return removal_id


def drop_uncited(store: Store, sha256s: Iterable[str]) -> None:
    """Delete those of these blobs that no capture or kept text still cites."""
    with store.locked():
        for sha256 in sha256s:
            cited = store.db.execute(
                "SELECT 1 FROM captures WHERE sha256 = :blob"
                " UNION ALL SELECT 1 FROM kept_texts WHERE sha256 = :blob",
                {"blob": sha256},
            ).fetchone()
            if not cited:
                store.blobs.remove(sha256)
