"""Read manifests back, refusing whatever is not as its checkpoint committed to it.

`Replay` checks every row. `between` checks the folders that differ, and any other when it is first
looked into. SQLite spells the records, and they are parsed only when asked for.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, ValuesView
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain
from typing import Any, TypeVar

from ledger.errors import LedgerError
from ledger.log import entries
from ledger.store.connection import Store, removed_error
from ledger.workspace import digests, manifest, names, versions
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.diff import Comparison
from ledger.workspace.manifest import Entry

_HEAD = 2**63 - 1
# The rows that hold at :seq and not at :other. Each form is bounded by an index.
_BEGUN_SINCE = "valid_from > :other AND valid_from <= :seq AND ifnull(valid_to > :seq, 1)"
_ENDED_BY = "valid_to > :seq AND valid_to <= :other AND +valid_from <= :seq"
_FEW_LEAVES = 300
"""To read more than these, it is quicker to read the whole manifest."""
_SUMMARIES_KEPT = 50_000

T = TypeVar("T")
_Records = dict[str, list[str]]
_Leaf = tuple[str, int | None, bytes]
"""A folder, the part of it or None for the whole, and that leaf's digest."""


def _select(store: Store, chain_id: int, *conditions: str, **values: object) -> _Records:
    """By folder, the records that meet any of the conditions, from one view of the database."""
    query = " UNION ALL ".join(
        f"SELECT folder, group_concat(json_array({manifest.COLUMNS}), char(10))"
        f" FROM file_versions WHERE chain_id = :chain AND {condition} GROUP BY folder"
        for condition in conditions
    )
    found: _Records = {}
    for folder, records in store.db.execute(query, {"chain": chain_id, **values}):
        found.setdefault(folder, []).extend(records.split("\n"))
    return found


def _only_at(store: Store, chain_id: int, seq: int, other: int) -> _Records:
    condition = _BEGUN_SINCE if seq > other else _ENDED_BY
    return _select(store, chain_id, condition, seq=seq, other=other)


def _tampered(checkpoint: Checkpoint) -> LedgerError:
    return entries.tampered(f"The manifest of checkpoint {checkpoint.checkpoint_id}")


class Replay:
    """One chain's whole manifest, moved from checkpoint to checkpoint and checked at each.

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
        store, chain_id, old, new = self._store, checkpoint.chain_id, self._seq, checkpoint.seq
        touched: set[str] = set()
        if old == _HEAD:
            self._folders = _select(store, chain_id, "valid_to IS NULL")
            touched.update(self._folders)
        leaving, arriving = _only_at(store, chain_id, old, new), _only_at(store, chain_id, new, old)
        for folder in leaving.keys() | arriving.keys():
            gone = set(leaving.get(folder, ()))
            staying = [record for record in self._folders.get(folder, ()) if record not in gone]
            self._folders[folder] = staying + arriving.get(folder, [])
            touched.add(folder)
        for folder in touched:
            self._digests[folder] = digests.of_folder(folder, self._folders[folder])
            if not self._folders[folder]:
                del self._folders[folder], self._digests[folder]
        self._seq = new
        if checkpoint.manifest_version:
            return digests.root(digests.groups(self._digests)) == checkpoint.manifest_sha256
        return digests.first_root(self._folders, self._digests) == checkpoint.manifest_sha256

    def records_at(self, checkpoint: Checkpoint) -> Mapping[str, list[str]]:
        """By folder, until the next move. Raises LEDGER_TAMPERED unless it `matches`."""
        if not self.matches(checkpoint):
            raise _tampered(checkpoint)
        return self._folders

    def manifest_at(self, checkpoint: Checkpoint) -> Checked:
        """Raises LEDGER_TAMPERED unless it `matches`."""
        self.records_at(checkpoint)
        rows = _Rows(self._store, checkpoint)
        return Checked(rows, digests.groups(self._digests), {})


class _Rows:
    """One checkpoint's records, as the database has them. Make it within a `Store.read`."""

    def __init__(self, store: Store, checkpoint: Checkpoint) -> None:
        self.store, self.checkpoint = store, checkpoint
        self._newest = entries.count(store)
        self.of_leaf = cache(self._of_leaf)

    @cached_property
    def ended(self) -> _Records:
        """Those that are not at the head of the chain."""
        return _only_at(self.store, self.checkpoint.chain_id, self.checkpoint.seq, self._newest)

    def everywhere(self) -> _Records:
        return self._standing("1")

    def _of_leaf(self, folder: str, part: int | None) -> list[str]:
        if part is None:
            return self._standing("folder = :folder", folder).get(folder, [])
        records = self._standing("folder = :folder AND part = :part", folder, part).get(folder, [])
        return [record for record in records if digests.part_of(digests.path_of(record)) == part]

    def _standing(self, where: str, folder: str | None = None, part: int | None = None) -> _Records:
        # The head may have moved on since `ended` was true.
        ends = ("valid_to IS NULL", "valid_to > :newest")
        conditions = (f"{where} AND {end} AND +valid_from <= :seq" for end in ends)
        values = {"folder": folder, "part": part, "newest": self._newest}
        at = self.checkpoint
        found = _select(self.store, at.chain_id, *conditions, seq=at.seq, **values)
        for each in self.ended if folder is None else self.ended.keys() & {folder}:
            found.setdefault(each, []).extend(self.ended[each])
        return found

    def groups(self) -> list[bytes] | None:
        """Its groups, from those of the head and the rows that differ. None if they do not fit."""
        store, at = self.store, self.checkpoint
        if not at.manifest_version:
            return None
        groups = versions.load_groups(store, at.chain_id)
        later = _only_at(store, at.chain_id, _HEAD, at.seq)
        opened: dict[int, dict[str, bytes]] = {}
        with suppress(ValueError, TypeError, IndexError):  # Nothing vouches for their form yet.
            for folder in later.keys() | self.ended.keys():
                if (number := digests.group_of(folder)) not in opened:
                    opened[number] = dict(digests.folders_in(groups[number]))
                differing = [*later.get(folder, ()), *self.ended.get(folder, ())]
                if digest := self._digest(folder, opened[number].pop(folder, b""), differing):
                    opened[number][folder] = digest
            for number, folders in opened.items():
                groups[number] = digests.index_bytes(folders)
        return groups if digests.root(groups) == at.manifest_sha256 else None

    def _digest(self, folder: str, at_head: bytes, differing: list[str]) -> bytes:
        parts = {digests.part_of(digests.path_of(record)) for record in differing}
        if digests.is_split(at_head) and len(parts) < digests.PARTS // 8:
            return digests.with_parts(at_head, folder, {p: self.of_leaf(folder, p) for p in parts})
        return digests.of_folder(folder, self.of_leaf(folder, None))


def _leaves(folders: Iterable[tuple[str, bytes]]) -> Iterator[_Leaf]:
    for folder, joined in folders:
        if digests.is_split(joined):
            yield from ((folder, part, leaf) for part, leaf in enumerate(digests.apart(joined)))
        else:
            yield folder, None, joined


# A digest says what its leaf holds, so what one audit has checked holds for the helper's next.
_summarised: dict[object, dict[bytes, Any]] = {}


class Checked(Mapping[str, Entry]):
    """A manifest that reads a leaf, and checks it, when one of its entries is first asked for.

    It holds the files of each crowd whose listing is kept. Any look may raise LEDGER_TAMPERED.
    """

    def __init__(self, rows: _Rows, groups: list[bytes], read: dict[bytes, list[str]]) -> None:
        """`groups` have been held against the log. `read` has checked leaves, and may be shared."""
        self._rows, self._groups, self._read = rows, groups, read
        self._parsed: dict[bytes, dict[str, Entry]] = {}
        self._crowded: dict[str, bytes] = {}
        store, at = rows.store, rows.checkpoint
        gaps = manifest.gaps_at(store, at.chain_id, at.seq)
        if at.gap_count not in (None, len(set(gaps))) or any(self.get(e.path) != e for e in gaps):
            raise _tampered(at)
        for crowd in (entry for entry in gaps if entry.unseen == "crowd"):
            self._crowded |= manifest.folders_of(store, at.chain_id, crowd)

    def _group(self, number: int) -> digests.Folders:
        return digests.folders_in(self._groups[number])

    @cached_property
    def _every_leaf(self) -> list[_Leaf]:
        filled = (digests.folders_in(group) for group in self._groups if group != b"[]")
        folders = dict(chain.from_iterable(each.items() for each in filled))
        return list(_leaves((folders | self._crowded).items()))

    def _load(self, leaves: Collection[_Leaf]) -> None:
        missing = [leaf for leaf in leaves if leaf[2] not in self._read]
        rows, at = self._rows, self._rows.checkpoint
        if sum(folder not in self._crowded for folder, _, _ in missing) > _FEW_LEAVES:
            for folder, records in rows.everywhere().items():
                for data in digests.leaves(folder, records):
                    self._read[digests.sha256(data)] = digests.records_in(data)
        for folder, part, digest in (leaf for leaf in missing if leaf[2] not in self._read):
            if folder not in self._crowded:
                data = digests.leaf_bytes(folder, rows.of_leaf(folder, part))
            elif not (data := manifest.listing(rows.store, at.chain_id, digest) or b""):
                raise removed_error()
            self._accept(data, digest)

    def _accept(self, data: bytes, digest: bytes) -> None:
        if digests.sha256(data) != digest:
            at = self._rows.checkpoint
            query = "SELECT 1 FROM log_openings WHERE kind = 'checkpoint' AND subject = ?"
            is_kept = self._rows.store.db.execute(query, (at.checkpoint_id,)).fetchone()
            raise _tampered(at) if is_kept else removed_error()
        self._read[digest] = digests.records_in(data)

    def _entries_of(self, leaf: _Leaf) -> dict[str, Entry]:
        if (digest := leaf[2]) not in self._parsed:
            self._load([leaf])
            self._parsed[digest] = {it.path: it for it in manifest.entries_of(self._read[digest])}
        return self._parsed[digest]

    def _find(self, folder: str, path: str) -> Entry | None:
        joined = self._crowded.get(folder) or self._group(digests.group_of(folder)).get(folder)
        if not joined:
            return None
        if not digests.is_split(joined):
            return self._entries_of((folder, None, joined)).get(path)
        part = digests.part_of(path)
        return self._entries_of((folder, part, digests.apart(joined)[part])).get(path)

    def __getitem__(self, path: str) -> Entry:
        # A directory's entry is in its own folder.
        if entry := self._find(path.rpartition("/")[0], path) or self._find(path, path):
            return entry
        raise KeyError(path)

    def __iter__(self) -> Iterator[str]:
        self._load(self._every_leaf)
        records = chain.from_iterable(self._read[digest] for _, _, digest in self._every_leaf)
        return map(digests.path_of, records)

    def values(self) -> ValuesView[Entry]:
        self._load(self._every_leaf)
        return dict(
            chain.from_iterable(self._entries_of(it).items() for it in self._every_leaf)
        ).values()

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return bool(self._every_leaf)

    def check_what_differs(self, other: Checked) -> None:
        """Check the rows of each leaf that the other lacks."""
        differing = [n for n, group in enumerate(self._groups) if group != other._groups[n]]
        own = self._leaves_in(differing).difference(other._leaves_in(differing))
        self._load([leaf for leaf in own if leaf[0] not in self._crowded])

    def _leaves_in(self, groups: Iterable[int]) -> set[_Leaf]:
        return {leaf for number in groups for leaf in _leaves(self._group(number).items())}

    def _summaries(self, summarise: Callable[[list[str]], T], leaves: list[_Leaf]) -> list[T]:
        """What a function makes of each leaf's records. Leaves that it has had are not read."""
        if len(known := _summarised.setdefault(summarise, {})) > _SUMMARIES_KEPT:
            known = _summarised[summarise] = {}
        self._load(unknown := [leaf for leaf in leaves if leaf[2] not in known])
        known.update((digest, summarise(self._read[digest])) for _, _, digest in unknown)
        return [known[digest] for _, _, digest in leaves]

    def counted_paths(self) -> list[tuple[str, ...]]:
        """The files and links that have rows of their own, in bunches that seldom change."""
        rows = [leaf for leaf in self._every_leaf if leaf[0] not in self._crowded]
        return self._summaries(_counted_paths, rows)

    @cached_property
    def _names(self) -> list[str]:
        return self._summaries(_folded_names, self._every_leaf)

    def named(self, name: str) -> list[str]:
        """The paths whose last component, folded, is `name`."""
        sought, leaves = f"/{name}/", zip(self._every_leaf, self._names, strict=True)
        self._load(holding := [leaf for leaf, found in leaves if sought in found])
        paths = (digests.path_of(record) for leaf in holding for record in self._read[leaf[2]])
        return [path for path in paths if names.fold(path.rpartition("/")[2]) == name]


def _counted_paths(records: list[str]) -> tuple[str, ...]:
    return tuple(entry.path for entry in manifest.entries_of(records) if entry.is_counted)


def _folded_names(records: list[str]) -> str:
    last = (digests.path_of(record).rpartition("/")[2] for record in records)
    return names.fold(f"/{'/'.join(last)}/")


def _checked(store: Store, at: Checkpoint, replay: Replay, read: dict[bytes, list[str]]) -> Checked:
    rows = _Rows(store, at)
    groups = rows.groups()
    return Checked(rows, groups, read) if groups else replay.manifest_at(at)


def manifest_at(store: Store, checkpoint: Checkpoint) -> Checked:
    """Raises LEDGER_TAMPERED."""
    with store.read():
        return _checked(store, checkpoint, Replay(store), {})


def between(store: Store, pair: Comparison) -> tuple[Checked, Checked]:
    """Within the `Store.read` that made `pair`: its two manifests, if it is true of them.

    Raises:
        LedgerError: LEDGER_TAMPERED.
    """
    read: dict[bytes, list[str]] = {}
    replay = Replay(store)
    before, after = (_checked(store, end, replay, read) for end in (pair.before, pair.after))
    before.check_what_differs(after)
    after.check_what_differs(before)
    for path, sides in pair.sides.items():
        is_listed = not any(side and side.unseen == "crowd" for side in sides)
        if is_listed and sides != (before.get(path), after.get(path)):
            raise _tampered(pair.after)
    return before, after
