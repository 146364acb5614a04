"""Write a report as one zip that a stranger can verify offline. docs/formats.md specifies it."""

import hashlib
import io
import json
import sqlite3
import stat
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, BinaryIO

from ledger.log import entries, facts, heads
from ledger.log.facts import FACTS, Kind
from ledger.progress import Progress
from ledger.reports import subject as subjects
from ledger.reports.subject import Subject
from ledger.store.connection import Store
from ledger.workspace import checkpoints, manifest
from ledger.workspace.git.state import cited_listings
from ledger.workspace.integrity import Replay

REPORT = "report.html"
HEAD = "head"
KEY = "key"
SUMS = "SHA256SUMS"
SEAL = "seal"


def entry_name(position: int) -> str:
    return f"entries/{position}/entry.json"


def rows_name(position: int, table: str) -> str:
    return f"entries/{position}/{table}.jsonl"


def seal_line(sums_sha256: str) -> str:
    """The extension line by which the seal's signature covers every member."""
    return f"bundle v1 {sums_sha256}"


_CHUNK_BYTES = 1 << 20


def write(
    store: Store,
    subject: Subject,
    file: BinaryIO,
    *,
    readable: Callable[[BinaryIO], None],
    with_contents: Callable[[str], bool],
    progress: Progress,
) -> None:
    """Write the bundle of `subject` to `file`, which need not be seekable.

    Args:
        readable: Writes the HTML report.
        with_contents: Whether this caller may have the command output of a workspace.

    Raises:
        LedgerError: LEDGER_TAMPERED, so that nothing altered is ever signed; or KEY_DAMAGED.
    """
    with store.read(), zipfile.ZipFile(file, "w") as archive:
        members = _Members(archive)
        with members.open(REPORT) as report:
            readable(report)
        evidence = _Evidence(store, members, with_contents)
        cited = list(subjects.facts(store, subject))
        for done, (kind, fact_id) in enumerate(cited):
            progress("Bundling records", done, len(cited))
            evidence.add(kind, fact_id)
        members.add(HEAD, [heads.signed_head(store).encode()])
        members.add(KEY, [f"{heads.verifier_key(store)}\n".encode()])
        sums = members.add(SUMS, members.sums())
        members.add(SEAL, [heads.signed_head(store, seal_line(sums)).encode()])


class _Hashing(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.digest = hashlib.sha256()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.digest.update(data)
        return self._file.write(data)


class _Members:
    """A zip that remembers the SHA-256 of each member."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._digests: dict[str, str] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._digests

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        info = zipfile.ZipInfo(name, time.localtime()[:6])
        info.compress_type = zipfile.ZIP_DEFLATED
        info.external_attr = (stat.S_IFREG | 0o644) << 16
        # Members are streamed, so any of them may turn out to pass 2 GiB.
        with self._archive.open(info, "w", force_zip64=True) as member:
            hashing = _Hashing(member)
            with io.BufferedWriter(hashing) as buffered:
                yield buffered
        self._digests[name] = hashing.digest.hexdigest()

    def add(self, name: str, chunks: Iterable[bytes]) -> str:
        """Write a member, and return its SHA-256."""
        with self.open(name) as member:
            member.writelines(chunks)
        return self._digests[name]

    def sums(self) -> list[bytes]:
        return [f"{digest}  {name}\n".encode() for name, digest in sorted(self._digests.items())]


class _Evidence:
    """Adds facts with their proofs, and once each whatever they cite by hash."""

    def __init__(
        self, store: Store, members: _Members, with_contents: Callable[[str], bool]
    ) -> None:
        self._store, self._members, self._with_contents = store, members, with_contents
        self._size = entries.count(store)
        self._replays: dict[int, Replay] = {}

    def add(self, kind: Kind, fact_id: str) -> None:
        db, fact = self._store.db, FACTS[kind]
        position, leaf, salt = entries.require_intact(self._store, kind, fact_id)
        proof = heads.inclusion_proof(self._store, position, self._size)
        entry = {"leaf": leaf, "salt": salt.hex(), "proof": [node.hex() for node in proof]}
        self._members.add(entry_name(position), [json.dumps(entry, indent=2).encode()])
        for table in fact.tables:
            rows = facts.lines(db, kind, table, fact_id)
            self._members.add(rows_name(position, table), rows)
        row = db.execute(f"SELECT * FROM {fact.table} WHERE {fact.key} = ?", (fact_id,)).fetchone()
        if kind == "capture" and row["sha256"]:
            self._add_blob(row["sha256"], f"The artifact {row['evidence_id']}")
        elif kind == "run" and self._with_contents(row["root"]) and self._is_kept(row):
            self._add_blob(row["output_sha256"], f"The output of the run {fact_id}")
        elif kind == "checkpoint":
            self._add_state(row)

    def _is_kept(self, run: sqlite3.Row) -> bool:
        query = "SELECT 1 FROM kept_texts WHERE sha256 = ?"
        return bool(self._store.db.execute(query, (run["output_sha256"],)).fetchone())

    def _add_blob(self, sha256: str, what: str) -> None:
        if (name := f"blobs/{sha256}") in self._members:
            return
        try:
            with self._store.blobs.path(sha256).open("rb") as blob:
                found = self._members.add(name, iter(partial(blob.read, _CHUNK_BYTES), b""))
        except FileNotFoundError:
            found = None
        if found != sha256:
            raise entries.tampered(what)

    def _add_state(self, row: sqlite3.Row) -> None:
        checkpoint = checkpoints.get(self._store, row["checkpoint_id"])
        for sha256 in cited_listings(row["git"]):
            (listing,) = self._store.db.execute(
                "SELECT listing FROM git_listings WHERE sha256 = ?", (sha256,)
            ).fetchone()
            self._add_hashed("listings", listing.encode())
        if f"manifests/{checkpoint.manifest_sha256}" not in self._members:
            replay = self._replays.setdefault(checkpoint.chain_id, Replay(self._store))
            folders = manifest.by_folder(replay.manifest_at(checkpoint).values())
            digests = [
                self._add_hashed(
                    "folders", manifest.folder_bytes(folder, manifest.records_of(folders[folder]))
                )
                for folder in sorted(folders)
            ]
            self._add_hashed("manifests", b"".join(digests))

    def _add_hashed(self, folder: str, data: bytes) -> bytes:
        digest = hashlib.sha256(data).digest()
        if (name := f"{folder}/{digest.hex()}") not in self._members:
            self._members.add(name, [data])
        return digest
