"""`Ledger`: one method per operation. Commands, tools and hooks only translate to these."""

from ledger.api.queries import Queries
from ledger.api.reports import Reports
from ledger.api.runs import Runs
from ledger.api.sources import Sources
from ledger.api.sync import Syncing
from ledger.api.upkeep import Upkeep
from ledger.api.workspaces import Workspaces


class Ledger(Workspaces, Sources, Syncing, Runs, Queries, Reports, Upkeep):
    """One ledger. Any number of threads and processes may use the same one at once.

    Methods return the tools' structured results, unpaged, and raise `LedgerError`.
    """
