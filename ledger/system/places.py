"""The user's folders for this application and for desktop ones, and how shells quote a command."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

_APP = "evidence-ledger"
_XDG_DEFAULTS = {"config": ".config", "data": ".local/share", "cache": ".cache"}


def user_folder(kind: Literal["config", "data", "cache"]) -> Path:
    # Linux's rule is one line, and a relative XDG path must not count.
    if sys.platform == "linux":
        chosen = os.environ.get(f"XDG_{kind.upper()}_HOME", "")
        return Path(chosen if os.path.isabs(chosen) else Path.home() / _XDG_DEFAULTS[kind], _APP)
    if sys.platform == "win32" and (local := os.environ.get("LOCALAPPDATA")):
        # The same as platformdirs gives, except that the environment can redirect it.
        return Path(local, _APP, "Cache" if kind == "cache" else "")
    from platformdirs import PlatformDirs

    folder: Path = getattr(PlatformDirs(_APP, appauthor=False), f"user_{kind}_path")
    return folder


def desktop_settings_folder() -> Path:
    """The folder in which an Electron application makes its own."""
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming")
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def shell_line(words: Sequence[str], *, powershell: bool = False) -> str:
    """`words` as one command. `powershell` says that on Windows it is PowerShell that reads it."""
    if sys.platform != "win32":
        return shlex.join(words)
    # Forward slashes and double quotes mean the same to cmd, PowerShell and Git Bash.
    paths = (word.replace("\\", "/") for word in words)
    line = " ".join(word if re.fullmatch(r"[\w/:.-]+", word) else f'"{word}"' for word in paths)
    return f"& {line}" if powershell else line
