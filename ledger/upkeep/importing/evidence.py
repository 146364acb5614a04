"""Import an artifact of evidence-mcp: its bytes, its one retrieval and its sync state."""

import os
from pathlib import Path
from typing import Literal

from ledger.progress import Progress
from ledger.sources import history, texts
from ledger.store.blobs import Stage
from ledger.store.connection import Store
from ledger.sync import outbox
from ledger.upkeep.importing import records
from ledger.upkeep.importing.records import Sha256, Shape, Size, Text, Time, UnusableError
from ledger.upkeep.importing.stores import OldStore


class _RemoteSync(Shape):
    status: Literal["pending", "not_configured", "failed", "synced"] = "pending"
    error_code: Text | None = None
    remote_path: Text | None = None
    attempted_at: Time | None = None


class _Metadata(Shape):
    evidence_id: Text
    original_url: Text
    final_url: Text
    retrieved_at: Time
    sha256: Sha256
    filename: Text
    original_filename: Text = ""
    content_type: Text
    size_bytes: Size
    note: Text = ""
    remote_sync: _RemoteSync = _RemoteSync()


def add(store: Store, old: OldStore, name: str, progress: Progress) -> tuple[str, bool]:
    """Import one folder of `artifacts`. Returns its evidence id, and whether it was new."""
    folder = old.records / name
    metadata = records.parsed(folder, "metadata.json", _Metadata)
    if metadata.evidence_id != history.evidence_id_of(metadata.sha256):
        raise UnusableError("Its evidence_id does not follow from its sha256.")
    with store.staging() as stage:
        # A repeat copies nothing, unless the ledger's own copy needs mending.
        if not _find(store, metadata) or store.blobs.state(metadata.sha256) != "sound":
            _stage_bytes(stage, folder, metadata)
        with store.write(stage):
            held = _find(store, metadata)
            _record_sync(store, held or _insert(store, metadata), metadata)
    texts.ensure_text(store, metadata.sha256, progress)
    return metadata.evidence_id, not held


def _stage_bytes(stage: Stage, folder: Path, metadata: _Metadata) -> None:
    with records.opened(folder, metadata.filename) as file:
        is_sound = (
            os.fstat(file.fileno()).st_size == metadata.size_bytes
            and stage.add(records.chunks(file)).sha256 == metadata.sha256
        )
    if not is_sound:
        raise UnusableError(f"{metadata.filename!r} does not match its recorded SHA-256 and size.")


def _find(store: Store, metadata: _Metadata) -> str | None:
    row = store.db.execute(
        "SELECT capture_id FROM captures"
        " WHERE sha256 = ? AND origin = 'import' AND url = ? AND retrieved_at = ?",
        (metadata.sha256, metadata.original_url, metadata.retrieved_at),
    ).fetchone()
    return row[0] if row else None


def _insert(store: Store, metadata: _Metadata) -> str:
    same = metadata.model_dump(exclude={"evidence_id", "original_url", "remote_sync"})
    # evidence-mcp kept a response only if its status was 200.
    return history.insert_capture(
        store, {**same, "origin": "import", "url": metadata.original_url, "http_status": 200}
    )


def _record_sync(store: Store, capture_id: str, metadata: _Metadata) -> None:
    """Add the old store's last attempt, which may be newer than at an earlier import."""
    sync = metadata.remote_sync
    attempted_at = sync.attempted_at or metadata.retrieved_at
    is_held = store.db.execute(
        "SELECT 1 FROM sync_results WHERE capture_id = ? AND status = ? AND attempted_at = ?",
        (capture_id, sync.status, attempted_at),
    ).fetchone()
    if sync.status != "pending" and not is_held:
        outbox.record_attempt(
            store, capture_id, sync.status, sync.error_code, sync.remote_path, attempted_at
        )
