"""Every blob against its name."""

from ledger.progress import Progress
from ledger.store.blobs import BlobState
from ledger.store.connection import Store
from ledger.upkeep import cited
from ledger.upkeep.verification.tally import Tally


def check(store: Store, tally: Tally, progress: Progress) -> None:
    """Call outside a transaction: a blob may be removed, lawfully, while the others are hashed."""
    wanted, stored = cited.blobs(store), cited.stored_blobs(store)
    names = sorted(stored | wanted.keys())
    missing = []
    for done, sha256 in enumerate(names):
        progress("Checking blobs", done, len(names))
        state = _state(store, sha256)
        tally.checked["blobs"] += state != "missing"
        if state == "missing":
            missing.append(sha256)
        elif state == "damaged":
            reason = f"Its bytes cannot be read, or are not those of the {_what(wanted, sha256)}."
            tally.add("BLOB_CHANGED", f"blob {sha256}", reason)
    wanted = cited.blobs(store)
    for sha256 in missing:
        if sha256 in wanted and not store.blobs.path(sha256).is_file():
            tally.add("BLOB_MISSING", f"blob {sha256}", f"The {wanted[sha256]} is gone.")
    if leftovers := len(stored - wanted.keys() - set(missing)):
        tally.caveats.append(
            f"Blobs that no record cites: {leftovers:,}. An interrupted write or removal leaves "
            "these, and any `prune` clears them."
        )


def _what(wanted: dict[str, str], sha256: str) -> str:
    return wanted.get(sha256, "content that it is named after")


def _state(store: Store, sha256: str) -> BlobState:
    try:
        # Opening a FIFO would wait for ever.
        return store.blobs.state(sha256) if store.blobs.path(sha256).is_file() else "missing"
    except OSError:
        return "damaged"
