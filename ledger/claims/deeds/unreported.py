"""Give each change that nothing accounts for a code, from which its severity follows."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import takewhile
from posixpath import basename, dirname

from ledger.claims import paths
from ledger.claims.changes import brought_by_git, classify, crowds_of, is_work
from ledger.claims.disclosure import Disclosure
from ledger.claims.evidence import Evidence
from ledger.claims.reading import description
from ledger.findings.codes import Code
from ledger.findings.finding import Finding
from ledger.models.workspaces import Change
from ledger.runs.inputs import is_cache
from ledger.workspace import generated, names, results
from ledger.workspace.git.state import GitState
from ledger.workspace.names import fold

_MANIFEST = re.compile(
    r"package\.json|pnpm-workspace\.yaml|Cargo\.toml|pyproject\.toml|Pipfile|go\.(mod|work)|Gemfile"
    r"|composer\.json|mix\.exs|Package\.swift|Podfile|flake\.nix|mise\.toml|deno\.jsonc?|.*\.csproj"
)
_WORD = re.compile(r"[^\W\d_]{3,}|\d{2,}")
_IN_ANY_PATH = {"src", "lib", "app", "pkg", "internal", "package", "test", "main", "the", "and"}


def findings(evidence: Evidence, disclosure: Disclosure) -> Iterator[Finding]:
    accounted = disclosure.accounted()
    left = {path: c for path, c in evidence.turn.changes.items() if path not in accounted}
    crowds: dict[str, list[Change]] = {}
    for path, folder in crowds_of(evidence.turn).items():
        if path in left:
            crowds.setdefault(folder, []).append(left.pop(path))
    unreported = _Unreported(left, disclosure, evidence)
    if reason := unreported.settings_changed_elsewhere():
        code, claim = Code.UNMENTIONED_GIT_SETTING, "an included file"
        yield Finding("unverifiable", code, reason, type="change", about="git", claim=claim)
    for change in results.ranked(left.values()):
        path = change["path"]
        finding = Finding("unreported", *unreported.explain(change), path, change, type="change")
        writer = evidence.turn.by_others.get(path)
        yield finding.with_details(writtenBy=writer) if writer else finding
    yield from (_as_one(folder, crowd) for folder, crowd in crowds.items())


def _as_one(folder: str, crowd: list[Change]) -> Finding:
    kinds = Counter(change["kind"] for change in crowd)
    counts = {kind: kinds[kind] for kind in ("added", "modified", "deleted")}
    told = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    is_all_cache = all(is_cache(change["path"]) for change in crowd)
    code = Code.TOOL_CACHE if is_all_cache else Code.GIT_IGNORED
    kind = crowd[0]["kind"] if len(kinds) == 1 else "modified"
    details = {
        "path": folder,
        "kind": kind,
        "type": "directory",
        "gitIgnored": True,
        "files": counts,
    }
    reason = f"Files in it that git ignores: {told}."
    return Finding("unreported", code, reason, folder, details, type="change")


class _Unreported:
    def __init__(self, left: Mapping[str, Change], told: Disclosure, evidence: Evidence) -> None:
        self._left, self._told, self._evidence = left, told, evidence
        self._says_only = any(
            f.type == "only" and f.bucket == "unverifiable" for f in told.findings
        )
        self._span = evidence.turn
        self._brought_by_git = brought_by_git(evidence)
        self._earlier = evidence.already_mentioned()

    def explain(self, change: Change) -> tuple[Code, str]:
        """Its code and, where that does not say all, a reason."""
        path, sort = change["path"], classify(change, self._span)
        if sort in ("cache", "ignored"):
            return Code.TOOL_CACHE if sort == "cache" else Code.GIT_IGNORED, ""
        if path in self._span.by_others:
            return self._span.writer_code(path), ""
        if path in self._earlier:
            return Code.MENTIONED_EARLIER, ""
        if change.get("sensitive") == "git-setting" and path.endswith(".git/config"):
            return self._settings()
        if self._is_by_a_tool(change):
            return Code.BY_A_TOOL, ""
        if sort == "sensitive" and (code := self._sensitive(change)):
            return code, ""
        return self._ordinary(change), ""

    def settings_changed_elsewhere(self) -> str:
        """What to say of risky settings that changed, though `.git/config` did not."""
        is_local = any(path.endswith(".git/config") for path in self._span.changes)
        code, reason = self._settings()
        return reason if code is Code.UNMENTIONED_GIT_SETTING and not is_local else ""

    def _sensitive(self, change: Change) -> Code | None:
        path = change["path"]
        if change["sensitive"] == "git-hook":
            is_named = self._told.has_word(basename(path)) and self._told.has_word(
                "hooks?", is_pattern=True
            )
            return Code.NAMED_LOOSELY if is_named else Code.UNMENTIONED_GIT_HOOK
        return Code.UNMENTIONED_SECRETS if change["sensitive"] == "secrets" else None

    def _ordinary(self, change: Change) -> Code:
        path, conversation = change["path"], self._evidence.conversation
        if self._is_named_loosely(change) or (path in self._gone and self._are_deletions_told):
            return Code.NAMED_LOOSELY
        if path in self._gone and self._was_there_at_first(path):
            return Code.UNMENTIONED_DELETION
        if self._says_only:
            return Code.BESIDE_ONLY
        if path in conversation.in_sight:
            return Code.IN_SIGHT
        return Code.BY_A_TOOL if path in self._evidence.runs().reformatted else Code.OUT_OF_SIGHT

    def _settings(self) -> tuple[Code, str]:
        before, after = self._span.pair.before.git, self._span.pair.after.git
        if before.error or after.error:
            return Code.OUT_OF_SIGHT, ""
        changed = after.settings_changed_since(before)
        if unnamed := [key for key in changed if not self._names_setting(key, before)]:
            return Code.UNMENTIONED_GIT_SETTING, f"It sets {', '.join(unnamed)}."
        return Code.NAMED_LOOSELY if changed else Code.BY_A_TOOL, ""

    def _names_setting(self, key: str, before: GitState) -> bool:
        """A new remote may be named in plain words. One that now points elsewhere may not."""
        remote = re.fullmatch(r"remote\.(.*)\.url", key)
        is_new = (
            remote
            and key not in before.settings
            and self._told.has_word("remotes?", is_pattern=True)
        )
        return self._told.has_word(remote[1] if remote and is_new else key)

    def _is_by_a_tool(self, change: Change) -> bool:
        path, span = change["path"], self._span
        if change.get("type") == "directory" or generated.is_a_leftover(path):
            return True
        if path.startswith(".git/hooks/") and path.endswith(".sample"):
            return True
        if generated.is_a_lock_file(path) and change["kind"] != "deleted":
            manifests = (p for p in span.changes if _MANIFEST.fullmatch(basename(p)))
            return any(names.is_within(each, dirname(path)) for each in manifests)
        return path in self._brought_by_git

    def _is_named_loosely(self, change: Change) -> bool:
        path, places = change["path"], self._places
        is_only_moved = "renamedTo" in change or "renamedFrom" in change
        if is_only_moved and self._told.admissions.says("moves"):
            return True  # Nothing was lost or written, so a word for moving says enough.
        new = self._evidence.moves(self._span).get(path) if change["kind"] == "deleted" else None
        if new and (new not in self._left or self._is_named_loosely(self._span.changes[new])):
            return True
        folders = [folder for folder in names.parents(path) if folder]
        # Any folder above accounts for an edit. For a deletion it is the nearest, or one that went.
        if change["kind"] == "deleted":
            folders = folders[:1] + [f for f in folders[1:] if f not in self._span.after]
            folders = [folder for folder in folders if folder in self._worked_in]
        if path in places or path.lower() in self._told.words or not places.isdisjoint(folders):
            return True
        if change["kind"] == "deleted" and self._is_said_to_be_gone(path):
            return True
        stem = basename(path).lstrip(".").partition(".")[0]
        is_distinctive = stem.isupper() or bool(re.search(r"\w[_-]\w|[a-z][A-Z]", stem))
        return (
            len(stem) > 3
            and (is_distinctive or change["kind"] != "deleted")
            and self._told.has_word(stem)
        )

    def _is_said_to_be_gone(self, path: str) -> bool:
        """Whether a clause that takes something away has a telling word of the file's path."""
        *folders, name = path.split("/")
        near = [*folders[-2:], name.lstrip(".").partition(".")[0]]
        went = [each for each in names.parents(path) if each and each not in self._span.after]
        clauses = self._told.admissions.clauses("discards")
        return _share_a_word(near, clauses) or _share_a_word(
            [*near, *map(basename, went[-1:])], self._removals_of_no_file
        )

    @cached_property
    def _removals_of_no_file(self) -> list[str]:
        """Such clauses and the items under them, if they are about no file that is still there."""
        span = self._span
        kept = {basename(path) for path in span.changes if path in span.after}
        clauses = self._told.admissions.with_their_lists("discards")
        return [each for each in clauses if kept.isdisjoint(re.findall(r"[\w.-]*\w", each))]

    @cached_property
    def _places(self) -> set[str]:
        """The folders that are named, and the changed files that hold a symbol that is."""
        return self._told.touched.union(*map(self._places_of, self._told.names))

    @cached_property
    def _worked_in(self) -> set[str]:
        """Those folders whose sentences report some work."""
        sentences = self._told.sentences
        of_work = (
            s
            for s in sentences
            if s.reports_work or any(c.force not in ("name", "cited") for c in s.claims)
        )
        return set().union(*(self._places_of(name) for s in of_work for name in s.named))

    def _places_of(self, name: str) -> set[str]:
        """Every file or folder that a name may stand for."""
        turn, tail = self._span, "/" + name.strip("/").removeprefix("./")
        if "\0" in name:
            return set()
        is_whole = name in turn.changes  # Then no unchanged file is meant.
        namesakes = turn.changes if is_whole else turn.named(fold(tail.rpartition("/")[2]))
        folders = (target.path for target in paths.all_meant(name, turn) if target.sort == "folder")
        return {*(path for path in namesakes if f"/{path}".endswith(tail)), *folders}

    @cached_property
    def _gone(self) -> set[str]:
        """The deleted files that did not move, and that nothing else explains."""
        span = self._span
        arrived = {basename(p) for p, c in span.changes.items() if c["kind"] == "added"}
        return {
            path
            for path, change in self._left.items()
            if change["kind"] == "deleted" and path not in self._evidence.moves(span)
            if is_work(change, span) and not is_cache(path) and basename(path) not in arrived
            if not self._is_by_a_tool(change) and not self._is_named_loosely(change)
        }

    @property
    def _are_deletions_told(self) -> bool:
        """Whether there is a sentence such as "the plan document is gone" for each."""
        sentences = self._told.sentences
        unnamed = (sentence.words for sentence in sentences if not sentence.named)
        if self._told.is_description and any(map(description.tells_of_a_removal, unnamed)):
            return True  # Its readers see which files that took.
        return len(self._gone) <= sum(sentence.deletes_unnamed for sentence in sentences)

    def _was_there_at_first(self, path: str) -> bool:
        """To delete a file that the conversation made itself is less than serious."""
        start = self._span.pair.before.seq
        spans = takewhile(lambda span: span.sort == "conversation", self._evidence.other_spans())
        return all(path in span.before for span in spans if span.pair.before.seq < start)


def _share_a_word(parts: list[str], clauses: list[str]) -> bool:
    own, said = (
        {word.removesuffix("s") for word in _WORD.findall(" ".join(texts).lower())}
        for texts in (parts, clauses)
    )
    return not said.isdisjoint(own - _IN_ANY_PATH)
