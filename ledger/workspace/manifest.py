"""A manifest's entries, how they are digested, and how they are read back."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

from blake3 import blake3

from ledger.log.facts import canonical
from ledger.store.connection import Store


class Entry(NamedTuple):
    """One path as a scan saw it. The fields are columns of `file_versions`, described there."""

    path: str
    type: str
    sha256: str | None = None
    size_bytes: int | None = None
    executable: int | None = None
    target: str | None = None
    unseen: str | None = None
    stamp: str | None = None
    watched: int = 0

    @property
    def folder(self) -> str:
        return self.path if self.type == "directory" else self.path.rpartition("/")[0]

    @property
    def is_counted(self) -> bool:
        """Whether `fileCount` counts it."""
        return (
            self.type in ("file", "symlink", "unknown")
            and not self.watched
            and self.unseen != "ignored"
        )


Manifest = Mapping[str, Entry]

COLUMNS = ", ".join(Entry._fields)
# Queries of `file_versions` put `+` before a column to keep SQLite from using an index on it.
VALID_AT = "valid_from <= :seq AND (valid_to IS NULL OR valid_to > :seq)"


# No JSON string holds a raw line feed or a NUL. With a line feed for each comma, `records_of` can
# find where one entry ends and the next begins.
_SPREAD = json.JSONEncoder(ensure_ascii=False, separators=("\n", ":")).encode


def by_folder(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    groups: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[entry.folder].append(entry)
    return dict(groups)


def folder_bytes(folder: str, records: Iterable[str]) -> bytes:
    """A folder's bytes, as docs/formats.md specifies them, from its entries' canonical JSON."""
    return "\n".join([canonical(folder), *sorted(records), ""]).encode()


def records_of(entries: Iterable[Entry]) -> list[str]:
    """Each entry's canonical JSON, from one call of the encoder."""
    spread = _SPREAD(list(entries))[1:-1]
    return spread.replace("]\n[", "]\0[").replace("\n", ",").split("\0") if spread else []


def manifest_digest(folder: str, records: Iterable[str]) -> bytes:
    return hashlib.sha256(folder_bytes(folder, records)).digest()


def state_digest(folder: str, entries: Iterable[Entry], records: Iterable[str]) -> bytes:
    """BLAKE3 over the content of one folder's entries; empty if it has none of its own."""
    content = [
        canonical(entry._replace(stamp=None)) if entry.stamp else record
        for entry, record in zip(entries, records, strict=True)
        if not entry.watched
        and entry.unseen != "ignored"
        and (entry.type != "directory" or entry.size_bytes == 0 or entry.unseen)
    ]
    return blake3(folder_bytes(folder, content)).digest() if content else b""


def roll_up_manifest(digests: Mapping[str, bytes]) -> str:
    return hashlib.sha256(_in_folder_order(digests)).hexdigest()


def roll_up_state(digests: Mapping[str, bytes]) -> str:
    return blake3(_in_folder_order(digests)).hexdigest()


def _in_folder_order(digests: Mapping[str, bytes]) -> bytes:
    return b"".join([digests[folder] for folder in sorted(digests)])


def select(store: Store, condition: str, **values: object) -> list[Entry]:
    rows = store.db.cursor()
    rows.row_factory = None
    rows.execute(f"SELECT {COLUMNS} FROM file_versions WHERE {condition}", values)
    return list(map(partial(tuple.__new__, Entry), rows))  # `_make`, without a Python call a row


def entry_at(store: Store, chain_id: int, seq: int, path: str) -> Entry | None:
    found = select(
        store,
        f"path = :path AND chain_id = :chain AND {VALID_AT} ORDER BY valid_from DESC LIMIT 1",
        path=path,
        chain=chain_id,
        seq=seq,
    )
    return found[0] if found else None


def entries_at(store: Store, chain_id: int, seq: int) -> list[Entry]:
    """A whole manifest, read back from the head of its chain, so that its past costs nothing."""
    return [
        entry
        for end in ("valid_to IS NULL", "valid_to > :seq")
        for entry in select(
            store, f"chain_id = :chain AND {end} AND +valid_from <= :seq", chain=chain_id, seq=seq
        )
    ]


def open_entries(store: Store, chain_id: int, folder: str) -> Manifest:
    """One folder's entries at the head of a chain."""
    condition = "chain_id = :chain AND folder = :folder AND valid_to IS NULL"
    return {entry.path: entry for entry in select(store, condition, chain=chain_id, folder=folder)}
