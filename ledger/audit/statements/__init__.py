"""Settle statements in English, and whole closing messages, by rule.

`markdown`, `tokens` and `clauses` take the text apart; the `read_*` modules turn clauses into
`parts`, which `context` weakens; the `judge_*` modules hold each part against the record; `account`
sums them up.

Two flags of each part keep a misreading from becoming a wrong verdict: only a `whole` part can be
confirmed, and only a `firm` one contradicted. A rule that is unsure clears the flag.
"""
