"""Tables of the log and of removals."""

import sqlalchemy as sa

from ledger.store.schema.base import blob, integer, one_of, table, text

log_entries = table(
    "log_entries",
    "log",
    "One row per fact ever recorded: the leaves of the Merkle tree. Never changed or removed.",
    integer("position", "The leaf's index, from 0.", primary_key=True, autoincrement=False),
    text("kind", "The kind of fact."),
    text("recorded_at", "When the fact was committed."),
    text("leaf", "The canonical JSON that is hashed: version, kind, time and commitments."),
)

log_nodes = table(
    "log_nodes",
    "log",
    "One row per complete subtree of the Merkle tree.",
    integer("level", "The subtree has 2^level leaves; level 0 holds the leaf hashes."),
    integer("position", "Its index among the subtrees of that level."),
    blob("hash", "Its RFC 9162 hash."),
    sa.PrimaryKeyConstraint("level", "position"),
)

log_openings = table(
    "log_openings",
    "log",
    "One row per fact still held: what ties it to its entry. Erased with the fact.",
    integer("position", "The entry.", sa.ForeignKey("log_entries.position"), primary_key=True),
    text("kind", "The kind of fact."),
    text("subject", "The fact's id."),
    blob("salt", "The 32 random bytes that hide the entry's commitments."),
    sa.UniqueConstraint("kind", "subject", name="one_entry_per_fact"),
)

removals = table(
    "removals",
    "fact",
    "One row per deliberate removal. Never itself removed.",
    text("removal_id", "The removal's id.", primary_key=True),
    text("removed_at", "When it happened."),
    text("reason", "`forget`, `prune`, or `evict` when kept text passed its limit."),
    integer("blob_count", "How many blobs it let go."),
    integer("blob_bytes", "Their total size."),
    one_of("reason", "forget", "prune", "evict"),
)

removed_entries = table(
    "removed_entries",
    "fact",
    "One row per log entry whose fact a removal erased.",
    integer("position", "The entry.", sa.ForeignKey("log_entries.position"), primary_key=True),
    text("removal_id", "The removal.", sa.ForeignKey("removals.removal_id"), index=True),
)

stamps = table(
    "stamps",
    "fact",
    "One row per RFC 3161 timestamp of the log's head. Never removed.",
    text("stamp_id", "The stamp's id.", primary_key=True),
    integer("size", "It covers the entries whose `position` is below this.", index=True),
    text("stamped_at", "They existed no later than this, by the authority's clock."),
    text("authority", "The subject of the certificate that signed it."),
    text("head", "The signed head whose SHA-256 was stamped."),
    text("reply", "The authority's whole reply, in base64."),
)
