"""Operations on workspaces: checkpoints, changes, audits and runs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from ledger.api.base import Operations, as_list
from ledger.errors import LedgerError, require_at_most
from ledger.escaping import storable
from ledger.models.audits import ClaimsResult
from ledger.models.workspaces import (
    ChangesResult,
    CheckpointList,
    CheckpointResult,
    DiffResult,
    RunResult,
)
from ledger.store.connection import Store
from ledger.workspace import checkpoints, names, observe, roots
from ledger.workspace.checkpoints import LATEST, Checkpoint
from ledger.workspace.observe import Trigger
from ledger.workspace.roots import Root
from ledger.workspace.scope import Scope

MAX_LABEL_LENGTH = 65_536


class WorkspaceOperations(Operations):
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
        from ledger.audit import check

        account = check.Account(as_list(claimed_paths), as_list(claimed_statements), message)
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
        from ledger.audit import audits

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
        from ledger.audit import check, file_diff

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

        words = as_list(command)
        if not words or not words[0] or "\0" in "".join(words):
            raise LedgerError("INVALID_ARGUMENT", "That is no command. Pass a program to run.")
        workspace = None if root is None else roots.resolve(root, self.settings.root)
        report = None if junit is None else os.fspath(junit)
        return wrapper.run(self.settings, words, workspace, report, self._origin, self._progress)

    def _other_end(self, store: Store, before: Checkpoint, checkpoint_id: str | None) -> Checkpoint:
        if checkpoint_id:
            return checkpoints.find(store, before.root, checkpoint_id)
        trigger = Trigger("observed", self._origin)
        return observe.take(store, before.root, before.scope, trigger, self._progress)
