"""How long one sync may wait, and how often it may try."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from ledger.progress import Progress
from ledger.sync import faults

T = TypeVar("T")
_STEP_SECONDS = 0.1


class RetryPolicy:
    """The limits of one sync.

    Args:
        progress: Called throughout every wait.
        seconds: For the whole of it.
        tries: For each commit, when faults look transient.
        longest_wait: The longest rate limit, in seconds, that is sat out and not given up on.
    """

    def __init__(
        self,
        progress: Progress,
        seconds: float = math.inf,
        *,
        tries: int = 5,
        longest_wait: float = 10,
    ) -> None:
        self.tries = tries
        self.longest_wait = longest_wait
        self._progress = progress
        self._deadline = time.monotonic() + seconds
        self._report: tuple[str, int, int | None] = ("Syncing with GitHub", 0, None)

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def report(self, activity: str, done: int = 0, total: int | None = None) -> None:
        self._report = (activity, done, total)
        self._progress(*self._report)

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._progress(*self._report)
            time.sleep(min(left, _STEP_SECONDS))

    def call(self, blocking: Callable[[], T], seconds: float) -> T:
        """The result of `blocking`, if it comes within `seconds` and the time that is left.

        Socket timeouts bound neither a name look-up nor a trickling answer, so it runs on a
        thread that can be abandoned. To the caller that is one more lost reply.
        """
        end = min(time.monotonic() + seconds, self._deadline)
        outcome: Future[T] = Future()

        def work() -> None:
            try:
                outcome.set_result(blocking())
            except Exception as error:
                outcome.set_exception(error)

        if time.monotonic() < end:
            threading.Thread(target=work, name="github-request", daemon=True).start()
        while (left := end - time.monotonic()) > 0:
            self._progress(*self._report)
            if wait([outcome], min(left, _STEP_SECONDS)).done:
                return outcome.result()
        raise faults.out_of_time()
