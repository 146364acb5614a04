"""Read a clone: its recorded sessions, its commits and its files. Nothing is written to it."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

GIT_ENVIRONMENT = {
    "PATH": os.environ.get("PATH", os.defpath),
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ALLOW_PROTOCOL": "none",  # A partial clone must not fetch what it lacks.
    "GIT_LITERAL_PATHSPECS": "1",
}


def git(folder: Path, *arguments: str, data: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    command = ["git", "-C", str(folder), *arguments]
    return subprocess.run(
        command, input=data, capture_output=True, env=GIT_ENVIRONMENT, check=False
    )


def decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


class Recording(NamedTuple):
    """The longest transcript of one session, and the first checkpoint that cites it."""

    blob: str
    size: int
    checkpoint: str


class Commit(NamedTuple):
    id: str
    parent: str
    time: int
    checkpoints: list[str]


class Clone:
    def __init__(self, clones: Path, repo: str) -> None:
        folder = clones / repo.replace("/", "+")
        self.path = folder / "repo" if (folder / "repo").is_dir() else folder
        if not self.path.is_dir():
            raise SystemExit(f"There is no clone of {repo} at {folder}.")

    def git(self, *arguments: str) -> str:
        return decoded(git(self.path, *arguments).stdout)

    def blobs(self, names: list[str]) -> Iterator[str | None]:
        out = git(
            self.path, "cat-file", "--batch", data="".join(f"{n}\n" for n in names).encode()
        ).stdout
        start = 0
        for _ in names:
            end = out.find(b"\n", start)
            if end < 0 or out[start:end].endswith(b"missing"):
                start = max(start, end + 1)
                yield None
            else:
                start = end + 2 + int(out[start:end].split()[2])
                yield decoded(out[end + 1 : start - 1])

    def blob(self, name: str) -> str | None:
        found = git(self.path, "cat-file", "blob", name)
        return None if found.returncode else decoded(found.stdout)

    def tree(self, commit: str) -> dict[str, str]:
        """The blob id of each file."""
        return {
            path: about.split()[2] for about, _, path in self._rows(commit) if " blob " in about
        }

    def links(self, commit: str) -> set[str]:
        return {path for about, _, path in self._rows(commit) if about.startswith("120000")}

    def _rows(self, commit: str) -> Iterator[tuple[str, str, str]]:
        return (row.partition("\t") for row in self.git("ls-tree", "-rz", commit).split("\0"))

    def full_id(self, commit: str | None) -> str:
        is_id = commit and re.fullmatch(r"[0-9a-f]{7,40}", commit)
        return (
            self.git("rev-parse", "-q", "--verify", f"{commit}^{{commit}}").strip() if is_id else ""
        )

    def paths_of(self, commit: str) -> list[str]:
        names = self.git(
            "diff-tree", "-rz", "--name-only", "--no-commit-id", "--no-renames", commit
        )
        return names.split("\0")[:-1]

    def holds_text(self, commit: str, text: str) -> bool:
        return git(self.path, "grep", "-qIF", "-e", text, commit).returncode == 0

    @cached_property
    def commits(self) -> list[Commit]:
        log = self.git("log", "--exclude=*entire/*", "--all", "--format=%x1e%H%x1f%P%x1f%ct%x1f%B")
        rows = (entry.split("\x1f", 3) for entry in log.split("\x1e")[1:])
        return [
            Commit(name, parents[:40], int(time), re.findall(r"Entire-Checkpoint: (\w+)", body))
            for name, parents, time, body in rows
        ]

    def likely_bases(self, checkpoint: str, began: float) -> list[str]:
        """Commits that a session may have begun from, the likeliest first."""
        cited = [each.parent for each in reversed(self.commits) if checkpoint in each.checkpoints]
        earlier = sorted(
            (each for each in self.commits if each.time < began), key=lambda each: -each.time
        )
        return [*cited[:2], *(each.id for each in earlier[:2] or self.commits[-1:])]

    def recordings(self) -> dict[str, Recording]:
        """By the client's session id."""
        found = list(self._transcripts())
        longest: dict[str, tuple[int, str]] = {}
        first: dict[str, tuple[str, str]] = {}
        for (_, blob, size), text in zip(
            found, self.blobs([name for name, _, _ in found]), strict=True
        ):
            try:
                about = json.loads(text or "")
            except ValueError:
                continue
            session = str(about.get("session_id"))
            cited = (about.get("created_at", ""), about.get("checkpoint_id") or "")
            first[session] = min(first.get(session, cited), cited)
            if size > longest.get(session, (0, ""))[0]:
                longest[session] = (size, blob)
        return {
            name: Recording(blob, size, first[name][1]) for name, (size, blob) in longest.items()
        }

    def _transcripts(self) -> Iterator[tuple[str, str, int]]:
        """The name of each transcript's metadata, its blob and its size."""
        refs = self.git("for-each-ref", "--format=%(refname)").split()
        refs = [ref for ref in refs if "entire/checkpoints" in ref]
        for ref in refs[::3] if len(refs) > 250 else refs:
            for row in self.git("ls-tree", "-rl", ref).splitlines():
                about, _, path = row.partition("\t")
                *_, blob, size = about.split()
                if path.endswith("full.jsonl") and size.isdigit():
                    yield f"{ref}:{path.removesuffix('full.jsonl')}metadata.json", blob, int(size)
