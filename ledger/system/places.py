"""The user's own folders for this application."""

import os
import sys
from pathlib import Path
from typing import Literal

_APP = "evidence-ledger"
_XDG_DEFAULTS = {"config": ".config", "data": ".local/share", "cache": ".cache"}


def user_folder(kind: Literal["config", "data", "cache"]) -> Path:
    # Importing platformdirs takes a hook a tenth of its time, and Linux's rule is one line.
    if sys.platform == "linux":
        chosen = os.environ.get(f"XDG_{kind.upper()}_HOME", "")
        return Path(chosen if os.path.isabs(chosen) else Path.home() / _XDG_DEFAULTS[kind], _APP)
    from platformdirs import PlatformDirs

    folder: Path = getattr(PlatformDirs(_APP, appauthor=False), f"user_{kind}_path")
    return folder
