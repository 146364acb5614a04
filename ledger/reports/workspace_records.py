"""The records of audits, changes, checkpoints and runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ledger.claims import audits
from ledger.log import entries
from ledger.progress import Progress
from ledger.reports import risks
from ledger.reports.rows import Record, record, records, select
from ledger.reports.subject import Subject
from ledger.runs import checks
from ledger.store.connection import Store
from ledger.store.core import execute
from ledger.store.schema.runs import runs, test_results
from ledger.workspace import answers, checkpoints, contents, diff, overview
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.contents import FileDiff
from ledger.workspace.integrity import Replay

if TYPE_CHECKING:
    from ledger.models.workspaces import Change

_RUNS = select(
    runs,
    "run_id root command directory witness conversation started_at finished_at exit_code "
    "before_checkpoint after_checkpoint output_sha256 passed failed skipped checks",
).order_by(runs.c.seq.desc())
_TESTS = select(test_results, "name outcome").order_by(test_results.c.position)


def audit(store: Store, audit_id: str) -> Record:
    """An audit with the keys of the answer that its check gave."""
    entries.require_intact(store, "audit", audit_id)
    row = audits.find(store, audit_id)
    own = record(row, "audit_id", "kind", "audited_at", "origin", "conversation")
    if row["kind"] == "claims":
        before, after = (checkpoints.get(store, row[f"{e}_checkpoint"]) for e in ("from", "to"))
        if settings := risks.changed_settings(before.git, after.git):
            own["gitSettingsChanged"] = settings
        return own | dict(audits.claims_result(store, audit_id))
    found: Record = dict(audits.findings_of(store, audit_id).items())
    counts = {bucket: len(items) for bucket, items in found.items()}
    return {**own, **record(row, "source", "capture_id", "caveats"), "counts": counts, **found}


def weakened_tests(store: Store, audit: Record) -> Record:
    ends = [checkpoints.get(store, audit[end]) for end in ("checkpointId", "toCheckpointId")]
    files = risks.weakened_tests(store, diff.compare(store, *ends))
    return {"testsWeakened": files} if files else {}


class Changes:
    """What changed between an audit's two checkpoints, and what the audit made of each change."""

    def __init__(self, store: Store, audit: Record, withheld: str, progress: Progress) -> None:
        """`withheld` is the reason why this caller may not see contents, if there is one."""
        ends = [checkpoints.get(store, audit[end]) for end in ("checkpointId", "toCheckpointId")]
        replay = Replay(store)
        for end in ends:
            replay.manifest_at(end)
        self._store, self._withheld, self._progress = store, withheld, progress
        self._pair = diff.compare(store, *ends)
        self._statuses = _statuses(audit)
        self.ranked: list[Change] = overview.ranked(self._pair.changes.values())

    def status(self, path: str) -> str:
        """The bucket of the gravest finding that names `path`; else `covered` or `reported`."""
        return self._statuses.get(path, "reported")

    def diffs(self, paths: Sequence[str]) -> Iterator[FileDiff]:
        """One for each of `paths`, computed only when it is asked for."""
        if self._withheld:
            yield from (FileDiff(reason=self._withheld) for _ in paths)
            return
        for done, (_, found) in enumerate(contents.diffs(self._store, self._pair, paths)):
            self._progress("Comparing lines", done, len(paths))
            yield found


def _statuses(audit: Record) -> dict[str, str]:
    listed = [(bucket, item) for bucket in reversed(audits.BUCKETS) for item in audit[bucket]]
    covered = {path: "covered" for _, item in listed for path in item.get("covered", ())}
    return covered | {item["path"]: bucket for bucket, item in listed if "path" in item}


def checkpoint(store: Store, checkpoint_id: str) -> Record:
    """A checkpoint with the keys of the answer that taking it gave."""
    taken = checkpoints.get(store, checkpoint_id)
    occasion = {
        name: value
        for name in ("kind", "origin", "label", "conversation")
        if (value := getattr(taken, name)) is not None
    }
    return dict(answers.checkpoint_result(store, taken, hints=[])) | occasion


def files(store: Store, taken: Checkpoint) -> Iterator[Record]:
    """The files and symlinks that `fileCount` counts."""
    manifest = Replay(store).manifest_at(taken)
    for entry in (manifest[path] for path in sorted(manifest) if manifest[path].is_counted):
        fields = {
            "path": entry.path,
            "type": entry.type,
            "sha256": entry.sha256,
            "sizeBytes": entry.size_bytes,
            "executable": None if entry.executable is None else bool(entry.executable),
            "target": entry.target,
            "unseen": entry.unseen,
        }
        yield {name: value for name, value in fields.items() if value is not None}


def recorded_runs(store: Store, subject: Subject) -> Iterator[Record]:
    for run in records(store, "run", execute(store, _RUNS.where(subject.runs()))):
        tests = _TESTS.where(test_results.c.run_id == run["runId"])
        yield run | {
            "checks": [
                {"kind": check.kind, "tool": check.tool, "status": check.status}
                for check in checks.from_json(run["checks"])
            ],
            "tests": list(map(record, execute(store, tests))),
        }


def output(store: Store, run: Record) -> Record:
    if "outputSha256" not in run:
        return {"noOutput": "No output was recorded."}
    if (data := store.blobs.read(run["outputSha256"])) is None:
        return {"noOutput": "Its output is no longer kept."}
    return {"output": data.decode("utf-8", "replace")}
