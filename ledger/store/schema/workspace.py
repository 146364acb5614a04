"""Tables of workspace checkpoints."""

import sqlalchemy as sa

from ledger.store.schema.base import blob, integer, is_sha256, one_of, table, text

chains = table(
    "chains",
    "mutable",
    "One row per workspace and scope. Only checkpoints of one chain can be compared.",
    integer("chain_id", "The chain's id.", primary_key=True),
    text("root", "The workspace's real path."),
    text("scope", "JSON: the ignore patterns and the limits."),
    sa.UniqueConstraint("root", "scope", name="one_chain_per_scope"),
)

checkpoints = table(
    "checkpoints",
    "fact",
    "One row per scan of a workspace.",
    integer("seq", "Its position in the log.", primary_key=True, autoincrement=False),
    text("checkpoint_id", "The checkpoint's id.", unique=True),
    integer("chain_id", "Its chain.", sa.ForeignKey("chains.chain_id")),
    text("root", "The workspace's real path."),
    text("scope", "JSON: the ignore patterns and the limits."),
    text("kind", "`requested`, `turn` (by a hook), `observed` (by a check or run) or `imported`."),
    text("origin", "`mcp`, `command`, `hook`, `api` or `import`."),
    text("conversation", "The agent's conversation, for a hook's checkpoint.", nullable=True),
    text("label", "The caller's label.", nullable=True),
    text("taken_at", "When the scan ended."),
    integer("file_count", "Regular files and symlinks."),
    integer("truncated", "1 if the scan stopped at its limit of files."),
    text("state_digest", "BLAKE3 of the content: equal content gives an equal digest."),
    text("manifest_sha256", "SHA-256 over all of its rows in `file_versions`."),
    text("git_head", "The commit that was checked out.", nullable=True),
    text("git_branch", "The branch, or `HEAD` when detached.", nullable=True),
    text("git", "JSON: the rest of git's state, with long lists named in `git_listings`."),
    one_of("kind", "requested", "turn", "observed", "imported"),
    one_of("origin", "mcp", "command", "hook", "api", "import"),
    is_sha256("manifest_sha256"),
    sa.Index("checkpoints_by_chain", "chain_id", "seq"),
    sa.Index("checkpoints_by_root", "root", "taken_at"),
)

file_versions = table(
    "file_versions",
    "fact",
    "One row per version of a path, valid from one checkpoint of a chain until another.",
    integer("version_id", "The version's id.", primary_key=True),
    integer("chain_id", "Its chain.", sa.ForeignKey("chains.chain_id")),
    integer("valid_from", "The `seq` of the first checkpoint that saw it."),
    integer("valid_to", "The `seq` of the first that did not. Set once.", nullable=True),
    text("path", "The path from the root, with `\\xNN` for bytes that are not UTF-8."),
    blob("path_bytes", "The same path exactly as the file system gave it."),
    text("folder", "The directory that holds it; for a directory, itself. The root is ''."),
    text("type", "`file`, `symlink`, `directory`, `fifo`, `socket`, `device` or `unknown`."),
    text("sha256", "The SHA-256 of a file's bytes, if they were read.", nullable=True),
    integer("size_bytes", "A file's size; 0 for an empty directory.", nullable=True),
    integer("executable", "1 if a file's owner may run it.", nullable=True),
    text("target", "Where a symlink points.", nullable=True),
    text(
        "unseen",
        "Why its content was not seen: `ignored`, `unreadable`, `too-large`, `unstable`, `limit`.",
        nullable=True,
    ),
    text("stamp", "The times of a file that was not read, as a hint of change.", nullable=True),
    integer("watched", "1 for git's own hooks and settings, which are not counted as files."),
    one_of("type", "file", "symlink", "directory", "fifo", "socket", "device", "unknown"),
    one_of("unseen", "ignored", "unreadable", "too-large", "unstable", "limit"),
    sa.CheckConstraint("length(sha256) = 64", name="sha256_is_whole"),
    sa.CheckConstraint("valid_to > valid_from", name="interval_runs_forward"),
    sa.Index("versions_by_path", "path", "chain_id", "valid_from", unique=True),
    sa.Index("versions_by_start", "chain_id", "valid_from"),
    sa.Index(
        "versions_by_end", "chain_id", "valid_to", sqlite_where=sa.text("valid_to IS NOT NULL")
    ),
    sa.Index("versions_open", "chain_id", "folder", sqlite_where=sa.text("valid_to IS NULL")),
    sa.Index(
        "versions_unseen",
        "chain_id",
        "type",
        "valid_from",
        sqlite_where=sa.text("unseen <> 'ignored'"),
    ),
)

git_listings = table(
    "git_listings",
    "fact",
    "One row per distinct list that git gave (status, branches, tags, ignored paths, settings).",
    text("sha256", "The SHA-256 of `listing`, by which checkpoints cite it.", primary_key=True),
    text("listing", "The list, as JSON."),
    is_sha256("sha256"),
)

stat_cache = table(
    "stat_cache",
    "mutable",
    "One row per directory: what lets the next scan skip unchanged files. Safe to empty.",
    integer("chain_id", "Its chain.", sa.ForeignKey("chains.chain_id")),
    text("folder", "The directory."),
    blob("stat_digest", "BLAKE3 of its and its files' stat data, if trusted.", nullable=True),
    blob("names", "The names of its files, separated by NUL."),
    blob("subfolders", "The names of its directories, separated by NUL."),
    integer("file_count", "Its regular files and symlinks."),
    blob("state_digest", "Its share of a checkpoint's `state_digest`."),
    blob("manifest_digest", "Its share of a checkpoint's `manifest_sha256`."),
    blob("stats", "The stat data of each file in `names`."),
    sa.PrimaryKeyConstraint("chain_id", "folder"),
)

kept_texts = table(
    "kept_texts",
    "mutable",
    "One row per blob kept of a text file or of a command's output. The oldest goes first.",
    integer("seq", "The order in which they were last needed.", primary_key=True),
    text("sha256", "The blob.", unique=True),
    integer("size_bytes", "Its size."),
    text("kept_at", "When it was last needed."),
    is_sha256("sha256"),
)
