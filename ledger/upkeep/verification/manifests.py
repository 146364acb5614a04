"""Manifests and git listings against the checkpoints that commit to them."""

import hashlib

from ledger.progress import Progress
from ledger.store.connection import Store
from ledger.upkeep import cited
from ledger.upkeep.verification.tally import GARBAGE, Tally
from ledger.workspace import checkpoints, manifest, names
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.integrity import Replay
from ledger.workspace.manifest import Entry

# An interval begins and ends at a checkpoint of its own chain, or at one that was pruned.
_IS_BOUNDARY = (
    "(EXISTS (SELECT 1 FROM checkpoints c WHERE c.seq = {0}"
    " AND c.chain_id = file_versions.chain_id)"
    " OR EXISTS (SELECT 1 FROM removed_entries WHERE position = {0}))"
)


def check_checkpoints(store: Store, tally: Tally, progress: Progress) -> list[Checkpoint]:
    """Replay each chain, and return its newest checkpoint if that is sound."""
    newest: dict[int, Checkpoint] = {}
    rows = store.db.execute(
        "SELECT checkpoint_id, chain_id, c.root = h.root AND c.scope = h.scope"
        " FROM checkpoints c LEFT JOIN chains h USING (chain_id) ORDER BY chain_id, seq"
    ).fetchall()
    replay, replayed_chain = Replay(store), None
    for done, (checkpoint_id, chain_id, in_own_chain) in enumerate(rows):
        progress("Checking manifests", done, len(rows))
        subject = f"checkpoint {checkpoint_id}"
        newest.pop(chain_id, None)
        try:
            checkpoint = checkpoints.get(store, checkpoint_id)
        except GARBAGE:
            continue  # The checks of facts and of git listings name what is wrong with it.
        if not in_own_chain:
            tally.add("MANIFEST_CHANGED", subject, "Its chain names another workspace or scope.")
        if chain_id != replayed_chain:
            replay = Replay(store)
        replayed_chain = None
        with tally.surviving(subject, "MANIFEST_CHANGED"):
            if replay.matches(checkpoint):
                newest[chain_id] = checkpoint
            else:
                reason = "Its rows in file_versions were changed, removed or added to."
                tally.add("MANIFEST_CHANGED", subject, reason)
            replayed_chain = chain_id
    return list(newest.values())


def check_versions(store: Store, tally: Tally, progress: Progress) -> None:
    """What a manifest's hash does not cover: rows outside every manifest, and derived columns."""
    rows = store.db.cursor()
    rows.row_factory = None
    rows.execute(
        f"SELECT version_id, path_bytes, folder, {cited.VERSION_IS_HELD},"
        f" {_IS_BOUNDARY.format('valid_from')}"
        f" AND (valid_to IS NULL OR {_IS_BOUNDARY.format('valid_to')}),"
        f" {manifest.COLUMNS} FROM file_versions"
    )
    for done, (version_id, path_bytes, folder, is_held, is_bounded, *fields) in enumerate(rows):
        if done % 1000 == 0:
            progress("Checking file versions", done, None)
        entry = Entry(*fields)
        if not is_held:
            reason = "No checkpoint accounts for it."
        elif not is_bounded:
            reason = "It begins or ends where its chain has no checkpoint."
        elif not isinstance(entry.path, str) or (path_bytes, folder) != (
            names.to_bytes(entry.path),
            entry.folder,
        ):
            reason = "Its path_bytes or folder disagrees with its path."
        else:
            continue
        tally.add("MANIFEST_CHANGED", f"file version {version_id} ({entry.path})", reason)


def check_git_listings(store: Store, tally: Tally) -> None:
    wanted = cited.git_listings(store)
    for sha256, listing in store.db.execute(
        "SELECT sha256, CAST(listing AS BLOB) FROM git_listings"
    ):
        if hashlib.sha256(listing or b"").hexdigest() != sha256:
            tally.add("FACT_CHANGED", f"git listing {sha256}", "It does not match its hash.")
        elif sha256 not in wanted:
            tally.add("FACT_UNLOGGED", f"git listing {sha256}", "No checkpoint cites it.")
        wanted.discard(sha256)
    for sha256 in sorted(wanted):
        tally.add("FACT_MISSING", f"git listing {sha256}", "A checkpoint cites it, and it is gone.")
