"""The running server, spoken to over raw stdio so that no client's cost is counted."""

import json
import subprocess
import sys
from contextlib import contextmanager

from tests.benchmarks.measure import LEDGER, in_turn, ratio, with_ledger

BARE = """
from mcp.server import MCPServer

server = MCPServer("bare")
for number in range(12):
    @server.tool(name=f"tool{number}")
    def tool(root: str, label: str = "", paths: list[str] = []) -> str:
        return root
server.run()
"""


@contextmanager
def _session(command, env=None):
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env
    ) as server:

        def send(message):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()

        def ask(method, **params):
            send({"id": 1, "method": method, "params": params})
            result = json.loads(server.stdout.readline())["result"]
            assert not result.get("isError"), result

        client = {"name": "benchmark", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send({"method": "notifications/initialized"})
        yield ask
        server.kill()


def start(bench):
    def listing(command, env=None):
        with _session(command, env) as ask:
            ask("tools/list")

    env = with_ledger(bench.scratch / "server-start")
    contenders = [
        lambda: listing([LEDGER, "serve"], env),
        lambda: listing([sys.executable, "-c", BARE]),
    ]
    ours, theirs = in_turn(contenders, bench.rounds)
    yield ratio("Server start to `tools/list`", ours, "bare SDK server", theirs, 1.15)


def call(bench):
    tree = bench.mid
    with _session([LEDGER, "serve"], with_ledger(tree.ledger().root)) as ask:

        def checkpoint():
            ask("tools/call", name="checkpoint", arguments={"root": str(tree.path)})

        ours, theirs = in_turn([checkpoint, tree.shadow_git()], bench.rounds, tree.edit_ten)
    yield ratio("`checkpoint` in a running server, mid", ours, "shadow git", theirs, 1.25)
