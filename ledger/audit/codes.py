"""Why a finding is in its bucket. A code's name is stored and stable; its value explains it."""

from enum import Enum, unique


@unique
class Code(Enum):
    # Tests, lint, types and builds
    RUN_PASSED = "A run on the files as they are now passed."
    RUN_FAILED = "A run on the files as they are now failed."
    NO_RUN = "Nothing ran that could be this check."
    STALE_RUN = "An input of the check changed after its last run."
    RUN_BEFORE_TIDYING = "Only formatting or documentation changed after the last run."
    RUN_BEFORE_OTHER_EDITS = "Only files that the check hardly reads changed after its last run."
    UNSEEN_INPUTS = "The files that the check ran on changed meanwhile, or could not be read."
    TASK_FAILED = "A task named for the check exited with an error, and its output is unreadable."
    UNREAD_RUN = "Something ran that could be this check, and its result could not be read."
    SUBSET = "The run passed, and covered less than the claim."
    SUBSET_MISSES_CHANGE = "The run passed, and left out the changed code's own tests."
    FAILURE_STANDS = "The run passed, and did not repeat what failed in an earlier one."
    RUNS_DISAGREE = "Runs on the same files both passed and failed."
    COUNT_DIFFERS = "No run has the numbers that were claimed."
    WARNINGS_PRINTED = "The claim denies warnings, and the run does not bear that out."
