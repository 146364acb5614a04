"""Make written bytes survive a power cut."""

import os
import sys
from collections.abc import Collection
from pathlib import Path

# Past this many paths, one flush of the whole file system beats a flush of each.
_BULK = 64


def flush(paths: Collection[Path]) -> None:
    """Return once these files' bytes, and these folders' entries, are on the disk."""
    if len(paths) > _BULK and _flush_file_system(next(iter(paths))):
        return
    for path in paths:
        if sys.platform == "win32" and path.is_dir():
            continue  # NTFS journals renames, and a folder cannot be opened.
        descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _flush_file_system(path: Path) -> bool:
    if sys.platform != "linux":
        return False
    try:
        import ctypes

        syncfs = ctypes.CDLL(None).syncfs
    except (ImportError, AttributeError):
        return False
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return bool(syncfs(descriptor) == 0)
    finally:
        os.close(descriptor)
