"""Operations on recorded commands."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ledger.api.base import Base, as_list
from ledger.errors import LedgerError
from ledger.workspace import roots
from ledger.workspace.roots import Root

if TYPE_CHECKING:
    from ledger.models.runs import RunResult


class Runs(Base):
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
