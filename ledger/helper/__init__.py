"""The resident helper: one process for each ledger, which is only ever a cache."""
