"""One process's turn at syncing: the lock, the batches, and the record of how each went."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING

from ledger.models.sync import PublishedHead
from ledger.settings import Settings
from ledger.store.connection import Store
from ledger.sync import faults, outbox, state
from ledger.sync.faults import RemoteError
from ledger.sync.patience import Patience
from ledger.system.locks import FileLock

if TYPE_CHECKING:
    from ledger.sync.repository import Repository

LOCK = "sync.lock"
BATCH = 250
"""Captures to a commit. A commit takes three writing requests."""


class Session:
    """No transaction is open while it talks to GitHub, so other writers never wait for that."""

    def __init__(self, store: Store, settings: Settings, patience: Patience) -> None:
        self.sent = 0
        self.warnings: list[str] = []
        self._store = store
        self._settings = settings
        self._patience = patience
        self._cleanup = ExitStack()
        self._in_hand: Sequence[str] = ()

    @contextmanager
    def turn(self, seconds: float, on_behalf_of: Sequence[str] = ()) -> Iterator[None]:
        """Wait up to `seconds` to be the only process syncing.

        A `RemoteError` that ends the turn is recorded as a failed attempt at the batch in hand
        and at the captures `on_behalf_of` which the turn was taken.
        """
        with self._cleanup:
            try:
                self._lock(seconds)
                yield
            except RemoteError as error:
                with self._store.write():
                    for batch in _batches(list(dict.fromkeys([*on_behalf_of, *self._in_hand]))):
                        outbox.settle(self._store, dict.fromkeys(batch, error))
                    if not isinstance(error, faults.BusyError):
                        state.keep_error(self._store, self._settings, error)
                raise

    def send(self, capture_ids: Sequence[str]) -> None:
        """Send those of these captures that still wait. A conflict does not stop the rest."""
        from ledger.sync.delivery import deliver

        for number, batch in enumerate(_batches(capture_ids)):
            self._patience.report("Syncing with GitHub", number * BATCH, len(capture_ids))
            if not outbox.load(self._store, batch):
                continue
            self._in_hand = batch
            # Each try reads the rows afresh, so that what was forgotten meanwhile is not sent.
            captures = partial(outbox.load, self._store, batch)
            errors = self._repository.write(partial(deliver, captures, self._settings.github_token))
            with self._store.write():
                outbox.settle(self._store, errors)
                state.keep_error(self._store, self._settings, None)
            self._in_hand = ()
            self.sent += sum(error is None for error in errors.values())
        self._patience.report("Syncing with GitHub", len(capture_ids), len(capture_ids))

    def publish_head(self) -> PublishedHead | None:
        """Publishing is not itself logged, so an idle ledger has nothing new to publish."""
        from ledger.sync import heads

        self._patience.report("Publishing the head")
        head = self._repository.write(partial(heads.publish, self._store))
        with self._store.write():
            state.keep_error(self._store, self._settings, None)
        return head

    def _lock(self, seconds: float) -> None:
        lock, end = FileLock(self._store.root / LOCK), time.monotonic() + seconds
        while not lock.acquire(0.05):
            if time.monotonic() >= end:
                raise faults.busy()
            self._patience.report("Waiting for another sync")
        self._cleanup.callback(lock.release)

    @cached_property
    def _repository(self) -> Repository:
        from ledger.sync.client import Client
        from ledger.sync.repository import Repository

        hold = state.hold(self._store, self._settings)
        keep_hold = partial(state.keep_hold, self._store, self._settings)
        client = Client(self._settings, self._patience, hold, keep_hold)
        self._cleanup.enter_context(closing(client))
        return Repository(client, self._settings.github_branch, self._patience, self.warnings)


def _batches(capture_ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (capture_ids[start : start + BATCH] for start in range(0, len(capture_ids), BATCH))
