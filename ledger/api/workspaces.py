"""Operations on workspaces: checkpoints, changes, audits and runs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ledger.api.base import Operations, as_list
from ledger.errors import LedgerError, require_at_most
from ledger.escaping import storable
from ledger.models.audits import ClaimsResult, ListedAudit, ListedRun, TypedClaim
from ledger.models.workspaces import (
    ChangesResult,
    CheckpointList,
    CheckpointResult,
    DiffResult,
    RestoreResult,
    RunResult,
)
from ledger.records import audits
from ledger.store.connection import Store
from ledger.workspace import checkpoints, names, observe, results, roots
from ledger.workspace.checkpoints import LATEST, Checkpoint
from ledger.workspace.observe import Trigger
from ledger.workspace.roots import Root
from ledger.workspace.scope import Scope

if TYPE_CHECKING:
    from ledger.claims.account import Account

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
        """Record the state of a folder, as a baseline for later checks.

        Args:
            root: The workspace. Nothing is written into it.
            label: A name to remember the checkpoint by.
            ignore: Directory names or gitignore-style patterns not to look at.
            no_default_ignores: Look into `.git`, `.murphy` and `node_modules` too.
            max_files: Stop after this many files.
            max_file_bytes: Do not read larger files.

        Returns:
            The checkpoint's id, its size, git's state and what was not seen.

        Raises:
            LedgerError: INVALID_ROOT, ROOT_REFUSED or INVALID_ARGUMENT.
        """
        from ledger.upkeep import old_stores

        scope = Scope().with_options(ignore, no_default_ignores, max_files, max_file_bytes)
        require_at_most("label", len(label or ""), MAX_LABEL_LENGTH, "characters")
        trigger = Trigger("requested", self._origin, label=label and storable(label))
        workspace = self._workspace(root)
        with self._open() as store:
            taken = observe.take(store, workspace, scope, trigger, self._progress)
            return results.checkpoint_result(
                store, taken, old_stores.hints(store, [names.to_system(workspace)])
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
        """Say what changed from a checkpoint until now, or until another checkpoint.

        Args:
            root: The workspace.
            checkpoint_id: The baseline's id, or `latest`.
            to_checkpoint_id: Compare with this checkpoint, without a scan.
            diffs: Give each change a `diff`, or a `noDiff` that says why it has none.
            ignore: Not applied: the scope is the checkpoint's.
            no_default_ignores: Likewise.
            max_files: Likewise.
            max_file_bytes: Likewise.

        Returns:
            The changes, their counts, and what happened in git.

        Raises:
            LedgerError: INVALID_ROOT, ROOT_REFUSED, CHECKPOINT_NOT_FOUND,
                INCOMPARABLE_CHECKPOINTS or LEDGER_TAMPERED.
        """
        workspace = self._workspace(root, to_scan=not to_checkpoint_id)
        with self._open() as store:
            before = checkpoints.find(store, workspace, checkpoint_id)
            after = self._other_end(store, before, to_checkpoint_id)
            is_shown = self._access.shows_contents(workspace)
            result = results.changes_result(store, before, after, with_diffs=diffs and is_shown)
        if not is_shown:
            audits.withhold_subjects(result["git"])
        return result

    def check_claims(
        self,
        root: Root,
        checkpoint_id: str = LATEST,
        claimed_paths: Root | Iterable[Root] = (),
        claimed_statements: str | Iterable[str] = (),
        *,
        message: str = "",
        claims: TypedClaim | Iterable[TypedClaim] = (),
        rehash: bool = False,
        ignore: Iterable[str] | None = None,
        no_default_ignores: bool | None = None,
        max_files: int | None = None,
        max_file_bytes: int | None = None,
    ) -> ClaimsResult:
        """Hold an account of the work against the record, and store the audit.

        Args:
            root: The workspace.
            checkpoint_id: The baseline's id, or `latest`.
            claimed_paths: Files, folders or globs that are said to have changed.
            claimed_statements: Sentences, such as "the tests pass". Each gets one finding.
            message: A whole closing message, in Markdown. Each claim in it gets a finding.
            claims: Claims as data, such as `{"type": "symbol", "name": "f", "change": "added"}`.
            rehash: Read every file, whatever the stat cache says.
            ignore: Not applied: the scope is the checkpoint's.
            no_default_ignores: Likewise.
            max_files: Likewise.
            max_file_bytes: Likewise.

        Returns:
            The audit's `verdict` and `coverage`, and its findings in four buckets.

        Raises:
            LedgerError: INVALID_ARGUMENT for a bad claim or one past a limit, INVALID_ROOT,
                ROOT_REFUSED, CHECKPOINT_NOT_FOUND or LEDGER_TAMPERED.
        """
        from ledger.claims import check

        account = _account(claimed_paths, claimed_statements, message, claims)
        trigger = Trigger("observed", self._origin)
        workspace = self._workspace(root)
        with self._open() as store:
            before = checkpoints.find(store, workspace, checkpoint_id)
            result = check.check(
                store,
                before,
                account,
                trigger,
                self._progress,
                rehash=rehash,
                may_read=self._access.shows_contents(workspace),
            )
        return self._as_shown(result)

    def check_range(
        self,
        root: Root,
        base: str,
        head: str = "HEAD",
        *,
        message: str | None = None,
        claimed_paths: Root | Iterable[Root] = (),
        claimed_statements: str | Iterable[str] = (),
        claims: TypedClaim | Iterable[TypedClaim] = (),
    ) -> ClaimsResult:
        """Hold a description against what a branch changed since its merge base, and store that.

        Both ends are read from git's objects. It needs no checkpoint, and ignores the work tree.

        Args:
            root: A clone, or a folder in one.
            base: The branch or commit that the work is to be merged into.
            head: The work's last commit.
            message: Its description, in Markdown. By default, its commit messages.
            claimed_paths: Files, folders or globs that are said to have changed.
            claimed_statements: Sentences, each of which gets one finding.
            claims: Claims as data, as for `check_claims`.

        Returns:
            The same as `check_claims`.

        Raises:
            LedgerError: INVALID_ARGUMENT, INVALID_ROOT, ROOT_REFUSED, REF_NOT_FOUND, NO_MERGE_BASE,
                SHALLOW_CLONE, GIT_FAILED or LEDGER_TAMPERED.
        """
        from ledger.claims.range import check_range

        account = _account(claimed_paths, claimed_statements, message or "", claims)
        workspace = self._workspace(root)
        with self._open() as store:
            result = check_range(
                store,
                workspace,
                (base, head),
                account,
                Trigger("observed", self._origin),
                self._progress,
                reads_commit_messages=message is None,
                may_read=self._access.shows_contents(workspace),
            )
        return self._as_shown(result)

    def claims_audit(self, audit_id: str) -> ClaimsResult:
        """Read back the answer of an earlier `check_claims`, or of a hook's audit.

        Args:
            audit_id: The answer's `auditId`.

        Returns:
            The same answer.

        Raises:
            LedgerError: AUDIT_NOT_FOUND, ROOT_REFUSED or LEDGER_TAMPERED.
        """
        with self._open() as store:
            self._require_readable(store, audit_id)
            result = audits.claims_result(store, audit_id)
        self._access.require_scan(result["root"])
        return self._as_shown(result)

    def _as_shown(self, result: ClaimsResult) -> ClaimsResult:
        if not self._access.shows_contents(result["root"]):
            audits.withhold_reasons(result)
        return result

    def file_diff(
        self,
        root: Root,
        checkpoint_id: str,
        path: str | os.PathLike[str],
        to_checkpoint_id: str | None = None,
    ) -> DiffResult:
        """Show how one file changed since a checkpoint.

        Args:
            root: The workspace.
            checkpoint_id: The baseline's id, or `latest`.
            path: The file, in any form that a claimed path may have.
            to_checkpoint_id: Compare with this checkpoint, without a scan.

        Returns:
            A unified `diff`, or the `reason` why there is none.

        Raises:
            LedgerError: INVALID_ROOT, ROOT_REFUSED, CHECKPOINT_NOT_FOUND,
                INCOMPARABLE_CHECKPOINTS or LEDGER_TAMPERED.
        """
        from ledger.claims import check, evidence

        workspace = self._workspace(root, to_scan=not to_checkpoint_id)
        withheld = None if self._access.shows_contents(workspace) else roots.CONTENTS_WITHHELD
        with self._open() as store:
            before = checkpoints.find(store, workspace, checkpoint_id)
            after = self._other_end(store, before, to_checkpoint_id)
            return check.file_diff(
                store, evidence.load_span(store, before, after), os.fspath(path), withheld
            )

    def list_checkpoints(self, root: Root) -> CheckpointList:
        """List a workspace's checkpoints.

        Args:
            root: The workspace, which need not exist any more.

        Returns:
            The checkpoints, newest first, and their `total`.

        Raises:
            LedgerError: INVALID_ROOT or ROOT_REFUSED.
        """
        workspace = self._workspace(root, to_scan=False)
        with self._open() as store:
            found = checkpoints.listed(store, workspace)
        return {"root": storable(os.fspath(root)), "total": len(found), "checkpoints": found}

    def list_audits(
        self, root: Root | None = None, *, conversation: str | None = None, limit: int = 50
    ) -> list[ListedAudit]:
        """List audits of every kind, with their verdicts.

        Args:
            root: Only those of this workspace.
            conversation: Only those of this conversation.
            limit: How many at most.

        Returns:
            The newest first.

        Raises:
            LedgerError: INVALID_ARGUMENT, INVALID_ROOT or ROOT_REFUSED.
        """
        from ledger.records import lists

        filters = self._filters(root, conversation, limit)
        with self._open() as store, store.read():
            found = lists.listed_audits(store, filters, limit)
        return [each for each in found if "root" not in each or self._access.may_scan(each["root"])]

    def list_runs(
        self, root: Root | None = None, *, conversation: str | None = None, limit: int = 50
    ) -> list[ListedRun]:
        """List recorded commands, with how they came out.

        Args:
            root: Only those of this workspace.
            conversation: Only those of this conversation.
            limit: How many at most.

        Returns:
            The newest first.

        Raises:
            LedgerError: INVALID_ARGUMENT, INVALID_ROOT, ROOT_REFUSED or LEDGER_TAMPERED.
        """
        from ledger.records import lists

        filters = self._filters(root, conversation, limit)
        with self._open() as store, store.read():
            found = lists.listed_runs(store, filters, limit)
        return [each for each in found if self._access.shows_contents(each["root"])]

    def run(
        self,
        command: Sequence[str | os.PathLike[str]],
        *,
        root: Root | None = None,
        junit: str | os.PathLike[str] | None = None,
    ) -> RunResult:
        """Run a program in the working directory, and record the run.

        It shares this process's input, output and signals.

        Args:
            command: The program and its arguments. No shell reads them.
            root: The workspace. By default the nearest one around the working directory.
            junit: A JUnit XML report, or a folder of them, that the command writes.

        Returns:
            Its `exitCode` and `runId`. If the ledger cannot be written it still runs, and
            `notRecorded` says why.

        Raises:
            LedgerError: INVALID_ARGUMENT, INVALID_ROOT or ROOT_REFUSED.
        """
        from ledger.runs import wrapper

        words = as_list(command)
        if not words or not words[0] or "\0" in "".join(words):
            raise LedgerError("INVALID_ARGUMENT", "That is no command. Pass a program to run.")
        workspace = None if root is None else roots.resolve(root, self.settings.root)
        report = None if junit is None else os.fspath(junit)
        return wrapper.run(self.settings, words, workspace, report, self._origin, self._progress)

    def restore(
        self,
        audit_id: str | None = None,
        paths: Root | Iterable[Root] = (),
        *,
        root: Root | None = None,
        everything: bool = False,
        dry_run: bool = False,
        undo: bool = False,
    ) -> RestoreResult:
        """Put back what a turn lost or deleted without mention, and keep its other work.

        Nothing is destroyed: later edits are merged or left alone, and what is replaced is copied.

        Args:
            audit_id: The turn's audit. By default the last turn's, made now if it was interrupted.
            paths: Put back these files or folders instead, whatever the audit said of them.
            root: The folder to start from, in place of the working directory.
            everything: Take back all that the turn did to files, or to `paths`: new ones go.
            dry_run: Change nothing, and give each file a `diff` or a `noDiff`.
            undo: Reverse the workspace's last restore.

        Returns:
            The files that were `restored`, those left as `conflicts`, those `notKept`, and the git
            `commands` that bring back a stash, a branch or pushed commits.

        Raises:
            LedgerError: INVALID_ARGUMENT, AUDIT_NOT_FOUND, INVALID_ROOT, ROOT_REFUSED or
                LEDGER_TAMPERED.
        """
        from ledger.losses import restore, targets

        given, folder = as_list(paths), roots.real("." if root is None else root)
        self._require_owner("restores")
        if undo and (audit_id or given or everything):
            raise LedgerError("INVALID_ARGUMENT", "--undo takes no audit, path or --all. Drop it.")
        with self._open() as store:
            look = partial(self._other_end, store, checkpoint_id=None)
            if not (audit_id or undo) and (start := targets.unaudited_turn(store, folder, look)):
                self.check_claims(names.to_system(start.root), checkpoint_id=start.checkpoint_id)
            if audit := None if undo else targets.find_audit(store, audit_id, folder):
                self._workspace(names.to_system(audit["root"]))
                inside = [targets.path_from_root(path, folder, audit["root"]) for path in given]
                chosen = targets.of_audit(store, audit, inside, everything)
            else:
                chosen = targets.of_last_restore(store, folder)
                self._workspace(names.to_system(chosen.root))
            result = restore.restore(store, chosen, self._origin, self._progress, dry_run=dry_run)
            if audit and not (chosen.files or chosen.commands):
                result["hints"] += targets.hints(store, audit)
            return result

    def _other_end(self, store: Store, before: Checkpoint, checkpoint_id: str | None) -> Checkpoint:
        if checkpoint_id:
            return checkpoints.find(store, before.root, checkpoint_id)
        trigger = Trigger("observed", self._origin)
        return observe.take(store, before.root, before.scope, trigger, self._progress)

    def _filters(self, root: Root | None, conversation: str | None, limit: int) -> dict[str, str]:
        if limit < 1:
            raise LedgerError("INVALID_ARGUMENT", "limit must be 1 or more. Correct it.")
        filters = {} if root is None else {"root": self._workspace(root, to_scan=False)}
        return filters | ({} if conversation is None else {"conversation": storable(conversation)})


def _account(
    paths: Root | Iterable[Root],
    statements: str | Iterable[str],
    message: str,
    claims: TypedClaim | Iterable[TypedClaim],
) -> Account:
    from ledger.claims.account import Account

    given = [claims] if isinstance(claims, Mapping | str) else list(claims)
    if given:  # Most accounts have none, and need not load pydantic.
        from ledger.claims import typed
    read = [typed.read(claim, position) for position, claim in enumerate(given)]
    return Account(as_list(paths), as_list(statements), storable(message), read)
