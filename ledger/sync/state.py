"""How far GitHub is set up, and what one attempt leaves for the next: its error and back-off."""

import time
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from ledger import clock
from ledger.errors import LedgerError
from ledger.models.sources import SyncFailure
from ledger.settings import Settings
from ledger.store.connection import Store
from ledger.store.core import execute
from ledger.store.schema.sources import sync_state
from ledger.sync import faults


def missing_settings(settings: Settings) -> list[str]:
    """The variables that syncing needs and does not have."""
    needed = {
        "GITHUB_OWNER": settings.github_owner,
        "GITHUB_REPO": settings.github_repo,
        "GITHUB_TOKEN": settings.github_token,
    }
    return [name for name, value in needed.items() if not value]


def require_settings(settings: Settings) -> None:
    """Raises REMOTE_NOT_CONFIGURED, naming what is missing."""
    if lacking := missing_settings(settings):
        raise faults.not_configured(lacking)


def is_wanted(settings: Settings) -> bool:
    """Whether the owner means to sync. A token alone says nothing: many shells export one."""
    return bool(settings.github_owner or settings.github_repo)


def repository_name(settings: Settings) -> str:
    return f"{settings.github_owner}/{settings.github_repo}"


def repository_address(settings: Settings) -> str:
    return f"{settings.github_api_url}/repos/{repository_name(settings)}"


class Hold(NamedTuple):
    """GitHub wants no request before `until`, in seconds since the epoch."""

    until: float = 0
    rate_limits: int = 0

    @property
    def seconds_left(self) -> float:
        return max(0, self.until - time.time())

    @property
    def timestamp(self) -> str:
        return clock.timestamp(datetime.fromtimestamp(self.until, UTC))


def hold(store: Store, settings: Settings) -> Hold:
    row = _load(store, settings)
    if not row or not row["wait_until"]:
        return Hold()
    return Hold(datetime.fromisoformat(row["wait_until"]).timestamp(), row["rate_limits"])


def keep_hold(store: Store, settings: Settings, new: Hold) -> None:
    with store.write():
        _save(store, settings, wait_until=new.timestamp, rate_limits=new.rate_limits)


def last_error(store: Store, settings: Settings) -> SyncFailure | None:
    row = _load(store, settings)
    if not row or not row["error_code"]:
        return None
    return {"code": row["error_code"], "message": row["error_message"], "at": row["failed_at"]}


def keep_error(store: Store, settings: Settings, error: LedgerError | None) -> None:
    """Inside a write: remember why the last attempt failed, or that it did not."""
    _save(
        store,
        settings,
        failed_at=error and clock.now(),
        error_code=error and error.code,
        error_message=error and error.message,
    )


def _load(store: Store, settings: Settings) -> Any:
    query = sa.select(sync_state).where(sync_state.c.repository == repository_address(settings))
    return execute(store, query).fetchone()


def _save(store: Store, settings: Settings, **values: object) -> None:
    row = insert(sync_state).values(repository=repository_address(settings), **values)
    execute(store, row.on_conflict_do_update(index_elements=["repository"], set_=values))
