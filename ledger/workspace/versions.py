"""Store a scan as the versions of files that end and begin with its checkpoint."""

from ledger.store.connection import Store
from ledger.workspace import manifest, names, stat_cache
from ledger.workspace.manifest import Entry
from ledger.workspace.scan import Scan

_ROWS_A_STATEMENT = 200


def write(store: Store, chain_id: int, seq: int, scan: Scan) -> None:
    """Inside a write: make the chain's open intervals equal `scan`, as of checkpoint `seq`."""
    touched = _touched_since(store, chain_id, scan.base)
    standing = (
        scan.began_from.folders | touched if scan.began_from else _open_folders(store, chain_id)
    )
    wanted = {
        **{folder: [] for folder in standing.difference(scan.folders)},
        **_overtaken(store, chain_id, scan, touched),
        **scan.fresh,
    }
    ended: list[str] = []
    begun: list[Entry] = []
    stale: list[str] = []
    for folder, found in wanted.items():
        held = scan.held.get((chain_id, folder))
        if held is None or folder in touched:
            held = manifest.open_entries(store, chain_id, folder)
        new = [entry for entry in found if held.get(entry.path) != entry]
        gone = held.keys() - {entry.path for entry in found}
        if new or gone:
            ended += [*gone, *(entry.path for entry in new if entry.path in held)]
            begun += new
            stale.append(folder)
    store.db.executemany(
        "UPDATE file_versions SET valid_to = :seq WHERE version_id = ("
        " SELECT version_id FROM file_versions WHERE path = :path AND chain_id = :chain"
        " AND +valid_to IS NULL ORDER BY valid_from DESC LIMIT 1)",
        ({"seq": seq, "chain": chain_id, "path": path} for path in ended),
    )
    _begin_versions(store, chain_id, seq, begun)
    stat_cache.drop(store, chain_id, stale)
    stat_cache.save(
        store,
        chain_id,
        {folder: (scan.folders[folder], stats) for folder, stats in scan.signatures.items()},
    )


def _begin_versions(store: Store, chain_id: int, seq: int, entries: list[Entry]) -> None:
    row = f"(?, ?, ?, ?{', ?' * len(Entry._fields)})"
    # A trigger gives each statement a journal of its own, so rows share statements.
    for start in range(0, len(entries), _ROWS_A_STATEMENT):
        batch = entries[start : start + _ROWS_A_STATEMENT]
        values: list[object] = []
        for entry in batch:
            values += (chain_id, seq, names.to_bytes(entry.path), entry.folder, *entry)
        store.db.execute(
            "INSERT INTO file_versions"
            f" (chain_id, valid_from, path_bytes, folder, {manifest.COLUMNS})"
            f" VALUES {', '.join([row] * len(batch))}",
            values,
        )


def _open_folders(store: Store, chain_id: int) -> set[str]:
    rows = store.db.execute(
        "SELECT DISTINCT folder FROM file_versions WHERE chain_id = ? AND valid_to IS NULL",
        (chain_id,),
    )
    return {row[0] for row in rows}


def _touched_since(store: Store, chain_id: int, base: int) -> set[str]:
    """The folders that faster scans have rewritten since the log had `base` entries."""
    rows = store.db.execute(
        "SELECT folder FROM file_versions WHERE chain_id = :chain AND valid_from >= :base UNION "
        "SELECT folder FROM file_versions WHERE chain_id = :chain AND valid_to >= :base",
        {"chain": chain_id, "base": base},
    )
    return {row[0] for row in rows}


def _overtaken(
    store: Store, chain_id: int, scan: Scan, touched: set[str]
) -> dict[str, list[Entry]]:
    """Those of the `touched` folders that this scan found unchanged.

    This scan saw them as they stood at its base, so that is what it must record.
    """
    folders: dict[str, list[Entry]] = {
        folder: [] for folder in touched if folder in scan.folders and folder not in scan.fresh
    }
    if folders:
        for entry in manifest.entries_at(store, chain_id, scan.base - 1):
            if entry.folder in folders:
                folders[entry.folder].append(entry)
    return folders
