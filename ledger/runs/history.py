"""Load the runs that can bear on a claim, each marked current or stale."""

from __future__ import annotations

import json
import sqlite3
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

from ledger.log import entries
from ledger.progress import Progress, quiet
from ledger.runs import checks, commands, inputs, plan, shell, suites
from ledger.runs.checks import Case, Check
from ledger.store.connection import Store
from ledger.workspace import checkpoints, manifest, observe
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.diff import Comparison
from ledger.workspace.observe import Trigger
from ledger.workspace.scope import Scope

# Only a workspace's newest runs are looked at, so that the cost does not grow with its history.
MAX_RUNS = 400
MAX_RUNS_BEFORE_BASELINE = 40
_MAX_UNCHECKED = 40
"""Of the different commands without a check. The newest are the likeliest to be current."""
COMPARABLE = """root = :root AND iif(witness = 'transcript', conversation, '') = :transcript
    AND seq >= iif(:transcript = '', 0, (
        SELECT r.seq FROM checkpoints c CROSS JOIN runs r ON after_checkpoint = checkpoint_id
        WHERE chain_id = :chain ORDER BY c.seq, r.seq LIMIT 1))"""
"""SQL, given `comparable_with`. A transcript's runs bear only on its own conversation, so the
search ends at the first of those."""


class Run(NamedTuple):
    run_id: str
    command: str
    checks: tuple[Check, ...]
    exit_code: int | None = None
    predates_baseline: bool = False
    changed: tuple[str, ...] = ()
    """The inputs that differ between its end and now."""
    tidied: frozenset[str] = frozenset()
    """Those of them that only formatters and other checks have changed."""
    changed_while_running: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()
    """The inputs that could not be compared."""
    since_baseline: tuple[str, ...] | None = None
    """The inputs that differ between its end and the baseline. Known where it can matter."""
    scratch: frozenset[str] = frozenset()
    """Those of `changed` that the turn made only to run by themselves."""
    state: str = ""
    """Equal for runs that ended on the same files."""
    conversation: str | None = None
    precedes_forgotten: bool = False
    """A later run, which may have failed, has been removed with `forget`."""

    @property
    def is_current(self) -> bool:
        """Whether the files are as it left them."""
        return not self.changed and not self.unseen

    @property
    def programs(self) -> list[Check]:
        """The programs that it started and that showed no sign of being checks."""
        known = {s for check in self.checks if check.role != "unknown" for s in check.spellings}
        return [p for p in _programs(self.command, self.exit_code) if p.tool not in known]


@lru_cache(maxsize=MAX_RUNS)
def _programs(line: str, exit_code: int | None) -> list[Check]:
    """Each program of a line, but for git and code in the line itself, as an unknown check."""
    steps = [each for each in shell.parse(line) if each.words[:1] != ["cd"]]
    unknown = Check("mixed", "", role="unknown", exit_only=True, why="was not seen to exit with 0")
    if exit_code == 0 and len(steps) == 1 and not steps[0].background:
        unknown = replace(unknown, status="passed")
    started = [] if exit_code in (126, 127) else commands.simple_commands(line)
    spellings = (
        plan.spelling(words)
        for words, _, _ in started
        if words and commands.effect(words) == "runs"
        if commands.program(words[0]) != "git" and not commands.has_inline_code(words)
    )
    return [replace(unknown, tool=each, spellings=(each,)) for each in spellings]


class RunHistory(NamedTuple):
    runs: tuple[Run, ...] = ()
    """Newest first: every current run that a newer one does not repeat, and some stale ones."""
    files: tuple[str, ...] = ()
    """The workspace's input files now."""
    edited: tuple[str, ...] = ()
    """The inputs that were changed or deleted since the baseline."""
    added: tuple[str, ...] = ()
    reformatted: frozenset[str] = frozenset()
    """The paths that changed during a formatter or fixer command since the baseline."""
    has_older: bool = False
    """Some runs were not looked at."""
    is_cut_short: bool = False
    """Some of those came after the baseline."""
    written: frozenset[str] | None = None
    """The base names of the files that the conversation wrote, anywhere. None without hooks."""


def comparable_with(at: Checkpoint) -> dict[str, object]:
    return {"root": at.root, "transcript": at.scope.transcript, "chain": at.chain_id}


def has_failure(store: Store, baseline: Checkpoint) -> bool:
    """Whether any check has failed in a workspace since a checkpoint. It costs no comparison."""
    query = (
        f"SELECT 1 FROM (SELECT * FROM runs WHERE {COMPARABLE} ORDER BY seq DESC LIMIT {MAX_RUNS})"
        " JOIN checkpoints c ON c.checkpoint_id = after_checkpoint"
        " WHERE c.seq >= :since AND instr(checks, :failed)"
    )
    values = comparable_with(baseline) | {"since": baseline.seq, "failed": '"status":"failed"'}
    return bool(store.db.execute(query, values).fetchone())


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
    if now.scope != Scope(transcript=now.scope.transcript):
        looking = trigger._replace(kind="observed", label=None)
        now = observe.take(store, now.root, Scope(), looking, progress)
    with store.read():
        loader = _Loader(store, pair.before, now)
        runs, reformatted = loader.runs(progress), loader.reformatted()
        files = inputs.files(store, now)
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
        reformatted=reformatted,
        has_older=bool(loader.left_out),
        is_cut_short=any(row["ended"] > pair.before.seq for row in loader.left_out),
    )


class _Loader:
    """Compares a workspace's newest runs with its files now."""

    def __init__(self, store: Store, baseline: Checkpoint, now: Checkpoint) -> None:
        self._store, self._baseline, self._now = store, baseline, now
        self._checkpoint = cache(partial(checkpoints.get, store))
        self._between = cache(self._compare)
        rows = store.db.execute(
            "SELECT r.*, b.seq AS began, a.seq AS ended, b.state_digest AS began_as,"
            " a.state_digest AS ended_as"
            f" FROM (SELECT * FROM runs WHERE {COMPARABLE} ORDER BY seq DESC LIMIT :most) r"
            " JOIN checkpoints b ON b.checkpoint_id = before_checkpoint"
            " JOIN checkpoints a ON a.checkpoint_id = after_checkpoint ORDER BY r.seq DESC",
            comparable_with(now) | {"most": MAX_RUNS + 1},
        ).fetchall()
        rows, self.left_out = rows[:MAX_RUNS], rows[MAX_RUNS:]
        checked = [row for row in rows if row["checks"] != "[]"]
        older = [row for row in checked if self._predates(row)]
        self.left_out += older[MAX_RUNS_BEFORE_BASELINE:]
        self._rows = [row for row in checked if not self._predates(row)]
        self._rows += older[:MAX_RUNS_BEFORE_BASELINE]
        unchecked: dict[str, sqlite3.Row] = {}
        for row in (each for each in rows if each["checks"] == "[]"):
            unchecked.setdefault(row["command"], row)
        self._unchecked = list(unchecked.values())[:_MAX_UNCHECKED]
        self._forgotten_at = store.db.execute(
            "SELECT coalesce(max(recorded_at), '') FROM removals CROSS JOIN removed_entries"
            " USING (removal_id) CROSS JOIN log_entries USING (position)"
            " WHERE reason = 'forget' AND kind = 'run'"
        ).fetchone()[0]
        self._has_failure = has_failure(store, baseline)
        self._scripts = {
            word.rpartition("/")[2]
            for row in rows
            if not self._predates(row)
            for each in commands.simple_commands(row["command"])
            for word in commands.script_of(each.words).split()
        }
        self._checks = {row["run_id"]: checks.from_json(row["checks"]) for row in self._rows}
        self._makers: dict[str, list[sqlite3.Row]] = {}
        """For a report, a log or a built program: the runs that wrote it."""
        for row in self._rows:
            for path in json.loads(row["reports"] or "[]"):
                self._makers.setdefault(path, []).append(row)
        self._tidying = [
            row
            for row in self._rows
            if row["began_as"] != row["ended_as"]
            and not any(c.beside_edits or c.role == "unknown" for c in self._checks[row["run_id"]])
        ]

    def runs(self, progress: Progress) -> tuple[Run, ...]:
        """Of the stale runs of a suite that came out alike, the newest and the first are enough."""
        current: dict[str, sqlite3.Row] = {}
        stale: dict[object, list[sqlite3.Row]] = {}
        for done, row in enumerate(self._rows):
            progress("Comparing runs", done, len(self._rows))
            if row["checks"] in current and self._predates(row) and not self._has_failure:
                continue  # An older run with the same results only shows that a failure is old.
            if self._changed(row):
                alike = frozenset((c.key, c.status) for c in self._checks[row["run_id"]])
                stale.setdefault((alike, self._predates(row)), []).append(row)
            else:
                current.setdefault(row["checks"], row)
        kept = [*current.values()]
        kept += (r for r in self._unchecked if not (self._predates(r) and self._changed(r)))
        for rows in stale.values():
            kept += rows[:1] if self._predates(rows[0]) else rows[:2] + rows[2:][-1:]
        return tuple(map(self._run, sorted(kept, key=lambda row: -row["seq"])))

    def reformatted(self) -> frozenset[str]:
        paths: set[str] = set()
        for row in self._tidying:
            if not self._predates(row) and any(c.rewrites for c in self._checks[row["run_id"]]):
                entries.require_intact(self._store, "run", row["run_id"])
                paths.update(self._between(row["before_checkpoint"], row["after_checkpoint"]))
        return frozenset(paths)

    def _predates(self, row: sqlite3.Row) -> bool:
        return bool(row["ended"] < self._baseline.seq)

    def _compare(self, then: str, later: str) -> list[str]:
        return inputs.changed(self._store, self._checkpoint(then), self._checkpoint(later))

    def _changed(self, row: sqlite3.Row) -> list[str]:
        """The inputs that differ between the run's end and now."""
        found = self._between(row["after_checkpoint"], self._now.checkpoint_id)
        found = [path for path in found if not self._is_as_a_run_left_it(path)]
        if any(check.status == "failed" for check in self._checks.get(row["run_id"], ())):
            return found  # What failed may have been the scratch file.
        return [p for p in found if not self._is_scratch(p) or self._exists(p, self._now)]

    def _is_scratch(self, path: str) -> bool:
        """Whether a file is new, and was run by itself or is a test that is gone again."""
        was_run = path.rpartition("/")[2] in self._scripts
        if not (was_run or suites.is_test(path)) or self._exists(path, self._baseline):
            return False
        return not (suites.is_test(path) and self._exists(path, self._now))

    def _exists(self, path: str, at: Checkpoint) -> bool:
        return manifest.entry_at(self._store, at.chain_id, at.seq, path) is not None

    def _is_as_a_run_left_it(self, path: str) -> bool:
        """A run's own file is no input, unless it has been edited since."""
        if path not in self._makers:
            return False
        now, *left = (
            manifest.entry_at(self._store, self._now.chain_id, seq, path)
            for seq in (self._now.seq, *(row["ended"] for row in self._makers[path]))
        )
        return now is None or now in left

    def _is_only_tidied(self, path: str, since: int) -> bool:
        """Whether each version of a file after that point of the log came with a tidying run."""
        versions = self._store.db.execute(
            "SELECT valid_from FROM file_versions"
            " WHERE path = ? AND chain_id = ? AND valid_from > ?",
            (path, self._now.chain_id, since),
        ).fetchall()
        return bool(versions) and all(
            any(row["began"] < start <= row["ended"] for row in self._tidying)
            for (start,) in versions
        )

    def _since_baseline(self, row: sqlite3.Row) -> tuple[str, ...] | None:
        """An older run is compared with the baseline only to explain a failure."""
        is_wanted = row["checks"] != "[]" and (self._has_failure or not self._predates(row))
        if not is_wanted or self._baseline.chain_id != self._now.chain_id:
            return None
        return tuple(self._between(row["after_checkpoint"], self._baseline.checkpoint_id))

    def _run(self, row: sqlite3.Row) -> Run:
        store, run_id = self._store, row["run_id"]
        entries.require_intact(store, "run", run_id)
        ends = row["before_checkpoint"], row["after_checkpoint"]
        cases: dict[int, list[Case]] = {}
        for step, name, outcome in store.db.execute(
            "SELECT step, name, outcome FROM test_results WHERE run_id = ? ORDER BY position",
            (run_id,),
        ):
            cases.setdefault(step, []).append(Case(name, outcome))
        changed, own = self._changed(row), json.loads(row["reports"] or "[]")
        may_be_tidied = changed if self._tidying else ()
        return Run(
            run_id,
            row["command"],
            tuple(
                replace(check, cases=tuple(cases.get(step, ())))
                for step, check in enumerate(self._checks.get(run_id, ()))
            ),
            row["exit_code"],
            self._predates(row),
            tuple(changed),
            frozenset(path for path in may_be_tidied if self._is_only_tidied(path, row["ended"])),
            tuple(sorted({*self._between(*ends)}.difference(own))),
            () if changed else tuple(inputs.unseen(store, *map(self._checkpoint, ends), self._now)),
            self._since_baseline(row),
            frozenset(filter(self._is_scratch, changed)),
            row["ended_as"],
            row["conversation"],
            row["finished_at"] < self._forgotten_at,
        )
