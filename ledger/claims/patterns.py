"""Judge a claim of a directory or a glob."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from ledger.claims.path_lookup import Target
from ledger.claims.record import AGREES, Record, Verdict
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
    if doubt := target.reason or _deeper(target, record) or _blind_spot(base, matches, record):
        return Verdict("unverifiable", {"path": path, "reason": doubt})
    where = "under it" if target.sort == "folder" else "that it matches"
    how = f"was {target.kind}" if target.kind else "changed"
    return Verdict("contradicted", {"path": path, "reason": f"Nothing {where} {how}."})


def _deeper(target: Target, record: Record) -> str:
    """`auth/*.py` may be short for `src/auth/*.py`."""
    top, slash, _ = target.path.partition("/")
    if target.sort != "glob" or not top or not slash or record.is_folder(top):
        return ""
    near = changes_under(target._replace(path=f"**/{target.path}"), record)
    return f"It may mean {some([change['path'] for change in near])}." if near else ""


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
