"""Which folder is "the project", for a client that was started somewhere inside it."""

import os
from pathlib import Path

from ledger.workspace import roots
from ledger.workspace.git.locate import locate


def top(folder: str) -> str:
    """The top of the repository that holds `folder`, or else `folder` itself.

    A home folder that is a repository of dotfiles does not make everything in it one project.
    """
    folder = os.path.realpath(folder)
    repository = locate(folder)
    return repository.top if repository and not roots.is_too_wide(Path(repository.top)) else folder
