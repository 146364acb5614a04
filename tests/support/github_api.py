"""The endpoints of GitHub's REST API for one repository, over real refs, trees and commits.

It is as unforgiving as GitHub: a tree with no `base_tree` drops every other file, a path is
silently overwritten, and `force` moves a ref anywhere.
"""

import base64
import re
from itertools import islice

from tests.support.github_objects import Objects

NOT_FOUND = (404, {"message": "Not Found"})


class Repository:
    def __init__(self):
        self.objects = Objects()
        self.refs = {}
        self.visibility = "private"
        self.default_branch = "main"
        self.listing_limit = 100_000

    def push(self, files, branch="main"):
        """Commit `files`, as somebody else would."""
        tip = self.refs.get(branch)
        data = {path: t.encode() if isinstance(t, str) else t for path, t in files.items()}
        tree = self.objects.tree(tip and self.objects.commits[tip]["tree"], data)
        self.refs[branch] = self.objects.commit(tree, [tip] if tip else [], "Push")
        return self.refs[branch]

    def files(self, prefix="", branch="main"):
        found = self.objects.files(self.refs[branch]) if branch in self.refs else {}
        return {path: data for path, data in found.items() if path.startswith(prefix)}

    def rewritten(self, branch="main"):
        """The paths that any commit in a branch's history has changed or dropped."""
        damaged, later = set(), None
        for commit in self.objects.history(self.refs[branch]):
            files = self.objects.files(commit)
            if later is not None:
                damaged |= {path for path, data in files.items() if later.get(path) != data}
            later = files
        return damaged

    def answer(self, method, path, query, body):
        """(status, JSON) for a request whose `path` is relative to the repository."""
        if path.startswith("/git/") and not self.refs:
            return 409, {"message": "Git Repository is empty."}
        for route, respond in self._ROUTES.items():
            if match := re.fullmatch(route, f"{method} {path}"):
                return respond(self, *match.groups(), **(body or query))
        return NOT_FOUND

    def _describe(self):
        return 200, {
            "private": self.visibility != "public",
            "visibility": self.visibility,
            "default_branch": self.default_branch,
        }

    def _get_ref(self, branch):
        if branch not in self.refs:
            return NOT_FOUND
        return 200, {"ref": f"refs/heads/{branch}", "object": {"sha": self.refs[branch]}}

    def _create_ref(self, ref, sha):
        branch = ref.removeprefix("refs/heads/")
        if branch in self.refs or sha not in self.objects.commits:
            return 422, {"message": "Reference already exists"}
        self.refs[branch] = sha
        return 201, self._get_ref(branch)[1]

    def _update_ref(self, branch, sha, force=False):
        if branch not in self.refs:
            return 422, {"message": "Reference does not exist"}
        if not force and self.refs[branch] not in self.objects.history(sha):
            return 422, {"message": "Update is not a fast forward"}
        self.refs[branch] = sha
        return self._get_ref(branch)

    def _get_commit(self, sha):
        commit = self.objects.commits.get(sha)
        return (200, {"sha": sha, "tree": {"sha": commit["tree"]}}) if commit else NOT_FOUND

    def _create_commit(self, message, tree, parents=()):
        if tree not in self.objects.trees or not set(parents) <= self.objects.commits.keys():
            return 422, {"message": "Object does not exist"}
        return 201, {"sha": self.objects.commit(tree, list(parents), message)}

    def _get_tree(self, sha, recursive=None):
        if not self.objects.trees.get(sha):
            return NOT_FOUND
        children = ((name, *entry) for name, entry in self.objects.trees[sha].items())
        found = list(self.objects.walk(sha) if recursive else children)
        listed = [{"path": path, "type": kind, "sha": sha} for path, kind, sha in found]
        limit = self.listing_limit
        return 200, {"tree": listed[:limit], "truncated": len(listed) > limit}

    def _create_tree(self, tree, base_tree=None):
        if any((entry["mode"], entry["type"]) != ("100644", "blob") for entry in tree):
            return 422, {"message": "Invalid tree info"}
        files = {entry["path"]: entry["content"].encode() for entry in tree}
        return 201, {"sha": self.objects.tree(base_tree, files)}

    def _get_contents(self, path, ref=None):
        commit = self.refs.get(ref or self.default_branch, ref)
        entry = commit in self.objects.commits and self.objects.at(commit, path)
        if not entry:
            return NOT_FOUND
        kind, sha = entry
        if kind == "tree":
            return 200, [{"name": name} for name in islice(self.objects.trees[sha], 1000)]
        content = base64.encodebytes(self.objects.blobs[sha]).decode()
        return 200, {"type": "file", "sha": sha, "encoding": "base64", "content": content}

    def _put_contents(self, path, message, content, branch=None, sha=None):
        branch = branch or self.default_branch
        if self.refs and branch not in self.refs:
            return NOT_FOUND
        old = self.refs and self.objects.at(self.refs[branch], path)
        if old and sha != old[1]:
            return 409 if sha else 422, {"message": '"sha" does not match'}
        commit = self.push({path: base64.b64decode(content)}, branch)
        return 200 if old else 201, {"commit": {"sha": commit, "message": message}}

    _ROUTES = {  # noqa: RUF012
        "GET ": _describe,
        "GET /git/ref/heads/(.+)": _get_ref,
        "POST /git/refs": _create_ref,
        "PATCH /git/refs/heads/(.+)": _update_ref,
        "GET /git/commits/(.+)": _get_commit,
        "POST /git/commits": _create_commit,
        "GET /git/trees/(.+)": _get_tree,
        "POST /git/trees": _create_tree,
        "GET /contents/(.+)": _get_contents,
        "PUT /contents/(.+)": _put_contents,
    }
