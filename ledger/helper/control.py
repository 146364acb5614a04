"""Start a ledger's helper, ask how it is, and stop it."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.helper import channel
from ledger.system.locks import FileLock
from ledger.system.processes import child_environment

if TYPE_CHECKING:
    from ledger.models.upkeep import HelperStatus

_STOP_SECONDS = 10


def start(root: Path, module: str) -> None:
    """Run `module` as the helper of an existing ledger, unless it has one. Does not wait."""
    folder, lock = channel.folder_of(root), _lock(root)
    with suppress(OSError):
        if not channel.IS_SUPPORTED or root.stat().st_uid != os.geteuid():
            return
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
        if channel.is_private(folder) and lock.acquire(0):
            try:  # The helper holds the lock as its standard input, from its first moment.
                helper = launch(module, str(root), stdin=lock.descriptor)
            finally:
                lock.release()
            threading.Thread(target=helper.wait, daemon=True).start()


def launch(module: str, *arguments: str, stdin: int | None = None) -> subprocess.Popen[bytes]:
    """Start a module of this installation, detached from the caller's terminal and pipes."""
    # -P keeps the working directory, which belongs to the audited agent, off the import path.
    options = ["-P", *["-E"] * sys.flags.ignore_environment, f"-Xutf8={sys.flags.utf8_mode}"]
    return subprocess.Popen(
        [sys.executable, *options, "-m", module, *arguments],
        stdin=subprocess.DEVNULL if stdin is None else stdin,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env=child_environment(),
        start_new_session=True,
    )


def status(root: Path) -> HelperStatus:
    answer: HelperStatus | None = channel.ask(root, "status")
    return answer or {"running": False}


def stop(root: Path) -> None:
    """Return once the helper, if there is one, has finished its requests and left."""
    lock, deadline = _lock(root), time.monotonic() + _STOP_SECONDS
    with suppress(OSError):
        while not lock.acquire(0.02) and time.monotonic() < deadline:
            channel.ask(root, "stop")  # One that is still starting does not hear the first.
        lock.release()


def _lock(root: Path) -> FileLock:
    return FileLock(os.path.join(channel.folder_of(root), "lock"))
