"""Connect agent clients: translate their hook events for `Ledger`, and edit their configuration.

An event arrives at `entry`, is read by one of the `clients`, and is passed on by `handling`.
`install` sets a client up, and `doctor` finds what would keep its hooks from working.
"""
