"""Results about a team folder."""

from typing_extensions import TypedDict

from ledger.models.upkeep import Problem


class ShareResult(TypedDict):
    """`added` and `withdrawn` count records: checkpoints, audits, runs, captures and syncs."""

    folder: str
    ledger: str
    key: str
    owner: str | None
    added: int
    withdrawn: int
    filesWritten: int
    unidentified: list[str]
    """The workspaces of new rows whose repository's first commit could not be found."""


class SharedLedger(TypedDict):
    ledger: str
    owner: str | None
    key: str
    sharedAt: str
    files: int
    finished: bool


class TeamVerifyResult(TypedDict):
    ok: bool
    problemCount: int
    problems: list[Problem]
    ledgers: list[SharedLedger]
    caveats: list[str]
