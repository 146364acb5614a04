"""Assemble the results of the workspace operations."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger.store.connection import Store
from ledger.workspace import caveats, checkpoints, diff
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.scope import Scope

if TYPE_CHECKING:
    from ledger.models.workspaces import ChangesResult, CheckpointResult


def checkpoint_result(store: Store, checkpoint: Checkpoint, hints: list[str]) -> CheckpointResult:
    result: CheckpointResult = {
        "checkpointId": checkpoint.checkpoint_id,
        "root": checkpoint.root,
        "takenAt": checkpoint.taken_at,
        "fileCount": checkpoint.file_count,
        "truncated": bool(checkpoint.truncated),
        "ignored": checkpoint.scope.ignored,
        "git": checkpoint.git.summary(),
        "stateDigest": checkpoint.state_digest,
        "caveats": caveats.of_checkpoint(checkpoint, diff.unseen_places(store, checkpoint)),
    }
    if checkpoint.truncated:
        result["truncatedReason"] = caveats.truncation(checkpoint.scope)
    if hints:
        result["hints"] = hints
    return result


def changes_result(
    store: Store, before: Checkpoint, after: Checkpoint, asked: Scope, *, with_diffs: bool
) -> ChangesResult:
    from ledger.workspace import contents, overview
    from ledger.workspace.git import history

    pair = diff.compare(store, before, after)
    contents.count_lines(store, pair)
    if with_diffs:
        for path, found in contents.diffs(store, pair, list(pair.changes)):
            if found.diff:
                pair.changes[path]["diff"] = found.diff
            else:
                pair.changes[path]["noDiff"] = found.reason
    unseen = diff.unseen_places(store, before, after)
    git = history.between(before.root, before.git, after.git)
    return {
        **checkpoints.span(before, after),
        "counts": diff.counts(pair, unseen),
        "changes": overview.ranked(pair.changes.values()),
        "folders": overview.by_folder(pair.changes.values()),
        "git": git.change,
        "caveats": caveats.of_comparison(pair, unseen, git, asked),
    }
