"""Keep the record that an AI agent did not write, and hold its account against it.

The public API is `__all__`. Names load on first use, so that a hook starts quickly.
"""

TYPE_CHECKING = False  # An ignored hook event cannot afford to import `typing`.
if TYPE_CHECKING:
    from ledger.api import Ledger
    from ledger.errors import LedgerError
    from ledger.models.audits import (
        ClaimsResult,
        Finding,
        ListedAudit,
        ListedRun,
        TypedClaim,
        UnreportedChange,
    )
    from ledger.models.sources import (
        ArchiveResult,
        BatchResult,
        DocumentResult,
        QuoteFinding,
        QuotesResult,
        RecheckResult,
        SearchResult,
        SourceDiff,
        SourceMetadata,
        SourceText,
        StampResult,
        SyncResult,
        UnsentCapture,
    )
    from ledger.models.team import ShareResult, TeamVerifyResult
    from ledger.models.turns import (
        Agent,
        Command,
        ConversationList,
        Outcome,
        Task,
        TurnEnd,
        VerdictResult,
    )
    from ledger.models.upkeep import (
        BackupResult,
        ExportResult,
        ForgetResult,
        HeadResult,
        ImportResult,
        PruneResult,
        QueryResult,
        Status,
        VerifyResult,
    )
    from ledger.models.workspaces import (
        Change,
        ChangesResult,
        CheckpointList,
        CheckpointResult,
        DiffResult,
        RunResult,
    )
    from ledger.progress import Progress
    from ledger.query.running import Rows
    from ledger.settings import Settings
    from ledger.version import __version__

__all__ = [
    "Agent",
    "ArchiveResult",
    "BackupResult",
    "BatchResult",
    "Change",
    "ChangesResult",
    "CheckpointList",
    "CheckpointResult",
    "ClaimsResult",
    "Command",
    "ConversationList",
    "DiffResult",
    "DocumentResult",
    "ExportResult",
    "Finding",
    "ForgetResult",
    "HeadResult",
    "ImportResult",
    "Ledger",
    "LedgerError",
    "ListedAudit",
    "ListedRun",
    "Outcome",
    "Progress",
    "PruneResult",
    "QueryResult",
    "QuoteFinding",
    "QuotesResult",
    "RecheckResult",
    "Rows",
    "RunResult",
    "SearchResult",
    "Settings",
    "ShareResult",
    "SourceDiff",
    "SourceMetadata",
    "SourceText",
    "StampResult",
    "Status",
    "SyncResult",
    "Task",
    "TeamVerifyResult",
    "TurnEnd",
    "TypedClaim",
    "UnreportedChange",
    "UnsentCapture",
    "VerdictResult",
    "VerifyResult",
    "__version__",
]

_MODULES = (
    "version",
    "errors",
    "progress",
    "settings",
    "api",
    "models.workspaces",
    "models.audits",
    "models.sources",
    "models.team",
    "models.turns",
    "models.upkeep",
    "query.running",
)


def _load(name: str) -> object:
    if name in __all__:
        from importlib import import_module

        for module in (import_module(f"ledger.{each}") for each in _MODULES):
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'ledger' has no attribute {name!r}")


if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.
    __getattr__ = _load
