"""Say whether a file, a folder or a glob changed. Every claim about a path rests on this."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ledger import memo
from ledger.claims import changes, path_lookup
from ledger.claims.path_lookup import Target
from ledger.claims.span import AGREES, Span
from ledger.escaping import some
from ledger.findings.codes import Code
from ledger.findings.finding import Finding
from ledger.models.workspaces import Change
from ledger.runs.inputs import is_cache
from ledger.workspace import names
from ledger.workspace.names import fold
from ledger.workspace.scope import compile_patterns


def judge(claim: str, span: Span) -> list[Finding]:
    """A verdict for each path in one of `claimedPaths`: `a -> b` and `{a,b}` name several."""
    found = [(target, _judge_claimed(target, span)) for target in as_listed(claim, span)]
    # `*.{ts,tsx}` is one glob, and one match bears it out.
    matched = any(t.sort == "glob" and verdict.bucket == "confirmed" for t, verdict in found)
    kept = (v for t, v in found if not matched or t.sort != "glob" or v.bucket == "confirmed")
    # A path that is settled as it was given needs no `claim` beside it.
    return [
        replace(v, type="file", claim=claim * (v.bucket == "unverifiable" or v.path != claim))
        for v in kept
    ]


def as_listed(claim: str, span: Span) -> list[Target]:
    whole = path_lookup.resolve(claim, span)
    if whole.sort in ("entry", "folder") or span.entry(whole.path or claim):
        return [whole]
    for spelling in path_lookup.spellings(claim):
        sides = path_lookup.rename_sides(spelling.text)
        if sides and not _is_wrapped(spelling.text):
            old, new = (path_lookup.resolve(side, span) for side in sides)
            if old.path in span.changes and span.changes[old.path]["kind"] == "modified":
                reason = "It changed but is still there. It may have been moved and written anew."
                return [Target("unverifiable", old.path, reason), new._replace(kind="modified")]
            return [old._replace(kind="deleted"), new._replace(kind="modified")]
    expanded = path_lookup.brace_expansion(claim)
    return [path_lookup.resolve(path, span) for path in expanded] if expanded[1:] else [whole]


def all_meant(path: str, span: Span) -> list[Target]:
    return [meant(each, span) for each in path_lookup.brace_expansion(path)]


@memo.shared
def meant(path: str, span: Span) -> Target:
    """In prose, a path is often given from a subfolder: the one changed file that fits is meant."""
    target = path_lookup.resolve(path, span)
    if target.path in span.changes:
        return target
    tail, fitting = _ending_in(path, span)
    if target.sort == "glob":  # Brackets may be part of a name, as in `[id]/page.tsx`.
        if not fitting:
            return target
        target = Target("unverifiable", reason=target.reason)
    if target.sort == "folder":
        if set(fitting) - {target.path} and not changes_at(target, span):
            return Target("unverifiable", reason=f"It may mean {some(sorted(fitting))}.")
        return target
    if "." not in tail:  # "The README" is README.md.
        fitting += [p for p in span.changes if f"/{fold(p)}".rpartition(".")[0].endswith(tail)]
        if target.sort == "absent" and not fitting:
            stems = (p for p in span.after if f"/{fold(p)}".rpartition(".")[0] == tail)
            target = next((Target("entry", p) for p in stems), target)
    edited = [p for p in fitting if p in span.changes and changes.is_work(span.changes[p], span)]
    if edited and (target.sort == "entry" or edited[1:]):
        reason = f"It may mean {some(sorted(edited))}. Give the path from the root."
        return Target("unverifiable", reason=reason)
    if edited or (len(fitting) == 1 and "/" in tail[1:] and target.sort == "unverifiable"):
        return path_lookup.resolve("./" + (edited or fitting)[0], span)
    if target.sort == "unverifiable" and fitting[1:] and not any(map(span.is_folder, fitting)):
        # Whichever of them is meant, it did not change.
        return path_lookup.resolve("./" + min(fitting, key=len), span)
    return target


def _ending_in(path: str, span: Span) -> tuple[str, list[str]]:
    """A path's barest spelling, folded and after a slash, and the recorded paths that end so."""
    *_, barest = path_lookup.spellings(path)
    tail = "/" + fold(barest.text.rstrip("/"))
    namesakes = (p for p in span.named(tail.rpartition("/")[2]) if f"/{fold(p)}".endswith(tail))
    return tail, [p for p in namesakes if p in span.tracked or not is_cache(p)]


def all_edited(path: str, span: Span) -> list[str]:
    """The files that a name fits, if every one of them was edited. Then any may be meant."""
    fitting = _ending_in(path, span)[1]
    kinds = (span.changes[p]["kind"] if p in span.changes else "" for p in fitting)
    return sorted(fitting) if {*kinds} <= {"added", "modified"} else []


def changes_meant(texts: Iterable[str], span: Span) -> frozenset[str]:
    """The changed files that these paths from prose name."""
    targets = (target for text in texts if span.changes for target in all_meant(text, span))
    found = (span.changes[target.path] for target in targets if target.path in span.changes)
    return frozenset().union(*map(accounted_by, found))


def _is_wrapped(text: str) -> bool:
    """Whether a code span or bold encloses both sides, as in `old -> new`."""
    return any(
        text.count(mark) == 2 and text.startswith(mark) and text.endswith(mark)
        for mark in ("`", "**")
    )


def _judge_claimed(target: Target, span: Span) -> Finding:
    """In a list of paths, "(deleted)" after a folder is about the folder itself."""
    verdict = judge_target(target, span)
    stayed = target.sort == "folder" and target.kind == "deleted" and target.path in span.after
    if stayed and verdict.bucket == "confirmed":
        reason = "Something under it was deleted, but the folder is still there."
        return Finding("unverifiable", Code.PARTLY_CHANGED, reason, target.path)
    return verdict


def judge_target(target: Target, span: Span) -> Finding:
    """Did this place change, and in the way that `target.kind` says, if it says?"""
    path = target.path
    if target.kind == "unchanged":
        reason = "It says that the path did not change. Claim only the paths that did."
        return Finding("unverifiable", Code.NOT_A_CLAIM, reason)
    if target.sort in ("folder", "glob"):
        return _judge_pattern(target, span)
    if target.sort == "unverifiable":
        return Finding("unverifiable", Code.PATH_NOT_SEEN, target.reason, path)
    if target.sort == "absent":
        reason = "It existed neither at the checkpoint nor afterwards."
        return Finding("contradicted", Code.NO_SUCH_PATH, reason, path)
    if change := span.changes.get(path):
        return _changed(change, target.kind)
    return _unchanged(path, span)


def changes_at(target: Target, span: Span) -> list[Change]:
    """The change to a file, or every change that a folder or a glob matches."""
    if target.sort not in ("folder", "glob"):
        return [span.changes[target.path]] if target.path in span.changes else []
    _, matches = _matcher(target, span)
    return [change for path, change in span.changes.items() if matches(path)]


def accounted_by(change: Change) -> frozenset[str]:
    """Either name of a rename accounts for both."""
    named = (change["path"], change.get("renamedFrom"), change.get("renamedTo"))
    return frozenset(filter(None, named))


def _changed(change: Change, claimed_kind: str | None) -> Finding:
    details: dict[str, Any] = {"kind": change["kind"]}
    verdict = Finding(
        "confirmed", Code.CHANGED, "", change["path"], details, accounts_for=accounted_by(change)
    )
    if claimed_kind and change["kind"] not in AGREES[claimed_kind]:
        reason = f"It was {change['kind']}, not {claimed_kind}."
        return replace(verdict, bucket="contradicted", code=Code.CHANGED_OTHERWISE, reason=reason)
    if "renamedFrom" in change:
        details["renamedFrom"] = change["renamedFrom"]
    if "renamedTo" in change:
        details["renamedTo"] = change["renamedTo"]
    if "linesAdded" in change:
        details["linesAdded"] = change["linesAdded"]
        details["linesRemoved"] = change["linesRemoved"]
    return verdict


def _unchanged(path: str, span: Span) -> Finding:
    entry = span.after[path]
    if span.may_have_changed_unrecorded(entry):
        reason = "Its bytes are the same, but the imported checkpoint did not record its mode."
        return Finding("unverifiable", Code.PATH_NOT_SEEN, reason, path)
    if entry.type == "file":
        reason = "It is byte-identical to what it was at the checkpoint."
    elif entry.type == "symlink" and not _leads_to_unchanged_file(path, span):
        reason = "The link is unchanged, but what it leads to may have been edited through it."
        return Finding("unverifiable", Code.PATH_NOT_SEEN, reason, path)
    else:
        reason = f"It is the same {entry.type} as at the checkpoint."
    return Finding("contradicted", Code.UNCHANGED, reason, path)


def _leads_to_unchanged_file(link: str, span: Span) -> bool:
    destination = path_lookup.link_destination(link, span) or ""
    entry = span.after.get(destination)
    return bool(entry and entry.sha256) and destination not in span.pair.sides


def _judge_pattern(target: Target, span: Span) -> Finding:
    """Confirmed if anything that it matches changed. `covered` lists what that accounts for."""
    base, matches = _matcher(target, span)
    path, changed = target.path.lstrip("/"), changes_at(target, span)
    if any(not target.kind or change["kind"] in AGREES[target.kind] for change in changed):
        is_gone = bool(base) and base not in span.after
        covered = [
            change["path"]
            for change in changed
            if "sensitive" not in change and (change["kind"] != "deleted" or is_gone)
        ]
        kinds = {change["kind"] for change in changed}
        kind = changed[0]["kind"] if len(kinds) == 1 else "modified"
        return Finding("confirmed", Code.CHANGED, "", path, {"kind": kind, "covered": covered})
    if target.kind in (None, "modified") and any(map(matches, _bumped(span))):
        return Finding("confirmed", Code.CHANGED, "", path, {"kind": "modified", "covered": []})
    doubt = target.reason or _near_miss(target, matches, span) or _blind_spot(base, matches, span)
    if doubt:
        return Finding("unverifiable", Code.PATH_NOT_SEEN, doubt, path)
    where = "under it" if target.sort == "folder" else "that it matches"
    how = f"was {target.kind}" if target.kind else "changed"
    return Finding("contradicted", Code.UNCHANGED, f"Nothing {where} {how}.", path)


def _bumped(span: Span) -> list[str]:
    """Submodules and nested repositories that point at another commit, whatever their files say."""
    before, after = span.pair.before.git.nested, span.pair.after.git.nested
    moved = [path for path, head in after.items() if before.get(path, head) != head]
    # One that is not checked out is an empty folder, which only a bump puts into a commit.
    committed = filter(None, map(span.after.get, span.history.committed))
    return moved + [e.path for e in committed if e.type == "directory" and e.size_bytes == 0]


def _near_miss(target: Target, matches: Callable[[str], bool], span: Span) -> str:
    """`Auth/*.py` may be meant for `src/auth/*.py`."""
    if target.sort != "glob":
        return ""
    top = target.path.partition("/")[0]
    glob = target.path if not top or span.is_folder(top) else f"**/{target.path}"
    _, resembles = _matcher(target._replace(path=fold(glob)), span)
    near = [path for path in span.changes if resembles(fold(path)) and not matches(path)]
    return f"It may mean {some(near)}." if near else ""


def _matcher(target: Target, span: Span) -> tuple[str, Callable[[str], bool]]:
    """The deepest folder that holds all that the target can match, and a test of paths."""
    if target.sort == "folder":
        return target.path, lambda path: names.is_within(path, target.path)
    # A recorded folder is literal even if it has brackets, as in `app/[id]/*.tsx`.
    glob = target.path.lstrip("/")
    base = next(folder for folder in names.parents(glob) if not folder or span.is_folder(folder))
    literal = re.sub(r"[\\*?\[\]]", r"\\\g<0>", base)
    anchor = "/" if "/" in target.path else "**/"
    try:
        return base, compile_patterns([anchor + literal + glob[len(base) :]])
    except ValueError:
        return base, glob.__eq__


def _blind_spot(base: str, matches: Callable[[str], bool], span: Span) -> str:
    """Why "nothing changed there" cannot be said, if it cannot."""
    doubtful = {
        entry.path
        for entry in (*span.before.values(), *span.after.values())
        if (entry.unseen and entry.type != "directory") or span.may_have_changed_unrecorded(entry)
        if matches(entry.path)
    }
    doubtful |= set(filter(matches, span.pair.unknown))
    for folder in span.hidden_folders:
        inside = names.is_within(folder.path, base) and folder.path.rpartition("/")[2] != ".git"
        if inside or (folder.unseen != "ignored" and names.is_within(base, folder.path)):
            doubtful.add(f"{folder.path or '.'}/")
    if not doubtful:
        return ""
    return f"No change was seen there, but these were not looked at: {some(sorted(doubtful))}."
