"""Look into a directory without following links, and compare paths as the file system does."""

import errno
import ntpath
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from ledger import memo

CTIME_IS_CHANGE_TIME = sys.platform != "win32"
"""On Windows `st_ctime` is the time of creation, so stat data cannot prove a file unchanged."""

_BY_DESCRIPTOR = os.open in os.supports_dir_fd and os.scandir in os.supports_fd
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
_FOLDER = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0) | _NO_FOLLOW
# O_NONBLOCK: a file swapped for a FIFO after it was listed must not hang the scan.
_FILE = os.O_RDONLY | _NO_FOLLOW | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


_DEEP = 400


class Trail:
    """Remembers the last deep folder opened, so that a walk need not reach each from the top."""

    def __init__(self) -> None:
        self._prefix = b""
        self._descriptor: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._prefix, self._descriptor = b"", None

    def open(self, path: bytes) -> int:
        if len(path) < _DEEP:
            return _open_folder(path)
        if self._prefix and path.startswith(self._prefix):
            descriptor = _open_folder(path.removeprefix(self._prefix), self._descriptor)
        else:
            descriptor = _open_folder(path)
        self.__exit__()
        self._prefix, self._descriptor = path + b"/", os.dup(descriptor)
        return descriptor


class Folder:
    """An open directory. Uses a descriptor where the system has them, else full paths."""

    def __init__(self, path: bytes, trail: Trail | None = None) -> None:
        self._descriptor = (trail.open if trail else _open_folder)(path) if _BY_DESCRIPTOR else None
        self._prefix = b"" if _BY_DESCRIPTOR else _as_prefix(path)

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
        """Each name with its `stat`, leaving out any that has gone since it was listed.

        Raises:
            PermissionError: If a name is not found, yet is still listed. It must not pass as gone.
        """
        with suppress(FileNotFoundError):
            return list(zip(names, self.stats(names), strict=True))
        found = {}
        for name in names:
            with suppress(FileNotFoundError):
                found[name] = self.stat(name)
        for name in set(names).difference(found).intersection(self.names()):
            try:
                found[name] = self.stat(name)  # It may have been deleted and made again.
            except FileNotFoundError as error:
                raise PermissionError(errno.EACCES, "listed, but not found") from error
        return sorted(found.items())

    def open(self, name: bytes) -> int:
        return os.open(self._prefix + name, _FILE, dir_fd=self._descriptor)

    def readlink(self, name: bytes) -> bytes:
        return os.readlink(self._prefix + name, dir_fd=self._descriptor)


def is_link(status: os.stat_result) -> bool:
    """A symlink, or a Windows junction, which `lstat` reports as a directory."""
    junction = 0xA0000003
    return status.st_mode & 0o170000 == 0o120000 or getattr(status, "st_reparse_tag", 0) == junction


def _as_prefix(path: bytes) -> bytes:
    return extended(path + b"/") if sys.platform == "win32" else path + b"/"


def extended(path: bytes) -> bytes:
    """An absolute Windows path in the form that may pass 260 characters, and is taken literally."""
    path = path.replace(b"/", b"\\")
    drive, rest = ntpath.splitdrive(path)
    if not drive or drive.startswith((b"\\\\?", b"\\\\.")):
        return path
    drive = b"UNC" + drive[1:] if drive.startswith(b"\\\\") else drive
    return b"\\\\?\\" + drive + re.sub(rb"\\+", rb"\\", rest)


# The least that any system takes as one path: macOS's limit.
_LONGEST_PATH = 1023


def _open_folder(path: bytes, start: int | None = None) -> int:
    """A path that is too long to open whole is followed a stretch at a time."""
    descriptor = start
    while path:
        end = path.rfind(b"/", 1, _LONGEST_PATH) if len(path) > _LONGEST_PATH else len(path)
        stretch, path = (path, b"") if end < 0 else (path[:end], path[end + 1 :])
        try:
            child = os.open(stretch, _FOLDER, dir_fd=descriptor)
        finally:
            if descriptor is not None and descriptor != start:
                os.close(descriptor)
        descriptor = child
    return os.open(b"/", _FOLDER) if descriptor is None else descriptor


@memo.shared
def resolved(path: str | os.PathLike[str]) -> str:
    """`os.path.realpath`, or only the absolute path where a link may not be read."""
    try:
        return os.path.realpath(path)
    except OSError:
        return os.path.abspath(path)


@memo.shared
def real_path(
    path: str | os.PathLike[str],
    exists: Callable[[str], bool] = os.path.lexists,
    names_in: Callable[[str], list[str]] = os.listdir,
) -> str:
    """`os.path.realpath`, with each name spelt as it is on the disk.

    macOS finds `~/Code` as `~/code`, or with its accents composed otherwise, and `realpath` keeps
    what it was given. `exists` and `names_in` stand for the file system.
    """
    folder, *names = Path(resolved(path)).parts
    for name in names:
        given, spelling = os.path.join(folder, name), name
        others = {name.swapcase(), *(unicodedata.normalize(f, name) for f in ("NFC", "NFD"))}
        if any(exists(os.path.join(folder, other)) for other in others - {name}) and exists(given):
            with suppress(OSError):
                alike = [each for each in names_in(folder) if _folded(each) == _folded(name)]
                spelling = name if name in alike or not alike else alike[0]
        folder = os.path.join(folder, spelling)
    return folder


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def is_inside(path: Path, folder: Path) -> bool:
    """Whether the real path `path`, which need not exist, is `folder` or lies below it.

    Comparing the names is not enough: macOS ignores their case, and `realpath` does not correct it.
    """
    for place in (path, *path.parents):
        with suppress(OSError):
            if place.samefile(folder):
                return True
    return path.is_relative_to(folder.resolve())
