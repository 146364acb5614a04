"""Find a repository from the file system alone, so that it is found when git is missing too."""

import os
from typing import NamedTuple

from ledger import memo
from ledger.system.folders import resolved
from ledger.workspace import names


class Repository(NamedTuple):
    top: str
    git_dir: str
    common_dir: str
    """Where the hooks and the configuration are. A linked worktree shares its main one's."""

    def prefix_of(self, folder: str) -> str:
        """The text form of the path from `top` down to `folder`; empty for the top itself."""
        prefix = os.path.relpath(folder, self.top).replace(os.sep, "/")
        return "" if prefix == "." else names.from_system(prefix)


def locate(folder: str) -> Repository | None:
    """The repository that `folder` is in."""
    while not (repository := repository_at(folder)):
        parent = os.path.dirname(folder)
        if parent == folder:
            return None
        folder = parent
    return repository


def repository_at(top: str) -> Repository | None:
    """The repository whose work tree begins at `top`."""
    git_dir = os.path.join(top, ".git")
    if pointer := first_line(git_dir):
        git_dir = os.path.join(top, pointer.removeprefix("gitdir: "))
    # A damaged or locked repository is still one: its hooks and settings were not deleted.
    locked = os.path.isdir(git_dir) and not os.access(git_dir, os.X_OK)
    if not locked and not any(os.path.lexists(f"{git_dir}/{name}") for name in ("HEAD", "config")):
        return None
    common_dir = os.path.join(git_dir, first_line(os.path.join(git_dir, "commondir")))
    return Repository(top, os.path.realpath(git_dir), os.path.realpath(common_dir))


def first_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(8192).strip().replace(b"\0", b""))
    except OSError:
        return ""


@memo.shared
def is_in_linked_worktree(path: str) -> bool:
    """Whether `path` is in a work tree that `git worktree add` made."""
    repository = locate(resolved(path)) if is_usable_path(path) else None
    return repository is not None and repository.git_dir != repository.common_dir


def is_usable_path(path: str) -> bool:
    """Whether text that another program gave is an absolute path which the system would take."""
    try:
        return os.path.isabs(path) and b"\0" not in os.fsencode(path) and len(path) < 4096
    except UnicodeError:
        return False
