"""What the facts cite outside their own rows, and so what nothing cites."""

import re
from contextlib import suppress

from ledger.reports.bundle_format import cited_listings
from ledger.store.connection import Store

VERSION_IS_HELD = (
    "EXISTS (SELECT 1 FROM checkpoints c WHERE c.chain_id = file_versions.chain_id"
    " AND c.seq >= file_versions.valid_from AND c.seq < ifnull(file_versions.valid_to, 9e18))"
)
"""SQL: some checkpoint's manifest holds this row of `file_versions`."""


def is_sha256(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch("[0-9a-f]{64}", value) is not None


def blobs(store: Store) -> dict[str, str]:
    """What each blob that must exist is, by its SHA-256."""
    rows = store.db.execute(
        "SELECT sha256, 'kept text' FROM kept_texts UNION ALL"
        " SELECT sha256, 'artifact ' || evidence_id FROM captures WHERE sha256 IS NOT NULL"
    )
    return {sha256: what for sha256, what in rows if is_sha256(sha256)}


def stored_blobs(store: Store) -> set[str]:
    """The blobs on disk. Other programs' files among them, such as `.DS_Store`, are not ours."""
    return {name for name in store.blobs if is_sha256(name) and store.blobs.path(name).is_file()}


def git_listings(store: Store) -> set[str]:
    found: set[str] = set()
    for (git,) in store.db.execute("SELECT DISTINCT git FROM checkpoints"):
        # An altered checkpoint cites nothing; `verify` names it.
        with suppress(ValueError, TypeError):
            found.update(filter(is_sha256, cited_listings({"git": git})))
    return found
