"""Look into a directory without following links, and tell whether a path lies in one."""

import errno
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

CTIME_IS_CHANGE_TIME = sys.platform != "win32"
"""On Windows `st_ctime` is the time of creation, so stat data cannot prove a file unchanged."""

_BY_DESCRIPTOR = os.open in os.supports_dir_fd and os.scandir in os.supports_fd
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
_FOLDER = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0) | _NO_FOLLOW
# O_NONBLOCK: a file swapped for a FIFO after it was listed must not hang the scan.
_FILE = os.O_RDONLY | _NO_FOLLOW | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class Folder:
    """An open directory. Uses a descriptor where the system has them, else full paths."""

    def __init__(self, path: bytes) -> None:
        self._descriptor = _open_folder(path) if _BY_DESCRIPTOR else None
        self._prefix = b"" if _BY_DESCRIPTOR else path + b"/"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)

    def own_stat(self) -> os.stat_result:
        return os.stat(self._prefix if self._descriptor is None else self._descriptor)

    def names(self) -> list[bytes]:
        if self._descriptor is None:
            return sorted(os.listdir(self._prefix))
        return sorted(map(os.fsencode, os.listdir(self._descriptor)))

    def stat(self, name: bytes) -> os.stat_result:
        return os.lstat(self._prefix + name, dir_fd=self._descriptor)

    def stats(self, names: Iterable[bytes]) -> list[os.stat_result]:
        """`stat` for many names: the inner loop of every scan."""
        lstat, prefix, descriptor = os.lstat, self._prefix, self._descriptor
        return [lstat(prefix + name, dir_fd=descriptor) for name in names]

    def present(self, names: Sequence[bytes]) -> list[tuple[bytes, os.stat_result]]:
        """Each name with its `stat`, leaving out any that has gone since it was listed."""
        try:
            return list(zip(names, self.stats(names), strict=True))
        except FileNotFoundError:
            found = []
            for name in names:
                with suppress(FileNotFoundError):
                    found.append((name, self.stat(name)))
            return found

    def open(self, name: bytes) -> int:
        return os.open(self._prefix + name, _FILE, dir_fd=self._descriptor)

    def readlink(self, name: bytes) -> bytes:
        return os.readlink(self._prefix + name, dir_fd=self._descriptor)


def is_link(status: os.stat_result) -> bool:
    """A symlink, or a Windows junction, which `lstat` reports as a directory."""
    junction = 0xA0000003
    return status.st_mode & 0o170000 == 0o120000 or getattr(status, "st_reparse_tag", 0) == junction


def _open_folder(path: bytes) -> int:
    """A path that is too long to open whole is followed one name at a time."""
    try:
        return os.open(path, _FOLDER)
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
    descriptor = os.open(b"/", _FOLDER)
    for name in filter(None, path.split(b"/")):
        try:
            child = os.open(name, _FOLDER, dir_fd=descriptor)
        finally:
            os.close(descriptor)
        descriptor = child
    return descriptor


def is_inside(path: Path, folder: Path) -> bool:
    """Whether the real path `path`, which need not exist, is `folder` or lies below it.

    Comparing the names is not enough: macOS ignores their case, and `realpath` does not correct it.
    """
    for place in (path, *path.parents):
        with suppress(OSError):
            if place.samefile(folder):
                return True
    return path.is_relative_to(folder.resolve())
