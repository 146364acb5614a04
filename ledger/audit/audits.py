"""Store audits, and read them back."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ledger import clock
from ledger.errors import LedgerError, quoted
from ledger.escaping import storable
from ledger.log import entries
from ledger.runs.inputs import is_cache
from ledger.store.connection import Store
from ledger.workspace import checkpoints

if TYPE_CHECKING:
    import sqlite3

    from ledger.models.audits import Bucket, ClaimsResult

BUCKETS: tuple[Bucket, ...] = ("contradicted", "unreported", "unverifiable", "confirmed")

_COLUMNS = ("path", "claim", "reason", "kind", "evidence")


def record(
    store: Store,
    columns: Mapping[str, object],
    findings: Iterable[tuple[Bucket, Mapping[str, object]]],
) -> str:
    """Store an audit with its log entry, and return its id.

    `columns` are those of `audits`; lists and dictionaries among them are stored as JSON.
    """
    audit_id = clock.new_id("au")
    audit = {name: _cell(value) for name, value in columns.items()}
    rows = [
        {
            "audit_id": audit_id,
            "position": position,
            "bucket": bucket,
            **{name: _cell(finding.get(name)) for name in _COLUMNS},
            "detail": _cell({k: v for k, v in finding.items() if k not in _COLUMNS} or None),
        }
        for position, (bucket, finding) in enumerate(findings)
    ]
    with store.write():
        store.insert("audits", {"audit_id": audit_id, "audited_at": clock.now(), **audit})
        store.insert("findings", *rows)
        entries.append(store, "audit", audit_id)
    return audit_id


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return storable(value) if isinstance(value, str) else value


def find(store: Store, audit_id: str) -> sqlite3.Row:
    """An audit's own row. Raises AUDIT_NOT_FOUND."""
    row: sqlite3.Row | None = store.db.execute(
        "SELECT * FROM audits WHERE audit_id = ?", (storable(audit_id),)
    ).fetchone()
    if not row:
        raise LedgerError(
            "AUDIT_NOT_FOUND", f"There is no audit {quoted(audit_id)}. Run the check again."
        )
    return row


def findings_of(store: Store, audit_id: str) -> dict[Bucket, list[Any]]:
    """An audit's findings by bucket, as they were given to `record`."""
    buckets: dict[Bucket, list[Any]] = {bucket: [] for bucket in BUCKETS}
    rows = store.db.execute(
        "SELECT * FROM findings WHERE audit_id = ? ORDER BY position", (audit_id,)
    )
    for row in rows:
        finding = {name: row[name] for name in _COLUMNS if row[name] is not None}
        buckets[row["bucket"]].append(finding | json.loads(row["detail"] or "{}"))
    return buckets


def claims_result(store: Store, audit_id: str) -> ClaimsResult:
    """The answer of a `check_claims`, from the database alone."""
    with store.read():
        audit, found = find(store, audit_id), findings_of(store, audit_id)
        # An audit of quotes has no checkpoints, and is refused as CHECKPOINT_NOT_FOUND.
        before = checkpoints.get(store, audit["from_checkpoint"] or audit_id)
        after = checkpoints.get(store, audit["to_checkpoint"])
    covered = {path for of in found.values() for item in of for path in item.get("covered", ())}
    return {
        "auditId": audit_id,
        **checkpoints.span(before, after),
        "counts": {
            "contradicted": len(found["contradicted"]),
            "unreported": len(found["unreported"]),
            "unverifiable": len(found["unverifiable"]),
            "confirmed": len(found["confirmed"]),
            "coveredByPattern": len(covered),
        },
        "contradicted": found["contradicted"],
        "unreported": found["unreported"],
        "unverifiable": found["unverifiable"],
        "confirmed": found["confirmed"],
        "folders": json.loads(audit["folders"]),
        "git": json.loads(audit["git"]),
        "caveats": json.loads(audit["caveats"]),
    }


def disagrees(result: ClaimsResult) -> bool:
    """Whether the account is false or leaves out a change. Nobody owes one for a tool's cache."""
    return bool(result["contradicted"]) or any(
        "sensitive" in change or not is_cache(change["path"]) for change in result["unreported"]
    )
