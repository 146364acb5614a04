"""Today's schema, with the description of every name. Only migrations create or change it."""

from ledger.store.schema import audits, hooks, log, runs, sources, workspace
from ledger.store.schema.base import metadata

VIEWS = (*workspace.VIEWS, *sources.VIEWS)
VIRTUAL = sources.VIRTUAL

__all__ = ["VIEWS", "VIRTUAL", "audits", "hooks", "log", "metadata", "runs", "sources", "workspace"]
