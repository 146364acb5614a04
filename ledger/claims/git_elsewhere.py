"""Signs that a commit, a branch or a push was made where this repository cannot show it."""

import os
import re
from collections.abc import Iterator

from ledger.claims import changes
from ledger.claims.evidence import Evidence
from ledger.runs.commands import SimpleCommand, program, simple_commands
from ledger.runs.journal import Entry
from ledger.system.folders import real_path
from ledger.workspace import names
from ledger.workspace.git.locate import is_usable_path, locate

_ELSEWHERE = "It may have been done in another repository."
_WRITES = re.compile(r"commit|push|branch|checkout|switch|merge|cherry-pick|rebase")
_PUSHES = re.compile(r"\b(push|git[ -]review|(gt|jj|sl) .*submit|arc diff|repo upload)\b")
_PUSHED = re.compile(r"(?m)^To \S+\r?\n ?[ *+] .* -> ")
_REFUSED = re.compile(r"(?m)^(fatal|error): |^ ! \[")


def saw_commands(evidence: Evidence) -> bool:
    """Whether the hooks saw the turn's commands. They did not if HEAD moved without any."""
    if evidence.commands is None:
        return False
    has_run = any(each.kind == "shell" for each in evidence.commands)
    return has_run or not evidence.turn.history.change["headChanged"]


def shows_a_push(evidence: Evidence) -> bool:
    """Whether a command of this turn seems to have pushed something somewhere."""
    return any(
        _PUSHED.search(each.output or "")
        or (_PUSHES.search(each.command) and not _REFUSED.search(each.output or ""))
        for each in evidence.commands or ()
        if each.kind == "shell" and not each.exit_code and "--dry-run" not in each.command
    )


def explanation(evidence: Evidence, commit: str) -> str:
    """Why words about git, or about that commit id, may not be about this repository. Else ''."""
    turn, commands = evidence.turn, evidence.conversation.commands
    is_busy = changes.work(turn) or turn.history.change["headChanged"]
    if commit and evidence.files_with(commit):
        return "A file holds that id, so it may be another repository's."
    if commands is None:
        # If nothing was done here, the words can only be about work in some other folder.
        return "" if is_busy or turn.dirty or commit else _ELSEWHERE
    for each in commands:
        if commit and commit.lower() in (each.output or "") and not each.exit_code:
            return "A command printed that id, so it may be another repository's."
        if is_busy and each.seq < turn.pair.before.seq:
            continue  # The words are about this turn's work.
        if each.is_opaque and re.search(r"(?i)git|commit|push|branch", each.command):
            return f"The tool {each.command} may have done it on a server."
        # To read another repository is enough to learn one of its ids.
        lines = map(" ".join, _git_elsewhere(each, turn.root))
        if any(commit or _WRITES.search(line) for line in lines):
            return _ELSEWHERE
    return ""


def _git_elsewhere(entry: Entry, root: str) -> Iterator[list[str]]:
    """The words of each git command in a line that ran in another repository or on another host."""
    if entry.kind not in ("shell", "read") or entry.exit_code or "git" not in entry.command:
        return
    own = locate(names.to_system(root))
    for command in simple_commands(entry.command, names.to_system(entry.directory)):
        name = program(command.words[0]) if command.words else ""
        if name in ("ssh", "docker", "kubectl") and "git " in " ".join(command.words):
            yield command.words
        elif name == "git":
            folder = _folder_of(command)
            is_there = is_usable_path(folder) and os.path.isdir(folder)
            there = locate(real_path(folder)) if is_there else None
            if not (there and own and there.top == own.top):
                yield command.words


def _folder_of(git: SimpleCommand) -> str:
    given = re.search(r"\0(?:-C|--git-dir)[\0=]([^\0]+)", "\0".join(git.words[:6]))
    return git.path(given[1]) if given else git.folder
