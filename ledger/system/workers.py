"""Run this package's code in another process.

A worker is given a module-level function and its arguments as a pickle on standard input, because
other users can read a command line. It answers in JSON, because it may have read hostile input,
unless it only works `ahead`.
"""

import gc
import json
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from queue import Queue
from subprocess import DEVNULL, PIPE
from typing import Any, TypeVar

from ledger.system.processes import child_environment

T = TypeVar("T")

_POLL_SECONDS = 0.1
_PIECE_BYTES, _PIECES_AHEAD = 1 << 16, 128


def launch(
    module: str, *arguments: str, stdin: int | None = DEVNULL, stdout: int = DEVNULL
) -> subprocess.Popen[bytes]:
    """Start a module of this installation, apart from the caller's terminal and folder."""
    # -P keeps the working directory, which belongs to the audited agent, off the import path.
    options = ["-P", *["-E"] * sys.flags.ignore_environment, f"-Xutf8={sys.flags.utf8_mode}"]
    return subprocess.Popen(
        [sys.executable, *options, "-m", module, *arguments],
        stdin=stdin,
        stdout=stdout,
        stderr=DEVNULL,
        cwd=os.sep,
        env=child_environment(),
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )


def detach(function: Callable[..., object], *arguments: object) -> None:
    """Start `function`, which may outlive the caller. Nobody sees its result or its errors."""
    threading.Thread(target=_start(function, arguments, DEVNULL).wait, daemon=True).start()


def stream(function: Callable[..., object], *arguments: object) -> Generator[Any]:
    """Each whole line of JSON that `function` prints. Closing this ends the worker."""
    with _start(function, arguments, PIPE) as worker:
        assert worker.stdout
        try:
            for line in worker.stdout:
                if line.endswith(b"\n"):
                    yield json.loads(line, parse_constant=str)  # JSON has no infinity.
        finally:
            worker.kill()


def ahead(produce: Callable[..., Iterable[T]], *arguments: object) -> Generator[T]:
    """What `produce` yields in this folder, worked out before it is asked for.

    It ends early if the worker fails, and closing it ends the worker. The answers are pickles, so
    `produce` must be code that this process would otherwise run itself.
    """
    with (
        suppress(Exception),  # Whatever is not a whole pickle can raise anything.
        _start(_send, (os.getcwd(), produce, arguments), PIPE) as worker,
    ):
        assert worker.stdout
        del arguments  # The caller may want to let them go.
        try:
            while True:
                yield pickle.load(worker.stdout)
        finally:
            worker.kill()


def call(
    function: Callable[..., object],
    *arguments: object,
    seconds: int,
    memory_bytes: int,
    poll: Callable[[], None],
) -> Any:
    """What `function` returns, as JSON carries it. `poll` may raise, to cancel.

    Raises:
        TimeoutError: It took more than `seconds`.
        ChildProcessError: It raised, crashed or ran out of memory.
        OSError: No process could be started.
    """
    deadline = time.monotonic() + seconds
    with _start(_answer, (function, arguments, seconds + 1, memory_bytes), PIPE) as worker:
        try:
            while time.monotonic() < deadline:
                poll()
                with suppress(subprocess.TimeoutExpired):
                    output, _ = worker.communicate(timeout=_POLL_SECONDS)
                    if worker.returncode:
                        raise ChildProcessError(f"the worker ended with {worker.returncode}")
                    return json.loads(output)
        finally:
            worker.kill()
    raise TimeoutError


def limit_own_use(memory_bytes: int, cpu_seconds: int) -> None:
    """Where the system has no such limits, the parent's time limit is the only bound."""
    if sys.platform == "win32":
        return
    import resource

    limits = {
        resource.RLIMIT_AS: memory_bytes,
        resource.RLIMIT_CPU: cpu_seconds,
        resource.RLIMIT_CORE: 0,
    }
    for kind, most in limits.items():
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (most, most))


def _start(
    function: Callable[..., object], arguments: tuple[object, ...], stdout: int
) -> subprocess.Popen[bytes]:
    job = pickle.dumps((function, arguments))
    worker = launch(__name__, stdin=PIPE, stdout=stdout)
    assert worker.stdin
    with suppress(OSError), worker.stdin:  # A worker that has died shows in what it answers.
        worker.stdin.write(job)
    worker.stdin = None
    return worker


def _send(folder: str, produce: Callable[..., Iterable[T]], arguments: tuple[object, ...]) -> None:
    """A pipe holds too little to keep this process at work, so a thread feeds it from a queue."""
    pieces: Queue[bytes] = Queue(_PIECES_AHEAD)

    def write() -> None:
        try:
            # With PYTHONUNBUFFERED, `sys.stdout` may write only a part of what it is given.
            with open(sys.stdout.fileno(), "wb") as output:
                while piece := pieces.get():
                    output.write(piece)
                    output.flush()
        finally:
            os._exit(0)  # Also if the parent has gone.

    os.chdir(folder)
    gc.set_threshold(200_000)
    (writer := threading.Thread(target=write, daemon=True)).start()
    for data in map(pickle.dumps, produce(*arguments)):
        for start in range(0, len(data), _PIECE_BYTES):
            pieces.put(data[start : start + _PIECE_BYTES])
    pieces.put(b"")
    writer.join()


def _answer(
    function: Callable[..., object], arguments: tuple[object, ...], seconds: int, memory_bytes: int
) -> None:
    limit_own_use(memory_bytes, seconds)
    sys.stdout.buffer.write(json.dumps(function(*arguments), ensure_ascii=False).encode())


if __name__ == "__main__":
    function, arguments = pickle.load(sys.stdin.buffer)
    function(*arguments)
