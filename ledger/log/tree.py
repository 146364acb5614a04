"""The Merkle tree as it is stored: one row for each complete subtree."""

from functools import partial

from ledger.log import merkle
from ledger.store.connection import Store


def size(store: Store) -> int:
    """How many entries the log has, which is also the next entry's position."""
    return int(
        store.db.execute("SELECT ifnull(max(position) + 1, 0) FROM log_entries").fetchone()[0]
    )


def node(store: Store, level: int, position: int) -> bytes:
    """A subtree's hash. A missing row reads as empty, which no check accepts."""
    row = store.db.execute(
        "SELECT hash FROM log_nodes WHERE level = ? AND position = ?", (level, position)
    ).fetchone()
    return row[0] if row and isinstance(row[0], bytes) else b""


def add_leaf(store: Store, position: int, leaf: bytes) -> None:
    """Store the leaf's hash and those of the subtrees that it completes: O(log n)."""
    for level, index, digest in merkle.completed(partial(node, store), position, leaf):
        store.insert("log_nodes", {"level": level, "position": index, "hash": digest})
