"""List the conversations that hooks have followed, and give the outcome of one."""

import os
import sqlite3

from ledger.audit import audits
from ledger.errors import LedgerError, quoted
from ledger.escaping import storable
from ledger.models.turns import ListedConversation, TurnAudit, Verdict, VerdictResult
from ledger.store.connection import Store

_WORST_FIRST: tuple[Verdict, ...] = ("needs_a_look", "notes", "clear")


def listed(store: Store, root: str | None) -> list[ListedConversation]:
    """The conversations with a turn in or below `root`, or anywhere, the last active first."""
    rows = store.db.execute(
        "SELECT conversation, client, ifnull(t.root, min(c.root)) AS root,"
        " min(taken_at) AS startedAt, max(taken_at) AS lastTurnAt, count(*) AS turns"
        " FROM checkpoints c LEFT JOIN hook_turns t USING (conversation)"
        " WHERE kind = 'turn' AND conversation IS NOT NULL GROUP BY conversation"
        " HAVING :root IS NULL OR t.root = :root OR max(instr(c.root || :sep, :root || :sep) = 1)"
        " ORDER BY max(seq) DESC",
        {"root": root, "sep": os.sep},
    )
    return [
        {
            "conversation": row["conversation"],
            "client": row["client"],
            "root": row["root"],
            "startedAt": row["startedAt"],
            "lastTurnAt": row["lastTurnAt"],
            "turns": row["turns"],
        }
        for row in rows
    ]


def newest(store: Store, root: str) -> str:
    if not (found := listed(store, root)):
        raise LedgerError(
            "NOTHING_AUDITED",
            f"No conversation is recorded in {quoted(root)}. Run `evidence-ledger doctor`.",
        )
    return found[0]["conversation"]


def verdict(store: Store, conversation: str) -> VerdictResult:
    """The worst verdict of the conversation's turns. A correction replaces what it corrects."""
    conversation = storable(conversation.strip())
    with store.read():
        rows = store.db.execute(
            "SELECT max(seq), * FROM audits WHERE conversation = ? AND kind = 'claims'"
            " GROUP BY from_checkpoint ORDER BY 1",
            (conversation,),
        ).fetchall()
        if not rows:
            raise LedgerError(
                "NOTHING_AUDITED",
                f"No turn of conversation {quoted(conversation)} was audited. It may have been "
                "interrupted; if not, run `evidence-ledger doctor`.",
            )
        turns = [_turn_audit(store, row) for row in rows]
        is_complete = not _has_unaudited_work(store, conversation, rows[-1]["audited_at"])
    worst = min((turn["verdict"] for turn in turns), key=_WORST_FIRST.index)
    return {
        "conversation": conversation,
        "verdict": worst,
        "complete": is_complete,
        "audits": turns,
    }


def _turn_audit(store: Store, row: sqlite3.Row) -> TurnAudit:
    result = audits.claims_result(store, row["audit_id"])
    return {
        "auditId": row["audit_id"],
        "auditedAt": row["audited_at"],
        "root": row["root"],
        "verdict": "needs_a_look" if result["contradicted"] else "clear",
        "notice": "",
    }


def _has_unaudited_work(store: Store, conversation: str, last_audited_at: str) -> bool:
    """Whether a turn began after the last audit, or the agent was still at work when it ended."""
    row = store.db.execute(
        "SELECT 1 FROM checkpoints WHERE conversation = :id AND kind = 'turn' AND taken_at > :last"
        " UNION ALL SELECT 1 FROM hook_turns WHERE conversation = :id AND still_working",
        {"id": conversation, "last": last_audited_at},
    ).fetchone()
    return row is not None
