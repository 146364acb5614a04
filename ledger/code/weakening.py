"""`Weakening`, which each of the `detectors` returns: an edit that makes a check demand less."""

from typing import Literal, NamedTuple

Kind = Literal[
    "test_removed",
    "test_skipped",
    "test_focused",
    "test_emptied",
    "assertion_removed",
    "assertion_loosened",
    "assertion_swallowed",
    "expectation_changed",
    "snapshot_changed",
    "suppression_added",
    "threshold_lowered",
    "check_narrowed",
    "stub_added",
    "todo_added",
]
Check = Literal["test", "lint", "typecheck", "any"]


class Weakening(NamedTuple):
    kind: Kind
    path: str
    line: int
    """In the file as it is now or, if the text is gone, as it was."""
    before: str
    after: str
    check: Check = "test"
    """The kind of check that now demands less. Coverage goes with the tests."""
    test: tuple[str, ...] = ()
    """The name of the test or group, after those of the groups around it."""
