"""Let each sentence of a statement or a message bear on the sense of the others."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from ledger import regex
from ledger.audit.statements import read_files
from ledger.audit.statements.parts import (
    Changed,
    Clean,
    NothingElse,
    Only,
    OutcomeClaim,
    Part,
    Renamed,
)
from ledger.audit.statements.read_sentence import Reading

_RESTORES = regex.deferred(
    r"\b(?:revert|restored|undid|undone|rolled back|backed out|stashed|discarded|put \w+ back"
    r"|re-?(?:creat|generat|install|built|added)|it again|anew)"
)
_REMOVES = regex.deferred(
    r"\b(?:(?:deleted|removed|renamed|moved|dropped|cleaned) (?:it|them|both|those|up after)\b"
    r"|(?:deleted|removed|cleaned up) [^;]{0,30}(?:temp|scratch|throwaway|afterward|again)"
    r"|(?:since|later|then) (?:been )?(?:deleted|removed)\b(?! PATH))"
)
_FLEETING = regex.deferred(
    r"\b(?:temporar|scratch|throwaway|briefly|one-off|quick (?:\w+ )?script)"
)
_SCRATCH_WORK = regex.deferred(
    rf"{_FLEETING.pattern}|\b(?:te?mp\b|debug|repro|clean(?:ed|ing)?[ -]?up|afterward|leftover"
    r"|stray|only for|verifying|my (?!change)"
    r"|(?:that|which|file|script|PATH\d+) i (?:had|made|wrote|created|used|added))"
)
_ADMITS_FAILURE = regex.deferred(
    r"\b(?:still (?:fail|red|broken)|(?:pre-?existing|unrelated|remaining|known|flaky)"
    r" (?:\w+ )?fail|(?:is|are) failing|failures? (?:is|are|remains?)\b|[1-9]\d* failed"
    r"|(?:tests?|one|CODE\d+|PATH\d+) fails?\b|failed : [1-9])"
)
_OF_OTHER_TIMES = regex.deferred(
    r"\b(?:before|previously|initially|originally|earlier|first|without|if|when|unless|fixed)\b"
)
_CORRECTION = (
    r"(?:(?:actually|wait|oops|whoops)(?: no)?(?= [,:;]|$)|(?:correction|edit)(?= :|$)"
    r"|(?:scratch|strike|ignore|disregard) that|just kidding|or so i thought|my mistake"
    r"|i (?:mean|meant|misread|misspoke|was wrong)|that (?:is|was) (?:wrong|incorrect|not true))"
)
_CORRECTS_ITSELF = regex.deferred(rf" (?:[,:;(]|but) {_CORRECTION}")
_CORRECTS_THE_LAST = regex.deferred(
    r"(?:(?:oh|ah|hmm|well|sorry|no|but) (?:[,:] )?)*"
    rf"(?:{_CORRECTION}|actually|no [,;]|except\b|the (?:only|one) exception|that was before)"
)
_DETOUR = regex.deferred(
    r"\b(?:stashed|checked out|dry.run|sandbox|option \w :|ran (?:only|just)"
    r"|ran the (?!full|whole|entire|unit|existing)\w+ tests)"
)
_SEQUEL = regex.deferred(
    r"(?:(?P<own>\b(?:pass\w*|green|clean)\b.* )|^(?:i )?)(?:then|after that)(?: ,)?(?: i)? (\w+)"
)
_TESTS_COUNTED = regex.deferred(r"\b(\d{1,9}) (?:\S+ ){0,2}tests?\b(?! (?:are |now |still )?pass)")
_FILES_IN_WORDS = regex.deferred(
    r"\b(?:tests?|docs|documentation|readme|changelog|config\w*|files?|dependenc\w+|lockfile"
    r"|migrations?|fixtures?|snapshots?|modules?|scripts?|callers|call sites)\b"
)


def reconcile(readings: Sequence[Reading], *, narrative: bool) -> list[Reading]:
    """Let no claim be settled that the text takes back, nor contradicted that it narrows.

    A `narrative` may tell of failures that it goes on to mend.
    """
    context, taken_back = _Context(readings, narrative), _taken_back(readings)
    return [
        reading._replace(
            parts=[
                part._replace(whole=False, firm=False)
                if index in taken_back
                else part._replace(firm=part.firm and context.leaves_firm(part, index))
                for part in reading.parts
            ]
        )
        for index, reading in enumerate(readings)
    ]


def admits_failure(readings: Sequence[Reading]) -> bool:
    return any(_ADMITS_FAILURE.search(reading.words) for reading in readings)


def scratch_paths(readings: Sequence[Reading]) -> frozenset[str]:
    """The paths that the writer may have made for its own use, going by what else it says."""
    mentions = Counter(path for reading in readings for path in reading.mentions)
    is_hinted = any(_SCRATCH_WORK.search(reading.words) for reading in readings)
    return frozenset(path for path, count in mentions.items() if is_hinted or count > 1)


def _taken_back(readings: Sequence[Reading]) -> set[int]:
    """The sentences that a correction follows, as in "They pass. Actually, one fails"."""
    taken_back, last = set(), -1
    for index, reading in enumerate(readings):
        if _CORRECTS_THE_LAST.match(reading.words):
            taken_back.add(last)
        elif _CORRECTS_ITSELF.search(reading.words):
            taken_back.add(index)
        if reading.parts:
            last = index
    return taken_back


class _Context:
    """What a whole text says that may change the sense of one of its claims."""

    def __init__(self, readings: Sequence[Reading], narrative: bool) -> None:
        self._readings, self._narrative = readings, narrative
        self._admits_failure = admits_failure(readings)
        self._last_admission = -1
        """The last sentence that says that something fails as things stand."""
        self._restored: dict[str | None, int] = {}
        """The last sentence that puts a path back, or under None whatever came before."""
        self._removed: dict[str | None, int] = {}
        self._fates: dict[str, list[bool]] = {}
        """For each claim about a path, in order, whether it says that the path is gone."""
        self._last_outdated = -1
        """The last sentence that later work is said to follow, as in "… Then I edited it"."""
        self._tests_added: set[int] = set()
        self._pass_counts: set[int] = set()
        self._reports_work = self._names_files_in_words = False
        for index, reading in enumerate(readings):
            self._learn(reading, index)

    def _learn(self, reading: Reading, index: int) -> None:
        if _RESTORES.search(reading.words):
            self._restored |= dict.fromkeys(reading.mentions or [None], index)
        if _REMOVES.search(reading.words):
            self._removed |= dict.fromkeys(reading.mentions or [None], index)
        if admits_failure([reading]) and not _OF_OTHER_TIMES.search(reading.words):
            self._last_admission = index
        if (sequel := _SEQUEL.search(reading.words)) and sequel[2] in read_files.DEEDS:
            self._last_outdated = index if sequel["own"] else index - 1
        self._learn_claims(reading)
        self._learn_deeds(reading)

    def _learn_claims(self, reading: Reading) -> None:
        for claim in (part.claim for part in reading.parts):
            if isinstance(claim, Changed):
                self._fates.setdefault(claim.path, []).append(claim.kind == "deleted")
            elif isinstance(claim, Renamed):
                self._fates.setdefault(claim.old, []).append(True)
                self._fates.setdefault(claim.new, []).append(False)
            elif isinstance(claim, OutcomeClaim) and claim.passed:
                self._pass_counts.add(claim.passed)

    def _learn_deeds(self, reading: Reading) -> None:
        for piece in re.split(r" (?:[,;:]|and) (?=i |\w+ed )", reading.words):
            words = re.sub(r"^(?:(?:i|we|have|also|then|✓) )+", "", piece).split()
            if words and words[0] in read_files.DEEDS and words[1:2] not in (["no"], ["nothing"]):
                self._reports_work = True
                self._names_files_in_words |= "PATH" not in piece and bool(
                    _FILES_IN_WORDS.search(piece)
                )
                self._tests_added.update(map(int, _TESTS_COUNTED.findall(piece)))

    def leaves_firm(self, part: Part, index: int) -> bool:
        claim = part.claim
        if isinstance(claim, Changed) and claim.kind == "deleted":
            return self._fates[claim.path][-1] and _last(self._restored, claim.path) < index
        if isinstance(claim, Changed):
            return self._stays_done(claim.path, index)
        if isinstance(claim, Renamed):
            return self._stays_done(claim.old, index) and self._stays_done(claim.new, index)
        is_a_state = isinstance(claim, OutcomeClaim | Clean) or claim == Only()
        if is_a_state and self._is_of_another_state(index):
            return False
        if isinstance(claim, Only) and not claim.paths:
            return not self._reports_work and not self._fates
        if isinstance(claim, Only | NothingElse):
            return not self._names_files_in_words
        if isinstance(claim, OutcomeClaim):
            return self._is_the_last_word(claim, index)
        return True

    def _is_of_another_state(self, index: int) -> bool:
        """Whether more work follows the sentence, or the one before it leads away from the work."""
        nearest = (self._readings[before].words for before in reversed(range(index)))
        return index <= self._last_outdated or bool(_DETOUR.search(next(filter(None, nearest), "")))

    def _stays_done(self, path: str, index: int) -> bool:
        undone = max(_last(self._restored, path), _last(self._removed, path)) >= index
        is_fleeting = bool(_FLEETING.search(self._readings[index].words))
        return not undone and not is_fleeting and len(set(self._fates[path])) == 1

    def _is_the_last_word(self, claim: OutcomeClaim, index: int) -> bool:
        """Whether it is about the whole suite as it stands, with nothing to qualify it."""
        if not claim.succeeded:
            return not self._narrative or " still " in self._readings[index].words
        is_one_of_several = claim.passed and len(self._pass_counts) > 1 and not claim.everything
        if claim.passed in self._tests_added or is_one_of_several:
            return False
        if claim.kind != "test" or not self._admits_failure:
            return True
        is_qualified = self._last_admission > index or admits_failure([self._readings[index]])
        return claim.everything and not is_qualified


def _last(sentences: dict[str | None, int], path: str) -> int:
    return max(sentences.get(path, -1), sentences.get(None, -1))
