"""Make written bytes survive a power cut."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

# Past this many paths, one flush of the whole file system beats a flush of each.
_BULK = 64


def flush(paths: Collection[Path]) -> None:
    """Return once these files' bytes, and these folders' entries, are on the disk."""
    if len(paths) > _BULK and _flush_file_system(next(iter(paths))):
        return
    if len(paths) > 1:
        _start_writing(paths)
    for path in paths:
        if sys.platform == "win32" and path.is_dir():
            continue  # NTFS journals renames, and a folder cannot be opened.
        with _opened(path) as descriptor:
            os.fsync(descriptor)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _start_writing(paths: Collection[Path]) -> None:
    """Let the disk take all the files at once, so that no `fsync` waits for its own write."""
    if sys.platform == "linux":
        for path in paths:
            with _opened(path) as descriptor:
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def _flush_file_system(path: Path) -> bool:
    if sys.platform != "linux":
        return False
    try:
        import ctypes

        syncfs = ctypes.CDLL(None).syncfs
    except (ImportError, AttributeError):
        return False
    with _opened(path) as descriptor:
        return bool(syncfs(descriptor) == 0)
