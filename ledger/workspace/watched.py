"""The few files inside `.git` that change what git runs and shows."""

import os
from collections.abc import Iterator, Sequence

from ledger.system.folders import Folder
from ledger.workspace import names
from ledger.workspace.git.locate import Repository
from ledger.workspace.manifest import Entry
from ledger.workspace.reader import Reader, type_of

# Hook managers keep the scripts that run in subfolders, such as `pre-commit.d`.
_HOOK_DEPTH = 2


def entries(repository: Repository, dot_git: str, reader: Reader) -> Iterator[Entry]:
    """Hooks and settings, under the path `dot_git` wherever the repository really keeps them."""
    common = os.fsencode(repository.common_dir)
    own = os.fsencode(repository.git_dir)
    found = [
        # `hooks` and `info` are entries themselves only when they have been replaced by links.
        *_read(common, dot_git, [b"config", b"hooks", b"info"], reader),
        *_read(own, dot_git, [b"config.worktree"], reader),
        *_read(common + b"/hooks", f"{dot_git}/hooks", None, reader, depth=_HOOK_DEPTH),
        *_read(common + b"/info", f"{dot_git}/info", [b"exclude", b"attributes"], reader),
    ]
    # `.git` already has a row, so when it is unreadable each place below it says so on its own.
    if os.path.isdir(common) and not os.access(common, os.R_OK | os.X_OK):
        found.append(Entry(f"{dot_git}/config", "unknown", unseen="unreadable"))
    return (entry._replace(watched=1) for entry in found if entry.path != dot_git)


def _read(
    location: bytes, path: str, wanted: Sequence[bytes] | None, reader: Reader, depth: int = 0
) -> Iterator[Entry]:
    if os.path.islink(location):
        return
    try:
        with Folder(location) as folder:
            for name in folder.names():
                if wanted is None or name in wanted:
                    status, child = folder.stat(name), f"{path}/{names.to_text(name)}"
                    if type_of(status) != "directory":
                        yield reader.entry(folder, name, child, status)
                    elif depth:
                        yield from _read(location + b"/" + name, child, None, reader, depth - 1)
    except OSError as error:
        if isinstance(error, PermissionError) or os.path.isdir(location):
            yield Entry(path, "directory", unseen="unreadable")
