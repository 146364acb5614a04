"""The ledger's private key: one file beside the database, which only its owner can read."""

import os

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ledger.errors import LedgerError
from ledger.store.connection import Store
from ledger.system.durability import flush

FILE = "signing.key"


def existing(store: Store) -> Ed25519PrivateKey | None:
    """The key, or None if none was made yet. Raises KEY_DAMAGED."""
    try:
        key = serialization.load_pem_private_key((store.root / FILE).read_bytes(), password=None)
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, UnsupportedAlgorithm) as error:
        raise _damaged() from error
    if not isinstance(key, Ed25519PrivateKey):
        raise _damaged()
    return key


def ensure(store: Store) -> Ed25519PrivateKey:
    """The key, made on first use. Raises KEY_DAMAGED."""
    if key := existing(store):
        return key
    with store.locked():
        return existing(store) or _create(store)


def _create(store: Store) -> Ed25519PrivateKey:
    key = Ed25519PrivateKey.generate()
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    with store.staging() as stage:
        stage.folder.mkdir()
        draft = stage.folder / FILE
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(pem)
        flush([draft])
        draft.replace(store.root / FILE)
    flush([store.root])
    return key


def _damaged() -> LedgerError:
    return LedgerError(
        "KEY_DAMAGED",
        f"The ledger's {FILE} is not an Ed25519 private key. Restore it from a backup, or "
        "delete it to sign with a new key from now on.",
    )
