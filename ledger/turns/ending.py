"""The end of a turn: audit the closing message, and decide who is told what."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

from ledger.citations import check_message
from ledger.claims.account import Account
from ledger.claims.evidence import Conversation
from ledger.errors import LedgerError, quoted
from ledger.escaping import some
from ledger.findings.finding import Gap
from ledger.models.turns import SEND_BACK, Answer, Stop
from ledger.records import audits
from ledger.render import notice
from ledger.runs import checks, journal
from ledger.runs.history import COMPARABLE, comparable_with
from ledger.store.connection import Store
from ledger.turns import failures, states
from ledger.turns.authors import Authors
from ledger.turns.memory import holds
from ledger.turns.states import Baseline, State, Turn
from ledger.workspace import checkpoints, diff, watching
from ledger.workspace.checkpoints import Checkpoint

if TYPE_CHECKING:
    from ledger.turns.handler import Handler

_REMINDER = "After your last message, Evidence Ledger showed the user these findings"
_REASONS = {
    "interrupted": "This also covers an earlier turn that was interrupted before its audit.",
    "background": "This also covers what changed while background tasks were running.",
}


class _Audited(NamedTuple):
    result: Mapping[str, Any]
    context: Sequence[str] = ()
    """What a reader needs to know beside the findings, the weightiest first."""

    @property
    def is_serious(self) -> bool:
        return bool(self.result["verdict"] == "needs_a_look")


def end_turn(handler: Handler, turn: Turn, stop: Stop) -> tuple[Turn, Answer]:
    """Store the turn's audits. Returns its next state, and what to tell the person and the agent.

    Raises:
        LedgerError: INVALID_ROOT, if the workspace is gone.
    """
    policy = handler.policy
    message = turn.held_message if stop.message is None else stop.message
    whole = message or ""
    if states.is_repeated(turn, stop, whole) and not _is_anything_new(handler, turn):
        return turn, Answer()
    turn = states.woken(turn, stop, whole)
    if message and stop.cumulative:
        message = states.new_part(turn, message)

    audited = list(_audit_work_trees(handler, turn, stop, message))
    ends = {each.result["checkpointId"]: each.result["toCheckpointId"] for each in audited}
    if message and policy.check_quotes:
        audited += _audit_quotes(handler, message)

    serious = [each for each in audited if each.is_serious]
    wants_correction = policy.enforce and message is not None and bool(serious)
    turn = states.audited(turn, stop, whole, ends, wants_correction=wants_correction)
    is_sent_back = turn.state is State.SENT_BACK
    notices = (
        notice.for_person(
            each.result,
            policy.settings.usable().notices,  # A misspelt level must not cost the notice.
            each.context,
            policy.report_root,
            sent_back=is_sent_back and each.is_serious,
        )
        for each in audited
    )
    ids = tuple(each.result["auditId"] for each in audited)
    answer = Answer(ids, "\n".join(filter(None, notices)))
    if is_sent_back:
        told = _for_agent(SEND_BACK, serious, notice.CORRECT_YOUR_ACCOUNT)
        return turn._replace(reminder=None), answer._replace(send_back=told)
    return turn._replace(reminder=_for_agent(_REMINDER, serious, "") or None), answer


def _for_agent(opening: str, serious: Sequence[_Audited], advice: str) -> str:
    return "\n".join(notice.for_agent(opening, it.result, it.context, advice) for it in serious)


def _is_anything_new(handler: Handler, turn: Turn) -> bool:
    """Whether a workspace has changed, or a check has run, since the last audit."""
    for baseline in turn.visited:
        then = checkpoints.get(handler.store, baseline.audited_until or baseline.checkpoint_id)
        if _last_check_at(handler.store, then):
            return True
        if handler.witness.exists(then.root) and _changes(handler, then):
            return True
    return False


def _changes(handler: Handler, since: Checkpoint) -> list[str]:
    """The paths that have changed since then. A commit alone counts as a change of `.git`."""
    now = handler.observe(since.root)
    paths = list(diff.compare(handler.store, since, now).changes)
    return paths or ([".git"] if now.git.head != since.git.head else [])


def _last_check_at(store: Store, since: Checkpoint) -> str:
    """When a check last ended in that checkpoint's workspace, if one has since it was taken."""
    row = store.db.execute(
        f"SELECT finished_at FROM runs WHERE checks <> '[]' AND {COMPARABLE}"
        " ORDER BY seq DESC LIMIT 1",
        comparable_with(since),
    ).fetchone()
    return str(row[0]) if row and row[0] > since.taken_at else ""


def _audit_work_trees(
    handler: Handler, turn: Turn, stop: Stop, message: str | None
) -> Iterator[_Audited]:
    """Audit the message in the work tree that it is about, and any other changes where they are."""
    store = handler.store
    if not (baselines := [each for each in turn.visited if handler.witness.exists(each.root)]):
        raise LedgerError(
            "INVALID_ROOT",
            f"{quoted(turn.baselines[0].root)} was moved or removed during the turn. "
            "Start the agent again in the project's folder.",
        )
    starts = {each: checkpoints.get(store, each.checkpoint_id) for each in baselines}
    changed = {each: _changes(handler, starts[each]) if baselines[1:] else [] for each in baselines}

    def likelihood(baseline: Baseline) -> tuple[bool, str]:
        has_work = bool(changed[baseline]) or baseline.reason == "late"
        return has_work, _last_check_at(store, starts[baseline])

    main = max(baselines, key=likelihood)  # Of equals, the first is where the agent is now.
    others = [each for each in baselines if each != main and changed[each]]
    audited = _audit(
        handler,
        starts[main],
        Account(message=message or ""),
        list(_context(handler, main, starts[main], stop)),
        gaps=list(_gaps(handler, baselines, starts[main], stop, message)),
        moved={PurePath(path).name for each in others for path in changed[each]},
        is_busy=bool(stop.tasks or turn.tasks or main.reason == "background"),
    )
    for each in baselines if handler.witness.is_live else ():
        watching.mark_misses_told(store.root, each.root)
    yield audited
    # A file that was truly said to be unchanged here is not thereby mentioned elsewhere.
    untouched = {each.get("path") for each in audited.result["confirmed"]} - set(changed[main])
    for each in others:
        # If another conversation is at work there, its own audit covers those changes.
        if not handler.memory.others_at_work(each.root, starts[each].taken_at):
            paths = (path for path in changed[each] if path not in untouched)
            named = [path for path in paths if _is_named(path, message or "")]
            where = f"These changes are in another work tree of the project, {each.root}."
            yield _audit(
                handler,
                starts[each],
                Account(paths=named),
                [where],
                gaps=[],
                moved=set(),
                is_busy=True,
            )


def _is_named(path: str, message: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(PurePath(path).name)}(?![\w-])", message))


def _gaps(
    handler: Handler, baselines: list[Baseline], start: Checkpoint, stop: Stop, message: str | None
) -> Iterator[str]:
    """What the hooks could not see of the turn."""
    witness, cwd = handler.witness, handler.agent.cwd
    if message is None:
        yield "The client did not pass on the closing message, so nothing in it was checked."
    for each in baselines:
        if each.reason == "late":
            yield f"The agent may have changed {each.root} before it was first observed."
        if witness.is_live and (paths := watching.untold_misses(handler.store.root, each.root)):
            yield f"The watcher missed a change to {some(paths)} in an earlier audit."
    other = None if witness.work_tree_at(start.root, cwd) else witness.repository_at(cwd)
    if other and other not in {each.root for each in baselines}:
        yield f"The agent ended in another repository, {other}, which is not audited."
    query = "SELECT checks FROM runs WHERE seq > ? AND before_checkpoint = ?"
    for started in [] if stop.tasks else handler.memory.awaited():
        runs = handler.store.db.execute(query, (start.seq, started.before_checkpoint))
        if any(each.status == "unsettled" for (text,) in runs for each in checks.from_json(text)):
            yield f"The client has not told how {quoted(started.command or '')} ended."


def _context(handler: Handler, baseline: Baseline, start: Checkpoint, stop: Stop) -> Iterator[str]:
    if handler.memory.others_at_work(start.root, start.taken_at):
        yield "Another conversation was active in this workspace, and may have made some changes."
    if handler.witness.work_tree_at(start.root, handler.agent.cwd) not in (None, start.root):
        yield f"The audit is of the work tree {start.root}."
    if reason := _REASONS.get(baseline.reason or ""):
        yield reason
    if any(task.is_agent for task in stop.tasks):
        yield "A subagent is still at work, and may have made some of the changes."


def _audit(
    handler: Handler,
    start: Checkpoint,
    account: Account,
    context: list[str],
    *,
    gaps: list[str],
    moved: set[str],
    is_busy: bool,
) -> _Audited:
    """Audit one work tree. `moved` are the base names of files that changed in the others.

    `is_busy` says that something of the agent's may have run in the background.
    """
    store, conversation = handler.store, handler.agent.conversation
    if done := handler.stored_by_first_attempt(
        "audits", "from_checkpoint = ?", start.checkpoint_id
    ):
        return _Audited(audits.claims_result(store, done), context)
    earlier = store.db.execute(
        "SELECT checkpoint_id FROM checkpoints"
        " WHERE conversation = ? AND kind = 'turn' AND +chain_id = ? AND seq <> ? ORDER BY seq",
        (conversation, start.chain_id, start.seq),
    ).fetchall()
    rows = store.db.execute(
        "SELECT audit_id FROM audits WHERE from_checkpoint = ? AND conversation = ? ORDER BY seq",
        (start.checkpoint_id, conversation),
    )
    previous = [audit_id for (audit_id,) in rows]
    follows = [f"This message follows the one audited in {each}." for each in previous[-1:]]
    commands = journal.of_conversation(store, conversation)
    if len(commands) >= journal.MAX_READ and commands[0].seq > start.seq:
        gaps = [*gaps, f"Only the turn's last {journal.MAX_READ:,} commands were looked at."]
    left_out = list(map(Gap, gaps))
    if has_lost_one := failures.last_lost(conversation, "run") >= start.taken_at:
        left_out.append(Gap("A hook failed to record one of the turn's commands.", ("check",)))
    authors = Authors(handler, start, commands, is_busy=is_busy or has_lost_one)
    edited = (each.command for each in commands if each.kind == "edit")
    known = Conversation(
        earlier=[checkpoint_id for (checkpoint_id,) in earlier],
        previous_audits=previous,
        in_sight=authors.edited,
        edited_elsewhere={PurePath(it).name for it in edited if not holds(start.root, it)} | moved,
        checked_elsewhere=_passed_elsewhere(store, conversation, start),
        by_others=authors.others_among,
        commands=commands,
        sees_all_tools=handler.policy.sees_all_tools,
        is_busy=is_busy,
        roots=[each.root for each in handler.turn.baselines] if handler.turn else [],
    )
    result = handler.witness.check(
        start,
        account,
        handler.trigger,
        conversation=known,
        caveats=context + follows,
        gaps=left_out,
    )
    return _Audited(result, context)


def _passed_elsewhere(store: Store, conversation: str, start: Checkpoint) -> bool:
    """Whether checks ran in another work tree, and none was left failing.

    That work may since have been merged, which is often a turn of its own.
    """
    last_turn = store.db.execute(
        "SELECT taken_at FROM checkpoints WHERE conversation = ? AND kind = 'turn'"
        " ORDER BY seq DESC LIMIT 1 OFFSET 1",
        (conversation,),
    ).fetchone()
    since = min([start.taken_at, *(last_turn or ())])
    # The wrapper's runs belong to no conversation.
    rows = store.db.execute(
        "SELECT checks FROM runs"
        " WHERE seq >= ifnull((SELECT seq FROM runs ORDER BY seq DESC LIMIT 1 OFFSET 199), 0)"
        " AND root <> :root AND finished_at > :since AND (conversation = :id OR"
        " conversation IS NULL AND root IN"
        " (SELECT root FROM hook_baselines WHERE conversation = :id AND visited_at <> ''))"
        " ORDER BY seq",
        {"id": conversation, "root": start.root, "since": since},
    )
    last = {each.kind: each for (text,) in rows for each in checks.from_json(text) if each.ran}
    return bool(last) and not any(each.status == "failed" or each.errored for each in last.values())


def _audit_quotes(handler: Handler, message: str) -> list[_Audited]:
    """Check the message's quotations of archived sources. Only a false one is worth telling."""
    store, conversation = handler.store, handler.agent.conversation
    done = handler.stored_by_first_attempt("audits", "kind = 'document'")
    found = (
        audits.document_result(store, done)
        if done
        else check_message(store, message, "hook", conversation, handler.witness.progress)
    )
    return [_Audited(found)] if found and found["contradicted"] else []
