"""Import a checkpoint of murphy-mcp, claiming no more than its format recorded."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from ledger.log import entries
from ledger.store.connection import Store
from ledger.upkeep.importing.records import Sha256, Shape, Size, Text, Time, UnusableError, parsed
from ledger.upkeep.importing.stores import OldStore
from ledger.workspace import manifest, names, observe
from ledger.workspace.git.locate import locate
from ledger.workspace.git.probe import MAX_STATUS_LINES
from ledger.workspace.git.state import GitState
from ledger.workspace.manifest import Entry
from ledger.workspace.observe import Trigger
from ledger.workspace.scan import Scan, ledger_within
from ledger.workspace.scope import DEFAULT_IGNORES, Scope


class _File(Shape):
    size: Size
    sha256: Sha256 | None
    not_hashed: Literal["too-large", "unreadable"] | None = Field(None, alias="notHashed")


class _Git(Shape):
    available: bool
    head: Annotated[str, Field(pattern="^([0-9a-f]{40}|[0-9a-f]{64})$")] = ""
    branch: Text = ""
    porcelain: list[Text] | None = None


class _Snapshot(Shape):
    taken_at: Time = Field(alias="takenAt")
    files: dict[Text, _File]
    git: _Git
    truncated: bool
    ignored: list[Text]


class _Checkpoint(Shape):
    format_version: Literal[1] = Field(alias="formatVersion")
    id: Annotated[str, Field(pattern="^[0-9][A-Za-z0-9-]{0,99}$")]
    label: Text | None = None
    snapshot: _Snapshot


def add(store: Store, old: OldStore, name: str) -> tuple[str, bool]:
    """Import one file of `.murphy/checkpoints`. Returns its id, and whether it was new.

    As in murphy-mcp, it belongs to the folder that holds `.murphy` now, wherever it was taken.
    """
    checkpoint = parsed(old.records, name, _Checkpoint)
    snapshot, root = checkpoint.snapshot, names.from_system(old.path.parent)
    seen = Scan.of_entries(0, _entries(snapshot, ledger_within(store, root)))
    with store.write():
        if _is_held(store, checkpoint, root, seen):
            return checkpoint.id, False
        observe.record(
            store,
            checkpoint.id,
            root,
            _scope(snapshot.ignored),
            Trigger("imported", "import", label=checkpoint.label),
            snapshot.taken_at,
            seen._replace(base=entries.count(store)),
            _git_state(snapshot.git, root),
        )
    return checkpoint.id, True


def _is_held(store: Store, checkpoint: _Checkpoint, root: str, seen: Scan) -> bool:
    held = store.db.execute(
        "SELECT root, manifest_sha256 FROM checkpoints WHERE checkpoint_id = ?", (checkpoint.id,)
    ).fetchone()
    if not held:
        return False
    if held["root"] != root:
        raise UnusableError(f"Its id is in the ledger already, for the workspace {held['root']}.")
    digests = {folder: listing.manifest_digest for folder, listing in seen.folders.items()}
    if held["manifest_sha256"] != manifest.roll_up_manifest(digests):
        raise UnusableError("Its id is in the ledger already, with other files. That one stands.")
    return True


def _entries(snapshot: _Snapshot, ledger_folder: str | None) -> Iterator[Entry]:
    folders = {folder for path in snapshot.files for folder in names.parents(path)}
    for given, file in snapshot.files.items():
        if "\0" in given or given in folders or {"", ".", ".."} & set(given.split("/")):
            raise UnusableError(f"It lists {given[:200]!r}, which cannot be a workspace's file.")
        path = names.to_text(given.encode())
        # Scans leave out the ledger's own folder, so what was in it would show as deleted.
        if ledger_folder and names.is_within(path, ledger_folder):
            continue
        if file.sha256:
            yield Entry(path, "file", file.sha256, file.size)
        elif file.not_hashed == "too-large":
            yield Entry(path, "file", size_bytes=file.size, unseen="too-large")
        else:  # The format gives a symlink and an unreadable file the same record.
            yield Entry(path, "unknown", unseen="unreadable")
    if snapshot.truncated:
        yield Entry("", "directory", unseen="limit")


def _scope(ignored: list[str]) -> Scope:
    """murphy-mcp matched the exact names of directories, so paths and globs ignored nothing."""
    has_defaults = set(DEFAULT_IGNORES) <= set(ignored)
    own = set(ignored) - {"", ".", "..", *(DEFAULT_IGNORES if has_defaults else ())}
    patterns = (
        re.sub(r"[\\\[\]]|^[!#\s]", r"\\\g<0>", name) + "/"
        for name in own
        if not re.search(r"[/*?\0]", name)
    )
    return Scope(tuple(sorted(patterns)), has_defaults)


def _git_state(git: _Git, root: str) -> GitState:
    if not git.available:
        return GitState(error="murphy-mcp found no repository, or could not run git")
    repository = locate(folder := names.to_system(root))
    return GitState(
        available=True,
        error="it failed in murphy-mcp" if git.porcelain is None else "",
        head=git.head,
        branch=git.branch,
        prefix=repository.prefix_of(folder) if repository else "",
        status=tuple((git.porcelain or ())[:MAX_STATUS_LINES]),
        status_count=len(git.porcelain or ()),
        blind=("",),  # What git ignored was not recorded.
    )
