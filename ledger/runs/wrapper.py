"""Run a command between two observations of its workspace."""

from __future__ import annotations

import os
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ledger import clock
from ledger.errors import LedgerError
from ledger.progress import Progress
from ledger.runs import recording, reporting
from ledger.runs.output import Mask, Output
from ledger.runs.plan import Plan
from ledger.settings import Settings
from ledger.store.connection import Store, open_store
from ledger.system import relay
from ledger.workspace import names, observe, roots
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.observe import Trigger
from ledger.workspace.scope import Scope

if TYPE_CHECKING:
    from ledger.models.workspaces import RunResult

# A command should not wait as long for a busy ledger as a write that has nothing else to do.
_LOCK_TIMEOUT_SECONDS = 10


def run(
    settings: Settings,
    command: Sequence[str],
    root: str | None,
    junit: str | None,
    origin: str,
    progress: Progress,
) -> RunResult:
    """Run `command` here, and record it if the ledger allows. `root` is from `roots.resolve`."""

    def observed(store: Store, workspace: str) -> Checkpoint:
        return observe.take(store, workspace, Scope(), Trigger("observed", origin), progress)

    # Taken before the scan, so that the file system's coarser clock cannot make a report look old.
    started_at, line = clock.now(), shlex.join(command)
    try:
        with open_store(settings.root, lock_timeout=_LOCK_TIMEOUT_SECONDS) as store:
            folder = os.path.realpath(".")
            before = observed(
                store, root or roots.resolve(_enclosing(store, folder), settings.root)
            )
    except LedgerError as error:
        return unrecorded(command, error)
    plan, output = Plan(line, names.to_system(before.root), folder, os.environ), Output()
    if junit:
        reporting.expect(plan, os.path.abspath(junit), list(command), folder)
    with ExitStack() as cleanup:
        environment: Mapping[str, str] = os.environ
        with suppress(OSError):
            scratch = cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            if plan.inside(scratch) is None:
                report = os.path.join(scratch, "pytest.xml")
                command, environment = reporting.ask_pytest(plan, report, command, environment)
        ended = relay.run(command, environment, output.add)
        finished_at, result = clock.now(), _result(ended)
        try:
            with open_store(settings.root, lock_timeout=_LOCK_TIMEOUT_SECONDS) as store:
                seen = recording.Observed(
                    line,
                    folder,
                    before,
                    observed(store, before.root),
                    started_at,
                    finished_at,
                    ended.code,
                    output,
                    "wrapper",
                    killed=ended.disturbed,
                )
                mask = Mask(os.environ, line, [settings.github_token])
                result["runId"] = recording.record(store, seen, plan, mask)
        except LedgerError as error:
            result["notRecorded"] = str(error)
    return result


def unrecorded(command: Sequence[str], cause: LedgerError) -> RunResult:
    """Run `command` although it cannot be recorded."""
    result = _result(relay.run(command, os.environ, Output().add))
    result["notRecorded"] = str(cause)
    return result


def _result(ended: relay.Exit) -> RunResult:
    result: RunResult = {"exitCode": ended.code}
    if ended.signal:
        result["signal"] = ended.signal
    if ended.start_error:
        result["notStarted"] = ended.start_error
    return result


def _enclosing(store: Store, folder: str) -> str:
    """The nearest folder with a checkpoint, else the repository's top, else `folder`."""
    for candidate in (Path(folder), *Path(folder).parents):
        if store.db.execute(
            "SELECT 1 FROM checkpoints WHERE root = ? AND kind <> 'observed'",
            (names.from_system(candidate),),
        ).fetchone():
            return str(candidate)
    return roots.project_top(folder)
