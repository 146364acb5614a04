"""The few files inside `.git` that change what git runs and shows."""

import os
from collections.abc import Iterator, Sequence

from ledger.system.folders import Folder
from ledger.workspace import names
from ledger.workspace.git.locate import Repository
from ledger.workspace.manifest import Entry
from ledger.workspace.reader import Reader, type_of


def entries(repository: Repository, dot_git: str, reader: Reader) -> Iterator[Entry]:
    """Hooks and settings, under the path `dot_git` wherever the repository really keeps them."""
    common = os.fsencode(repository.common_dir)
    own = os.fsencode(repository.git_dir)
    found = [
        # `hooks` and `info` are entries themselves only when they have been replaced by links.
        *_read(common, dot_git, [b"config", b"hooks", b"info"], reader),
        *_read(own, dot_git, [b"config.worktree"], reader),
        *_read(common + b"/hooks", f"{dot_git}/hooks", None, reader),
        *_read(common + b"/info", f"{dot_git}/info", [b"exclude", b"attributes"], reader),
    ]
    # An unreadable `.git` already has a row, and everything below it is reported on its own.
    return (entry._replace(watched=1) for entry in found if entry.path != dot_git)


def _read(
    location: bytes, path: str, wanted: Sequence[bytes] | None, reader: Reader
) -> Iterator[Entry]:
    if os.path.islink(location):
        return
    try:
        with Folder(location) as folder:
            for name in folder.names():
                if wanted is None or name in wanted:
                    status = folder.stat(name)
                    if type_of(status) != "directory":
                        yield reader.entry(folder, name, f"{path}/{names.to_text(name)}", status)
    except OSError:
        if os.path.isdir(location):
            yield Entry(path, "directory", unseen="unreadable")
