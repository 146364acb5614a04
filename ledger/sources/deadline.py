"""One clock for a whole capture, which also gives its caller the chance to cancel."""

import time

from ledger.errors import LedgerError
from ledger.progress import Progress
from ledger.settings import Settings

POLL_SECONDS = 0.1
"""How long to wait for a server or a child process before asking whether to go on."""


def download_failed(cause: str, step: str) -> LedgerError:
    return LedgerError("DOWNLOAD_FAILED", f"{cause}, so nothing was archived. {step}.")


class Deadline:
    """Set `done` and `total` to the bytes received and expected, for the progress report."""

    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings = settings
        self._progress = progress
        self._end = time.monotonic() + settings.http_deadline_seconds
        self.done = 0
        self.total: int | None = None

    def check(self, waiting_since: float | None = None) -> None:
        """Report progress, which may cancel, and raise DOWNLOAD_FAILED if time is up."""
        self._progress("Downloading", self.done, self.total)
        now, settings = time.monotonic(), self._settings
        if now >= self._end:
            raise download_failed(
                f"The download timed out after {settings.http_deadline_seconds:g} s in all",
                "Try again later, or ask the owner to raise HTTP_DEADLINE_SECONDS",
            )
        if waiting_since is not None and now - waiting_since >= settings.http_timeout_seconds:
            raise self.silence()

    def one_wait(self) -> float:
        """How many seconds a step that cannot be interrupted may take."""
        self.check()
        return max(0.001, min(self._settings.http_timeout_seconds, self._end - time.monotonic()))

    def silence(self) -> LedgerError:
        return download_failed(
            f"The server timed out, with no answer in {self._settings.http_timeout_seconds:g} s",
            "Try again later, or ask the owner to raise HTTP_TIMEOUT_SECONDS",
        )
