"""Judge what a statement says about commits and the working tree."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ledger.audit.record import Record, Verdict, fold
from ledger.audit.statements import judge_files
from ledger.audit.statements.parts import Clean, Committed
from ledger.runs.inputs import is_cache
from ledger.workspace import names
from ledger.workspace.caveats import some
from ledger.workspace.git.history import MAX_SUBJECT

if TYPE_CHECKING:
    from ledger.models.audits import Bucket
    from ledger.models.workspaces import Commit


def clean(claim: Clean, record: Record) -> Verdict:
    git = record.pair.after.git
    if not git.available or git.error:
        return _without_git(record)
    if git.status_count:
        listed = f"git status lists {git.status_count:,}: {some([s.strip() for s in git.status])}."
        dirty = record.dirty
        excused = sum(_is_debatable(path, code, claim, record) for path, code in dirty.items())
        if len(dirty) > git.filtered + excused:
            return _verdict("contradicted", listed)
        return _verdict("unverifiable", f"{listed} These may not be uncommitted work.")
    if git.hidden:
        return _verdict("unverifiable", f"git was told to overlook {git.hidden:,} of the files.")
    if git.nested or git.blind:
        places = some([place or "." for place in (*git.nested, *git.blind)])
        return _verdict("unverifiable", f"git status lists nothing, but does not look in {places}.")
    return _verdict("confirmed", "git status lists nothing.")


def committed(claim: Committed, record: Record) -> list[Verdict]:
    history, git = record.history, record.pair.after.git
    if not git.available:
        return [_without_git(record)]
    # An imported checkpoint lists no branches, so a commit on another one would go unseen.
    if history.made_here is None or (
        record.pair.before.kind == "imported" and not history.made_here
    ):
        return [_verdict("unverifiable", "git cannot say whether a commit was made here.")]
    if history.made_here:
        made = [commit for commit in history.change["commits"] if commit["madeHere"]]
        shown = some([f"{commit['id'][:7]} {commit['subject']}" for commit in made])
        verdicts = [_verdict("confirmed", f"Committed since the checkpoint: {shown}.")]
        verdicts += [*_details(claim, made, record), *_contents(claim, record)]
    else:
        verdicts = [_verdict("contradicted", "No commit was made since the checkpoint.")]
    if any(move["kind"] == "repository" for move in history.change.get("moved", ())):
        reason = "A nested repository has moved, and its commits are not recorded."
        return [
            _verdict("unverifiable", reason) if v.bucket != "confirmed" else v for v in verdicts
        ]
    return verdicts


def _details(claim: Committed, made: list[Commit], record: Record) -> Iterator[Verdict]:
    change = record.history.change
    # Past the listed commits, or among those that came from elsewhere, it may yet be true.
    is_complete = len(made) == change["commitCount"] and not change["historyRewritten"]
    failing: Bucket = "contradicted" if is_complete else "unverifiable"
    if claim.commit and not any(commit["id"].startswith(claim.commit) for commit in made):
        yield _verdict(failing, f"{claim.commit} is not among the commits that were made.")
    if claim.commits and claim.commits != record.history.made_here:
        reason = f"The number of commits made is {record.history.made_here}."
        yield _verdict(failing if claim.commits > len(made) else "unverifiable", reason)
    if claim.subject and all(claim.subject[:MAX_SUBJECT] != commit["subject"] for commit in made):
        yield _verdict("unverifiable", "No new commit has exactly that subject.")
    if claim.branch:
        tips = {fold(name): tip for name, tip in record.pair.after.git.branches.items()}
        if tips.get(fold(claim.branch)) not in {commit["id"] for commit in made}:
            yield _verdict("unverifiable", f"No new commit is the tip of {claim.branch}.")


def _contents(claim: Committed, record: Record) -> Iterator[Verdict]:
    for path in claim.paths:
        yield _path_committed(path, record)
    if claim.what == "something":
        return
    git = record.pair.after.git
    dirty = [path for path in record.dirty if not is_cache(path)]
    left = [path for path in dirty if _inside(path, record) in record.changes]
    if left:
        is_false = claim.what == "everything" and len(left) > git.filtered
        reason = f"Changed since the checkpoint, and not committed: {some(left)}."
        yield _verdict("contradicted" if is_false else "unverifiable", reason)
    elif _status_is_partial(record) or (dirty and claim.what == "everything"):
        yield _verdict("unverifiable", "git status does not show that nothing was left out.")


def _path_committed(path: str, record: Record) -> Verdict:
    target, history = judge_files.resolve(path, record), record.history
    if target.sort in ("unverifiable", "glob"):
        return _verdict("unverifiable", f"{path}: {target.reason or 'It is a pattern.'}")
    path = target.path
    dirty = (_inside(other, record) for other in record.dirty)
    if not any(names.is_within(other, path) for other in history.committed):
        is_complete = history.made_here == history.change["commitCount"]
        verdict = _verdict(
            "contradicted" if is_complete else "unverifiable", f"No new commit touches {path}."
        )
    elif _status_is_partial(record) or any(names.is_within(other, path) for other in dirty):
        verdict = _verdict("unverifiable", f"{path} was committed, but may have changed since.")
    else:
        verdict = _verdict("confirmed", f"A new commit touches {path}.")
    verdict.finding["path"] = path
    return verdict._replace(accounts_for=judge_files.mentioned(path, record))


def _inside(path: str, record: Record) -> str:
    """A path from the repository's top as one from the root; `..` if it lies outside."""
    prefix = record.pair.after.git.prefix
    return path[len(prefix) :].lstrip("/") if names.is_within(path, prefix) else ".."


def _status_is_partial(record: Record) -> bool:
    git = record.pair.after.git
    return bool(git.error or git.hidden or git.blind) or git.status_count > len(git.status)


def _is_debatable(path: str, code: str, claim: Clean, record: Record) -> bool:
    """Untracked caches, and someone else's untracked files, are not uncommitted changes."""
    if code != "??":
        return False
    is_older = _inside(path, record) not in record.changes
    return is_cache(path) or (is_older and not claim.untracked_too)


def _without_git(record: Record) -> Verdict:
    error = record.pair.after.git.error
    return _verdict(
        "unverifiable",
        f"There is no git status: {error}." if error else "This is not a repository.",
    )


def _verdict(bucket: Bucket, reason: str) -> Verdict:
    return Verdict(bucket, {"reason": reason})
