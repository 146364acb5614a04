"""Changes that the watcher did not report. A file for each workspace outlasts the helper.

While it exists the workspace is not watched. It lists the paths until the person has been told.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ledger.helper import channel
from ledger.workspace import names


def mark_of(ledger: Path, root: str) -> Path:
    name = hashlib.sha256(names.to_bytes(root)).hexdigest()[:16]
    return Path(channel.folder_of(ledger), f"missed-{name}")


def has_missed(ledger: Path, root: str) -> bool:
    return os.path.exists(mark_of(ledger, root))


def add(ledger: Path, root: str, paths: Iterable[str]) -> None:
    with mark_of(ledger, root).open("ab") as mark:
        mark.write(b"".join(names.to_bytes(path) + b"\0" for path in paths))


def untold(ledger: Path, root: str) -> list[str]:
    try:
        paths = mark_of(ledger, root).read_bytes().split(b"\0")[:-1]
    except OSError:
        return []
    return sorted(map(names.to_text, paths))


def mark_told(ledger: Path, root: str) -> None:
    with suppress(OSError):
        os.truncate(mark_of(ledger, root), 0)
