"""One process's turn at syncing: take the lock, send each batch, and record how it went."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial

from ledger.models.sources import PublishedHead
from ledger.settings import Settings
from ledger.store.connection import Store
from ledger.sync import faults, layout, outbox, state
from ledger.sync.client import Client
from ledger.sync.faults import RemoteError
from ledger.sync.repository import Repository
from ledger.sync.retries import RetryPolicy
from ledger.sync.snapshot import Snapshot
from ledger.system.locks import FileLock

LOCK = "sync.lock"
BATCH = 250
"""Captures to a commit. A commit takes three writing requests."""
# Enough to find two bad captures in a batch. Past it, the repository is likely to refuse them all.
_MAX_REJECTIONS = 20


class Session:
    """No transaction is open while it talks to GitHub, so other writers never wait for that."""

    def __init__(self, store: Store, settings: Settings, retry_policy: RetryPolicy) -> None:
        self.sent = 0
        self.warnings: list[str] = []
        self.rejection: RemoteError | None = None
        """Why GitHub refused a single capture, if it did."""
        self._rejections = 0
        self._store = store
        self._settings = settings
        self._retry_policy = retry_policy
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
        """Send those of these captures that still wait. One that is stuck stops no other."""
        for number, batch in enumerate(_batches(capture_ids)):
            self._retry_policy.report("Syncing with GitHub", number * BATCH, len(capture_ids))
            self._send_batch(batch)
        self._retry_policy.report("Syncing with GitHub", len(capture_ids), len(capture_ids))

    def _send_batch(self, batch: Sequence[str]) -> None:
        """One commit or, if GitHub rejects it, each half, until the captures at fault are alone."""
        if not outbox.load(self._store, batch):
            return
        self._in_hand = batch
        # Each try reads the rows afresh, so that what was forgotten meanwhile is not sent.
        captures = partial(outbox.load, self._store, batch)
        try:
            errors = self._repository.write(partial(deliver, captures, self._settings.github_token))
        except faults.CommitRejectedError as error:
            self._rejections += 1
            if self._rejections > _MAX_REJECTIONS:
                raise
            if half := len(batch) // 2:
                self._send_batch(batch[:half])
                self._send_batch(batch[half:])
                return
            self.rejection, errors = error, {batch[0]: error}
        with self._store.write():
            outbox.settle(self._store, errors)
            if self.rejection and self.rejection in errors.values():
                outbox.mark_rejected(self._store, batch[0])
            self._keep_outcome()
        self._in_hand = ()
        self.sent += sum(error is None for error in errors.values())

    def _keep_outcome(self) -> None:
        state.keep_error(self._store, self._settings, self.rejection)
        if self._repository.has_written:
            state.keep_token_proven(self._store, self._settings)

    def publish_head(self) -> PublishedHead | None:
        """Publishing is not itself logged, so an idle ledger has nothing new to publish."""
        from ledger.sync import heads

        self._retry_policy.report("Publishing the head")
        head = self._repository.write(partial(heads.publish, self._store))
        # `sync` is also how the set-up is checked, and reading proves nothing about writing.
        if not self._repository.has_written and not state.is_token_proven(
            self._store, self._settings
        ):
            self._repository.write(Snapshot.try_writing)
        with self._store.write():
            self._keep_outcome()
        return head

    def _lock(self, seconds: float) -> None:
        lock, end = FileLock(self._store.root / LOCK), time.monotonic() + seconds
        while not lock.acquire(0.05):
            if time.monotonic() >= end:
                raise faults.busy()
            self._retry_policy.report("Waiting for another sync")
        self._cleanup.callback(lock.release)

    @cached_property
    def _repository(self) -> Repository:
        backoff = state.backoff(self._store, self._settings)
        keep_backoff = partial(state.keep_backoff, self._store, self._settings)
        client = Client(self._settings, self._retry_policy, backoff, keep_backoff)
        self._cleanup.enter_context(closing(client))
        branch = self._settings.github_branch
        return Repository(client, branch, self._retry_policy, self.warnings, self._require_approval)

    def _require_approval(self, snapshot: Snapshot) -> None:
        """The `GITHUB_` variables may be another tool's, and name a repository of code."""
        if not state.is_approved(self._store, self._settings):
            if not snapshot.is_index():
                raise faults.not_an_index()
            state.approve(self._store, self._settings)


def _batches(capture_ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (capture_ids[start : start + BATCH] for start in range(0, len(capture_ids), BATCH))


def deliver(
    load: Callable[[], list[sqlite3.Row]], token: str, snapshot: Snapshot
) -> dict[str, RemoteError | None]:
    """Commit the files that `snapshot` lacks. Returns each capture's conflict, or None.

    A file that is there already and names the same SHA-256 is as good as ours, whoever wrote it.
    """
    wanted = [(capture, layout.files(capture, token)) for capture in load()]
    there = snapshot.find({path for _, files in wanted for path in files})
    # The hash that each path vouches for: on GitHub already, or by the end of this commit.
    stated: dict[str, str | None] = {}
    new: dict[str, str] = {}

    def agrees(path: str, text: str, sha256: str) -> bool:
        if path in there and path not in stated:
            ours = there[path].holds(text)
            stated[path] = sha256 if ours else layout.stated_sha256(snapshot.content(path))
        return stated.get(path, sha256) == sha256

    errors: dict[str, RemoteError | None] = {}
    for capture, files in wanted:
        if all(agrees(path, text, capture["sha256"]) for path, text in files.items()):
            new |= {path: text for path, text in files.items() if path not in stated}
            stated |= dict.fromkeys(files, capture["sha256"])
            errors[capture["capture_id"]] = None
        else:
            errors[capture["capture_id"]] = faults.record_conflict()
    if new:
        count = sum(layout.capture_path(capture) in new for capture, _ in wanted)
        snapshot.commit(new, f"Record {count:,} capture{'' if count == 1 else 's'}")
    return errors
