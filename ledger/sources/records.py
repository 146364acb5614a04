"""Write captures."""

from collections.abc import Iterable, Mapping
from typing import Any

from ledger import clock
from ledger.errors import LedgerError
from ledger.log import entries
from ledger.sources import index, urls
from ledger.store.connection import Store


def evidence_id_of(sha256: str) -> str:
    return f"ev_{sha256[:16]}"


def insert_capture(
    store: Store, row: Mapping[str, Any], redirects: Iterable[Mapping[str, object]] = ()
) -> str:
    """Inside a write: store a capture with its hops, log it and index it. Returns its id.

    `row` holds columns of `captures`; the ids and the canonical URLs are filled in. `redirects`
    hold those of their own table, apart from `capture_id` and `position`.

    Raises:
        LedgerError: STORAGE_ERROR if other bytes already have the evidence id.
    """
    sha256, final_url = row.get("sha256"), row.get("final_url")
    capture_id: str = row.get("capture_id") or clock.new_id("cap")
    if sha256:
        _require_own_id(store, sha256)
    derived = {
        "capture_id": capture_id,
        "evidence_id": sha256 and evidence_id_of(sha256),
        "canonical_url": urls.canonical(row["url"]),
        "canonical_final_url": final_url and urls.canonical(final_url),
    }
    store.insert("captures", {"note": "", **row, **derived})
    store.insert(
        "redirects",
        *({"capture_id": capture_id, "position": i, **hop} for i, hop in enumerate(redirects)),
    )
    entries.append(store, "capture", capture_id)
    if sha256:
        index.refresh(store, sha256)
    return capture_id


def _require_own_id(store: Store, sha256: str) -> None:
    taken = store.db.execute(
        "SELECT 1 FROM captures WHERE evidence_id = ? AND sha256 <> ?",
        (evidence_id_of(sha256), sha256),
    ).fetchone()
    if taken:
        raise LedgerError(
            "STORAGE_ERROR",
            f"Other bytes already have the id {evidence_id_of(sha256)}, and were kept. "
            "Archive this source under another EVIDENCE_ROOT.",
        )
