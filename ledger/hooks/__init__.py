"""Audit an agent client's turns from its hooks, and set those hooks up.

An event arrives at `entry`, is read by one of the `adapters`, and goes through `handling` to
`steps`, which record, or to `turn_end`, which judges. `wiring` edits the clients' configuration.
"""
