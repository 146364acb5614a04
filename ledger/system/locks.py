"""A cross-process lock that the system releases when its holder dies."""

import os
import sys
import time

if sys.platform == "win32":
    import msvcrt

    def _take(descriptor: int) -> None:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError as error:  # Its errno depends on the C runtime.
            raise BlockingIOError from error

    def _give_up(descriptor: int) -> None:
        try:  # Closing alone frees the lock only when Windows gets round to it.
            msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
        finally:
            os.close(descriptor)

else:
    import fcntl

    def _take(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    _give_up = os.close


class FileLock:
    """An exclusive lock on `path`. Each instance is its own holder, also within one process.

    The `filelock` package would do, but importing it costs more than a whole hook may.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = path
        self._descriptor: int | None = None

    @property
    def held(self) -> bool:
        return self._descriptor is not None

    def acquire(self, timeout: float) -> bool:
        """Wait up to `timeout` seconds, and say whether the lock is now held."""
        deadline = time.monotonic() + timeout
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            while not self.held:
                try:
                    _take(descriptor)
                    self._descriptor = descriptor
                except (BlockingIOError, PermissionError):
                    if time.monotonic() >= deadline:
                        break
                    time.sleep(0.002)
        finally:
            if not self.held:
                os.close(descriptor)
        return self.held

    def release(self) -> None:
        if self._descriptor is not None:
            _give_up(self._descriptor)
            self._descriptor = None
