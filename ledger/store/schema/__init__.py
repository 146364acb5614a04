"""Today's schema, with the description of every name. Only migrations create or change it."""

from ledger.store.schema import (
    audits,
    exports,
    hooks,
    log,
    runs,
    sources,
    sync,
    workspace,
    workspace_views,
)
from ledger.store.schema.base import metadata

VIEWS = (*workspace_views.VIEWS, *sources.VIEWS)
VIRTUAL = sources.VIRTUAL

__all__ = [
    "VIEWS",
    "VIRTUAL",
    "audits",
    "exports",
    "hooks",
    "log",
    "metadata",
    "runs",
    "sources",
    "sync",
    "workspace",
    "workspace_views",
]
