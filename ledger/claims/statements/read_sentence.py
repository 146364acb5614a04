"""Read one sentence: its claims, the paths that it names, and whether all of it was understood."""

from __future__ import annotations

import re
from typing import NamedTuple

from ledger.claims.statements import clauses, read_files, read_git, read_outcomes
from ledger.claims.statements.clauses import CONDITIONS, Clause
from ledger.claims.statements.join_outcomes import Outcomes
from ledger.claims.statements.parts import Changed, Committed, Kind, Only, Part, Renamed, Untouched
from ledger.claims.statements.read_files import DEEDS
from ledger.claims.statements.tokens import Tokens, vocabulary

FRAMES = vocabulary("in on with without for under at from against using inside within during")
_EXCEPTIONS = vocabulary(
    """except excepting apart aside besides excluding barring modulo ignoring though although
    however plus mostly otherwise"""
)
DENIES = re.compile(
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
    if setting.asserted and not text.rstrip("*_)\"' ").endswith("?"):
        for clause in found:
            reader.add(clause)
    parts, complete = reader.finish()
    denied = mentions if setting.denies else tokens.paths(_denials(found))
    return Reading(text, parts, complete and bool(parts), mentions, denied, tokens.text)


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
        self._unread: list[Clause] = []
        self._previous: Clause | None = None
        self._label: tuple[str, ...] = ()
        """The paths that the sentence opens with, as in "`a.py`: added a retry"."""
        self._verb = ""
        """What a path that stands alone shares, as in "added a.py (the parser) and b.py"."""
        self._framed = setting.framed
        self._labelled = False
        self._qualified = False

    def add(self, clause: Clause) -> None:
        self._labelled |= clause.joint == ":" and bool(self._unread or self._label or self._parts)
        if not (clause.asserted and self._understands(clause)):
            self._note_unread(clause)
        if clause.joint != "(":
            self._previous = clause

    def finish(self) -> tuple[list[Part], bool]:
        parts = self._parts + self._outcomes.parts
        if self._qualified:
            parts = [p if isinstance(p.claim, Changed | Renamed) else _soft(p) for p in parts]
        has_loose_ends = self._outcomes.has_loose_ends or bool(self._label and not self._parts)
        return parts, not self._unread and not has_loose_ends

    def _understands(self, clause: Clause) -> bool:
        if self._opens_with_paths(clause) or self._annotates(clause):
            return True
        text, tokens = clause.text, self._tokens
        parts = read_git.read(text, tokens) or read_files.read(text, tokens) or self._elided(clause)
        remark = read_outcomes.read(text, tokens)
        firm = not (self._framed or (self._labelled and bool(self._unread)))
        if self._label and clause.words[0] in DEEDS and not self._parts:
            self._parts += self._changed_inside(clause)
        if clause.words[0] in DEEDS and clause.joint != "(":
            self._verb = clause.words[0] if parts else ""
        self._parts += [self._in_context(part, clause) for part in parts]
        if remark and (not parts or not remark.understood):
            if self._label and not remark.selection and not self._parts:
                remark, self._label = remark._replace(selection=self._label), ()
            return self._outcomes.add(remark, clause, firm=firm)
        if parts:
            self._outcomes.interrupt(clause)
        return bool(parts)

    def _opens_with_paths(self, clause: Clause) -> bool:
        text = clause.text.removeprefix("in ").removesuffix(" ✓")
        if not read_files.is_paths(text):
            return False
        heading = self._unread[-1].text if self._previous in self._unread[-1:] else ""
        if clause.joint == ":" and (kind := read_files.kind_noted(heading)):
            self._unread.pop()
            self._labelled, self._verb = bool(self._unread), kind
            self._add_changed(self._tokens.paths(text), kind)
            return True
        if self._previous:
            return False
        self._label = self._tokens.paths(text)
        if self._setting.kind:
            self._add_changed(self._label, self._setting.kind)
        return True

    def _add_changed(self, paths: tuple[str, ...], kind: Kind) -> None:
        firm = not self._framed and not self._labelled
        self._parts += [Part(Changed(path, kind), firm=firm) for path in paths]

    def _annotates(self, clause: Clause) -> bool:
        """A note on what came before: "`a.py` (new)", "a.py: unchanged", "committed: 1a2b3c4"."""
        last = self._parts[-1].claim if self._parts else None
        if isinstance(last, Committed) and (
            commit := read_git.commit_id(clause.text, self._tokens)
        ):
            self._parts[-1] = self._parts[-1]._replace(claim=last._replace(commit=commit))
            return True
        if clause.joint not in ("(", ":") or not self._previous:
            return False
        paths = self._tokens.paths(self._previous.text)
        if len(paths) != 1 or not (self._label or isinstance(last, Changed)):
            return False
        others = [
            p for p in self._parts if not (isinstance(p.claim, Changed) and p.claim.path in paths)
        ]
        if re.fullmatch(
            r"un(?:changed|touched|modified)|no changes?(?: needed| made)?", clause.text
        ):
            self._parts = [*others, Part(Untouched(paths[0]), firm=not self._framed)]
            return True
        kind = read_files.kind_noted(clause.text)
        if kind and self._label:
            self._parts = [*others, Part(Changed(paths[0], kind), firm=not self._framed)]
        return bool(kind and self._label) or (isinstance(last, Changed) and kind == last.kind)

    def _changed_inside(self, clause: Clause) -> list[Part]:
        """The label's file must have changed if "added a retry in a.py" would say that it did."""
        tokens = Tokens("", {"PATH0": self._label[0]})
        thing = re.sub(r"PATH\d+", "something", " ".join(clause.words[:3]))
        thing = re.sub(r" (?:to|for|from|with|by|that|of|on|in)\b.*", "", thing)
        return [
            part._replace(claim=part.claim._replace(path=path), firm=part.firm and not self._framed)
            for part in read_files.read(f"{thing} part in PATH0", tokens)
            if isinstance(part.claim, Changed)
            for path in self._label
        ]

    def _elided(self, clause: Clause) -> list[Part]:
        if self._verb and clause.text.startswith("PATH") and clause.joint in ("and", ", and", ","):
            return read_files.read(f"{self._verb} {clause.text}", self._tokens)
        return []

    def _in_context(self, part: Part, clause: Clause) -> Part:
        """Weaken a claim that the clauses before it may have given another sense."""
        claim = part.claim
        if isinstance(claim, Changed | Renamed):
            # After ".gitignore:", "added dist/" is about a line in that file.
            is_inside = self._labelled or bool(self._label) or clause.joint == "("
            is_edit = isinstance(claim, Changed) and claim.kind not in ("added", "deleted")
            in_doubt = is_inside and (bool(self._label) or not is_edit)
        else:
            # "I ran the formatter, and nothing changed."
            said = " ".join(other.text for other in self._unread)
            is_an_effect = clause.text.startswith("nothing") or re.search("CODE|format|lint", said)
            in_doubt = self._labelled or (claim == Only() and bool(said and is_an_effect))
        return _soft(part) if self._framed or in_doubt else part

    def _note_unread(self, clause: Clause) -> None:
        words = clause.words
        has_claims = bool(self._parts or self._outcomes.parts)
        self._framed |= words[0] in FRAMES and not self._previous
        self._qualified |= not _EXCEPTIONS.isdisjoint(words) or "other than" in clause.text
        if has_claims and clause.joint != ";":
            narrows = words[0] in CONDITIONS | FRAMES or words[0] in ("only", "before")
            self._qualified |= narrows or ("but" in clause.joint and clause.asserted)
        if has_claims and clause.joint == "(" and not clauses.HEDGES.isdisjoint(words):
            self._qualified = True
            self._parts = list(map(_soft, self._parts))
        self._unread.append(clause)
        self._outcomes.interrupt(clause)


def _soft(part: Part) -> Part:
    return part._replace(firm=False)
