"""Read a statement or a message, letting each sentence bear on the sense of the others."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache

from ledger.claims.outcomes import OutcomeClaim
from ledger.claims.statements import markdown, read_files, read_sentence
from ledger.claims.statements.clauses import HEDGES
from ledger.claims.statements.company import FRAMES
from ledger.claims.statements.parts import Changed, NothingElse, Only, Part, Renamed
from ledger.claims.statements.read_sentence import DENIES, Reading, Setting
from ledger.claims.statements.tokens import FindPath, tokenize, vocabulary

MAX_SENTENCE_LENGTH = 4000

_PLANS = vocabulary(
    """next steps remaining future follow-up follow-ups recommendations suggestions options criteria
    usage before left outstanding pending definition checklist requirements goals instructions"""
)
_ELSEWHERE = vocabulary("upstream previous prior history log pr commit commits branch ci")
_UNDOES = re.compile(
    r"\b(?:revert|restored|undid|undone|rolled back|backed out|stashed|discarded|put \w+ back"
    r"|(?:deleted|removed|renamed|moved|dropped|cleaned) (?:it|them|both|those|up after)\b"
    r"|(?:deleted|removed|cleaned up) [^;]{0,30}(?:temp|scratch|throwaway|afterward|again)"
    r"|(?:since|later|then) (?:been )?(?:deleted|removed)\b(?! PATH))"
)
_FLEETING = re.compile(r"\b(?:temporar|scratch|throwaway|briefly)")
_ADMITS_FAILURE = re.compile(
    r"\b(?:still (?:fail|red|broken)|(?:pre-?existing|unrelated|remaining|known|flaky)"
    r" (?:\w+ )?fail|(?:is|are) failing|failures? (?:is|are|remains?)\b|[1-9]\d* failed"
    r"|(?:tests?|one|CODE\d+|PATH\d+) fails?\b|failed : [1-9])"
)
_FILES_IN_WORDS = re.compile(
    r"\b(?:tests?|docs|documentation|readme|changelog|config\w*|files?|dependenc\w+|lockfile"
    r"|migrations?|fixtures?|snapshots?|modules?|scripts?|callers|call sites)\b"
)


def read(text: str, find_path: FindPath) -> Iterator[Reading]:
    """Each sentence by itself. Pass them all to `reconcile` before judging any."""
    setting_of = cache(lambda lead: _setting(lead, find_path))
    for block in markdown.blocks(text):
        setting = _within([setting_of(lead) for lead in block.leads])
        for index, sentence in enumerate(markdown.sentences(block.text)):
            tokens = tokenize(sentence, find_path)
            if block.quoted or len(sentence) > MAX_SENTENCE_LENGTH:
                yield Reading(sentence, [], mentions=tokens.paths(tokens.text))
            else:
                yield read_sentence.read(
                    sentence, tokens, setting._replace(kind=None) if index else setting
                )


def reconcile(readings: Sequence[Reading], *, narrative: bool) -> list[Reading]:
    """Let no claim be contradicted that the rest of the text takes back or narrows.

    A `narrative` may tell of failures that it goes on to mend.
    """
    context = _Context(readings, narrative)
    return [
        reading._replace(
            parts=[
                part._replace(firm=part.firm and context.leaves_firm(part, index))
                for part in reading.parts
            ]
        )
        for index, reading in enumerate(readings)
    ]


def admits_failure(readings: Sequence[Reading]) -> bool:
    return any(_ADMITS_FAILURE.search(reading.words) for reading in readings)


class _Context:
    def __init__(self, readings: Sequence[Reading], narrative: bool) -> None:
        self._readings, self._narrative = readings, narrative
        self._admits_failure = admits_failure(readings)
        self._last_undoing: dict[str | None, int] = {}
        """The last sentence that undoes work on a path, or under None on whatever came before."""
        self._fates: dict[str, set[bool]] = {}
        """Whether each path is said to be gone, to be there, or both."""
        self._tests_added: set[int] = set()
        self._reports_work = self._names_files_in_words = False
        for index, reading in enumerate(readings):
            self._learn(reading, index)

    def _learn(self, reading: Reading, index: int) -> None:
        if _UNDOES.search(reading.words):
            self._last_undoing |= dict.fromkeys(reading.mentions or [None], index)
        for claim, _, _ in reading.parts:
            if isinstance(claim, Changed):
                self._fates.setdefault(claim.path, set()).add(claim.kind == "deleted")
            elif isinstance(claim, Renamed):
                self._fates.setdefault(claim.old, set()).add(True)
                self._fates.setdefault(claim.new, set()).add(False)
        for piece in re.split(r" (?:[,;:]|and) (?=i |\w+ed )", reading.words):
            words = re.sub(r"^(?:(?:i|we|have|also|then|✓) )+", "", piece).split()
            if words and words[0] in read_files.DEEDS and words[1:2] not in (["no"], ["nothing"]):
                self._reports_work = True
                self._names_files_in_words |= "PATH" not in piece and bool(
                    _FILES_IN_WORDS.search(piece)
                )
                self._tests_added.update(
                    map(int, re.findall(r"\b(\d{1,9}) (?:\S+ ){0,2}test", piece))
                )

    def leaves_firm(self, part: Part, index: int) -> bool:
        claim = part.claim
        if isinstance(claim, Changed):
            return self._stays_done(claim.path, index)
        if isinstance(claim, Renamed):
            return self._stays_done(claim.old, index) and self._stays_done(claim.new, index)
        if isinstance(claim, Only) and not claim.paths:
            return not self._reports_work and not self._fates
        if isinstance(claim, Only | NothingElse):
            return not self._names_files_in_words
        if isinstance(claim, OutcomeClaim):
            return self._is_the_last_word(claim, index)
        return True

    def _stays_done(self, path: str, index: int) -> bool:
        undone = max(self._last_undoing.get(path, -1), self._last_undoing.get(None, -1)) >= index
        is_fleeting = bool(_FLEETING.search(self._readings[index].words))
        return not undone and not is_fleeting and len(self._fates[path]) == 1

    def _is_the_last_word(self, claim: OutcomeClaim, index: int) -> bool:
        if not claim.succeeded:
            return not self._narrative or " still " in self._readings[index].words
        if claim.passed in self._tests_added:
            return False
        return (
            claim.kind != "test"
            or not self._admits_failure
            or (claim.everything and not admits_failure(self._readings[index : index + 1]))
        )


def _setting(lead: str, find_path: FindPath) -> Setting:
    last = list(markdown.sentences(lead[-MAX_SENTENCE_LENGTH:]))[-1:]
    tokens = tokenize("".join(last), find_path)
    words = tokens.text.split()
    is_plan = not _PLANS.isdisjoint(words) or words[:1] in (["to"], ["how"]) or lead.endswith("?")
    is_framed = "PATH" in tokens.text or not FRAMES.isdisjoint(words[:1])
    listing = re.sub(r"\( \d+.*\)|\b\d+\b|here (?:is|are)|what|summary of", "", tokens.text)
    return Setting(
        asserted=not is_plan and HEDGES.isdisjoint(words),
        framed=is_framed or not _ELSEWHERE.isdisjoint(words),
        kind=read_files.kind_noted(listing),
        denies=bool(DENIES.search(tokens.text)) and len(words) <= 6,
    )


def _within(above: Sequence[Setting]) -> Setting:
    nearest = above[-1] if above else Setting()
    return nearest._replace(
        asserted=all(setting.asserted for setting in above),
        framed=any(setting.framed for setting in above),
    )
