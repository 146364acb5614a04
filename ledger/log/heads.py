"""Sign the head of the log, and prove things against it.

A signed head is a public promise, so ask for one outside a write, whose entries may yet roll back.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ledger.log import entries, keys, merkle, notes, tree
from ledger.log.notes import Note, VerifierKey
from ledger.store.connection import Store

if TYPE_CHECKING:
    from ledger.models.upkeep import HeadResult


def verifier_key(store: Store) -> VerifierKey:
    return notes.verifier_of(keys.ensure(store))


def origin(store: Store) -> str:
    """The name of this ledger's log: `evidence-ledger/` and 32 hex digits."""
    return verifier_key(store).name


def signed_head(store: Store, *extensions: str) -> str:
    """The log's size and root as a signed note. The same head always gives the same text.

    Each of `extensions` is one more line under the signature.

    Raises:
        LedgerError: KEY_DAMAGED, or LEDGER_TAMPERED if part of the tree is missing.
    """
    key = keys.ensure(store)
    with store.read():
        size = tree.size(store)
        return notes.sign(key, size, merkle.root(partial(_node, store), size), *extensions)


def describe(store: Store) -> HeadResult:
    head = Note.parse(text := signed_head(store))
    return {
        "origin": head.origin,
        "size": head.size,
        "rootHash": head.root.hex(),
        "head": text,
        "key": str(verifier_key(store)),
    }


def extends(store: Store, earlier: Note) -> bool:
    """Whether the stored tree begins with exactly the entries of an earlier head."""
    with store.read():
        held = earlier.size <= tree.size(store)
        return held and merkle.root(partial(tree.node, store), earlier.size) == earlier.root


def inclusion_proof(store: Store, position: int, size: int) -> list[bytes]:
    """Raises LEDGER_TAMPERED if part of the tree is missing."""
    return merkle.prove_inclusion(partial(_node, store), position, size)


def _node(store: Store, level: int, position: int) -> bytes:
    digest = tree.node(store, level, position)
    if len(digest) != merkle.HASH_BYTES:
        raise entries.tampered("A node of the Merkle tree")
    return digest
