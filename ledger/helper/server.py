"""The helper's socket: admit callers, give each a thread, and leave when no longer wanted."""

import fcntl
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from ledger import clock
from ledger.helper import channel
from ledger.version import __version__

IDLE_SECONDS = 30 * 60
_TICK_SECONDS = 1.0
_REQUEST_SECONDS = 20.0


class Caller:
    """One connection. Any thread may speak on it."""

    def __init__(self, peer: socket.socket) -> None:
        self.peer = peer
        self.deadline = time.monotonic() + _REQUEST_SECONDS
        """A request that outlasts it ends the helper, which must be stuck."""
        self._speaking = threading.Lock()

    def tell(self, **news: object) -> None:
        """`answer` ends the request, and None for it declines. Raises OSError if nobody hears."""
        with self._speaking:
            channel.send(self.peer, news)

    def reassure(self) -> None:
        if not self._speaking.locked():
            with suppress(OSError):
                self.tell()


Operation = Callable[..., None]
"""Given the `Caller` and its arguments. Unless it tells an answer, the caller does without."""


class Server:
    def __init__(self, root: Path) -> None:
        """For a process that `control.start` began. Until `serve`, callers are refused."""
        self._folder = Path(channel.folder_of(root))
        (self._folder / "socket").unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX)
        channel.attach(self._listener, str(self._folder), to_listen=True)
        self._place = (self._folder / "socket").stat()
        package = Path(channel.__file__).parents[1]
        self._sources = [str(path) for end in ("py", "toml") for path in package.rglob(f"*.{end}")]
        self._edition = self._stat_sources()
        self._callers: set[Caller] = set()
        self._started_at = clock.now()
        self._leaves_at = time.monotonic() + IDLE_SECONDS
        self._is_leaving = False

    def serve(
        self,
        operations: Mapping[str, Operation],
        tick: Callable[[], None],
        status: Callable[[], Mapping[str, object]],
    ) -> None:
        """Return when the helper must leave. `tick` is called each second, and must not block."""
        self._operations, self._status = operations, status
        self._listener.listen(128)
        self._listener.settimeout(_TICK_SECONDS)
        next_tick = 0.0
        while self._is_wanted() or self._callers:
            with suppress(TimeoutError):
                caller = Caller(self._listener.accept()[0])
                self._callers.add(caller)
                threading.Thread(target=self._attend, args=[caller], daemon=True).start()
            if (now := time.monotonic()) >= next_tick:
                next_tick = now + _TICK_SECONDS / 2
                for caller in self._callers.copy():
                    if now > caller.deadline:
                        return
                    caller.reassure()
                tick()

    def _is_wanted(self) -> bool:
        if not self._is_leaving and (time.monotonic() > self._leaves_at or not self._has_place()):
            self._leave()
        return not self._is_leaving

    def _has_place(self) -> bool:
        try:
            return os.path.samestat(self._place, (self._folder / "socket").stat())
        except OSError:
            return False

    def _leave(self) -> None:
        """Take no more callers, and let `serve` return once those at work are done."""
        self._is_leaving = True
        self._listener.settimeout(0.01)
        with socket.socket(socket.AF_UNIX) as knock, suppress(OSError):
            if self._has_place():
                channel.attach(knock, str(self._folder))  # `accept` is waiting.
                (self._folder / "socket").unlink()

    def _stat_sources(self) -> list[int]:
        try:
            return [os.stat(path).st_ctime_ns for path in self._sources]
        except OSError:
            return []

    def _attend(self, caller: Caller) -> None:
        try:
            with caller.peer, suppress(OSError, EOFError):
                caller.peer.settimeout(channel.SILENCE_SECONDS)
                if self._admits(caller.peer):
                    self._answer(caller, *channel.receive(caller.peer))
        finally:
            self._callers.discard(caller)

    def _admits(self, peer: socket.socket) -> bool:
        """Only a caller that can write the ledger, and that sees the same files as the helper."""
        _, proofs, _, _ = socket.recv_fds(peer, 1, 1)
        if not proofs:
            return False
        try:
            is_lock = os.path.samestat(os.fstat(proofs[0]), (self._folder / "lock").stat())
            is_writable = fcntl.fcntl(proofs[0], fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDWR
        finally:
            os.close(proofs[0])
        return is_lock and is_writable and _view(channel.process_at(peer)) == _view(os.getpid())

    def _answer(
        self, caller: Caller, installation: object, name: str, arguments: tuple[object, ...]
    ) -> None:
        if name == "status":
            about = {"pid": os.getpid(), "version": __version__, "startedAt": self._started_at}
            caller.tell(answer={"running": True, **about, **self._status()})
        elif name == "stop":
            self._leave()
            caller.tell(answer=True)
        elif self._stat_sources() != self._edition:
            self._leave()  # It was upgraded. The next hook starts the new release.
        elif installation == channel.INSTALLATION and not self._is_leaving:
            self._leaves_at = time.monotonic() + IDLE_SECONDS
            self._operations[name](caller, *arguments)


def _view(process: int) -> object:
    """What decides which files a process finds at a path, and which it may read."""
    if sys.platform != "linux":
        return None
    places = ("root", "ns/mnt", "ns/user", "ns/pid")
    links = [os.readlink(f"/proc/{process}/{place}") for place in places]
    lines = Path(f"/proc/{process}/status").read_bytes().splitlines()
    return links, [
        line for line in lines if line.startswith((b"Uid", b"Gid", b"Groups", b"CapEff"))
    ]
