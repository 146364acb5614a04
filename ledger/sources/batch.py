"""Archive many URLs, a few at a time."""

from __future__ import annotations

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from ledger.errors import LedgerError
from ledger.escaping import storable
from ledger.progress import Progress
from ledger.sources import urls
from ledger.sources.archive import Archived, Archiver
from ledger.sources.deadline import POLL_SECONDS
from ledger.store.connection import open_store

if TYPE_CHECKING:
    from ledger.models.sources import ArchiveFailure

AT_A_TIME = 4


def archive_all(
    archiver: Archiver, given: list[str], progress: Progress
) -> tuple[list[Archived], list[ArchiveFailure]]:
    """Cancelling keeps the captures that are done, and drops those that are under way."""
    distinct: dict[str, str] = {}
    for url in given:
        distinct.setdefault(urls.canonical(url), url)
    cancelled = threading.Event()

    def until_cancelled(*_: object) -> None:
        if cancelled.is_set():
            raise CancelledError

    def archive(url: str) -> Archived | ArchiveFailure:
        try:
            with open_store(archiver.settings.root) as store:
                return archiver.archive(store, url, until_cancelled)
        except LedgerError as error:
            return {"url": storable(url), "error_code": error.code, "message": error.message}

    pool = ThreadPoolExecutor(AT_A_TIME)
    try:
        futures = [pool.submit(archive, url) for url in distinct.values()]
        waiting = set(futures)
        while waiting:
            waiting = wait(waiting, POLL_SECONDS).not_done
            progress("Archiving", len(futures) - len(waiting), len(futures))
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
    outcomes = [future.result() for future in futures]
    return (
        [each for each in outcomes if isinstance(each, Archived)],
        [each for each in outcomes if not isinstance(each, Archived)],
    )
