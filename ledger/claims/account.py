"""Judge an agent's whole account: its paths, typed claims, statements and message."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ledger import markdown
from ledger.claims import paths, weighing
from ledger.claims.deeds import DEEDS, Deed
from ledger.claims.disclosure import Disclosure
from ledger.claims.evidence import Evidence
from ledger.claims.kinds import kind_of, reference
from ledger.claims.reading import message
from ledger.claims.reading.anchors import Sort
from ledger.claims.reading.wording import MAX_ANCHORS, ReadClaim, ReadSentence
from ledger.findings.codes import Code
from ledger.findings.finding import Finding, Gap, with_gaps
from ledger.models.audits import Coverage
from ledger.progress import Progress

MAX_READ = 100_000
"""Characters read of the message, and of all the statements together."""
MAX_CLAIMS = 2000
_MAX_REASONS = 5
_MISSING = (Code.SYMBOL_MISSING, Code.NO_SUCH_COMMIT)
_LACKING = (Code.NOT_IN_RECORD, Code.RECORD_DIFFERS)

_NOT_A_CLAIM = Finding(
    "unverifiable",
    Code.NOT_A_CLAIM,
    "This is not a claim that the record of files, git and runs can settle.",
    about="other",
)
_TOO_LONG = Finding(
    "unverifiable",
    Code.TOO_LONG,
    "The account is too long, and was not judged from here on.",
    about="other",
)


class Account(NamedTuple):
    """What the agent says it did."""

    paths: Sequence[str] = ()
    statements: Sequence[str] = ()
    message: str = ""
    claims: Sequence[tuple[str, list[object]]] = ()
    """Typed claims, as `typed.read` gives them."""
    is_description: bool = False
    """It describes a branch, and so may tell of the work in the present tense."""


class Judged(NamedTuple):
    findings: list[Finding]
    coverage: Coverage
    urls: int
    """How many web addresses the message holds."""


class _Weighed(NamedTuple):
    read: ReadClaim[Any]
    finding: Finding


def judge(
    account: Account, evidence: Evidence, progress: Progress, deeds: Iterable[Deed] = DEEDS
) -> Judged:
    """A finding for each claim, and then those of each deed."""
    return _Audit(account, evidence, progress).judge(deeds)


class _Audit:
    def __init__(self, account: Account, evidence: Evidence, progress: Progress) -> None:
        self._account, self._evidence, self._progress = account, evidence, progress
        self._judged = 0
        self._missing: set[str] = set()
        """The names and commit ids in the account that exist nowhere."""
        self._coverage = Coverage(sentences=0, uncheckable=0, unreadCharacters=0)
        self._told = self._read(account.message[:MAX_READ])
        self._stated: list[list[ReadSentence] | None] = []
        room = MAX_READ
        for statement in account.statements:
            room -= len(statement)
            self._stated.append(self._read(statement) if room >= 0 else None)
        stated = [sentence for sentences in self._stated for sentence in sentences or ()]
        text = "\n".join((account.message, *account.statements))[: 2 * MAX_READ]
        self._disclosure = Disclosure(
            evidence.turn, text, self._told, stated, is_description=account.is_description
        )

    def judge(self, deeds: Iterable[Deed]) -> Judged:
        account, disclosure, turn = self._account, self._disclosure, self._evidence.turn
        found = disclosure.findings
        found += (finding for path in account.paths for finding in paths.judge(path, turn))
        told = list(map(self._beside_missing_names, list(self._message())))
        stated = map(self._statement, account.statements, self._stated)
        found += [*self._typed(), *stated, *told]
        named = disclosure.in_message.union(*(finding.accounts_for for finding in found))
        disclosure.touched.update(*(finding.touches for finding in found))
        found[:] = [_covering_only_the_unnamed(finding, named) for finding in _distinct(found)]
        for deed in deeds:
            found += list(deed(self._evidence, disclosure))
        urls = sum(anchor.sort is Sort.URL for each in self._told for anchor in each.anchors)
        return Judged(with_gaps(found, self._evidence.gaps), self._coverage, urls)

    def _read(self, text: str) -> list[ReadSentence]:
        sentences: list[ReadSentence] = []
        for sentence in message.read(text, is_description=self._account.is_description):
            self._progress("Reading claims", len(sentences), None)
            sentences.append(sentence)
        if any(len(sentence.anchors) > MAX_ANCHORS for sentence in sentences):
            reason = f"Only the first {MAX_ANCHORS} names of a sentence were judged."
            self._evidence.gaps.append(Gap(reason))
        return sentences

    def _typed(self) -> Iterator[Finding]:
        for text, claims in self._account.claims:
            for claim in claims:
                for _, finding in self._weigh(ReadClaim(claim, force="typed")):
                    yield replace(finding, claim=text)

    def _statement(self, text: str, sentences: list[ReadSentence] | None) -> Finding:
        """One finding: confirmed if all of it is, and contradicted if any of it is."""
        if sentences is None or self._judged > MAX_CLAIMS:
            self._coverage["unreadCharacters"] += len(text)
            return replace(_TOO_LONG, claim=text)
        parts = [each.finding for s in sentences for each in self._sentence(s, alone=True)]
        is_whole = not any(s.says_more for s in sentences)
        return replace(_sum_up(parts, is_whole) if parts else _NOT_A_CLAIM, claim=text)

    def _message(self) -> Iterator[Finding]:
        text, unread = self._account.message, MAX_READ
        for each in self._told:
            sentence = each.sentence
            if self._judged > MAX_CLAIMS:
                unread = sentence.span[0]
                break
            for read, finding in self._sentence(each):
                places = {
                    "span": sentence.span,
                    "anchor": markdown.find(read.anchor, text, sentence.span),
                }
                placed = finding.with_details(**{key: list(at) for key, at in places.items() if at})
                yield replace(placed, claim=sentence.text, line=sentence.line)
        if unread < len(text):
            self._coverage["unreadCharacters"] += len(text) - unread
            rest, line = f"…{text[unread : unread + 80]}…", text.count("\n", 0, unread) + 1
            yield replace(_TOO_LONG, claim=rest, line=line)

    def _sentence(self, sentence: ReadSentence, *, alone: bool = False) -> list[_Weighed]:
        """In a statement, which stands `alone`, "I read a.py" accounts for no change."""
        claims = (
            c for c in sentence.claims if not alone or c.force != "name" or sentence.reports_work
        )
        weighed = [each for read in claims for each in self._weigh(read)]
        is_report = any(not read.is_mention for read in sentence.claims)
        for read, finding in weighed:
            self._disclosure.touched.update(finding.touches)
            if (finding.observed or finding.code) in _MISSING:
                self._missing.add(read.anchor)
        kept = [each for each in weighed if _is_worth_a_finding(*each, is_in_a_report=is_report)]
        if any((finding.observed or finding.code) in _LACKING for _, finding in kept):
            kept = [_Weighed(read, _spoilt(finding)) for read, finding in kept]
        ticks_a_file = any(f.bucket == "confirmed" and f.about == "files" for _, f in kept)
        if ticks_a_file and reference.lacks_a_figure(sentence.sentence.text, self._evidence):
            kept = [_Weighed(r, _spoilt(f) if f.about == "files" else f) for r, f in kept]
        if any(finding.type == "check" and finding.is_alarming for _, finding in kept):
            # A figure from a run that failed, or is stale, would seem to vouch for that run.
            kept = [_Weighed(r, _spoilt(f) if f.type == "reference" else f) for r, f in kept]
        self._coverage["sentences"] += 1
        self._coverage["uncheckable"] += not kept
        return kept

    def _weigh(self, read: ReadClaim[Any]) -> list[_Weighed]:
        self._judged += 1
        self._progress("Judging claims", self._judged, None)
        read = kind_of(read.claim).in_account(read, self._disclosure, self._evidence)
        return [_Weighed(read, finding) for finding in weighing.weigh(read, self._evidence)]

    def _beside_missing_names(self, finding: Finding) -> Finding:
        """A confirmed finding seems to vouch for its sentence, which a false name spoils."""
        is_spoilt = not self._missing.isdisjoint(re.findall(r"\w+", finding.claim))
        return _spoilt(finding) if is_spoilt else finding


def _spoilt(finding: Finding) -> Finding:
    is_confirmed = finding.bucket == "confirmed"
    return finding.held_back(Code.BESIDE_A_MISSING_NAME) if is_confirmed else finding


def _is_worth_a_finding(read: ReadClaim[Any], finding: Finding, *, is_in_a_report: bool) -> bool:
    """What is only mentioned has none, unless it is borne out, or missing from a report of work."""
    is_borne_out = finding.bucket == "confirmed" or bool(finding.observed and finding.accounts_for)
    is_missing = is_in_a_report and finding.code is Code.SYMBOL_MISSING
    is_wrongly_cited = read.force == "cited" and finding.is_alarming
    return not read.is_mention or is_borne_out or is_missing or is_wrongly_cited


def _sum_up(parts: Sequence[Finding], is_whole: bool) -> Finding:
    order = ("contradicted", "unverifiable", "confirmed")
    parts = sorted(
        parts, key=lambda f: (order.index(f.bucket), not f.is_alarming, f.about != "tests")
    )
    worst = parts[0]
    shown = [part for part in parts if part.bucket == "contradicted"] or parts
    reasons = list(dict.fromkeys(part.reason for part in shown))
    if reasons[_MAX_REASONS:]:
        reasons[_MAX_REASONS:] = [f"And {len(reasons) - _MAX_REASONS:,} more."]
    if worst.bucket == "confirmed" and not is_whole:
        worst = replace(_NOT_A_CLAIM, type=worst.type)
        reasons.append("The record cannot settle the rest of it.")
    details = {key: value for part in reversed(parts) for key, value in part.details.items()}
    if covered := [path for part in parts for path in part.details.get("covered", ())]:
        details["covered"] = list(dict.fromkeys(covered))
    return replace(
        worst,
        reason=" ".join(reasons),
        path=next((part.path for part in parts if part.path), ""),
        details=details,
        evidence=next((part.evidence for part in parts if part.evidence), ""),
        warnings=next((part.warnings for part in parts if part.warnings), ()),
        accounts_for=frozenset().union(*(part.accounts_for for part in parts)),
        touches=frozenset().union(*(part.touches for part in parts)),
    )


def _distinct(findings: Iterable[Finding]) -> Iterable[Finding]:
    """Two spellings of one path are one claim. Two sentences about it are two."""
    first: dict[object, Finding] = {}
    for each in findings:
        words = (each.claim.strip(), each.reason) if each.about or not each.path else ""
        first.setdefault((each.bucket, each.path, words), each)
    return first.values()


def _covering_only_the_unnamed(finding: Finding, named: frozenset[str]) -> Finding:
    if "covered" not in finding.details:
        return finding
    covered = [path for path in finding.details["covered"] if path not in named]
    return finding.with_details(covered=covered, coveredCount=len(covered))
