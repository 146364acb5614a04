"""Put one batch of captures into the repository, writing each file at most once."""

import sqlite3
from collections.abc import Callable

from ledger.sync import faults, layout
from ledger.sync.faults import RemoteError
from ledger.sync.snapshot import Snapshot


def deliver(
    load: Callable[[], list[sqlite3.Row]], token: str, snapshot: Snapshot
) -> dict[str, RemoteError | None]:
    """Commit the files that `snapshot` lacks. Returns each capture's conflict, or None.

    A file that is there already and names the same SHA-256 is as good as ours, whoever wrote it.
    """
    wanted = [(capture, layout.files(capture, token)) for capture in load()]
    there = snapshot.find({path for _, files in wanted for path in files})
    # The hash that each path vouches for: on GitHub already, or by the end of this commit.
    stated: dict[str, str | None] = {}
    new: dict[str, str] = {}

    def agrees(path: str, text: str, sha256: str) -> bool:
        if path in there and path not in stated:
            ours = there[path].holds(text)
            stated[path] = sha256 if ours else layout.stated_sha256(snapshot.content(path))
        return stated.get(path, sha256) == sha256

    errors: dict[str, RemoteError | None] = {}
    for capture, files in wanted:
        if all(agrees(path, text, capture["sha256"]) for path, text in files.items()):
            new |= {path: text for path, text in files.items() if path not in stated}
            stated |= dict.fromkeys(files, capture["sha256"])
            errors[capture["capture_id"]] = None
        else:
            errors[capture["capture_id"]] = faults.record_conflict()
    if new:
        count = sum(layout.capture_path(capture) in new for capture, _ in wanted)
        snapshot.commit(new, f"Record {count:,} capture{'' if count == 1 else 's'}")
    return errors
