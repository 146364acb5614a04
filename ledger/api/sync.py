"""Operations on the GitHub outbox."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ledger.api.base import Base, as_list

if TYPE_CHECKING:
    from ledger.models.sync import SyncResult, UnsentCapture


class Syncing(Base):
    def sync(self, backfill: str | Iterable[str] = ()) -> SyncResult:
        """Send the waiting captures to GitHub, and publish the signed head.

        `backfill` holds ids from `unsent_captures` to queue first. A remote fault is not raised:
        `ok` is false, and `lastError` has the remedy.
        """
        from ledger.sync import drain

        with self._open() as store:
            return drain.drain(store, self.settings, as_list(backfill), self._progress)

    def unsent_captures(self) -> list[UnsentCapture]:
        """What a backfill would send: the captures made before GitHub was set up."""
        from ledger.sync import config, outbox

        config.require(self.settings)
        with self._open() as store:
            return outbox.never_queued(store, self.settings)
