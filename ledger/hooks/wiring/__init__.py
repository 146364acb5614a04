"""Register the server and the hooks in each client's configuration, and find them there."""

from ledger.hooks.wiring.status import summary

__all__ = ["summary"]
