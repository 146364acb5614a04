"""Read manifests back, refusing any that is not the one its checkpoint committed to."""

from ledger.log import entries
from ledger.store.connection import Store
from ledger.workspace import manifest
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.manifest import Entry, Manifest

# The rows that hold at :seq and not at :other. Each form is bounded by an index.
_BEGUN_SINCE = "valid_from > :other AND valid_from <= :seq AND ifnull(valid_to > :seq, 1)"
_ENDED_BY = "valid_to > :seq AND valid_to <= :other AND +valid_from <= :seq"


class Replay:
    """One chain's manifest, moved from checkpoint to checkpoint and checked at each.

    The first step reads the whole manifest; later ones read and digest only what differs.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._seq = -1
        self._folders: dict[str, list[Entry]] = {}
        self._digests: dict[str, bytes] = {}

    def matches(self, checkpoint: Checkpoint) -> bool:
        """Move to `checkpoint`, and say whether its rows are the ones that were recorded."""
        chain, old, new = checkpoint.chain_id, self._seq, checkpoint.seq
        touched = set()
        for folder, group in self._only_at(chain, old, new).items():
            gone = set(group)
            self._folders[folder] = [e for e in self._folders[folder] if e not in gone]
            touched.add(folder)
        for folder, group in self._only_at(chain, new, old).items():
            self._folders.setdefault(folder, []).extend(group)
            touched.add(folder)
        for folder in touched:
            group = self._folders[folder]
            self._digests[folder] = manifest.manifest_digest(group) if group else b""
        self._seq = new
        return manifest.roll_up_manifest(self._digests) == checkpoint.manifest_sha256

    def manifest_at(self, checkpoint: Checkpoint) -> Manifest:
        """Raises LEDGER_TAMPERED unless it `matches`."""
        if not self.matches(checkpoint):
            raise entries.tampered(f"The manifest of checkpoint {checkpoint.checkpoint_id}")
        return {entry[0]: entry for group in self._folders.values() for entry in group}

    def _only_at(self, chain: int, seq: int, other: int) -> dict[str, list[Entry]]:
        if seq < 0:
            return {}
        condition = f"chain_id = :chain AND {_BEGUN_SINCE if seq > other else _ENDED_BY}"
        return manifest.by_folder(
            manifest.select(self._store, condition, chain=chain, seq=seq, other=other)
        )
