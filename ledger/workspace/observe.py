"""Take a checkpoint: scan and ask git outside the lock, then record both under it."""

import os
import re
from typing import Literal, NamedTuple

from ledger import clock
from ledger.log import entries, tree
from ledger.progress import Progress, quiet
from ledger.store.connection import Store
from ledger.workspace import checkpoints, kept, manifest, recording
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.git import state as git_state
from ledger.workspace.git.probe import Probe
from ledger.workspace.git.state import GitState
from ledger.workspace.scan import Scan, scan
from ledger.workspace.scope import Scope


class Occasion(NamedTuple):
    """Why a checkpoint is taken, and for whom."""

    kind: Literal["requested", "turn", "observed", "imported"]
    origin: str
    conversation: str | None = None
    label: str | None = None


def take(
    store: Store,
    root: str,
    scope: Scope,
    occasion: Occasion,
    progress: Progress = quiet,
    *,
    rehash: bool = False,
) -> Checkpoint:
    """Record `root` as it is now. Get it from `roots.resolve`. `rehash` rereads every file."""
    while True:
        with Probe(root, progress) as probe:
            chain_id = recording.find_chain(store, root, scope)
            seen = scan(store, root, scope, chain_id, progress, rehash=rehash)
            taken_at = clock.now()
            git, uncommitted = probe.finish(seen.nested, [e.path for e in seen.new_files])
        checkpoint_id = _new_id(taken_at)
        with store.staging() as stage:
            unsaved = (entry for entry in seen.new_files if entry.path in uncommitted)
            texts = kept.stage_texts(stage, root, unsaved, git)
            progress("Recording", 0, None)
            with kept.write_keeping(store, stage, texts):
                if recording.was_pruned_under(store, seen):
                    continue  # Scan again.
                record(store, checkpoint_id, root, scope, occasion, taken_at, seen, git)
        return checkpoints.get(store, checkpoint_id)


def record(
    store: Store,
    checkpoint_id: str,
    root: str,
    scope: Scope,
    occasion: Occasion,
    taken_at: str,
    seen: Scan,
    git: GitState,
) -> None:
    """Inside a write: store a checkpoint and its log entry."""
    chain_id, seq = recording.ensure_chain(store, root, scope), tree.size(store)
    recording.write_versions(store, chain_id, seq, seen)
    folders = seen.folders.items()
    store.insert(
        "checkpoints",
        {
            "seq": seq,
            "checkpoint_id": checkpoint_id,
            "chain_id": chain_id,
            "root": root,
            "scope": scope.to_json(),
            **occasion._asdict(),
            "taken_at": taken_at,
            "file_count": sum(listing.file_count for _, listing in folders),
            "truncated": seen.truncated,
            "state_digest": manifest.roll_up_state({f: it.state_digest for f, it in folders}),
            "manifest_sha256": manifest.roll_up_manifest(
                {f: it.manifest_digest for f, it in folders}
            ),
            **git_state.save(store, git),
        },
    )
    entries.append(store, "checkpoint", checkpoint_id)


def _new_id(taken_at: str) -> str:
    """`YYYYMMDD-HHMMSS-` and six random hex digits."""
    return re.sub("[-:]", "", taken_at[:19]).replace("T", "-") + "-" + os.urandom(3).hex()
