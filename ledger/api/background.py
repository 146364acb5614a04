"""Archive a URL from a process of its own, which outlives its caller."""

import pickle
import subprocess
import sys
import threading

from ledger.errors import LedgerError
from ledger.settings import Settings


def start(settings: Settings, origin: str, url: str, note: str) -> None:
    """The job goes through a pipe, because other users can read a command line."""
    # -P keeps the working directory, which belongs to the audited agent, off the import path.
    command = [sys.executable, "-P", "-c", "import ledger.api.background as b; b.main()"]
    try:
        child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
        assert child.stdin
        with child.stdin as pipe:
            pickle.dump((settings, origin, url, note), pipe)
    except OSError as error:
        raise LedgerError(
            "DOWNLOAD_FAILED", "No process could be started for the download. Archive it directly."
        ) from error
    threading.Thread(target=child.wait, daemon=True).start()


def main() -> None:
    """Nobody sees an error here, but a failed retrieval is recorded."""
    from ledger.api import Ledger

    settings, origin, url, note = pickle.load(sys.stdin.buffer)
    Ledger(settings=settings, origin=origin).archive_source(url, note)
