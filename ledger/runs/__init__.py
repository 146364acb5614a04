"""Record commands, and read the test results in what they leave.

A run is one command line. A check is one of its steps that tests, lints, type-checks or builds.
`plan` finds the checks in a line, `results` settles each from the exit code, the output and the
reports, and `recording` stores them, for `wrapper` or for a hook. `history` loads them for a claim.
"""
