"""`install` and `uninstall`: edit each of a client's files, or leave it alone and say why."""

import difflib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, NotRequired, TypedDict

from ledger.errors import LedgerError
from ledger.hooks.options import Options
from ledger.hooks.wiring import config_file, entries
from ledger.hooks.wiring.config_file import ConfigFile
from ledger.hooks.wiring.document import Document
from ledger.hooks.wiring.places import CLIENTS, Client, Places
from ledger.workspace import roots


class FileResult(TypedDict):
    path: str
    holds: list[str]
    status: Literal["changed", "unchanged", "refused"]
    diff: NotRequired[str]
    cause: NotRequired[str]
    snippet: NotRequired[str]


class _Edit(NamedTuple):
    part: str
    path: Path | None
    apply: Callable[[Document], None]


def install(
    options: Options, env_file: str | None, *, in_project: bool, dry_run: bool
) -> list[FileResult]:
    """Register the server, and the hooks where the client has them, both on one ledger.

    Raises:
        LedgerError: INVALID_ARGUMENT, for an option that the client has no use for.
    """
    client = CLIENTS[options.client]
    places = _places(client, in_project)
    if options.enforce and not places.hooks:
        raise _unsuited(f"{client.name} gets no hooks, so nothing can be enforced", "--enforce")
    ledger = options.ledger or _ledger_of_server(client, places.servers)
    hook = Options(client.name, options.enforce, ledger, options.timeout)
    edits = [
        _Edit(
            "server", places.servers, lambda it: entries.add_server(it, client, ledger, env_file)
        ),
        _Edit("hooks", places.hooks, lambda it: entries.add_hooks(it, hook)),
    ]
    return _edit_files(edits, dry_run)


def uninstall(name: str, *, in_project: bool, dry_run: bool) -> list[FileResult]:
    """Remove what `install` wrote, and nothing else."""
    client = CLIENTS[name]
    places = _places(client, in_project)
    edits = [
        _Edit("server", places.servers, lambda it: entries.remove_server(it, client)),
        _Edit("hooks", places.hooks, entries.remove_hooks),
    ]
    return _edit_files(edits, dry_run)


def _places(client: Client, in_project: bool) -> Places:
    if not in_project:
        return client.user_places()
    top = Path(roots.project_top(os.getcwd()))
    if roots.is_too_wide(top):
        raise _unsuited("The current folder is not a project", "--project")
    places = client.project_places(top)
    if not places:
        raise _unsuited(f"{client.name} has no configuration for one project", "--project")
    return places


def _unsuited(problem: str, option: str) -> LedgerError:
    return LedgerError("INVALID_ARGUMENT", f"{problem}. Leave out {option}.")


def _ledger_of_server(client: Client, path: Path) -> str | None:
    """The ledger that the server's entry names already, which the hooks must share."""
    with suppress(OSError, ValueError, RecursionError):
        document = config_file.parse(path, ConfigFile(path).text)
        root = document.get((*entries.server_keys(client), "env", "EVIDENCE_ROOT"))
        if isinstance(root, str) and os.path.isabs(os.path.expanduser(root)):
            return root
    return None


def _edit_files(edits: list[_Edit], dry_run: bool) -> list[FileResult]:
    paths = dict.fromkeys(edit.path for edit in edits if edit.path)
    return [_edit_file(path, [e for e in edits if e.path == path], dry_run) for path in paths]


def _edit_file(path: Path, edits: list[_Edit], dry_run: bool) -> FileResult:
    result: FileResult = {
        "path": str(path),
        "holds": [edit.part for edit in edits],
        "status": "unchanged",
    }
    try:
        file = ConfigFile(path)
        if (text := _edited(path, file.text, edits)) is not None:
            if not dry_run:
                file.replace(text)
            result["status"], result["diff"] = "changed", _diff(path, file.text, text)
    except (OSError, ValueError, RecursionError) as error:
        result["status"] = "refused"
        result["cause"] = getattr(error, "strerror", None) or str(error)
        if snippet := _edited(path, "", edits):
            result["snippet"] = snippet
    return result


def _edited(path: Path, text: str, edits: list[_Edit]) -> str | None:
    """`text` after the edits, or None if they change nothing."""
    document = config_file.parse(path, text)
    before = document.text
    for edit in edits:
        edit.apply(document)
    return None if document.text == before else document.text


def _diff(path: Path, old: str, new: str) -> str:
    # Without context: the neighbouring lines may hold other servers' tokens.
    lines = difflib.unified_diff(
        old.splitlines(), new.splitlines(), str(path), str(path), n=0, lineterm=""
    )
    return "\n".join(lines)
