"""Make written bytes survive a power cut."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Past this many paths, one flush of the whole file system beats a flush of each.
_BULK = 64


def flush(paths: Collection[Path]) -> None:
    """Return once these files' bytes, and these folders' entries, are on the disk."""
    if len(paths) > _BULK and _flush_file_system(next(iter(paths))):
        return
    if len(paths) > 1:
        for path in filter(Path.is_file, paths):
            with _opened(path) as descriptor:
                start_writing(descriptor)
    for path in paths:
        if sys.platform == "win32" and path.is_dir():
            continue  # NTFS journals renames, and a folder cannot be opened.
        with _opened(path) as descriptor:
            os.fsync(descriptor)
    if sys.platform == "darwin" and paths:
        import fcntl

        # There `fsync` stops at the drive's cache. This empties all of it, on drives that can.
        with _opened(next(iter(paths))) as descriptor, suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def start_writing(descriptor: int) -> None:
    """Set the disk to work on a file without waiting, so that a later `flush` has less to do."""
    if sys.platform == "linux":
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def _flush_file_system(path: Path) -> bool:
    """Flush all of the file system that holds `path`, and say whether that could be done."""
    if sys.platform != "linux":
        return False
    try:
        import ctypes

        syncfs = ctypes.CDLL(None).syncfs
    except (ImportError, AttributeError):
        return False
    with _opened(path) as descriptor:
        return bool(syncfs(descriptor) == 0)
