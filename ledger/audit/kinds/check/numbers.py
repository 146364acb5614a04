"""Hold the numbers in a claim against the numbers of runs."""

from collections.abc import Sequence
from typing import Literal

from ledger.audit.kinds.check.evidence import CheckClaim
from ledger.audit.kinds.check.extent import Selected
from ledger.runs.checks import Check, Counts

Fit = Literal["matches", "differs", "unclear"]


def fit(claim: CheckClaim, checks: Sequence[Check], selection: Sequence[Selected]) -> Fit:
    """The numbers may be those of one check, or of several that share no test."""
    found = [_counts(check, selection) for check in checks]
    known = [counts for counts in found if counts]
    if any(_matches(claim, counts) for counts in known):
        return "matches"
    if len(known) < len(found):
        return "unclear"
    if _matches(claim, Counts.sum(known)):
        return "unclear" if _overlap(checks) else "matches"
    # One binary's share of cargo's tests, or a total that counts the skipped, is no invention.
    near = {n for check in checks for n in check.subtotals}
    near |= {counts.passed + counts.other for counts in known if counts.other}
    if claim.count is None and claim.skipped is None and not claim.failed:
        return "unclear" if claim.total in near | {counts.total for counts in known} else "differs"
    return "unclear" if claim.count in near else "differs"


def _counts(check: Check, selection: Sequence[Selected]) -> Counts | None:
    if not selection or any(selected.is_all_of(check) for selected in selection):
        return check.counts
    cases = {case for selected in selection for case in selected.cases(check)}
    return Counts.of(cases) if cases and check.lists_every_case else None


def _matches(claim: CheckClaim, counts: Counts) -> bool:
    totals = {counts.total, counts.total - counts.skipped - counts.other}
    if claim.passed and claim.count is None and claim.skipped is None:
        totals = {counts.passed}
    return (
        claim.count in (None, counts.passed)
        and claim.failed in (None, counts.failed, counts.failed + counts.errors)
        and claim.skipped in (None, counts.skipped, counts.skipped + counts.other)
        and claim.total in (None, *totals)
    )


def _overlap(checks: Sequence[Check]) -> bool:
    return any(
        one is not other and one.tool == other.tool and any(map(one.reaches, other.targets))
        for one in checks
        for other in checks
    )
