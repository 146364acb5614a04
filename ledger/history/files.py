"""Find transcripts, and tell which reader each needs."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ledger.clients.client import folder_set_by
from ledger.errors import LedgerError, quoted
from ledger.history import codex
from ledger.history.atif import AtifReader
from ledger.history.claude import ClaudeReader
from ledger.history.gemini import GeminiReader
from ledger.history.reader import Reader, first_records, records
from ledger.workspace import roots

READERS: tuple[type[Reader], ...] = (ClaudeReader, codex.CodexReader, GeminiReader, AtifReader)
_ENDINGS = (".jsonl", ".json", ".jsonl.zst")
_NOTES = "summary file-history-snapshot queue-operation system progress permission-mode attachment"
_UNKNOWN = "It is not a transcript of Claude Code, Codex or Gemini CLI, nor an ATIF trajectory."


class Found(NamedTuple):
    path: Path
    is_named: bool
    """The caller named this very file."""


def usual_places() -> dict[Path, str]:
    """The folders in which the clients keep transcripts, each with the pattern of their names."""
    home = Path.home()
    of_codex = folder_set_by("CODEX_HOME") or home / ".codex"
    return {
        (folder_set_by("CLAUDE_CONFIG_DIR") or home / ".claude") / "projects": "*/*.jsonl",
        of_codex / "sessions": "**/rollout-*.jsonl*",
        of_codex / "archived_sessions": "**/rollout-*.jsonl*",
        (folder_set_by("GEMINI_CLI_HOME") or home) / ".gemini/tmp": "*/chats/session-*.json*",
    }


def recent(days: float) -> list[Found]:
    """The clients' own transcripts that were written in the last days."""
    paths = (path for folder, names in usual_places().items() for path in folder.glob(names))
    since = time.time() - days * 86_400
    return [
        Found(it, False)
        for it in sorted(paths)
        if os.path.isfile(it) and it.stat().st_mtime >= since
    ]


def at(paths: Iterable[str | os.PathLike[str]]) -> list[Found]:
    """These files, and what may be transcripts in these folders. Raises INVALID_FILE."""
    found: dict[Path, bool] = {}
    for given in paths:
        name = os.path.expanduser(given)
        if os.path.isdir(name):
            for folder, _, files in sorted(os.walk(os.path.realpath(name))):
                inside = (Path(folder, file) for file in sorted(files) if file.endswith(_ENDINGS))
                found |= {path: path in found for path in inside if path.is_file()}
        elif os.path.isfile(name):
            found[Path(os.path.realpath(name))] = True
        else:
            raise LedgerError(
                "INVALID_FILE",
                f"{quoted(os.fspath(given))} is not a file or a folder. Check its path.",
            )
    return [Found(*each) for each in found.items()]


def reader_of(path: Path) -> type[Reader] | str:
    """The reader of a file's format, or why there is none."""
    for record in first_records(path):
        if reader := next((each for each in READERS if each.recognises(record)), None):
            return reader
    first = next(records(path), "It is empty.")
    return first if isinstance(first, str) else _UNKNOWN


def is_of_no_interest(path: Path) -> bool:
    """Whether an unknown file is plainly no transcript: other JSON, or a client's notes on one."""
    kinds = {record["type"].text for record in first_records(path)}
    return bool(kinds) and (path.suffix == ".json" or kinds <= set(_NOTES.split()))


def conversations(formats: dict[Path, type[Reader]], found: Iterable[Found]) -> list[Reader]:
    """A reader for each of these files but those of subagents, which go with their parents.

    A subagent's file may also be among the others that were `found`.
    """
    rollouts = [path for path, reader in formats.items() if reader is codex.CodexReader]
    others = [path for path, _ in found if rollouts and path.name.startswith("rollout-")]
    threads = _Threads(rollouts + others)
    readers = [
        reader(path, threads.below(path)) for path, reader in formats.items() if path.exists()
    ]
    taken = {path for reader in readers for path in reader.subagents}
    return [reader for reader in readers if reader.path not in taken]


def root_of(project: str) -> str:
    """A transcript that names no folder is taken to be of this one."""
    if not project:
        return roots.current_project()
    return roots.real(roots.project_top(project) if os.path.isdir(project) else project)


class _Threads:
    """Codex keeps a subagent in a rollout of its own, beside its parent's or on a later day."""

    def __init__(self, rollouts: list[Path]) -> None:
        beside = (
            it for folder in {path.parent for path in rollouts} for it in folder.glob("rollout-*")
        )
        self._ids: dict[Path, str] = {}
        self._children: dict[str, list[Path]] = defaultdict(list)
        for path in sorted({*rollouts, *filter(Path.is_file, beside)}):
            self._ids[path], parent = codex.thread_of(path)
            if parent:
                self._children[parent].append(path)

    def below(self, path: Path) -> list[Path]:
        found = [path]
        for each in found:
            found += (
                it for it in self._children.get(self._ids.get(each, ""), ()) if it not in found
            )
        return found[1:]
