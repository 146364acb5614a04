"""`Ledger`: one method per operation. Commands and tools only translate to these.

Each method imports what it needs, so that no command pays for another's libraries.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from ledger.errors import LedgerError, require_at_most
from ledger.escaping import storable
from ledger.progress import Progress, quiet
from ledger.query import limits
from ledger.settings import Settings
from ledger.store.connection import Store, open_store
from ledger.workspace import checkpoints, names, observe, roots
from ledger.workspace.checkpoints import LATEST, Checkpoint
from ledger.workspace.observe import Trigger
from ledger.workspace.roots import Access, Root
from ledger.workspace.scope import Scope

if TYPE_CHECKING:
    from ledger.models.audits import ClaimsResult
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
    from ledger.models.upkeep import (
        BackupResult,
        ExportResult,
        ForgetResult,
        HeadResult,
        ImportResult,
        PruneResult,
        QueryResult,
        Status,
        VerifyResult,
    )
    from ledger.models.workspaces import (
        ChangesResult,
        CheckpointList,
        CheckpointResult,
        DiffResult,
        RunResult,
    )
    from ledger.query.running import Rows
    from ledger.sources.archive import Archiver

Origin = Literal["api", "command", "hook", "mcp"]

MAX_LABEL_LENGTH = 65_536


class Ledger:
    """One ledger. Any number of threads and processes may use the same one at once.

    Methods return the tools' structured results, unpaged, and raise `LedgerError`.
    """

    def __init__(
        self,
        root: str | os.PathLike[str] | None = None,
        *,
        settings: Settings | None = None,
        progress: Progress = quiet,
        origin: Origin = "api",
    ) -> None:
        """Nothing is opened until an operation needs it, and nothing needs closing.

        Args:
            root: The ledger's folder, in place of `EVIDENCE_ROOT`.
            settings: In place of `Settings.load()`.
            progress: Told about long work, on the caller's thread. It may raise to cancel.
            origin: Recorded with each fact. `mcp` also applies `EVIDENCE_WORKSPACES`.
        """
        self.settings = settings or Settings.load()
        if root is not None:
            self.settings = self.settings._replace(root=Path(root).expanduser().absolute())
        self._progress = progress
        self._origin = origin
        self._access = Access.for_mcp(self.settings) if origin == "mcp" else Access()

    # Workspaces

    def checkpoint(
        self,
        root: Root,
        label: str | None = None,
        *,
        ignore: Iterable[str] | None = None,
        no_default_ignores: bool | None = None,
        max_files: int | None = None,
        max_file_bytes: int | None = None,
    ) -> CheckpointResult:
        """Record the state of the folder `root`, as a baseline for later checks."""
        from ledger.upkeep.importing import stores
        from ledger.workspace import answers

        scope = Scope().with_options(ignore, no_default_ignores, max_files, max_file_bytes)
        require_at_most("label", len(label or ""), MAX_LABEL_LENGTH, "characters")
        trigger = Trigger("requested", self._origin, label=label and storable(label))
        workspace = self._workspace(root)
        with self._open() as store:
            taken = observe.take(store, workspace, scope, trigger, self._progress)
            return answers.checkpoint_result(
                store, taken, stores.hints(store, [names.to_system(workspace)])
            )

    def evidence_since(
        self,
        root: Root,
        checkpoint_id: str = LATEST,
        to_checkpoint_id: str | None = None,
        *,
        diffs: bool = False,
        ignore: Iterable[str] | None = None,
        no_default_ignores: bool | None = None,
        max_files: int | None = None,
        max_file_bytes: int | None = None,
    ) -> ChangesResult:
        """What changed from a checkpoint until now, or until another checkpoint.

        With `diffs`, each change has a `diff`, or a `noDiff` that says why not. Scan options never
        change the checkpoint's scope; passing others than its own only adds a caveat.
        """
        from ledger.workspace import answers

        workspace = self._workspace(root, to_scan=not to_checkpoint_id)
        with self._open() as store:
            before = checkpoints.find(store, workspace, checkpoint_id)
            asked = before.scope.with_options(ignore, no_default_ignores, max_files, max_file_bytes)
            after = self._other_end(store, before, to_checkpoint_id)
            with_diffs = diffs and self._access.shows_contents(workspace)
            return answers.changes_result(store, before, after, asked, with_diffs=with_diffs)

    def check_claims(
        self,
        root: Root,
        checkpoint_id: str = LATEST,
        claimed_paths: str | Iterable[str] = (),
        claimed_statements: str | Iterable[str] = (),
        *,
        message: str = "",
        rehash: bool = False,
        ignore: Iterable[str] | None = None,
        no_default_ignores: bool | None = None,
        max_files: int | None = None,
        max_file_bytes: int | None = None,
    ) -> ClaimsResult:
        """Hold claimed paths, statements and a whole Markdown `message` against the record.

        The audit is stored. `rehash` reads every file, whatever the stat cache says.
        """
        from ledger.claims import check

        account = check.Account(_as_list(claimed_paths), _as_list(claimed_statements), message)
        trigger = Trigger("observed", self._origin)
        workspace = self._workspace(root)
        with self._open() as store:
            before = checkpoints.find(store, workspace, checkpoint_id)
            asked = before.scope.with_options(ignore, no_default_ignores, max_files, max_file_bytes)
            return check.check(
                store, before, account, trigger, self._progress, asked=asked, rehash=rehash
            )

    def claims_audit(self, audit_id: str) -> ClaimsResult:
        """The stored answer of an earlier `check_claims`."""
        from ledger.claims import audits

        with self._open() as store:
            result = audits.claims_result(store, audit_id)
        self._access.require_scan(result["root"])
        return result

    def file_diff(
        self,
        root: Root,
        checkpoint_id: str,
        path: str,
        to_checkpoint_id: str | None = None,
    ) -> DiffResult:
        """One file's unified `diff` since a checkpoint, or the `reason` why there is none."""
        from ledger.claims import check, file_diff

        workspace = self._workspace(root, to_scan=not to_checkpoint_id)
        withheld = None if self._access.shows_contents(workspace) else roots.CONTENTS_WITHHELD
        with self._open() as store:
            before = checkpoints.find(store, workspace, checkpoint_id)
            after = self._other_end(store, before, to_checkpoint_id)
            return file_diff.file_diff(
                store, check.load_record(store, before, after), path, withheld
            )

    def list_checkpoints(self, root: Root) -> CheckpointList:
        """A workspace's checkpoints, newest first. The folder need not exist any more."""
        workspace = self._workspace(root, to_scan=False)
        with self._open() as store:
            found = checkpoints.listed(store, workspace)
        return {"root": storable(os.fspath(root)), "total": len(found), "checkpoints": found}

    def run(
        self,
        command: Sequence[str],
        *,
        root: Root | None = None,
        junit: str | os.PathLike[str] | None = None,
    ) -> RunResult:
        """Run a program and its arguments in the working directory, and record the run.

        It shares this process's input, output and signals. If the ledger cannot be written it
        still runs, and `notRecorded` says why. `junit` is a report, or a folder of them, that the
        command writes.
        """
        from ledger.runs import wrapper

        words = _as_list(command)
        if not words or not words[0] or "\0" in "".join(words):
            raise LedgerError("INVALID_ARGUMENT", "That is no command. Pass a program to run.")
        workspace = None if root is None else roots.resolve(root, self.settings.root)
        report = None if junit is None else os.fspath(junit)
        return wrapper.run(self.settings, words, workspace, report, self._origin, self._progress)

    # Sources. A `source` is an evidence id, a SHA-256, a capture id, or a URL's newest capture.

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
            done, failed = archive.archive_all(archiver, _as_list(urls), self._progress)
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
        from ledger.claims.quotes import check

        with self._open() as store:
            return check.check(store, source, _as_list(quotes), self._origin, self._progress)

    def quotes_audit(self, audit_id: str) -> QuotesResult:
        """The stored answer of an earlier `check_quotes`."""
        from ledger.claims.quotes import check

        with self._open() as store:
            return check.result(store, audit_id)

    def sync(self, backfill: str | Iterable[str] = ()) -> SyncResult:
        """Send the waiting captures to GitHub, and publish the signed head.

        `backfill` holds ids from `unsent_captures` to queue first. A remote fault is not raised:
        `ok` is false, and `lastError` has the remedy.
        """
        from ledger.sync import drain

        with self._open() as store:
            return drain.drain(store, self.settings, _as_list(backfill), self._progress)

    def unsent_captures(self) -> list[UnsentCapture]:
        """What a backfill would send: the captures made before GitHub was set up."""
        from ledger.sync import outbox, state

        state.require_settings(self.settings)
        with self._open() as store:
            return outbox.never_queued(store, self.settings)

    # Reading the ledger

    def query_ledger(
        self,
        sql: str,
        *,
        max_rows: int = limits.ROWS,
        timeout: float = limits.SECONDS,
        max_memory_mb: int = limits.MEMORY_MB,
    ) -> QueryResult:
        """Run one read-only SQL statement. `truncated` says that there were more rows."""
        from ledger.query.running import collect

        with self.stream_query(
            sql, max_rows=max_rows, timeout=timeout, max_memory_mb=max_memory_mb
        ) as rows:
            return collect(rows)

    def stream_query(
        self,
        sql: str,
        *,
        max_rows: int | None = None,
        timeout: float = limits.SECONDS,
        max_memory_mb: int = limits.MEMORY_MB,
    ) -> Rows:
        """`query_ledger` for a result of any size: `with ledger.stream_query(sql) as rows`.

        The time that the caller spends on the rows does not count towards `timeout`.
        """
        from ledger.query.running import Rows

        allowed = limits.Limits(timeout, max_memory_mb, max_rows)
        return Rows(self.settings.root, sql, allowed, self._progress)

    def export_report(
        self,
        subject: str,
        format: str = "md",  # noqa: A002 - the tool's name for it
        output: str | os.PathLike[str] | BinaryIO | None = None,
        *,
        force: bool = False,
        since: str | None = None,
        until: str | None = None,
        root: Root | None = None,
    ) -> ExportResult:
        """Write a report on an audit id, a checkpoint id, an evidence id, `sources` or `all`.

        `format` is md, html, json, csv, warc or bundle. `output` is a path, which only `force`
        replaces, or an open binary file; by default it is a new file in the ledger's `exports/`.
        `since` and `until` are ISO 8601 dates or times, both included. A failure writes nothing.
        """
        from ledger.reports import export
        from ledger.reports.report import Report
        from ledger.reports.subject import parse

        with self._open() as store:
            about = parse(store, subject, since=since, until=until, root=root)
            report = Report(store, about, self._access.shows_contents, self._progress)
            return export.export(report, format, output, force=force)

    # Upkeep

    def verify(
        self,
        *,
        head: str | None = None,
        key: str | None = None,
        remote: bool = False,
        workspaces: bool = True,
    ) -> VerifyResult:
        """Check the whole ledger against its log. What is wrong is in `problems`, not raised.

        Args:
            head: The text of a signed head saved earlier, which the ledger must extend.
            key: The verifier key that signed it, in place of the ledger's own.
            remote: Also check against the newest head that `sync` published.
            workspaces: Read each workspace that still exists, to check its stat cache.
        """
        from ledger.upkeep.verification import anchors, whole

        return whole.verify(
            self.settings,
            None if head is None else anchors.read_head(head),
            None if key is None else anchors.read_key(key),
            remote=remote,
            access=self._access if workspaces else Access(scan=()),
            progress=self._progress,
        )

    def verify_bundle(self, path: str | os.PathLike[str], key: str | None = None) -> VerifyResult:
        """Check a bundle offline, opening no ledger. Without `key` the signer is unchecked."""
        from ledger.upkeep.verification import anchors, bundle

        return bundle.verify(path, None if key is None else anchors.read_key(key), self._progress)

    def head(self) -> HeadResult:
        """The signed `head` of the log, to keep elsewhere, and the `key` that verifies it."""
        from ledger.log import heads

        with self._open() as store:
            return heads.describe(store)

    def backup(self, folder: str | os.PathLike[str]) -> BackupResult:
        """Copy the ledger, with its private key, into a new or empty `folder`."""
        from ledger.upkeep import backup

        with self._open() as store:
            return backup.backup(store, folder, self._progress)

    def forget(self, source: str, *, dry_run: bool = False) -> ForgetResult:
        """Erase an artifact for good, with its captures and the audits that quote or cite it.

        `source` is an evidence id, a SHA-256 or a URL, which stands for its newest artifact.
        """
        from ledger.upkeep import forget

        with self._open() as store:
            return (forget.preview if dry_run else forget.forget)(store, source)

    def prune(self, older_than: str | timedelta, *, dry_run: bool = False) -> PruneResult:
        """Erase old checkpoints, audits, runs and kept text that no newer record needs.

        `older_than` is an age such as `90d`, or a date. Sources are never pruned.
        """
        from ledger.upkeep import prune

        before = prune.cutoff(older_than)
        with self._open() as store:
            return (prune.preview if dry_run else prune.prune)(store, before)

    def status(self) -> Status:
        """Where the ledger is, what it holds, the settings in force and how syncing stands."""
        from ledger.upkeep import status

        with self._open() as store:
            return status.status(store, self.settings)

    def import_store(self, path: str | os.PathLike[str]) -> ImportResult:
        """Add the records of a murphy-mcp or evidence-mcp store, or of both in a project.

        The old store is only read. Records that are here already, and damaged ones, are named
        in the result and left out.
        """
        from ledger.upkeep.importing import importer, stores

        found = stores.at(path)
        with self._open() as store:
            return {"stores": [importer.add(store, old, self._progress) for old in found]}

    def _open(self) -> AbstractContextManager[Store]:
        return open_store(self.settings.root)

    def _workspace(self, root: Root, *, to_scan: bool = True) -> str:
        # Access comes first, so that an error tells nothing about a folder that is out of bounds.
        self._access.require_scan(real := roots.real(root))
        return roots.resolve(root, self.settings.root) if to_scan else real

    def _other_end(self, store: Store, before: Checkpoint, checkpoint_id: str | None) -> Checkpoint:
        if checkpoint_id:
            return checkpoints.find(store, before.root, checkpoint_id)
        trigger = Trigger("observed", self._origin)
        return observe.take(store, before.root, before.scope, trigger, self._progress)

    def _archiver(self, note: str) -> Archiver:
        from ledger.sources.archive import Archiver
        from ledger.sync.outbox import enqueue

        settings = self.settings
        return Archiver(
            settings, self._origin, note, lambda store, capture: enqueue(store, settings, capture)
        )


def _as_list(items: str | Iterable[str]) -> list[str]:
    """One bare string is one item, never a list of its letters."""
    return [items] if isinstance(items, str) else list(items)
