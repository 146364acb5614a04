"""Results of SQL queries and of imports."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

Row = list[str | int | float | None]
"""A blob is lower-case hex, and an infinite number is the text `Infinity` or `-Infinity`."""


class QueryResult(TypedDict):
    columns: list[str]
    rows: list[Row]
    truncated: bool
    truncatedReason: NotRequired[str]


class SkippedRecord(TypedDict):
    record: str
    reason: str


class ImportedStore(TypedDict):
    """The ids of one old store's checkpoints or evidence, by what became of them."""

    path: str
    server: Literal["murphy-mcp", "evidence-mcp"]
    imported: list[str]
    alreadyImported: list[str]
    skipped: list[SkippedRecord]


class ImportResult(TypedDict):
    stores: list[ImportedStore]
