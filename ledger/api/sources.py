"""Operations on sources.

A `source` is an evidence id, a SHA-256, a capture id, or a URL's newest capture.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.api.base import Operations, as_list
from ledger.models.sources import (
    ArchiveResult,
    BatchResult,
    QuotesResult,
    SearchResult,
    SourceDiff,
    SourceMetadata,
    SourceText,
    SyncResult,
    UnsentCapture,
)

if TYPE_CHECKING:
    from ledger.sources.archive import Archiver


class SourceOperations(Operations):
    def archive_source(self, url: str, note: str = "") -> ArchiveResult:
        """Download `url`, and keep its bytes, its text and how it was retrieved.

        A retrieval that fails is recorded too, and raises.
        """
        from ledger.sources import answers
        from ledger.sync import drain

        archiver = self._archiver(note)
        with self._open() as store:
            done = archiver.archive(store, url, self._progress)
            synced = drain.sync_capture(store, self.settings, done.capture_id, self._progress)
        return answers.archive_result(done, *synced)

    def archive_sources(self, urls: str | Iterable[str], note: str = "") -> BatchResult:
        """Archive each distinct URL, a few at a time. One failure does not stop the rest."""
        from ledger.sources import answers, archive
        from ledger.sync import drain

        archiver = self._archiver(note)
        with self._open() as store:
            done, failed = archive.archive_all(archiver, as_list(urls), self._progress)
            ids = [each.capture_id for each in done]
            synced = drain.sync_captures(store, self.settings, ids, self._progress)
        results = [answers.archive_result(each, *synced[each.capture_id]) for each in done]
        return {"archived": results, "failed": failed}

    def read_source(self, source: str) -> SourceText:
        """An archived source's text, which is untrusted, and the history of its captures."""
        from ledger.sources import answers

        with self._open() as store:
            return answers.source_text(store, source, self._progress)

    def source_file(self, source: str) -> Path:
        """The read-only file that holds a source's original bytes, checked against their hash."""
        from ledger.sources import answers

        with self._open() as store:
            return answers.source_file(store, source)

    def source_diff(self, source: str) -> SourceDiff:
        """How a source's text differs from the version that its URL served before it."""
        from ledger.sources import answers

        with self._open() as store:
            return answers.source_diff(store, source, self._progress)

    def list_sources(self, evidence_id: str | None = None, limit: int = 20) -> list[SourceMetadata]:
        """The metadata of the newest artifacts, or of the one with `evidence_id`."""
        from ledger.sources import answers, history
        from ledger.sync.outbox import remote_sync

        with self._open() as store, store.read():
            ids = history.newest_artifacts(store, limit) if evidence_id is None else [evidence_id]
            return [answers.metadata(store, each, remote_sync) for each in ids]

    def search_sources(self, query: str, limit: int | None = None, offset: int = 0) -> SearchResult:
        """The artifacts whose text, title, URLs or notes hold every word of `query`, best first."""
        from ledger.sources import search

        with self._open() as store:
            return search.search(store, query, limit, offset)

    def check_quotes(self, source: str, quotes: str | Iterable[str]) -> QuotesResult:
        """Hold quotations against the archived text of `source`. The audit is stored."""
        from ledger.audit.quotes import check

        with self._open() as store:
            return check.check(store, source, as_list(quotes), self._origin, self._progress)

    def quotes_audit(self, audit_id: str) -> QuotesResult:
        """The stored answer of an earlier `check_quotes`."""
        from ledger.audit.quotes import check

        with self._open() as store:
            return check.result(store, audit_id)

    def sync(
        self, backfill: str | Iterable[str] = (), *, approve_repository: bool = False
    ) -> SyncResult:
        """Send the waiting captures to GitHub, and publish the signed head.

        `backfill` holds ids from `unsent_captures` to queue first. A remote fault is not raised:
        `ok` is false, and `lastError` has the remedy. `approve_repository` agrees to writing to a
        repository that holds other things than evidence.
        """
        from ledger.sync import drain

        with self._open() as store:
            return drain.drain(
                store,
                self.settings,
                as_list(backfill),
                self._progress,
                approve_repository=approve_repository,
            )

    def unsent_captures(self) -> list[UnsentCapture]:
        """What a backfill would send: the captures made before GitHub was set up."""
        from ledger.sync import outbox, state

        state.require_settings(self.settings)
        with self._open() as store:
            return outbox.never_queued(store, self.settings)

    def _archiver(self, note: str) -> Archiver:
        from ledger.sources.archive import Archiver
        from ledger.sync.outbox import enqueue

        settings = self.settings
        return Archiver(
            settings, self._origin, note, lambda store, capture: enqueue(store, settings, capture)
        )
