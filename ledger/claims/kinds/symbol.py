"""A function, type, constant, field, flag or test was added, changed or removed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from ledger.claims import changes
from ledger.claims.evidence import Edits, Evidence
from ledger.claims.kind import UP_TO_NOW, Kind
from ledger.claims.kinds import file, text
from ledger.claims.reading.anchors import Anchor, Sort
from ledger.claims.reading.wording import Change, Doubt, ReadClaim, Wording
from ledger.claims.span import Span
from ledger.code import syntax
from ledger.code.edits import Edit
from ledger.escaping import some
from ledger.findings.codes import Code
from ledger.findings.finding import Finding

_KEYWORDS = "pub|async|def|fn|func|function|class|struct|enum|type|const|let|var|export|interface"
_NAME = re.compile(
    rf"(?:(?:{_KEYWORDS}) )*(?:(?:[\w$]+(?:\.|::|#|->))*([\w$]+)(?:\.|::|#|->)|\.)?([^\W\d][\w$]*+)"
    r"(?:[(<].*|\??: (?!\w+ \w+ \w).*| = .*| \{.*"  # `fix: three plain words` is no typed field.
    r"| [\[*]?[a-z]*[\[A-Z].*| (?:string|bool|int|error))?"
    r"|()(--[a-z][\w-]*)(?:[ =].*)?"
)
_PROSE = re.compile(r"(?i)\.(mdx?|rst|txt|adoc)$")
_CHANGES: dict[str, Change] = {
    "symbol_added": "added",
    "symbol_deleted": "deleted",
    "symbol_edited": "changed",
    "added": "added",
    "deleted": "deleted",
    "edited": "changed",
}
_FITTING = {
    "added": ("added",),
    "modified": ("modified", "added"),
    "deleted": ("deleted",),
    "changed": ("added", "modified", "deleted"),
    "unchanged": (),
}
_DONE = {
    "added": "is newly defined in",
    "modified": "changed in",
    "deleted": "is no longer defined in",
}


@dataclass(frozen=True)
class SymbolClaim:
    name: str
    change: Literal["added", "modified", "deleted", "changed", "unchanged"] = "changed"
    path: str | None = None
    is_exact: bool = True
    """False in prose, where "added `f()`" may mean a call, and a name may be another project's."""


def split_name(code: str) -> tuple[str, str] | None:
    """(owner, name) of `Cart.total()`, `LIMIT = 3` or `--flag`. None if the code is no name."""
    found = _NAME.fullmatch(code)
    return (found[1] or "", found[2] or found[4]) if found else None


def _read(wording: Wording) -> Iterator[ReadClaim[Any]]:
    renamed = set()
    for old, new, around in file.renames(wording):
        if old.sort is new.sort and split_name(old.text) and split_name(new.text):
            renamed |= {old, new}
            doubts, loose = wording.doubts_of_an_edit(around), Doubt(Code.NAME_MAY_BE_LOOSE)
            yield _named(SymbolClaim(old.text, "deleted", is_exact=False), (*doubts, loose))
            came = _named(SymbolClaim(new.text, "added", is_exact=False), doubts)
            yield replace(came, takes=(old.text, new.text))
    for anchor, around in wording.reported(Sort.PATH, Sort.CODE):
        path, _, name = anchor.text.partition("::")
        if anchor.sort is Sort.CODE and anchor not in renamed:
            yield from _read_code(wording, anchor.text, None, around)
        elif anchor.sort is Sort.PATH and name:
            yield from _read_code(wording, re.sub(r"\[.*", "", name), path, around)


def _read_code(
    wording: Wording, code: str, path: str | None, around: str
) -> Iterator[ReadClaim[Any]]:
    lexicon = wording.lexicon
    is_replaced = lexicon.first(around, "replacement", "replaced")
    rule = lexicon.first(around, *_CHANGES)
    change = _CHANGES[rule] if rule and not is_replaced else wording.listed_as(around)
    if path or split_name(code):
        claim = SymbolClaim(code, change or "changed", path, is_exact=bool(path))
        if change and not path and lexicon.finds("symbol_in_file", around):
            found = [anchor for anchor, _ in wording.anchors(Sort.CODE, Sort.PATH)]
            later = found[found.index(Anchor(Sort.CODE, code)) + 1 :]
            claim = replace(claim, path=next((a.text for a in later if a.sort is Sort.PATH), None))
        read = _named(claim, wording.doubts_of_an_edit(around))
        yield read if rule and change else replace(read, force="loose" if change else "name")
    elif change and not is_replaced:
        lines = text.TextClaim(None, code, "deleted" if change == "deleted" else "added")
        yield ReadClaim(lines, code, force="mention")


def name_given_up(wording: Wording) -> str | None:
    """The one name that a sentence says was renamed, removed or is no longer referred to."""
    renames = file.renames(replace(wording, taken=frozenset()))
    old = [old for old, _, _ in renames if old.sort is Sort.CODE]
    found = wording.anchors(Sort.CODE)
    old += [
        a for a, around in found if wording.lexicon.first(around, "symbol_deleted", "referred_to")
    ]
    names = {split[1] for anchor in old if (split := split_name(anchor.text))}
    return names.pop() if len(names) == 1 else None


def _named(claim: SymbolClaim, doubts: tuple[Doubt, ...]) -> ReadClaim[SymbolClaim]:
    return ReadClaim(claim, (split_name(claim.name) or ("", claim.name))[1], doubts)


def _doubts(read: ReadClaim[SymbolClaim], finding: Finding, evidence: Evidence) -> Iterator[Doubt]:
    if read.force == "name" and finding.code is Code.TEXT_CHANGED:
        why = "A word that is only named may stand there by chance."
        yield Doubt(Code.NAME_MAY_BE_LOOSE, why, is_total=True)
    yield from read.doubts
    if finding.is_alarming and read.force != "typed":
        if read.force != "stated" and not changes.work(evidence.turn):
            yield Doubt(Code.MAY_BE_A_DESCRIPTION, "The turn changed nothing.")
        is_bare = not read.claim.is_exact and re.fullmatch(r"[a-z][^\W_]*", read.claim.name)
        if finding.code is Code.SYMBOL_MISSING and is_bare and read.claim.change != "added":
            yield Doubt(Code.NAME_MAY_BE_LOOSE, "It may be a linter's rule, or the like.")
        seen = (e.output or "" for e in evidence.conversation.commands or ())
        if finding.code is Code.SYMBOL_MISSING and any(read.anchor in each for each in seen):
            yield Doubt(Code.MAY_BE_ELSEWHERE, "A command printed that name.")


def _judge(claim: SymbolClaim, span: Span, evidence: Evidence) -> Finding:
    edits = text.edits_at(claim.path, span, evidence)
    if isinstance(edits, Finding) and not claim.is_exact:
        return replace(edits, bucket="unverifiable")  # The path has a finding of its own.
    if isinstance(edits, Finding):
        is_kept = claim.change == "unchanged" and edits.code is Code.UNCHANGED
        return _in_an_unchanged_file(claim, edits, evidence) if is_kept else edits
    search = _Search(claim, edits, evidence)
    return search.by_definition() or search.by_use() or search.by_text() or search.unfound()


def _in_an_unchanged_file(claim: SymbolClaim, verdict: Finding, evidence: Evidence) -> Finding:
    _, name = split_name(claim.name) or ("", claim.name)
    is_there = verdict.path in (evidence.files_with(name) or ())
    return replace(verdict, bucket="confirmed" if is_there else "unverifiable")


class _Search:
    """Looks for one name in the changed files, from the strongest sign to the weakest."""

    def __init__(self, claim: SymbolClaim, edits: Edits, evidence: Evidence) -> None:
        self._claim, self._edits, self._evidence = claim, edits, evidence
        self._owner, self._name = split_name(claim.name) or ("", claim.name)
        self._word = re.compile(rf"(?<![\w$]){re.escape(self._name)}(?![\w$])")
        self._files = [
            edit
            for edit in edits.files.values()
            if self._word.search(edit.after) or self._word.search(edit.before)
        ]
        # `queue.send()` is a call on some value, perhaps not of the `send` defined here.
        is_a_call = self._owner[:1].islower() and "(" in claim.name and claim.change != "added"
        defining = [] if is_a_call and not claim.is_exact else self._files
        found = {edit.path: edit.change_of(self._name, self._owner) for edit in defining}
        self._definitions = {path: fate for path, fate in found.items() if fate}
        self._shown = text.shown(self._name)
        self._is_distinctive = "(" in claim.name or re.search(r"[a-z][A-Z]|\w_\w", self._name)

    def by_definition(self) -> Finding | None:
        claim, fates = self._claim, self._definitions
        if claim.change == "unchanged" and fates:
            changed = [path for path, fate in fates.items() if fate != "unchanged"]
            if changed:
                reason = f"The definition of {self._shown} changed in {some(changed)}."
                return Finding("contradicted", Code.SYMBOL_CHANGED, reason, changed[0])
            reason = f"The definition of {self._shown} is as it was."
            return Finding("confirmed", Code.SYMBOL_UNCHANGED, reason, next(iter(fates)))
        for fate in _FITTING[claim.change]:
            if where := [path for path in fates if fates[path] == fate]:
                reason = f"{self._shown} {_DONE[fate]} {some(where)}."
                verdict = self._confirmed(Code.SYMBOL_CHANGED, reason, where)
                # To name something from a deleted file is not to say that the file is gone.
                is_untold = claim.change == "changed" and not claim.path
                if is_untold and not any(self._edits.files[path].after for path in where):
                    return replace(verdict, bucket="unverifiable")
                return verdict
        return None

    def by_use(self) -> Finding | None:
        """An argument or a call that came or went, where no definition can be meant."""
        if (
            self._claim.is_exact
            or self._definitions
            or self._claim.change not in ("added", "deleted")
        ):
            return None
        sign = 1 if self._claim.change == "added" else -1
        where = [edit.path for edit in self._files if sign * edit.new_uses(self._name) > 0]
        if not where or (others := self._other_code()) is None:
            return None
        if sign < 0 and not others and not any(self._uses(edit) for edit in self._files):
            reason = f"{self._shown} is gone from {some(where)}, and no other code has it."
        elif sign > 0 and (others or self._owner or "(" not in self._claim.name):
            reason = f"The new code in {some(where)} has {self._shown}, and does not define it."
        else:
            return None
        return self._confirmed(Code.USE_CHANGED, reason, where)

    def by_text(self) -> Finding | None:
        """With no syntax tree, or for a flag, the changed lines are all there is to go by."""
        claim = self._claim
        has_code = any(map(syntax.language_of, self._edits.files))
        plain = [
            edit
            for edit in self._files
            if not edit.symbols or self._name.startswith("--")
            if claim.path or not (has_code and _PROSE.search(edit.path))
        ]
        gains = {e.path: self._count(e.added_lines) - self._count(e.removed_lines) for e in plain}
        if claim.change in ("added", "deleted"):
            where = [
                p
                for p, gain in gains.items()
                if (gain > 0 if claim.change == "added" else gain < 0)
            ]
        else:
            is_changed = claim.change != "unchanged"
            where = [e.path for e in plain if is_changed and self._count(e.added_lines)]
        reason = f"{self._shown} is in the changed lines of {some(where)}. No more is checked."
        return self._confirmed(Code.TEXT_CHANGED, reason, where) if where else None

    def unfound(self) -> Finding:
        claim, fates = self._claim, self._definitions
        if self._edits.unread and (claim.is_exact or self._other_code() is None):
            return text.unread(self._edits)
        is_parsed = all(edit.symbols or _PROSE.search(edit.path) for edit in self._files)
        is_false = claim.is_exact and is_parsed and claim.change != "unchanged"
        if fates:
            path, fate = next(iter(fates.items()))
            reason = f"The definition of {self._shown} in {path} was {fate}."
            is_kept = all(fate == "unchanged" for fate in fates.values()) and not any(
                self._count(edit.removed_lines) for edit in self._files
            )
            is_false |= claim.change == "deleted" and is_kept
            code = Code.SYMBOL_UNCHANGED if fate == "unchanged" else Code.SYMBOL_CHANGED
            return Finding("contradicted" if is_false else "unverifiable", code, reason, path)
        is_untouched = claim.change == "deleted" and self._edits.files and not self._files
        if is_untouched and self._is_distinctive and (others := self._other_code()):
            code, reason = Code.SYMBOL_STILL_THERE, f"{self._shown} is still in {some(others)}."
        elif claim.change != "deleted" and self._is_missing():
            code, reason = Code.SYMBOL_MISSING, f"No code in the workspace has {self._shown}."
        else:
            code, reason = Code.SYMBOL_NOT_DEFINED, f"No changed file defines {self._shown}."
            # A local variable, an argument or a key in a string is defined in some sense too.
            is_false &= not any(edit.new_uses(self._name) for edit in self._files)
            is_false &= not self._name.startswith("--")
        return Finding("contradicted" if is_false else "unverifiable", code, reason)

    def _is_missing(self) -> bool:
        if not (self._is_distinctive or self._claim.is_exact) or self._name.startswith("--"):
            return False
        if self._owner and self._claim.change == "changed" and not self._claim.is_exact:
            return False  # `Date.now()`, only named, may be a library's.
        if any(self._name in path for path in self._evidence.turn.changes):
            return False  # A module or a component may have its file's name, and hold it nowhere.
        is_call = "(" in self._claim.name or self._claim.is_exact
        # A call that stands only in comments and strings is missing. Another name may live there.
        is_here = any(
            self._uses(e) or e.new_uses(self._name)
            if e.symbols and is_call
            else not _PROSE.search(e.path)
            for e in self._files
        )
        # `Retries` may be short for `TestClientRetries`.
        files = (e for e in self._edits.files.values() if not _PROSE.search(e.path))
        is_here |= not is_call and any(self._name in edit.after for edit in files)
        is_documented = self._files and not any(map(syntax.language_of, self._edits.files))
        was_here = self._claim.change != "added" and any(
            self._word.search(edit.before) for edit in self._files
        )
        return not (is_here or was_here or is_documented) and self._other_code() == []

    def _other_code(self) -> list[str] | None:
        """The unchanged files that hold the name, or None if that is not known."""
        found = self._evidence.files_with(self._name)
        return found and [path for path in found if path not in self._edits.files]

    def _uses(self, edit: Edit) -> int:
        return edit.symbols[1].uses[self._name] if edit.symbols else 0

    def _count(self, lines: Iterable[str]) -> int:
        return sum(len(self._word.findall(line)) for line in lines)

    def _confirmed(self, code: Code, reason: str, where: list[str]) -> Finding:
        return text.confirmed(code, reason, where, is_named=bool(self._claim.path))


SYMBOL = Kind(
    value=SymbolClaim,
    type="symbol",
    about=lambda claim: "code",
    read=_read,
    judge=_judge,
    vocabulary="symbol_words",
    spans=lambda claim: UP_TO_NOW,
    doubts=_doubts,
)
