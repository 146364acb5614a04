"""Drain the GitHub outbox while the server runs."""

import logging
import threading
import time
from collections.abc import Iterator

from ledger.errors import LedgerError
from ledger.settings import Settings
from ledger.store.connection import DATABASE, open_store
from ledger.sync import config

_POLL_SECONDS = 3
_LONGEST_PAUSE_SECONDS = 15 * 60

_log = logging.getLogger(__name__)


def start(settings: Settings) -> None:
    """Start draining if GitHub is set up. The thread may die at any moment: so may a process."""
    if not config.missing(settings):
        threading.Thread(target=_run, args=(settings,), name="outbox", daemon=True).start()


def _run(settings: Settings) -> None:
    for pause in rounds(settings):
        time.sleep(pause)


def rounds(settings: Settings) -> Iterator[float]:
    """Drain the outbox for ever, yielding the seconds to pause: twice as many after a failure."""
    pause = _POLL_SECONDS
    while True:
        pause = _POLL_SECONDS if _drain(settings) else min(2 * pause, _LONGEST_PAUSE_SECONDS)
        yield pause


def _drain(settings: Settings) -> bool:
    try:
        if (settings.root / DATABASE).exists():
            from ledger.sync import drain

            with open_store(settings.root) as store:
                drain.drain_unattended(store, settings)
    except LedgerError as error:
        _log.warning("%s", error)
        return False
    except Exception:
        _log.exception("The outbox could not be drained.")
        return False
    return True
