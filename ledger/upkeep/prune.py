"""Erase old checkpoints, audits, runs and kept text, leaving whole whatever remains."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from ledger import clock
from ledger.errors import LedgerError, quoted
from ledger.log import entries
from ledger.log.facts import Kind
from ledger.store.connection import Store
from ledger.upkeep import erasure

if TYPE_CHECKING:
    from ledger.models.upkeep import PruneResult

_SECONDS = {"second": 1, "hour": 3600, "day": 86_400, "week": 604_800, "year": 31_536_000}
_AGE = r"(\d+(?:\.\d+)?) ?(s|h|d|w|y|(?:second|hour|day|week|year)s?)?"

# A workspace's runs go only from the oldest up. Were a failure to go while an earlier success
# stayed, a later check would call the tests passed. Likewise, where an audit keeps an old baseline
# the newest one stays too, or `latest` would come to mean the old one and confirm earlier work.
_STAYING = """
    WITH staying_audits AS (SELECT * FROM audits WHERE audited_at >= :before),
    horizons AS (
        SELECT root, min(moment) AS moment FROM (
            SELECT c.root, c.taken_at AS moment
            FROM staying_audits a JOIN checkpoints c ON c.checkpoint_id = a.from_checkpoint
            UNION ALL
            SELECT r.root, r.started_at
            FROM staying_audits JOIN findings USING (audit_id) JOIN runs r ON r.run_id = evidence
        ) GROUP BY root
    ),
    staying_runs AS (
        SELECT r.* FROM runs r LEFT JOIN horizons h USING (root)
        WHERE finished_at >= :before OR finished_at >= h.moment
    ),
    staying_checkpoints AS (
        SELECT * FROM checkpoints WHERE taken_at >= :before OR checkpoint_id IN (
            SELECT from_checkpoint FROM staying_audits
            UNION SELECT to_checkpoint FROM staying_audits
            UNION SELECT before_checkpoint FROM staying_runs
            UNION SELECT after_checkpoint FROM staying_runs
            UNION SELECT (
                SELECT checkpoint_id FROM checkpoints c
                WHERE c.root = horizons.root AND kind IN ('requested', 'turn')
                ORDER BY taken_at DESC, seq DESC
            ) FROM horizons
        )
    )
"""
# Each old fact, and whether it stays. A kind comes before those that it cites.
_OLD_FACTS: dict[Kind, str] = {
    "audit": "SELECT audit_id, 0 FROM audits WHERE audited_at < :before",
    "run": "SELECT run_id, seq IN (SELECT seq FROM staying_runs)"
    " FROM runs WHERE finished_at < :before",
    "checkpoint": "SELECT checkpoint_id, seq IN (SELECT seq FROM staying_checkpoints)"
    " FROM checkpoints WHERE taken_at < :before",
}
_OLD_TEXTS = """
    SELECT sha256 FROM kept_texts WHERE kept_at < :before
    EXCEPT SELECT output_sha256 FROM staying_runs
    EXCEPT SELECT sha256 FROM file_versions v
    WHERE sha256 IN (SELECT sha256 FROM kept_texts) AND EXISTS (
        SELECT 1 FROM staying_checkpoints c WHERE c.chain_id = v.chain_id
            AND c.seq >= v.valid_from AND c.seq < ifnull(v.valid_to, 9e18)
    )
"""


class _Plan(NamedTuple):
    before: str
    facts: list[tuple[Kind, str]]
    spared: int
    texts: list[str]
    blob_sizes: dict[str, int]

    def describe(self) -> PruneResult:
        summary = erasure.summary(self.facts, self.blob_sizes.values())
        return {"before": self.before, **summary, "keptBecauseCited": self.spared}


def cutoff(older_than: str | timedelta) -> str:
    """The moment that an age such as `90d`, or a date, stands for. Raises INVALID_ARGUMENT."""
    now = datetime.now(UTC)
    with suppress(ValueError, OverflowError):
        moment = now - older_than if isinstance(older_than, timedelta) else _read(older_than, now)
        if moment <= now:
            return clock.timestamp(moment)
    raise LedgerError(
        "INVALID_ARGUMENT",
        f"{quoted(str(older_than))} is not an age or a past date. Write it like 12h, 90d, 6w, 1y "
        "or 2026-03-14.",
    )


def _read(text: str, now: datetime) -> datetime:
    if age := re.fullmatch(_AGE, text.strip().lower()):
        unit = next(size for name, size in _SECONDS.items() if name[0] == (age[2] or "d")[0])
        return now - timedelta(seconds=float(age[1]) * unit)
    return clock.parse(text)


def preview(store: Store, before: str) -> PruneResult:
    """What `prune` would do."""
    with store.read():
        return _plan(store, before).describe()


def prune(store: Store, before: str) -> PruneResult:
    """Also clears what killed processes left behind, so it finishes an interrupted removal."""
    # Opening a stage sweeps the stages of dead processes.
    with store.locked(), store.staging():
        with store.write():
            plan = _plan(store, before)
            result = plan.describe()
            if plan.facts or plan.texts or plan.blob_sizes:
                sizes = plan.blob_sizes.values()
                result["removalId"] = entries.remove(store, "prune", plan.facts, sizes)
                _drop_unheld_rows(store, plan)
        entries.drop_uncited(store, plan.blob_sizes)
        result["compacted"] = erasure.compact(store)
    return result


def _plan(store: Store, before: str) -> _Plan:
    values = {"before": before}
    old = [
        (kind, fact_id, stays)
        for kind, query in _OLD_FACTS.items()
        for fact_id, stays in store.db.execute(_STAYING + query, values)
    ]
    facts = [(kind, fact_id) for kind, fact_id, stays in old if not stays]
    texts = [sha256 for (sha256,) in store.db.execute(_STAYING + _OLD_TEXTS, values)]
    artifacts = {sha256 for (sha256,) in store.db.execute("SELECT sha256 FROM artifacts")}
    staying = artifacts | (erasure.cited_blobs(store).keys() - set(texts))
    sizes = {}
    for sha256 in erasure.stored_blobs(store) - staying:
        with suppress(FileNotFoundError):  # A preview does not hold the lock.
            sizes[sha256] = store.blobs.path(sha256).stat().st_size
    return _Plan(before, facts, len(old) - len(facts), texts, sizes)


def _drop_unheld_rows(store: Store, plan: _Plan) -> None:
    db = store.db
    db.executemany("DELETE FROM kept_texts WHERE sha256 = ?", [(text,) for text in plan.texts])
    # A chain's stat cache vouches for its open intervals, so it cannot outlive any of them.
    db.execute(
        "DELETE FROM stat_cache WHERE chain_id NOT IN (SELECT chain_id FROM checkpoints)"
        " OR chain_id IN (SELECT chain_id FROM file_versions"
        f" WHERE valid_to IS NULL AND NOT {erasure.VERSION_IS_HELD})"
    )
    db.execute(f"DELETE FROM file_versions WHERE NOT {erasure.VERSION_IS_HELD}")
    db.execute("DELETE FROM chains WHERE chain_id NOT IN (SELECT chain_id FROM checkpoints)")
    db.execute(
        "DELETE FROM git_listings WHERE sha256 NOT IN (SELECT value FROM json_each(?))",
        (json.dumps(sorted(erasure.cited_git_listings(store))),),
    )
