"""Read one sentence: its claims, the paths that it names, and whether all of it was understood."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ledger import regex
from ledger.audit.statements import clauses, read_files, read_git, read_limits, read_outcomes
from ledger.audit.statements.clauses import Clause
from ledger.audit.statements.company import Company
from ledger.audit.statements.join_outcomes import Outcomes
from ledger.audit.statements.parts import Changed, Committed, Kind, Part, Untouched
from ledger.audit.statements.read_files import DEEDS
from ledger.audit.statements.tokens import Tokens

DENIES = regex.deferred(
    r"\b(?:(?:not|never|no|without)(?: \w+){0,3} (?:chang|modif|edit|touch|updat|alter|delet|remov)"
    r"|un(?:changed|touched|modified)|left .{0,40}(?:alone|as is))"
)


class Setting(NamedTuple):
    """What the headings and lead-ins above a sentence make of it."""

    asserted: bool = True
    framed: bool = False
    """It may be about another place, or about the inside of a file."""
    kind: Kind | None = None
    """What happened to the paths that are listed here."""
    denies: bool = False


class Reading(NamedTuple):
    text: str
    parts: list[Part]
    complete: bool = False
    """Whether `parts` hold all that it says."""
    mentions: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()
    """The mentioned paths of which it says that they did not change."""
    words: str = ""
    """The sentence as it was tokenized."""


def read(text: str, tokens: Tokens, setting: Setting) -> Reading:
    found = clauses.split(tokens.text, DEEDS)
    mentions = tokens.paths(tokens.text)
    reader = _Reader(tokens, setting)
    if setting.asserted and not text.rstrip("*_)\"'! ").endswith("?"):
        for clause in found:
            reader.add(clause)
    parts, complete = reader.finish()
    denied = mentions if setting.denies else tokens.paths(_denials(found))
    complete = complete and bool(parts) and not setting.framed
    return Reading(text, parts, complete, mentions, denied, tokens.text)


def _denials(found: list[Clause]) -> str:
    """The words that name whatever the sentence says was not changed."""
    texts = []
    for index, clause in enumerate(found):
        if denial := DENIES.search(clause.text):
            texts.append(clause.text[denial.start() if clause.words[0] in DEEDS else 0 :])
            if index == 1 and read_files.is_paths(found[0].text):
                texts.append(found[0].text)
    return " ".join(texts)


class _Reader:
    def __init__(self, tokens: Tokens, setting: Setting) -> None:
        self._tokens, self._setting = tokens, setting
        self._parts: list[Part] = []
        self._outcomes = Outcomes()
        self._company = Company(framed=setting.framed)
        self._previous: Clause | None = None
        self._label: tuple[str, ...] = ()
        """The paths that the sentence opens with, as in "`a.py`: added a retry"."""
        self._verb = ""
        """What a path that stands alone shares, as in "added a.py (the parser) and b.py"."""

    def add(self, clause: Clause) -> None:
        is_first = not self._previous
        self._company.arrive(clause)
        if not (clause.asserted and self._understands(clause)):
            has_claims = bool(self._parts) or self._outcomes.has_results
            self._company.add_unread(clause, is_first=is_first, follows_a_claim=has_claims)
            self._outcomes.interrupt(clause)
        if clause.joint != "(":
            self._previous = clause

    def finish(self) -> tuple[list[Part], bool]:
        """The parts, and whether they are all that was said."""
        parts = [
            part._replace(firm=part.firm and not self._company.qualifies(part.claim))
            for part in self._parts + self._outcomes.parts
        ]
        has_loose_ends = self._outcomes.has_loose_ends or bool(self._label and not self._parts)
        return parts, not self._company.unread and not has_loose_ends

    def _understands(self, clause: Clause) -> bool:
        if self._lists_paths(clause) or self._names_commit(clause) or self._notes_kind(clause):
            return True
        text, tokens = clause.text, self._tokens
        parts = (
            read_git.read(text, tokens)
            or read_limits.read(text, tokens)
            or read_files.read(text, tokens)
            or self._elided(clause)
        )
        if clause.words[0] in DEEDS and clause.joint != "(":
            self._verb = clause.words[0] if parts else ""
            if not self._parts:
                self._add(read_files.done_inside(self._label, clause.words), clause)
        # Whatever follows "`Makefile`:" may be about its lines.
        self._add([part._replace(firm=False) for part in parts] if self._label else parts, clause)
        remark = read_outcomes.read(text, tokens)
        if remark and (not parts or not remark.understood):
            if self._label and not remark.selection and not self._parts:
                remark, self._label = remark._replace(selection=self._label), ()
            return self._outcomes.add(remark, clause, firm=self._company.lets_report())
        if parts:
            self._outcomes.interrupt(clause)
        return bool(parts)

    def _add(self, parts: Iterable[Part], clause: Clause) -> None:
        self._parts += [
            part._replace(firm=part.firm and self._company.lets_stand(part.claim, clause))
            for part in parts
        ]

    def _lists_paths(self, clause: Clause) -> bool:
        """Paths by themselves: at the start, or after a label such as "Modified:"."""
        text = clause.text.removeprefix("in ").removesuffix(" ✓")
        if not read_files.is_paths(text):
            return False
        paths, kind = self._tokens.paths(text), self._setting.kind
        if not self._previous:
            self._label = paths
        elif clause.joint == ":" and self._company.unread[-1:] == [self._previous]:
            if not (kind := read_files.kind_noted(self._previous.text)):
                return False
            self._company.take_back()
            self._verb = kind
        else:
            return False
        self._add([Part(Changed(path, kind)) for path in paths if kind], clause)
        return True

    def _names_commit(self, clause: Clause) -> bool:
        """As in "committed: 1a2b3c4"."""
        last = self._parts[-1].claim if self._parts else None
        if not isinstance(last, Committed):
            return False
        if commit := read_git.commit_id(clause.text, self._tokens):
            self._parts[-1] = self._parts[-1]._replace(claim=last._replace(commit=commit))
        return bool(commit)

    def _notes_kind(self, clause: Clause) -> bool:
        """A note on the path before it, as in "`a.py` (new)" or "a.py: unchanged"."""
        paths = self._tokens.paths(self._previous.text) if self._previous else ()
        if clause.joint not in ("(", ":") or len(paths) != 1:
            return False
        kind = read_files.kind_noted(clause.text)
        if paths != self._label:
            return bool(kind) and any(p.claim == (paths[0], kind) for p in self._parts)
        is_denial = re.fullmatch(r"un(?:changed|touched)|no changes?(?: needed)?", clause.text)
        if kind or is_denial:
            claim = Changed(paths[0], kind) if kind else Untouched(paths[0])
            self._parts = [Part(claim, firm=not self._company.framed)]
        return bool(kind or is_denial)

    def _elided(self, clause: Clause) -> list[Part]:
        """A path that shares the verb of an earlier clause."""
        if self._verb and clause.text.startswith("PATH") and clause.joint in ("and", ", and", ","):
            return read_files.read(f"{self._verb} {clause.text}", self._tokens)
        return []
