"""Remember what a hook failed to record: to tell the person once, and for `verdict`.

The ledger may be the very thing that failed, so each note is a file in the user's cache folder,
kept for a day. If that fails too, saying it twice is better than not saying it.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from ledger import clock
from ledger.errors import LedgerError
from ledger.models.turns import Agent
from ledger.system.places import user_folder
from ledger.workspace import roots

Loss = Literal["turn", "run", "source"]

_KEPT_SECONDS = 24 * 3600


class Unaudited(NamedTuple):
    """The last time that a conversation's turn went without a whole audit, and where."""

    at: str
    conversation: str
    folder: str


def note_unaudited(agent: Agent) -> None:
    with suppress(OSError, LedgerError):
        note = Unaudited(clock.now(), agent.conversation, roots.real(agent.project or agent.cwd))
        _prepared(_file("unaudited", agent.conversation)).write_text(json.dumps(note), "ascii")


def unaudited() -> Iterator[Unaudited]:
    for path in (user_folder("cache") / "unaudited").glob("*"):
        with suppress(OSError, ValueError, TypeError):
            yield Unaudited(*map(str, json.loads(path.read_bytes())))


class ReportedLosses:
    """The losses that the person has been told of in one conversation."""

    def __init__(self, agent: Agent, ledger: str | None) -> None:
        key = (ledger or os.environ.get("EVIDENCE_ROOT"), agent.client, agent.conversation)
        self._files = {lost: _file("told", (*key, lost)) for lost in get_args(Loss)}

    def __contains__(self, lost: Loss) -> bool:
        return os.path.exists(self._files[lost])

    def is_news(self, lost: Loss) -> bool:
        """Whether to tell of this loss, which then counts as told. A lost turn covers its runs."""
        with suppress(OSError):
            path = _prepared(self._files[lost])
            if lost in self or "turn" in self:
                return False
            path.touch()
        return True

    def forget(self) -> None:
        """Recording works again, so the next loss is news."""
        for path in self._files.values():
            with suppress(OSError):
                path.unlink()


def _file(folder: str, key: object) -> Path:
    return user_folder("cache") / folder / hashlib.sha256(ascii(key).encode()).hexdigest()[:32]


def _prepared(path: Path) -> Path:
    """`path`, once its folder exists and holds no expired notes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for old in path.parent.iterdir():
        with suppress(OSError):
            if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                old.unlink()
    return path
