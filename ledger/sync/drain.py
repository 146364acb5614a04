"""The three occasions on which the outbox is drained: a capture, the server, and `sync`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from ledger import clock
from ledger.errors import LedgerError
from ledger.models.sources import PublishedHead, SyncResult
from ledger.progress import Progress, quiet
from ledger.settings import Settings
from ledger.store.connection import Store, coded_faults
from ledger.sync import faults, outbox, state
from ledger.sync.faults import RemoteError
from ledger.sync.retries import RetryPolicy
from ledger.sync.session import Session

INLINE_SECONDS = 5.0
_SECONDS_PER_EXTRA_CAPTURE = 0.05
# How many other calls' waiting captures may ride along in one call's commit.
_MAX_EXTRA_CAPTURES = 24
_STORAGE_FAULTS = ("STORAGE_ERROR", "LEDGER_BUSY")


class SyncOutcome(NamedTuple):
    """How a capture's first attempt went, in the terms of `archive_source`'s answer."""

    status: Literal["archived", "archived_with_sync_warning"]
    synced: bool
    error_code: str | None
    warnings: list[str]


def sync_capture(
    store: Store, settings: Settings, capture_id: str, progress: Progress
) -> SyncOutcome:
    """Try for a few seconds to send a capture that has just been committed."""
    return sync_captures(store, settings, [capture_id], progress)[capture_id]


def sync_captures(
    store: Store, settings: Settings, capture_ids: Sequence[str], progress: Progress
) -> dict[str, SyncOutcome]:
    """Like `sync_capture`, in as few commits as can be. A fault is an outcome, never an error."""
    if not capture_ids:
        return {}
    try:
        with coded_faults():
            if state.missing_settings(settings):
                return _skip(store, settings, capture_ids)
            return _send_inline(store, settings, capture_ids, progress)
    except LedgerError as error:
        if error.code not in _STORAGE_FAULTS:
            raise
        # The captures are safe and still queued, so their caller must not be told otherwise.
        return {each: _warning(RemoteError(faults.FAILED, error.message)) for each in capture_ids}


def _skip(store: Store, settings: Settings, capture_ids: Sequence[str]) -> dict[str, SyncOutcome]:
    with store.write():
        for capture_id in capture_ids:
            if outbox.exists(store, capture_id):
                outbox.record_attempt(store, capture_id, "not_configured", faults.NOT_CONFIGURED)
    if state.is_wanted(settings):
        error = state.why_not_configured(settings)
        return {each: _warning(error) for each in capture_ids}
    return {each: SyncOutcome("archived", False, faults.NOT_CONFIGURED, []) for each in capture_ids}


def _send_inline(
    store: Store, settings: Settings, capture_ids: Sequence[str], progress: Progress
) -> dict[str, SyncOutcome]:
    seconds = INLINE_SECONDS + _SECONDS_PER_EXTRA_CAPTURE * (len(capture_ids) - 1)
    session = Session(store, settings, RetryPolicy(progress, seconds, tries=3, longest_wait=0))
    failure = faults.record_conflict()
    try:
        with session.turn(seconds, on_behalf_of=capture_ids):
            # Calls that queued up behind the lock share one commit, instead of timing out in turn.
            others = outbox.untried(store, _MAX_EXTRA_CAPTURES)
            session.send(list(dict.fromkeys([*capture_ids, *others])))
        failure = session.rejection or failure
    except RemoteError as error:
        failure = error
    return {each: _outcome(store, each, failure, session.warnings) for each in capture_ids}


def _outcome(
    store: Store, capture_id: str, failure: RemoteError, warnings: list[str]
) -> SyncOutcome:
    attempt = outbox.last_attempt(store, capture_id)
    if not attempt:
        return _warning(faults.forgotten())
    if attempt["status"] == "synced":
        return SyncOutcome("archived", True, None, list(warnings))
    return _warning(
        faults.record_conflict() if attempt["error_code"] == faults.CONFLICT else failure
    )


def _warning(error: RemoteError) -> SyncOutcome:
    return SyncOutcome("archived_with_sync_warning", False, error.code, [str(error)])


def drain_unattended(store: Store, settings: Settings) -> None:
    """One round of the server's. It leaves captures that are stuck, and need a person, to `sync`.

    Raises:
        LedgerError: the `REMOTE_*` code of a failed attempt, once that is recorded.
    """
    capture_ids = outbox.waiting(store)
    if not capture_ids or state.backoff(store, settings).seconds_left:
        return
    session = Session(store, settings, RetryPolicy(quiet, tries=2, longest_wait=0))
    with suppress(faults.BusyError), session.turn(0):
        if state.last_error(store, settings):
            # Each failure is a log entry for ever, so one capture tests the way for the rest.
            session.send([capture_ids.pop(0)])
        session.send(capture_ids)


def drain(
    store: Store,
    settings: Settings,
    backfill: Sequence[str],
    progress: Progress,
    *,
    approve_repository: bool = False,
) -> SyncResult:
    """Queue `backfill`, send all that waits, then publish a head that covers these attempts too.

    Raises:
        LedgerError: INVALID_SETTING or REMOTE_NOT_CONFIGURED. A remote fault is in the result.
    """
    state.require_settings(settings)
    if approve_repository:
        state.approve(store, settings)
    if backfill:
        outbox.backfill(store, backfill)
    session = Session(store, settings, RetryPolicy(progress))
    head: PublishedHead | None = None
    failure = None
    try:
        with session.turn(60):
            # Those that were stuck go last, so that they cannot hold the others up again.
            for capture_ids in (outbox.waiting(store), outbox.waiting(store, stuck=True)):
                session.send(capture_ids)
            head = session.publish_head()
    except RemoteError as error:
        failure = error.as_failure(clock.now())
    summary = outbox.summary(store, settings)
    if session.rejection and not failure:
        failure = session.rejection.as_failure(clock.now())
    summary["lastError"] = failure or summary["lastError"]
    ok = not failure and not summary["waiting"]
    return {
        "ok": ok,
        "sent": session.sent,
        "head": head,
        "stamp": None,
        "warnings": session.warnings,
        **summary,
    }
