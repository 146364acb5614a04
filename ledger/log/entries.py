"""Log a fact, and check that a fact still matches its entry."""

import os
from typing import NamedTuple

from ledger import clock
from ledger.errors import LedgerError
from ledger.log import facts, merkle, tree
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
    position, time, salt = tree.size(store), clock.now(), os.urandom(SALT_BYTES)
    leaf = leaf_of(kind, time, facts.commitments(store.db, kind, subject, salt))
    store.insert(
        "log_entries", {"position": position, "kind": kind, "recorded_at": time, "leaf": leaf}
    )
    store.insert(
        "log_openings", {"position": position, "kind": kind, "subject": subject, "salt": salt}
    )
    tree.add_leaf(store, position, leaf.encode())


def require_intact(store: Store, kind: facts.Kind, subject: str) -> Opening:
    """Refuse to go on if a fact's rows are not the ones that were logged.

    Raises:
        LedgerError: LEDGER_TAMPERED.
    """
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
    intact = merkle.leaf_hash(leaf.encode()) == tree.node(store, 0, position)
    return Opening(position, leaf, salt) if intact else None


def tampered(what: str) -> LedgerError:
    return LedgerError(
        "LEDGER_TAMPERED",
        f"{what} no longer matches its log entry, so nothing can rest on it. "
        "Run `evidence-ledger verify` to see what changed.",
    )
