"""A file that holds some disk space back, since on a full disk even erasing needs room."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

FILE = "ledger.reserve"
SIZE = 1 << 20


def set_aside(root: Path) -> None:
    """Make the file, if there is room for all of it."""
    path = root / FILE
    try:
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(os.urandom(SIZE))  # A file system that compresses would not store zeros.
    except OSError:
        with suppress(OSError):
            path.unlink()


@contextmanager
def released(root: Path) -> Iterator[None]:
    """Give the space up for the length of a block. Call under the store's lock."""
    (root / FILE).unlink(missing_ok=True)
    try:
        yield
    finally:
        set_aside(root)
