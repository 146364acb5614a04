"""Tables in which hooks remember a conversation from one event to the next.

They name checkpoints without foreign keys, so that bookkeeping never stands in a removal's way.
"""

import sqlalchemy as sa

from ledger.store.schema.base import integer, table, text

hook_clients = table(
    "hook_clients",
    "mutable",
    "One row per agent client whose hooks have fired.",
    text("client", "The client's name.", primary_key=True),
    text("fired_at", "When a hook of it last did work."),
)

hook_turns = table(
    "hook_turns",
    "mutable",
    "One row per recent conversation: its latest turn.",
    text("conversation", "The client's id for the conversation.", primary_key=True),
    text("root", "The workspace."),
    text("baseline", "The checkpoint that the turn is audited against."),
    text("unaudited_since", "The checkpoint after which work awaits an audit.", nullable=True),
    integer("resumed", "1 if the baseline is that of an earlier turn, which was never audited."),
    integer("sent_back", "1 if `--enforce` has sent the agent back in this turn."),
    text("active_at", "When a hook of the conversation last did work."),
)

hook_commands = table(
    "hook_commands",
    "mutable",
    "One row per test, lint or build command that a client recently started.",
    text("conversation", "The client's id for the conversation."),
    text("call", "A hash of the client's id for the call, or else of the command."),
    text("before_checkpoint", "The workspace when it started."),
    text("directory", "Where it started."),
    text("started_at", "When it started."),
    integer("ended", "1 once its end has been reported."),
    sa.PrimaryKeyConstraint("conversation", "call"),
)

hook_edits = table(
    "hook_edits",
    "mutable",
    "One row per file that a recent conversation wrote with its client's edit tool.",
    text("conversation", "The client's id for the conversation."),
    text("path", "The file's absolute path."),
    text("edited_at", "When the tool last wrote it."),
    sa.PrimaryKeyConstraint("conversation", "path"),
)
