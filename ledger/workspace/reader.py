"""Turn names in an open folder into manifest entries, the few watched files in `.git` included."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from ledger.system.folders import Folder, is_link
from ledger.workspace import names
from ledger.workspace.git.locate import Repository
from ledger.workspace.manifest import Entry

_ATTEMPTS = 3
_TYPES = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "directory",
    stat.S_IFIFO: "fifo",
    stat.S_IFSOCK: "socket",
}


def type_of(status: os.stat_result) -> str:
    return "symlink" if is_link(status) else _TYPES.get(stat.S_IFMT(status.st_mode), "device")


def nearest_status(root: str, path: str) -> os.stat_result | None:
    """Of `path` or, if it is not there, of its nearest folder, whose times show a deletion."""
    for place in (path, *names.parents(path)):
        with suppress(OSError, ValueError):
            return os.lstat(names.to_system(names.join(root, place)))
    return None


class Reader:
    """Hashes files through one reused buffer. Links are never followed, nor FIFOs opened."""

    def __init__(self, max_file_bytes: int, tick: Callable[[], None]) -> None:
        self._max_file_bytes = max_file_bytes
        self._tick = tick
        self._buffer = memoryview(bytearray(256 * 1024))

    def entry(self, folder: Folder, name: bytes, path: str, status: os.stat_result) -> Entry:
        kind = type_of(status)
        try:
            if kind == "symlink":
                return Entry(path, kind, target=names.to_text(folder.readlink(name)))
            if kind != "file":
                return Entry(path, kind)
            if status.st_size > self._max_file_bytes:
                return _unread(path, status, "too-large")
            return self._hash(folder, name, path, status)
        except OSError as error:
            vanished = isinstance(error, FileNotFoundError)
            return _unread(path, status, "unstable" if vanished else "unreadable")

    def _hash(self, folder: Folder, name: bytes, path: str, listed: os.stat_result) -> Entry:
        with open(folder.open(name), "rb", buffering=0) as file:
            for _ in range(_ATTEMPTS):
                before = os.fstat(file.fileno())
                if not stat.S_ISREG(before.st_mode):
                    break
                digest, size = hashlib.sha256(), 0
                while size <= before.st_size and (count := file.readinto(self._buffer)):
                    digest.update(self._buffer[:count])
                    size += count
                    self._tick()
                after = os.fstat(file.fileno())
                if size == after.st_size and _stamp(before) == _stamp(after):
                    return Entry(path, "file", digest.hexdigest(), size, _executable(after))
                file.seek(0)
        return _unread(path, listed, "unstable")


def _unread(path: str, status: os.stat_result, why: str) -> Entry:
    if type_of(status) != "file":
        return Entry(path, type_of(status), unseen=why, stamp=_stamp(status))
    return Entry(path, "file", None, status.st_size, _executable(status), None, why, _stamp(status))


def _executable(status: os.stat_result) -> int:
    return int(bool(status.st_mode & stat.S_IXUSR))


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns} {status.st_ctime_ns}"


# Hook managers keep the scripts that run in subfolders, such as `pre-commit.d`.
_HOOK_DEPTH = 2


def watched_git_entries(repository: Repository, dot_git: str, reader: Reader) -> Iterator[Entry]:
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
