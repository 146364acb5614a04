"""Bytes on disk, named by their SHA-256. A blob appears whole, by rename, or not at all."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from ledger.system.durability import flush, start_writing
from ledger.system.locks import FileLock

BlobState = Literal["sound", "missing", "damaged"]

_STAGE_PREFIX = "ledger-stage-"
_WRITE_BEHIND_BYTES = 8 << 20


class Blobs:
    def __init__(self, root: Path) -> None:
        self.folder = root / "blobs"

    def path(self, sha256: str) -> Path:
        return self.folder / sha256[:2] / sha256

    def read(self, sha256: str) -> bytes | None:
        """A small blob's bytes, or None if they are missing or no longer match their name."""
        try:
            data = self.path(sha256).read_bytes()
        except FileNotFoundError:
            return None
        return data if hashlib.sha256(data).hexdigest() == sha256 else None

    def state(self, sha256: str) -> BlobState:
        """Hash a blob of any size, and compare it with its name."""
        try:
            with self.path(sha256).open("rb", buffering=0) as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except FileNotFoundError:
            return "missing"
        return "sound" if digest == sha256 else "damaged"

    def remove(self, sha256: str) -> None:
        """Call under the store's lock, once no committed row cites the blob."""
        _unlink(self.path(sha256))

    def __iter__(self) -> Iterator[str]:
        return (path.name for path in self.folder.glob("??/*"))


class StagedBlob(NamedTuple):
    sha256: str
    size: int
    path: Path


class Stage:
    """A private folder in which blobs are written before the transaction that cites them.

    The stage holds a lock for as long as it lives, which is how `sweep` knows the leftovers of a
    killed process from work in progress. Get one from `Store.staging`.
    """

    def __init__(self, blobs: Blobs, scratch: Path) -> None:
        self._blobs = blobs
        self._waiting: list[StagedBlob] = []
        self._flushed = 0
        self.folder = scratch / f"{_STAGE_PREFIX}{os.urandom(8).hex()}"
        self._lock = FileLock(self.folder.with_suffix(".lock"))
        self._lock.acquire(0)

    def add(self, chunks: Iterable[bytes]) -> StagedBlob:
        """Stream `chunks` to a temporary file, hashing on the way."""
        self.folder.mkdir(exist_ok=True)
        path = self.folder / os.urandom(8).hex()
        digest, size = hashlib.sha256(), 0
        with path.open("xb") as file:
            for chunk in chunks:
                digest.update(chunk)
                size += file.write(chunk)
                if size % _WRITE_BEHIND_BYTES < len(chunk):
                    start_writing(file.fileno())
        self._waiting.append(StagedBlob(digest.hexdigest(), size, path))
        return self._waiting[-1]

    def flush(self) -> None:
        """Put the staged bytes on the disk. This is the slow step, so it precedes the lock."""
        flush([blob.path for blob in self._waiting[self._flushed :]])
        self._flushed = len(self._waiting)

    def publish(self) -> None:
        """Rename the flushed blobs into place, replacing any damaged copy.

        `Store.write` calls this under the lock, so that no removal can slip in between a blob's
        arrival and the commit of the row that cites it.
        """
        changed = set()
        for blob in self._waiting:
            target = self._blobs.path(blob.sha256)
            if not target.parent.is_dir():
                target.parent.mkdir(mode=0o700, parents=True)
                changed |= {self._blobs.folder, self._blobs.folder.parent}
            blob.path.chmod(stat.S_IRUSR)
            try:
                blob.path.replace(target)
            except PermissionError:
                # Windows replaces no file that is read-only or open, and a sound one can stay.
                if self._blobs.state(blob.sha256) != "sound":
                    _unlink(target)
                    blob.path.replace(target)
            changed.add(target.parent)
        flush(changed)
        self._waiting, self._flushed = [], 0

    def close(self) -> None:
        _discard(self.folder, self._lock)


def sweep(scratch: Path) -> None:
    """Remove the stages of dead processes. Call under the store's lock."""
    # The owner may have put the ledger in a folder that has a `tmp` of its own.
    for folder in {path.with_suffix("") for path in scratch.glob(f"{_STAGE_PREFIX}*")}:
        lock = FileLock(folder.with_suffix(".lock"))
        with suppress(OSError):  # Windows opens no file that its owner is just deleting.
            if lock.acquire(0):
                _discard(folder, lock)


def _discard(folder: Path, lock: FileLock) -> None:
    # What cannot be removed now is left for a later sweep.
    with suppress(OSError):
        for path in folder.iterdir():
            _unlink(path)
        folder.rmdir()
    lock.release()
    with suppress(OSError):
        folder.with_suffix(".lock").unlink()


def _unlink(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except PermissionError:  # Windows does not delete a read-only file.
        path.chmod(stat.S_IRUSR | stat.S_IWUSR)
        path.unlink()
