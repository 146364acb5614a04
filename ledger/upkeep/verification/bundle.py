"""Verify a bundle where it lies, with no ledger. The steps are those of docs/formats.md."""

from __future__ import annotations

import hashlib
import json
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ledger.errors import LedgerError, quoted
from ledger.log import entries, facts, merkle
from ledger.log.facts import FACTS
from ledger.log.notes import Note, VerifierKey
from ledger.progress import Progress
from ledger.reports import bundle as layout
from ledger.upkeep.verification.anchors import SIGNER_UNCHECKED
from ledger.upkeep.verification.tally import Tally
from ledger.workspace.git.state import cited_listings

if TYPE_CHECKING:
    from ledger.models.upkeep import VerifyResult

# Members that are parsed are held in memory; all others are streamed.
_MAX_PARSED_BYTES = 256 << 20
_CHUNK_BYTES = 1 << 20
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def verify(
    path: str | os.PathLike[str], key: VerifierKey | None, progress: Progress
) -> VerifyResult:
    """Raises INVALID_FILE if there is no file to read. A broken one is a problem in the result."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        raise LedgerError(
            "INVALID_FILE",
            f"{quoted(os.fspath(path))} is not a file that can be read. Pass the zip that "
            "`report --format bundle` wrote; to verify a ledger's folder, set EVIDENCE_ROOT to it.",
        )
    tally = Tally()
    try:
        archive = zipfile.ZipFile(path)
    except _BROKEN_ZIP:
        tally.add("BUNDLE_DAMAGED", "the bundle", "It is not a zip, or it was cut short.")
    else:
        with archive, tally.surviving("the bundle", "BUNDLE_DAMAGED"):
            _Bundle(archive, tally, progress).check(key)
    if not key:
        tally.caveats.append(f"{SIGNER_UNCHECKED} Anyone can make a bundle that passes without it.")
    return tally.result()


class _Bundle:
    def __init__(self, archive: zipfile.ZipFile, tally: Tally, progress: Progress) -> None:
        self._archive, self._tally, self._progress = archive, tally, progress
        self._sums: dict[str, str] = {}
        self._reached = {layout.REPORT, layout.HEAD, layout.KEY}

    def check(self, trusted: VerifierKey | None) -> None:
        """Each step reads only what the one before has vouched for."""
        names = Counter(info.orig_filename for info in self._archive.infolist())
        for name in sorted({*self._reached, layout.SUMS, layout.SEAL} - names.keys()):
            self._tally.add("MEMBER_MISSING", name, "Every bundle has this member.")
        head = None if self._tally.problems else self._check_seal(trusted)
        if head and self._check_members(names):
            self._check_entries(head)
            self._tally.heads.append(
                {
                    "source": "bundle",
                    "origin": head.origin,
                    "size": head.size,
                    "signerChecked": bool(trusted),
                }
            )

    def _check_seal(self, trusted: VerifierKey | None) -> Note | None:
        key = trusted
        if not key:
            with self._tally.surviving(layout.KEY, "MEMBER_CHANGED"):
                key = VerifierKey.parse(self._read(layout.KEY).decode().removesuffix("\n"))
        head = key and self._signed(layout.HEAD, key)
        seal = key and self._signed(layout.SEAL, key)
        if not head or not seal:
            return None
        with self._tally.surviving(layout.SUMS, "MEMBER_CHANGED"):
            sums = self._read(layout.SUMS)
            if seal.text == f"{head.text}{layout.seal_line(hashlib.sha256(sums).hexdigest())}\n":
                self._sums = {line[66:]: line[:64] for line in sums.decode().splitlines()}
                return head
            self._tally.add("MEMBER_CHANGED", layout.SUMS, "The seal is not of it and this head.")
        return None

    def _signed(self, name: str, key: VerifierKey) -> Note | None:
        with self._tally.surviving(name, "MEMBER_CHANGED"):
            note = Note.parse(self._read(name).decode())
            # Nothing covers the seal's own bytes, so a second signature would go unnoticed.
            if key.signed(note) and note.origin == key.name and len(note.signatures) == 1:
                return note
            self._tally.add(
                "SIGNATURE_INVALID", name, f"It was altered, or {key.name} did not sign it."
            )
        return None

    def _check_members(self, names: Counter[str]) -> bool:
        for name, count in names.items():
            is_sealed = name in self._sums or name in (layout.SUMS, layout.SEAL)
            if count > 1 or not is_sealed:
                self._tally.add("MEMBER_ADDED", name, "The seal does not cover it.")
        for done, (name, sha256) in enumerate(self._sums.items()):
            self._progress("Checking members", done, len(self._sums))
            if name not in names:
                self._tally.add("MEMBER_MISSING", name, "The seal lists it.")
                continue
            with self._tally.surviving(name, "MEMBER_CHANGED"):
                digest = hashlib.sha256()
                for chunk in self._chunks(name):
                    digest.update(chunk)
                if digest.hexdigest() != sha256:
                    self._tally.add("MEMBER_CHANGED", name, "It is not what was sealed.")
        return not self._tally.problems

    def _check_entries(self, head: Note) -> None:
        for name in self._sums:
            if match := re.fullmatch(r"entries/(0|[1-9][0-9]{0,18})/entry\.json", name):
                self._progress("Checking proofs", self._tally.checked["entries"], None)
                self._tally.checked["entries"] += 1
                self._reached.add(name)
                with self._tally.surviving(name, "ENTRY_CHANGED"):
                    self._check_entry(int(match[1]), head)
        for name in sorted(self._sums.keys() - self._reached):
            self._tally.add("MEMBER_ADDED", name, "No entry cites it.")
        self._tally.checked["blobs"] = sum(name.startswith("blobs/") for name in self._sums)

    def _check_entry(self, position: int, head: Note) -> None:
        name = layout.entry_name(position)
        entry = json.loads(self._read(name))
        leaf, salt = json.loads(entry["leaf"]), bytes.fromhex(entry["salt"])
        digest, proof = merkle.leaf_hash(entry["leaf"].encode()), map(bytes.fromhex, entry["proof"])
        if not merkle.is_included(digest, position, head.size, list(proof), head.root):
            self._tally.add("ENTRY_CHANGED", name, "Its proof does not lead to the signed head.")
        fact, found = FACTS[leaf["kind"]], {}
        for table in fact.tables:
            self._reached.add(rows := layout.rows_name(position, table))
            found[table] = facts.commitment(salt, table, self._chunks(rows))
        if entry["leaf"] != entries.leaf_of(leaf["kind"], leaf["time"], found):
            self._tally.add("FACT_CHANGED", name, "Its rows are not those that it commits to.")
        elif leaf["kind"] in ("capture", "run", "checkpoint"):
            row = json.loads(self._read(layout.rows_name(position, fact.table)))
            self._check_citations(row)

    def _check_citations(self, row: dict[str, Any]) -> None:
        if "sha256" in row:
            self._cite("blobs", row["sha256"])
        if f"blobs/{row.get('output_sha256')}" in self._sums:
            self._cite("blobs", row["output_sha256"])
        if "manifest_sha256" in row:
            for sha256 in cited_listings(row["git"]):
                self._cite("listings", sha256)
            if self._cite("manifests", row["manifest_sha256"]):
                digests = self._read(f"manifests/{row['manifest_sha256']}")
                for start in range(0, len(digests), merkle.HASH_BYTES):
                    self._cite("folders", digests[start : start + merkle.HASH_BYTES].hex())

    def _cite(self, folder: str, sha256: str) -> bool:
        """Say whether the member is sound and this is the first time that it is cited."""
        if (name := f"{folder}/{sha256}") in self._reached:
            return False
        self._reached.add(name)
        if name not in self._sums:
            self._tally.add("MEMBER_MISSING", name, "An entry cites it.")
        elif self._sums[name] != sha256:
            self._tally.add("MEMBER_CHANGED", name, "It is not what an entry cites.")
        return self._sums.get(name) == sha256

    def _read(self, name: str) -> bytes:
        if self._archive.getinfo(name).file_size > _MAX_PARSED_BYTES:
            raise ValueError("too large to parse")
        return b"".join(self._chunks(name))

    def _chunks(self, name: str) -> Iterator[bytes]:
        """Raises ValueError for a member that cannot be unpacked."""
        info = self._archive.getinfo(name)
        # `zipfile` bounds how much it unpacks at once for these two methods only.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("unsupported compression")
        try:
            with self._archive.open(info) as member:
                while chunk := member.read(_CHUNK_BYTES):
                    yield chunk
        except _BROKEN_ZIP as error:
            raise ValueError("broken member") from error
