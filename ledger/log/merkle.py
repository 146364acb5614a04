"""RFC 9162 Merkle trees: hashes and proofs. Pure: callers fetch the hashes."""

import hashlib
from collections.abc import Callable, Iterator

Nodes = Callable[[int, int], bytes]
"""The hash of the complete subtree at (level, position), which has 2^level leaves."""

HASH_BYTES = 32
EMPTY_ROOT = hashlib.sha256(b"").digest()


def leaf_hash(leaf: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + leaf).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


def completed(nodes: Nodes, position: int, leaf: bytes) -> Iterator[tuple[int, int, bytes]]:
    """(level, position, hash) of a new last leaf and of each subtree that it completes."""
    level, digest = 0, leaf_hash(leaf)
    yield level, position, digest
    while position % 2:
        digest = node_hash(nodes(level, position - 1), digest)
        level, position = level + 1, position // 2
        yield level, position, digest


def root(nodes: Nodes, size: int) -> bytes:
    """The root of the tree over the first `size` leaves."""
    return _subtree(nodes, 0, size) if size else EMPTY_ROOT


def prove_inclusion(nodes: Nodes, position: int, size: int) -> list[bytes]:
    """The siblings on the way from a leaf up to the root (section 2.1.3.1)."""
    start, end, proof = 0, size, []
    while end - start > 1:
        middle = _middle(start, end)
        if position < middle:
            proof.append(_subtree(nodes, middle, end))
            end = middle
        else:
            proof.append(_subtree(nodes, start, middle))
            start = middle
    return proof[::-1]


def _subtree(nodes: Nodes, start: int, end: int) -> bytes:
    width = end - start
    if width.bit_count() == 1:
        return nodes(width.bit_length() - 1, start // width)
    middle = _middle(start, end)
    return node_hash(_subtree(nodes, start, middle), _subtree(nodes, middle, end))


def _middle(start: int, end: int) -> int:
    """Where leaves split: after the largest power of two that is fewer than all of them."""
    return start + (1 << (end - start - 1).bit_length() - 1)
