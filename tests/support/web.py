"""A web site on loopback that the ledger is allowed to reach.

Import the `site` fixture, and list it before `ledger`, which reads the settings when it is made.
"""

import os
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

HTML = "text/html; charset=utf-8"


class Site:
    def __init__(self, server, scheme):
        self.port = server.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.scheme = scheme
        self.routes = {}
        self.requests = []
        self.closing = threading.Event()

    def url(self, path):
        return f"{self.scheme}://{self.host}{path}"

    def handle(self, path, respond):
        """Answer `path` by calling `respond(request)`. Returns the URL."""
        self.routes[path] = respond
        return self.url(path)

    def serve(self, path, body, content_type=HTML, status=200, headers=()):
        """Answer `path` with fixed content from now on. Returns the URL."""
        return self.handle(path, lambda request: request.reply(body, content_type, status, headers))

    def redirect(self, path, location, status=302, headers=()):
        return self.serve(path, b"", None, status, {"Location": location, **dict(headers)})

    def raw(self, path, data):
        """Answer `path` with exactly these bytes, and hang up."""
        return self.handle(path, lambda request: request.wfile.write(data))


class _Request(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.site
        site.requests.append(self)
        respond = site.routes.get(self.path) or site.routes.get(self.path.partition("?")[0])
        with suppress(OSError):  # The ledger hangs up on what it refuses.
            respond(self) if respond else self.reply("No such page", "text/plain", 404)

    do_POST = do_GET  # noqa: N815

    def reply(self, body, content_type=HTML, status=200, headers=()):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        fields = {"Content-Type": content_type, "Content-Length": len(body), **dict(headers)}
        for name, value in fields.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(tls=None):
    """A running `Site`, which speaks https if it is given an `ssl.SSLContext`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Request) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.site = Site(server, "https" if tls else "http")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.site
        finally:
            server.site.closing.set()
            server.shutdown()


def allow(monkeypatch, *hosts):
    """Add `host:port` pairs to EVIDENCE_ALLOW_HOSTS."""
    allowed = filter(None, [os.environ.get("EVIDENCE_ALLOW_HOSTS"), *hosts])
    monkeypatch.setenv("EVIDENCE_ALLOW_HOSTS", ",".join(allowed))


@pytest.fixture
def site(monkeypatch):
    with serving() as running:
        allow(monkeypatch, running.host)
        yield running


def page(body, title="Tide tables"):
    """A whole HTML document."""
    return f"<!doctype html><html><head><title>{title}</title></head><body>{body}</body></html>"


def pdf(*pages):
    """A PDF with a page for each list of lines. A `bytes` page is a content stream as it is."""
    font = b"<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = b" ".join(b"%d 0 R" % (3 + 2 * i) for i in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), kids),
    ]
    for lines in pages:
        stream = lines
        if not isinstance(lines, bytes):
            shown = b" ".join(b"(%s) Tj T*" % line.encode() for line in lines)
            stream = b"BT /F 12 Tf 14 TL 72 720 Td %s ET" % shown
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources%s/Contents %d 0 R>>"
            % (font, len(objects) + 2),
            b"<</Length %d>>\nstream\n%s\nendstream" % (len(stream), stream),
        ]
    data, table = b"%PDF-1.4\n", b"0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    size = len(objects) + 1
    ending = b"xref\n0 %d\n%strailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n"
    return data + ending % (size, table, size, len(data))
