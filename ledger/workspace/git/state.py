"""Git's state at one checkpoint: how `git status` is read, and how the state is stored."""

from __future__ import annotations

import codecs
import hashlib
import json
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from ledger.log import entries, facts
from ledger.store.connection import Store
from ledger.workspace import names

if TYPE_CHECKING:
    from ledger.models.workspaces import Git

_EMPTY: Mapping[str, str] = MappingProxyType({})
# These can be long and seldom change, so equal ones are stored once.
LISTINGS = ("status", "branches", "tags", "ignored", "settings")


class GitState(NamedTuple):
    available: bool = False
    error: str = ""
    """Why git, or just its status, gave no answer. Empty outside a repository."""
    head: str = ""
    branch: str = ""
    prefix: str = ""
    """The root's path from the repository's top."""
    status: tuple[str, ...] = ()
    """The first porcelain lines, relative to the repository's top."""
    status_count: int = 0
    filtered: int = 0
    """How many of those lines may show only because filters such as LFS were switched off."""
    hidden: int = 0
    """In a clean tree: present files that git was told to assume unchanged or to skip."""
    branches: Mapping[str, str] = _EMPTY
    tags: Mapping[str, str] = _EMPTY
    stash: tuple[str, ...] = ()
    nested: Mapping[str, str] = _EMPTY
    """The HEAD of each submodule and nested repository, by its path."""
    ignored: frozenset[str] = frozenset()
    blind: tuple[str, ...] = ()
    """Folders in which it is not known what git ignores."""
    settings: Mapping[str, str] = _EMPTY
    """A hash of each setting that runs a program or redirects a remote."""

    def ignores(self, path: str) -> bool:
        return path in self.ignored or not self.ignored.isdisjoint(names.parents(path))

    def may_ignore(self, path: str) -> bool:
        return self.ignores(path) or any(names.is_within(path, folder) for folder in self.blind)

    def summary(self) -> Git:
        git: Git = {"available": self.available}
        if self.head:
            git["head"] = self.head
        if self.branch:
            git["branch"] = self.branch
        if self.error:
            git["error"] = self.error
        elif self.available:
            git["porcelain"] = list(self.status)
            git["statusCount"] = self.status_count
        return git


def save(store: Store, state: GitState) -> dict[str, str | None]:
    """Inside a write: store the listings, and return the checkpoint's three git columns."""
    fields: dict[str, Any] = {
        name: sorted(value) if isinstance(value, frozenset) else value
        for name, value in state._asdict().items()
        if value
    }
    for name in fields.keys() & LISTINGS:
        listing = facts.canonical(fields[name])
        fields[name] = hashlib.sha256(listing.encode()).hexdigest()
        store.db.execute(
            "INSERT OR IGNORE INTO git_listings (sha256, listing) VALUES (?, ?)",
            (fields[name], listing),
        )
    head, branch = fields.pop("head", None), fields.pop("branch", None)
    return {"git_head": head, "git_branch": branch, "git": facts.canonical(fields)}


def load(store: Store, head: str | None, branch: str | None, git: str) -> GitState:
    """The inverse of `save`. Raises LEDGER_TAMPERED if a listing is not the one that was cited."""
    fields = json.loads(git)
    for name in fields.keys() & LISTINGS:
        row = store.db.execute(
            "SELECT listing FROM git_listings WHERE sha256 = ?", (fields[name],)
        ).fetchone()
        if not row or hashlib.sha256(row[0].encode()).hexdigest() != fields[name]:
            raise entries.tampered("A checkpoint's git state")
        fields[name] = json.loads(row[0])
    for name, value in fields.items():
        if isinstance(value, list):
            fields[name] = frozenset(value) if name == "ignored" else tuple(value)
    return GitState(head=head or "", branch=branch or "", **fields)


_LAST_PATH = re.compile(rb'"(?:[^"\\]|\\.)*"$|[^ ]+$')


class Status(NamedTuple):
    """Paths are relative to the repository's top, without a trailing slash."""

    lines: list[str]
    dirty: dict[str, str]
    """Each listed path's two status letters."""
    ignored: list[str]


def parse_status(output: bytes) -> Status:
    status = Status([], {}, [])
    for line in output.splitlines():
        # Git quotes a path that has a space, so the last word or quoted string is the new name.
        match = _LAST_PATH.search(line, 3) if line[3:4] == b'"' or b" " in line[3:] else None
        path = _unquote(match[0] if match else line[3:]).removesuffix("/")
        if line.startswith(b"!!"):
            status.ignored.append(path)
        else:
            status.lines.append(line.decode("ascii", "replace"))
            status.dirty[path] = line[:2].decode("ascii", "replace")
    return status


def _unquote(path: bytes) -> str:
    if path.startswith(b'"'):
        path = codecs.decode(path[1:-1], "unicode_escape").encode("latin-1")
    return names.to_text(path)
