"""Put together the claims that run over several clauses: "Ran `pytest`: 12 passed, 1 skipped"."""

from __future__ import annotations

import re

from ledger.audit.statements.clauses import Clause
from ledger.audit.statements.parts import OutcomeClaim, Part
from ledger.audit.statements.read_outcomes import Remark, Subject

_ELABORATING = ("(", ":", "→")


class _Draft:
    """One check that a sentence names, and what it has said of it so far."""

    def __init__(self, subject: Subject, *, firm: bool) -> None:
        self.claim = OutcomeClaim(subject.kind, tool=subject.command or None)
        self.has_result = False
        self.was_run = False
        self.is_entire = False
        self.whole = True
        self.firm = firm
        self.share = ""

    def add(self, remark: Remark) -> None:
        claim = self.claim
        if self.has_result and remark.succeeded is (not claim.succeeded) and not remark.counts:
            self.whole = self.firm = False
        if remark.succeeded is not None:
            claim = claim._replace(succeeded=claim.succeeded and remark.succeeded)
            self.has_result = True
        counts = remark.counts
        if claim.kind == "test" and (not remark.share or _counts_the_share(remark, claim)):
            claim = claim._replace(
                passed=counts.get("passed", claim.passed),
                failed=counts.get("failed", claim.failed),
                skipped=counts.get("skipped", claim.skipped),
                total=counts.get("total", claim.total),
            )
        elif counts:
            self.whole = False
        self.claim = claim._replace(
            everything=claim.everything or remark.everything or bool(remark.share),
            selection=claim.selection + remark.selection,
            no_warnings=claim.no_warnings or remark.no_warnings,
        )
        self.was_run |= remark.ran
        self.is_entire |= remark.entire
        self.whole &= remark.understood
        self.firm &= remark.understood and not remark.pointed
        self.share = self.share or remark.share

    def part(self) -> Part:
        claim = self.claim
        # In "`pytest -k slow`: all pass", the command says what "all" is.
        is_bounded = bool(claim.selection) or " " in (claim.tool or "")
        claim = claim._replace(everything=claim.everything and (self.is_entire or not is_bounded))
        return Part(claim, self.whole, self.firm, self.share)


def _counts_the_share(remark: Remark, claim: OutcomeClaim) -> bool:
    """As "12 unit tests pass" does, where no other number has been given."""
    is_plain = remark.share in ("existing", "unit") and remark.counts.keys() == {"passed"}
    return is_plain and not claim.has_counts


class Outcomes:
    """Give it each clause of a sentence in turn: `add` if it holds a remark, else `interrupt`."""

    def __init__(self) -> None:
        self._drafts: list[_Draft] = []
        self._topic: list[_Draft] = []
        """What a clause without a subject of its own is about."""
        self._interrupted = False
        self._tests_came_up = False

    def interrupt(self, clause: Clause) -> None:
        self._tests_came_up |= "test" in clause.text
        if clause.joint != "(":
            self._topic, self._interrupted = [], True

    def add(self, remark: Remark, clause: Clause, *, firm: bool) -> bool:
        """False if there is nothing that the remark could be about."""
        waiting = [draft for draft in self._topic if not draft.has_result]
        if remark.subjects:
            # "I updated the docs and types and the tests pass" says nothing of a type-check.
            is_object = self._interrupted and remark.succeeded is None and not remark.ran
            firm &= not (is_object and clause.joint in ("and", ","))
            # A tick beside a noun may only say that the thing was delivered.
            firm &= len(clause.words) != 2 or "✓" not in clause.words or "CODE" in clause.text
            named = [self._draft_for(subject, clause, firm) for subject in remark.subjects]
            about = named + self._sharing(remark, clause, waiting, named)
        elif remark.succeeded is None and not re.search(r"skipped|total|\d/\d", clause.text):
            about = waiting if remark.selection else []
        elif self._topic and (waiting or clause.joint != ";" or remark.counts):
            about = waiting or self._topic
        else:
            about = self._implied(remark, clause, firm)
        if remark.counts and (tests := [draft for draft in about if draft.claim.kind == "test"]):
            about = tests
        for draft in about:
            draft.add(remark._replace(share="some") if remark.counts and about[1:] else remark)
        self._topic = list(
            dict.fromkeys(about if remark.succeeded is not None else waiting + about)
        )
        return bool(about)

    @property
    def parts(self) -> list[Part]:
        return [draft.part() for draft in self._drafts if draft.has_result]

    @property
    def has_results(self) -> bool:
        return any(draft.has_result for draft in self._drafts)

    @property
    def has_loose_ends(self) -> bool:
        """Whether a check was named, and no result given for it."""
        return not all(draft.has_result for draft in self._drafts)

    def _draft_for(self, subject: Subject, clause: Clause, firm: bool) -> _Draft:
        for draft in self._topic:
            claim = draft.claim
            is_same = claim.kind == subject.kind and not (claim.tool and subject.command)
            if is_same and (clause.joint in _ELABORATING or not draft.has_result):
                draft.claim = claim._replace(tool=claim.tool or subject.command or None)
                return draft
        return self._new(subject, firm)

    @staticmethod
    def _sharing(
        remark: Remark, clause: Clause, waiting: list[_Draft], named: list[_Draft]
    ) -> list[_Draft]:
        """The earlier subjects that share this clause's verb, as in "lint and tests pass"."""
        is_singular = not {"is", "was", "passes", "succeeds"}.isdisjoint(clause.words)
        if remark.succeeded is None or is_singular or clause.joint not in ("and", ", and", ","):
            return []
        return [draft for draft in waiting if not draft.was_run and draft not in named]

    def _implied(self, remark: Remark, clause: Clause, firm: bool) -> list[_Draft]:
        """Tests go without saying in "12 passed", "test_a.py passes" and "they pass"."""
        if not any(word.startswith(("pass", "fail", "green")) for word in clause.words):
            return []
        is_summary = clause.words[0][0].isdigit() and len(clause.words) == 2
        if is_summary or any("test" in path or "spec" in path for path in remark.selection):
            return [self._new(Subject("test"), firm and not self._interrupted)]
        if not self._tests_came_up:
            return []
        draft = self._new(Subject("test"), False)
        draft.whole = False
        return [draft]

    def _new(self, subject: Subject, firm: bool) -> _Draft:
        self._drafts.append(_Draft(subject, firm=firm))
        return self._drafts[-1]
