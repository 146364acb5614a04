"""Erase an artifact, with every record that holds its bytes, text, URLs or notes."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

from ledger.log import entries
from ledger.log.facts import FACTS, Kind
from ledger.sources import history, search, urls
from ledger.store.connection import Store
from ledger.sync import layout
from ledger.upkeep import erasure

if TYPE_CHECKING:
    from ledger.models.upkeep import Export, ForgetResult

# SQL for a list of any length, which is bound as one JSON array.
_LISTED = "(SELECT value FROM json_each(?))"

# Where other facts can hold a URL: (kind, table, the columns as one text).
_MAY_MENTION: tuple[tuple[Kind, str, str], ...] = (
    ("capture", "captures", "printf('%s %s %s %s', url, canonical_url, final_url, note)"),
    ("capture", "redirects", "printf('%s %s', url, response_headers)"),
    ("extraction", "extractions", "printf('%s %s', text, hidden_text)"),
    ("audit", "audits", "source"),
    ("audit", "findings", "printf('%s %s %s', claim, reason, detail)"),
    ("run", "runs", "command"),
    ("checkpoint", "checkpoints", "label"),
)


class _Plan(NamedTuple):
    sha256: str | None
    """None when a URL only ever failed."""
    captures: list[sqlite3.Row]
    facts: list[tuple[Kind, str]]
    """Each comes before those that it cites."""

    @property
    def capture_ids(self) -> list[str]:
        return [capture["capture_id"] for capture in self.captures]

    @property
    def blob_sizes(self) -> list[int]:
        return [capture["size_bytes"] for capture in self.captures if capture["sha256"]][:1]


def preview(store: Store, source: str) -> ForgetResult:
    """What `forget` would do. Raises EVIDENCE_NOT_FOUND."""
    with store.read():
        return _describe(store, _plan(store, source))


def forget(store: Store, source: str) -> ForgetResult:
    """Raises EVIDENCE_NOT_FOUND."""
    with store.locked():
        with store.write():
            plan = _plan(store, source)
            result = _describe(store, plan)
            listed = json.dumps(plan.capture_ids)
            store.db.execute(f"DELETE FROM outbox WHERE capture_id IN {_LISTED}", (listed,))
            store.db.execute("DELETE FROM kept_texts WHERE sha256 = ?", (plan.sha256,))
            result["removalId"] = entries.remove(store, "forget", plan.facts, plan.blob_sizes)
            if plan.sha256:
                search.erase_from_index(store, plan.sha256)
        entries.drop_uncited(store, filter(None, [plan.sha256]))
        result["compacted"] = erasure.compact(store)
    return result


def _plan(store: Store, source: str) -> _Plan:
    named = history.captures_of(store, source)
    if not named:
        raise history.not_found(source)
    sha256 = next(filter(None, (capture["sha256"] for capture in named)), None)
    own = store.db.execute("SELECT * FROM captures WHERE sha256 = ?", (sha256,)).fetchall() or named
    orphaned = _urls_of_no_other(store, own, sha256)
    failed = store.db.execute(
        f"SELECT * FROM captures WHERE sha256 IS NULL"
        f" AND (canonical_url IN {_LISTED} OR canonical_final_url IN {_LISTED})",
        (json.dumps(sorted(orphaned)),) * 2,
    )
    captures = list({row["capture_id"]: row for row in (*own, *failed)}.values())
    ids = [capture["capture_id"] for capture in captures]
    syncs = _ids(store, f"SELECT sync_id FROM sync_results WHERE capture_id IN {_LISTED}", ids)
    texts = _ids(
        store, f"SELECT extraction_id FROM extractions WHERE sha256 IN {_LISTED}", [sha256]
    )
    groups: dict[Kind, list[str]] = {
        "audit": _audits(store, captures, orphaned),
        "sync": syncs,
        "extraction": texts,
        "capture": ids,
    }
    return _Plan(sha256, captures, [(kind, each) for kind in groups for each in groups[kind]])


def _urls_of_no_other(store: Store, own: list[sqlite3.Row], sha256: str | None) -> set[str]:
    """The canonical URLs of these captures that no other artifact has."""
    others = store.db.execute(
        "SELECT capture_id, url, final_url FROM captures"
        " WHERE sha256 IS NOT NULL AND sha256 IS NOT ?",
        (sha256,),
    ).fetchall()
    return set(map(urls.canonical, _urls(store, own))).difference(
        map(urls.canonical, _urls(store, others))
    )


def _audits(store: Store, captures: list[sqlite3.Row], orphaned: set[str]) -> list[str]:
    """An entry commits to a whole audit, so one that quotes or cites the source goes whole."""
    evidence = {row[name] for row in captures for name in ("capture_id", "evidence_id")}
    citing = _ids(store, f"SELECT audit_id FROM audits WHERE capture_id IN {_LISTED}", evidence)
    citing += _ids(store, f"SELECT audit_id FROM findings WHERE evidence IN {_LISTED}", evidence)
    unresolved = store.db.execute(
        "SELECT audit_id, source FROM audits WHERE source IS NOT NULL AND capture_id IS NULL"
    )
    citing += [audit_id for audit_id, source in unresolved if urls.canonical(source) in orphaned]
    spellings = orphaned | {u for u in _urls(store, captures) if urls.canonical(u) in orphaned}
    citing += [fact_id for kind, fact_id in _mentions(store, spellings) if kind == "audit"]
    return sorted(set(citing))


def _urls(store: Store, captures: list[sqlite3.Row]) -> set[str]:
    """Where these captures began, where they ended, and each redirect between."""
    ids = [capture["capture_id"] for capture in captures]
    hops = _ids(store, f"SELECT url FROM redirects WHERE capture_id IN {_LISTED}", ids)
    return {*hops, *(row[name] for row in captures for name in ("url", "final_url") if row[name])}


def _ids(store: Store, query: str, values: Collection[str | None]) -> list[str]:
    return [row[0] for row in store.db.execute(query, (json.dumps(list(values)),))]


def _describe(store: Store, plan: _Plan) -> ForgetResult:
    held = _urls(store, plan.captures)
    audits = [fact_id for kind, fact_id in plan.facts if kind == "audit"]
    sent, perhaps_sent = _on_github(store, plan)
    return {
        "sha256": plan.sha256,
        **erasure.summary(plan.facts, plan.blob_sizes),
        "urls": sorted(held),
        "audits": audits,
        "exported": _exports(store, plan, audits),
        "sentToGitHub": sorted(sent),
        "perhapsSentToGitHub": sorted(perhaps_sent - sent),
        "stillMentionedIn": [
            {"kind": kind, "id": fact_id}
            for kind, fact_id in sorted(set(_mentions(store, held)).difference(plan.facts))
        ],
    }


def _on_github(store: Store, plan: _Plan) -> tuple[set[str], set[str]]:
    """The files that were sent, and those that an attempt whose reply was lost may have made."""

    def files_of(query: str) -> set[str]:
        ids = set(_ids(store, f"{query} capture_id IN {_LISTED}", plan.capture_ids))
        rows = [capture for capture in plan.captures if capture["capture_id"] in ids]
        return {*map(layout.record_path, rows), *map(layout.capture_path, rows)}

    return (
        files_of("SELECT capture_id FROM sync_results WHERE status = 'synced' AND"),
        files_of("SELECT capture_id FROM outbox WHERE"),
    )


def _exports(store: Store, plan: _Plan, audits: list[str]) -> list[Export]:
    """The reports, written since it was first retrieved, whose subject can take it in."""
    baselines = _ids(
        store, f"SELECT from_checkpoint FROM audits WHERE audit_id IN {_LISTED}", audits
    )
    subjects = ["all", "sources", plan.captures[0]["evidence_id"], *audits, *baselines]
    rows = store.db.execute(
        f"SELECT * FROM exports WHERE subject IN {_LISTED} AND exported_at >= ? ORDER BY seq",
        (json.dumps(subjects), min(capture["retrieved_at"] for capture in plan.captures)),
    )
    return [
        {
            "exportedAt": row["exported_at"],
            "subject": row["subject"],
            "format": row["format"],
            "path": row["path"],
        }
        for row in rows
    ]


def _mentions(store: Store, held: Collection[str]) -> Iterator[tuple[Kind, str]]:
    for url in held:
        # The start of a longer URL is not a mention, but a full stop may follow one.
        whole = re.compile(re.escape(url) + r"(?![.?]?[\w/%=&~-])")
        for kind, table, text in _MAY_MENTION:
            rows = store.db.execute(
                f"SELECT {FACTS[kind].key}, {text} FROM {table} WHERE instr({text}, ?)", (url,)
            )
            yield from ((kind, fact_id) for fact_id, found in rows if whole.search(found))
