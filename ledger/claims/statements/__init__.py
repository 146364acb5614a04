"""Settle statements in English, and whole closing messages, by rule.

`markdown`, `tokens` and `clauses` take the text apart; the `read_*` modules turn clauses into
`parts`, which `context` weakens; the `judge_*` modules hold each part against the record; `account`
sums them up.
"""
