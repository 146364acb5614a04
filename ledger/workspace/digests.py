"""The tree of digests by which a checkpoint commits to its manifest, as docs/formats.md has it.

Records make a *leaf*: a whole folder, or one of the `PARTS` of a large one. The digests of a
folder's leaves go into one of `GROUPS` groups, and the groups' digests make the root.
"""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from blake3 import blake3

from ledger.log.facts import canonical

VERSION = 2
MAX_WHOLE = 512
"""A folder with more records than this is split into parts."""
PARTS = GROUPS = 256
_SIZE = 32

Folders = Mapping[str, bytes]
"""For each folder, the digests of its leaves, joined."""


def part_of(path: str) -> int:
    return hashlib.sha256(path.encode(errors="surrogatepass")).digest()[0]


group_of = lru_cache(maxsize=1 << 16)(part_of)


def path_of(record: str) -> str:
    # A record begins `["path",`, so without escapes the path can be cut out as it is.
    return str(json.loads(record)[0]) if "\\" in record else record[2 : record.index('"', 2)]


def leaf_bytes(folder: str, records: Iterable[str]) -> bytes:
    return "\n".join([canonical(folder), *sorted(records), ""]).encode()


def records_in(leaf: bytes) -> list[str]:
    return leaf.decode().split("\n")[1:-1]


def by_part(records: Iterable[str]) -> list[list[str]]:
    parts: list[list[str]] = [[] for _ in range(PARTS)]
    for record in records:
        parts[part_of(path_of(record))].append(record)
    return parts


def leaves(folder: str, records: Collection[str]) -> list[bytes]:
    parts = [records] if len(records) <= MAX_WHOLE else by_part(records)
    return [leaf_bytes(folder, part) for part in parts]


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def fast_hash(data: bytes) -> bytes:
    return blake3(data).digest()


Hash = Callable[[bytes], bytes]


def of_folder(folder: str, records: Collection[str], hash_of: Hash = sha256) -> bytes:
    """Empty if the folder has no records."""
    return b"".join(map(hash_of, leaves(folder, records))) if records else b""


def with_parts(
    digests: bytes, folder: str, parts: Mapping[int, Iterable[str]], hash_of: Hash = sha256
) -> bytes:
    """A split folder's digests, once these parts hold these records."""
    each = apart(digests)
    for part, records in parts.items():
        each[part] = hash_of(leaf_bytes(folder, records))
    return b"".join(each)


def apart(digests: bytes) -> list[bytes]:
    return [digests[start : start + _SIZE] for start in range(0, len(digests), _SIZE)]


def is_split(digests: bytes) -> bool:
    return len(digests) > _SIZE


def index_bytes(folders: Folders) -> bytes:
    """The bytes of a group, or of the list of a crowd's folders."""
    return canonical([(name, folders[name].hex()) for name in sorted(folders)]).encode()


@lru_cache(maxsize=2 * GROUPS)
def folders_in(index: bytes) -> Folders:
    return {name: bytes.fromhex(digests) for name, digests in json.loads(index)}


def groups(folders: Folders) -> list[bytes]:
    members: dict[int, list[tuple[str, bytes]]] = {}
    for folder in folders.items():
        members.setdefault(group_of(folder[0]), []).append(folder)
    return [_group_bytes(tuple(members[n])) if n in members else b"[]" for n in range(GROUPS)]


@lru_cache(maxsize=2 * GROUPS)
def _group_bytes(members: tuple[tuple[str, bytes], ...]) -> bytes:
    return index_bytes(dict(members))


_NO_GROUP = sha256(b"[]")


def root_bytes(groups: Sequence[bytes]) -> bytes:
    return b"".join([_NO_GROUP if group == b"[]" else sha256(group) for group in groups])


def root(groups: Sequence[bytes]) -> str:
    """A checkpoint's `manifest_sha256`."""
    return sha256(root_bytes(groups)).hex()


def first_root(records: Mapping[str, Iterable[str]], folders: Folders) -> str:
    """The same in version 1, which had neither groups nor parts."""
    whole = (
        sha256(leaf_bytes(name, records[name])) if is_split(folders[name]) else folders[name]
        for name in sorted(folders)
    )
    return sha256(b"".join(whole)).hex()


def state(folders: Folders) -> str:
    """A checkpoint's `state_digest`."""
    return fast_hash(b"".join([folders[name] for name in sorted(folders)])).hex()
