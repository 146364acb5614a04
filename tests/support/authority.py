"""An RFC 3161 authority on loopback: `openssl ts` answers, under a root and an intermediate."""

import os
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support import web

NAME = "CN=Test timestamps"
CONFIG = """
[tsa]
default_tsa = own
[own]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
certs = chain.pem
signer_digest = sha256
default_policy = 1.2.3.4
digests = {digests}
ess_cert_id_alg = sha256
accuracy = secs:1, millisecs:500
clock_precision_digits = 3
"""


def openssl(*arguments, **options):
    command, environ = ["openssl", *map(str, arguments)], {**os.environ, "OPENSSL_CONF": os.devnull}
    return subprocess.run(command, capture_output=True, env=environ, **options)


def _certify(name, issuer, extension):
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(name)
    issuer_key, issuer_name = (issuer[0], issuer[1].subject) if issuer else (key, subject)
    now, year = datetime.now(UTC), timedelta(days=365)
    builder = x509.CertificateBuilder(
        issuer_name, subject, key.public_key(), x509.random_serial_number(), now - year, now + year
    )
    return key, builder.add_extension(extension, critical=True).sign(issuer_key, hashes.SHA256())


class Authority:
    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.folder, self.roots, self.requests = folder, folder / "roots.pem", []
        is_ca = x509.BasicConstraints(ca=True, path_length=None)
        root = _certify("CN=Test root", None, is_ca)
        middle = _certify("CN=Test intermediate with a long name", root, is_ca)
        stamps = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING])
        key, signer = _certify(NAME, middle, stamps)
        pem = [each.public_bytes(Encoding.PEM) for each in (root[1], middle[1], signer)]
        self.roots.write_bytes(pem[0])
        # The longer one first, which is not the order of DER.
        (folder / "chain.pem").write_bytes(pem[1] + pem[0])
        (folder / "signer.pem").write_bytes(pem[2])
        secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        (folder / "signer.key").write_bytes(secret)
        self.accept("sha256")

    def accept(self, digests):
        (self.folder / "tsa.cnf").write_text(CONFIG.format(digests=digests))

    def answer(self, query):
        (self.folder / "query").write_bytes(query)
        arguments = ("ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query", "-out", "reply")
        openssl(*arguments, cwd=self.folder, check=True)
        return (self.folder / "reply").read_bytes()

    def respond(self, request):
        query = request.rfile.read(int(request.headers["Content-Length"]))
        self.requests.append((request.headers, query))
        request.reply(self.answer(query), "application/timestamp-reply")


@contextmanager
def answering(folder):
    running = Authority(folder)
    with web.serving() as running.site:
        running.environ = {
            "EVIDENCE_TSA_URL": running.site.handle("/tsa", running.respond),
            "EVIDENCE_TSA_ROOTS": str(running.roots),
        }
        yield running


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """List it before `ledger`, which reads the settings when it is made."""
    with answering(tmp_path / "authority") as running:
        for name, value in running.environ.items():
            monkeypatch.setenv(name, value)
        yield running
