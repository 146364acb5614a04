"""What weakens a green verdict without overturning it."""

from collections.abc import Iterator, Sequence

from ledger.audit.kinds.check.evidence import Seen, listed
from ledger.runs import suites
from ledger.runs.history import RunHistory

WEAKENED = "Weakened: "
"""How a warning begins if the suite now runs fewer tests than it did."""


def beside(green: Sequence[Seen], related: Sequence[Seen], history: RunHistory) -> Iterator[str]:
    """`green` are the checks that confirm a claim, and `related` all that it is about."""
    for seen in green:
        yield from _lost_tests(seen, related[related.index(seen) + 1 :])
        yield from _silent_files(seen, history)
        yield from seen.check.caveats
        if seen.run.predates_baseline:
            yield f"{seen.id} ran before the checkpoint, on the same inputs."
    for seen in related:
        failed = seen.check.status == "failed" or any(c.is_failure for c in seen.check.cases)
        if failed and seen.run.is_current and seen not in green:
            yield f"{seen} showed a failure on the same inputs."
            break
    if any(seen.check.kind == "test" for seen in green) and (
        tests := list(filter(suites.shapes_tests, history.edited + history.added))
    ):
        yield f"Test files changed since the checkpoint: {listed(tests)}."
    if settings := list(filter(suites.is_configuration, history.edited + history.added)):
        yield f"Configuration changed since the checkpoint: {listed(settings)}."


def _lost_tests(seen: Seen, older: Sequence[Seen]) -> Iterator[str]:
    """Compare with the runs since the checkpoint, and with the last one before it."""
    now = seen.check
    if now.kind != "test" or seen.run.predates_baseline:
        return
    alike = [old for old in older if old.check.status != "unsettled" and now.includes(old.check)]
    earlier = [old for old in alike if not old.run.predates_baseline]
    earlier += [old for old in alike if old.run.predates_baseline][:1]
    yield from list(_lost_by_name(seen, earlier)) or _lost_by_count(seen, earlier)


def _lost_by_name(seen: Seen, earlier: Sequence[Seen]) -> Iterator[str]:
    if not seen.check.lists_every_case:
        return
    outcomes = dict(seen.check.cases)
    # A file that could not be imported is reported under its own name, and is no test.
    ran = dict.fromkeys(
        name
        for old in earlier
        for name, outcome in old.check.cases
        if outcome != "skipped" and not (outcome == "error" and "::" not in name)
    )
    if gone := [name for name in ran if name not in outcomes]:
        yield f"{WEAKENED}an earlier run had tests that are now gone: {listed(gone)}."
    if skipped := [name for name in ran if outcomes.get(name) == "skipped"]:
        yield f"{WEAKENED}an earlier run had tests that are now skipped: {listed(skipped)}."


def _lost_by_count(seen: Seen, earlier: Sequence[Seen]) -> Iterator[str]:
    now = seen.check.counts
    for old in earlier:
        then = old.check.counts
        if now and then and (lost := then.passed + then.failed - now.passed - now.failed) > 0:
            yield f"{WEAKENED}{lost:,} of the tests of {old} are now gone or skipped."
            return


def _silent_files(seen: Seen, history: RunHistory) -> Iterator[str]:
    check = seen.check
    if check.tool == "pytest" and check.lists_every_case and not check.is_narrowed:
        heard = {case.file for case in check.cases}
        silent = [
            path
            for path in history.files
            if path.endswith(".py") and path not in heard and suites.is_test(path)
        ]
        if silent := list(filter(check.reaches, silent)):
            yield f"No test was collected from {listed(silent)}."
