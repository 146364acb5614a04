"""The first schema: the log, checkpoints, captures, runs, audits and the outbox."""

import textwrap

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_DERIVED = (
    """
    CREATE VIRTUAL TABLE source_index USING fts5(
        title, text, urls, notes,
        tokenize = "porter unicode61 remove_diacritics 2 categories 'L* M* Nd Nl Co'"
    )
    """,
    """
    CREATE VIEW checkpoint_entries AS
    SELECT c.checkpoint_id, v.path, v.type, v.sha256, v.size_bytes, v.executable, v.target,
        v.unseen, v.watched
    FROM checkpoints c
    JOIN file_versions v ON v.chain_id = c.chain_id
        AND v.valid_from <= c.seq AND (v.valid_to IS NULL OR v.valid_to > c.seq)
    """,
    """
    CREATE VIEW checkpoint_files AS
    SELECT checkpoint_id, path, type, sha256, size_bytes, executable, target, unseen
    FROM checkpoint_entries
    WHERE type IN ('file', 'symlink', 'unknown') AND NOT watched AND unseen IS NOT 'ignored'
    """,
    """
    CREATE VIEW checkpoint_comparisons AS
    SELECT f.checkpoint_id AS from_checkpoint, t.checkpoint_id AS to_checkpoint, v.path,
        CASE
            WHEN f.chain_id <> t.chain_id THEN 'incomparable'
            WHEN a.type = 'directory' AND b.type = 'directory' THEN
                iif(coalesce(a.unseen, b.unseen) <> 'ignored', 'unknown', NULL)
            WHEN a.version_id IS NULL OR b.version_id IS NULL THEN CASE
                WHEN v.unseen = 'ignored' THEN NULL
                WHEN 'imported' IN (f.kind, t.kind)
                    AND (v.watched OR v.type NOT IN ('file', 'symlink', 'unknown')) THEN NULL
                WHEN 'imported' IN (f.kind, t.kind) -- Its format garbled names that are not UTF-8.
                    AND (CAST(v.path AS BLOB) <> v.path_bytes OR instr(v.path, char(65533)))
                    THEN 'unknown'
                WHEN v.type = 'directory' AND v.size_bytes IS NULL AND v.unseen IS NULL THEN NULL
                WHEN EXISTS (
                    SELECT 1 FROM file_versions g
                    WHERE g.chain_id = v.chain_id AND g.type = 'directory' AND g.unseen <> 'ignored'
                        AND g.valid_from <= iif(a.version_id IS NULL, f.seq, t.seq)
                        AND (g.valid_to IS NULL
                            OR g.valid_to > iif(a.version_id IS NULL, f.seq, t.seq))
                        AND (g.path = '' OR substr(v.path, 1, length(g.path) + 1) = g.path || '/')
                ) THEN 'unknown'
                WHEN v.type = 'directory' AND v.unseen IS NOT NULL THEN 'unknown'
                ELSE iif(a.version_id IS NULL, 'added', 'deleted')
            END
            WHEN a.unseen = 'ignored' AND b.unseen = 'ignored' THEN NULL
            WHEN 'unknown' IN (a.type, b.type) THEN 'unknown'
            WHEN a.unseen = 'ignored' OR (a.type = 'directory' AND a.size_bytes IS NULL) THEN
                iif(b.unseen = 'ignored', NULL, 'added')
            WHEN b.unseen = 'ignored' OR (b.type = 'directory' AND b.size_bytes IS NULL) THEN
                'deleted'
            WHEN a.type <> b.type OR a.sha256 <> b.sha256 OR a.size_bytes <> b.size_bytes
                OR a.executable <> b.executable OR a.target <> b.target THEN 'modified'
            WHEN coalesce(a.unseen, b.unseen) IS NOT NULL THEN 'unknown'
        END AS kind,
        a.sha256 AS sha256_before, b.sha256 AS sha256_after,
        iif(a.type = 'file', a.size_bytes, NULL) AS size_before,
        iif(b.type = 'file', b.size_bytes, NULL) AS size_after
    FROM checkpoints f
    CROSS JOIN checkpoints t
    LEFT JOIN file_versions v ON v.version_id IN (
        SELECT version_id FROM file_versions
        WHERE chain_id = f.chain_id AND f.chain_id = t.chain_id
            AND valid_to > min(f.seq, t.seq) AND valid_to <= max(f.seq, t.seq)
            AND +valid_from <= min(f.seq, t.seq)
        UNION ALL
        SELECT version_id FROM file_versions
        WHERE chain_id = f.chain_id AND f.chain_id = t.chain_id
            AND valid_from > min(f.seq, t.seq) AND valid_from <= max(f.seq, t.seq)
            AND (+valid_to IS NULL OR +valid_to > max(f.seq, t.seq))
    )
    LEFT JOIN file_versions a ON a.version_id = (
        SELECT version_id FROM file_versions
        WHERE path = v.path AND chain_id = v.chain_id
            AND valid_from <= f.seq AND (valid_to IS NULL OR valid_to > f.seq)
        ORDER BY valid_from DESC LIMIT 1
    )
    LEFT JOIN file_versions b ON b.version_id = (
        SELECT version_id FROM file_versions
        WHERE path = v.path AND chain_id = v.chain_id
            AND valid_from <= t.seq AND (valid_to IS NULL OR valid_to > t.seq)
        ORDER BY valid_from DESC LIMIT 1
    )
    WHERE f.chain_id <> t.chain_id OR v.valid_from
        = min(ifnull(a.valid_from, b.valid_from), ifnull(b.valid_from, a.valid_from))
    """,
    """
    CREATE VIEW checkpoint_diffs AS
    SELECT from_checkpoint, to_checkpoint, path, kind,
        sha256_before, sha256_after, size_before, size_after
    FROM checkpoint_comparisons WHERE kind <> 'unknown'
    """,
    """
    CREATE VIEW artifacts AS
    SELECT evidence_id, sha256, size_bytes, min(retrieved_at) AS first_seen, count(*) AS times_seen
    FROM captures WHERE sha256 IS NOT NULL GROUP BY sha256, evidence_id
    """,
    """
    CREATE VIEW sources AS
    SELECT url, sha256, evidence_id,
        min(retrieved_at) AS first_seen, max(retrieved_at) AS last_seen, count(*) AS times_seen
    FROM captures WHERE sha256 IS NOT NULL GROUP BY url, sha256
    """,
)

# (table, kind of fact, the column that holds the fact's id)
_FACT_TABLES = (
    ("captures", "capture", "capture_id"),
    ("redirects", "capture", "capture_id"),
    ("extractions", "extraction", "extraction_id"),
    ("checkpoints", "checkpoint", "checkpoint_id"),
    ("runs", "run", "run_id"),
    ("test_results", "run", "run_id"),
    ("audits", "audit", "audit_id"),
    ("findings", "audit", "audit_id"),
    ("sync_results", "sync", "sync_id"),
    ("removals", "removal", "removal_id"),
    ("removed_entries", "removal", "removal_id"),
)


def upgrade() -> None:
    _create_tables()
    for statement in _DERIVED:
        op.execute(textwrap.dedent(statement).strip())
    _protect_facts()
    _protect_log()
    _protect_manifests()


def _refuse(table: str, event: str, when: str = "1", name: str = "") -> None:
    op.execute(
        f"CREATE TRIGGER {table}_no_{name or event.lower()} BEFORE {event} ON {table} WHEN {when} "
        f"BEGIN SELECT RAISE(ABORT, '{table} is append-only; use forget or prune'); END"
    )


def _protect_facts() -> None:
    """A fact is sealed while its opening exists. The insert guard also stops OR REPLACE."""
    for table, kind, key in _FACT_TABLES:
        sealed = f"EXISTS (SELECT 1 FROM log_openings WHERE kind = '{kind}' AND subject = %s.{key})"
        _refuse(table, "INSERT", sealed % "NEW")
        _refuse(table, "UPDATE")
        _refuse(table, "DELETE", sealed % "OLD")


def _protect_log() -> None:
    same_rows = {
        "log_entries": "position = NEW.position",
        "log_nodes": "level = NEW.level AND position = NEW.position",
        "log_openings": "position = NEW.position OR (kind = NEW.kind AND subject = NEW.subject)",
    }
    for table, same in same_rows.items():
        _refuse(table, "INSERT", f"EXISTS (SELECT 1 FROM {table} WHERE {same})")
        _refuse(table, "UPDATE")
    _refuse("log_entries", "DELETE")
    _refuse("log_nodes", "DELETE")
    _refuse(
        "log_openings",
        "DELETE",
        "OLD.kind = 'removal' OR OLD.position NOT IN (SELECT position FROM removed_entries)",
    )


def _protect_manifests() -> None:
    """No write may change what an existing checkpoint holds."""
    seen = "EXISTS (SELECT 1 FROM checkpoints WHERE chain_id = %s.chain_id AND %s)"
    fixed = (
        "version_id, chain_id, valid_from, path, path_bytes, folder, type, sha256, size_bytes, "
        "executable, target, unseen, stamp, watched"
    )
    _refuse("file_versions", "INSERT", seen % ("NEW", "seq >= NEW.valid_from"))
    _refuse("file_versions", f"UPDATE OF {fixed}", name="update")
    _refuse(
        "file_versions",
        "UPDATE OF valid_to",
        "OLD.valid_to IS NOT NULL OR " + seen % ("OLD", "seq >= NEW.valid_to"),
        name="reopening",
    )
    _refuse(
        "file_versions",
        "DELETE",
        seen % ("OLD", "seq >= OLD.valid_from AND seq < ifnull(OLD.valid_to, 9e18)"),
    )
    _refuse("git_listings", "UPDATE")
    _refuse("chains", "UPDATE")


def _create_tables() -> None:
    op.create_table(
        "captures",
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("capture_id", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("canonical_url", sa.Text(), nullable=False),
        sa.Column("final_url", sa.Text(), nullable=True),
        sa.Column("canonical_final_url", sa.Text(), nullable=True),
        sa.Column("retrieved_at", sa.Text(), nullable=False),
        sa.Column("http_status", sa.Integer(), nullable=True),
        sa.Column("error_code", sa.Text(), nullable=True),
        sa.Column("sha256", sa.Text(), nullable=True),
        sa.Column("evidence_id", sa.Text(), nullable=True),
        sa.Column("size_bytes", sa.Integer(), nullable=True),
        sa.Column("content_type", sa.Text(), nullable=True),
        sa.Column("filename", sa.Text(), nullable=True),
        sa.Column("original_filename", sa.Text(), nullable=True),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("response_headers", sa.Text(), nullable=True),
        sa.Column("content_encoding", sa.Text(), nullable=True),
        sa.Column("sent_sha256", sa.Text(), nullable=True),
        sa.Column("peer_address", sa.Text(), nullable=True),
        sa.Column("certificate_sha256", sa.Text(), nullable=True),
        sa.Column("warnings", sa.Text(), nullable=True),
        sa.CheckConstraint("evidence_id IS 'ev_' || substr(sha256, 1, 16)", name="id_follows_hash"),
        sa.CheckConstraint(
            "length(sha256) = 64 AND sha256 NOT GLOB '*[^0-9a-f]*'", name="sha256_is_hex"
        ),
        sa.CheckConstraint(
            "origin = 'mcp' OR origin = 'command' OR origin = 'api' OR origin = 'import'",
            name="origin_is_known",
        ),
        sa.CheckConstraint("(sha256 IS NULL) <> (error_code IS NULL)", name="bytes_or_error"),
        sa.PrimaryKeyConstraint("seq"),
        sa.UniqueConstraint("capture_id"),
        sqlite_strict=True,
    )
    op.create_index(
        op.f("ix_captures_canonical_final_url"), "captures", ["canonical_final_url"], unique=False
    )
    op.create_index(op.f("ix_captures_canonical_url"), "captures", ["canonical_url"], unique=False)
    op.create_index(op.f("ix_captures_evidence_id"), "captures", ["evidence_id"], unique=False)
    op.create_index(op.f("ix_captures_retrieved_at"), "captures", ["retrieved_at"], unique=False)
    op.create_index(op.f("ix_captures_sha256"), "captures", ["sha256"], unique=False)
    op.create_table(
        "chains",
        sa.Column("chain_id", sa.Integer(), nullable=False),
        sa.Column("root", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("chain_id"),
        sa.UniqueConstraint("root", "scope", name="one_chain_per_scope"),
        sqlite_strict=True,
    )
    op.create_table(
        "exports",
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("exported_at", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("seq"),
        sqlite_strict=True,
    )
    op.create_table(
        "extractions",
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("extraction_id", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("declared_type", sa.Text(), nullable=False),
        sa.Column("extractor", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("wall", sa.Text(), nullable=True),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("hidden_text", sa.Text(), nullable=True),
        sa.CheckConstraint(
            "length(sha256) = 64 AND sha256 NOT GLOB '*[^0-9a-f]*'", name="sha256_is_hex"
        ),
        sa.CheckConstraint(
            "status = 'complete' OR status = 'partial' OR status = 'failed'", name="status_is_known"
        ),
        sa.PrimaryKeyConstraint("seq"),
        sa.UniqueConstraint("extraction_id"),
        sqlite_strict=True,
    )
    op.create_index(op.f("ix_extractions_sha256"), "extractions", ["sha256"], unique=False)
    op.create_table(
        "git_listings",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("listing", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "length(sha256) = 64 AND sha256 NOT GLOB '*[^0-9a-f]*'", name="sha256_is_hex"
        ),
        sa.PrimaryKeyConstraint("sha256"),
        sqlite_strict=True,
    )
    op.create_table(
        "hook_clients",
        sa.Column("client", sa.Text(), nullable=False),
        sa.Column("fired_at", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("client"),
        sqlite_strict=True,
    )
    op.create_table(
        "hook_commands",
        sa.Column("conversation", sa.Text(), nullable=False),
        sa.Column("call", sa.Text(), nullable=False),
        sa.Column("before_checkpoint", sa.Text(), nullable=False),
        sa.Column("directory", sa.Text(), nullable=False),
        sa.Column("started_at", sa.Text(), nullable=False),
        sa.Column("ended", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("conversation", "call"),
        sqlite_strict=True,
    )
    op.create_table(
        "hook_turns",
        sa.Column("conversation", sa.Text(), nullable=False),
        sa.Column("root", sa.Text(), nullable=False),
        sa.Column("baseline", sa.Text(), nullable=False),
        sa.Column("unaudited_since", sa.Text(), nullable=True),
        sa.Column("resumed", sa.Integer(), nullable=False),
        sa.Column("sent_back", sa.Integer(), nullable=False),
        sa.Column("active_at", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("conversation"),
        sqlite_strict=True,
    )
    op.create_table(
        "indexed_artifacts",
        sa.Column("document", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("document"),
        sa.UniqueConstraint("sha256"),
        sqlite_strict=True,
    )
    op.create_table(
        "kept_texts",
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("size_bytes", sa.Integer(), nullable=False),
        sa.Column("kept_at", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "length(sha256) = 64 AND sha256 NOT GLOB '*[^0-9a-f]*'", name="sha256_is_hex"
        ),
        sa.PrimaryKeyConstraint("seq"),
        sa.UniqueConstraint("sha256"),
        sqlite_strict=True,
    )
    op.create_table(
        "log_entries",
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("recorded_at", sa.Text(), nullable=False),
        sa.Column("leaf", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("position"),
        sqlite_strict=True,
    )
    op.create_table(
        "log_nodes",
        sa.Column("level", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("hash", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("level", "position"),
        sqlite_strict=True,
    )
    op.create_table(
        "removals",
        sa.Column("removal_id", sa.Text(), nullable=False),
        sa.Column("removed_at", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("blob_count", sa.Integer(), nullable=False),
        sa.Column("blob_bytes", sa.Integer(), nullable=False),
        sa.CheckConstraint(
            "reason = 'forget' OR reason = 'prune' OR reason = 'evict'", name="reason_is_known"
        ),
        sa.PrimaryKeyConstraint("removal_id"),
        sqlite_strict=True,
    )
    op.create_table(
        "sync_state",
        sa.Column("repository", sa.Text(), nullable=False),
        sa.Column("failed_at", sa.Text(), nullable=True),
        sa.Column("error_code", sa.Text(), nullable=True),
        sa.Column("error_message", sa.Text(), nullable=True),
        sa.Column("wait_until", sa.Text(), nullable=True),
        sa.Column("rate_limits", sa.Integer(), nullable=True),
        sa.PrimaryKeyConstraint("repository"),
        sqlite_strict=True,
    )
    op.create_table(
        "checkpoints",
        sa.Column("seq", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("checkpoint_id", sa.Text(), nullable=False),
        sa.Column("chain_id", sa.Integer(), nullable=False),
        sa.Column("root", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("conversation", sa.Text(), nullable=True),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("taken_at", sa.Text(), nullable=False),
        sa.Column("file_count", sa.Integer(), nullable=False),
        sa.Column("truncated", sa.Integer(), nullable=False),
        sa.Column("state_digest", sa.Text(), nullable=False),
        sa.Column("manifest_sha256", sa.Text(), nullable=False),
        sa.Column("git_head", sa.Text(), nullable=True),
        sa.Column("git_branch", sa.Text(), nullable=True),
        sa.Column("git", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "kind = 'requested' OR kind = 'turn' OR kind = 'observed' OR kind = 'imported'",
            name="kind_is_known",
        ),
        sa.CheckConstraint(
            "length(manifest_sha256) = 64 AND manifest_sha256 NOT GLOB '*[^0-9a-f]*'",
            name="manifest_sha256_is_hex",
        ),
        sa.CheckConstraint(
            "origin = 'mcp' OR origin = 'command' OR origin = 'hook' OR origin = 'api' OR "
            "origin = 'import'",
            name="origin_is_known",
        ),
        sa.ForeignKeyConstraint(
            ["chain_id"],
            ["chains.chain_id"],
        ),
        sa.PrimaryKeyConstraint("seq"),
        sa.UniqueConstraint("checkpoint_id"),
        sqlite_strict=True,
    )
    op.create_index("checkpoints_by_chain", "checkpoints", ["chain_id", "seq"], unique=False)
    op.create_index("checkpoints_by_root", "checkpoints", ["root", "taken_at"], unique=False)
    op.create_table(
        "file_versions",
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("chain_id", sa.Integer(), nullable=False),
        sa.Column("valid_from", sa.Integer(), nullable=False),
        sa.Column("valid_to", sa.Integer(), nullable=True),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("path_bytes", sa.LargeBinary(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=True),
        sa.Column("size_bytes", sa.Integer(), nullable=True),
        sa.Column("executable", sa.Integer(), nullable=True),
        sa.Column("target", sa.Text(), nullable=True),
        sa.Column("unseen", sa.Text(), nullable=True),
        sa.Column("stamp", sa.Text(), nullable=True),
        sa.Column("watched", sa.Integer(), nullable=False),
        sa.CheckConstraint(
            "type = 'file' OR type = 'symlink' OR type = 'directory' OR type = 'fifo' OR "
            "type = 'socket' OR type = 'device' OR type = 'unknown'",
            name="type_is_known",
        ),
        sa.CheckConstraint(
            "unseen = 'ignored' OR unseen = 'unreadable' OR unseen = 'too-large' OR "
            "unseen = 'unstable' OR unseen = 'limit'",
            name="unseen_is_known",
        ),
        sa.CheckConstraint("length(sha256) = 64", name="sha256_is_whole"),
        sa.CheckConstraint("valid_to > valid_from", name="interval_runs_forward"),
        sa.ForeignKeyConstraint(
            ["chain_id"],
            ["chains.chain_id"],
        ),
        sa.PrimaryKeyConstraint("version_id"),
        sqlite_strict=True,
    )
    op.create_index(
        "versions_by_end",
        "file_versions",
        ["chain_id", "valid_to"],
        unique=False,
        sqlite_where=sa.text("valid_to IS NOT NULL"),
    )
    op.create_index(
        "versions_by_path", "file_versions", ["path", "chain_id", "valid_from"], unique=True
    )
    op.create_index("versions_by_start", "file_versions", ["chain_id", "valid_from"], unique=False)
    op.create_index(
        "versions_open",
        "file_versions",
        ["chain_id", "folder"],
        unique=False,
        sqlite_where=sa.text("valid_to IS NULL"),
    )
    op.create_index(
        "versions_unseen",
        "file_versions",
        ["chain_id", "type", "valid_from"],
        unique=False,
        sqlite_where=sa.text("unseen <> 'ignored'"),
    )
    op.create_table(
        "log_openings",
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("salt", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["position"],
            ["log_entries.position"],
        ),
        sa.PrimaryKeyConstraint("position"),
        sa.UniqueConstraint("kind", "subject", name="one_entry_per_fact"),
        sqlite_strict=True,
    )
    op.create_table(
        "outbox",
        sa.Column("capture_id", sa.Text(), nullable=False),
        sa.Column("queued_at", sa.Text(), nullable=False),
        sa.Column("error_code", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["capture_id"],
            ["captures.capture_id"],
        ),
        sa.PrimaryKeyConstraint("capture_id"),
        sqlite_strict=True,
    )
    op.create_table(
        "redirects",
        sa.Column("capture_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("http_status", sa.Integer(), nullable=False),
        sa.Column("response_headers", sa.Text(), nullable=False),
        sa.Column("peer_address", sa.Text(), nullable=True),
        sa.Column("certificate_sha256", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["capture_id"],
            ["captures.capture_id"],
        ),
        sa.PrimaryKeyConstraint("capture_id", "position"),
        sqlite_strict=True,
    )
    op.create_table(
        "removed_entries",
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("removal_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["position"],
            ["log_entries.position"],
        ),
        sa.ForeignKeyConstraint(
            ["removal_id"],
            ["removals.removal_id"],
        ),
        sa.PrimaryKeyConstraint("position"),
        sqlite_strict=True,
    )
    op.create_index(
        op.f("ix_removed_entries_removal_id"), "removed_entries", ["removal_id"], unique=False
    )
    op.create_table(
        "stat_cache",
        sa.Column("chain_id", sa.Integer(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("stat_digest", sa.LargeBinary(), nullable=True),
        sa.Column("names", sa.LargeBinary(), nullable=False),
        sa.Column("subfolders", sa.LargeBinary(), nullable=False),
        sa.Column("file_count", sa.Integer(), nullable=False),
        sa.Column("state_digest", sa.LargeBinary(), nullable=False),
        sa.Column("manifest_digest", sa.LargeBinary(), nullable=False),
        sa.Column("stats", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["chain_id"],
            ["chains.chain_id"],
        ),
        sa.PrimaryKeyConstraint("chain_id", "folder"),
        sqlite_strict=True,
    )
    op.create_table(
        "sync_results",
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("sync_id", sa.Text(), nullable=False),
        sa.Column("capture_id", sa.Text(), nullable=False),
        sa.Column("attempted_at", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("error_code", sa.Text(), nullable=True),
        sa.Column("remote_path", sa.Text(), nullable=True),
        sa.CheckConstraint(
            "status = 'synced' OR status = 'failed' OR status = 'not_configured'",
            name="status_is_known",
        ),
        sa.ForeignKeyConstraint(
            ["capture_id"],
            ["captures.capture_id"],
        ),
        sa.PrimaryKeyConstraint("seq"),
        sa.UniqueConstraint("sync_id"),
        sqlite_strict=True,
    )
    op.create_index(
        op.f("ix_sync_results_capture_id"), "sync_results", ["capture_id"], unique=False
    )
    op.create_table(
        "audits",
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("audit_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("audited_at", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("conversation", sa.Text(), nullable=True),
        sa.Column("root", sa.Text(), nullable=True),
        sa.Column("from_checkpoint", sa.Text(), nullable=True),
        sa.Column("to_checkpoint", sa.Text(), nullable=True),
        sa.Column("source", sa.Text(), nullable=True),
        sa.Column("capture_id", sa.Text(), nullable=True),
        sa.Column("git", sa.Text(), nullable=True),
        sa.Column("folders", sa.Text(), nullable=True),
        sa.Column("caveats", sa.Text(), nullable=False),
        sa.CheckConstraint("kind = 'claims' OR kind = 'quotes'", name="kind_is_known"),
        sa.CheckConstraint(
            "origin = 'mcp' OR origin = 'command' OR origin = 'hook' OR origin = 'api'",
            name="origin_is_known",
        ),
        sa.ForeignKeyConstraint(
            ["capture_id"],
            ["captures.capture_id"],
        ),
        sa.ForeignKeyConstraint(
            ["from_checkpoint"],
            ["checkpoints.checkpoint_id"],
        ),
        sa.ForeignKeyConstraint(
            ["to_checkpoint"],
            ["checkpoints.checkpoint_id"],
        ),
        sa.PrimaryKeyConstraint("seq"),
        sa.UniqueConstraint("audit_id"),
        sqlite_strict=True,
    )
    op.create_index(op.f("ix_audits_capture_id"), "audits", ["capture_id"], unique=False)
    op.create_index(op.f("ix_audits_from_checkpoint"), "audits", ["from_checkpoint"], unique=False)
    op.create_index(op.f("ix_audits_to_checkpoint"), "audits", ["to_checkpoint"], unique=False)
    op.create_table(
        "runs",
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("root", sa.Text(), nullable=False),
        sa.Column("command", sa.Text(), nullable=False),
        sa.Column("directory", sa.Text(), nullable=False),
        sa.Column("witness", sa.Text(), nullable=False),
        sa.Column("conversation", sa.Text(), nullable=True),
        sa.Column("started_at", sa.Text(), nullable=False),
        sa.Column("finished_at", sa.Text(), nullable=False),
        sa.Column("exit_code", sa.Integer(), nullable=True),
        sa.Column("before_checkpoint", sa.Text(), nullable=False),
        sa.Column("after_checkpoint", sa.Text(), nullable=False),
        sa.Column("output_sha256", sa.Text(), nullable=True),
        sa.Column("passed", sa.Integer(), nullable=True),
        sa.Column("failed", sa.Integer(), nullable=True),
        sa.Column("skipped", sa.Integer(), nullable=True),
        sa.Column("checks", sa.Text(), nullable=False),
        sa.Column("reports", sa.Text(), nullable=True),
        sa.CheckConstraint(
            "length(output_sha256) = 64 AND output_sha256 NOT GLOB '*[^0-9a-f]*'",
            name="output_sha256_is_hex",
        ),
        sa.CheckConstraint("witness = 'wrapper' OR witness = 'client'", name="witness_is_known"),
        sa.ForeignKeyConstraint(
            ["after_checkpoint"],
            ["checkpoints.checkpoint_id"],
        ),
        sa.ForeignKeyConstraint(
            ["before_checkpoint"],
            ["checkpoints.checkpoint_id"],
        ),
        sa.PrimaryKeyConstraint("seq"),
        sa.UniqueConstraint("run_id"),
        sqlite_strict=True,
    )
    op.create_index(op.f("ix_runs_after_checkpoint"), "runs", ["after_checkpoint"], unique=False)
    op.create_index(op.f("ix_runs_before_checkpoint"), "runs", ["before_checkpoint"], unique=False)
    op.create_index(op.f("ix_runs_root"), "runs", ["root"], unique=False)
    op.create_table(
        "findings",
        sa.Column("audit_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("bucket", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=True),
        sa.Column("claim", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=True),
        sa.Column("evidence", sa.Text(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=True),
        sa.CheckConstraint(
            "bucket = 'confirmed' OR bucket = 'contradicted' OR bucket = 'unreported' OR "
            "bucket = 'unverifiable'",
            name="bucket_is_known",
        ),
        sa.ForeignKeyConstraint(
            ["audit_id"],
            ["audits.audit_id"],
        ),
        sa.PrimaryKeyConstraint("audit_id", "position"),
        sqlite_strict=True,
    )
    op.create_table(
        "test_results",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("step", sa.Integer(), nullable=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "outcome = 'passed' OR outcome = 'failed' OR outcome = 'error' OR outcome = 'skipped'",
            name="outcome_is_known",
        ),
        sa.ForeignKeyConstraint(
            ["run_id"],
            ["runs.run_id"],
        ),
        sa.PrimaryKeyConstraint("run_id", "position"),
        sqlite_strict=True,
    )
