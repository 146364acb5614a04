"""Store a run: its command, its checks, its tests and its output."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from ledger import clock
from ledger.escaping import storable
from ledger.log import entries, facts
from ledger.runs import checks, discovery, inputs, junit, results
from ledger.runs.checks import Case, Check
from ledger.runs.output import Mask, Output
from ledger.runs.plan import Plan
from ledger.runs.results import Ending
from ledger.store.connection import Store
from ledger.workspace import checkpoints, kept, names
from ledger.workspace.checkpoints import Checkpoint

MAX_COMMAND_LENGTH = 65_536
MAX_NAME_LENGTH = 1000


class Observed(NamedTuple):
    """A command and the two states of the workspace around it."""

    command: str
    directory: str
    before: Checkpoint
    after: Checkpoint
    started_at: str
    finished_at: str
    exit_code: int | None
    output: Output
    witness: str
    conversation: str | None = None
    killed: bool = False
    unfinished: bool = False


def record_reported(
    store: Store,
    *,
    command: str,
    directory: str,
    before: Checkpoint,
    after: Checkpoint,
    started_at: str,
    exit_code: int | None,
    output: str,
    interrupted: bool,
    background: bool,
    conversation: str | None,
    secrets: Iterable[str] = (),
) -> str:
    """Record a shell command as an agent's client reports it, and return the run's id.

    `directory` is where it started, as the system spells it. Both checkpoints have the default
    scope. A background, interrupted or status-less run settles nothing without a complete summary.
    `secrets` are masked beside those that the environment and the command show.
    """
    held, directory = Output(), os.path.realpath(directory)
    held.add(storable(output).encode())
    run = Observed(
        command,
        directory,
        before,
        after,
        started_at,
        clock.now(),
        None if background else exit_code,
        held,
        "client",
        conversation,
        unfinished=interrupted or background,
    )
    plan = Plan(command, names.to_system(before.root), directory, os.environ)
    return record(store, run, plan, Mask(os.environ, command, secrets))


def record(store: Store, run: Observed, plan: Plan, mask: Mask) -> str:
    """Settle the checks of `plan` by what was seen of `run`, and store both."""
    cases, report_files = _read_reports(plan, datetime.fromisoformat(run.started_at).timestamp())
    ending = Ending(run.exit_code, run.output.text(), run.killed, run.unfinished, run.output.is_cut)
    files = cache(lambda: inputs.files(store, run.after))
    settled = [
        _masked(_placed(check, run), mask)._replace(
            passed_over=discovery.passed_over(check, plan.root, files)
        )
        for check in results.settle(plan, ending, cases)
    ]
    logs = [path for path in plan.logs if re.search(r"\.(log|out|txt)$", path)]
    own_files = sorted(set(filter(None, map(plan.inside, report_files + logs))))
    run_id = clock.new_id("run")
    with store.staging() as stage:
        blob = stage.add([run.output.text(mask).encode()])
        with kept.write_keeping(store, stage, [blob]):
            row = {
                "run_id": run_id,
                "output_sha256": blob.sha256,
                "reports": facts.canonical(own_files) if own_files else None,
                "command": mask(run.command)[:MAX_COMMAND_LENGTH],
                **_columns(store, run),
                **_totals(settled),
                "checks": checks.to_json(settled),
            }
            store.insert("runs", row)
            store.insert("test_results", *_case_rows(run_id, settled))
            entries.append(store, "run", run_id)
    return run_id


def _read_reports(plan: Plan, since: float) -> tuple[dict[int, list[Case] | None], list[str]]:
    """The cases that each check reported during the run, and the files that hold them."""
    cases: dict[int, list[Case] | None] = {}
    files = []
    for index, planned in enumerate(plan.checks):
        shared = sum(other.report == planned.report for other in plan.checks) > 1
        written = junit.written_since(planned.report, since) if planned.report else []
        found = {path: junit.read(path) for path in written}
        files += [path for path, held in found.items() if held is not None]
        if found and not shared:
            every = [case for held in found.values() for case in held or ()]
            cases[index] = None if None in found.values() else every
    return cases, files


def _placed(check: Check, run: Observed) -> Check:
    """A check of files that are no inputs, such as an ignored copy, is about other code."""
    if all(run.after.git.ignores(target.partition("::")[0]) for target in check.targets):
        return check._replace(status="unsettled", why="ran in a git-ignored place")
    return check


def _masked(check: Check, mask: Mask) -> Check:
    return check._replace(
        tool=mask(check.tool),
        spellings=tuple(map(mask, check.spellings)),
        filters=tuple(map(mask, check.filters)),
        why=mask(check.why),
        cases=tuple(Case(mask(name)[:MAX_NAME_LENGTH], how) for name, how in check.cases),
    )


def _columns(store: Store, run: Observed) -> Mapping[str, object]:
    # Looking it up again gives a coded error if a prune took it while the command ran.
    before = checkpoints.get(store, run.before.checkpoint_id)
    return {
        "root": before.root,
        "directory": names.from_system(run.directory),
        "witness": run.witness,
        "conversation": run.conversation,
        "started_at": run.started_at,
        "finished_at": run.finished_at,
        "exit_code": run.exit_code,
        "before_checkpoint": before.checkpoint_id,
        "after_checkpoint": run.after.checkpoint_id,
    }


def _totals(settled: Iterable[Check]) -> Mapping[str, int]:
    found = [check.counts for check in settled if check.counts]
    total = checks.Counts.sum(found)
    failed, skipped = total.failed + total.errors, total.skipped + total.other
    return {"passed": total.passed, "failed": failed, "skipped": skipped} if found else {}


def _case_rows(run_id: str, settled: Sequence[Check]) -> list[Mapping[str, object]]:
    cases = ((step, case) for step, check in enumerate(settled) for case in check.cases)
    return [
        {"run_id": run_id, "position": position, "step": step, "name": name, "outcome": outcome}
        for position, (step, (name, outcome)) in enumerate(cases)
    ]
