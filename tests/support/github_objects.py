"""Git's object model in memory: blobs, trees and commits, each named by its content."""

import hashlib


class Objects:
    def __init__(self):
        self.blobs, self.trees, self.commits = {}, {}, {}

    def blob(self, data):
        return _keep(self.blobs, b"blob", data, data)

    def tree(self, base, files):
        """The tree `base` (or an empty one) with `files` written over whatever is in their way."""
        entries, folders = dict(self.trees.get(base, {})), {}
        for path, data in files.items():
            name, _, rest = path.partition("/")
            if rest:
                folders.setdefault(name, {})[rest] = data
            else:
                entries[name] = ("blob", self.blob(data))
        for name, inner in folders.items():
            entries[name] = ("tree", self.tree(entries.get(name, (None, None))[1], inner))
        entries = dict(sorted(entries.items()))
        return _keep(self.trees, b"tree", repr(entries).encode() if entries else b"", entries)

    def commit(self, tree, parents, message):
        commit = {"tree": tree, "parents": parents, "message": message}
        return _keep(self.commits, b"commit", repr(commit).encode(), commit)

    def walk(self, tree, prefix=""):
        """Yield (path, type, sha) for everything under a tree."""
        for name, (kind, sha) in self.trees[tree].items():
            yield prefix + name, kind, sha
            if kind == "tree":
                yield from self.walk(sha, f"{prefix}{name}/")

    def at(self, commit, path):
        """(type, sha) of what a commit has at `path`, or None."""
        entry = ("tree", self.commits[commit]["tree"])
        for name in path.split("/"):
            entry = entry and self.trees.get(entry[1], {}).get(name)
        return entry

    def files(self, commit):
        found = self.walk(self.commits[commit]["tree"])
        return {path: self.blobs[sha] for path, kind, sha in found if kind == "blob"}

    def history(self, commit):
        """Yield a commit and its ancestors."""
        while commit:
            yield commit
            commit = next(iter(self.commits[commit]["parents"]), None)


def _keep(table, kind, data, value):
    sha = hashlib.sha1(b"%b %d\0%b" % (kind, len(data), data)).hexdigest()
    table[sha] = value
    return sha
