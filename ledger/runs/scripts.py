"""See what `npm test`, `make test` or `./test.sh` runs, by reading the file that defines it.

Nothing is run. What cannot be followed stays in the text as it was written, where it is not
known to be harmless.
"""

import json
import os
import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from ledger import saved_text
from ledger.errors import LedgerError
from ledger.runs import commands

_MAX_LENGTH = 100_000
# What a file holds if starting it hands all of its tests to that runner.
_HANDS_OVER = {
    "django": r"\bexecute_from_command_line\b",
    "unittest": r"\bunittest\.main\((\s*(verbosity|buffer|failfast)=\w+,?)*\)\s*\Z",
    "node": r"""["']node:test["']""",
}


class Script(NamedTuple):
    name: str
    line: str
    """Its commands, as one shell command line."""
    folder: str
    arguments: tuple[str, ...] = ()


def text_of(path: str) -> str:
    """A regular text file's text, or ''."""
    try:
        return saved_text.read(path) if os.path.isfile(path) else ""
    except LedgerError:
        return ""


def find(words: list[str], folder: str, variables: Mapping[str, str]) -> Script | None:
    name = commands.program(words[0])
    if name in commands.PACKAGE_MANAGERS:
        return _of_package(name, words[1:], folder)
    if name == "make":
        return _of_makefile(words[1:], folder, variables)
    if name in commands.SHELLS:
        return _of_file(words[1], words[2:], folder, "") if words[1:] else None
    return _of_runner(words, folder)


def of_program(words: list[str], folder: str) -> Script | None:
    """The program itself, if it is a shell script or starts a test runner."""
    script = _of_file(words[0], words[1:], folder, r"#!.*\b(ba|z|da)?sh\b")
    return script or _of_runner(words, folder)


def _of_runner(words: list[str], folder: str) -> Script | None:
    if runner := commands.runner_of_file(words):
        file = words[1] if runner[0] == "node" else words[0]
        if re.search(_HANDS_OVER[runner[0]], text_of(os.path.join(folder, file))):
            return Script("", shlex.join(runner), folder)
    return None


def _of_file(path: str, arguments: list[str], folder: str, first_line: str) -> Script | None:
    text = text_of(os.path.join(folder, path))
    if not text or len(text) > _MAX_LENGTH or not re.match(first_line, text):
        return None
    here = shlex.quote(os.path.dirname(path) or ".")
    text = re.sub(r'"\$\(dirname "?\$0"?\)([/.]*)"', lambda match: here + match[1], text)
    text = re.sub(r'"\$@"', lambda _: shlex.join(arguments), text)
    return Script(path, text, folder, tuple(arguments))


def _of_package(manager: str, words: list[str], folder: str) -> Script | None:
    words = [word for word in words if word not in ("-s", "--silent")]
    if words[:1] in (["--prefix"], ["-C"], ["--cwd"]) and words[1:]:
        folder, words = os.path.join(folder, words[1]), words[2:]
    if words[:1] in (["run"], ["run-script"]):
        words = words[1:]
    elif manager == "npm" and words[:1] not in (["test"], ["t"]):
        return None
    if not words or (manager == "npm" and "".join(words[1:2]).startswith("-") and words[1] != "--"):
        return None
    name, arguments = "test" if words[0] == "t" else words[0], [w for w in words[1:] if w != "--"]
    folder, scripts = _package_scripts(folder)
    if name not in scripts:
        runs_a_tool = manager != "npm" and commands.identify(words)[0]
        return Script("", shlex.join(words), folder) if runs_a_tool else None
    scripts[name] += " " + shlex.join(arguments)
    parts = [f"({scripts[key]})" for key in (f"pre{name}", name, f"post{name}") if scripts.get(key)]
    return Script(name, " && ".join(parts), folder, tuple(arguments))


def _package_scripts(folder: str) -> tuple[str, dict[str, str]]:
    """The nearest package's folder and its scripts."""
    top = os.path.abspath(folder)
    while not (text := text_of(os.path.join(top, "package.json"))):
        if top == os.path.dirname(top):
            return folder, {}
        top = os.path.dirname(top)
    try:
        return top, {name: line.strip() for name, line in json.loads(text)["scripts"].items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return top, {}


def _of_makefile(words: list[str], folder: str, variables: Mapping[str, str]) -> Script | None:
    from ledger.runs.makefile import Makefile

    if words[:1] == ["-C"] and words[1:]:
        folder, words = os.path.join(folder, words[1]), words[2:]
    words = [
        word for word in words if not re.fullmatch(r"-[sB]|-j\d*|\d+|--silent|--no-print.*", word)
    ]
    if any(word.startswith("-") for word in words) or re.match(
        r"-?[a-z]*[intq]", variables.get("MAKEFLAGS", "")
    ):
        return None
    texts = (
        text_of(os.path.join(folder, name)) for name in ("GNUmakefile", "makefile", "Makefile")
    )
    overrides = dict(word.split("=", 1) for word in words if "=" in word)
    makefile = Makefile(next(filter(None, texts), ""), variables, overrides)
    goals = [word for word in words if "=" not in word]
    name = " ".join(goals)
    goals = goals or makefile.default_goal()
    if not goals or not all(goal in makefile.needs for goal in goals):
        return None
    line = " && ".join(command for goal in goals for command in makefile.commands(goal))
    name = name or goals[0]
    return Script(
        "build" if name == "all" or not (words or commands.script_kind(name)) else name,
        line,
        folder,
        tuple(word for word in words if "=" in word),
    )
