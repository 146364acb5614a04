"""The other work trees of a repository, where an agent may have done what it describes."""

import os
from datetime import datetime
from glob import escape, glob

from ledger.workspace import names
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.git.locate import Repository, first_line, locate
from ledger.workspace.reader import nearest_status


def touched_elsewhere(since: Checkpoint, path: str) -> str | None:
    """Another work tree in which `path` may have changed. Times are a hint, never evidence."""
    repository = locate(names.to_system(since.root))
    # A file's time lags the clock by up to a tick.
    began = datetime.fromisoformat(since.taken_at).timestamp() - 0.02
    for top in map(names.from_system, _other_tops(repository) if repository else ()):
        status = nearest_status(names.join(top, since.git.prefix), path)
        if status and max(status.st_mtime, status.st_ctime) >= began:
            return top
    return None


def _other_tops(repository: Repository) -> list[str]:
    pointers = glob(os.path.join(escape(repository.common_dir), "worktrees", "*", "gitdir"))
    dot_gits = [os.path.join(os.path.dirname(p), first_line(p)) for p in pointers]
    if os.path.basename(repository.common_dir) == ".git":
        dot_gits.append(repository.common_dir)
    return sorted({os.path.realpath(os.path.dirname(path)) for path in dot_gits} - {repository.top})
