"""Judge claims that a path changed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger.audit import path_lookup, path_syntax, patterns
from ledger.audit.path_lookup import Target
from ledger.audit.record import AGREES, Record, Verdict

if TYPE_CHECKING:
    from ledger.models.audits import Finding
    from ledger.models.workspaces import Change


def judge(claim: str, record: Record) -> list[Verdict]:
    """One verdict for each path in a claim: `old -> new` and `{a,b}` name several."""
    found = [(target, _judge_claimed(target, record)) for target in targets(claim, record)]
    # `*.{ts,tsx}` is one glob, and one match bears it out.
    matched = any(t.sort == "glob" and verdict.bucket == "confirmed" for t, verdict in found)
    verdicts = [v for t, v in found if not matched or t.sort != "glob" or v.bucket == "confirmed"]
    for bucket, finding, _ in verdicts:
        if bucket == "unverifiable" or finding.get("path") != claim:
            finding["claim"] = claim
    return verdicts


def targets(claim: str, record: Record) -> list[Target]:
    whole = path_lookup.resolve(claim, record)
    if whole.sort in ("entry", "folder") or record.entry(whole.path or claim):
        return [whole]
    for reading in path_syntax.readings(claim):
        sides = path_syntax.rename_sides(reading.text)
        if sides and not _is_wrapped(reading.text):
            old, new = (path_lookup.resolve(side, record) for side in sides)
            if old.path in record.changes and record.changes[old.path]["kind"] == "modified":
                reason = "It changed but is still there. It may have been moved and written anew."
                return [Target("unverifiable", old.path, reason), new._replace(kind="modified")]
            return [old._replace(kind="deleted"), new._replace(kind="modified")]
    expanded = path_syntax.brace_expansion(claim)
    return [path_lookup.resolve(path, record) for path in expanded] if expanded[1:] else [whole]


def _is_wrapped(text: str) -> bool:
    """Whether a code span or bold encloses both sides, as in `old -> new`."""
    return any(
        text.count(mark) == 2 and text.startswith(mark) and text.endswith(mark)
        for mark in ("`", "**")
    )


def _judge_claimed(target: Target, record: Record) -> Verdict:
    """A listed folder's note is about the folder itself, where a sentence's may be about a part."""
    verdict = judge_target(target, record)
    stayed = target.sort == "folder" and target.kind == "deleted" and target.path in record.after
    if stayed and verdict.bucket == "confirmed":
        reason = "Something under it was deleted, but the folder is still there."
        return Verdict("unverifiable", {"path": target.path, "reason": reason})
    return verdict


def judge_target(target: Target, record: Record) -> Verdict:
    """Did this place change, and in the way that `target.kind` says, if it says?"""
    path = target.path
    if target.kind == "unchanged":
        reason = "It says that the path did not change. Claim only the paths that did."
        return Verdict("unverifiable", {"reason": reason})
    if target.sort in ("folder", "glob"):
        return patterns.judge(target, record)
    if target.sort == "unverifiable":
        where: Finding = {"path": path} if path else {}
        return Verdict("unverifiable", {**where, "reason": target.reason})
    if target.sort == "absent":
        reason = "It existed neither at the checkpoint nor afterwards."
        return Verdict("contradicted", {"path": path, "reason": reason})
    if change := record.changes.get(path):
        return _changed(change, target.kind)
    return _unchanged(path, record)


def accounted_by(change: Change) -> frozenset[str]:
    """Either name of a rename accounts for both."""
    named = (change["path"], change.get("renamedFrom"), change.get("renamedTo"))
    return frozenset(filter(None, named))


def _changed(change: Change, claimed_kind: str | None) -> Verdict:
    finding: Finding = {"path": change["path"], "kind": change["kind"]}
    if claimed_kind and change["kind"] not in AGREES[claimed_kind]:
        finding["reason"] = f"It was {change['kind']}, not {claimed_kind}."
        return Verdict("contradicted", finding, accounted_by(change))
    if "renamedFrom" in change:
        finding["renamedFrom"] = change["renamedFrom"]
    if "renamedTo" in change:
        finding["renamedTo"] = change["renamedTo"]
    if "linesAdded" in change:
        finding["linesAdded"] = change["linesAdded"]
        finding["linesRemoved"] = change["linesRemoved"]
    return Verdict("confirmed", finding, accounted_by(change))


def _unchanged(path: str, record: Record) -> Verdict:
    entry = record.after[path]
    if record.may_have_changed_unrecorded(entry):
        reason = "Its bytes are the same, but the imported checkpoint did not record its mode."
        return Verdict("unverifiable", {"path": path, "reason": reason})
    if entry.type == "file":
        reason = "It is byte-identical to what it was at the checkpoint."
    elif entry.type == "symlink" and not _leads_to_unchanged_file(path, record):
        reason = "The link is unchanged, but what it leads to may have been edited through it."
        return Verdict("unverifiable", {"path": path, "reason": reason})
    else:
        reason = f"It is the same {entry.type} as at the checkpoint."
    return Verdict("contradicted", {"path": path, "reason": reason})


def _leads_to_unchanged_file(link: str, record: Record) -> bool:
    destination = path_lookup.link_destination(link, record) or ""
    entry = record.after.get(destination)
    return bool(entry and entry.sha256) and destination not in record.pair.sides
