"""Tables in which hooks remember a conversation from one event to the next."""

from ledger.store.schema.base import table, text

hook_clients = table(
    "hook_clients",
    "mutable",
    "One row per agent client whose hooks have fired.",
    text("client", "The client's name.", primary_key=True),
    text("fired_at", "When a hook of it last did work."),
)
