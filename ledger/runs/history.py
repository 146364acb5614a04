"""Load the runs that can bear on a claim, each marked current or stale."""

from __future__ import annotations

import json
import sqlite3
from typing import NamedTuple

from ledger.log import entries
from ledger.progress import Progress, quiet
from ledger.runs import checks, inputs
from ledger.runs.checks import Case, Check
from ledger.store.connection import Store
from ledger.workspace import checkpoints, manifest, observe
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.diff import Comparison
from ledger.workspace.observe import Trigger
from ledger.workspace.scope import Scope

# Stale runs only explain and warn, so a few are enough: the newest, and those around the baseline.
_STALE_KEPT = 4


class Run(NamedTuple):
    run_id: str
    command: str
    checks: tuple[Check, ...]
    predates_baseline: bool = False
    changed: tuple[str, ...] = ()
    """The inputs that differ between its start or its end and now."""
    changed_while_running: bool = False
    unseen: tuple[str, ...] = ()
    """The inputs that could not be compared."""

    @property
    def is_current(self) -> bool:
        return not self.changed and not self.unseen


class RunHistory(NamedTuple):
    runs: tuple[Run, ...] = ()
    """Newest first: every current run that a newer one does not repeat, and some stale ones."""
    files: tuple[str, ...] = ()
    """The workspace's input files now, if any run is current."""
    edited: tuple[str, ...] = ()
    """The inputs that were changed or deleted since the baseline."""
    added: tuple[str, ...] = ()
    reformatted: frozenset[str] = frozenset()
    """The paths that changed during a formatter or fixer command since the baseline."""


def load(
    store: Store, pair: Comparison, trigger: Trigger, progress: Progress = quiet
) -> RunHistory:
    """The runs of a workspace, held against `pair.after`.

    Runs are observed under the default scope, so that a narrow checkpoint cannot make a stale one
    look current. If `pair` has another scope, the workspace is observed once more.

    Raises:
        LedgerError: LEDGER_TAMPERED.
    """
    now = pair.after
    if not store.db.execute("SELECT 1 FROM runs WHERE root = ?", (now.root,)).fetchone():
        return RunHistory()
    if now.scope != Scope():
        looking = trigger._replace(kind="observed", label=None)
        now = observe.take(store, now.root, Scope(), looking, progress)
    with store.read():
        runs = _Loader(store, pair.before, now, progress).runs()
        files = inputs.files(store, now) if any(run.is_current for run in runs) else ()
    changes = {
        path: change["kind"]
        for path, change in pair.changes.items()
        if inputs.is_input(path, pair.before, pair.after)
    }
    return RunHistory(
        runs,
        files,
        edited=tuple(path for path, kind in changes.items() if kind != "added"),
        added=tuple(path for path, kind in changes.items() if kind == "added"),
    )


class _Loader:
    """Goes through a workspace's runs from the newest, comparing as few as it can."""

    def __init__(
        self, store: Store, baseline: Checkpoint, now: Checkpoint, progress: Progress
    ) -> None:
        self._store, self._baseline, self._now, self._progress = store, baseline, now, progress
        self._reports: set[str] = set()
        self._differences: dict[str, list[str]] = {}
        self._spans_as_now: dict[str, list[tuple[int, int]]] = {}
        """For an input that made a run stale: the spans of the log in which it was as now."""

    def runs(self) -> tuple[Run, ...]:
        rows = self._store.db.execute(
            "SELECT r.*, c.seq AS ended FROM runs r"
            " JOIN checkpoints c ON c.checkpoint_id = after_checkpoint"
            " WHERE r.root = ? ORDER BY r.seq DESC",
            (self._now.root,),
        ).fetchall()
        current: dict[str, sqlite3.Row] = {}
        # Both are keyed by a run's checks, and `stale` first by whether it predates the baseline.
        stale: dict[bool, dict[str, sqlite3.Row]] = {False: {}, True: {}}
        for done, row in enumerate(rows):
            self._progress("Comparing runs", done, len(rows))
            self._reports.update(json.loads(row["reports"] or "[]"))
            if row["checks"] in current:
                continue
            if self._is_known_stale(row) or self._changed(row):
                stale[self._predates(row)].setdefault(row["checks"], row)
            else:
                current[row["checks"]] = row
        since, before = (list(group.values()) for group in stale.values())
        kept = [*since[:_STALE_KEPT], *since[_STALE_KEPT:][-_STALE_KEPT:], *before[:_STALE_KEPT]]
        kept += current.values()
        return tuple(map(self._run, sorted(kept, key=lambda row: -row["seq"])))

    def _predates(self, row: sqlite3.Row) -> bool:
        return bool(row["ended"] < self._baseline.seq)

    def _is_known_stale(self, row: sqlite3.Row) -> bool:
        """Whether an input that made a newer run stale does the same for this one."""
        return any(
            not any(start <= row["ended"] < end for start, end in spans)
            for path, spans in self._spans_as_now.items()
            if path not in self._reports
        )

    def _changed(self, row: sqlite3.Row) -> list[str]:
        return self._since(row["after_checkpoint"]) or self._since(row["before_checkpoint"])

    def _since(self, checkpoint_id: str) -> list[str]:
        """The inputs that differ between that checkpoint and now."""
        if checkpoint_id not in self._differences:
            then = checkpoints.get(self._store, checkpoint_id)
            found = inputs.changed(self._store, then, self._now, self._reports)
            self._differences[checkpoint_id] = found
            for path in found[:3]:
                self._learn_spans(path)
        return self._differences[checkpoint_id]

    def _learn_spans(self, path: str) -> None:
        now = self._now
        entry = manifest.entry_at(self._store, now.chain_id, now.seq, path)
        if entry and entry.sha256 and path not in self._spans_as_now and inputs.is_input(path, now):
            spans = self._store.db.execute(
                "SELECT valid_from, ifnull(valid_to, 1 << 62) FROM file_versions"
                " WHERE path = ? AND chain_id = ? AND sha256 = ?",
                (path, now.chain_id, entry.sha256),
            )
            self._spans_as_now[path] = [(start, end) for start, end in spans]

    def _run(self, row: sqlite3.Row) -> Run:
        store, run_id = self._store, row["run_id"]
        entries.require_intact(store, "run", run_id)
        ends = [checkpoints.get(store, row[f"{end}_checkpoint"]) for end in ("before", "after")]
        cases: dict[int, list[Case]] = {}
        for step, name, outcome in store.db.execute(
            "SELECT step, name, outcome FROM test_results WHERE run_id = ? ORDER BY position",
            (run_id,),
        ):
            cases.setdefault(step, []).append(Case(name, outcome))
        changed = self._changed(row)
        return Run(
            run_id,
            row["command"],
            tuple(
                check._replace(cases=tuple(cases.get(step, ())))
                for step, check in enumerate(checks.from_json(row["checks"]))
            ),
            self._predates(row),
            tuple(changed),
            bool(changed) and not self._since(row["after_checkpoint"]),
            () if changed else tuple(inputs.unseen(store, *ends, self._now)),
        )
