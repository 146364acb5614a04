"""The name by which the hooks import `WEAKENED`."""

from ledger.claims.outcomes import WEAKENED

__all__ = ["WEAKENED"]
