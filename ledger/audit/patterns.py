"""Judge a claim of a directory or a glob."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from ledger.audit.path_lookup import Target
from ledger.audit.record import AGREES, Record, Verdict, fold
from ledger.workspace import names
from ledger.workspace.caveats import some
from ledger.workspace.scope import compile_patterns

if TYPE_CHECKING:
    from ledger.models.workspaces import Change


def changes_under(target: Target, record: Record) -> list[Change]:
    """Every change that a `folder` or `glob` target matches."""
    _, matches = _matcher(target, record)
    return [change for path, change in record.changes.items() if matches(path)]


def judge(target: Target, record: Record) -> Verdict:
    """Confirmed if anything that it matches changed. `covered` lists what that accounts for."""
    base, matches = _matcher(target, record)
    path = target.path.lstrip("/")
    changed = changes_under(target, record)
    if any(not target.kind or change["kind"] in AGREES[target.kind] for change in changed):
        is_gone = bool(base) and base not in record.after
        covered = [
            change["path"]
            for change in changed
            if "sensitive" not in change and (change["kind"] != "deleted" or is_gone)
        ]
        kinds = {change["kind"] for change in changed}
        kind = changed[0]["kind"] if len(kinds) == 1 else "modified"
        return Verdict("confirmed", {"path": path, "kind": kind, "covered": covered})
    if target.kind in (None, "modified") and any(map(matches, _bumped(record))):
        return Verdict("confirmed", {"path": path, "kind": "modified", "covered": []})
    doubt = (
        target.reason or _near_miss(target, matches, record) or _blind_spot(base, matches, record)
    )
    if doubt:
        return Verdict("unverifiable", {"path": path, "reason": doubt})
    where = "under it" if target.sort == "folder" else "that it matches"
    how = f"was {target.kind}" if target.kind else "changed"
    return Verdict("contradicted", {"path": path, "reason": f"Nothing {where} {how}."})


def _bumped(record: Record) -> list[str]:
    """Submodules and nested repositories that point at another commit, whatever their files say."""
    before, after = record.pair.before.git.nested, record.pair.after.git.nested
    moved = [path for path, head in after.items() if before.get(path, head) != head]
    # One that is not checked out is an empty folder, which only a bump puts into a commit.
    committed = filter(None, map(record.after.get, record.history.committed))
    return moved + [e.path for e in committed if e.type == "directory" and e.size_bytes == 0]


def _near_miss(target: Target, matches: Callable[[str], bool], record: Record) -> str:
    """`Auth/*.py` may be meant for `src/auth/*.py`."""
    if target.sort != "glob":
        return ""
    top = target.path.partition("/")[0]
    glob = target.path if not top or record.is_folder(top) else f"**/{target.path}"
    _, resembles = _matcher(target._replace(path=fold(glob)), record)
    near = [path for path in record.changes if resembles(fold(path)) and not matches(path)]
    return f"It may mean {some(near)}." if near else ""


def _matcher(target: Target, record: Record) -> tuple[str, Callable[[str], bool]]:
    """The deepest folder that holds all that the target can match, and a test of paths."""
    if target.sort == "folder":
        return target.path, lambda path: names.is_within(path, target.path)
    # A recorded folder is literal even if it has brackets, as in `app/[id]/*.tsx`.
    glob = target.path.lstrip("/")
    base = next(folder for folder in names.parents(glob) if not folder or record.is_folder(folder))
    literal = re.sub(r"[\\*?\[\]]", r"\\\g<0>", base)
    anchor = "/" if "/" in target.path else "**/"
    try:
        return base, compile_patterns([anchor + literal + glob[len(base) :]])
    except ValueError:
        return base, glob.__eq__


def _blind_spot(base: str, matches: Callable[[str], bool], record: Record) -> str:
    """Why "nothing changed there" cannot be said, if it cannot."""
    doubtful = {
        entry.path
        for entry in (*record.before.values(), *record.after.values())
        if (entry.unseen and entry.type != "directory") or record.may_have_changed_unrecorded(entry)
        if matches(entry.path)
    }
    doubtful |= set(filter(matches, record.pair.unknown))
    for folder in record.hidden_folders:
        inside = names.is_within(folder.path, base) and folder.path.rpartition("/")[2] != ".git"
        if inside or (folder.unseen != "ignored" and names.is_within(base, folder.path)):
            doubtful.add(f"{folder.path or '.'}/")
    if not doubtful:
        return ""
    return f"No change was seen there, but these were not looked at: {some(sorted(doubtful))}."
