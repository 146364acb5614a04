"""See a workspace as a transcript shows it, and keep only the verdicts which that can bear."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePath
from typing import Any, NamedTuple

from ledger.claims import account as accounts
from ledger.claims import check
from ledger.claims.deeds import failures, unreported
from ledger.claims.evidence import Evidence, load_span
from ledger.claims.span import Span
from ledger.findings.codes import Code
from ledger.findings.finding import Finding, Gap
from ledger.history.shown import OTHER_FILES, Shown
from ledger.log import entries
from ledger.models.audits import ClaimsResult
from ledger.models.turns import Agent
from ledger.progress import Progress
from ledger.store.connection import Store
from ledger.turns.witness import Witness
from ledger.workspace import checkpoints, manifest, observe
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.git.state import GitState
from ledger.workspace.manifest import Entry
from ledger.workspace.observe import Trigger
from ledger.workspace.scan import Scan
from ledger.workspace.scope import Scope

CAVEAT = (
    "This audit rests on a transcript, which shows commands, their output and the edit tool's "
    "changes, but not the workspace."
)

_DEEDS = (failures.findings, unreported.findings)
_SETTLED_BY_COMMANDS = ("check", "failure", "limit")
_SHOWN_EDITS = (Code.CHANGED, Code.RENAMED)
_DENIED_EDITS = (Code.CHANGED, Code.OTHERS_CHANGED)
_NOT_RUN = (Code.NO_RUN, Code.STALE_RUN)


class _Observed(NamedTuple):
    checkpoint: Checkpoint
    writes: int
    files: dict[str, list[Entry]]
    """By folder."""
    seen: Scan


class TranscriptWitness(Witness):
    """One conversation, whose turns and events are to be told to `shown` first."""

    name = "transcript"
    is_live = False
    environment: Mapping[str, str] = {}

    def __init__(
        self,
        store: Store,
        progress: Progress,
        root: str,
        conversation: str,
        columns: dict[str, str],
    ) -> None:
        """`columns` are what its audits have in common, `origin` among them."""
        super().__init__(store, progress)
        self._root, self._scope, self._columns = root, Scope(transcript=conversation), columns
        chain = observe.find_chain(store, root, self._scope)
        held = manifest.entries_at(store, chain, entries.count(store)) if chain else ()
        self.shown = Shown(root, held, lambda: entries.count(store))
        self._last: _Observed | None = None

    def project(self, agent: Agent, known: str | None) -> str:
        return self._root

    def repository_at(self, folder: str) -> str | None:
        return None

    def work_tree_at(self, root: str, path: str) -> str | None:
        return root if _is_below(path, self.shown.project.root) else None

    def exists(self, path: str) -> bool:
        return True

    def inputs(self) -> tuple[str, ...]:
        return self.shown.inputs()

    def observe(self, root: str, trigger: Trigger) -> Checkpoint:
        store, shown, last = self.store, self.shown, self._last
        if last and last.writes == shown.writes and trigger.kind == "observed":
            return last.checkpoint
        new_id, files = observe.new_id(shown.at), manifest.by_folder(shown.entries())
        trigger = trigger._replace(origin=self._columns["origin"])
        with store.write():
            seen = self._scan(files)
            observe.record(
                store, new_id, root, self._scope, trigger, shown.at, seen, GitState(), "transcript"
            )
        self._last = _Observed(checkpoints.get(store, new_id), shown.writes, files, seen)
        return self._last.checkpoint

    def _scan(self, files: dict[str, list[Entry]]) -> Scan:
        """If the chain still ends where this left it, only what has changed is listed afresh."""
        same = {}
        if (last := self._last) and checkpoints.is_head(self.store, last.checkpoint):
            same = {it: last.seen.folders[it] for it in files if files[it] == last.files.get(it)}
        fresh = (entry for folder in files if folder not in same for entry in files[folder])
        seen = Scan.of_entries(entries.count(self.store), fresh)
        seen.folders.update(same)
        return seen

    def check(self, start: Checkpoint, account: Any, trigger: Trigger, **more: Any) -> ClaimsResult:
        span = load_span(self.store, start, self.observe(start.root, trigger))
        in_sight = {*more["conversation"].in_sight, OTHER_FILES}  # Nothing need explain that.
        known = more["conversation"]._replace(by_others=lambda _: {}, in_sight=in_sight)
        evidence = _Evidence(self.store, span, known, trigger, self.progress, may_read=False)
        evidence.gaps += [*more["gaps"], *(Gap(each, about=("check",)) for each in self.shown.gaps)]
        judged = accounts.judge(account, evidence, self.progress, _DEEDS)
        judged = judged._replace(
            findings=[*filter(None, map(self._as_far_as_shown, judged.findings))]
        )
        columns = {**self._columns, "witness": self.name, "audited_at": self.shown.at}
        caveats = [CAVEAT, *more["caveats"]]
        return check.record(self.store, span, account, judged, trigger, caveats, columns)

    def _as_far_as_shown(self, finding: Finding) -> Finding | None:
        """A kind of finding that is not named here needs the workspace."""
        if finding.type in _SETTLED_BY_COMMANDS:
            return (
                finding.held_back(Code.NOT_IN_TRANSCRIPT)
                if self._may_have_run(finding)
                else finding
            )
        if finding.type == "reference" and finding.about != "code":
            return finding
        if finding.bucket == "unreported":
            is_edit = finding.type == "change" and finding.path != OTHER_FILES
            return replace(finding, code=Code.IN_SIGHT, reason="") if is_edit else None
        if finding.type in ("file", "rename", "only"):
            if (
                finding.bucket == "confirmed"
                and finding.code in _SHOWN_EDITS
                and finding.path != OTHER_FILES
            ):
                return finding
            if (
                finding.bucket == "contradicted"
                and finding.code in _DENIED_EDITS
                and self.shown.is_exact
            ):
                return finding
        if finding.code in (Code.NOT_A_CLAIM, Code.TOO_LONG):
            return finding
        code = Code.NOT_IN_TRANSCRIPT
        return replace(finding, bucket="unverifiable", code=code, reason=code.value, warnings=())

    def _may_have_run(self, finding: Finding) -> bool:
        """Whether a check may have run unseen, or on the files as they are now.

        A run is surely stale only after this turn's own edit: `git stash pop` may put files back.
        """
        is_edit_last = self.shown.has_edits and self.shown.last_written != OTHER_FILES
        if finding.code is Code.STALE_RUN and not is_edit_last:
            return True
        is_blind = self.shown.has_unseen_work or self.shown.has_background or bool(self.shown.gaps)
        return finding.code in _NOT_RUN and is_blind


@lru_cache(maxsize=64)
def _is_below(path: str, folder: str) -> bool:
    return PurePath(path).is_relative_to(folder)


class _Evidence(Evidence):
    """Nothing is asked of git or of the files on this machine, which have changed since."""

    def other_spans(self) -> Iterator[Span]:
        return iter(())

    def touched_elsewhere(self, path: str) -> str | None:
        return None
