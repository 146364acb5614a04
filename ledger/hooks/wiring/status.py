"""Which clients are wired, and when their hooks last fired."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypedDict

from ledger.hooks.wiring import config_file, entries
from ledger.hooks.wiring.document import Document
from ledger.hooks.wiring.places import CLIENTS, Client
from ledger.store.connection import Store
from ledger.workspace import roots


class ClientStatus(TypedDict):
    """`server` and `hooks` are `project`, `user` or `none`. The project's entry wins."""

    client: str
    server: str
    hooks: str
    lastFired: str | None


def summary(store: Store) -> list[ClientStatus]:
    """One item for each known client, as seen from the current folder."""
    fired = dict(store.db.execute("SELECT client, fired_at FROM hook_clients").fetchall())
    top = Path(roots.project_top(os.getcwd()))
    return [_status(client, top, fired.get(client.name)) for client in CLIENTS.values()]


def _status(client: Client, top: Path, fired_at: str | None) -> ClientStatus:
    status: ClientStatus = {
        "client": client.name,
        "server": "none",
        "hooks": "none",
        "lastFired": fired_at,
    }
    in_project = None if roots.is_too_wide(top) else client.project_places(top)
    for scope, places in (("user", client.user_places()), ("project", in_project)):
        if places and _holds(places.servers, lambda it: it.get(entries.server_keys(client))):
            status["server"] = scope
        if places and places.hooks and _holds(places.hooks, entries.find_hooks):
            status["hooks"] = scope
    return status


def _holds(path: Path, find: Callable[[Document], object]) -> bool:
    try:
        text = config_file.ConfigFile(path).text
        return bool(text and find(config_file.parse(path, text)))
    except (OSError, ValueError, RecursionError):
        return False
