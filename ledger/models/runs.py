"""The result of running a command."""

from typing import NotRequired

from typing_extensions import TypedDict


class RunResult(TypedDict):
    exitCode: int
    """As a shell gives it: 128 + N after signal N, 126 or 127 if the command could not start."""
    signal: NotRequired[int]
    runId: NotRequired[str]
    notRecorded: NotRequired[str]
    """The coded error that kept the run out of the ledger."""
    notStarted: NotRequired[str]
    """The system's reason."""
