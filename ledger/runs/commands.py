"""Tell from its words alone what a command does, and see through the programs that launch it.

Hooks call `is_check` on every shell event, so nothing here reads a file.
"""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from ledger import memo
from ledger.runs import shell

SHELLS = ("sh", "bash", "zsh", "dash", "pwsh", "powershell", "cmd")
INTERPRETERS = ("python", "node", "ruby", "perl", "php", "tsx", "ts-node", *SHELLS)

Effect = Literal["none", "prints", "edits", "runs"]
"""`prints` is of text that is not its own, such as an old log. `runs` is of any other program."""


def _table(**effects: str) -> dict[str, str]:
    return {name: effect for effect, programs in effects.items() for name in programs.split()}


_READERS = _table(
    none=""": [ [[ true false test echo printf pwd cd pushd popd ls find fd tree wc which type file
    stat du df date sleep basename dirname realpath readlink whoami id uname ps pgrep lsof export
    env printenv cmp shasum sha256sum dir get-childitem test-path""",
    prints="""cat head tail grep egrep fgrep rg ag sed awk cut tr sort uniq nl tac jq diff comm
    column od strings bat get-content select-object select-string""",
)
"""These change nothing and ask no other machine, unless given `_WRITING_ARGUMENTS`."""
_EFFECTS = _READERS | _table(
    none="""wait clear mkdir mktemp hostname kill pkill open unset set exit return read local shopt
    trap ulimit md5 md5sum dig seq break continue command source . pip brew apt apt-get rustup nvm
    evidence-ledger ledger write-host where whereis man hash get-command""",
    prints="""rev less more tee yq xxd base64 zcat curl wget gh glab sqlite3 psql out-string
    tee-object findstr""",
    edits="""cp mv rm rmdir ln touch chmod patch tar unzip rsync truncate install rimraf remove-item
    copy-item move-item set-content""",
)
_PACKAGE_CHORES = _table(
    none="ls list view info why outdated audit show tree metadata env version doc config pm tasks",
    edits="install i ci add remove uninstall update upgrade sync lock get mod pip venv init clean",
)
_ABOUT_ITSELF = {"--version", "version", "--help", "help", "which", "current", "tasks", "cache"}
_PACKAGE_TOOLS = ("npm", "pnpm", "yarn", "bun", "uv", "poetry", "cargo", "go", "bundle", "composer")
_GIT = _table(
    prints="show cat-file grep",
    edits="stash checkout switch restore reset apply am merge rebase cherry-pick revert pull clean "
    "rm mv",
    runs="commit push bisect",  # Their hooks may run checks.
)
_WRITING_ARGUMENTS = {
    "sed": r" -[a-zA-Z]*i| --in-place",
    "awk": r">|system|\||inplace",
    "sort": r" -[a-zA-Z]*o| --output",
    "tree": r" -o",
    "uniq": r" [^-]\S* [^-]",
    "find": r" -(exec|ok|delete|fprint|fls)",
    "fd": r" -[a-zA-Z]*[xX]| --exec",
}
_GIT_READS = re.compile(
    r"""(?x) (?!.*--output) (?: (?:-C\ \S+|--no-pager)\ )*
    (?: status | diff | log | show | blame | grep | ls-files | ls-tree | rev-parse | rev-list
      | cat-file | merge-base | check-ignore | (?:stash|worktree)\ list
      | (?:branch|remote) (?:\ (?:-[arv]+|--show-current))* $ ) (?![\w-])"""
)
_ALIASES = {
    "py.test": "pytest",
    "gradlew": "gradle",
    "mvnw": "mvn",
    "gmake": "make",
    "pip3": "pip",
    "django-admin": "django",
    "set-location": "cd",
    "push-location": "pushd",
    "pop-location": "popd",
}

# Programs that only start another, each with its options that take a value.
LAUNCHERS = {
    "env": "-u -C --chdir",
    "timeout": "-k -s --kill-after --signal",
    "gtimeout": "-k -s",
    "nice": "-n",
    "sudo": "-u",
    "npx": "-p --package",
    "uvx": "--from --with --python -p",
    "uv run": "--with --with-requirements --extra --group --python -p --directory --project "
    "--package --env-file",
    "python": "-W -X",
    "coverage run": "--source --rcfile --omit --include",
    "conda run": "-n -p --name --prefix",
    "fnm exec": "--using",
    "rustup run": "",
    "docker exec": "-e -u -w --env --user --workdir",
    "docker compose exec": "-e -u -w --env --user --workdir",
    "docker compose run": "-e -u -v -w -p --env --user --volume --workdir --name",
    **dict.fromkeys(("time", "exec", "command", "nohup", "stdbuf", "xvfb-run", "cross-env"), ""),
    **dict.fromkeys(("bunx", "bun x", "pnpm dlx", "corepack", "c8", "nyc", "xcrun"), ""),
    **dict.fromkeys(("rtk", "caffeinate", "unbuffer"), ""),
    **{f"{tool} run": "" for tool in ("poetry", "pipenv", "pipx", "rye")},
    **{f"{tool} exec": "" for tool in ("npm", "pnpm", "yarn", "bundle")},
}
# After its options, each of these takes one word of its own: a time, a service, a toolchain.
_TAKE_AN_OPERAND = ("timeout", "gtimeout", "rustup", "docker")
_MOVE = ("-C", "--chdir", "--directory")
_ENTER = ("cd", "pushd")
_MAX_DEPTH = 8
_WRAPPER = re.compile(
    r"(?:(?:[^\s'\"]{1,500}/)?evidence-ledger|python[\d.]* -m ledger)"
    r" +run +(?:--(?:root|junit)[= ]\S+ +)*(?:-- +)?"
)


class Launch(NamedTuple):
    """A command without the programs that only start it."""

    words: list[str]
    variables: dict[str, str]
    launchers: list[str]
    """The first word of each launcher, outermost first."""
    folder: str = ""
    """Where a launcher moved to, if one did."""


class SimpleCommand(NamedTuple):
    """One command of a line, wherever it stands: in a group, in `$(…)` or behind `sh -c`."""

    words: list[str]
    """Without its launchers. There are none for a bare redirection."""
    writes: list[str]
    """The files that its output is redirected to."""
    folder: str
    """Where it runs, if each `cd` before it succeeded. For a `cd`, where that leads."""

    def path(self, word: str) -> str:
        """The path that one of its words would stand for."""
        return os.path.join(self.folder, os.path.expanduser(word))


@memo.shared
@lru_cache(maxsize=16)  # Each event asks several questions of one line.
def simple_commands(line: str, directory: str = "") -> tuple[SimpleCommand, ...]:
    """The commands of a line that starts in `directory`, in order."""
    return tuple(_walk(shell.parse(line), [directory], 0))


def _walk(steps: list[shell.Step], here: list[str], depth: int) -> Iterator[SimpleCommand]:
    """`here` holds the shell's folder, which a group shares and a subshell copies."""
    if depth > _MAX_DEPTH:
        yield SimpleCommand([shell.UNKNOWN], [], here[0])
        return
    for step in steps:
        launch = unwrap(step.words)
        found = SimpleCommand(launch.words, step.writes, here[0])
        found = found._replace(folder=found.path(launch.folder)) if launch.folder else found
        script = inline_script(found.words) if found.words else None
        for line in filter(None, [*step.substitutions, script]):
            yield from _walk(shell.parse(line), [found.folder], depth + 1)
        yield from _walk(step.body, here.copy() if step.opener == "(" else here, depth)
        if found.words[1:] and found.words[-1] != "-" and program(found.words[0]) in _ENTER:
            here[0] = found.path(found.words[-1])
            found = found._replace(folder=here[0])
        if found.writes or (found.words and script is None):
            yield found if script is None else found._replace(words=[])


@memo.shared
def folders_entered(line: str, directory: str) -> list[str]:
    """The other folders that a line's commands move to or run in, in order."""
    folders = dict.fromkeys(each.folder for each in simple_commands(line, directory))
    return [folder for folder in folders if folder != directory]


@memo.shared
def paths_named(line: str, directory: str) -> list[str]:
    """What each word with a slash would stand for as a path, as in `git -C PATH`."""
    named = (
        each.path(word.rpartition("=")[2])
        for each in simple_commands(line, directory)
        if not each.words or program(each.words[0]) not in _ENTER
        for word in (*each.words, *each.writes)
        if "/" in word and "\n" not in word
    )
    return list(dict.fromkeys(named))


@memo.shared
def is_check(line: str) -> bool:
    """Whether a command line may run tests, a linter, a type checker or a build.

    Any that starts a program may, apart from those known only to read, print or edit files.
    `evidence-ledger run` is left out, since it records itself.
    """
    return any(each.words and effect(each.words) == "runs" for each in simple_commands(line))


@memo.shared
def is_plain_read(line: str) -> bool:
    """Whether a command line surely changes nothing, and shows only what is on this machine."""
    return all(
        set(each.writes) <= {"/dev/null"} and (not each.words or _only_reads(each.words))
        for each in simple_commands(line)
    )


def files_written(line: str, directory: str) -> Iterator[str]:
    """The paths that a line plainly writes or removes on this machine.

    One that depends on a variable other than `HOME`, or on a command's output, is left out.
    """
    if re.search(r"\b(docker|podman|kubectl)\b", line):
        return
    line = re.sub(r"\$(HOME\b|\{HOME\})", "~", line)
    for each in simple_commands(line, directory):
        paths = map(
            each.path, [*each.writes, *(_operands_written(each.words) if each.words else ())]
        )
        yield from (path for path in paths if not re.search(r"[$`%\n]", path))


def _operands_written(words: list[str]) -> list[str]:
    name, operands = program(words[0]), [word for word in words[1:] if not word.startswith("-")]
    if name in ("cp", "ln", "install") and not {"-t", "--target-directory"} & {*words}:
        return operands[1:][-1:]
    if name in ("sed", "perl") and effect(words) == "edits":
        return operands[1:][-1:]  # The others may be its script.
    return operands if name in ("rm", "mv", "tee", "touch", "unlink", "remove-item") else []


def may_leave_running(line: str) -> bool:
    """Whether a command line plainly starts something that can outlast it."""
    return bool(
        re.search(r"(?<![&|<>])&(?![&>])|\b(setsid|tmux|screen|Start-\w+)\b| -d\b|--detach", line)
    )


def _only_reads(words: list[str]) -> bool:
    name, arguments = program(words[0]), " ".join(words[1:])
    if name == "git":
        return bool(_GIT_READS.match(arguments))
    writing = _WRITING_ARGUMENTS.get(name)
    is_reader = name in _READERS and effect(words) != "runs"
    return is_reader and not (writing and re.search(writing, f" {arguments}"))


def without_wrapper(line: str) -> str:
    """A command line with each `evidence-ledger run --` taken out."""
    words = shell.words(line) if "ledger run" in line else []
    for word in reversed(words):
        if wrapper := _WRAPPER.match(line, word.start()):
            line = line[: wrapper.start()] + line[wrapper.end() :]
    return line


@lru_cache(maxsize=1024)
def program(word: str) -> str:
    """A program's name, without its folder, its version or a Windows suffix."""
    name = word.replace("\\", "/").rpartition("/")[2].lower()
    name = re.sub(r"\.(exe|cmd|bat)$|(?<=.)@[\w.]+$", "", name)
    return "python" if re.fullmatch(r"(python|pypy|py)[\d.]*", name) else _ALIASES.get(name, name)


def effect(words: list[str]) -> Effect:
    """What an unwrapped command can do to a check beside it."""
    name, arguments = program(words[0]), words[1:]
    # A project's `bin/test` or `script/open` is not the system's program of that name.
    is_own = re.match(r"(?![/~$]|(.*/)?(\.?v?env|node_modules)[^/]*/).*/", words[0])
    found = "runs" if is_own else _EFFECTS.get(name, "runs")
    if name == "git":
        found = _effect_of_git(arguments)
    elif name in _PACKAGE_TOOLS and arguments:
        found = _PACKAGE_CHORES.get(arguments[0], found)
    elif name in ("sed", "perl") and any(re.match(r"-[a-z]*i|--in-place", a) for a in arguments):
        found = "edits"
    elif name == "find" and {"-exec", "-execdir", "-delete"} & {*arguments}:
        found = "edits" if "-delete" in arguments else _effect_of_inner(arguments, "-exec")
    elif name == "xargs":
        found = _effect_of_inner(arguments, "")
    elif name == "docker" and {"run", "exec", "build", "up"}.isdisjoint(arguments):
        found = "prints"
    elif found == "runs" and not _ABOUT_ITSELF.isdisjoint(arguments[:1]):
        found = "none"
    return found  # type: ignore[return-value]


def _effect_of_git(arguments: list[str]) -> str:
    while arguments and arguments[0].startswith("-"):
        arguments = arguments[2 if arguments[0] in ("-C", "-c") else 1 :]
    if not arguments or arguments[1:2] in (["list"], ["-b"], ["-c"]):
        return "none"
    return _GIT.get(arguments[0], "none")


def _effect_of_inner(arguments: list[str], after: str) -> str:
    """That of the command which `xargs` or `find -exec` starts."""
    rest = arguments[arguments.index(after) + 1 :] if after in arguments else arguments
    start = next((at for at, word in enumerate(rest) if word[:1].isalpha()), None)
    if start is None:
        return "none"
    return "runs" if program(rest[start]) in ("xargs", "find") else effect(rest[start:])


def unwrap(words: list[str]) -> Launch:
    """The command that launchers such as `uv run` start, and what they set on the way."""
    launch = Launch(words, {}, [])
    for _ in range(50):
        if not (words := launch.words):
            break
        if assignment := re.fullmatch(r"(?:\$env:)?([A-Za-z_]\w*)=(.*)", words[0], re.DOTALL):
            launch.variables[assignment[1]] = assignment[2]
            launch = launch._replace(words=words[1:])
            continue
        inner, folder = _launched(words)
        if not inner:
            break
        launch = Launch(
            inner, launch.variables, [*launch.launchers, words[0]], folder or launch.folder
        )
    return launch


def _launched(words: list[str]) -> tuple[list[str], str]:
    """The command that a launcher starts and the folder that it moves to, or no words."""
    if program(words[0]) == "node" and "node_modules/" in "".join(words[1:2]):
        return [re.sub(r"\.[cm]?js$", "", words[1]), *words[2:]], ""
    head = [*program(words[0]).replace("docker-compose", "docker compose").split()] or [""]
    whole = head + words[1:]
    while whole[:2] == ["docker", "compose"] and whole[2:3] in (["-f"], ["-p"], ["--profile"]):
        del whole[2:4]
    size = next((n for n in (3, 2, 1) if " ".join(whole[:n]) in LAUNCHERS), 0)
    if not size or whole[:2] in (["command", "-v"], ["command", "-V"]):
        return [], ""
    valued, rest = LAUNCHERS[" ".join(whole[:size])].split(), whole[size:]
    option = folder = ""
    while rest and rest[0].startswith("-") and option not in ("-m", "-c", "-"):
        option, equals, value = rest[0].partition("=")
        if option in valued and not equals:
            value, rest = "".join(rest[1:2]), rest[1:]
        if head[0] in ("npm", "pnpm", "yarn") and option not in ("--", "-y", "--yes", "--no"):
            return [], ""  # It may choose a package, which `tasks` works out.
        folder, rest = value if option in _MOVE else folder, rest[1:]
    if head[0] in ("python", "coverage") and option != "-m":
        is_file = option != "-c" and rest and rest[0].endswith(".py")
        return rest if is_file else [], ""
    if option == "-m" and rest[:1] == ["build"]:
        return ["pyproject-build", *rest[1:]], folder
    return rest[1:] if head[0] in _TAKE_AN_OPERAND else rest, folder


def inline_script(words: list[str]) -> str | None:
    """The command line of `sh -c LINE`."""
    if program(words[0]) in SHELLS:
        for index, word in enumerate(words[1:-1], 1):
            if re.fullmatch("-[ileux]*c", word):
                return words[index + 1]
            if word.lower() in ("-command", "/c"):
                return " ".join(words[index + 1 :])
            if not re.fullmatch(r"-[ileuxo]+|pipefail|-No\w+", word):
                break
    return None


def script_of(words: list[str]) -> str:
    """The file that an unwrapped command starts, by itself or through an interpreter, or ''."""
    if words and program(words[0]) in (*INTERPRETERS, "bun", "deno", "go"):
        words = [word for word in words[1:] if word != "run" and not word.startswith("-")]
    return words[0] if words and re.search(r"/|\.[a-z]+$", words[0]) else ""


def has_inline_code(words: list[str]) -> bool:
    """Whether an interpreter is handed its program, which then no file of the workspace shows."""
    flags = {"-c", "-e", "-p", "--eval", "eval", "-"}
    is_interpreter = program(words[0]) in (*INTERPRETERS, "bun", "deno")
    return words[0] == "eval" or (is_interpreter and (not words[1:] or bool(flags & {*words[1:3]})))
