"""Whether a path lies in a folder, however either is spelt."""

from contextlib import suppress
from pathlib import Path


def is_inside(path: Path, folder: Path) -> bool:
    """Whether the real path `path`, which need not exist, is `folder` or lies below it.

    Comparing the names is not enough: macOS ignores their case, and `realpath` does not correct it.
    """
    for place in (path, *path.parents):
        with suppress(OSError):
            if place.samefile(folder):
                return True
    return path.is_relative_to(folder.resolve())
