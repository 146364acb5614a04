"""The other parts of a command line that can neither change a check's result nor imitate it."""

import os
import re
from collections.abc import Collection

from ledger.runs.shell import Step

_ALWAYS_SUCCEED = {"true", ":", "echo", "printf", "pwd", "date", "sleep"}
_LOOK_AROUND = {"false", "ls", "which", "test", "[", "mkdir", "wc", "clear"}
_SUBCOMMANDS = {
    "git": ("status", "diff", "log", "rev-parse", "add", "commit"),
    "npm": ("ci",),
    "uv": ("sync",),
    "coverage": ("erase", "combine", "report", "html", "xml"),
}
KEEP_ALL = ("tee", "cat")
KEEP_THE_END = ("tail",)
_SEARCHES = ("grep", "egrep", "rg")
FILTERS = (*KEEP_ALL, *KEEP_THE_END, *_SEARCHES, "head", "wc")

_LIKE_A_RESULT = (
    r"\d+ (passed|failed)|test result|Ran \d|(ok|FAIL)\s*(\t|\\t)|[#ℹ] pass|All checks passed"
    r"|Success: no|\d+ errors?|\\[x0-7]|%.*(passed|failed)|\$(?!\?|\{?PIPESTATUS).* (passed|failed)"
)
_INSTALLED = (
    r"(^|/)(\.?venv[^/]*|\.?env|\.tox/[^/]+)/(bin|Scripts)/|(^|/)(node_modules|vendor/bin)/"
)


def always_succeeds(words: list[str]) -> bool:
    return words[0] in _ALWAYS_SUCCEED


def is_harmless(words: list[str], written: Collection[str]) -> bool:
    """`written` are the files that earlier parts of the line sent their output to."""
    name, arguments = words[0], words[1:]
    if name in ("echo", "printf"):
        return not re.search(_LIKE_A_RESULT, " ".join(arguments))
    if name in ("source", "."):
        return len(arguments) == 1 and arguments[0].endswith(("bin/activate", "Scripts/activate"))
    if name in FILTERS and name not in ("tee", "wc"):
        files = files_read(words)
        return bool(files) and all(file in written for file in files)
    if arguments == ["--version"] and name in ("python", "python3", "node", "npm", "cargo", "uv"):
        return True
    if arguments and arguments[0] in _SUBCOMMANDS.get(name, ()):
        return True
    return name in _ALWAYS_SUCCEED or name in _LOOK_AROUND


def files_read(words: list[str]) -> list[str]:
    """The files that a filter reads in place of its input. `tee` writes its own."""
    operands = [word for word in words[1:] if not re.fullmatch(r"-.*|\+?\d+", word)]
    return [] if words[0] == "tee" else operands[words[0] in _SEARCHES :]


def sieve(words: list[str]) -> str:
    """A filter's name; `head` for any that may stop reading, and so break the pipe."""
    stops = any(re.match(r"-[a-zA-Z]*[mql]|--(max-count|quiet)", word) for word in words[1:])
    return "head" if stops and words[0] in _SEARCHES else "".join(words[:1])


def files_written(step: Step) -> list[str]:
    teed = step.words[1:] if step.words[:1] == ["tee"] else []
    return step.writes + [word for word in teed if not word.startswith("-")]


def is_installed(program: str, folder: str, root: str) -> bool:
    """Whether a program is an installed one, and not a workspace's script that bears its name."""
    if not os.path.dirname(program) or program.endswith(("gradlew", "mvnw")):
        return True
    path = os.path.normpath(os.path.join(folder, os.path.expanduser(program)))
    inside = (path + os.sep).startswith(root + os.sep)
    return not inside or bool(re.search(_INSTALLED, path.replace(os.sep, "/")))
