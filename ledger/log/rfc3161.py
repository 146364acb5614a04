"""RFC 3161 timestamps: make a request, read a reply, and check who signed it. Pure."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

import rfc3161_client as client
from cryptography import x509

from ledger import clock

_SHA256 = x509.ObjectIdentifier("2.16.840.1.101.3.4.2.1")
_SEQUENCE, _FIRST_OPTIONAL = 0x30, 0xA0
# TimeStampResp -> timeStampToken -> content -> SignedData -> certificates
_TO_CERTIFICATES = (_SEQUENCE, _SEQUENCE, _FIRST_OPTIONAL, _SEQUENCE, _FIRST_OPTIONAL)


class Request(NamedTuple):
    der: bytes
    nonce: int | None


def request(message: bytes) -> Request:
    """A request that holds only the SHA-256 of `message` and a random number."""
    built = client.TimestampRequestBuilder(message, client.HashAlgorithm.SHA256).build()
    return Request(built.as_bytes(), built.nonce)


class Reply:
    """A granted timestamp of one message. Believe nothing in it unless it `is_trusted`.

    Attributes:
        time: The latest that it can have been: the authority's time plus its stated accuracy.
        authority: The subject of the signer's certificate.
    """

    def __init__(self, der: bytes, message: bytes) -> None:
        """Raises ValueError, with a clause that says why, unless `der` is a stamp of `message`."""
        self._digest = hashlib.sha256(message).digest()
        try:
            self._response = client.decode_timestamp_response(_with_sorted_certificates(der))
            if self._response.status == client.PKIStatus.GRANTED:
                info = self._response.tst_info
                imprint = (info.message_imprint.hash_algorithm, info.message_imprint.message)
                self.nonce = info.nonce
                self.time = clock.timestamp(info.gen_time + _uncertainty(info))
                self.authority = _signer(self._response.signed_data)
        except Exception as error:  # Two libraries parse it, and neither has one kind of error.
            raise ValueError("it is not an RFC 3161 reply with its signer's certificate") from error
        if self._response.status != client.PKIStatus.GRANTED:
            raise ValueError(f"the authority refused, with status {self._response.status}")
        if imprint != (_SHA256, self._digest):
            raise ValueError("it is a stamp of something else")

    def is_trusted(self, roots: Sequence[x509.Certificate]) -> bool:
        """Whether a timestamping certificate under one of `roots`, valid at the time, signed it."""
        try:
            verifier = client.VerifierBuilder(roots=list(roots)).build()
            return verifier.verify(self._response, self._digest)
        except Exception:  # As above: a damaged certificate is not a VerificationError.
            return False


def _uncertainty(info: client.TimeStampTokenInfo) -> timedelta:
    """The library drops the fraction of a second, so the end of that second is taken."""
    if not (accuracy := info.accuracy):
        return timedelta(seconds=1)
    return timedelta(
        seconds=1 + (accuracy.seconds or 0),
        milliseconds=(accuracy.millis or 0) + bool(accuracy.micros),
    )


def _signer(signed: client.SignedData) -> str:
    (signer,) = signed.signer_infos
    (subject,) = {
        certificate.subject
        for certificate in map(x509.load_der_x509_certificate, signed.certificates)
        if (certificate.issuer, certificate.serial_number) == (signer.issuer, signer.serial_number)
    }
    return subject.rfc4514_string()


def _with_sorted_certificates(der: bytes) -> bytes:
    """Authorities send their chain in any order, and the library takes only DER's.

    No signature covers that order, and no length changes with it.
    """
    start, end = 0, len(der)
    for tag in _TO_CERTIFICATES:
        matches = [each for each in _elements(der, start, end) if der[each[0]] == tag]
        if not matches:
            return der
        _, start, end = matches[-1]
    certificates = sorted(der[first:last] for first, _, last in _elements(der, start, end))
    return der[:start] + b"".join(certificates) + der[end:]


def _elements(der: bytes, at: int, end: int) -> Iterator[tuple[int, int, int]]:
    """For each DER element from `at` to `end`: where it starts, its content starts, and it ends."""
    while at < end:
        content, length = at + 2, int.from_bytes(der[at + 1 : at + 2])
        if length & 0x80:
            content += length & 0x7F
            length = int.from_bytes(der[at + 2 : content])
        if content + length > end:
            raise ValueError("cut short")
        yield at, content, content + length
        at = content + length
