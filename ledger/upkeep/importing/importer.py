"""Import an old store, one record to a transaction, so that a stopped import can be run again."""

from ledger.escaping import storable
from ledger.models.upkeep import ImportedStore
from ledger.progress import Progress
from ledger.store.connection import Store
from ledger.upkeep.importing import evidence, murphy
from ledger.upkeep.importing.records import UnusableError
from ledger.upkeep.importing.stores import OldStore


def add(store: Store, old: OldStore, progress: Progress) -> ImportedStore:
    result: ImportedStore = {
        "path": storable(str(old.path)),
        "server": old.server,
        "imported": [],
        "alreadyImported": [],
        "skipped": [],
    }
    names = old.record_names()
    for done, name in enumerate(names):
        progress("Importing", done, len(names))
        try:
            if old.server == "murphy-mcp":
                record_id, is_new = murphy.add(store, old, name)
            else:
                record_id, is_new = evidence.add(store, old, name, progress)
        except UnusableError as error:
            result["skipped"].append({"record": storable(name), "reason": storable(str(error))})
        else:
            result["imported" if is_new else "alreadyImported"].append(record_id)
    return result
