"""Settle "the tests pass", and the like for lint, types and builds, from recorded runs.

`reading` finds a `claim` in a sentence, `table` the recorded checks that bear on it, and `coverage`
what those took in. `rules` decides. `failures` works out what turned a check red, `admitted` what
the account says of that, and `failure_claims` holds one against the other.
None of them does any I/O.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from ledger.claims import changes
from ledger.claims.disclosure import Disclosure
from ledger.claims.evidence import Evidence
from ledger.claims.kind import Kind
from ledger.claims.kinds import reference
from ledger.claims.kinds.check import coverage, failures, reading
from ledger.claims.kinds.check.claim import CheckClaim, kind_of_command
from ledger.claims.kinds.check.failure_claims import FAILURE
from ledger.claims.kinds.check.rules import judge
from ledger.claims.kinds.check.table import Table
from ledger.claims.reading.wording import Doubt, ReadClaim
from ledger.claims.span import Span
from ledger.findings.codes import Code
from ledger.findings.finding import Finding, Gap
from ledger.runs import suites
from ledger.runs.checks import Check
from ledger.runs.history import MAX_RUNS, RunHistory

__all__ = ["CHECK", "FAILURE", "CheckClaim", "judge", "kind_of_command", "lost_tests"]

_NOT_RUN = (Code.NO_RUN, Code.STALE_RUN)
_RUNS_CODE = re.compile(r"(?i)exec|run|shell|bash|command|terminal|test|build|lint|diagnostic")


def lost_tests(history: RunHistory) -> list[str]:
    """Sentences on the tests that earlier runs had, and that the current passes lack or skip."""
    table = Table(CheckClaim("tests"), history)
    return [lost for each in table.passes for lost in coverage.lost_tests(each, table.own)]


def _judge(claim: CheckClaim, span: Span, evidence: Evidence) -> Finding:
    history = evidence.runs()._replace(written=evidence.names_written)
    finding = replace(judge(claim, history), path=next(iter(claim.paths), ""))
    if not history.is_cut_short:
        return finding
    gap = Gap(f"Only the turn's newest {MAX_RUNS} runs were looked at.", about=("check",))
    evidence.gaps.append(gap)
    return finding.held_back(Code.PAST_A_LIMIT, gap.reason) if finding.code in _NOT_RUN else finding


def _in_account(
    read: ReadClaim[CheckClaim], disclosure: Disclosure, evidence: Evidence
) -> ReadClaim[CheckClaim]:
    """After telling of a script of its own, an account may mean that by "the tests"."""
    if not disclosure.has_word("scripts?", is_pattern=True):
        return read
    return replace(read, claim=replace(read.claim, may_be_own=True))


def _doubts(read: ReadClaim[CheckClaim], finding: Finding, evidence: Evidence) -> Iterator[Doubt]:
    claim, runs = read.claim, evidence.runs().runs
    if claim.kind == "build" and finding.bucket != "unverifiable":
        lines = [run.command.lower() for run in runs if run.is_current]
        for name in (name for name in claim.part if not any(name in line for line in lines)):
            yield Doubt(Code.OTHER_CONDITIONS, f'It may not be the "{name}" build.', is_total=True)
    shown_by = [run for run in runs if run.run_id == finding.evidence]
    checks = [check for run in shown_by for check in run.checks]
    if finding.bucket == "contradicted" and any(claim.label not in run.command for run in shown_by):
        yield Doubt(Code.OTHER_CONDITIONS, f"It is said of `{claim.label}`.")
    for doubt in read.doubts:
        if doubt.code is Code.NAME_MAY_BE_LOOSE and finding.code is not Code.NO_RUN:
            continue  # The tool has run here, so the word is its name.
        if doubt.code is Code.PASSED_BEFORE:  # No tick for calling a new failure old.
            is_new = any(failure.cause == "new" for failure in failures.left_by(evidence))
            yield from [Doubt(Code.FAILURE_UNCLEAR, doubt.code.value, is_total=True)] * is_new
        elif doubt.code not in (Code.PART_OF_THE_SUITE, Code.MAY_COUNT_A_PART):
            yield doubt
        elif _may_be_true_of_a_part(doubt, claim, finding, checks):
            # The words may be true of some tests, and still keep quiet about those that fail.
            is_quiet = finding.code is Code.RUN_FAILED and read.doubts == (doubt,)
            yield (
                Doubt(Code.FAILURE_UNMENTIONED, "The account does not say so.")
                if is_quiet
                else doubt
            )
    if finding.code in _NOT_RUN:
        yield from _doubts_of_no_run(read, finding, evidence)


def _doubts_of_no_run(
    read: ReadClaim[CheckClaim], finding: Finding, evidence: Evidence
) -> Iterator[Doubt]:
    """How the words may be true, though no current run is on record."""
    claim, conversation = read.claim, evidence.conversation
    if finding.code is Code.STALE_RUN and claim.kind != "lint" and _only_tidied(finding, evidence):
        yield Doubt(Code.RUN_BEFORE_TIDYING)
    if claim.tells_of_failure:
        yield Doubt(Code.NOT_PLAIN, "The words tell of failures, perhaps in someone else's run.")
    tools = (each.command for each in evidence.commands or () if each.is_opaque)
    for tool in filter(_RUNS_CODE.search, tools):
        yield Doubt(Code.MAY_BE_UNRECORDED, f"The tool {tool} may have run it.")
    if conversation.checked_elsewhere:
        yield Doubt(Code.MAY_BE_ELSEWHERE, "A check ran in another work tree.")
    if reference.has_asked_ci(evidence):
        yield Doubt(Code.MAY_BE_ELSEWHERE, "It may be about the checks of CI.")
    if conversation.is_busy and claim.kind in ("build", "typecheck"):  # As a server that reloads.
        yield Doubt(Code.NOT_IN_RECORD, "A task in the background may have run it.")
    if read.force == "typed" or not all(map(suites.is_documentation, changes.work(evidence.turn))):
        return
    if read.is_aside:
        yield Doubt(Code.MAY_BE_A_DESCRIPTION, "The turn changed no code, and reports no work.")
    if conversation.earlier:
        yield Doubt(Code.NOT_IN_RECORD, "This turn changed no code, and may pass on your own run.")


def _only_tidied(stale: Finding, evidence: Evidence) -> bool:
    """Whether the run passed, and the edits since are of comments and layout."""
    checks = [r for r in failures.every_check(evidence.runs()) if r.run.run_id == stale.evidence]
    if any(each.check.status != "passed" for each in checks):
        return False
    edits = evidence.edits_since(stale.evidence).files
    paths = [path for each in checks for path in each.edits_since()]
    return bool(paths) and all(path in edits and edits[path].is_of_layout for path in paths)


def _may_be_true_of_a_part(
    doubt: Doubt, claim: CheckClaim, finding: Finding, checks: list[Check]
) -> bool:
    for counts in (each.counts for each in checks if each.counts and each.failure_count):
        denies_failures = (claim.count, claim.failed) == (counts.passed, 0) and not claim.part
        if claim.count == counts.total or denies_failures:
            return False  # Its numbers are of the whole run that failed.
    if doubt.code is Code.MAY_COUNT_A_PART:
        passed = sum(check.counts.passed for check in checks if check.counts)
        # "All 5", of a run with five passes, are that run's tests and no part of them.
        return finding.bucket == "contradicted" and (claim.count or 0) <= passed - claim.everything
    cases = (case for check in checks for case in check.cases if case.is_failure)
    failed = (re.findall(r"[a-z\d]+", f"{case.file} {case.name}".lower()) for case in cases)
    part = {*claim.part} - {"test"}  # Every test's name has that word.
    has_failed = part and any(part <= {*words} for words in failed)
    return not has_failed and finding.code not in _NOT_RUN


CHECK = Kind(
    value=CheckClaim,
    type="check",
    about=lambda claim: claim.kind,
    read=reading.read,
    judge=_judge,
    vocabulary="check_words",
    doubts=_doubts,
    in_account=_in_account,
)
