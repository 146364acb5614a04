"""Audit an account of work in a workspace: observe, record, judge, store."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from ledger.audit import audits, paths
from ledger.audit.record import Record, Verdict
from ledger.errors import require_at_most
from ledger.progress import Progress, quiet
from ledger.store.connection import Store
from ledger.workspace import answers, contents, diff, observe
from ledger.workspace.caveats import of_comparison
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.git import history
from ledger.workspace.integrity import Replay
from ledger.workspace.observe import Trigger
from ledger.workspace.scope import Scope

if TYPE_CHECKING:
    from ledger.models.audits import Bucket, ClaimsResult

MAX_PATHS = 100_000
MAX_STATEMENTS = 1000
MAX_CLAIM_LENGTH = 65_536


class Account(NamedTuple):
    """What the agent says it did."""

    paths: Sequence[str] = ()
    statements: Sequence[str] = ()
    message: str = ""


def check(
    store: Store,
    baseline: Checkpoint,
    account: Account,
    trigger: Trigger,
    progress: Progress = quiet,
    *,
    asked: Scope | None = None,
    rehash: bool = False,
    earlier: Sequence[str] = (),
    caveats: Sequence[str] = (),
) -> ClaimsResult:
    """Hold `account` against what changed since `baseline`, and store the audit.

    `earlier` are the ids of the checkpoints at which this conversation's other turns began. A
    statement that is true of one of those turns, or of the whole conversation, is not contradicted.
    `caveats` are stored ahead of the comparison's own.

    Raises:
        LedgerError: INVALID_ARGUMENT past a limit, or LEDGER_TAMPERED.
    """
    _require_within_limits(account)
    now = observe.take(store, baseline.root, baseline.scope, trigger, progress, rehash=rehash)
    record = load_record(store, baseline, now)
    if trigger.origin != "hook":  # A hook shows no line counts, and has no time to spare.
        contents.count_lines(store, record.pair)
    verdicts = [verdict for claim in account.paths for verdict in paths.judge(claim, record)]
    disclosed: frozenset[str] = frozenset()
    if account.statements or account.message:
        stated, disclosed = _judge_words(
            store, record, account, _accounted_for(verdicts), earlier, trigger, progress
        )
        verdicts += stated
    limits = of_comparison(record.pair, record.unseen, record.history, asked or baseline.scope)
    progress("Recording", 0, None)
    audit_id = audits.record(
        store,
        {
            "kind": "claims",
            "origin": trigger.origin,
            "conversation": trigger.conversation,
            "root": baseline.root,
            "from_checkpoint": baseline.checkpoint_id,
            "to_checkpoint": now.checkpoint_id,
            "git": record.history.change,
            "folders": answers.by_folder(record.changes.values()),
            "caveats": [*caveats, *limits],
        },
        _findings(verdicts, disclosed, record),
    )
    return audits.claims_result(store, audit_id)


def load_record(store: Store, before: Checkpoint, after: Checkpoint) -> Record:
    """Everything that judging needs, read in one view and checked against the log."""
    with store.read():
        pair, replay = diff.compare(store, before, after), Replay(store)
        manifests = replay.manifest_at(before), replay.manifest_at(after)
        unseen = diff.unseen_places(store, before, after)
    return Record(pair, *manifests, unseen, history.between(before.root, before.git, after.git))


def _judge_words(
    store: Store,
    record: Record,
    account: Account,
    claimed: frozenset[str],
    earlier: Sequence[str],
    trigger: Trigger,
    progress: Progress,
) -> tuple[list[Verdict], frozenset[str]]:
    """The verdicts on the statements and the message, and the changes that the message mentions."""
    from ledger.audit.statements import account as words
    from ledger.audit.statements.hearing import Evidence
    from ledger.audit.statements.turns import Turns
    from ledger.runs import history as runs
    from ledger.workspace.git.history import touched_elsewhere

    turns = Turns(store, earlier, record, partial(load_record, store))
    load_runs = cache(lambda: runs.load(store, record.pair, trigger, progress))
    evidence = Evidence(
        record,
        load_runs,
        turns.until_now,
        turns.earlier,
        turns.was_seen,
        partial(touched_elsewhere, record.pair.before),
    )
    return words.judge(account.statements, account.message, claimed, evidence, progress)


def _accounted_for(verdicts: Sequence[Verdict]) -> frozenset[str]:
    covered = (verdict.finding.get("covered", ()) for verdict in verdicts)
    return frozenset().union(*(verdict.accounts_for for verdict in verdicts), *covered)


def _require_within_limits(account: Account) -> None:
    require_at_most("claimedPaths", len(account.paths), MAX_PATHS, "paths")
    require_at_most("claimedStatements", len(account.statements), MAX_STATEMENTS, "statements")
    longest = max(map(len, (*account.paths, *account.statements)), default=0)
    require_at_most("A claim", longest, MAX_CLAIM_LENGTH, "characters")


def _findings(
    verdicts: Sequence[Verdict], disclosed: frozenset[str], record: Record
) -> Iterator[tuple[Bucket, Mapping[str, object]]]:
    """The verdicts, each once, and then every change that none of them accounts for."""
    named = disclosed.union(*(verdict.accounts_for for verdict in verdicts))
    covered: set[str] = set()
    for bucket, finding, _ in _distinct(verdicts):
        if "covered" in finding:
            finding["covered"] = [path for path in finding["covered"] if path not in named]
            finding["coveredCount"] = len(finding["covered"])
            covered.update(finding["covered"])
        yield bucket, finding
    left = [c for path, c in record.changes.items() if path not in named and path not in covered]
    yield from (("unreported", change) for change in answers.ranked(left))


def _distinct(verdicts: Iterable[Verdict]) -> Iterable[Verdict]:
    """Two spellings of one path are one claim. Two statements about it are two."""
    first: dict[object, Verdict] = {}
    for verdict in verdicts:
        path, claim = verdict.finding.get("path"), verdict.finding.get("claim", "").strip()
        is_statement = "about" in verdict.finding
        first.setdefault((verdict.bucket, path, claim if is_statement or not path else ""), verdict)
    return first.values()
