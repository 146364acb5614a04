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

    # Quotations, figures and links
    QUOTE_FOUND = "It is in the source."
    QUOTE_FOUND_RESTYLED = "Its words are in the source, with other punctuation, case or asides."
    QUOTE_NOT_FOUND = "It is not in a source that looks whole."
    QUOTE_DROPS_NEGATION = "Its ellipsis stands for a negation."
    QUOTE_SPLICED = "It joins two passages, and does not mark the sentences that it leaves out."
    QUOTE_EDITED = "Its parts stand in order, but an ellipsis or a bracket can change the sense."
    QUOTE_INTERRUPTED = "Other words, such as a caption or a page foot, interrupt it in the source."
    QUOTE_CUT_SHORT = "Its words are there, but it cuts off a negation or part of a word or number."
    QUOTE_WRITTEN_OTHERWISE = "Its letters are there, but a word break or a mark may alter it."
    QUOTE_RUNS_ACROSS = "Its words run across two parts of the source, such as two table rows."
    QUOTE_NOT_SHOWN = "It is in text that the source hides or strikes out."
    QUOTE_UNSEARCHABLE = "It is too repetitive to be searched for in this source."
    QUOTE_WITHOUT_SOURCE = "No link, footnote or reference goes with this quotation."
    CITATION_UNCLEAR = "It was not found, but the document may not mean this source for it."
    SOURCE_INCOMPLETE = "It was not found, but the capture may not be the whole document."
    SOURCE_NOT_ARCHIVED = "There is no capture of the source."
    FIGURE_FOUND = "The same quantity stands in the source, beside the sentence's own terms."
    FIGURE_NOT_FOUND = "The source does not have it beside the sentence's terms. It may be derived."
    LINK_DEAD = "The server says that there is no such page."
    LINK_UNREACHABLE = "The link could not be retrieved."
