"""Tables and views of archived web sources, and of the GitHub outbox."""

import sqlalchemy as sa

from ledger.store.schema.base import Derived, integer, is_sha256, one_of, table, text

captures = table(
    "captures",
    "fact",
    "One row per retrieval of a URL, failed ones too.",
    integer("seq", "The order in which captures were recorded.", primary_key=True),
    text("capture_id", "The capture's id.", unique=True),
    text("origin", "`mcp`, `command`, `hook`, `api` or `import`."),
    text("url", "The URL as it was given."),
    text("canonical_url", "The URL as it is compared: normalised, with no fragment.", index=True),
    text("final_url", "The URL that answered, after redirects.", nullable=True),
    text("canonical_final_url", "`final_url` as it is compared.", nullable=True, index=True),
    text("retrieved_at", "When the retrieval ended.", index=True),
    integer("http_status", "The last HTTP status, if a server answered.", nullable=True),
    text("error_code", "Why it failed; NULL if it did not.", nullable=True),
    text("sha256", "The artifact's SHA-256; NULL if it failed.", nullable=True, index=True),
    text("evidence_id", "`ev_` and the first 16 digits of `sha256`.", nullable=True, index=True),
    integer("size_bytes", "The artifact's size.", nullable=True),
    text("content_type", "Its media type, without parameters.", nullable=True),
    text("filename", "A safe name to save it under.", nullable=True),
    text("original_filename", "The name that the server or the URL suggested.", nullable=True),
    text("note", "The caller's note."),
    text("response_headers", "JSON [name, value] pairs, without cookie values.", nullable=True),
    text("content_encoding", "The encoding that was undone to get the artifact.", nullable=True),
    text("sent_sha256", "The SHA-256 of the body as it was sent.", nullable=True),
    text("peer_address", "The IP address that answered.", nullable=True),
    text("certificate_sha256", "The fingerprint of its TLS certificate.", nullable=True),
    text("warnings", "JSON list: reasons to doubt that this is the page meant.", nullable=True),
    integer("supplied", "1 if it was given as a file, and not retrieved.", nullable=True),
    one_of("origin", "mcp", "command", "hook", "api", "import"),
    is_sha256("sha256"),
    sa.CheckConstraint("(sha256 IS NULL) <> (error_code IS NULL)", name="bytes_or_error"),
    sa.CheckConstraint("evidence_id IS 'ev_' || substr(sha256, 1, 16)", name="id_follows_hash"),
)

redirects = table(
    "redirects",
    "fact",
    "One row per redirect that a capture followed.",
    text("capture_id", "The capture.", sa.ForeignKey("captures.capture_id")),
    integer("position", "The hop's place, from 0."),
    text("url", "The URL that answered with the redirect."),
    integer("http_status", "Its status."),
    text("response_headers", "JSON [name, value] pairs, without cookie values."),
    text("peer_address", "The IP address that answered.", nullable=True),
    text("certificate_sha256", "The fingerprint of its TLS certificate.", nullable=True),
    sa.PrimaryKeyConstraint("capture_id", "position"),
)

extractions = table(
    "extractions",
    "fact",
    "One row per reading of an artifact as text.",
    integer("seq", "The order in which extractions were recorded.", primary_key=True),
    text("extraction_id", "The extraction's id.", unique=True),
    text("sha256", "The artifact.", index=True),
    text("declared_type", "The media type and charset that it was served and so read as."),
    text("extractor", "The extractor's name and version."),
    text("status", "`complete`, `partial` or `failed`."),
    text("reason", "What is missing, unless it is complete.", nullable=True),
    text("title", "The document's title.", nullable=True),
    text("wall", "Why it looks like a stand-in for the page, as a warning's code.", nullable=True),
    text("text", "Its visible text. Untrusted."),
    text("hidden_text", "Text that it holds but does not show at first. Untrusted.", nullable=True),
    text("author", "Who the document says wrote it.", nullable=True),
    text("published", "When it says that it was published, as it spells that.", nullable=True),
    integer("prose_length", "How much running text a web page has outside menus.", nullable=True),
    one_of("status", "complete", "partial", "failed"),
    is_sha256("sha256"),
)

indexed_artifacts = table(
    "indexed_artifacts",
    "mutable",
    "One row per artifact in the search index.",
    integer("document", "Its `rowid` in `source_index`.", primary_key=True),
    text("sha256", "The artifact.", unique=True),
)

source_index = Derived(
    "source_index",
    "The FTS5 index behind `search_sources`, one row per artifact. It is not evidence.",
    {
        "title": "The artifact's title.",
        "text": "Its text. In scripts without spaces, U+200B follows each character.",
        "urls": "The URLs that served it.",
        "notes": "The notes of its captures.",
    },
    """
    CREATE VIRTUAL TABLE source_index USING fts5(
        title, text, urls, notes,
        tokenize = "porter unicode61 remove_diacritics 2 categories 'L* M* Nd Nl Co'"
    )
    """,
)

artifacts = Derived(
    "artifacts",
    "One row per distinct content archived.",
    {
        "evidence_id": "The artifact's id.",
        "sha256": "Its SHA-256, which names its blob.",
        "size_bytes": "Its size.",
        "first_seen": "When it was first retrieved.",
        "times_seen": "How many captures hold it.",
    },
    """
    CREATE VIEW artifacts AS
    SELECT evidence_id, sha256, size_bytes, min(retrieved_at) AS first_seen, count(*) AS times_seen
    FROM captures WHERE sha256 IS NOT NULL GROUP BY sha256, evidence_id
    """,
)

sources = Derived(
    "sources",
    "One row per pair of a URL and a content that it served.",
    {
        "url": "The URL as it was given.",
        "sha256": "The content.",
        "evidence_id": "The content's id.",
        "first_seen": "When the URL first served it.",
        "last_seen": "When the URL last served it.",
        "times_seen": "How many captures saw the pair.",
    },
    """
    CREATE VIEW sources AS
    SELECT url, sha256, evidence_id,
        min(retrieved_at) AS first_seen, max(retrieved_at) AS last_seen, count(*) AS times_seen
    FROM captures WHERE sha256 IS NOT NULL GROUP BY url, sha256
    """,
)

VIEWS = (artifacts, sources)
VIRTUAL = (source_index,)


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
    text(
        "recent_writes", "JSON: the times of the last hour's writes, to pace more.", nullable=True
    ),
    text("approved_at", "When it was found or agreed to be an index of evidence.", nullable=True),
    text("proven_token", "Eight digits of the hash of the token that last wrote.", nullable=True),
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
