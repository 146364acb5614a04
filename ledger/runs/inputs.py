"""Which files are a run's inputs, and whether they are still what the run saw."""

from functools import lru_cache
from itertools import chain

from ledger.store.connection import Store
from ledger.workspace import diff, integrity, manifest, names
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.generated import is_named_like_a_cache
from ledger.workspace.git.command import Git, GitError
from ledger.workspace.git.locate import locate
from ledger.workspace.manifest import Entry


def is_cache(path: str, *holders: Checkpoint) -> bool:
    """Whether a tool keeps it for itself. Given checkpoints that hold it: unless git tracks it."""
    return is_named_like_a_cache(path) and not any(_is_tracked(path, holder) for holder in holders)


def is_input(path: str, *holders: Checkpoint) -> bool:
    """Whether a path counts, given the checkpoints that hold it."""
    if is_cache(path, *holders):
        return False
    return _is_settings(path) or not all(holder.git.ignores(path) for holder in holders)


def _is_tracked(path: str, holder: Checkpoint) -> bool:
    if not holder.git.available or holder.git.ignores(path) or path.startswith(".git/"):
        return False
    return path in _tracked_like_caches(holder.root, holder.git.head, holder.git.status)


@lru_cache(maxsize=16)
def _tracked_like_caches(root: str, head: str, status: tuple[str, ...]) -> frozenset[str]:
    """The files that are named like caches, in git's index or in the commit `head`.

    `status` is only a part of the key under which the answer is remembered.
    """
    folder = names.to_system(root)
    if not (repository := locate(folder)):
        return frozenset()
    also = [f"--with-tree={head}"] if head else []
    try:
        with Git(repository.top) as git:
            listing = git.run("-C", folder, "ls-files", "-z", *also)
    except GitError:
        return frozenset()
    return frozenset(filter(is_named_like_a_cache, map(names.to_text, listing.split(b"\0"))))


def changed(store: Store, then: Checkpoint, now: Checkpoint) -> list[str]:
    """The inputs that differ between two checkpoints of one chain, or that may."""
    if then.checkpoint_id == now.checkpoint_id:
        return []
    rows = store.db.execute(
        "SELECT path, kind FROM checkpoint_comparisons"
        " WHERE from_checkpoint = ? AND to_checkpoint = ? AND kind IS NOT NULL ORDER BY path",
        (then.checkpoint_id, now.checkpoint_id),
    )
    holders = {"added": (now,), "deleted": (then,)}
    return [
        path
        for path, kind in rows.fetchall()
        if is_input(path, *holders.get(kind, (then, now)))
        and (kind not in holders or not _is_folder(store, holders[kind][0], path))
    ]


def unseen(store: Store, *ends: Checkpoint) -> list[str]:
    """The inputs that could have changed without leaving a trace in the record."""
    return [
        entry.path or "."
        for entry in diff.unseen_places(store, *ends)
        if not _is_vouched_for(entry) and is_input(entry.path, *ends)
    ]


def files(store: Store, now: Checkpoint) -> tuple[str, ...]:
    """Every input that is a file."""
    return store.once((files, now.checkpoint_id), lambda: _files(store, now))


def _files(store: Store, now: Checkpoint) -> tuple[str, ...]:
    bunches = tuple(integrity.manifest_at(store, now).counted_paths())
    plain, like_caches = _sorted_apart(bunches, now.git.ignored)
    tracked = [path for path in like_caches if is_input(path, now)]
    return tuple(sorted([*plain, *tracked])) if tracked else plain


@lru_cache(maxsize=2)
def _sorted_apart(
    bunches: tuple[tuple[str, ...], ...], ignored: frozenset[str]
) -> tuple[tuple[str, ...], list[str]]:
    """The paths that are inputs by their names, and those that are if git tracks them."""
    plain: list[str] = []
    like_caches: list[str] = []
    for path in chain.from_iterable(bunches):
        if _is_settings(path) or not names.is_within_any(path, ignored):
            (like_caches if is_named_like_a_cache(path) else plain).append(path)
    return tuple(sorted(plain)), like_caches


def _is_settings(path: str) -> bool:
    return path.rpartition("/")[2].startswith(".env")


def _is_folder(store: Store, holder: Checkpoint, path: str) -> bool:
    entry = manifest.entry_at(store, holder.chain_id, holder.seq, path)
    return entry is not None and entry.type == "directory"


def _is_vouched_for(entry: Entry) -> bool:
    # A write to an unread file moves its stamp, and then the comparison reports it.
    return bool(entry.stamp) and entry.unseen != "unstable"
