"""Work out where an agent is acting, and what it is running, without opening the ledger."""

import os
import re
from itertools import islice

from ledger.system.folders import real_path
from ledger.workspace.git.locate import locate

_CD = re.compile(r"""(?:^|[;&|(\n])[ \t]*(?:cd|pushd) +(?:"([^"]*)"|'([^']*)'|([^\s;&|)]+))""")
_CDS_FOLLOWED = 8
_WORD = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|([^\s;&|()<>='"]+)""")
_WORDS_FOLLOWED = 32
# Quoted text is matched first, so that a mention of the wrapper in it is left alone.
_WRAPPER = re.compile(
    r"""(?x) ('[^']*+' | "[^"]*+")
    | (?<![^\s;&|(]) (?: (?:[^\s;&|('"]{1,500}/)? evidence-ledger | python[\d.]* \ -m\ ledger )
      \ +run \ + (?: --(?:root|junit) [=\ ] \S+ \ + )* (?: --\ + )?"""
)


def without_wrapper(line: str) -> str:
    """A command line with each `evidence-ledger run --` taken out."""
    return _WRAPPER.sub(lambda match: match[1] or "", line) if "ledger run" in line else line


def folders_entered(line: str, directory: str) -> list[str]:
    """The folders that a command line changes into, in order, and then the one it starts in."""
    folders, current = [], directory
    for match in islice(_CD.finditer(line), _CDS_FOLLOWED):
        current = _path_of(match, current)
        folders.append(current)
    return [*folders, directory]


def worktree_paths(line: str, directory: str) -> list[str]:
    """The paths in linked work trees that a command line names, as in `git -C PATH`."""
    words = (match for match in _WORD.finditer(line) if "/" in match[0])
    paths = (_path_of(match, directory) for match in islice(words, _WORDS_FOLLOWED))
    return list(filter(is_in_linked_worktree, dict.fromkeys(paths)))


def _path_of(word: re.Match[str], directory: str) -> str:
    return os.path.join(directory, os.path.expanduser("".join(word.groups("")).replace("\0", "")))


def is_in_linked_worktree(path: str) -> bool:
    """Whether `path` is in a work tree that `git worktree add` made."""
    repository = locate(os.path.realpath(path)) if _is_usable(path) else None
    return repository is not None and repository.git_dir != repository.common_dir


def workspace_at(project: str, path: str) -> str | None:
    """`project`, or the other work tree of its repository that holds `path`, or else None."""
    if not _is_usable(path):
        return None
    folder = path = real_path(path)
    own = locate(project)
    # The nearest repository may be a submodule, so keep going up.
    while own and (found := locate(folder)) and found.top != own.top:
        if found.common_dir == own.common_dir:
            return found.top
        if (folder := os.path.dirname(found.top)) == found.top:
            break
    return project if (path + os.sep).startswith(project + os.sep) else None


def _is_usable(path: str) -> bool:
    try:
        return os.path.isabs(path) and b"\0" not in os.fsencode(path) and len(path) < 4096
    except UnicodeError:
        return False
