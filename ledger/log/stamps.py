"""Stored stamps. Each is a signed head, and an authority's word on when it saw that head."""

import base64
import sqlite3
from typing import NamedTuple

from ledger import clock
from ledger.log import entries, heads
from ledger.log.notes import Note
from ledger.store.connection import Store


class Stamp(NamedTuple):
    size: int
    """It covers the log's first `size` entries."""
    head: bytes
    reply: bytes

    @classmethod
    def of(cls, row: sqlite3.Row) -> "Stamp":
        return cls(row["size"], row["head"].encode(), base64.b64decode(row["reply"]))

    def is_of(self, store: Store) -> bool:
        """Whether the ledger begins with the entries that were stamped."""
        head = Note.parse(self.head.decode())
        return head.size == self.size and heads.extends(store, head)


def add(store: Store, stamp: Stamp, time: str, authority: str) -> None:
    row = {
        "stamp_id": (stamp_id := clock.new_id("ts")),
        "size": stamp.size,
        "stamped_at": time,
        "authority": authority,
        "head": stamp.head.decode(),
        "reply": base64.b64encode(stamp.reply).decode(),
    }
    with store.write():
        store.insert("stamps", row)
        entries.append(store, "stamp", stamp_id)


def earliest(store: Store, position: int) -> Stamp | None:
    """The first stamp that covers an entry. Raises LEDGER_TAMPERED."""
    return _one(store, "WHERE size > ? ORDER BY size, rowid", position)


def current(store: Store) -> Stamp | None:
    """The newest stamp, if nothing but stamps was logged after its head. Raises LEDGER_TAMPERED."""
    last = "SELECT position FROM log_entries WHERE kind <> 'stamp' ORDER BY 1 DESC LIMIT 1"
    return _one(store, f"WHERE size > ({last}) ORDER BY size DESC")


def _one(store: Store, clauses: str, *values: int) -> Stamp | None:
    with store.read():
        row = store.db.execute(f"SELECT * FROM stamps {clauses} LIMIT 1", values).fetchone()
        if not row:
            return None
        entries.require_intact(store, "stamp", row["stamp_id"])
        if not (stamp := Stamp.of(row)).is_of(store):
            raise entries.tampered(f"The head of the stamp {row['stamp_id']}")
    return stamp
