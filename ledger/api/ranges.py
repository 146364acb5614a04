"""Operations on ranges of commits."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from ledger.api.base import Operations, as_list
from ledger.models.audits import ClaimsResult, TypedClaim
from ledger.workspace.observe import Trigger
from ledger.workspace.roots import Root


class RangeOperations(Operations):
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
        from ledger.audit.account import Account
        from ledger.audit.range import check_range
        from ledger.audit.reading import typed

        paths = [claimed_paths] if isinstance(claimed_paths, str | os.PathLike) else claimed_paths
        given = [claims] if isinstance(claims, Mapping | str) else claims
        account = Account(
            [os.fspath(path) for path in paths],
            as_list(claimed_statements),
            message or "",
            [typed.read(claim, position) for position, claim in enumerate(given)],
        )
        workspace = self._workspace(root)
        with self._open() as store:
            return check_range(
                store,
                workspace,
                (base, head),
                account,
                Trigger("observed", self._origin),
                self._progress,
                reads_commit_messages=message is None,
                may_read=self._access.shows_contents(workspace),
            )
