"""Run every detector of weakened checks over one change."""

from collections.abc import Callable, Collection

from ledger.code import configuration, markers, weakened_tests
from ledger.code.edits import Edit
from ledger.code.weakening import Weakening


def find(edits: Collection[Edit], is_for_tests: Callable[[str], bool]) -> list[Weakening]:
    """How the edits make checks demand less, by path and line.

    `is_for_tests` says whether a path is that of a test, a fixture or a snapshot.
    """
    # In a test, a stub is a stand-in, and an expected type error is an assertion.
    marked = (
        each
        for each in markers.find(edits)
        if not is_for_tests(each.path)
        or not (each.kind == "stub_added" or "@ts-expect-error" in each.after)
    )
    found = (*weakened_tests.find(edits, is_for_tests), *configuration.find(edits), *marked)
    return sorted(found, key=lambda each: (each.path, each.line))
