"""Hold an account against the record.

`reading` turns text into typed claims, `kinds` judges each against `evidence`, `weighing` says how
far the words let a verdict go, `changes` explains what nothing claimed, and `policy` whom to tell.
"""
