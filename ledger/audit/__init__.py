"""Hold an account against the record.

`check` observes, loads a `record.Record` and stores the audit. `paths`, `statements` and `outcomes`
judge the values that it hands them, and write nothing. `quotes` audits quotations from sources.
"""
