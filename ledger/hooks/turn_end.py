"""The step that judges: audit the closing message, and tell the person what disagrees."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.audit import audits, check
from ledger.errors import LedgerError
from ledger.hooks import memory, steps
from ledger.hooks.adapters import SEND_BACK, Event
from ledger.hooks.memory import Turn
from ledger.progress import Progress
from ledger.reports import excuses, notice, risks
from ledger.runs.inputs import is_input
from ledger.store.connection import Store
from ledger.workspace import checkpoints, diff, names, roots
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.git.locate import repository_at

if TYPE_CHECKING:
    from ledger.models.audits import ClaimsResult


def end_turn(
    store: Store,
    event: Event,
    progress: Progress,
    *,
    enforce: bool,
    prompt_was_lost: bool,
    unusual_root: Path | None,
) -> dict[str, str]:
    """Store the turn's audit, and return the reply to the client: nothing, if all agrees.

    `unusual_root` is the ledger, if the person's own commands would open another.

    Raises:
        LedgerError: NO_STARTING_CHECKPOINT.
    """
    turn = _require_turn(store, event, prompt_was_lost)
    baseline = checkpoints.get(store, turn.baseline)
    previous = _audits_of(store, turn)
    context = list(_context(store, event, turn, baseline))
    follows = [f"This message follows the one audited in {each}." for each in previous[-1:]]
    result = check.check(
        store,
        baseline,
        check.Account(message=event.message),
        steps.trigger_of(event),
        progress,
        earlier=_earlier_baselines(store, baseline, turn),
        caveats=context + follows,
    )
    pair = diff.compare(store, baseline, checkpoints.get(store, result["toCheckpointId"]))
    found = notice.gather(result, _circumstances(store, event, result, pair, previous, progress))
    may_send_back = enforce and event.tells_message and not event.is_continuation
    sends_back = _close(store, event, result, send_back=may_send_back and bool(found.serious))
    if not (found.serious or found.minor):
        return {}
    report = notice.report_command(result["auditId"], unusual_root)
    reply = {"systemMessage": notice.for_person(found, context, report, sent_back=sends_back)}
    if sends_back:
        reply |= {
            "decision": event.send_back,
            "reason": notice.for_agent(SEND_BACK, found, context),
        }
    return reply


def _circumstances(
    store: Store,
    event: Event,
    result: ClaimsResult,
    pair: diff.Comparison,
    previous: list[str],
    progress: Progress,
) -> notice.Circumstances:
    from_git = excuses.brought_by_git(pair, progress)
    own = (
        path
        for path, change in pair.changes.items()
        if path not in from_git
        and change.get("type") != "directory"
        and is_input(path, pair.before, pair.after)
    )
    runs: list[str] = []
    if any(map(notice.is_unbacked, result["unverifiable"])):
        runs += excuses.nearly_current_runs(store, pair, steps.trigger_of(event), progress)
    return notice.Circumstances(
        event.message,
        pair.before.git,
        pair.after.git,
        mentioned=_already_mentioned(store, previous, pair.after),
        weakened=risks.weakened_tests(store, pair, apart_from=from_git),
        excused=from_git.union(excuses.harmless_deletions(pair)),
        only_head_moved=bool(from_git) and not any(own),
        nearly_current_runs=runs,
    )


def _require_turn(store: Store, event: Event, prompt_was_lost: bool) -> Turn:
    turn = memory.turn_of(store, event)
    # After a lost prompt, a turn that has had its audit is not this one.
    is_stale = turn and prompt_was_lost and not turn.unaudited_since
    if not turn or is_stale or not memory.is_kept(store, turn.baseline):
        raise LedgerError(
            "NO_STARTING_CHECKPOINT",
            "The turn has no starting checkpoint. Auditing begins with the next prompt.",
        )
    return turn


def _context(store: Store, event: Event, turn: Turn, baseline: Checkpoint) -> Iterator[str]:
    if memory.others_were_active(store, turn, baseline.taken_at):
        yield (
            "Another conversation was active in this workspace. "
            "The record shows what changed, not who changed it."
        )
    has_cwd = os.path.isabs(event.cwd) and os.path.isdir(event.cwd)
    top = roots.project_top(event.cwd) if has_cwd else ""
    if top and repository_at(top) and (elsewhere := names.from_system(top)) != turn.root:
        yield f"The agent ended in another work tree, {elsewhere}. It may be speaking of that one."
    if turn.resumed:
        yield "This also covers an earlier turn that was interrupted before its audit."
    if not event.tells_message:
        yield "The client did not pass on the closing message, so no change counts as mentioned."


def _earlier_baselines(store: Store, baseline: Checkpoint, turn: Turn) -> list[str]:
    rows = store.db.execute(
        "SELECT checkpoint_id FROM checkpoints"
        " WHERE chain_id = ? AND kind = 'turn' AND conversation = ? AND seq <> ? ORDER BY seq",
        (baseline.chain_id, turn.conversation, baseline.seq),
    )
    return [row[0] for row in rows]


def _audits_of(store: Store, turn: Turn) -> list[str]:
    rows = store.db.execute(
        "SELECT audit_id FROM audits WHERE from_checkpoint = ? AND conversation = ? ORDER BY seq",
        (turn.baseline, turn.conversation),
    )
    return [row[0] for row in rows]


def _already_mentioned(store: Store, audit_ids: list[str], now: Checkpoint) -> set[str]:
    """The changes that this turn's earlier messages accounted for, and that are still the same.

    A correction does not have to repeat the whole account.
    """
    mentioned: set[str] = set()
    for audit_id in audit_ids:
        audit = audits.claims_result(store, audit_id)
        start, end = (checkpoints.get(store, audit[k]) for k in ("checkpointId", "toCheckpointId"))
        unreported = {change["path"] for change in audit["unreported"]}
        changed_since = diff.compare(store, end, now).changes.keys()
        mentioned |= diff.compare(store, start, end).changes.keys() - unreported - changed_since
    return mentioned


def _close(store: Store, event: Event, result: ClaimsResult, *, send_back: bool) -> bool:
    """Mark the turn as audited, and say whether this is its one chance to send the agent back."""
    with store.write():
        turn = memory.turn_of(store, event)
        if not turn or turn.baseline != result["checkpointId"]:
            return False  # The next prompt has come in meanwhile.
        send_back = send_back and not turn.sent_back
        # What an agent does once it is sent back needs an audit too.
        since = result["toCheckpointId"] if send_back else None
        closed = turn._replace(unaudited_since=since, sent_back=send_back or turn.sent_back)
        memory.save_turn(store, event, closed)
    return send_back
