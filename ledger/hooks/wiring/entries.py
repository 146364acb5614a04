"""Our own entries in a client's configuration: write them, find them, and take them out."""

import re
import sys
from typing import Any

from ledger.hooks.adapters import ADAPTERS
from ledger.hooks.options import Options
from ledger.hooks.wiring.document import Document, Keys
from ledger.hooks.wiring.places import Client
from ledger.system import places

SERVER_NAME = "evidence-ledger"

# A client starts us in the agent's folder. -P and -E keep a `ledger` package there, reached
# directly or through PYTHONPATH, from standing in for this one.
_PYTHON_ARGUMENTS = ("-E", "-P", "-m", "ledger")
_OUR_HOOK = re.compile(
    r"""(\s-m\sledger|(^|[\s/\\'"])evidence-ledger(\.exe)?['"]?)(\s+--env-file\b.*)?\s+hook\s"""
)


def server_keys(client: Client) -> Keys:
    return client.servers_key, SERVER_NAME


def add_server(
    document: Document, client: Client, ledger: str | None, env_file: str | None
) -> None:
    """Keys that the owner added to the entry, such as a token or a timeout, are kept."""
    keys = server_keys(client)
    entry: dict[str, Any] = {"type": "stdio"} if client.names_transport else {}
    settings = ("--env-file", env_file) if env_file else ()
    entry |= {"command": sys.executable, "args": [*_PYTHON_ARGUMENTS, *settings, "serve"]}
    document.container(keys[:1], dict)
    if document.container(keys, dict):
        for name, value in entry.items():
            document.set((*keys, name), value)
    else:
        document.set(keys, entry)
    if ledger:
        document.container((*keys, "env"), dict)
        document.set((*keys, "env", "EVIDENCE_ROOT"), ledger)


def remove_server(document: Document, client: Client) -> None:
    keys = server_keys(client)
    if document.get(keys) is not None:
        document.remove(keys)
        document.tidy(keys[:1])


def add_hooks(document: Document, options: Options) -> None:
    adapter = ADAPTERS[options.client]
    words = [sys.executable, *_PYTHON_ARGUMENTS, "hook", *options.arguments()]
    handler = {
        "type": "command",
        "command": places.shell_line(words, powershell=options.client == "gemini"),
        "timeout": round(options.timeout * adapter.timeout_units_per_second),
    }
    document.container(("hooks",), dict)
    for event, step in adapter.steps.items():
        groups = document.container(("hooks", event), list)
        ours = [keys for keys in find_hooks(document) if keys[1] == event]
        tools = (adapter.shell_tool, *(adapter.edit_tools if event == adapter.edit_event else ()))
        matcher = {"matcher": "|".join(tools)} if step.startswith("command") else {}
        if ours:
            _remove_handlers(document, ours[1:])
            for name, value in handler.items():
                document.set((*ours[0], name), value)
            if matcher and len(document.get(ours[0][:4])) == 1:
                document.set((*ours[0][:3], "matcher"), matcher["matcher"])
        else:
            document.set(("hooks", event, len(groups)), {**matcher, "hooks": [handler]})


def remove_hooks(document: Document) -> None:
    _remove_handlers(document, find_hooks(document))


def find_hooks(document: Document) -> list[Keys]:
    """Our handlers, whichever installation wrote them, in the order of the file."""
    handlers = (
        handler
        for event in _children(document, ("hooks",))
        for group in _children(document, event)
        for handler in _children(document, (*group, "hooks"))
    )
    return [keys for keys in handlers if _OUR_HOOK.search(str(document.get((*keys, "command"))))]


def _children(document: Document, keys: Keys) -> list[Keys]:
    value = document.get(keys)
    if isinstance(value, list):
        return [(*keys, index) for index in range(len(value))]
    return [(*keys, name) for name in value] if isinstance(value, dict) else []


def _remove_handlers(document: Document, handlers: list[Keys]) -> None:
    for keys in reversed(handlers):
        group = keys[:3]
        document.remove(keys if len(document.get(keys[:4])) > 1 else group)
        document.tidy(group[:2])
