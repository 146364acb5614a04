"""The ledger against heads that were kept elsewhere: the only check that a rewrite cannot pass."""

import re
from typing import Literal

from ledger.errors import LedgerError
from ledger.log import entries, heads, notes
from ledger.log.notes import Note, VerifierKey
from ledger.progress import Progress
from ledger.settings import Settings
from ledger.store.connection import Store
from ledger.upkeep.verification.tally import Tally

SIGNER_UNCHECKED = "The signer is unchecked: pass --key with the verifier key that you trust."


def read_key(text: str) -> VerifierKey:
    """Raises INVALID_KEY."""
    try:
        return VerifierKey.parse(text.strip().strip("\"'"))
    except ValueError:
        raise LedgerError(
            "INVALID_KEY",
            "That is not a verifier key. Pass what `evidence-ledger head --key` printed, or a "
            "file that holds it.",
        ) from None


def read_head(text: str) -> Note:
    """A head as it comes back from an editor, a mail or a console's redirection.

    Raises:
        LedgerError: INVALID_HEAD.
    """
    *checkpoint, signature = [line.strip() for line in text.splitlines() if line.strip()] or [""]
    # A legacy code page turns the dash into other characters. The signature does not cover it.
    signatures = [re.sub(r"^\S+ ", "— ", signature)]
    while checkpoint and checkpoint[-1].startswith("— "):
        signatures.append(checkpoint.pop())
    try:
        return Note.parse("\n".join([*checkpoint, "", *signatures, ""]))
    except ValueError:
        raise LedgerError(
            "INVALID_HEAD",
            "That is not a signed head. Pass a file with all that `evidence-ledger head` printed.",
        ) from None


def own_key(store: Store, tally: Tally) -> VerifierKey | None:
    """Verifying never makes a key: a new one would only hide that the old one is gone."""
    try:
        private = heads.existing_key(store)
    except LedgerError as error:
        tally.add("KEY_DAMAGED", heads.KEY_FILE, error.message)
        return None
    return notes.verifier_of(private) if private else None


def check_head(
    store: Store,
    tally: Tally,
    source: Literal["saved", "remote"],
    head: Note,
    key: VerifierKey | None,
) -> None:
    subject = f"the {source} head"
    if not key:
        tally.caveats.append(f"This ledger has no key. {SIGNER_UNCHECKED}")
    elif not key.signed(head) or key.name != head.origin:
        reason = (
            f"{key.name} did not sign it. It was altered, it is another ledger's, or the key was "
            "replaced."
        )
        tally.add("SIGNATURE_INVALID", subject, reason)
    if heads.extends(store, head):
        tally.heads.append(
            {"source": source, "origin": head.origin, "size": head.size, "signerChecked": bool(key)}
        )
    elif head.size > (size := entries.count(store)):
        reason = f"It has {head.size:,} entries and the ledger has {size:,}: entries were lost."
        tally.add("HEAD_NOT_EXTENDED", subject, reason)
    else:
        reason = f"The ledger's first {head.size:,} entries are not the ones that it signs."
        tally.add("HEAD_NOT_EXTENDED", subject, reason)


def fetch_remote(
    settings: Settings, tally: Tally, key: VerifierKey | None, progress: Progress
) -> Note | None:
    """Raises the REMOTE_ errors of `sync`, as a head that cannot be fetched proves nothing."""
    from ledger.sync import state
    from ledger.sync.heads import fetch_newest

    state.require_settings(settings)
    text = fetch_newest(settings, key.name, progress) if key else None
    if text is None:
        reason = (
            "None is published under this ledger's key. Run `evidence-ledger sync` if it never "
            "was; otherwise the key was replaced, so pass the earlier one with --key."
        )
        tally.add("HEAD_MISSING", "the remote head", reason)
        return None
    try:
        return Note.parse(text)
    except ValueError:
        tally.add("SIGNATURE_INVALID", "the remote head", "It is not a signed head.")
        return None
