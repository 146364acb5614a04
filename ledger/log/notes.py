"""Tree heads as C2SP checkpoints in signed notes (c2sp.org/tlog-checkpoint, /signed-note). Pure."""

from __future__ import annotations

import base64
import hashlib
import re
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

_ED25519 = b"\x01"
_VERIFIER_KEY = r"([^\s+]+)\+([0-9a-f]{8})\+([A-Za-z0-9+/]{44})"
_CHECKPOINT = r"([^\n]+)\n(0|[1-9][0-9]{0,18})\n([A-Za-z0-9+/]{43}=)\n(?:[^\n]+\n)*"
_SIGNATURE = r"— ([^\s+]+) ([A-Za-z0-9+/]+=*)"


class VerifierKey(NamedTuple):
    """A public key and its name, written as `NAME+ID+KEY`."""

    name: str
    public: bytes

    @property
    def key_id(self) -> bytes:
        return hashlib.sha256(self.name.encode() + b"\n" + _ED25519 + self.public).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.key_id.hex()}+{_encode(_ED25519 + self.public)}"

    @classmethod
    def parse(cls, text: str) -> VerifierKey:
        """Raises ValueError unless `text` is an Ed25519 verifier key with the right id."""
        match = re.fullmatch(_VERIFIER_KEY, text)
        if not match or str(key := cls(match[1], _decode(match[3])[1:])) != text:
            raise ValueError("not a verifier key")
        return key

    def signed(self, note: Note) -> bool:
        """Whether `note` has a valid signature by this key. Other signatures are ignored."""
        for name, signature in note.signatures:
            if (name, signature[:4]) == (self.name, self.key_id):
                return is_signature(self.public, signature[4:], note.text.encode())
        return False


class Note(NamedTuple):
    """A signed head that has been read. Only `VerifierKey.signed` says who signed it."""

    origin: str
    size: int
    root: bytes
    text: str
    signatures: tuple[tuple[str, bytes], ...]

    @classmethod
    def parse(cls, note: str) -> Note:
        """Raises ValueError unless `note` is exactly a checkpoint with at least one signature."""
        text, _, signed = note.rpartition("\n\n")
        checkpoint = re.fullmatch(_CHECKPOINT, text + "\n")
        if not checkpoint or not re.fullmatch(f"(?:{_SIGNATURE}\n)+", signed):
            raise ValueError("not a signed head")
        signatures = tuple((name, _decode(data)) for name, data in re.findall(_SIGNATURE, signed))
        origin, size, root = checkpoint.groups()
        return cls(origin, int(size), _decode(root), checkpoint[0], signatures)


def is_signature(public: bytes, signature: bytes, message: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(public).verify(signature, message)
    except InvalidSignature:
        return False
    return True


def verifier_of(private: Ed25519PrivateKey) -> VerifierKey:
    """The key's name is also the log's origin. It follows from the key, so it needs no storing."""
    public = private.public_key().public_bytes_raw()
    return VerifierKey(f"evidence-ledger/{hashlib.sha256(public).hexdigest()[:32]}", public)


def sign(private: Ed25519PrivateKey, size: int, root: bytes, *extensions: str) -> str:
    key = verifier_of(private)
    text = "".join(f"{line}\n" for line in (key.name, size, _encode(root), *extensions))
    return f"{text}\n— {key.name} {_encode(key.key_id + private.sign(text.encode()))}\n"


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _decode(text: str) -> bytes:
    # Base64 has spare bits, which would let a changed note read as the same one.
    if _encode(data := base64.b64decode(text)) != text:
        raise ValueError("not canonical base64")
    return data
