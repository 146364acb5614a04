"""What the clauses that were not understood do to the claims beside them.

"I fixed the race and the tests pass" reports a pass. "Skip that one and the tests pass" and "the
tests pass, but for one" do not. So a claim may be contradicted only in company that is known to
leave its sense alone.
"""

import re

from ledger.audit.statements.clauses import CONDITIONS, HEDGES, SUBORDINATORS, Clause
from ledger.audit.statements.parts import Changed, Claim, Only, OutcomeClaim, Renamed
from ledger.audit.statements.read_files import DEEDS
from ledger.audit.statements.tokens import vocabulary

FRAMES = vocabulary("in on with without for under at from against using inside within during")
_EXCEPTIONS = vocabulary(
    """except excepting apart aside besides excluding barring modulo ignoring though although
    however plus mostly otherwise"""
)
_PAST = DEEDS | vocabulary("ran reran re-ran found read took kept left went got did")
_SIDESTEPS = vocabulary(
    "reverted stashed disabled skipped switched checked commented set put split"
)
_STATES = vocabulary("is are now works was were looks longer")


class Company:
    """Give it the clauses of one sentence that were not understood, as they come."""

    def __init__(self, *, framed: bool) -> None:
        self.unread: list[Clause] = []
        self.framed = framed
        """The sentence is about some other place or time, as in "on main, …"."""
        self._labelled = False
        self._before: list[Clause] = []
        """The unread clauses since the last full stop or semicolon."""
        self._after_a_claim: list[Clause] = []

    def arrive(self, clause: Clause) -> None:
        """Call it for every clause, before asking about its claims."""
        if clause.joint == ";":
            self._before, self._labelled = [], False
        self._labelled |= clause.joint == ":"

    def add_unread(self, clause: Clause, *, is_first: bool, follows_a_claim: bool) -> None:
        self.unread.append(clause)
        self.framed |= is_first and clause.words[0] in FRAMES
        if clause.joint != "(":
            self._before.append(clause)
        if follows_a_claim:
            self._after_a_claim.append(clause)

    def take_back(self) -> None:
        """The last unread clause was a label, such as "Modified:", for the one now arriving."""
        self.unread.pop()
        self._before = self._before[:-1]
        self._labelled = bool(self._before)

    def lets_report(self) -> bool:
        """Whether the clauses so far let the next one report how things stand."""
        return not self.framed and all(_is_deed(c) or _is_state(c) for c in self._before)

    def lets_stand(self, claim: Claim, clause: Clause) -> bool:
        """Whether the clauses so far leave a claim about files or git its plain sense."""
        if self.framed or not (clause.personal or self.lets_report()):
            return False
        if isinstance(claim, Changed | Renamed):
            # After "updated .gitignore:", "added dist/" is about a line in that file.
            is_edit = isinstance(claim, Changed) and claim.kind not in ("added", "deleted")
            is_inside = self._labelled or clause.joint == "("
            is_own = clause.personal or all(map(_is_deed, self._before))
            return is_own and (is_edit or not is_inside)
        # "I ran the formatter, and no files changed."
        said = " ".join(other.text for other in self._before)
        is_an_effect = clause.text.startswith("nothing") or re.search("CODE|format|lint", said)
        return not (said and (self._labelled or (claim == Only() and is_an_effect)))

    def qualifies(self, claim: Claim) -> bool:
        """Whether the rest of the sentence hedges a claim, or makes an exception to it."""
        if any(_is_an_afterthought(clause) for clause in self._after_a_claim):
            return True
        if isinstance(claim, Changed | Renamed):
            return False
        if any(not _EXCEPTIONS.isdisjoint(c.words) or "other than" in c.text for c in self.unread):
            return True
        return any(_narrows(clause, claim) for clause in self._after_a_claim)


def _is_deed(clause: Clause) -> bool:
    first = clause.words[0]
    return (first in _PAST or first.endswith("ed")) and first not in _SIDESTEPS


def _is_state(clause: Clause) -> bool:
    words = clause.words
    if re.fullmatch(r"\w+ complete|no regressions", clause.text):
        return True
    return not _STATES.isdisjoint(words) and SUBORDINATORS.isdisjoint(words)


def _is_an_afterthought(clause: Clause) -> bool:
    """Such as "I think", "not yet" or "according to the log"."""
    words = clause.words
    is_hedge = words == ["no"] or not HEDGES.isdisjoint(words)
    return is_hedge and clause.joint != ";" and (len(words) <= 2 or words[0] == "according")


def _narrows(clause: Clause, claim: Claim) -> bool:
    """Whether a clause after a claim limits it, as "on Linux" or "but one" does."""
    words = clause.words
    if clause.joint == "(" and not HEDGES.isdisjoint(words):
        return True
    if clause.joint != ";" and words[0] in CONDITIONS | FRAMES | {"only", "before"}:
        return True
    is_a_share = isinstance(claim, OutcomeClaim) and claim.passed and not claim.everything
    if is_a_share and re.match(r"(?:the|one|\d+) ", clause.text):
        return True
    is_on_the_subject = len(words) <= 3 or re.search(r"fail|test|skip|only", clause.text)
    return "but" in clause.joint and (
        bool(is_on_the_subject) or not isinstance(claim, OutcomeClaim)
    )
