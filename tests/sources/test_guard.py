"""The guard. Every connection here goes to a loopback server that the test started."""

import hashlib
import select
import socket
import ssl

import httpcore
import pytest
import trustme

from ledger import Ledger, LedgerError, Settings
from ledger.progress import quiet
from ledger.sources import urls
from ledger.sources.fetch import Retrieval
from ledger.sources.network import Network, is_public
from tests.support.github import simulating
from tests.support.web import allow, page, serving

PUBLIC, OTHER_PUBLIC = "8.8.8.8", "8.8.4.4"


class StandIn:
    """Answers look-ups from a script, and leads every dialled address to the test's own site."""

    def __init__(self, site, *answers, dead=()):
        self.site, self.answers, self.dead = site, list(answers), dead
        self.dialled = []

    def resolve(self, host, port):
        return self.answers.pop(0)

    def dial(self, address, port, timeout):
        self.dialled.append(address)
        if address in self.dead:
            raise httpcore.ConnectError
        return httpcore.SyncBackend().connect_tcp("127.0.0.1", self.site.port, timeout)

    def fetch(self, store, url, **changes):
        settings = Settings.load()._replace(**changes)
        retrieval = Retrieval(settings, quiet, Network(self.resolve, self.dial))
        with store.staging() as stage:
            retrieval.run(urls.parse(url), stage)
        return retrieval.hops


def test_the_vetted_address_is_the_one_dialled(site, store):
    site.serve("/", "kept")
    network = StandIn(site, [PUBLIC], ["127.0.0.1"])
    (hop,) = network.fetch(store, "http://bücher.example/")
    assert (network.dialled, hop.peer_address) == ([PUBLIC], PUBLIC)
    assert network.answers == [["127.0.0.1"]]
    assert site.requests[0].headers["Host"] == "xn--bcher-kva.example"


def test_a_name_that_rebinds_between_hops_is_refused(site, store):
    site.redirect("/", "/inner")
    network = StandIn(site, [PUBLIC], ["127.0.0.1"])
    with pytest.raises(LedgerError, match="UNSAFE_URL"):
        network.fetch(store, "http://a.example/")
    assert network.dialled == [PUBLIC]


def test_one_private_address_among_public_ones_is_enough_to_refuse(site, store):
    network = StandIn(site, [PUBLIC, "127.0.0.1"])
    with pytest.raises(LedgerError, match="UNSAFE_URL"):
        network.fetch(store, "http://a.example/")
    assert network.dialled == []


def test_the_next_address_is_tried_when_one_is_dead(site, store):
    site.serve("/", "kept")
    network = StandIn(site, [PUBLIC, OTHER_PUBLIC], dead=[PUBLIC])
    assert network.fetch(store, "http://a.example/")[0].peer_address == OTHER_PUBLIC


def test_a_name_that_does_not_resolve_or_never_answers(site, store):
    network = StandIn(site, [])
    with pytest.raises(LedgerError, match=r"DOWNLOAD_FAILED.*does not resolve"):
        network.fetch(store, "http://a.example/")
    network.resolve = lambda *_: site.closing.wait() and []
    with pytest.raises(LedgerError, match="HTTP_DEADLINE_SECONDS"):
        network.fetch(store, "http://a.example/", http_deadline_seconds=0.2)


def test_a_cookie_stays_with_its_host_on_a_shared_address(site, store):
    site.redirect("/", "http://b.a.example/end", headers={"Set-Cookie": "id=1"})
    site.serve("/end", "kept")
    StandIn(site, [PUBLIC], [PUBLIC]).fetch(store, "http://a.example/")
    assert site.requests[1].headers["Cookie"] is None


def test_only_the_allowed_port_is_open(site, ledger, rows):
    with serving() as other:
        for url in (other.serve("/", "private"), site.redirect("/out", other.url("/"))):
            with pytest.raises(LedgerError, match=r"UNSAFE_URL.*EVIDENCE_ALLOW_HOSTS"):
                ledger.archive_source(url)
    assert other.requests == []
    assert rows("SELECT url, error_code FROM captures") == [(site.url("/out"), "UNSAFE_URL")]


def test_proxy_variables_and_netrc_are_not_used(site, home, monkeypatch):
    (home / ".netrc").write_text("machine 127.0.0.1 login me password secret\n")
    with serving() as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url(""))
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        Ledger().archive_source(site.serve("/", "kept"))
    assert proxy.requests == []
    assert site.requests[0].headers["Authorization"] is None


@pytest.fixture
def secure(tmp_path, monkeypatch):
    """An https site, certified for a.example and its own address by an authority in ca.pem."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate = authority.issue_cert("a.example", "127.0.0.1")
    certificate.configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with serving(context) as running:
        allow(monkeypatch, running.host)
        der = ssl.PEM_cert_to_DER_cert(certificate.cert_chain_pems[0].bytes().decode())
        running.context = context
        running.fingerprint = hashlib.sha256(der).hexdigest()
        yield running


def test_tls_is_verified_against_each_hops_name(secure, store):
    secure.redirect("/", "https://b.example/end")
    secure.serve("/end", "kept")
    assert StandIn(secure, [PUBLIC]).fetch(store, "https://a.example/end")[0].status == 200
    with pytest.raises(LedgerError, match=r"DOWNLOAD_FAILED.*certificate"):
        StandIn(secure, [PUBLIC], [PUBLIC]).fetch(store, "https://a.example/")
    assert [request.path for request in secure.requests] == ["/end", "/"]


def test_an_unknown_authority_is_refused(secure, tmp_path, monkeypatch):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "other.pem"))
    with pytest.raises(LedgerError, match=r"DOWNLOAD_FAILED.*certificate"):
        Ledger().archive_source(secure.serve("/", "kept"))


def test_the_certificate_is_recorded_and_a_downgrade_is_flagged(secure, site, rows):
    plain = site.serve("/plain", page("<p>High water is at noon.</p>"))
    assert Ledger().archive_source(secure.serve("/", "kept"))["warnings"] == []
    (warning,) = Ledger().archive_source(secure.redirect("/down", plain))["warnings"]
    assert warning.startswith("INSECURE_REDIRECT")
    assert rows("SELECT certificate_sha256 FROM captures") == [(secure.fingerprint,), (None,)]
    assert rows("SELECT certificate_sha256 FROM redirects") == [(secure.fingerprint,)]


@pytest.fixture
def proxy(secure, monkeypatch):
    """Leads every tunnel to its `onward_port`, and answers plain requests itself."""

    def tunnel(request):
        request.server.site.requests.append(request)
        request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(("127.0.0.1", request.server.site.onward_port)) as onward:
            other = {onward: request.connection, request.connection: onward}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    monkeypatch.setattr("tests.support.web._Request.do_CONNECT", tunnel, raising=False)
    with serving() as running:
        running.onward_port = secure.port
        yield running


def test_sync_goes_through_the_proxy_which_sees_no_token(secure, proxy, monkeypatch):
    monkeypatch.setenv("EVIDENCE_PROXY", f"http://me:p%40ss@{proxy.host}")
    captured = Ledger().archive_source(secure.serve("/", "kept"))
    proxy.requests.clear()
    with simulating(secure.context) as github:
        github.push({"README.md": "# Index\n"})
        for name, value in github.environ.items():
            monkeypatch.setenv(name, value)
        proxy.onward_port = urls.parse(github.address).port
        result = Ledger().sync([captured["capture_id"]])
    assert (result["ok"], result["sent"]) == (True, 1)
    assert {
        (request.path, request.headers["Proxy-Authorization"], request.headers["Authorization"])
        for request in proxy.requests
    } == {(f"127.0.0.1:{proxy.onward_port}", "Basic bWU6cEBzcw==", None)}
    assert {request.headers["Proxy-Authorization"] for request in github.requests} == {None}


def test_a_proxy_and_an_authority_from_a_settings_file(secure, proxy, rows, tmp_path, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    (tmp_path / "env").write_text(
        f"EVIDENCE_PROXY=http://me:p%40ss@{proxy.host}\nSSL_CERT_FILE=ca.pem"
    )
    settings = Settings.load(env_file="env")
    (warning,) = Ledger(settings=settings).archive_source(secure.serve("/", "kept"))["warnings"]
    assert warning.startswith("VIA_PROXY")
    assert proxy.requests[0].headers["Proxy-Authorization"] == "Basic bWU6cEBzcw=="
    assert secure.requests[0].headers["Proxy-Authorization"] is None
    assert rows("SELECT peer_address, certificate_sha256 FROM captures") == [
        (None, secure.fingerprint)
    ]
    assert "p%40ss" not in f"{settings!r} {settings.shown()}"


def test_the_policy_holds_on_each_hop_through_a_proxy(site, proxy, monkeypatch):
    monkeypatch.setenv("EVIDENCE_PROXY", proxy.host)
    with serving() as unlisted:
        proxy.redirect(site.url("/"), unlisted.url("/"))
        with pytest.raises(LedgerError, match="UNSAFE_URL"):
            Ledger().archive_source(site.url("/"))
    assert [request.path for request in proxy.requests] == [site.url("/")]
    assert site.requests == unlisted.requests == []


def test_a_name_that_only_the_proxy_can_resolve_must_look_public():
    hosts = ["a.example", "wiki", "a.internal.", "a.localhost", "10.0.0.1", "::1"]
    assert [host for host in hosts if is_public(host, [])] == ["a.example"]


def test_with_no_route_a_proxy_variable_leads_to_the_setting(site, store, monkeypatch):
    monkeypatch.setenv("https_proxy", site.url(""))
    for network in (StandIn(site, []), StandIn(site, [PUBLIC], dead=[PUBLIC])):
        with pytest.raises(LedgerError, match=r"DOWNLOAD_FAILED.*set EVIDENCE_PROXY"):
            network.fetch(store, "http://a.example/")
