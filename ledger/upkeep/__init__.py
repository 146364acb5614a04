"""Look after a ledger: verify it, copy it, remove from it and import into it."""
