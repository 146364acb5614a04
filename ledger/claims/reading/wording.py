"""What a kind's reader is given, which is one sentence, and what it gives back."""

import re
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from ledger.claims.reading.anchors import THIS, Anchor, Skeleton, Sort
from ledger.claims.reading.lexicon import Lexicon
from ledger.findings.codes import Code
from ledger.markdown import Sentence

C = TypeVar("C")
Change = Literal["added", "modified", "deleted", "changed"]
Force = Literal["typed", "stated", "loose", "mention", "name", "cited"]

MAX_ANCHORS = 60
"""Of one sentence. Any more only account for changes."""
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: value for value, word in enumerate(_NUMBER_WORDS.split())} | {
    "twenty": 20,
    "none": 0,
}
_UNTELLING = ("plain", "check_words", "clean_words")
_OF_OTHER_WORK = {"reference_section", "elsewhere_section"}
_LISTS: dict[str, Change] = {
    "added_section": "added",
    "deleted_section": "deleted",
    "changes_section": "changed",
}


class Doubt(NamedTuple):
    """A reason to hold back an alarm. The finding becomes unverifiable, with this code."""

    code: Code
    why: str = ""
    """By default, the code's own sentence."""
    is_total: bool = False
    """It holds back a confirmation too."""


@dataclass(frozen=True)
class ReadClaim(Generic[C]):
    """One claim, and how far its words let a verdict go."""

    claim: C
    anchor: str = ""
    """The token that a verdict on it is about, or else the phrase of the skeleton."""
    doubts: tuple[Doubt, ...] = ()
    force: Force = "stated"
    """How the words make it, which limits its finding.

    - `typed`: as data, so its names mean what they say, and it is about this turn alone.
    - `stated`: as a plain assertion, which can be contradicted.
    - `loose`: in some other way. It is a note at most.
    - `mention`, in passing, or `name`, with no verb: it has no finding unless it is confirmed.
    - `cited`: it has none unless it is confirmed or raises an alarm.
    """
    takes: tuple[str, ...] = ()
    """The anchors that it explains, which no later kind may read."""
    says_more: bool = False
    """Its words tell of something that its judge does not look at."""
    is_aside: bool = False
    """It stands, with no "I", far into a message that does not open as a report of work."""

    @property
    def is_mention(self) -> bool:
        return self.force in ("mention", "name", "cited")

    def doubted(self, *doubts: Doubt) -> "ReadClaim[C]":
        return replace(self, doubts=(*self.doubts, *doubts))


class ReadSentence(NamedTuple):
    """What was read in one sentence."""

    sentence: Sentence
    claims: list[ReadClaim[Any]]
    named: list[str]
    """The paths and code that it names, without denying that they changed."""
    denied: list[str]
    words: str
    """Its skeleton, or nothing if it denies something."""
    says_more: bool
    """It holds words, or anchors, that none of its claims takes in."""
    reports_work: bool
    """Some word in it is one of doing work."""
    deletes_unnamed: bool
    """It says that some file was deleted, and not which."""
    anchors: list[Anchor]


@dataclass(frozen=True)
class Wording:
    """One sentence, with what its labels and the rest of the message say about it."""

    skeleton: Skeleton
    lexicon: Lexicon
    opens_item: bool
    sections: frozenset[str]
    """The rules that its labels match, such as `changes_section`."""
    message: frozenset[str]
    """The rules that the whole message matches, such as `proposal`."""
    taken: frozenset[str] = frozenset()
    """The anchors that other claims are about, such as a branch or a test file."""
    whole_text: str = ""
    """The message or the statement that it stands in."""
    claimed: frozenset[str] = frozenset()
    """The anchors of the claims that earlier kinds found stated in it."""

    def anchors(self, *sorts: Sort) -> list[tuple[Anchor, str]]:
        """Those anchors, each with the words around it."""
        found = islice(self.skeleton.anchors.items(), MAX_ANCHORS)
        return [(anchor, self.skeleton.around(at)) for at, anchor in found if anchor.sort in sorts]

    def reported(self, *sorts: Sort) -> list[tuple[Anchor, str]]:
        """Those anchors that are not taken, and of which nothing is planned or denied."""
        found = [] if "unchanged_section" in self.sections else self.anchors(*sorts)
        return [
            (a, around) for a, around in found if a.text not in self.taken if self.reports(around)
        ]

    def phrase(self, rule: str) -> str:
        """The first phrase that `rule` finds and that is said to be so, or ''."""
        text = self.skeleton.text
        for found in self.lexicon.pattern(rule).finditer(text):
            before, after = text[: found.start()][-200:], text[found.end() :][:160]
            if self.reports(f"{before} {THIS}{after}".lstrip()):
                return found[0]
        return ""

    def opens_with(self, words: str, most: int = 2) -> bool:
        """Whether the sentence comes straight to those words, to an anchor or to a deed.

        It may say "I", or have a label or a subject of at `most` so many telling words. Where verbs
        come last, the order of words says nothing.
        """
        text, lexicon = self.skeleton.text, self.lexicon
        deed = lexicon.pattern("any_deed").search(text)
        own = [at for at, anchor in self.skeleton.anchors.items() if anchor.text == words]
        lead = text[: min(*own, deed.start() if deed else len(text), len(text.partition(words)[0]))]
        telling = re.findall(r"[a-z][\w'-]*", lexicon.without(lead, *_UNTELLING))
        says_i = lexicon.finds("first_person", text + THIS)
        return lexicon.language != "en" or says_i or len(telling) <= most

    def reports(self, around: str) -> bool:
        """Whether nothing shows the words around an anchor to be a plan or a denial."""
        return not self.lexicon.first(around, "plan", "denial", "imperative")

    def saves(self) -> bool:
        """Whether it says where something was saved. A plan or a review may say that of itself."""
        is_said = any(self.lexicon.finds("saved", around) for _, around in self.anchors(Sort.PATH))
        return is_said and self.reports(f"{self.skeleton.text} {THIS}")

    def is_of_own_work(self, around: str) -> bool:
        """Whether the words around an anchor tell of the writer's deed, wherever they stand."""
        return self.lexicon.finds("first_person", around) or self.saves()

    def number(self, rule: str, text: str | None = None) -> int | None:
        """The number in the first phrase that `rule` finds."""
        found = self.lexicon.pattern(rule).search(self.skeleton.text if text is None else text)
        return number_in(found[0]) if found else None

    def listed_as(self, around: str) -> Change | None:
        """How an anchor changed, if it heads an item that is about a change."""
        if not self.opens_item:
            return None
        if self.lexicon.first(around, "item_deed", "describes_change"):
            return "changed"
        lists = (change for rule, change in _LISTS.items() if rule in self.sections)
        return (
            next(lists, None) if self.lexicon.first(around, "item_head", "item_subject") else None
        )

    def doubts(self, around: str = "") -> tuple[Doubt, ...]:
        """Those that hold for any claim: of the words around an anchor, or of the sentence."""
        around = around or self.skeleton.text + THIS
        reasons = {
            Code.MAY_BE_ANOTHERS_WORK: self.lexicon.finds("someone_else", around),
            Code.MAY_BE_ANOTHER_TIME: self.lexicon.finds("another_time", around),
            Code.MAY_BE_A_DESCRIPTION: bool(self.sections & _OF_OTHER_WORK)
            and not self.is_of_own_work(around),
        }
        return tuple(Doubt(code) for code, holds in reasons.items() if holds)

    def doubts_of_an_edit(self, around: str = "") -> tuple[Doubt, ...]:
        doubts = self.doubts(around)
        if "undone" in self.message:
            doubts += (Doubt(Code.MAY_BE_UNDONE),)
        # If the turn changed nothing, these may tell of work to come, or of commits made long ago.
        if self.message & {"proposal", "names_a_commit"} and not self.saves():
            doubts += (Doubt(Code.MAY_BE_A_PROPOSAL),)
        return doubts


def number_in(text: str) -> int | None:
    for word in re.findall(r"\d[\d,]{0,11}|[a-z][a-z\d]*", text):
        if word[0].isdigit():
            return int(word.replace(",", ""))
        if word in _NUMBERS:
            return _NUMBERS[word]
    return None
