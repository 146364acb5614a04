"""Where desktop applications keep their settings, and how their shells quote a command."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path


def settings_folder() -> Path:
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
