"""Bring the records of murphy-mcp and evidence-mcp into a ledger, leaving theirs untouched."""
