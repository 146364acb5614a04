"""The tamper-evident log: one entry for every fact, in an RFC 9162 Merkle tree."""
