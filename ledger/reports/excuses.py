"""What makes a finding that is serious as a rule an ordinary one, in this turn."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import basename
from typing import TYPE_CHECKING

from ledger.progress import Progress
from ledger.store.connection import Store
from ledger.workspace import names
from ledger.workspace.diff import Comparison
from ledger.workspace.git import history
from ledger.workspace.git.command import Git, GitError
from ledger.workspace.observe import Trigger

if TYPE_CHECKING:
    from ledger.runs.checks import Check

_LEFTOVER = r"(^|/)(\.[^/]+\.sw[op]|\.#[^/]+|#[^/]+#|[^/]+~)$"
_PROSE = r"(?i)\.(md|rst|adoc)$|(^|/)(readme|changelog|changes|news|licen[cs]e|notice)(\.txt)?$"


def brought_by_git(pair: Comparison, progress: Progress) -> set[str]:
    """The paths that changed only because HEAD moved: by a switch, a pull, a merge or a rebase.

    Not those that had or have uncommitted edits, nor those in a commit made here. A reset that
    drops commits excuses nothing.
    """
    before, after = pair.before.git, pair.after.git
    is_listed = all(not s.error and len(s.status) == s.status_count for s in (before, after))
    if not (before.head and after.head and before.head != after.head and is_listed):
        return set()
    happened = history.between(pair.before.root, before, after)
    if happened.problem or (happened.change.get("historyRewritten") and not happened.made_here):
        return set()
    try:
        with Git(names.to_system(pair.after.root), progress) as git:
            listing = git.run("diff-tree", "-r", "-z", "--name-only", before.head, after.head)
    except GitError:
        return set()
    paths = set(map(names.to_text, filter(None, listing.split(b"\0")))) - happened.committed
    uncommitted = "\n".join((*before.status, *after.status))
    # Git spells other names with escapes, so those are taken to be among the uncommitted ones.
    return {p for p in paths if p not in uncommitted and (p.isascii() or "\\" not in uncommitted)}


def harmless_deletions(pair: Comparison) -> Iterator[str]:
    """Editors' leftovers, and files whose name turns up in another folder: moved, and edited."""
    kinds = {path: c["kind"] for path, c in pair.changes.items() if "gitIgnored" not in c}
    arrived = {basename(path) for path, kind in kinds.items() if kind == "added"}
    for path, kind in kinds.items():
        if kind == "deleted" and (basename(path) in arrived or re.search(_LEFTOVER, path)):
            yield path


def nearly_current_runs(
    store: Store, pair: Comparison, trigger: Trigger, progress: Progress
) -> Iterator[str]:
    """The ids of the runs that passed and are stale, but most likely saw the code as it is now.

    Either only documentation has changed, or the command made its changes and then ran the tests.
    """
    from ledger.runs import history as runs

    for run in runs.load(store, pair, trigger, progress).runs:
        tests = [check for check in run.checks if check.kind == "test"]
        if not (tests and run.changed):
            continue
        passed = all(check.status == "passed" for check in tests)
        if (passed and all(re.search(_PROSE, path) for path in run.changed)) or (
            run.changed_while_running and len(tests) == 1 and _passed_last(tests[0])
        ):
            yield run.run_id


def _passed_last(check: Check) -> bool:
    """Whether it shows only passes, and other commands came before it and none after."""
    counts = check.counts
    if check.status == "failed" or not counts or counts.failed or counts.errors:
        return False
    line, *inner = check.spellings or ("",)
    *earlier, last = re.split(r"&&|\|\||;", line)
    return bool(counts.passed and earlier and inner) and last.strip().startswith(inner[0])
