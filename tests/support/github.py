"""A simulator of GitHub on loopback, with faults to inject.

Import the `github` fixture, and list it before `ledger`, which reads the settings when it is made.
A fault is a function of the request. It returns a reply, `HANG_UP`, or None to let it through.
"""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from tests.support.github_api import NOT_FOUND, Repository

TOKEN = "simulated-token-5f2c9a7e"
HANG_UP = object()
_HOME = "/api/v3/repos/acme/index"


class GitHub(Repository):
    def __init__(self, address):
        super().__init__()
        self.address = address
        self.requests = []
        self.closing = threading.Event()
        self.lock = threading.RLock()
        self._faults = []
        self._place = _HOME

    @property
    def environ(self):
        return {
            "GITHUB_API_URL": f"{self.address}/api/v3",
            "GITHUB_OWNER": "acme",
            "GITHUB_REPO": "index",
            "GITHUB_TOKEN": TOKEN,
        }

    @property
    def writes(self):
        return [request for request in self.requests if request.command != "GET"]

    def inject(self, pattern, fault, times=1):
        """Apply `fault` to the next requests whose `METHOD /path` matches; all, if None."""
        self._faults.append([pattern, fault, float("inf") if times is None else times])

    def heal(self):
        self._faults.clear()

    def move(self):
        """Rename the repository: its old address redirects from now on."""
        self._place = "/api/v3/repositories/42"

    def respond(self, request):
        with self.lock:
            self.requests.append(request)
            rules = (r for r in self._faults if r[2] and re.search(r[0], request.line))
            if rule := next(rules, None):
                rule[2] -= 1
        return (rule and rule[1](request)) or self.serve(request)

    def serve(self, request):
        """Answer a request as a healthy GitHub would."""
        if not request.headers["User-Agent"]:
            return 403, {"message": "A User-Agent is required"}
        if request.headers["X-GitHub-Api-Version"] not in (None, "2022-11-28", "2026-03-10"):
            return 400, {"message": "Unknown API version"}
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}
        url = urlsplit(request.path)
        with self.lock:
            if f"{url.path}/".startswith(f"{self._place}/"):
                path, query = unquote(url.path.removeprefix(self._place)), parse_qsl(url.query)
                return self.answer(request.command, path, dict(query), json.loads(request.body))
            if f"{url.path}/".startswith(f"{_HOME}/"):
                location = self.address + request.path.replace(_HOME, self._place)
                return 301 if request.command == "GET" else 307, {}, {"Location": location}
        return NOT_FOUND

    def lose_reply(self, request):
        """A fault: do what was asked, and say nothing."""
        self.serve(request)
        return HANG_UP

    def win_race(self, _request):
        """A fault: somebody else commits first."""
        with self.lock:
            self.push({f"others/{len(self.objects.commits)}.txt": "Not the ledger's."})

    def trickle(self, request):
        """A fault: answer a byte at a time, often enough that no read times out."""
        request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
        while not self.closing.wait(0.05):
            request.wfile.write(b" ")
        return HANG_UP


def status(code, message="Injected", headers=None):
    """A fault: answer with this status, and do nothing."""
    return lambda _request: (code, {"message": message}, headers or {})


class _Request(BaseHTTPRequestHandler):
    def _handle(self):
        length = int(self.headers.get("Content-Length", 0))
        self.body = self.rfile.read(length) or b"null"
        self.line = f"{self.command} {self.path}"
        if len(self.body) < length:
            return  # The sender was killed.
        with suppress(OSError):
            if (reply := self.server.github.respond(self)) is not HANG_UP:
                self._reply(*reply)

    do_GET = do_POST = do_PATCH = do_PUT = _handle  # noqa: N815

    def _reply(self, code, content, headers=()):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response_only(code)
        fields = {"Date": self.date_time_string(), "Content-Length": len(body), **dict(headers)}
        for name, value in fields.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def simulating(tls=None):
    """A running `GitHub` with an empty repository; on https if it is given an `ssl.SSLContext`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Request) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.github = GitHub(f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.github
        finally:
            server.github.closing.set()
            server.shutdown()


@pytest.fixture
def github(monkeypatch):
    """A private repository with one commit, which the environment points at."""
    with simulating() as running:
        running.push({"README.md": "# Index\n"})
        for name, value in running.environ.items():
            monkeypatch.setenv(name, value)
        yield running
