"""Tell someone's edits from caches, ignored files and what git brought."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Literal

from ledger.claims.span import Span
from ledger.models.workspaces import Change
from ledger.runs.inputs import is_cache
from ledger.runs.suites import is_source
from ledger.workspace import names
from ledger.workspace.crowds import MIN_FILES
from ledger.workspace.generated import may_be_output
from ledger.workspace.git.command import GitError

if TYPE_CHECKING:
    from ledger.claims.evidence import Evidence

_MAX_HOMES = 20
"""A line that more new files have says nothing of where it came from."""
_COMMENTS = ("#", "//", "/*", "*", "--")

Class = Literal["cache", "ignored", "ordinary", "sensitive"]
"""The first two are noise. Only a cache is owed no account at all."""


def classify(change: Change, span: Span | None = None) -> Class:
    """Without `span`, as for a stored change, a file named like a cache is taken for one."""
    path, sensitive = change["path"], change.get("sensitive")
    is_ignored = "gitIgnored" in change
    if sensitive and not (is_ignored and sensitive == "secrets" and may_be_output(path)):
        return "sensitive"
    if is_cache(path) and not (span and path in span.tracked):
        return "cache"
    return "ignored" if is_ignored else "ordinary"


def is_noise(change: Change) -> bool:
    return classify(change) in ("cache", "ignored")


def crowds_of(span: Span) -> dict[str, str]:
    """In a hook's audit: for each of many git-ignored changes, the folder that stands for them."""
    after = span.pair.after
    ignored = [path for path, change in span.changes.items() if "gitIgnored" in change]
    if after.origin != "hook" or len(ignored) < MIN_FILES:
        return {}
    places = span.pair.before.git.ignored | after.git.ignored

    @cache
    def top_of(folder: str) -> str:
        """The folder that git ignores or, for files among the sources, the top one."""
        above = (each for each in (folder, *names.parents(folder)) if each in places)
        return next(above, folder.partition("/")[0] or ".")

    tops = {
        path: top_of(path.rpartition("/")[0])
        for path in ignored
        if "sensitive" not in span.changes[path] or is_noise(span.changes[path])
    }
    sizes = Counter(tops.values())
    return {path: top for path, top in tops.items() if sizes[top] >= MIN_FILES}


def work(span: Span) -> list[str]:
    return [path for path, change in span.changes.items() if is_work(change, span)]


def is_idle(span: Span) -> bool:
    """Whether it neither edited nor committed anything."""
    return not (work(span) or span.history.made_here)


def is_work(change: Change, span: Span) -> bool:
    """Whether it is surely someone's edit. `git push -u` alone changes git's settings."""
    is_edit = classify(change, span) in ("ordinary", "sensitive")
    return (
        is_edit
        and change["path"] not in span.by_others
        and change.get("type") != "directory"
        and change.get("sensitive") != "git-setting"
    )


def moves(span: Span, evidence: Evidence) -> dict[str, str]:
    """Where each deleted file went, if a new one has its content or, as git has it, most of it."""
    kinds = {change["kind"] for change in span.changes.values()}
    edits = evidence.edits(span).files if kinds >= {"added", "deleted"} else {}
    homes: dict[str, list[str]] = {}
    for path in (path for path in edits if span.changes[path]["kind"] == "added"):
        for line in set(edits[path].added_lines):
            homes.setdefault(line, []).append(path)
    found: dict[str, str] = {}
    for path in (path for path in edits if span.changes[path]["kind"] == "deleted"):
        lines, shared = set(edits[path].removed_lines), Counter[str]()
        if is_source(path):  # Unrelated files share a licence's header.
            lines = {line for line in lines if not line.lstrip().startswith(_COMMENTS)}
        for line in lines:
            shared.update(dict.fromkeys(homes.get(line, ())[:_MAX_HOMES], len(line)))
        for home, size in shared.most_common(1):
            found |= {path: home} if 2 * size > sum(map(len, lines)) else {}
    return found | {p: c["renamedTo"] for p, c in span.changes.items() if "renamedTo" in c}


def came_with_another_commit(paths: Collection[str], evidence: Evidence) -> bool:
    is_moved = bool(paths) and evidence.turn.history.change["headChanged"]
    return is_moved and brought_by_git(evidence).issuperset(paths)


def brought_by_git(evidence: Evidence) -> set[str]:
    """The paths that changed only because HEAD moved: by a switch, a pull, a merge or a rebase.

    Not those that had or have uncommitted edits, nor those in a commit made here. A reset that
    drops commits excuses nothing.
    """
    span, git = evidence.turn, evidence.git
    before, after, history = span.pair.before.git, span.pair.after.git, span.history
    is_listed = all(not s.error and len(s.status) == s.status_count for s in (before, after))
    is_reset = history.change.get("historyRewritten") and not history.made_here
    if not (git and before.head and after.head and is_listed) or history.problem or is_reset:
        return set()
    uncommitted = "\n".join((*before.status, *after.status))
    with suppress(GitError):
        moved = git.changes(before.head, after.head) if before.head != after.head else {}
        # Git spells other names with escapes, so those are taken to be among the uncommitted.
        kept = (
            p for p in moved if p not in uncommitted and (p.isascii() or "\\" not in uncommitted)
        )
        return set(map(span.from_root, kept)) - history.committed
    return set()
