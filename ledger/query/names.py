"""The names that `query_ledger`'s description lists.

They are spelt out, and tested against the schema, because reading that would load SQLAlchemy
every time the server starts.
"""

MAIN = {
    "artifacts": "evidence_id, sha256, size_bytes",
    "captures": "capture_id, url, final_url, retrieved_at, http_status, sha256, note, error_code",
    "sources": "url, sha256, first_seen, last_seen, times_seen",
    "checkpoints": "checkpoint_id, root, kind, label, taken_at, git_head",
    "checkpoint_files": "checkpoint_id, path, sha256, size_bytes",
    "checkpoint_diffs": "from_checkpoint, to_checkpoint, path, kind",
    "audits": "audit_id, kind, audited_at, root, from_checkpoint, to_checkpoint",
    "findings": "audit_id, bucket, path, claim, reason",
    "runs": "run_id, root, command, finished_at, exit_code",
    "test_results": "run_id, name, outcome",
    "sync_results": "capture_id, attempted_at, status, error_code",
}
"""The names that most questions need, each with its main columns."""

FURTHER = (
    "checkpoint_comparisons",
    "checkpoint_entries",
    "extractions",
    "file_versions",
    "indexed_artifacts",
    "log_entries",
    "outbox",
    "redirects",
    "removals",
    "source_index",
)
