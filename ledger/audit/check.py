"""Audit an account of work in a workspace: observe, judge, store."""

from collections.abc import Sequence

from ledger.audit import account as accounts
from ledger.audit import audits
from ledger.audit.account import Account
from ledger.audit.evidence import Conversation, LedgerEvidence, load_span
from ledger.errors import require_at_most
from ledger.models.audits import ClaimsResult
from ledger.progress import Progress, quiet
from ledger.store.connection import Store
from ledger.workspace import answers, contents, observe
from ledger.workspace.caveats import of_comparison
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.observe import Trigger
from ledger.workspace.scope import Scope

__all__ = ["Account", "Conversation", "check"]

MAX_PATHS = 100_000
MAX_STATEMENTS = 1000
MAX_CLAIM_LENGTH = 65_536

_CITES = "The message's web addresses were not checked. `evidence-ledger cite` checks citations."


def check(
    store: Store,
    baseline: Checkpoint,
    account: Account,
    trigger: Trigger,
    progress: Progress = quiet,
    *,
    conversation: Conversation | None = None,
    caveats: Sequence[str] = (),
    asked: Scope | None = None,
    rehash: bool = False,
    may_read: bool = True,
) -> ClaimsResult:
    """Hold `account` against what changed since `baseline`, and store the audit.

    Args:
        conversation: What a hook knows of the turn. With it, lines are not counted, to save time.
        caveats: Stored ahead of the comparison's own.
        asked: The scope that the caller asked for, which is a caveat if it is not the baseline's.
        rehash: Read every file, whatever the stat cache says.
        may_read: Whether the caller may learn what the workspace's files hold.

    Raises:
        LedgerError: INVALID_ARGUMENT past a limit, or LEDGER_TAMPERED.
    """
    _require_within_limits(account)
    now = observe.take(store, baseline.root, baseline.scope, trigger, progress, rehash=rehash)
    turn = load_span(store, baseline, now)
    if not conversation:
        contents.count_lines(store, turn.pair)
    evidence = LedgerEvidence(
        store, turn, conversation or Conversation(), trigger, progress, may_read=may_read
    )
    judged = accounts.judge(account, evidence, progress)
    limits = of_comparison(turn.pair, turn.unseen, turn.history, asked or baseline.scope)
    progress("Recording", 0, None)
    columns = {
        "kind": "claims",
        "origin": trigger.origin,
        "conversation": trigger.conversation,
        "root": baseline.root,
        "from_checkpoint": baseline.checkpoint_id,
        "to_checkpoint": now.checkpoint_id,
        "git": turn.history.change,
        "folders": answers.by_folder(turn.changes.values()),
        "caveats": [*caveats, *limits, *[_CITES] * bool(judged.urls)],
        "coverage": judged.coverage,
    }
    return audits.claims_result(store, audits.record(store, columns, judged.findings))


def _require_within_limits(account: Account) -> None:
    require_at_most("claimedPaths", len(account.paths), MAX_PATHS, "paths")
    require_at_most("claimedStatements", len(account.statements), MAX_STATEMENTS, "statements")
    require_at_most("claims", len(account.claims), MAX_STATEMENTS, "claims")
    longest = max(map(len, (*account.paths, *account.statements)), default=0)
    require_at_most("A claim", longest, MAX_CLAIM_LENGTH, "characters")
