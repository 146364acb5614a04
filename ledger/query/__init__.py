"""Read-only SQL over a ledger, bounded in time, rows and memory."""
