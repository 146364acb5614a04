"""Tables of the GitHub outbox."""

import sqlalchemy as sa

from ledger.store.schema.base import integer, one_of, table, text

outbox = table(
    "outbox",
    "mutable",
    "One row per capture that waits to be sent to GitHub.",
    text("capture_id", "The capture.", sa.ForeignKey("captures.capture_id"), primary_key=True),
    text("queued_at", "When it began to wait."),
    text("error_code", "Why its last attempt failed; NULL before the first.", nullable=True),
)

sync_state = table(
    "sync_state",
    "mutable",
    "One row per GitHub repository tried: what the next attempt needs to know.",
    text("repository", "The repository's API address.", primary_key=True),
    text("failed_at", "When the last attempt failed; NULL if it did not.", nullable=True),
    text("error_code", "That failure's `REMOTE_*` code.", nullable=True),
    text("error_message", "Its explanation and remedy.", nullable=True),
    text("wait_until", "GitHub asked for no requests before this time.", nullable=True),
    integer("rate_limits", "How many rate limits were met since the last write.", nullable=True),
)

sync_results = table(
    "sync_results",
    "fact",
    "One row per attempt to send a capture to GitHub.",
    integer("seq", "The order in which attempts were recorded.", primary_key=True),
    text("sync_id", "The attempt's id.", unique=True),
    text("capture_id", "The capture.", sa.ForeignKey("captures.capture_id"), index=True),
    text("attempted_at", "When it was tried."),
    text("status", "`synced`, `failed` or `not_configured`."),
    text("error_code", "A `REMOTE_*` code, unless it was synced.", nullable=True),
    text("remote_path", "The record's path in the repository, once synced.", nullable=True),
    one_of("status", "synced", "failed", "not_configured"),
)
