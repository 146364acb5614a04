"""Recognise test, lint, type-check and build commands from their words alone.

Hooks call `is_check` on every shell event, so nothing here reads a file or imports much.
"""

import re

from ledger.runs import shell

_TOOLS = {
    "test": "pytest, unittest, django test, jest, vitest, node --test, go test, cargo test, "
    "cargo nextest, mocha, playwright test, bun test, deno test, tox, nox, mvn test, mvn verify, "
    "gradle test, dotnet test, rspec, phpunit, ctest, bazel test, swift test, mix test",
    "lint": "ruff, flake8, pylint, eslint, oxlint, biome lint, biome check, stylelint, go vet, "
    "golangci-lint run, staticcheck, cargo clippy, rubocop, shellcheck, lint-imports",
    "format": "ruff format, black, isort, prettier, cargo fmt",
    "typecheck": "mypy, pyright, basedpyright, ty check, pyrefly check, tsc, vue-tsc, cargo check",
    "build": "cargo build, go build, pyproject-build, uv build, poetry build, hatch build, "
    "vite build, next build, webpack, cmake --build, ninja, mvn package, mvn compile, "
    "gradle build, gradle assemble, dotnet build, swift build, bazel build, docker build",
}
KINDS = {tool: kind for kind, tools in _TOOLS.items() for tool in tools.split(", ")}
_ALIASES = {
    "py.test": "pytest",
    "gradlew": "gradle",
    "mvnw": "mvn",
    "gmake": "make",
    "django-admin": "django",
}

# Programs that only start another: (their options without a value, those with one). With any
# other option a launcher is not seen through, since that option might change the directory.
_LAUNCHERS = {
    "env": ("", "-u"),
    "time": ("-p -v", ""),
    "timeout": ("--foreground", "-k --kill-after"),
    "nice": ("", "-n"),
    "stdbuf": ("-oL -eL -o0 -e0", ""),
    "xvfb-run": ("-a", ""),
    "npx": ("-y --yes --no --no-install", ""),
    "uvx": ("-q", "--from --with --python -p"),
    "uv run": (
        "-q --quiet --frozen --locked --no-sync --offline --active --isolated --no-project --dev "
        "--all-extras --all-groups -m",
        "--with --extra --group --python -p",
    ),
    "python": ("-m -u -B -I -E -s -b -bb", "-W -X"),
    "coverage run": ("-m -a -p --branch --append --parallel-mode", "--source --rcfile --omit"),
    **dict.fromkeys(("exec", "command", "nohup", "cross-env", "bunx", "c8", "nyc"), ("", "")),
    **{f"{tool} run": ("", "") for tool in ("poetry", "pipenv", "pdm", "rye")},
    **{f"{tool} exec": ("", "") for tool in ("npm", "pnpm", "yarn", "bundle")},
}
SHELLS = ("sh", "bash", "zsh", "dash")
PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
QUIET = ("-q", "-qq", "-v", "-vv", "--quiet", "--verbose", "--silent")

_SCRIPT_KINDS = {
    "typecheck": "type-?check|check[-:]?types|types|tsc|mypy",
    "lint": "lint|eslint|clippy|vet",
    "build": "build|compile",
    "test": "tests?|unittests?|pytest|e2e|coverage|check|ci|verify",
}


def is_check(command: str) -> bool:
    """Whether a command line runs tests, a linter, a type-checker or a build.

    `evidence-ledger run` is not one: it records itself.
    """
    return any(map(_is_check, shell.parse(command)))


def _is_check(step: shell.Step) -> bool:
    words = unwrap(step.words)[0]
    if not words:
        return any(map(_is_check, step.body))
    if (line := inline_script(words)) is not None:
        return is_check(line)
    name = program(words[0])
    if runner_of_file(words):
        return True
    if name in (*PACKAGE_MANAGERS, "make", *SHELLS) or words[0].endswith(".sh"):
        operands = [word for word in words[1:] if not word.startswith("-")]
        if any(map(script_kind, (name, *operands[:3]))) or {"t", "all"} & {*operands[:1]}:
            return True
        if name == "make":
            return all(word.isdigit() or "=" in word for word in operands)
    return bool(identify(words[1:] if name in PACKAGE_MANAGERS else [])[0] or identify(words)[0])


def program(word: str) -> str:
    """A program's name, without its folder, its version or a Windows suffix."""
    name = re.sub(r".*[/\\]|\.(exe|cmd|bat)$|@[\w.]+$", "", word)
    return "python" if re.fullmatch(r"(python|pypy|py)[\d.]*", name) else _ALIASES.get(name, name)


def unwrap(words: list[str]) -> tuple[list[str], dict[str, str]]:
    """The command that launchers such as `uv run` start, and the variables set on the way."""
    variables = {}
    while words:
        if assignment := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", words[0], re.DOTALL):
            variables[assignment[1]] = assignment[2]
            words = words[1:]
        elif launched := _launched(words):
            words = launched
        else:
            break
    return words, variables


def _launched(words: list[str]) -> list[str]:
    name, rest = program(words[0]), words[1:]
    if rest and f"{name} {rest[0]}" in _LAUNCHERS:
        name, rest = f"{name} {rest[0]}", rest[1:]
    if name not in _LAUNCHERS:
        return []
    plain, valued = (options.split() for options in _LAUNCHERS[name])
    option = ""
    while rest and rest[0].startswith("-") and option != "-m":
        option = rest[0]
        if option in valued:
            rest = rest[2:]
        elif option in (*plain, "--") or option.startswith(tuple(_attached(valued))):
            rest = rest[1:]
        else:
            return []
    if name in ("python", "coverage run") and option != "-m":
        return rest if rest and rest[0].endswith(".py") else []
    if option == "-m" and rest[:1] == ["build"]:
        return ["pyproject-build", *rest[1:]]
    return rest[1:] if name == "timeout" else rest


def _attached(options: list[str]) -> list[str]:
    return [option + "=" if option.startswith("--") else option for option in options]


def identify(words: list[str]) -> tuple[str, list[str]]:
    """The key in `KINDS` that an unwrapped command runs, or '', and its arguments."""
    if not words:
        return "", []
    name, rest = program(words[0]), [word for word in words[1:] if not word.startswith("+")]
    # These take their verb after options or other verbs.
    reach = len(rest) if name in ("node", "mvn", "gradle") else 1
    for index, word in enumerate(rest[:reach]):
        if f"{name} {word}" in KINDS:
            return f"{name} {word}", rest[:index] + rest[index + 1 :]
    if (name, *rest[:1]) in (("ruff", "check"), ("vitest", "run"), ("unittest", "discover")):
        return name, rest[1:]
    if name == "ruff" and rest and re.fullmatch("[a-z]+", rest[0]):
        return "", []
    return (name, rest) if name in KINDS else ("", [])


def runner_of_file(words: list[str]) -> list[str]:
    """The runner's command that starting a file, such as `manage.py`, may amount to, or []."""
    name = program(words[0])
    if name == "manage.py" and words[1:2] == ["test"]:
        return ["django", *words[1:]]
    if re.fullmatch(r"tests?(_.*)?\.py|.*_test\.py", name):
        return ["unittest", *words]
    if name == "node" and len(words) == 2 and re.search(r"(test|spec)\b.*\.[cm]?[jt]s$", words[1]):
        return ["node", "--test", words[1]]
    return []


def inline_script(words: list[str]) -> str | None:
    """The command line of `sh -c LINE`."""
    if program(words[0]) in SHELLS:
        for index, word in enumerate(words[1:-1], 1):
            if re.fullmatch("-[leux]*c", word):
                return words[index + 1]
            if not re.fullmatch("-[leuxo]+|pipefail", word):
                break
    return None


def has_inline_code(words: list[str]) -> bool:
    """Whether an interpreter is handed its program, which then no file of the workspace shows."""
    interpreters = ("python", "node", "ruby", "perl", "php", *SHELLS)
    return program(words[0]) in interpreters and bool({"-c", "-e", "-p", "-r", "--eval"} & {*words})


def script_kind(name: str) -> str:
    """The kind of check that a script's or a make target's name announces, or ''."""
    name = name.rpartition("/")[2]
    found = (k for k, words in _SCRIPT_KINDS.items() if re.search(rf"(\b|_)({words})(\b|_)", name))
    return next(found, "")


def spelling(words: list[str]) -> str:
    """One form for the ways of writing the same command, by which a claim can quote it."""
    words = [word for word in unwrap(words)[0] if word not in QUIET]
    tool, arguments = identify(words)
    if tool:
        return " ".join([tool, *arguments])
    if words and program(words[0]) in PACKAGE_MANAGERS and words[1:2] == ["run"]:
        del words[1]
    return " ".join(words)


def spelling_of_line(steps: list[shell.Step]) -> str:
    parts = [part for step in steps for part in (step.joiner, spelling(step.words))]
    return " ".join(parts[1:])
