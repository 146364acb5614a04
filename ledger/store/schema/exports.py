"""The table of reports that were written."""

from ledger.store.schema.base import integer, table, text

exports = table(
    "exports",
    "mutable",
    "One row per report written, so that `forget` can say which copies it cannot reach.",
    integer("seq", "The order in which reports were written.", primary_key=True),
    text("exported_at", "When it was written."),
    text("subject", "An audit, checkpoint or evidence id, `sources` or `all`."),
    text("format", "The report's format."),
    text("path", "Where it was written; NULL for standard output.", nullable=True),
)
