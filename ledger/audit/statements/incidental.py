"""Tell the changes that someone made from those that their tools left behind."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger import regex
from ledger.audit.record import Record
from ledger.audit.statements.tokens import vocabulary
from ledger.runs.inputs import is_cache
from ledger.workspace import names

if TYPE_CHECKING:
    from ledger.models.workspaces import Change

_OUTPUT_FOLDERS = vocabulary(
    "build dist target out obj coverage htmlcov .next .nuxt .venv venv .gradle _build"
)
_OUTPUT_ENDINGS = (".log", ".o", ".so", ".class", ".tsbuildinfo", ".DS_Store")
_SCRATCH_NAME = regex.deferred(
    r"(?<![a-z])(?:te?mp|scratch|debug|repro(?:duce|duction)?|bak|backup|orig|rej|out(?:put)?|log"
    r"|verify|check|try|quick|probe|demo|^test(?=_))(?![a-z])"
)


def is_generated(change: Change) -> bool:
    """A tool's cache, or git-ignored build output: nobody counts these as files they changed."""
    path = change["path"]
    if change.get("sensitive") in ("git-hook", "git-setting"):
        return False
    is_output = _is_in_output_folder(path) or path.endswith(_OUTPUT_ENDINGS)
    return is_cache(path) or ("gitIgnored" in change and is_output)


def is_work(change: Change) -> bool:
    """Whether a change is surely an edit. `git push -u` alone changes git's settings."""
    if is_generated(change) or change.get("type") == "directory":
        return False
    if "sensitive" in change:
        return change["sensitive"] != "git-setting"
    return "gitIgnored" not in change


def may_be_output(change: Change, record: Record) -> bool:
    """Where git cannot say what is ignored, a folder's name has to."""
    git, path = record.pair.after.git, change["path"]
    is_unknown = not git.available or any(names.is_within(path, place) for place in git.blind)
    return is_unknown and _is_in_output_folder(path)


def may_be_temporary(path: str) -> bool:
    """Whether it is named like something that is made and removed in the course of the work."""
    is_output = _is_in_output_folder(f"{path}/") or is_cache(f"{path}/_")
    return is_output or bool(_SCRATCH_NAME.search(path.lower()))


def _is_in_output_folder(path: str) -> bool:
    folders = path.split("/")[:-1]
    return any(name in _OUTPUT_FOLDERS or name.endswith(".egg-info") for name in folders)
