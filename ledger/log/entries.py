"""The stored log: append a fact's entry, check a fact against it, and erase under a removal."""

import os
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from ledger import clock
from ledger.errors import LedgerError
from ledger.log import facts, merkle
from ledger.log.facts import FACTS, Kind
from ledger.store.connection import Store

VERSION = 1
SALT_BYTES = 32


class Opening(NamedTuple):
    """An entry, and the salt with which its fact's rows give its commitments."""

    position: int
    leaf: str
    salt: bytes


def leaf_of(kind: str, time: str, commitments: dict[str, str]) -> str:
    return facts.canonical({"v": VERSION, "kind": kind, "time": time, "commitments": commitments})


def append(store: Store, kind: facts.Kind, subject: str) -> None:
    """Log the fact whose rows this transaction has just inserted. That seals them."""
    position, time, salt = count(store), clock.now(), os.urandom(SALT_BYTES)
    leaf = leaf_of(kind, time, facts.commitments(store.db, kind, subject, salt))
    store.insert(
        "log_entries", {"position": position, "kind": kind, "recorded_at": time, "leaf": leaf}
    )
    store.insert(
        "log_openings", {"position": position, "kind": kind, "subject": subject, "salt": salt}
    )
    _add_leaf(store, position, leaf.encode())
    store.once((Opening, kind, subject), lambda: Opening(position, leaf, salt))


def require_intact(store: Store, kind: facts.Kind, subject: str) -> Opening:
    """Refuse to go on if a fact's rows are not the ones that were logged.

    Raises:
        LedgerError: LEDGER_TAMPERED.
    """
    return store.once((Opening, kind, subject), lambda: _checked(store, kind, subject))


def _checked(store: Store, kind: facts.Kind, subject: str) -> Opening:
    try:
        with store.read():
            opening = _reopen(store, kind, subject)
    except (TypeError, ValueError):  # A cell holds what no fact's can, such as bytes.
        opening = None
    if not opening:
        raise tampered(f"The {kind} {subject}")
    return opening


def _reopen(store: Store, kind: facts.Kind, subject: str) -> Opening | None:
    entry = store.db.execute(
        "SELECT position, recorded_at, salt FROM log_openings o JOIN log_entries USING (position)"
        " WHERE o.kind = ? AND subject = ?",
        (kind, subject),
    ).fetchone()
    if not entry:
        return None
    position, time, salt = entry
    leaf = leaf_of(kind, time, facts.commitments(store.db, kind, subject, salt))
    intact = merkle.leaf_hash(leaf.encode()) == tree_node(store, 0, position)
    return Opening(position, leaf, salt) if intact else None


def tampered(what: str) -> LedgerError:
    return LedgerError(
        "LEDGER_TAMPERED",
        f"{what} no longer matches its log entry, so nothing can rest on it. "
        "Run `evidence-ledger verify` to see what changed.",
    )


def count(store: Store) -> int:
    """How many entries the log has, which is also the next entry's position."""
    return int(
        store.db.execute("SELECT ifnull(max(position) + 1, 0) FROM log_entries").fetchone()[0]
    )


def tree_node(store: Store, level: int, position: int) -> bytes:
    """A subtree's hash. A missing row reads as empty, which no check accepts."""
    row = store.db.execute(
        "SELECT hash FROM log_nodes WHERE level = ? AND position = ?", (level, position)
    ).fetchone()
    return row[0] if row and isinstance(row[0], bytes) else b""


def _add_leaf(store: Store, position: int, leaf: bytes) -> None:
    """Store the leaf's hash and those of the subtrees that it completes: O(log n)."""
    nodes = list(merkle.completed(partial(tree_node, store), position, leaf))
    store.db.executemany("INSERT INTO log_nodes (level, position, hash) VALUES (?, ?, ?)", nodes)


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
    append(store, "removal", removal_id)
    for kind, subject in facts:
        store.db.execute("DELETE FROM log_openings WHERE kind = ? AND subject = ?", (kind, subject))
        for table in reversed(FACTS[kind].tables):
            store.db.execute(f"DELETE FROM {table} WHERE {FACTS[kind].key} = ?", (subject,))
    store.reread()
    return removal_id


def drop_uncited(store: Store, sha256s: Iterable[str]) -> None:
    """Delete those of these blobs that no capture, kept text or copy still cites."""
    with store.locked():
        for sha256 in sha256s:
            cited = store.db.execute(
                "SELECT 1 FROM captures WHERE sha256 = :blob"
                " UNION ALL SELECT 1 FROM kept_texts WHERE sha256 = :blob"
                " UNION ALL SELECT 1 FROM copies WHERE sha256 = :blob",
                {"blob": sha256},
            ).fetchone()
            if not cited:
                store.blobs.remove(sha256)
