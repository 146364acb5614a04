"""Check a ledger or a bundle, trusting nothing in it, and name each thing that is wrong."""
