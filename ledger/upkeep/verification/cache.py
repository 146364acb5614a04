"""The stat cache against the workspaces: a scan that trusts it must equal one that does not."""

import os
from collections.abc import Iterable

from ledger.progress import Progress
from ledger.store.connection import Store
from ledger.upkeep.verification.tally import Tally
from ledger.workspace import manifest, names, stat_cache
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.manifest import Entry
from ledger.workspace.reader import nearest_status
from ledger.workspace.roots import Access
from ledger.workspace.scan import Scan, scan

_REMEDY = "Run `evidence-ledger check --rehash` there."


def check(
    store: Store,
    tally: Tally,
    chains: Iterable[Checkpoint],
    access: Access,
    progress: Progress,
) -> None:
    """`chains` holds one sound checkpoint of each chain, which gives its root and its scope."""
    skipped = set()
    for chain in chains:
        with tally.surviving(f"the stat cache of {chain.root}", "CACHE_MISLEADS"):
            cache = stat_cache.load(store, chain.chain_id)
            if not cache or not os.path.isdir(names.to_system(chain.root)):
                continue
            if not access.may_scan(chain.root):
                skipped.add(chain.root)
            elif all(map(_stays_inside, cache.values())):
                _compare(store, tally, chain, progress)
            else:
                reason = f"It lists a folder that cannot exist. {_REMEDY}"
                tally.add("CACHE_MISLEADS", f"the stat cache of {chain.root}", reason)
    if skipped:
        tally.caveats.append(
            f"Workspaces that were not read, so that their stat cache is unchecked: {len(skipped)}."
        )


def _stays_inside(listing: stat_cache.Listing) -> bool:
    subfolders = stat_cache.split(listing.subfolders)
    return not any(name in (b"", b".", b"..") or b"/" in name for name in subfolders)


def _compare(store: Store, tally: Tally, chain: Checkpoint, progress: Progress) -> None:
    tally.checked["workspaces"] += 1
    suspects = _disagreements(store, chain, progress)
    if not suspects:
        return
    # An edit between the two scans also makes them differ. It is ruled out for a path that
    # differs in a second round too, and whose times stood still throughout that round.
    times = {path: _change_times(chain.root, path) for path in suspects}
    for path in sorted(suspects & _disagreements(store, chain, progress)):
        if times[path] == _change_times(chain.root, path):
            reason = f"The stat cache makes a scan see it otherwise than it is. {_REMEDY}"
            tally.add("CACHE_MISLEADS", names.join(chain.root, path), reason)


def _disagreements(store: Store, chain: Checkpoint, progress: Progress) -> set[str]:
    paths = set()
    with store.read():
        cached = scan(store, chain.root, chain.scope, chain.chain_id, progress)
        full = scan(store, chain.root, chain.scope, None, progress)
        for folder in cached.folders.keys() | full.folders.keys():
            truth = set(full.fresh.get(folder, ()))
            differing = {entry.path for entry in truth ^ _entries(store, chain, cached, folder)}
            if not differing and _summary(cached, folder) != _summary(full, folder):
                differing = {folder}
            paths |= differing
    # What this caller cannot read, whoever filled the cache perhaps could.
    unread = {
        entry.path
        for entries in full.fresh.values()
        for entry in entries
        if entry.unseen in ("unreadable", "unstable")
    }
    return {path for path in paths if unread.isdisjoint((path, *names.parents(path)))}


def _entries(store: Store, chain: Checkpoint, seen: Scan, folder: str) -> set[Entry]:
    if folder in seen.fresh or folder not in seen.folders:
        return set(seen.fresh.get(folder, ()))
    return set(manifest.open_entries(store, chain.chain_id, folder).values())


def _summary(seen: Scan, folder: str) -> object:
    """What a checkpoint takes from a folder's listing without looking at its entries."""
    listing = seen.folders.get(folder)
    return listing and (listing.file_count, listing.state_digest, listing.manifest_digest)


def _change_times(root: str, path: str) -> tuple[int, int] | None:
    status = nearest_status(root, path)
    return (status.st_ino, status.st_ctime_ns) if status else None
