"""Connections that go only to a vetted address, and last no longer than the deadline."""

from __future__ import annotations

import functools
import hashlib
import os
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import httpcore

from ledger.errors import LedgerError
from ledger.sources import addresses, urls
from ledger.sources.deadline import POLL_SECONDS, Deadline, download_failed


def _look_up(host: str, port: int) -> list[str]:
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in found]


class Network(NamedTuple):
    """The two ways in which a download touches the outside."""

    resolve: Callable[[str, int], list[str]] = _look_up
    dial: Callable[[str, int, float], httpcore.NetworkStream] = httpcore.SyncBackend().connect_tcp


class GuardedBackend(httpcore.NetworkBackend):
    """Makes one hop's connection, and remembers who answered.

    httpcore is given the host's name, so `Host`, SNI and the certificate check all use the name.
    The name is resolved once, here, so it cannot change between being vetted and being dialled.
    """

    def __init__(
        self, network: Network, allowed: Iterable[tuple[str, int]], deadline: Deadline
    ) -> None:
        self._network = network
        self._allowed = set()
        for host, port in allowed:
            with suppress(ValueError):  # No URL has such a host.
                self._allowed.add((urls.host_of(host), port))
        self.deadline = deadline
        self.peer_address: str | None = None
        self.certificate_sha256: str | None = None

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.NetworkStream:
        candidates = self._resolve(host, port)
        if (host, port) not in self._allowed and not all(map(addresses.is_public, candidates)):
            raise LedgerError(
                "UNSAFE_URL",
                "The URL, or a redirect from it, leads to an address that is not public. Pass a "
                "public URL, or ask the owner to add its host:port to EVIDENCE_ALLOW_HOSTS.",
            )
        *spares, last = candidates
        for address in spares:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                # A share each, so that a dead IPv6 route leaves time for IPv4.
                return self._dial(address, port, self.deadline.one_wait() / min(len(candidates), 4))
        return self._dial(last, port, self.deadline.one_wait())

    def _dial(self, address: str, port: int, timeout: float) -> httpcore.NetworkStream:
        stream = self._network.dial(address, port, timeout)
        self.peer_address = address
        return _Stream(stream, self)

    def _resolve(self, host: str, port: int) -> list[str]:
        found: list[str] = []

        def look_up() -> None:
            with suppress(OSError, UnicodeError):
                found.extend(self._network.resolve(host, port))

        # The C library's look-up has no time limit, so it gets a thread that can be abandoned.
        thread = threading.Thread(target=look_up, daemon=True)
        thread.start()
        while thread.is_alive():
            self.deadline.check()
            thread.join(POLL_SECONDS)
        if not found:
            raise download_failed(
                "The host's name does not resolve", "Check its spelling and the network"
            )
        return list(dict.fromkeys(found))


class _Stream(httpcore.NetworkStream):
    """Consults the deadline at every read, so that no trickle of bytes can outlast it."""

    def __init__(self, stream: httpcore.NetworkStream, backend: GuardedBackend) -> None:
        self._stream = stream
        self._backend = backend
        self._deadline = backend.deadline

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        self._deadline.check()
        since = time.monotonic()
        while True:
            try:
                return self._stream.read(max_bytes, POLL_SECONDS)
            except httpcore.ReadTimeout:
                pass
            self._deadline.check(since)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, self._deadline.one_wait())

    def close(self) -> None:
        self._stream.close()

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        name = server_hostname and server_hostname.removesuffix(".")
        self._stream = self._stream.start_tls(ssl_context, name, self._deadline.one_wait())
        certificate = self._stream.get_extra_info("ssl_object").getpeercert(True)
        self._backend.certificate_sha256 = hashlib.sha256(certificate).hexdigest()
        return self

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


def tls_context() -> ssl.SSLContext:
    """Trusts certifi's authorities, or those that `SSL_CERT_FILE` or `SSL_CERT_DIR` names."""
    return _context_for(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@functools.lru_cache(maxsize=1)
def _context_for(*_variables: str | None) -> ssl.SSLContext:
    """httpx reads the variables itself. They are passed only as the cache's key."""
    import httpx

    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise LedgerError(
            "INVALID_SETTING", "SSL_CERT_FILE is not a readable PEM file. Correct it, or remove it."
        ) from error
