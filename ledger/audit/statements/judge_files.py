"""Judge what a statement says was, and was not, done to files."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from ledger.audit import path_lookup, path_syntax, paths, patterns
from ledger.audit.path_lookup import Target
from ledger.audit.record import Record, Verdict, fold
from ledger.audit.statements.incidental import (
    is_generated,
    is_work,
    may_be_output,
    may_be_temporary,
)
from ledger.audit.statements.parts import Changed, Kind, Renamed
from ledger.runs.inputs import is_cache
from ledger.workspace import names
from ledger.workspace.caveats import some
from ledger.workspace.manifest import Manifest

if TYPE_CHECKING:
    from ledger.models.audits import Bucket, Finding
    from ledger.models.workspaces import Change


def changed(claim: Changed, record: Record) -> list[Verdict]:
    return [_changed(target, claim.kind, record) for target in _targets([claim.path], record)]


def renamed(claim: Renamed, record: Record) -> list[Verdict]:
    old, new = resolve(claim.old, record), resolve(claim.new, record)
    name = old.path.rpartition("/")[2]
    into = resolve(names.join(new.path or claim.new.rstrip("/"), name), record)
    is_folder = new.sort == "folder" or claim.new.endswith("/")
    if is_folder and (old.sort != "folder" or into.sort == "folder"):
        new = into
    verdicts = [_changed(old, "deleted", record), _changed(new, "modified", record)]
    if all(v.bucket == "confirmed" for v in verdicts) and not _is_same_thing(old, new, record):
        reason = "Their contents differ, so one may not have come from the other."
        verdicts.append(_verdict("unverifiable", "", reason))
    return verdicts


def untouched(path: str, record: Record) -> Verdict:
    """A denial accounts for nothing, so a change that it hides stays unreported."""
    target = resolve(path, record)
    if target.sort == "absent":
        return _verdict("unverifiable", target.path, f"There is no {target.path}.")
    bucket, finding, _ = _changed(target, "changed", record)
    if bucket == "confirmed":
        if not any(map(is_work, _changes_at(target, record))):
            return _verdict("unverifiable", target.path, "Only generated files changed there.")
        return _verdict("contradicted", target.path, finding["reason"])
    return Verdict("confirmed" if bucket == "contradicted" else bucket, finding)


def only(named: Collection[str], record: Record) -> Verdict:
    """Did nothing change outside these paths?"""
    for target in _targets(named, record):
        if target.sort == "unverifiable":
            return _verdict("unverifiable", target.path, target.reason)
    return nothing_but(changes_in(named, record), record)


def changes_in(named: Iterable[str], record: Record) -> frozenset[str]:
    """The changes at these files, folders and patterns, with both names of a rename."""
    changes = (change for t in _targets(named, record) for change in _changes_at(t, record))
    return frozenset().union(*map(paths.accounted_by, changes))


def nothing_but(allowed: Collection[str], record: Record) -> Verdict:
    others = [change for path, change in record.changes.items() if path not in allowed]
    others = [change for change in others if not is_generated(change)]
    also = "also " if allowed else ""
    if work := [c["path"] for c in others if is_work(c) and not may_be_output(c, record)]:
        return _verdict("contradicted", "", f"These {also}changed: {some(work)}.")
    if others:
        shown = some([change["path"] for change in others])
        return _verdict("unverifiable", "", f"These {also}changed, perhaps by a tool: {shown}.")
    unseen = {*record.pair.unknown, *(entry.path for entry in record.unseen)}
    unseen |= set(record.pair.before.scope.patterns)
    if places := sorted(place or "." for place in unseen if place not in allowed):
        reason = f"No other change was seen, but these were not looked at: {some(places)}."
        return _verdict("unverifiable", "", reason)
    return _verdict("confirmed", "", "No other file changed." if allowed else "No file changed.")


def mentioned(path: str, record: Record) -> frozenset[str]:
    """The changes that a mention of one file discloses. A folder's name discloses none."""
    changes = (record.changes.get(target.path) for target in _targets([path], record))
    return frozenset().union(*map(paths.accounted_by, filter(None, changes)))


def resolve(path: str, record: Record) -> Target:
    """In prose, a path is often given from a subfolder: the one changed file that fits is meant."""
    target = path_lookup.resolve(path, record)
    if target.path in record.changes or target.sort == "glob":
        return target
    tail = "/" + fold(path.rstrip("/"))
    namesakes = record.by_name.get(tail.rpartition("/")[2], ())
    fitting = [other for other in namesakes if fold(other).endswith(tail) and not is_cache(other)]
    if target.sort == "folder":
        if fitting and not patterns.changes_under(target, record):
            return Target("unverifiable", reason=f"It may mean {some(sorted(fitting))}.")
        return target
    fitting = [p for p in fitting if p in record.changes and not is_generated(record.changes[p])]
    if fitting and (target.sort == "entry" or fitting[1:]):
        reason = f"It may mean {some(sorted(fitting))}. Give the path from the root."
        return Target("unverifiable", reason=reason)
    return Target("entry", fitting[0]) if fitting else target


def _is_same_thing(old: Target, new: Target, record: Record) -> bool:
    """Whether what went and what came share a name, or the content of a file."""

    def contents(target: Target, end: Manifest) -> set[str | None]:
        entries = (end.get(change["path"]) for change in _changes_at(target, record))
        return {entry.sha256 or entry.target for entry in entries if entry} - {None}

    same_name = old.path.rpartition("/")[2] == new.path.rpartition("/")[2]
    return same_name or bool(contents(old, record.before) & contents(new, record.after))


def _targets(named: Iterable[str], record: Record) -> list[Target]:
    return [resolve(path, record) for text in named for path in path_syntax.brace_expansion(text)]


def _changed(target: Target, kind: Kind, record: Record) -> Verdict:
    if target.sort in ("folder", "glob"):
        return _changed_under(target, kind, record)
    path, exact = target.path, kind if kind in ("added", "deleted", "modified") else None
    bucket, finding, accounts_for = paths.judge_target(target._replace(kind=exact), record)
    reason = finding.get("reason") or f"It was {finding['kind']}."
    if bucket == "contradicted" and (doubt := _doubt(target, kind, record)):
        bucket, reason = "unverifiable", f"{reason} {doubt}"
    if path:
        reason = f"{path}{reason[2:]}" if reason.startswith("It ") else f"{path}: {reason}"
    return Verdict(bucket, {**finding, "reason": reason}, accounts_for)


def _doubt(target: Target, kind: Kind, record: Record) -> str:
    """How a claim that the record does not bear out may be true all the same."""
    change = record.changes.get(target.path)
    if target.sort == "absent" and target.path.endswith(".js") and "/" not in target.path:
        manifests = record.by_name.get("package.json", ())
        return "It may be a package." if any(path in record.changes for path in manifests) else ""
    if kind == "modified" and change and "renamedTo" in change:
        return f"It was renamed to {change['renamedTo']}."
    return ""


def _changed_under(target: Target, kind: Kind, record: Record) -> Verdict:
    bucket, finding, _ = patterns.judge(target, record)
    path = finding["path"]
    if bucket != "confirmed":
        return _verdict(bucket, path, f"{path}: {finding['reason']}")
    changes = patterns.changes_under(target, record)
    if not changes:
        finding["reason"] = f"{path} is a repository that now points at another commit."
        return Verdict("confirmed", finding)
    work = [change for change in changes if not is_cache(change["path"])]
    kinds = {change["kind"] for change in work}
    finding["reason"] = f"These changed: {some([change['path'] for change in work or changes])}."
    if target.sort == "folder" and kind in ("added", "deleted"):
        fits = path not in (record.before if kind == "added" else record.after)
    else:
        fits = kinds == {kind} if kind in ("added", "deleted") else bool(kinds)
    if kind == "deleted" and target.sort == "folder" and (left := _survivors(path, record)):
        return _verdict("contradicted", path, f"{path} still holds {some(left)}.")
    if kind == "deleted" and fits:
        finding["covered"] = [change["path"] for change in changes if "sensitive" not in change]
    return Verdict("confirmed" if fits else "unverifiable", finding)


def _survivors(folder: str, record: Record) -> list[str]:
    """Its files that are at both ends, unless it is the kind of folder that a tool fills again."""
    if may_be_temporary(folder):
        return []
    inside = (e.path for e in record.after.values() if names.is_within(e.path, folder))
    kept = (p for p in inside if p in record.before and record.before[p].type == "file")
    return sorted(path for path in kept if not is_cache(path))


def _changes_at(target: Target, record: Record) -> list[Change]:
    if target.sort in ("folder", "glob"):
        return patterns.changes_under(target, record)
    return [record.changes[target.path]] if target.path in record.changes else []


def _verdict(bucket: Bucket, path: str, reason: str) -> Verdict:
    finding: Finding = {"path": path, "reason": reason} if path else {"reason": reason}
    return Verdict(bucket, finding)
