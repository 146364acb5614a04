"""Operations that keep the ledger sound."""

from __future__ import annotations

import os
from datetime import timedelta

from ledger.api.base import Operations
from ledger.models.upkeep import (
    BackupResult,
    ForgetResult,
    HeadResult,
    ImportResult,
    PruneResult,
    Status,
    VerifyResult,
)
from ledger.workspace.roots import Access


class UpkeepOperations(Operations):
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
