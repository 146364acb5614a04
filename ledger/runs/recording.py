"""Store a run: its command, its checks, its tests and its output."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from ledger import clock, masking, memo
from ledger.escaping import storable
from ledger.log import entries, facts
from ledger.masking import Masker
from ledger.patterns import Sieved
from ledger.runs import checks, inputs, junit, results, suites
from ledger.runs.checks import Case, Check
from ledger.runs.output import Ending, Reports
from ledger.runs.plan import Plan, Planned
from ledger.runs.tools.tool import Project
from ledger.store.connection import Store
from ledger.system.folders import real_path
from ledger.workspace import checkpoints, kept, manifest, names
from ledger.workspace.checkpoints import Checkpoint

HEAD_BYTES = 256 << 10
TAIL_BYTES = 768 << 10
MAX_COMMAND_LENGTH = 65_536
MAX_NAME_LENGTH = 1000
MAX_FILTERS = 20
MAX_OWN_FILES = 1000

_CLIENT_CUT = Sieved(r"(?i)\b(lines|tokens|chars|characters) truncated|output truncated")


class OutputBuffer:
    """Takes any amount of output, and holds its start and its end."""

    def __init__(self, text: str = "") -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0
        self.add(storable(text).encode())

    def add(self, data: bytes) -> None:
        room = HEAD_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if (excess := len(self._tail) - TAIL_BYTES) > 0:
            del self._tail[:excess]
            self._dropped += excess

    @property
    def is_cut(self) -> bool:
        return bool(self._dropped)

    def text(self, masker: Masker | None = None) -> str:
        """What is held; with a `masker`, as it is stored."""
        parts = [self._head, self._tail] if self.is_cut else [self._head + self._tail]
        texts = [part.decode("utf-8", "replace") for part in parts]
        if masker:
            texts = [storable(masker(text)) for text in texts]
        if masker and self.is_cut:
            # The cut may have split a secret, whose halves are no longer recognised.
            texts = [texts[0][: -masking.CONTEXT], texts[1][masking.CONTEXT :]]
        left_out = self._dropped + (2 * masking.CONTEXT if masker else 0)
        return f"\n[about {left_out:,} bytes left out]\n".join(texts)


def is_cut_by_client(output: str) -> bool:
    """Agent clients cut long output, with a remark or at about 30,000 characters."""
    return bool(_CLIENT_CUT.search(output)) or 29_000 <= len(output) <= 30_100


class Observed(NamedTuple):
    """A command and the two states of the workspace around it."""

    command: str
    directory: str
    before: Checkpoint
    after: Checkpoint
    started_at: str
    finished_at: str
    exit_code: int | None
    output: OutputBuffer
    witness: str
    conversation: str | None = None
    killed: bool = False
    unfinished: bool = False
    shown: tuple[str, ...] | None = None
    """For a transcript: the input files that it shows."""


class Settled(NamedTuple):
    checks: list[Check]
    written: set[str]
    """The reports and logs that they wrote in the workspace."""
    may_edit: bool


def record_reported(store: Store, run: Observed, secrets: Iterable[str] = ()) -> str:
    """Record a shell command as an agent's client reports it, and return the run's id.

    Both checkpoints have the default scope. An unfinished or status-less run settles nothing
    without a complete summary. `secrets` are masked beside those that the environment and the
    command show.
    """
    run = run._replace(directory=real_path(run.directory))
    command, directory, before, after, *_ = run
    environment = os.environ if run.shown is None else {}
    masker = Masker.for_command(command[:MAX_COMMAND_LENGTH], environment, secrets)
    if run.shown is not None:
        changed = inputs.changed(store, before, after)
        ended = run.exit_code, run.output.text(), run.output.is_cut, run.unfinished, bool(changed)
        settled = settle_shown(command, directory, after.root, run.shown, *ended)
        return _store(store, run, settled, changed, masker)
    project = project_at(store, after)

    def is_written(file: str) -> bool:
        if (path := project.inside(file)) is None:
            return False
        then, now = (manifest.entry_at(store, c.chain_id, c.seq, path) for c in (before, after))
        return now is not None and now != then

    return record(store, run, Plan(command, project, directory, environment), masker, is_written)


@memo.shared
def settle_shown(
    command: str,
    directory: str,
    root: str,
    files: tuple[str, ...],
    exit_code: int | None,
    output: str,
    is_cut: bool,
    unfinished: bool,
    has_changed: bool,
) -> Settled:
    """A transcript's run, which needs no ledger: the reports that it wrote are not shown."""
    project = Project(names.to_system(root), lambda: files)
    is_cut = is_cut or is_cut_by_client(output)
    ending = Ending(exit_code, output, project, False, unfinished, is_cut, has_changed)
    return _settle(Plan(command, project, directory, {}), ending, lambda _: False)


def project_at(store: Store, checkpoint: Checkpoint) -> Project:
    """The workspace, with that checkpoint's files. They are listed only if they are asked for."""
    return Project(names.to_system(checkpoint.root), lambda: inputs.files(store, checkpoint))


def record(
    store: Store, run: Observed, plan: Plan, masker: Masker, is_written: Callable[[str], bool]
) -> str:
    """Settle the checks of `plan` by what was seen of `run`, and store both.

    `is_written` says whether the run changed a file, without which a JUnit report does not count.
    """
    text = run.output.text()
    is_cut = run.output.is_cut or (run.witness != "wrapper" and is_cut_by_client(text))
    changed = inputs.changed(store, run.before, run.after)
    project = project_at(store, run.after)
    ending = Ending(run.exit_code, text, project, run.killed, run.unfinished, is_cut, bool(changed))
    return _store(store, run, _settle(plan, ending, is_written), changed, masker)


def _settle(plan: Plan, ending: Ending, is_written: Callable[[str], bool]) -> Settled:
    cases, report_files = _read_reports(plan, is_written)
    written = set(filter(None, map(plan.project.inside, report_files + plan.logs)))
    return Settled(results.settle(plan, ending, cases), written, plan.may_edit)


def _store(store: Store, run: Observed, found: Settled, changed: list[str], masker: Masker) -> str:
    settled = [_masked(check, masker) for check in _placed(found.checks, run)]
    own_files = _own_files(run, found, changed)
    run_id = clock.new_id("run")
    command = masker(run.command[: MAX_COMMAND_LENGTH + masking.CONTEXT])[:MAX_COMMAND_LENGTH]
    row = {
        "run_id": run_id,
        "reports": facts.canonical(own_files) if own_files else None,
        "command": storable(command),
        **_totals(settled),
        "checks": checks.to_json(settled),
    }
    with _writing_output(store, run, masker) as sha256:
        store.insert("runs", {**row, **_columns(store, run), "output_sha256": sha256})
        store.insert("test_results", *_case_rows(run_id, settled))
        entries.append(store, "run", run_id)
    return run_id


@contextmanager
def _writing_output(store: Store, run: Observed, masker: Masker) -> Iterator[str | None]:
    """A write that keeps the run's output, unless a transcript has it already."""
    if run.witness == "transcript":
        with store.write():
            yield None
        return
    with store.staging() as stage:
        blob = stage.add([run.output.text(masker).encode()])
        with kept.write_keeping(store, stage, [blob]):
            yield blob.sha256


def _read_reports(plan: Plan, is_written: Callable[[str], bool]) -> tuple[Reports, list[str]]:
    """The cases that each check reported during the run, and the files that hold them."""
    cases: dict[Planned, list[Case] | None] = {}
    files = []
    for planned in plan.checks:
        shared = sum(other.report == planned.report for other in plan.checks) > 1
        found = {f: junit.read(f) for f in junit.files_at(planned.report) if is_written(f)}
        files += [path for path, held in found.items() if held is not None]
        if found and not shared:
            every = [case for held in found.values() for case in held or ()]
            cases[planned] = None if None in found.values() else every
    return cases, files


def _own_files(run: Observed, found: Settled, changed: list[str]) -> list[str]:
    """What the checks wrote for themselves: reports, logs, lock files and built programs."""
    settled, written = found.checks, set(found.written)
    if settled and not (found.may_edit or run.unfinished or any(c.rewrites for c in settled)):
        written.update(path for path in changed if not suites.shapes_tests(path))
    is_own = (p for p in written if not (suites.language_of(p) or suites.is_configuration(p)))
    return sorted(is_own)[:MAX_OWN_FILES]


def _placed(settled: Sequence[Check], run: Observed) -> Iterator[Check]:
    """A check of git-ignored files is about other code, unless the same line built them."""
    ignores, has_built = run.after.git.ignores, False
    for check in settled:
        if not all(ignores(target.partition("::")[0]) for target in check.targets):
            yield check
        elif has_built and not ignores(check.folder):
            yield replace(check, targets=(check.folder,), filters=(*check.filters, *check.targets))
        else:
            yield replace(check, status="unsettled", why="ran in a git-ignored place")
        has_built |= check.kind == "build" and check.status == "passed"


def _masked(check: Check, masker: Masker) -> Check:
    def safe(text: str) -> str:
        return storable(masker(text)[:MAX_NAME_LENGTH])

    return replace(
        check,
        tool=safe(check.tool),
        spellings=tuple(map(safe, check.spellings)),
        targets=tuple(map(safe, check.targets)),
        filters=tuple(map(safe, masker.words(check.filters[:MAX_FILTERS]))),
        variant=tuple(map(safe, check.variant)),
        why=safe(check.why),
        cases=tuple(Case(safe(name), outcome) for name, outcome in check.cases),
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
