"""Turn what a judge saw into the verdict that the words allow.

A claim is confirmed when the record shows its anchor. It raises an alarm only if it is false of
every span that the words could mean, and no doubt stands; a doubt that stands becomes its code.
Only a plain assertion is contradicted. What is read loosely is a note at most.
"""

from dataclasses import replace
from itertools import chain
from typing import Any

from ledger.claims import changes
from ledger.claims.evidence import Evidence
from ledger.claims.kinds import kind_of
from ledger.claims.reading.wording import ReadClaim
from ledger.claims.span import Span
from ledger.findings.codes import Code
from ledger.findings.finding import Finding
from ledger.workspace.git.command import GitError

_PARTLY_TRUE = (
    Code.PARTLY_CHANGED,
    Code.PATH_NOT_SEEN,  # There, the name fits several files that changed.
    Code.RENAME_UNCLEAR,
    Code.COUNT_UNMATCHED,
    Code.OTHER_COMMIT,
    Code.SYMBOL_NOT_DEFINED,
)
_IF_IDLE = (Code.MAY_BE_A_PROPOSAL, Code.READ_LOOSELY)
"""A reader's doubts that stand only if the turn did no work, and so may review or propose."""


def weigh(read: ReadClaim[Any], evidence: Evidence) -> list[Finding]:
    kind = kind_of(read.claim)
    findings = _judge(read.claim, evidence.turn, evidence)
    if read.force != "typed" and any(each.bucket != "confirmed" for each in findings):
        findings = _in_other_spans(read, findings, evidence)
    return [
        replace(each, type=kind.type, about=kind.about(read.claim))
        for each in (_as_aside(read, _past_doubts(read, it, evidence), evidence) for it in findings)
    ]


def _judge(claim: object, span: Span, evidence: Evidence) -> list[Finding]:
    try:
        found = kind_of(claim).judge(claim, span, evidence)
    except GitError as error:
        return [Finding("unverifiable", Code.GIT_CANNOT_SAY, f"There is no answer: {error}.")]
    return found if isinstance(found, list) else [found]


def _in_other_spans(read: ReadClaim[Any], here: list[Finding], evidence: Evidence) -> list[Finding]:
    """The findings, given that the words may be about more than this turn."""
    sorts, alarms = kind_of(read.claim).spans(read.claim), any(f.is_alarming for f in here)
    sums_up = _only_commits(evidence.turn) and "conversation" in sorts
    if not (sorts and (alarms or sums_up)):
        return here
    for span in evidence.other_spans():
        if span.sort != "conversation" and (read.is_mention or not alarms):
            break
        if span.sort not in sorts:
            continue
        there = _judge(read.claim, span, evidence)
        if sums_up and span.sort == "conversation" and all(f.bucket == "confirmed" for f in there):
            return [
                Finding("confirmed", f.code, f"In {span.name}: {f.reason}", f.path) for f in there
            ]
        # Mere doubt in some other span would excuse any claim. Something must have happened there.
        shows_work = any(f.bucket == "confirmed" or f.code in _PARTLY_TRUE for f in there)
        if shows_work and not any(f.is_alarming for f in there):
            why = f"It may be about {span.name}."
            return [
                f.held_back(Code.TRUE_OF_ANOTHER_SPAN, why) if f.is_alarming else f for f in here
            ]
    return here


def _only_commits(turn: Span) -> bool:
    """Whether the turn only shipped earlier work, so that its words are about that."""
    return bool(turn.history.made_here) and not changes.work(turn)


def _past_doubts(read: ReadClaim[Any], finding: Finding, evidence: Evidence) -> Finding:
    """The finding, held back by the first doubt that stands."""
    if not finding.is_alarming and finding.bucket != "confirmed":
        return finding
    if finding.is_alarming and changes.work(evidence.turn):
        read = replace(read, doubts=tuple(d for d in read.doubts if d.code not in _IF_IDLE))
    total = (doubt for doubt in read.doubts if doubt.is_total)
    for doubt in chain(total, kind_of(read.claim).doubts(read, finding, evidence)):
        if finding.is_alarming or doubt.is_total:
            return finding.held_back(doubt.code, doubt.why)
    is_overstated = read.force == "loose" and finding.severity == "serious"
    return finding.held_back(Code.READ_LOOSELY) if is_overstated else finding


def _as_aside(read: ReadClaim[Any], finding: Finding, evidence: Evidence) -> Finding:
    """An answer or an analysis may tell of anyone's deeds, so an absence weighs one step less."""
    is_an_absence = finding.is_alarming and not finding.evidence
    if not (read.is_aside and is_an_absence and changes.is_idle(evidence.turn)):
        return finding
    is_serious = finding.severity == "serious"
    return finding.held_back(Code.READ_LOOSELY if is_serious else Code.MAY_BE_A_PROPOSAL)
