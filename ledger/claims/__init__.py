"""Hold an account against the record. Judging takes values and does no I/O."""
