"""Operations on workspaces."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ledger.api.base import Base, as_list
from ledger.errors import require_at_most
from ledger.escaping import storable
from ledger.store.connection import Store
from ledger.workspace import checkpoints, names, observe, roots
from ledger.workspace.checkpoints import LATEST, Checkpoint
from ledger.workspace.observe import Occasion
from ledger.workspace.roots import Root
from ledger.workspace.scope import Scope

if TYPE_CHECKING:
    from ledger.models.audits import ClaimsResult
    from ledger.models.status import Status
    from ledger.models.workspaces import ChangesResult, CheckpointList, CheckpointResult, DiffResult

MAX_LABEL_LENGTH = 65_536


class Workspaces(Base):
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
        from ledger.upkeep.importing import hints
        from ledger.workspace import answers

        scope = Scope().with_options(ignore, no_default_ignores, max_files, max_file_bytes)
        require_at_most("label", len(label or ""), MAX_LABEL_LENGTH, "characters")
        occasion = Occasion("requested", self._origin, label=label and storable(label))
        workspace = self._workspace(root)
        with self._open() as store:
            taken = observe.take(store, workspace, scope, occasion, self._progress)
            return answers.checkpoint_result(
                store, taken, hints.old_stores(store, [names.to_system(workspace)])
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

        account = check.Account(as_list(claimed_paths), as_list(claimed_statements), message)
        occasion = Occasion("observed", self._origin)
        workspace = self._workspace(root)
        with self._open() as store:
            before = checkpoints.find(store, workspace, checkpoint_id)
            asked = before.scope.with_options(ignore, no_default_ignores, max_files, max_file_bytes)
            return check.check(
                store, before, account, occasion, self._progress, asked=asked, rehash=rehash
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

    def status(self) -> Status:
        """Where the ledger is, what it holds, the settings in force and how syncing stands."""
        from ledger.upkeep import status

        with self._open() as store:
            return status.status(store, self.settings)

    def _workspace(self, root: Root, *, to_scan: bool = True) -> str:
        # Access comes first, so that an error tells nothing about a folder that is out of bounds.
        self._access.require_scan(real := roots.real(root))
        return roots.resolve(root, self.settings.root) if to_scan else real

    def _other_end(self, store: Store, before: Checkpoint, checkpoint_id: str | None) -> Checkpoint:
        if checkpoint_id:
            return checkpoints.find(store, before.root, checkpoint_id)
        occasion = Occasion("observed", self._origin)
        return observe.take(store, before.root, before.scope, occasion, self._progress)
