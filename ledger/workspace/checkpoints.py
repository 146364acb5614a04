"""Find stored checkpoints."""

from __future__ import annotations

import sqlite3
from typing import TYPE_CHECKING, Literal, NamedTuple

from ledger.errors import LedgerError, quoted
from ledger.escaping import storable
from ledger.log import entries
from ledger.store.connection import Store
from ledger.workspace.git import state as git_state
from ledger.workspace.git.state import GitState
from ledger.workspace.scope import Scope

if TYPE_CHECKING:
    from ledger.models.workspaces import Baseline, ListedCheckpoint, Span

Method = Literal["watcher", "scan", "rehash", "transcript"]
"""What a look at a workspace takes on trust: the watcher and stat data, stat data, or nothing."""

LATEST = "latest"
_IS_SCANNED = "observed_by IS NOT 'transcript'"
_LAST_OF_KIND = (
    "SELECT ifnull((SELECT seq FROM checkpoints"
    f" WHERE root = ? AND kind = ? AND {_IS_SCANNED} ORDER BY seq DESC LIMIT 1), -1)"
)


class Checkpoint(NamedTuple):
    """A row of `checkpoints`, with its scope and git state read."""

    seq: int
    checkpoint_id: str
    chain_id: int
    root: str
    scope: Scope
    kind: str
    origin: str
    conversation: str | None
    label: str | None
    taken_at: str
    file_count: int
    truncated: int
    state_digest: str
    manifest_sha256: str
    git: GitState
    observed_by: Method | None = None
    manifest_version: int | None = None
    gap_count: int | None = None


def get(store: Store, checkpoint_id: str) -> Checkpoint:
    """A checkpoint of any workspace, checked against its log entry.

    Raises:
        LedgerError: CHECKPOINT_NOT_FOUND or LEDGER_TAMPERED.
    """
    return store.once((Checkpoint, checkpoint_id), lambda: _read(store, checkpoint_id))


def _read(store: Store, checkpoint_id: str) -> Checkpoint:
    with store.read():
        row = store.db.execute(
            "SELECT * FROM checkpoints WHERE checkpoint_id = ?", (storable(checkpoint_id),)
        ).fetchone()
        if not row:
            raise LedgerError(
                "CHECKPOINT_NOT_FOUND",
                f"There is no checkpoint {quoted(checkpoint_id)}. List this workspace's "
                "checkpoints, or take one before the work starts. One of murphy-mcp's needs "
                "`evidence-ledger import ROOT` first.",
            )
        entries.require_intact(store, "checkpoint", checkpoint_id)
        fields = {name: row[name] for name in Checkpoint._fields}
        fields["scope"] = Scope.from_json(row["scope"])
        fields["git"] = git_state.load(store, row["git_head"], row["git_branch"], row["git"])
    return Checkpoint(**fields)


def is_head(store: Store, checkpoint: Checkpoint) -> bool:
    """Whether it is the newest of its chain."""
    query = "SELECT max(seq) FROM checkpoints WHERE chain_id = ?"
    return bool(store.db.execute(query, (checkpoint.chain_id,)).fetchone()[0] == checkpoint.seq)


def find(store: Store, root: str, checkpoint_id: str) -> Checkpoint:
    """A checkpoint of `root`. `latest` is the last in the log that a caller or turn asked for."""
    checkpoint_id = checkpoint_id.strip()
    if checkpoint_id == LATEST:
        row = store.db.execute(
            "SELECT checkpoint_id FROM checkpoints WHERE seq = max("
            f"({_LAST_OF_KIND}), ({_LAST_OF_KIND}))",
            (root, "requested", root, "turn"),
        ).fetchone()
        if not row:
            raise LedgerError(
                "CHECKPOINT_NOT_FOUND",
                f"{quoted(root)} has no checkpoint. Check the root, or take a checkpoint before "
                "the work starts.",
            )
        checkpoint_id = row[0]
    checkpoint = get(store, checkpoint_id)
    if checkpoint.root != root:
        raise LedgerError(
            "CHECKPOINT_NOT_FOUND",
            f"Checkpoint {quoted(checkpoint_id)} is of another workspace than {quoted(root)}. "
            "Pass the root that it was taken in.",
        )
    return checkpoint


def listed(store: Store, root: str) -> list[ListedCheckpoint]:
    """The checkpoints of `root`, last recorded first, without those of checks and runs."""
    rows = store.db.execute(
        f"SELECT * FROM checkpoints WHERE root = ? AND kind <> 'observed' AND {_IS_SCANNED}"
        " ORDER BY seq DESC",
        (root,),
    )
    return list(map(_listed, rows))


def _listed(row: sqlite3.Row) -> ListedCheckpoint:
    item: ListedCheckpoint = {
        "id": row["checkpoint_id"],
        "takenAt": row["taken_at"],
        "fileCount": row["file_count"],
        "kind": row["kind"],
        "origin": row["origin"],
    }
    if row["label"] is not None:
        item["label"] = row["label"]
    return item


def span(before: Checkpoint, after: Checkpoint) -> Span:
    """The keys with which every answer says what it compared."""
    baseline: Baseline = {
        "takenAt": before.taken_at,
        "kind": before.kind,
        "origin": before.origin,
        "ignored": before.scope.ignored,
        "maxFiles": before.scope.max_files,
        "maxFileBytes": before.scope.max_file_bytes,
    }
    if before.label is not None:
        baseline["label"] = before.label
    return {
        "checkpointId": before.checkpoint_id,
        "toCheckpointId": after.checkpoint_id,
        "root": before.root,
        "from": before.taken_at,
        "to": after.taken_at,
        "baseline": baseline,
    }
