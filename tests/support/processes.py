"""The real command and the real stdio server, in the test's own environment."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = [sys.executable, "-m", "ledger"]
CHECKOUT = Path(__file__).parents[2]


posix_only = pytest.mark.skipif(
    sys.platform == "win32", reason="needs POSIX names, modes, links or signals"
)


def shared(name):
    """A path in the reference folder beside the checkout; skips the test where there is none."""
    path = CHECKOUT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"../shared/{name} is not here")
    return path


def run(*arguments, expect=0, env=None, prefix=(), **options):
    """Run `evidence-ledger`, and check its exit code unless `expect` is None."""
    done = subprocess.run(
        [*prefix, *COMMAND, *map(str, arguments)],
        env={**os.environ, **(env or {})},
        capture_output=True,
        timeout=120,
        **{
            "encoding": "utf-8",
            **({} if "input" in options else {"stdin": subprocess.DEVNULL}),
            **options,
        },
    )
    assert expect in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def unprivileged():
    """A `prefix` for `run` under which file permissions bind even the superuser."""
    if sys.platform == "win32":
        pytest.skip("Windows has no permission bits")
    if os.geteuid() != 0:
        return ()
    if not shutil.which("setpriv"):
        pytest.skip("running as root, without setpriv to give up its rights")
    return ("setpriv", "--bounding-set", "-dac_override,-dac_read_search")


def client(mode="auto", cwd=None, env=None):
    """`async with client() as session`, in a test marked `anyio`."""
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(
        command=COMMAND[0],
        args=[*COMMAND[1:], "serve"],
        env={**os.environ, **(env or {})},
        cwd=cwd and str(cwd),
    )
    return Client(server, mode=mode)


async def call(session, tool, **arguments):
    """A tool's structured result, after checking that it succeeded and that it is small."""
    result = await session.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    assert len(result.content[0].text) < 20_000
    assert len(json.dumps(result.structured_content)) < 20_000
    return result.structured_content


async def refusal(session, tool, **arguments):
    """A failed call's text, from its code on."""
    result = await session.call_tool(tool, arguments)
    assert result.is_error, result.structured_content
    return result.content[0].text.removeprefix(f"Error executing tool {tool}: ")
