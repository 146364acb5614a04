"""The signature check in a bundle's `verify.py` agrees with OpenSSL's."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.log.bundle_verifier import is_ed25519_signature
from ledger.log.notes import is_signature

ORDER = 2**252 + 27742317777372353535851937790883648493


@settings(max_examples=5)
@given(st.binary(min_size=32, max_size=32), st.binary(min_size=1), st.randoms())
def test_it_accepts_a_signature_and_nothing_near_it(seed, message, random):
    key = Ed25519PrivateKey.from_private_bytes(seed)
    public, signature = key.public_key().public_bytes_raw(), key.sign(message)
    assert is_ed25519_signature(public, signature, message)

    def flipped(data):
        return (int.from_bytes(data) ^ 1 << random.randrange(len(data) * 8)).to_bytes(len(data))

    wrapped = (int.from_bytes(signature[32:], "little") + ORDER).to_bytes(32, "little")
    for altered in [
        (flipped(public), signature, message),
        (public, flipped(signature), message),
        (public, signature, flipped(message)),
        (public, signature[:32] + wrapped, message),
        (public, signature + b"\0", message),
        (public, b"", message),
    ]:
        assert (is_ed25519_signature(*altered), is_signature(*altered)) == (False, False)
