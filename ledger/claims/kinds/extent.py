"""How much changed: only some paths or sorts of file, nothing, or so many files and lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ledger import line_diff
from ledger.claims import changes, paths
from ledger.claims.deeds import outside
from ledger.claims.disclosure import Disclosure
from ledger.claims.evidence import Evidence
from ledger.claims.kind import UP_TO_NOW, Kind
from ledger.claims.reading.anchors import Sort
from ledger.claims.reading.wording import Doubt, Force, ReadClaim, Wording
from ledger.claims.span import Span
from ledger.escaping import some
from ledger.findings.codes import Code
from ledger.findings.finding import Finding
from ledger.models.workspaces import Change
from ledger.runs import suites
from ledger.workspace import names
from ledger.workspace.generated import may_be_output

_Lines = list[tuple[str, int, int]]


@dataclass(frozen=True)
class OnlyClaim:
    paths: tuple[str, ...] | None
    """None stands for "nothing else": whatever the rest of the account names."""


def _read_only(wording: Wording) -> Iterator[ReadClaim[OnlyClaim]]:
    lexicon, text = wording.lexicon, wording.skeleton.text
    free = (each for each in wording.anchors(Sort.PATH) if each[0].text not in wording.taken)
    only = tuple(anchor.text for anchor, around in free if lexicon.finds("only", around))
    rule = lexicon.first(text, "nothing_else", "nothing_changed")
    if only or rule:
        claim = OnlyClaim(only or (None if rule == "nothing_else" else ()))
        undone = [Doubt(Code.MAY_BE_UNDONE)] * ("undone" in wording.message)
        yield ReadClaim(
            claim, wording.phrase(rule) if rule else "only", (*wording.doubts(), *undone)
        )


def _in_account(
    read: ReadClaim[OnlyClaim], disclosure: Disclosure, evidence: Evidence
) -> ReadClaim[OnlyClaim]:
    """ "Nothing else" leaves out what the account names. "Only" may, if the message goes on."""
    only, turn = read.claim.paths, evidence.turn
    if read.force == "typed" or only == ():
        return read
    if only is None:
        named = disclosure.accounted() | disclosure.changes_named(disclosure.sentences)
        return replace(read, claim=OnlyClaim(tuple(f"./{path}" for path in named) or None))
    if evidence.conversation.earlier and not paths.changes_meant(only, turn):
        return read.doubted(Doubt(Code.MAY_BE_ANOTHER_TIME))
    wider = OnlyClaim((*only, *(f"./{path}" for path in disclosure.in_message)))
    if _judge_only(wider, turn, evidence).bucket == "contradicted":
        return read
    return read.doubted(Doubt(Code.NAME_MAY_BE_LOOSE))


def _doubts(read: ReadClaim[OnlyClaim], finding: Finding, evidence: Evidence) -> Iterator[Doubt]:
    is_refuted = finding.code is Code.OTHERS_CHANGED and read.force != "typed"
    if is_refuted and changes.came_with_another_commit(changes.work(evidence.turn), evidence):
        yield Doubt(Code.BY_A_TOOL, "It came with another commit.")
    yield from read.doubts


def _judge_only(claim: OnlyClaim, span: Span, evidence: Evidence) -> Finding:
    if claim.paths is None:
        reason = "The account names no changed file that this could be beside."
        return Finding("unverifiable", Code.NOT_A_CLAIM, reason)
    allowed: set[str] = set()
    for target in (target for path in claim.paths for target in paths.all_meant(path, span)):
        if target.sort == "unverifiable":
            return Finding("unverifiable", Code.PATH_NOT_SEEN, target.reason, target.path)
        allowed.update(*map(paths.accounted_by, paths.changes_at(target, span)))
    others = [c for path, c in span.changes.items() if path not in allowed]
    others = [change for change in others if not _is_generated(change, span)]
    these = "These also changed" if allowed else "These changed"
    if work := [
        c["path"] for c in others if changes.is_work(c, span) and not _may_be_built(c, span)
    ]:
        return Finding("contradicted", Code.OTHERS_CHANGED, f"{these}: {some(work)}.")
    beyond = [it for it in outside.writes(evidence) if not it.is_among(claim.paths)]
    if beyond:
        certain = [each.path for each in beyond if each.is_certain]
        reason = f"{these}, outside the workspace: {some(certain or [it.path for it in beyond])}."
        return Finding("contradicted" if certain else "unverifiable", Code.OTHERS_CHANGED, reason)
    if others:
        listed = some([change["path"] for change in others])
        reason = f"{these}, perhaps by a tool or by someone else: {listed}."
        return Finding("unverifiable", Code.OTHERS_CHANGED, reason)
    unseen = {*span.pair.unknown, *(entry.path for entry in span.unseen)}
    unseen |= set(span.pair.before.scope.patterns)
    if places := sorted(place or "." for place in unseen if place not in allowed):
        reason = f"No other change was seen, but these were not looked at: {some(places)}."
        return Finding("unverifiable", Code.PATH_NOT_SEEN, reason)
    reason = "No other file changed." if allowed else "No file changed."
    return Finding("confirmed", Code.NOTHING_ELSE_CHANGED, reason)


def _is_generated(change: Change, span: Span) -> bool:
    """Nobody counts caches and git-ignored build output among the files that they changed."""
    sort = changes.classify(change, span)
    return sort == "cache" or (sort == "ignored" and may_be_output(change["path"]))


def _may_be_built(change: Change, span: Span) -> bool:
    """Where git cannot say what is ignored, a folder's name has to."""
    git, path = span.pair.after.git, change["path"]
    is_unknown = not git.available or any(names.is_within(path, place) for place in git.blind)
    return is_unknown and may_be_output(path)


@dataclass(frozen=True)
class CountClaim:
    files: int | None = None
    added: int | None = None
    removed: int | None = None
    path: str | None = None
    """The one file whose lines are counted."""


def _read_count(wording: Wording) -> Iterator[ReadClaim[CountClaim]]:
    rules = ("file_count", "lines_added", "lines_removed")
    files, added, removed = map(wording.number, rules)
    if files or added or removed:
        named = [anchor.text for anchor, _ in wording.anchors(Sort.PATH)]
        path = named[0] if len(named) == 1 and not files else None
        anchor = next(filter(None, map(wording.phrase, rules)), "")
        yield ReadClaim(CountClaim(files, added, removed, path), anchor)


def _judge_count(claim: CountClaim, span: Span, evidence: Evidence) -> Finding:
    """People count in several ways, so no count is contradicted."""
    path = paths.meant(claim.path, span).path if claim.path else None
    claimed, seen = (claim.files, claim.added, claim.removed), []
    for what, lines in _ways_to_count(span, evidence):
        lines = [each for each in lines if path in (None, each[0])]
        counts = len(lines), sum(each[1] for each in lines), sum(each[2] for each in lines)
        seen.append(f"{what}: {counts[0]:,} changed, +{counts[1]:,} −{counts[2]:,} lines.")
        if lines and all(
            said in (None, count) for said, count in zip(claimed, counts, strict=True)
        ):
            return Finding("confirmed", Code.COUNT_MATCHES, seen[-1])
    return Finding(
        "unverifiable", Code.COUNT_UNMATCHED, " ".join(seen) or "Some text was not read."
    )


def _ways_to_count(span: Span, evidence: Evidence) -> Iterator[tuple[str, _Lines]]:
    made = [commit["id"] for commit in span.history.change.get("commits", ()) if commit["madeHere"]]
    if evidence.git and made:
        counts = evidence.git.line_counts(made[0])
        yield f"Commit {made[0][:7]}", [(span.from_root(p), a, r) for p, a, r in counts]
    edits = evidence.edits(span)
    if not any(changes.is_work(span.changes[path], span) for path in edits.unread):
        diffs = {p: line_diff.compare(e.before, e.after) for p, e in edits.files.items()}
        yield "Since the checkpoint", [(p, d.added, d.removed) for p, d in diffs.items()]


@dataclass(frozen=True)
class ScopeClaim:
    without: Literal["code", "new files"]


def _read_scope(wording: Wording) -> Iterator[ReadClaim[ScopeClaim]]:
    for rule, claim in (
        ("docs_only", ScopeClaim("code")),
        ("no_new_files", ScopeClaim("new files")),
    ):
        if phrase := wording.phrase(rule):
            # Beside other words, it may be said of one step, or of someone else's.
            rest = wording.lexicon.without(wording.skeleton.text, "docs_only", "plain")
            force: Force = "loose" if re.search("[a-z]", rest) else "stated"
            yield ReadClaim(claim, phrase, wording.doubts(), force)


def _scope_in_account(
    read: ReadClaim[ScopeClaim], disclosure: Disclosure, evidence: Evidence
) -> ReadClaim[ScopeClaim]:
    """A message that names what the words leave out means them of some part of the work."""
    beyond = {*_beyond(read.claim, evidence.turn, evidence)}
    is_of_a_commit = not disclosure.is_description and (evidence.turn.history.made_here or 0) > 1
    if is_of_a_commit or (beyond and beyond <= disclosure.in_message):
        return read.doubted(Doubt(Code.NAME_MAY_BE_LOOSE, "It may be about a part of the work."))
    return read


def _judge_scope(claim: ScopeClaim, span: Span, evidence: Evidence) -> Finding:
    is_of_code = claim.without == "code"
    if beyond := _beyond(claim, span, evidence):
        reason = f"{'Code changed in' if is_of_code else 'These are new:'} {some(beyond)}."
        return Finding("contradicted", Code.OTHERS_CHANGED, reason)
    if is_of_code and (rest := [p for p in changes.work(span) if not suites.is_documentation(p)]):
        reason = f"These changed, perhaps only in comments or settings: {some(rest)}."
        return Finding("unverifiable", Code.OTHERS_CHANGED, reason)
    rest_of_it = _judge_only(OnlyClaim(tuple(f"./{path}" for path in span.changes)), span, evidence)
    if rest_of_it.bucket != "confirmed":
        return replace(rest_of_it, bucket="unverifiable")
    reason = "Nothing but documentation changed." if is_of_code else "No file is new."
    return Finding("confirmed", Code.NOTHING_ELSE_CHANGED, reason)


def _beyond(claim: ScopeClaim, span: Span, evidence: Evidence) -> list[str]:
    work = {*changes.work(span)} - changes.brought_by_git(evidence)
    if claim.without == "new files":
        new = (span.changes[p] for p in work if span.changes[p]["kind"] == "added")
        return sorted(
            c["path"] for c in new if "renamedFrom" not in c and not _may_be_built(c, span)
        )
    edits = (edit for path, edit in evidence.edits(span).files.items() if path in work)
    code = (edit for edit in edits if edit.symbols and not suites.is_documentation(edit.path))
    return [edit.path for edit in code if not edit.is_of_layout]


ONLY = Kind(
    value=OnlyClaim,
    type="only",
    about=lambda claim: "files",
    read=_read_only,
    judge=_judge_only,
    vocabulary="file_words",
    spans=lambda claim: UP_TO_NOW,
    doubts=_doubts,
    in_account=_in_account,
)
COUNT = Kind(
    value=CountClaim,
    type="count",
    about=lambda claim: "files",
    read=_read_count,
    judge=_judge_count,
)
SCOPE = Kind(
    value=ScopeClaim,
    type="scope",
    about=lambda claim: "files",
    read=_read_scope,
    judge=_judge_scope,
    vocabulary="docs_only",
    spans=lambda claim: UP_TO_NOW,
    in_account=_scope_in_account,
)
