"""Sort one quotation against one capture. This takes values, and does no I/O."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from ledger.audit.quotes import typography
from ledger.audit.quotes.document import Document, Span, nearest
from ledger.sources import doubts
from ledger.sources.text.reading import Reading

if TYPE_CHECKING:
    from ledger.models.audits import Bucket
    from ledger.models.sources import QuoteFinding

_CLOSING = ".,;:!?。，；：！？ "
# The fewest letters on either side of an interruption in a page that is no PDF.
_A_PASSAGE = 15


class Verdict(NamedTuple):
    bucket: Bucket
    finding: QuoteFinding


class Version:
    """A capture's text, with what is known against it."""

    def __init__(
        self, evidence_id: str, capture_id: str, time: str, reading: Reading, warnings: list[str]
    ) -> None:
        self._evidence_id, self._capture_id = evidence_id, capture_id
        self._name = f"the capture of {time}"
        self._reading = reading
        self.warnings = doubts.standing(warnings, reading)

    @cached_property
    def _shown(self) -> Document:
        return Document(self._reading.text, self._reading.title)

    @cached_property
    def _hidden(self) -> Document:
        return Document(self._reading.hidden_text)

    def present(self, claim: str) -> Verdict | None:
        """Confirmed, if the capture shows the quote."""
        for quote in _readings(claim):
            if span := self._shown.exact(quote):
                finding = self._finding(claim, f"It is in {self._name}.")
                finding["context"] = self._shown.context(*span)
                return Verdict("confirmed", finding)
        return None

    def close(self, claim: str) -> Verdict | None:
        """Unverifiable, if the capture holds the quote in a way that a person has to judge."""
        for quote in _readings(claim):
            if found := self._close(quote):
                document, spans, how = found
                finding = self._finding(claim, how.format(self._name))
                finding["context"] = document.context(spans[0][0], spans[-1][1])
                gaps = (document.passage(a[1], b[0]) for a, b in pairwise(spans))
                if omitted := list(filter(None, gaps)):
                    finding["omitted"] = omitted
                return Verdict("unverifiable", finding)
        return None

    def _close(self, quote: str) -> tuple[Document, list[Span], str] | None:
        shown = self._shown
        if spans := shown.edited(quote):
            how = "Its parts stand in order in {}, but an ellipsis or bracket can change the sense."
            return shown, spans, how
        unclosed = quote.rstrip(_CLOSING)
        if unclosed != quote and (span := shown.exact(unclosed)):
            return shown, [span], "Its words are in {}, but its closing punctuation is not."
        if span := shown.approximate(unclosed):
            how = (
                "In {} it is part of a longer word or number, or differs in where words are split "
                "or in a raised figure."
            )
            return shown, [span], how
        if span := shown.marked_up(unclosed):
            return shown, [span], "Its words are in {}, but signs that may be markup differ."
        # A page can end after any word, but an advertisement or a caption stands between passages.
        shortest = 1 if self._reading.extractor.startswith("pdf/") else _A_PASSAGE
        if spans := shown.interrupted(quote, shortest):
            return (
                shown,
                spans,
                "In {} other lines, such as a caption or a page foot, interrupt it.",
            )
        if span := self._hidden.approximate(unclosed):
            return self._hidden, [span], "It is in {}, but in text that the page does not show."
        return None

    def absent(self, claim: str) -> Verdict:
        """Contradicted, if nothing suggests that the capture lacks part of the page."""
        gaps = doubts.about_content(self.warnings) + doubts.of_text(self._reading)
        if gaps:
            why = " ".join(gap.partition(": ")[2] for gap in gaps)
            reason = f"It was not found, but {self._name} cannot show that it is absent. {why}"
        else:
            reason = f"It is not in {self._name}."
        finding = self._finding(claim, reason)
        if found := nearest(self._shown, _readings(claim)[-1]):
            finding["nearest"], finding["differences"] = found
        return Verdict("unverifiable" if gaps else "contradicted", finding)

    def _finding(self, claim: str, reason: str) -> QuoteFinding:
        finding: QuoteFinding = {
            "claim": claim,
            "reason": reason,
            "evidence": self._evidence_id,
            "capture_id": self._capture_id,
        }
        if self.warnings:
            finding["warnings"] = list(self.warnings)
        return finding


def has_words(claim: str) -> bool:
    return any(map(str.isalnum, _readings(claim)[0]))


def _readings(claim: str) -> list[str]:
    """A quote as it was given and, if it came inside quotation marks, without them."""
    quote = typography.unstyled(typography.tidy(claim))
    is_enclosed = len(quote) > 2 and quote[0] == quote[-1] and quote[0] in "'\""
    return [quote, quote[1:-1].strip()] if is_enclosed else [quote]
