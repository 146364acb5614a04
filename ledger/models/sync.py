"""Results of syncing with GitHub."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

AttemptStatus = Literal["synced", "failed", "not_configured"]


class RemoteSync(TypedDict):
    """An artifact's sync state, under evidence-mcp's keys."""

    status: AttemptStatus | Literal["pending"]
    error_code: NotRequired[str | None]
    remote_path: NotRequired[str]
    attempted_at: NotRequired[str]


class SyncFailure(TypedDict):
    """`message` says what went wrong, and ends in the remedy."""

    code: str
    message: str
    at: str


class SyncSummary(TypedDict):
    """Where syncing stands. `missing` names the variables that it still needs."""

    configured: bool
    missing: list[str]
    repository: str | None
    branch: str
    waiting: int
    oldestQueuedAt: str | None
    conflicts: list[str]
    neverQueued: int
    lastError: SyncFailure | None
    waitUntil: str | None


class PublishedHead(TypedDict):
    size: int
    path: str


class SyncResult(SyncSummary):
    """What one `sync` did, and where that leaves things. `ok` means that nothing is left."""

    ok: bool
    sent: int
    head: PublishedHead | None
    warnings: list[str]


class UnsentCapture(TypedDict):
    """A capture that was never queued, with its URL and note as they would be sent."""

    captureId: str
    evidenceId: str
    retrievedAt: str
    url: str
    note: str
