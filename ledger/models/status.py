"""The result of `status`."""

from typing_extensions import TypedDict

from ledger.models.sync import SyncSummary


class Status(TypedDict):
    """`settings` are those in force, by variable; a token shows only as `set`."""

    root: str
    configFile: str
    databaseBytes: int
    blobBytes: int
    counts: dict[str, int]
    settings: dict[str, str]
    sync: SyncSummary
    hints: list[str]
