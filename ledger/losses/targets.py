"""Choose what a restore is to put back: from an audit, or from the restore before."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from ledger.errors import LedgerError, quoted
from ledger.escaping import storable
from ledger.findings.codes import Code
from ledger.log import entries
from ledger.losses.disk import is_gits
from ledger.losses.steps import last_restore
from ledger.models.workspaces import Change, RestoreCommand
from ledger.progress import quiet
from ledger.store.connection import Store
from ledger.system.folders import real_path
from ledger.workspace import checkpoints, diff, generated, manifest, names
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.git.command import GitError
from ledger.workspace.git.history import Queries
from ledger.workspace.git.locate import locate
from ledger.workspace.integrity import Replay
from ledger.workspace.manifest import Entry

# Only a scan saw files that can be put back: `check --base` and transcripts did not.
_AUDITS = (
    "SELECT audit_id, a.root, from_checkpoint, to_checkpoint, t.seq FROM audits a"
    " JOIN checkpoints t ON t.checkpoint_id = to_checkpoint"
    " WHERE t.observed_by IN ('watcher', 'scan', 'rehash')"
)
_UNMENTIONED = {Code.UNMENTIONED_DELETION.name, Code.UNMENTIONED_SECRETS.name}
_NOT_THE_TURNS = {Code.ANOTHER_CONVERSATION.name, Code.RESTORED.name}


class Target(NamedTuple):
    path: str
    goal: Entry | None
    """What is to come back. None if the path is to go."""
    left: Entry | None
    """What the turn left there. Whatever differs from this is a later edit."""
    reset_from: Checkpoint | None = None
    """Set if the turn took it back to that checkpoint's commit, and may have worked on that."""


class Targets(NamedTuple):
    root: str
    files: list[Target]
    seen_in: Sequence[Checkpoint]
    """Both ends of the audit. For an undo there are none, if that has been erased."""
    audit_id: str | None = None
    commands: Sequence[RestoreCommand] = ()


def find_audit(store: Store, audit_id: str | None, folder: str) -> sqlite3.Row:
    """That audit, or else the newest of the nearest workspace around `folder`.

    Raises:
        LedgerError: AUDIT_NOT_FOUND or LEDGER_TAMPERED.
    """
    around = _around(folder)
    column, values = ("audit_id", [storable(audit_id).lower()]) if audit_id else ("t.root", around)
    query = f"{_AUDITS} AND {column} = ? ORDER BY t.seq DESC, a.rowid DESC"
    for value in values:
        row: sqlite3.Row | None = store.db.execute(query, (value,)).fetchone()
        if row:
            entries.require_intact(store, "audit", row["audit_id"])
            return row
    if audit_id:
        problem = f"{quoted(audit_id)} is no audit of a workspace's files. Give the id from the "
        raise LedgerError("AUDIT_NOT_FOUND", f"{problem}notice, or none for the newest.")
    raise LedgerError(
        "AUDIT_NOT_FOUND",
        f"There is no audit of {quoted(folder)}. Run this in the project's folder, or name an "
        "audit. To audit what changed since a checkpoint, run `evidence-ledger check`.",
    )


def _around(folder: str) -> list[str]:
    return [names.from_system(each) for each in Path(names.to_system(folder), "_").parents]


def unaudited_turn(
    store: Store, folder: str, look: Callable[[Checkpoint], Checkpoint]
) -> Checkpoint | None:
    """The baseline of the newest turn that has no audit and has changed something.

    `look` observes a checkpoint's workspace as it is now.
    """
    for root in _around(folder):
        query = f"{_AUDITS} AND t.root = ? ORDER BY t.seq DESC"
        audit = store.db.execute(query, (root,)).fetchone()
        rows = store.db.execute(
            "SELECT checkpoint_id FROM checkpoints WHERE root = ? AND kind = 'turn' AND seq > ?"
            " AND observed_by IS NOT 'transcript' ORDER BY seq DESC",
            (root, audit["seq"] if audit else -1),
        ).fetchall()
        now = None
        for start in (checkpoints.get(store, checkpoint_id) for (checkpoint_id,) in rows):
            now = now or look(start)
            if _holdings(start) != _holdings(now):
                return start
        if audit or rows:
            break
    return None


def _holdings(at: Checkpoint) -> object:
    return at.state_digest, at.git.branches, at.git.stash


def path_from_root(path: str, folder: str, root: str) -> str:
    """A path that was given in `folder`. Outside the workspace, a relative one starts at its root.

    Raises:
        LedgerError: INVALID_ARGUMENT.
    """
    top, here = Path(names.to_system(root)), Path(names.to_system(folder))
    full = Path(os.path.normpath((here if here.is_relative_to(top) else top) / path))
    # The path itself may be a link. Only the way to the workspace is followed.
    for place in reversed((full, *full.parents)) if "\0" not in path else ():
        if Path(real_path(place)) == top:
            return names.from_system("/".join(full.relative_to(place).parts))
    raise LedgerError(
        "INVALID_ARGUMENT", f"{quoted(path)} is outside {quoted(root)}. Name a path in it."
    )


def of_audit(store: Store, audit: sqlite3.Row, paths: Sequence[str], everything: bool) -> Targets:
    """`paths` are from the root. Raises INVALID_ARGUMENT if the turn did not change one."""
    checkpoint = cache(partial(checkpoints.get, store))
    ends = [checkpoint(audit[end]) for end in ("from_checkpoint", "to_checkpoint")]
    with store.read():
        pair, replay = diff.compare(store, *ends), Replay(store)
        before, after = map(replay.manifest_at, ends)
    query = "SELECT path, kind, code, reason, detail FROM findings WHERE audit_id = ?"
    rows = store.db.execute(query, (audit["audit_id"],))
    found = [{**json.loads(row["detail"] or "{}"), **row} for row in rows]
    lost = _lost(found)
    if everything or paths:
        others = {each["path"] for each in found if each["code"] in _NOT_THE_TURNS}
        changes = (c for path, c in pair.changes.items() if path not in others or path in paths)
        chosen = [*_worth_restoring(changes, paths, everything), *pair.unknown]
        chosen += (each["path"] for each in found if "since" in each)
        chosen = _named(chosen, paths) if paths else chosen
    else:
        chosen = [each["path"] for each in lost if each["path"]]
    chosen = [p for p in chosen if not any(map(_is_a_crowd, pair.sides.get(p, ())))]
    files = {path: Target(path, before.get(path), after.get(path)) for path in chosen}
    for loss in (each for each in found if "how" in each and each["path"] in files):
        path, since = loss["path"], checkpoint(loss.get("since", ends[0].checkpoint_id))
        goal = manifest.entry_at(store, since.chain_id, since.seq, path)
        is_reset = loss["how"] == "reset" and not everything
        files[path] = Target(path, goal, after.get(path), since if is_reset else None)
    for path in (path for path in chosen if not files[path].goal):
        if any(_is_a_crowd(before.get(folder)) for folder in names.parents(path)):
            files[path] = files[path]._replace(goal=Entry(path, "file", unseen="crowd"))
    # The folders that only the turn's new files needed go with them.
    new = (path for path in chosen if not files[path].goal)
    for folder in names.all_parents(new):
        if folder not in before:
            files[folder] = Target(folder, None, after.get(folder))
    commands = [
        RestoreCommand(reason=each["reason"], command=each.get("remedy", ""))
        for each in (() if paths else found if everything else lost)
        if "how" in each and not each["path"]
        if not _is_back(audit["root"], each.get("commit", ""), each["how"])
    ]
    ends += map(checkpoint, {each["since"] for each in found if "since" in each})
    return Targets(audit["root"], list(files.values()), ends, audit["audit_id"], commands)


def _is_a_crowd(entry: Entry | None) -> bool:
    """Whether it stands for files of which nothing more is known, not even that they were there."""
    return bool(entry and entry.unseen == "crowd")


def _lost(findings: list[dict[str, str]]) -> list[dict[str, str]]:
    """What went without mention or, if nothing did, what the message admits to discarding."""
    return [
        each
        for each in findings
        if each["code"] == Code.WORK_LOST.name
        or (each["code"] in _UNMENTIONED and each["kind"] == "deleted")
    ] or [f for f in findings if f["code"] == Code.LOSS_OWNED.name and f["how"] != "deleted"]


def _worth_restoring(
    changes: Iterator[Change], paths: Sequence[str], everything: bool
) -> Iterator[str]:
    """What a tool made is left as it is, unless it is named. Only `--all` removes new files."""
    for change in changes:
        path = change["path"]
        is_output = "gitIgnored" in change and generated.can_be_made_again(path, is_ignored=True)
        is_a_tools = is_output or generated.is_named_like_a_cache(path) or is_gits(path)
        if (path in paths or not is_a_tools) and (everything or change["kind"] != "added"):
            yield path


def _named(changed: list[str], paths: Sequence[str]) -> list[str]:
    for path in paths:
        if not any(names.is_within(each, path) for each in changed):
            raise LedgerError(
                "INVALID_ARGUMENT",
                f"That turn did not edit or delete {quoted(path or '.')}. Check the path, or name "
                "the audit of the turn that did. Only --all removes a new file.",
            )
    return [each for each in changed if names.is_within_any(each, frozenset(paths))]


def _is_back(root: str, commit: str, how: str) -> bool:
    """Whether the person has run the command already, so that a ref holds the commit again."""
    repository = locate(names.to_system(root))
    if not (repository and commit):
        return False
    with suppress(GitError):
        git = Queries(repository.top, quiet)
        if how == "push":
            return commit in git.remote_branches.values()
        return commit in git.stashes or commit in git.local_branches()
    return False


def of_last_restore(store: Store, folder: str) -> Targets:
    """In the nearest workspace around `folder`. Raises INVALID_ARGUMENT if there has been none."""
    query = (
        "SELECT 1 FROM restores WHERE root = :at UNION ALL SELECT 1 FROM audits WHERE root = :at"
    )
    known = (at for at in _around(folder) if store.db.execute(query, {"at": at}).fetchone())
    root = next(known, folder)
    steps, audit_id = last_restore(store, root)
    if not steps:
        raise LedgerError(
            "INVALID_ARGUMENT",
            f"Nothing has been restored in {quoted(root)}. Run this in the folder that was.",
        )
    files = [Target(step.path, step.was, step.became) for step in steps]
    query = "SELECT from_checkpoint, to_checkpoint FROM audits WHERE audit_id = ?"
    ends = store.db.execute(query, (audit_id,)).fetchone() or ()
    return Targets(root, files, [checkpoints.get(store, end) for end in ends])


def hints(store: Store, audit: sqlite3.Row) -> Iterator[str]:
    """Where else to look, when an audit has nothing to put back."""
    root, seq = audit["root"], audit["seq"]
    earlier = store.db.execute(
        f"{_AUDITS} AND t.root = ? AND t.seq < ? AND EXISTS (SELECT 1 FROM findings f"
        " WHERE f.audit_id = a.audit_id AND code IN (?, ?)) ORDER BY t.seq DESC",
        (root, seq, Code.WORK_LOST.name, Code.UNMENTIONED_DELETION.name),
    ).fetchone()
    if earlier:
        yield f"An earlier turn lost something: evidence-ledger restore {earlier['audit_id']}"
    query = "SELECT 1 FROM checkpoints WHERE root = ? AND kind = 'requested' AND seq > ?"
    if store.db.execute(query, (root, seq)).fetchone():
        yield "The last checkpoint has no audit. To go by that, run `evidence-ledger check` first."
    yield "To take back something else that the turn did, name its path, or pass --all."
