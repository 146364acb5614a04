"""What an agent's client reports about a turn, and what the ledger answers."""

from typing import Literal, NamedTuple, TypedDict

SEND_BACK = "Evidence Ledger found that your closing message disagrees with its record"
"""How the text that sends an agent back begins."""

_Verdict = Literal["needs_a_look", "notes", "clear"]

PromptKind = Literal["person", "wake-up", "continuation"]
"""Who prompted: the person, a background task that ended, or a hook that sent the agent back."""


class Agent(NamedTuple):
    """An agent in one conversation, and where it is now."""

    client: str
    conversation: str
    cwd: str
    project: str = ""
    """The folder in which the client was started, if it tells."""
    is_subagent: bool = False


class Command(NamedTuple):
    """One call of a client's shell tool."""

    line: str
    directory: str
    call_id: str = ""
    """The client's id for the call. Without one, the line and the directory identify it."""


class Outcome(NamedTuple):
    """How a command ended, as far as its client tells."""

    output: str
    exit_code: int | None = None
    interrupted: bool = False
    background: bool = False
    """It is still running."""
    handle: str = ""
    """What the client will know the result by, if more of it is to come."""


class Task(NamedTuple):
    """Something that is still running in the background when a turn ends."""

    task_id: str
    is_agent: bool


class TurnEnd(TypedDict):
    """`notice` is for the person and `sendBack` for the agent. Both may be empty."""

    auditIds: list[str]
    notice: str
    sendBack: str


class ListedConversation(TypedDict):
    conversation: str
    client: str | None
    root: str
    startedAt: str
    lastTurnAt: str
    turns: int


class ConversationList(TypedDict):
    conversations: list[ListedConversation]


class TurnAudit(TypedDict):
    auditId: str
    auditedAt: str
    root: str | None
    verdict: _Verdict
    notice: str


class VerdictResult(TypedDict):
    """`complete` is false if the conversation's last turn was not wholly audited."""

    conversation: str
    verdict: _Verdict
    complete: bool
    audits: list[TurnAudit]
