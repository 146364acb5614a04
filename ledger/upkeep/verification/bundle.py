"""Verify a bundle where it lies, with no ledger: what its own `verify.py` does, and its stamps."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, cast

from ledger.errors import LedgerError, quoted
from ledger.log import notes
from ledger.log.bundle_verifier import Verification
from ledger.log.notes import VerifierKey
from ledger.progress import Progress
from ledger.upkeep.verification import times
from ledger.upkeep.verification.anchors import SIGNER_UNCHECKED
from ledger.upkeep.verification.tally import Tally

if TYPE_CHECKING:
    from ledger.models.upkeep import ProblemCode, VerifyResult


def verify(
    path: str | os.PathLike[str], key: VerifierKey | None, trust: times.Trust, progress: Progress
) -> VerifyResult:
    """Raises INVALID_FILE if there is nothing to read. A broken bundle is a problem instead."""
    is_unpacked = any(os.path.isfile(os.path.join(path, name)) for name in ("seal", "SHA256SUMS"))
    if not (is_unpacked or (os.path.isfile(path) and os.access(path, os.R_OK))):
        raise LedgerError(
            "INVALID_FILE",
            f"{quoted(os.fspath(path))} is not a bundle that can be read. Pass the zip that "
            "`report --format bundle` wrote, or the folder with its README.txt; to verify a "
            "ledger's folder, set EVIDENCE_ROOT to it.",
        )
    found, tally = Verification(progress, notes.is_signature), Tally()
    found.check(os.fspath(path), key and str(key))
    for code, subject, reason in found.problems:
        tally.add(cast("ProblemCode", code), subject, reason)
    tally.checked["entries"], tally.checked["blobs"] = found.entries, found.contents
    tally.heads.append(
        {"source": "bundle", "origin": found.origin, "size": found.size, "signerChecked": bool(key)}
    )
    if not key:
        tally.caveats.append(f"{SIGNER_UNCHECKED} Anyone can make a bundle that passes without it.")
    if not tally.problems:
        stamps = [times.Proof(name, *stamp) for name, stamp in found.stamps.items()]
        times.check(tally, stamps, trust, unstamped=found.entries - sum(s.entries for s in stamps))
    tally.caveats += found.caveats
    return tally.result()
