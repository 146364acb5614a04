"""The database and the blobs of one ledger."""
