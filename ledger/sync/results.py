"""Record attempts to send captures. Each is a fact, with its entry in the log."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger import clock
from ledger.log import entries
from ledger.store.connection import Store

if TYPE_CHECKING:
    from ledger.models.sync import AttemptStatus


def record(
    store: Store,
    capture_id: str,
    status: AttemptStatus,
    error_code: str | None = None,
    remote_path: str | None = None,
    attempted_at: str | None = None,
) -> None:
    """Inside a write: log one attempt, made now unless `attempted_at` says otherwise."""
    sync_id = clock.new_id("sync")
    store.insert(
        "sync_results",
        {
            "sync_id": sync_id,
            "capture_id": capture_id,
            "attempted_at": attempted_at or clock.now(),
            "status": status,
            "error_code": error_code,
            "remote_path": remote_path,
        },
    )
    entries.append(store, "sync", sync_id)
