"""One commit of the index repository: what it holds, and how to add files on top of it."""

import base64
import hashlib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from ledger.sync import faults
from ledger.sync.client import Client, field

# Up to this many files are asked for by name, which spares listing a folder that may be huge.
_FEW = 4
_SMALLEST_SPLIT = 50
# GitHub answers 404 for the tree of a commit that has no files.
_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


class Entry(NamedTuple):
    type: str
    sha: str

    def holds(self, text: str) -> bool:
        """Whether this is a file of exactly `text`, going by git's name for it."""
        data = text.encode()
        name = hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False)
        return self == ("blob", name.hexdigest())


OBSTRUCTED = Entry("obstructed", "")
"""Stands for a path that cannot be written without replacing a file where a folder must be."""


class Listing(NamedTuple):
    entries: dict[str, Entry]
    truncated: bool


class Snapshot:
    def __init__(self, client: Client, branch: str, commit: str) -> None:
        self._client = client
        self._branch = branch
        self._commit = commit
        self._answers: dict[str, Any] = {}
        self._tree = field(client.get(f"git/commits/{commit}"), str, "tree", "sha")

    def names(self, folder: str) -> list[str]:
        """The names in a folder of at most 1,000 entries; none if there is no such folder."""
        answer = self._contents(folder)
        return [field(item, str, "name") for item in answer] if isinstance(answer, list) else []

    def content(self, path: str) -> bytes:
        """A file's bytes. Anything else, and a file of over 1 MB, reads as empty."""
        answer = self._contents(path)
        if not isinstance(answer, dict) or answer.get("type") != "file":
            return b""
        try:
            return base64.b64decode(field(answer, str, "content"))
        except ValueError:
            raise faults.garbled() from None

    def find(self, paths: Collection[str]) -> dict[str, Entry]:
        """What stands at each of `paths`. A path left out is known to be free."""
        return self._find(self._tree, "", paths)

    def _find(self, tree: str, prefix: str, paths: Collection[str]) -> dict[str, Entry]:
        """`paths` are relative to `tree`, which stands at `prefix`. Returns whole paths."""
        nested = any("/" in path for path in paths)
        if len(paths) <= _FEW and not nested:
            return self._ask(prefix, paths)
        if prefix and nested and len(paths) > _FEW:
            whole = self._listing(tree, recursive=True)
            if not whole.truncated:
                found = {prefix + path: _entry_at(whole.entries, path) for path in paths}
                return {path: entry for path, entry in found.items() if entry}
        return self._descend(self._listing(tree), prefix, paths)

    def _descend(self, listing: Listing, prefix: str, paths: Collection[str]) -> dict[str, Entry]:
        below: dict[str, list[str]] = {}
        for path in paths:
            below.setdefault(path.partition("/")[0], []).append(path)
        entries = listing.entries
        if listing.truncated:
            # A listing that was cut off proves nothing about the names that it lacks.
            asked = self._ask(prefix, below.keys() - entries.keys())
            entries = entries | {path.removeprefix(prefix): asked[path] for path in asked}
        found = {}
        for name in below.keys() & entries.keys():
            entry, inner = entries[name], [path.partition("/")[2] for path in below[name]]
            if inner == [""]:
                found[prefix + name] = entry
            elif entry.type != "tree":
                found |= {prefix + path: OBSTRUCTED for path in below[name]}
            elif entry.sha:
                found |= self._find(entry.sha, f"{prefix}{name}/", inner)
            else:
                found |= self._descend(Listing({}, truncated=True), f"{prefix}{name}/", inner)
        return found

    def _ask(self, prefix: str, paths: Collection[str]) -> dict[str, Entry]:
        """Look paths up one by one. A folder answers with its contents, and not its own `sha`."""
        found = {}
        for path in (prefix + each for each in paths):
            answer = self._contents(path)
            if isinstance(answer, list):
                found[path] = Entry("tree", "")
            elif answer is not None:
                kind = field(answer, str, "type")
                found[path] = Entry("blob" if kind == "file" else kind, field(answer, str, "sha"))
        return found

    def _listing(self, tree: str, *, recursive: bool = False) -> Listing:
        if tree == _EMPTY_TREE:
            return Listing({}, truncated=False)
        answer = self._client.get(f"git/trees/{tree}", {"recursive": "1"} if recursive else None)
        entries = {
            field(item, str, "path"): Entry(field(item, str, "type"), field(item, str, "sha"))
            for item in field(answer, list, "tree")
        }
        return Listing(entries, bool(answer.get("truncated")))

    def _contents(self, path: str) -> Any:
        if path not in self._answers:
            address = f"contents/{quote(path)}"
            self._answers[path] = self._client.get(address, {"ref": self._commit}, absent=(404,))
        return self._answers[path]

    def commit(self, files: Mapping[str, str], message: str) -> None:
        """Add `files`, at paths that `find` showed to be free, if the branch has not moved."""
        entries = [
            {"path": path, "mode": "100644", "type": "blob", "content": content}
            for path, content in files.items()
        ]
        body = {
            "message": message,
            "tree": self._grow(self._tree, entries),
            "parents": [self._commit],
        }
        commit = field(self._client.write("POST", "git/commits", body), str, "sha")
        ref = f"git/refs/heads/{quote(self._branch)}"
        self._client.write("PATCH", ref, {"sha": commit, "force": False}, raced=(409, 422))

    def _grow(self, tree: str, entries: list[dict[str, str]]) -> str:
        """GitHub gives up on a request after ten seconds, so a big one that fails is halved."""
        try:
            made = self._client.write("POST", "git/trees", {"base_tree": tree, "tree": entries})
        except faults.UnavailableError:
            if len(entries) <= _SMALLEST_SPLIT:
                raise
            half = len(entries) // 2
            return self._grow(self._grow(tree, entries[:half]), entries[half:])
        return field(made, str, "sha")


def _entry_at(entries: Mapping[str, Entry], path: str) -> Entry | None:
    folder = path
    while folder := folder.rpartition("/")[0]:
        if folder in entries and entries[folder].type != "tree":
            return OBSTRUCTED
    return entries.get(path)
