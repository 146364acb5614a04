"""Read manifests back, refusing any that is not the one its checkpoint committed to.

SQLite spells the records, and they are parsed only when asked for: a check must digest every
row, and looks at few.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, ValuesView
from itertools import chain

from ledger.log import entries
from ledger.store.connection import Store
from ledger.workspace import manifest
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.manifest import Entry, Manifest

_HEAD = 2**63 - 1
# The rows that hold at :seq and not at :other. Each form is bounded by an index.
_BEGUN_SINCE = "valid_from > :other AND valid_from <= :seq AND ifnull(valid_to > :seq, 1)"
_ENDED_BY = "valid_to > :seq AND valid_to <= :other AND +valid_from <= :seq"

_Records = dict[str, list[str]]


class Replay:
    """One chain's manifest, moved from checkpoint to checkpoint and checked at each.

    It starts from the head of the chain, and each step digests only what differs. Use it within
    one `Store.read`.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._seq = _HEAD
        self._folders: _Records = {}
        self._digests: dict[str, bytes] = {}

    def matches(self, checkpoint: Checkpoint) -> bool:
        """Move to `checkpoint`, and say whether its rows are the ones that were recorded."""
        chain_id, old, new = checkpoint.chain_id, self._seq, checkpoint.seq
        touched: set[str] = set()
        if old == _HEAD:
            self._folders = self._select(chain_id, "valid_to IS NULL")
            touched.update(self._folders)
        leaving, arriving = self._only_at(chain_id, old, new), self._only_at(chain_id, new, old)
        for folder in leaving.keys() | arriving.keys():
            gone = set(leaving.get(folder, ()))
            staying = [record for record in self._folders.get(folder, ()) if record not in gone]
            self._folders[folder] = staying + arriving.get(folder, [])
            touched.add(folder)
        for folder in touched:
            records = self._folders[folder]
            self._digests[folder] = manifest.manifest_digest(folder, records) if records else b""
        self._seq = new
        return manifest.roll_up_manifest(self._digests) == checkpoint.manifest_sha256

    def manifest_at(self, checkpoint: Checkpoint) -> Manifest:
        """Raises LEDGER_TAMPERED unless it `matches`."""
        if not self.matches(checkpoint):
            raise entries.tampered(f"The manifest of checkpoint {checkpoint.checkpoint_id}")
        return _Unparsed(dict(self._folders))

    def _only_at(self, chain_id: int, seq: int, other: int) -> _Records:
        return self._select(
            chain_id, _BEGUN_SINCE if seq > other else _ENDED_BY, seq=seq, other=other
        )

    def _select(self, chain_id: int, condition: str, **values: int) -> _Records:
        rows = self._store.db.execute(
            f"SELECT folder, group_concat(json_array({manifest.COLUMNS}), char(10))"
            f" FROM file_versions WHERE chain_id = :chain AND {condition} GROUP BY folder",
            {"chain": chain_id, **values},
        )
        return {folder: records.split("\n") for folder, records in rows}


def paths_in(*manifests: Manifest) -> set[str]:
    """The paths of them all. A folder that they share is read once."""
    paths: set[str] = set()
    groups: dict[int, list[str]] = {}
    for each in manifests:
        if isinstance(each, _Unparsed):
            groups |= {id(records): records for records in each.folders.values()}
        else:
            paths.update(each)
    paths.update(_paths(groups.values()))
    return paths


def _paths(groups: Iterable[list[str]]) -> list[str]:
    # A record begins `["path",`, so without escapes the path can be cut out as it is.
    return [
        json.loads(record)[0] if "\\" in record else record[2 : record.index('"', 2)]
        for record in chain.from_iterable(groups)
    ]


class _Unparsed(Mapping[str, Entry]):
    """A manifest that parses a folder's records when one of them is first asked for."""

    def __init__(self, folders: _Records) -> None:
        self.folders = folders
        self._parsed: dict[str, dict[str, Entry]] = {}

    def _entries_in(self, folder: str) -> dict[str, Entry]:
        if folder not in self._parsed:
            rows = json.loads(f"[{','.join(self.folders.get(folder, ()))}]")
            self._parsed[folder] = {row[0]: Entry._make(row) for row in rows}
        return self._parsed[folder]

    def __getitem__(self, path: str) -> Entry:
        # A directory's entry is in its own folder.
        return self._entries_in(path.rpartition("/")[0]).get(path) or self._entries_in(path)[path]

    def __iter__(self) -> Iterator[str]:
        return iter(_paths(self.folders.values()))

    def values(self) -> ValuesView[Entry]:
        parsed = (self._entries_in(folder).items() for folder in self.folders)
        return dict(chain.from_iterable(parsed)).values()

    def __len__(self) -> int:
        return sum(map(len, self.folders.values()))
