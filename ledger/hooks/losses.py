"""Remember that the person was told of something unrecorded, so that they are told once.

The ledger may be the very thing that failed, so each reminder is an empty file in the user's
cache folder. If that fails too, saying it twice is better than not saying it.
"""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from ledger.hooks.adapters import Event
from ledger.hooks.options import Options
from ledger.system.places import user_folder

Loss = Literal["turn", "run"]

_KEPT_SECONDS = 24 * 3600


def is_news(event: Event, options: Options, lost: Loss) -> bool:
    """Whether to tell of this loss, which then counts as told. A lost turn covers its runs."""
    marker = _marker(event, options, lost)
    with suppress(OSError):
        marker.parent.mkdir(parents=True, exist_ok=True)
        for old in marker.parent.iterdir():
            if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                old.unlink()
    if was_told(event, options, lost) or was_told(event, options, "turn"):
        return False
    with suppress(OSError):
        marker.touch()
    return True


def was_told(event: Event, options: Options, lost: Loss) -> bool:
    return os.path.exists(_marker(event, options, lost))


def forget(event: Event, options: Options) -> None:
    """Recording works again, so the next loss is news."""
    for lost in get_args(Loss):
        with suppress(OSError):
            _marker(event, options, lost).unlink()


def _marker(event: Event, options: Options, lost: Loss) -> Path:
    ledger = options.ledger or os.environ.get("EVIDENCE_ROOT")
    name = hashlib.sha256(ascii((ledger, event.client, event.conversation, lost)).encode())
    folder = user_folder("cache") / "told"
    return folder / name.hexdigest()[:32]
