"""Options that a tool takes from the environment or the project, and not from its command line."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from ledger.runs import scripts

PYTEST_SETTINGS = (
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
_VARIABLES = {"pytest": "PYTEST_ADDOPTS", "go test": "GOFLAGS"}


def from_environment(tool: str, variables: Mapping[str, str]) -> list[str]:
    """The arguments that `tool` takes from a variable."""
    if tool in ("unittest", "django test") and variables.get("PYTHONOPTIMIZE", "").strip("0"):
        return ["-O"]  # Which drops every `assert`.
    text = variables.get(_VARIABLES.get(tool, ""), "")
    try:
        return shlex.split(text)
    except ValueError:
        return [text]


def from_manifest(tool: str, arguments: list[str], folder: str) -> list[str]:
    """The filters that a project sets for itself, and that the output need not show."""
    if tool == "pytest":
        return _pytest_deselection(folder)
    # In a workspace with a package at its top, cargo takes that package alone.
    if not tool.startswith("cargo ") or {"--workspace", "--all"} & {*arguments}:
        return []
    manifest = scripts.text_of(os.path.join(folder, "Cargo.toml"))
    has_members = "[package]" in manifest and re.search(r"^members *=", manifest, re.MULTILINE)
    return ["no --workspace"] if has_members or "default-members" in manifest else []


def _pytest_deselection(folder: str) -> list[str]:
    """With `-n` or `-qq`, pytest does not say that it deselected tests."""
    for place in (Path(folder), *Path(folder).parents):
        for name in PYTEST_SETTINGS:
            text = re.sub(r"#.*", "", scripts.text_of(str(place / name)))
            if found := re.search(r"^addopts *=.*(\n[ \t].*)*", text, re.MULTILINE):
                narrowing = re.findall(r"(?<![\w-])(-[km]|--deselect|--lf)\b", found[0])
                return [f"{option} in {name}" for option in dict.fromkeys(narrowing)]
    return []
