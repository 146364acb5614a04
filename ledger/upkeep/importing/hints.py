"""Tell people about old stores that they have yet to import."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from ledger.escaping import storable
from ledger.store.connection import Store
from ledger.upkeep.importing import stores
from ledger.upkeep.importing.stores import OldStore

_ANY_IMPORTED = {
    "murphy-mcp": "SELECT 1 FROM checkpoints"
    " WHERE checkpoint_id IN (SELECT value FROM json_each(?))",
    "evidence-mcp": "SELECT 1 FROM captures"
    " WHERE evidence_id IN (SELECT value FROM json_each(?)) AND origin = 'import'",
}


def old_stores(store: Store, folders: Iterable[str | os.PathLike[str]]) -> list[str]:
    """A sentence for each store, in `folders` or the ledger's own, of which nothing is imported."""
    found = [old for folder in folders for old in stores.inside(Path(os.path.realpath(folder)))]
    # Both products read EVIDENCE_ROOT, so a ledger may have been started in the old store itself.
    shared = OldStore("evidence-mcp", Path(os.path.realpath(store.root)))
    if stores.is_real_folder(shared.records):
        found.append(shared)
    return [
        _hint(old, "$EVIDENCE_ROOT" if old == shared else None)
        for old in dict.fromkeys(found)
        if _awaits_import(store, old)
    ]


def _awaits_import(store: Store, old: OldStore) -> bool:
    try:
        ids = [storable(name).removesuffix(".json") for name in old.record_names()]
    except OSError:
        return False
    imported = store.db.execute(_ANY_IMPORTED[old.server], (json.dumps(ids),)).fetchone()
    return bool(ids) and not imported


def _hint(old: OldStore, variable: str | None) -> str:
    """The ledger's own path is named by its variable, since errors may repeat a hint."""
    from ledger.system.desktop import shell_line

    argument = f'"{variable}"' if variable else shell_line([storable(str(old.path))])
    return (
        f"Records of {old.server} were found that are not in this ledger. "
        f"To add them, run: evidence-ledger import {argument}"
    )
