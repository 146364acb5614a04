"""The Merkle tree as it is stored: one row for each complete subtree."""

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
    return bytes(row[0]) if row else b""


def add_leaf(store: Store, position: int, leaf: bytes) -> None:
    """Store the leaf's hash and those of the subtrees that it completes: O(log n)."""
    level, digest = 0, merkle.leaf_hash(leaf)
    while True:
        store.insert("log_nodes", {"level": level, "position": position, "hash": digest})
        if position % 2 == 0:
            return
        digest = merkle.node_hash(node(store, level, position - 1), digest)
        level, position = level + 1, position // 2
