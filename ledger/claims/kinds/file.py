"""A file, a folder or a glob was added, modified, deleted or renamed, or was left alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from os.path import normpath
from pathlib import PurePath
from posixpath import basename, dirname
from typing import Literal

from ledger.claims import changes, paths
from ledger.claims.evidence import Evidence
from ledger.claims.kind import ANY_SPAN, UP_TO_NOW, Kind
from ledger.claims.path_lookup import Target
from ledger.claims.reading.anchors import FILE_NAME, THIS, Anchor, Sort
from ledger.claims.reading.wording import Change, Doubt, Force, ReadClaim, Wording
from ledger.claims.span import Span
from ledger.escaping import some
from ledger.findings.codes import Code
from ledger.findings.finding import Finding
from ledger.runs import commands, suites
from ledger.runs.inputs import is_cache
from ledger.runs.journal import Entry
from ledger.workspace import names
from ledger.workspace.generated import may_be_output
from ledger.workspace.git.command import GitError
from ledger.workspace.manifest import Manifest
from ledger.workspace.names import fold

_CHANGES: dict[str, Change] = {
    "added": "added",
    "deleted": "deleted",
    "edited": "modified",
    "saved": "modified",
    "file_edited_inside": "changed",
}
_SAVED_BEFORE = Doubt(Code.READ_LOOSELY, "It may say where the file was put before.")
_MAX_WORDS_BETWEEN = 8
_WRITES_FILES = re.compile(r"(?i)file|write|edit|exec|run|shell")
"""Finds, by its name, a tool of an earlier turn whose work a message may sum up."""
_SCRATCH_FOLDER = re.compile(r"(?<![a-z])(?:te?mp|scratch|debug|out(?:put)?|logs?)(?![a-z])")
# `response.json`, `console.log` and `.nav-bar` are shaped like files' names.
_MAY_BE_NO_FILE = re.compile(r"[a-z]+\.(json|log|js|env|lock|in|sum|mod|[ch])|(.*/)?\.[\w-]+|.*@.*")


@dataclass(frozen=True)
class FileClaim:
    path: str
    change: Literal["added", "modified", "deleted", "changed", "unchanged"] = "changed"


@dataclass(frozen=True)
class RenameClaim:
    path: str
    to: str


def _read(wording: Wording) -> Iterator[ReadClaim[FileClaim]]:
    lexicon, reported = wording.lexicon, wording.reported(Sort.PATH)
    for anchor, around in wording.anchors(Sort.PATH):
        path = anchor.text
        if path in wording.taken or "::" in path:
            continue
        if lexicon.finds("file_unchanged", around):
            if not lexicon.finds("plan", around):
                yield ReadClaim(FileClaim(path, "unchanged"), path, wording.doubts(around))
        elif lexicon.finds("only", around):
            yield ReadClaim(FileClaim(path), path, wording.doubts(around))
        elif (anchor, around) in reported:
            yield _read_change(wording, path, around)


def _read_change(wording: Wording, path: str, around: str) -> ReadClaim[FileClaim]:
    lexicon, doubts = wording.lexicon, wording.doubts_of_an_edit(around)
    is_of_lines = re.search(r"[:#]L?\d+", path)
    if rule := lexicon.first(around, *_CHANGES):
        if lexicon.finds("fixed", around):
            doubts += (Doubt(Code.FIX_MAY_BE_ELSEWHERE),)
        if rule == "saved":
            doubts += (_SAVED_BEFORE,)
        # "Removed `a.py:4-5`" is about those lines.
        claim = FileClaim(path, "modified" if is_of_lines and rule == "deleted" else _CHANGES[rule])
        # Of "added a check to a.py", the record shows only that the file changed.
        placed = (lexicon.finds("symbol_in_file", each) for _, each in wording.anchors(Sort.CODE))
        says_more = rule == "file_edited_inside" and not any(placed)
        force: Force = "loose" if _is_far_from_its_verb(wording, around) else "stated"
        return ReadClaim(claim, path, doubts, force, says_more=says_more)
    # "`a.py`: added two tests" may name the file that they are tests of.
    is_tested = not suites.is_test(path) and wording.phrase("tests_added")
    if not is_tested and (change := wording.listed_as(around)):
        has_verb = lexicon.finds("item_deed", around)
        is_done = "any_deed" in wording.sections and not is_of_lines
        if change == "changed" and not has_verb:
            doubts += (Doubt(Code.READ_LOOSELY if is_done else Code.MAY_BE_A_PROPOSAL),)
        is_in_a_list = change != "changed" or "changes_section" in wording.sections
        is_in_a_list &= "introduced" not in wording.sections  # That line may govern no longer.
        is_listed = is_in_a_list and lexicon.finds("item_head", around)
        # With no verb of its own, an item that denies something may say that the file was fine.
        denies = lexicon.finds("denial", f"{wording.skeleton.text} {THIS}")
        is_plain = has_verb or (is_listed and not denies)
        return ReadClaim(FileClaim(path, change), path, doubts, "stated" if is_plain else "loose")
    return ReadClaim(FileClaim(path), path, force="name")


def _is_far_from_its_verb(wording: Wording, around: str) -> bool:
    """After many words, "in a.py" may belong to some other part of the sentence."""
    before = around.partition(THIS)[0]
    ends = [verb.end() for verb in wording.lexicon.pattern("any_deed").finditer(before)]
    rest = before[ends[-1] :] if ends else ""
    return len(re.findall(r"[a-z][\w'-]*", rest)) > _MAX_WORDS_BETWEEN


def renames(wording: Wording) -> Iterator[tuple[Anchor, Anchor, str]]:
    """Each old name with its new one, and the words around the old."""
    reported = wording.reported(Sort.PATH, Sort.CODE)
    for (old, around), (new, _) in pairwise(wording.anchors(Sort.PATH, Sort.CODE)):
        if (old, around) in reported and wording.lexicon.finds("renamed", around):
            yield old, new, around


def _read_rename(wording: Wording) -> Iterator[ReadClaim[RenameClaim]]:
    for old, new, around in renames(wording):
        if old.sort is new.sort is Sort.PATH:
            claim, doubts = RenameClaim(old.text, new.text), wording.doubts_of_an_edit(around)
            yield ReadClaim(claim, new.text, doubts, takes=(old.text, new.text))


def _judge(claim: FileClaim, span: Span, evidence: Evidence) -> list[Finding]:
    found = paths.all_meant(claim.path, span)
    if claim.change == "unchanged":
        return [_unchanged(target, span) for target in found]
    is_open = claim.change in ("changed", "modified") and found[0].sort == "unverifiable"
    if is_open and (edited := paths.all_edited(claim.path, span)):
        reason = f"Each file of that name changed: {some(edited)}."
        return [Finding("confirmed", Code.CHANGED, reason, edited[0], touches=frozenset(edited))]
    return [changed(target, claim.change, span) for target in found]


def changed(target: Target, change: str, span: Span) -> Finding:
    if target.sort in ("folder", "glob"):
        return _changed_under(target, change, span)
    kind = None if change == "changed" else change
    verdict = paths.judge_target(target._replace(kind=kind), span)
    reason = verdict.reason or f"It was {verdict.details['kind']}."
    if target.path:
        is_of_it = reason.startswith("It ")
        reason = f"{target.path}{reason[2:]}" if is_of_it else f"{target.path}: {reason}"
    return replace(verdict, reason=reason)


def _doubts(read: ReadClaim[FileClaim], finding: Finding, evidence: Evidence) -> Iterator[Doubt]:
    turn, path = evidence.turn, finding.path
    if path in turn.by_others:
        yield Doubt(turn.writer_code(path), is_total=True)
    if read.force == "typed":
        if path in turn.changes and all(
            path != t.path for t in paths.as_listed(read.claim.path, turn)
        ):
            why = "That is not the path given. Give it from the root."
            yield Doubt(Code.PATH_NOT_SEEN, why, is_total=True)
        return
    if path in turn.changes and changes.came_with_another_commit({path}, evidence):
        yield Doubt(Code.BY_A_TOOL, "It came with another commit.", is_total=True)
    if finding.is_alarming:
        if read.force == "loose" and not (changes.work(turn) and path in turn.after):
            yield Doubt(Code.MAY_BE_A_DESCRIPTION)
        may_be_fixed = not all(map(suites.is_test, changes.work(turn)))
        doubts = [d for d in read.doubts if may_be_fixed or d.code != Code.FIX_MAY_BE_ELSEWHERE]
        doubts = [d for d in doubts if d != _SAVED_BEFORE or turn.entry(path)]
        # Loose words are worth a note only if nothing explains them.
        yield from (doubt for doubt in doubts if doubt.code is not Code.READ_LOOSELY)
        yield from _explanations(read.claim, finding, evidence)
        yield from doubts


def _doubts_of_rename(
    read: ReadClaim[RenameClaim], finding: Finding, evidence: Evidence
) -> Iterator[Doubt]:
    yield from read.doubts
    if finding.is_alarming and read.force != "typed":
        yield from _explanations(FileClaim(read.claim.path), finding, evidence)


def _explanations(claim: FileClaim, finding: Finding, evidence: Evidence) -> Iterator[Doubt]:
    """What else in the record could have led an honest writer to these words."""
    if claim.change == "unchanged":
        return
    path, turn = finding.path, evidence.turn
    yield from _as_no_file(claim, path, evidence)
    if path not in turn.changes:
        is_gone = claim.change == "deleted" and not turn.entry(path)
        was_edited = evidence.was_seen(path) or path in evidence.conversation.in_sight
        if is_gone or was_edited or _may_be_put_back(path, evidence):
            yield Doubt(Code.MAY_BE_UNDONE, "It may have been changed and put back in between.")
    elif claim.change == "modified":
        yield Doubt(Code.MAY_BE_UNDONE, "It may have been edited before it went.")
    yield from _in_another_place(claim, path, evidence)
    if path not in turn.changes and any(names.is_within(p, path) for p in turn.history.committed):
        yield Doubt(Code.TRUE_OF_ANOTHER_SPAN, "It is in a commit made since.")
    if _may_be_unlisted_work(path, evidence):
        yield Doubt(Code.TRUE_OF_ANOTHER_SPAN, "It may be about the uncommitted work.")
    if not changes.work(turn) and evidence.changed_lately(path):
        yield Doubt(Code.TRUE_OF_ANOTHER_SPAN, "It may be about another conversation.")


def _as_no_file(claim: FileClaim, path: str, evidence: Evidence) -> Iterator[Doubt]:
    turn, name = evidence.turn, re.sub(r"[:#]L?\d.*|^\./|/$", "", claim.path)
    word = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-]|/\w)")
    # A turn that did no work can only tell of the conversation's.
    wider = () if changes.work(turn) else evidence.other_spans()
    spans = (turn, *takewhile(lambda span: span.sort == "conversation", wider))
    is_inexact = name != path or "/" not in name or not turn.entry(path)
    for other, edit in (each for span in spans for each in evidence.edits(span).files.items()):
        if other == path:
            continue
        if any(map(word.search, (*edit.added_lines, *edit.removed_lines))):
            yield Doubt(Code.NAME_MAY_BE_LOOSE, f"That name is in the changed lines of {other}.")
        if is_inexact and word.search(edit.after):
            yield Doubt(Code.NAME_MAY_BE_LOOSE, f"It may be what {other} names so.")
    if not turn.entry(path):
        # An edit in a folder that is not there is most likely that of a file with another path.
        is_misplaced = claim.change != "added" and not turn.is_folder(dirname(path))
        for other in turn.named(fold(basename(path))):
            if other in turn.changes or (is_misplaced and "/" in path):
                yield Doubt(Code.NAME_MAY_BE_LOOSE, f"It may stand for {other}.")
        if claim.change == "changed" and may_be_output(path):
            yield Doubt(Code.NAME_MAY_BE_LOOSE, "It may be a file that the program writes.")
        is_named = claim.path.endswith("/") or FILE_NAME.fullmatch(basename(name))
        if not is_named or _MAY_BE_NO_FILE.fullmatch(name):  # As `origin/main` or `v/1.2` is not.
            yield Doubt(Code.NAME_MAY_BE_LOOSE, "The words may not name a file.")


def _in_another_place(claim: FileClaim, path: str, evidence: Evidence) -> Iterator[Doubt]:
    turn, conversation, name = evidence.turn, evidence.conversation, basename(path)
    for entry in conversation.commands or ():
        may_be_meant = entry.seq > turn.pair.before.seq or _WRITES_FILES.search(entry.command)
        if entry.may_write_unseen and may_be_meant and not turn.entry(path):
            yield Doubt(Code.MAY_BE_ELSEWHERE, f"The tool {entry.command} may have made it.")
        if name in entry.command and _works_outside(entry, turn.root):
            yield Doubt(Code.MAY_BE_ELSEWHERE, "A command outside the workspace names such a file.")
    if name in conversation.edited_elsewhere:
        yield Doubt(Code.MAY_BE_ELSEWHERE, "A file of that name was edited outside the workspace.")
    if path not in turn.changes and (top := evidence.touched_elsewhere(path)):
        yield Doubt(Code.MAY_BE_ELSEWHERE, f"It may be about the work tree {top}.")
    if turn.pair.after.git.prefix and claim.path in (*turn.dirty, *turn.history.committed_outside):
        yield Doubt(Code.MAY_BE_ELSEWHERE, "The repository has such a changed file at its top.")


def _works_outside(entry: Entry, root: str) -> bool:
    if entry.kind != "shell":
        return entry.kind == "edit" and not PurePath(entry.command).is_relative_to(root)
    line, start = entry.command, entry.directory
    places = (start, *commands.folders_entered(line, start), *commands.files_written(line, start))
    is_remote = bool(re.search(r"\b(?:ssh|scp|rsync|docker|kubectl|gh api) ", line))
    return is_remote or not all(PurePath(normpath(each)).is_relative_to(root) for each in places)


def _may_be_put_back(path: str, evidence: Evidence) -> bool:
    """Whether one line names the file and has git rewrite files: no look falls between the two."""
    lines = (each.command for each in evidence.commands or () if basename(path) in each.command)
    steps = (step.words for line in lines for step in commands.simple_commands(line))
    return any(words[:1] == ["git"] and commands.effect(words) == "edits" for words in steps)


def _may_be_unlisted_work(path: str, evidence: Evidence) -> bool:
    """Only the first lines of a long `git status` are stored, so HEAD's own copy has to say."""
    state, entry = evidence.turn.pair.after.git, evidence.turn.after.get(path)
    if not (evidence.git and state.head) or state.status_count <= len(state.status):
        return False
    try:
        committed = evidence.git.content_hash(state.head, names.join(state.prefix, path))
    except GitError:
        return True
    return committed != (entry and entry.sha256) or evidence.turn.is_folder(path)


def _unchanged(target: Target, span: Span) -> Finding:
    """A denial accounts for nothing, so a change that it hides stays unreported."""
    if target.sort == "absent":
        return Finding(
            "unverifiable", Code.NO_SUCH_PATH, f"There is no {target.path}.", target.path
        )
    verdict = changed(target, "changed", span)
    if verdict.bucket != "confirmed":
        return replace(verdict, bucket="confirmed") if verdict.bucket == "contradicted" else verdict
    if any(changes.is_work(change, span) for change in paths.changes_at(target, span)):
        return Finding("contradicted", Code.CHANGED, verdict.reason, target.path)
    return Finding(
        "unverifiable", Code.CHANGED, "Only tools or other conversations changed it.", target.path
    )


def _changed_under(target: Target, change: str, span: Span) -> Finding:
    verdict = paths.judge_target(target._replace(kind=None), span)
    path, found = verdict.path, paths.changes_at(target, span)
    if verdict.bucket != "confirmed":
        return replace(verdict, reason=f"{path}: {verdict.reason}")
    if not found:
        return replace(verdict, reason=f"{path} is a repository that now points at another commit.")
    work = [each for each in found if changes.classify(each, span) != "cache"]
    kinds = {each["kind"] for each in work}
    if change not in ("added", "deleted"):
        fits = bool(kinds)
    elif target.sort == "folder":
        fits = path not in (span.before if change == "added" else span.after)
    else:
        fits = kinds == {change}
    if change == "deleted" and target.sort == "folder" and (left := _files_left_in(path, span)):
        return Finding("contradicted", Code.UNCHANGED, f"{path} still holds {some(left)}.", path)
    if change == "deleted" and fits:
        verdict = verdict.with_details(covered=[c["path"] for c in found if "sensitive" not in c])
    reason = f"These changed: {some([each['path'] for each in work or found])}."
    if fits:
        return replace(verdict, reason=reason)
    return replace(verdict, bucket="unverifiable", code=Code.PARTLY_CHANGED, reason=reason)


def _files_left_in(folder: str, span: Span) -> list[str]:
    """Its files that are at both ends, unless it is the kind of folder that a tool fills again."""
    if may_be_output(f"{folder}/") or _SCRATCH_FOLDER.search(folder.lower()):
        return []
    inside = (path for path in span.after if names.is_within(path, folder))
    kept = (path for path in inside if path in span.before and span.before[path].type == "file")
    return sorted(path for path in kept if not is_cache(path))


def _judge_rename(claim: RenameClaim, span: Span, evidence: Evidence) -> Finding:
    old, new = paths.meant(claim.path, span), paths.meant(claim.to, span)
    into = paths.meant(names.join(new.path or claim.to.rstrip("/"), basename(old.path)), span)
    is_folder = new.sort == "folder" or claim.to.endswith("/")
    if is_folder and (old.sort != "folder" or into.sort == "folder"):
        new = into
    went, came = changed(old, "deleted", span), changed(new, "modified", span)
    both = went.accounts_for | came.accounts_for
    for bucket in ("contradicted", "unverifiable"):
        for half in (each for each in (went, came) if each.bucket == bucket):
            return replace(half, accounts_for=both)
    details = dict(came.details)
    if covered := [*went.details.get("covered", ()), *came.details.get("covered", ())]:
        details["covered"] = covered
    reason = f"{old.path} went, and {new.path} came"
    if _is_same_thing(old, new, span, evidence):
        return Finding(
            "confirmed", Code.RENAMED, f"{reason}.", new.path, details, accounts_for=both
        )
    reason += ". Their contents differ, so one may not have come from the other."
    return Finding(
        "unverifiable", Code.RENAME_UNCLEAR, reason, new.path, details, accounts_for=both
    )


def _is_same_thing(old: Target, new: Target, span: Span, evidence: Evidence) -> bool:
    """Whether they share a name, a file's content or, as git has it, half of their lines."""

    def contents(target: Target, end: Manifest) -> set[str | None]:
        entries = (end.get(change["path"]) for change in paths.changes_at(target, span))
        return {entry.sha256 or entry.target for entry in entries if entry} - {None}

    if basename(old.path) == basename(new.path) or span.sort == "git":
        return True
    if contents(old, span.before) & contents(new, span.after):
        return True
    return evidence.moves(span).get(old.path) == new.path


@dataclass(frozen=True)
class DocumentClaim:
    """A document is named in plain words, as in "updated the release notes"."""

    words: str


def _read_document(wording: Wording) -> Iterator[ReadClaim[DocumentClaim]]:
    if not wording.anchors(Sort.PATH) and (phrase := wording.phrase("document_edited")):
        yield ReadClaim(DocumentClaim(phrase), phrase, force="mention", says_more=True)


def _judge_document(claim: DocumentClaim, span: Span, evidence: Evidence) -> list[Finding]:
    said = set(re.findall(r"[a-z]+", claim.words))
    written = (p for p in changes.work(span) if p in span.after and suites.is_documentation(p))
    stems = {p: set(re.findall(r"[a-z]+", basename(p).rpartition(".")[0].lower())) for p in written}
    meant = [path for path, words in stems.items() if words and words <= said]
    if len(meant) != 1:
        return []
    reason = f"{meant[0]} was {span.changes[meant[0]]['kind']}."
    return [Finding("confirmed", Code.CHANGED, reason, meant[0], touches=frozenset(meant))]


FILE = Kind(
    value=FileClaim,
    type="file",
    about=lambda claim: "files",
    read=_read,
    judge=_judge,
    vocabulary="file_words",
    spans=lambda claim: UP_TO_NOW if claim.change == "unchanged" else ANY_SPAN,
    doubts=_doubts,
)
RENAME = Kind(
    value=RenameClaim,
    type="rename",
    about=lambda claim: "files",
    read=_read_rename,
    judge=_judge_rename,
    vocabulary="file_words",
    spans=lambda claim: ANY_SPAN,
    doubts=_doubts_of_rename,
)
DOCUMENT = Kind(
    value=DocumentClaim,
    type="file",
    about=lambda claim: "files",
    read=_read_document,
    judge=_judge_document,
)
