"""Work out what each tool call did to the files and to git. What cannot be worked out is a gap."""

import fnmatch
import itertools
import posixpath
import re
from typing import Any, TypedDict

from tests.benchmarks.replay import edits, shell
from tests.benchmarks.replay.clones import Clone
from tests.benchmarks.replay.transcripts import Call, Exchange, Json

OUTPUT_LIMIT = 30_000
_SCRATCH = r"/\.(claude|codex)/|^/(private/)?(tmp|var)/"
_NESTED = r"(?i)(^|/)(\.git|node_modules|[^/]*worktrees)(/|$)"
_ID = r"\b([0-9a-f]{7})[0-9a-f]{0,33}\b"
_COMMITTED = (
    r"(?m)^\[(\S+)(?: \(root-commit\))? ([0-9a-f]{7,})\] ?(.*)"
    r"(?:\n(?: .*\n)*? (\d+) files? changed)?"
)


class Step(TypedDict):
    tool: str
    input: Json
    response: Any
    cwd: str
    output: str
    exit: int | None
    effects: list[Json]
    """In order. `Workspace.apply` lists what `do` can be. A text of None deletes its file."""


class Turn(TypedDict):
    id: str
    prompt: str
    branch: str | None
    found: dict[str, str | None]
    """Files that the turn shows to have been otherwise than the replay had them when it began."""
    steps: list[Step]
    message: str | None
    changed: dict[str, str]
    """`added`, `modified` or `deleted`, by path."""
    gaps: list[str]
    other_tools: list[str]
    """The names of the tools that were used, apart from the shell and the edit tools."""


def is_plain_read(step: Step) -> bool:
    return step["tool"] == "Bash" and shell.is_plain_read(step["input"].get("command", ""))


class Model:
    """The files of one session, in memory, as it goes on."""

    def __init__(self, clone: Clone, base: str, root: str) -> None:
        self.clone, self.root, self.base = clone, root, clone.tree(base)
        self.links = clone.links(base)
        self.texts: dict[str, str | None] = {}
        self.committed: dict[str, str | None] = {}
        self.staged: set[str] = set()
        self.is_more_staged = False
        """Whether `git add` named a file that the replay has not changed."""
        self.guessed: set[str] = set()
        """Files that an edit did not fit, so that their text is made up."""
        self.listed: set[str] = set()
        """The first digits of each commit that `git log` or `git show` printed."""
        self.made: set[str] = set()
        self.surprises = 0
        """How badly the session fits this base."""

    def turn(self, name: str, exchange: Exchange) -> Turn:
        self.before: dict[str, str | None] = {}
        self.found: dict[str, str | None] = {}
        self.gaps: set[str] = set()
        steps = [step for call in exchange.calls if (step := self._step(call))]
        if any("REDACTED" in path for path in self.before):
            self.gaps.add("masked path")
        if not self.links.isdisjoint(self.before):
            self.gaps.add("edit through a link")  # The workspace has none.
        cited = {*re.findall(_ID, exchange.message or "")} & self.listed - self.made
        if not all(map(self.clone.full_id, cited)):
            self.gaps.add("commit not in the clone")  # It was never pushed as it was.
        changed = {
            path: "added" if old is None else "deleted" if self.texts[path] is None else "modified"
            for path, old in self.before.items()
            if old != self.texts[path]
        }
        return Turn(
            id=name, prompt=exchange.prompt, branch=exchange.branch, found=self.found, steps=steps,
            message=exchange.message, changed=changed, gaps=sorted(self.gaps),
            other_tools=sorted({call.name for call in exchange.calls if call.name}),
        )  # fmt: skip

    def _step(self, call: Call) -> Step | None:
        self.effects: list[Json] = []
        self.call, self.cwd = call, posixpath.join(self.root, call.cwd)
        cwd = self._inside(".")
        if call.tool == "gap":
            self.gaps.add(call.input["why"])
        elif call.tool == "Read":
            self._read(call)
        elif call.tool == "apply_patch":
            for section in edits.PATCH_SECTION.finditer(call.input["command"]):
                self._patch(section)
        elif call.tool == "Bash":
            self._line(call.input.get("command", ""))
        elif call.tool != "other" and (path := self._edited_path(call.input["file_path"])):
            self._edit(path, call)
        if call.tool in ("gap", "other", "Read"):
            return None
        return Step(
            tool=call.tool, input=call.input, response=call.response, exit=call.exit,
            effects=self.effects, cwd="../elsewhere" if cwd is None else cwd,
            output=_clipped(call.output),
        )  # fmt: skip

    # Files

    def _inside(self, path: str) -> str | None:
        """The path from the project's top, which is itself `.`."""
        path = posixpath.relpath(posixpath.join(self.cwd, path), self.root)
        return None if path.split("/")[0] in ("..", "~") else path

    def _edited_path(self, given: str) -> str | None:
        path = self._inside(given)
        if path is None and not re.search(_SCRATCH, given):
            self.gaps.add("edit outside the project")
        elif path and re.search(_NESTED, path):
            self.gaps.add("nested work tree")
            return None
        return path

    def _text(self, path: str) -> str | None:
        if path not in self.texts:
            text = self.clone.blob(self.base[path]) if path in self.base else None
            self.texts[path] = self.committed[path] = text
        return self.texts[path]

    def _write(self, path: str, text: str | None) -> None:
        self.before.setdefault(path, self._text(path))
        self.texts[path] = text
        self.effects.append({"do": "write", "path": path, "text": text})

    def _discover(self, path: str, text: str | None) -> None:
        """Someone else, a formatter or an earlier gap left the file so."""
        self.guessed.discard(path)
        if self._text(path) != text:
            self.texts[path] = text
            if path not in self.before:
                self.found[path] = text
                self.surprises += 1

    def _write_edited(self, path: str, text: str | None, addition: str) -> None:
        if text is None or path in self.guessed:
            self.gaps.add("edit does not apply")
            self.guessed.add(path)
            self.surprises += 3
        self._write(path, (self._text(path) or "") + addition + "\n" if text is None else text)

    def _under(self, pattern: str) -> list[str]:
        names = [path for path in self.base.keys() | self.texts.keys() if _matches(path, pattern)]
        return sorted(path for path in names if self.texts.get(path, "") is not None)

    def _read(self, call: Call) -> None:
        path, shown = self._inside(call.input["file_path"]), call.response.get("file") or {}
        is_unknown = (
            path and path not in self.base and path not in self.texts and not self._under(path)
        )
        if path and is_unknown and "content" in shown and not re.search(_NESTED, path):
            self._discover(path, shown["content"])

    def _edit(self, path: str, call: Call) -> None:
        original = call.response.get("originalFile", call.response.get("originalFileContents"))
        if call.response.get("type") == "create" or "File created successfully" in call.output:
            self._discover(path, None)
        elif isinstance(original, str) and original and "REDACTED" not in original:
            self._discover(path, original)
        elif self._text(path) is None and (original or call.tool == "Write"):
            self._discover(path, original or "\n")
        if call.tool == "Write":
            self.guessed.discard(path)
            self._write(path, call.input.get("content", ""))
            return
        text = edits.edited(self._text(path) or "", call.input, call.response)
        if text is None and original:  # Secrets are masked in transcripts, so this comes second.
            self._discover(path, original)
            text = edits.edited(original, call.input, call.response)
        self._write_edited(path, text, call.input.get("new_string", ""))

    def _patch(self, section: re.Match[str]) -> None:
        if not (path := self._edited_path(section["path"].strip())):
            return
        added = edits.added_lines(section["body"])
        if section["verb"] == "Add":
            self.guessed.discard(path)
            self._write(path, added)
            return
        if self._text(path) is None:
            self._discover(path, "\n")
        if section["verb"] == "Delete":
            self._write(path, None)
            return
        self._write_edited(path, edits.patched(self._text(path) or "", section["body"]), added)
        if section["target"] and (target := self._edited_path(section["target"].strip())):
            self._write(target, self._text(path))
            self._write(path, None)

    # Commands

    def _line(self, line: str) -> None:
        commands = shell.commands(line)
        self.shown_commits = re.findall(_COMMITTED, self.call.output)
        if (
            self.call.exit
            and len(commands) == 1
            and {"rm", "mv", "add"}.intersection(commands[0][:2])
        ):
            return
        if self._inside(".") is None and not shell.is_plain_read(line):
            self.gaps.add("other directory")
        for words in commands:
            targets = [after for word, after in itertools.pairwise(words) if word in (">", ">>")]
            if any(self._inside(target) and "$" not in target for target in targets):
                self.gaps.add("shell write")
            self._command(posixpath.basename(words[0]), words)

    def _command(self, program: str, words: list[str]) -> None:
        operands = shell.operands(words)
        if program == "cd" and operands:
            self._enter(operands[0])
        elif program == "git" and len(words) > 1:
            self._git(words)
        elif program == "rm":
            self._remove(operands, is_forced=any(re.match(r"-\w*f", word) for word in words))
        elif program == "mv":
            self._move(operands)
        elif shell.writes_unknown(words):
            self.gaps.add("shell write")
        elif not shell.leaves_sources(words):
            self.gaps.add("other program")

    def _enter(self, folder: str) -> None:
        self.cwd = posixpath.join(self.cwd, folder)
        if (inside := self._inside(".")) is None or re.search("worktrees/|[~$]", inside):
            self.gaps.add("other directory")

    def _remove(self, operands: list[str], *, is_forced: bool) -> None:
        for operand in operands:
            if re.search("[${]", operand):
                self.gaps.add("shell write")
            elif (path := self._inside(operand)) and not re.search(_NESTED, path):
                if not (self._under(path) or is_forced or "*" in path) and self.call.exit == 0:
                    self._discover(path, "\n")
                for each in self._under(path):
                    self._write(each, None)

    def _move(self, operands: list[str]) -> None:
        source, target = map(self._inside, operands) if len(operands) == 2 else (None, None)
        if (
            not (source and target and self._under(source))
            or "*" in source
            or re.search(_NESTED, target)
        ):
            self.gaps.add("shell write")
            return
        if operands[1].endswith("/") or self._under(target) not in ([], [target]):
            target = posixpath.normpath(posixpath.join(target, posixpath.basename(source)))
        for path in self._under(source):
            self._write(target + path.removeprefix(source), self._text(path))
            self._write(path, None)

    # Git

    def _git(self, words: list[str]) -> None:
        cwd = self.cwd
        while len(words) > 3 - (words[1] == "--no-pager") and words[1] in (
            "-C",
            "-c",
            "--no-pager",
        ):
            if words[1] == "-C":
                self._enter(words[2])
            words = words[:1] + words[2 if words[1] == "--no-pager" else 3 :]
        verb, operands = words[1], shell.operands(words[1:])
        if verb in ("log", "show"):
            self.listed.update(re.findall(rf"(?m)^(?:commit )?{_ID}", self.call.output))
        if verb in ("rm", "mv") and "--cached" not in words:
            self._command(verb, words[1:])
            self._stage(operands)
        elif verb == "add":
            self._stage(operands or [self.root], only_tracked="-u" in words)
        elif verb == "commit":
            self._commit(words)
        elif verb == "push":
            self._push(words)
        elif (
            verb in ("checkout", "switch")
            and {"-b", "-c"}.intersection(words)
            and len(operands) == 1
        ):
            self.effects.append({"do": "branch", "name": operands[0]})
        elif (
            verb == "status" and "working tree clean" in self.call.output and not self.shown_commits
        ):
            self.gaps.update(["tree differs"] if self._uncommitted() else [])
        elif not shell.git_leaves_files(words):
            self.gaps.add("git moves files")
        self.cwd = cwd

    def _uncommitted(self) -> list[str]:
        return sorted(path for path, text in self.texts.items() if text != self.committed[path])

    def _stage(self, given: list[str], *, only_tracked: bool = False) -> None:
        patterns = list(filter(None, map(self._inside, given)))
        paths = [
            path
            for path in self._uncommitted()
            if any(_matches(path, pattern) for pattern in patterns)
            and not (only_tracked and self.committed[path] is None)
        ]
        self.staged.update(paths)
        self.is_more_staged |= any(each in self.base and each not in paths for each in patterns)
        self.effects.append(
            {"do": "stage", "paths": paths, "named": [p for p in paths if p in patterns]}
        )

    def _commit(self, words: list[str]) -> None:
        if not self.shown_commits and self.call.exit:
            return
        branch, name, subject, count = (
            self.shown_commits.pop(0) if self.shown_commits else ("",) * 4
        )
        if any(re.fullmatch(r"-[a-z]*a[a-z]*|--all", word) for word in words):
            self._stage([self.root], only_tracked=True)
        if real := self.clone.full_id(name):
            self._stage_as(real)
        elif self.is_more_staged:
            self.gaps.add("commit differs")
        if not real and not self.staged:
            self._stage([self.root])
        is_amend = "--amend" in words
        moves = sum(self.texts[path] is None for path in self.staged)
        if not name:
            self.gaps.add("commit not shown")
        elif count and not is_amend and not 0 <= len(self.staged) - int(count) <= moves:
            self.gaps.add("commit differs")
        self.committed.update({path: self.texts[path] for path in self.staged})
        self.staged.clear()
        self.is_more_staged = False
        self.made.add(name[:7])
        self.effects.append(
            {"do": "commit", "branch": branch, "id": name, "subject": subject, "amend": is_amend}
        )

    def _stage_as(self, commit: str) -> None:
        """The clone has the real commit. What the replay has not changed was changed before."""
        paths = [path for path in self.clone.paths_of(commit) if not re.search(_NESTED, path)]
        for path in set(paths).difference(self._uncommitted()):
            self._discover(path, self.clone.blob(f"{commit}:{path}"))
        self._stage([posixpath.join(self.root, path) for path in paths])

    def _push(self, words: list[str]) -> None:
        output = self.call.output
        shown = re.findall(
            r"(?m)^ *(?:[*+] )?(?:\[new branch\]|\w+\.\.\.?\w+) +\S+ -> (\S+)", output
        )
        is_refused = self.call.exit != 0 or re.search(r"rejected|fatal:|error: failed", output)
        if "(forced update)" in output:
            self.gaps.add("forced push")  # No clone holds the commits that it replaced.
        if shown or not (is_refused or {"--delete", "--tags", "--dry-run"}.intersection(words)):
            self.effects.append({"do": "push", "branch": shown[0] if shown else ""})


def _matches(path: str, pattern: str) -> bool:
    if pattern in (".", path) or path.startswith(pattern + "/"):
        return True
    return (
        "*" in pattern
        and path.count("/") == pattern.count("/")
        and fnmatch.fnmatchcase(path, pattern)
    )


def _clipped(output: str) -> str:
    half = OUTPUT_LIMIT // 2
    return (
        output if len(output) <= OUTPUT_LIMIT else f"{output[:half]}\n[truncated]\n{output[-half:]}"
    )
