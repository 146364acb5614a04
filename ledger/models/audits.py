"""Results of holding an account against the record."""

from typing import Literal

from typing_extensions import TypedDict

from ledger.models.workspaces import Change, ChangeKind, FolderCounts, GitChange, Span

Bucket = Literal["confirmed", "contradicted", "unreported", "unverifiable"]


class Finding(TypedDict, total=False):
    """What the record says of one claimed path or statement."""

    path: str
    claim: str
    kind: ChangeKind
    reason: str
    about: str
    evidence: str
    warnings: list[str]
    covered: list[str]
    coveredCount: int
    renamedFrom: str
    renamedTo: str
    linesAdded: int
    linesRemoved: int


class ClaimCounts(TypedDict):
    confirmed: int
    contradicted: int
    unreported: int
    unverifiable: int
    coveredByPattern: int


class ClaimsResult(Span):
    auditId: str
    counts: ClaimCounts
    contradicted: list[Finding]
    unreported: list[Change]
    unverifiable: list[Finding]
    confirmed: list[Finding]
    folders: list[FolderCounts]
    git: GitChange
    caveats: list[str]
