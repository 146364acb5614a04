"""What a tool's arguments say about how much it checks.

A test runner's option narrows the run unless it is listed as harmless, so an unknown option costs
a confirmation and never earns one. Other tools have too many options for that, and list those
that narrow. Each entry is a regular expression for one option.
"""

import glob
import os
import re
from typing import NamedTuple

from ledger.runs import commands, suites


class _Grammar(NamedTuple):
    plain: str = ""
    valued: str = ""
    """Harmless options that take a value."""
    narrowing: str = ""
    """Options that narrow, and take a value."""
    idle: str = ""
    """Options with which it checks nothing, never ends, or succeeds whatever it finds."""


_IDLE = "-h --help --version --watch.* --dry-run"
_REPORT = "--junit-?xml"
_RUNNERS = {
    "pytest": _Grammar(
        r"-[qvsxl]+ -r\w+ -n\w+ -W.+ --(quiet|verbose|exitfirst|ff|failed-first|nf|new-first) "
        "--strict.* --no-(header|summary|cov.*) --disable-(pytest-)?warnings --showlocals "
        "--full-trace --cov --cov-(branch|append) --doctest-modules --cache-clear --runxfail "
        "--continue-on-collection-errors --cov=.* --setup-show --(reuse|create)-db --forked "
        "--(no-?)?migrations --benchmark-disable",
        "-[rnW] --(tb|color|capture|maxfail|durations.*|timeout|dist|numprocesses|basetemp|html) "
        "--cov-(report|fail-under|config) --log-.* --(import|asyncio)-mode --show-capture --reruns "
        f"--(hypothesis|randomly)-seed --cov-context {_REPORT}",
        "-[kmcop] --(deselect|ignore|ignore-glob|override-ini|rootdir|confcutdir)",
        "-V -f --(co|collect-?only|setup-(only|plan)|fixtures.*|markers|cache-show|looponfail)",
    ),
    "unittest": _Grammar(
        "-[vqbfc]+ -s --(verbose|quiet|buffer|failfast|catch|locals|start-directory)",
        "-t --top-level-directory --durations",
        "-[kp] --pattern",
    ),
    "django test": _Grammar(
        r"-[rbd] -v\d --(no-?input|keepdb|failfast|buffer|reverse|timing|debug-sql|no-color) "
        "--force-color --(parallel|shuffle)(=.*)?",
        "-[vt] --(verbosity|settings|top-level-directory|durations)",
        "-[kp] --(pattern|tag|exclude-tag|testrunner)",
    ),
    "jest": _Grammar(
        "-[ib] --(ci|verbose|silent|runInBand|bail|forceExit|detectOpenHandles|passWithNoTests) "
        "--(no-)?(coverage|colors?|cache|watchman)(=.*)? --watch(All)?=false --no-watch(All)? "
        "--(json|noStackTrace)",
        "-w --(maxWorkers|testTimeout|reporters|coverageReporters|coverageDirectory|env)",
        "-[tc] --(testNamePattern|testPath.*|config|shard|selectProjects|rootDir|changedSince)",
        "-v --(listTests|showConfig|clearCache|init)",
    ),
    "vitest": _Grammar(
        r"--(run|silent|globals|passWithNoTests|no-watch|watch=false) --(no-)?(color|coverage)\S*",
        "--(reporter|outputFile.*|bail|pool|environment|testTimeout|maxWorkers)",
        "-[tc] --(testNamePattern|config|project|exclude|shard|dir|root)",
        "-[vw] --ui watch dev list bench init",
    ),
    "node --test": _Grammar(
        "--experimental-.* --no-warnings --enable-source-maps --test-force-exit",
        "-r --(import|require|loader|env-file) --test-(reporter.*|concurrency|timeout)",
        "--test-(name-pattern|skip-pattern|shard)",
        "-v",
    ),
    "go test": _Grammar(
        "-(v|race|cover|json|failfast|trimpath|benchmem)",
        "-(count|timeout|p|parallel|cover(profile|mode|pkg)|shuffle|vet|mod|cpu)",
        "-(run|skip|bench|tags|fuzz)",
        "-(c|n|list|exec|count=0)",
    ),
    "cargo test": _Grammar(
        "-[qv]+ --(quiet|verbose|release|locked|frozen|offline|workspace|all|no-fail-fast) "
        "--all-(features|targets) --(no-?capture|show-output|include-ignored)",
        "-[jF] --(jobs|features|color|test-threads|target-dir|profile)",
        "-p --(package|test|bin|example|skip|exclude|manifest-path)",
        "--(no-run|list)",
    ),
}
# Options whose value decides: switching off most plugins, such as `unittest`, drops tests.
_HARMLESS_VALUES = {
    "pytest": r"-p.no:(cacheprovider|warnings|logging|faulthandler|junitxml|xdist|random.*|sugar) "
    r"-p.no:(pytest_)?cov (-o|--override-ini).(log_|junit_|cache_dir=|console_output_style=).*"
}
# These take the next word only if that is no option.
_OPTIONAL_VALUE = {"pytest": ("--cov",), "django test": ("--parallel", "--shuffle")}
_OTHER_RUNNER = _Grammar(
    "-[qB] --(quiet|verbose|batch-mode|no-daemon|output-on-failure) clean run //... "
    r"-\S*(junit|report|logger)\S*",
    "--(reporter.*|format|out|logger|log-junit|output-junit)",
    idle=r"-N --list.* --collect-only -DskipTests\S*",
)
_OTHER_IDLE = (
    "-V --exit-zero --fix-only --(show|print|list|generate)-(?!error|column|fix|source|trace).* "
    "--init --showConfig --listFilesOnly --noCheck --explain --add-noqa --issues-exit-code "
    "--fail-under --cap-lints --stdin.* --no-error-on-unmatched-pattern --pass-on-no-patterns "
    "--env-info --bug-report --dependencies --createstub --clean --check-only - -version"
)
_IDLE_FOR = {
    "tsc": "-[vw] --all",
    "vue-tsc": "-[vw]",
    "go build": "-n",
    "go vet": "-n -json",
    "eslint": "-v",
    "pyright": "-w",
    "ruff": "-[we] --diff",
    "ninja": "-[nt]",
    "webpack": "-[vw] serve watch help info version",
}
_OTHER_NARROWING = (
    "--(extend-)?(ignore|exclude|per-file-ignores|select)(-pattern|-path)? --(disable.*|isolated) "
    "--(rule|no-eslintrc|no-config-lookup|ignore-errors|follow-imports|errors-only|new.*|allow) "
    "--(package|module|command|bin|lib|example|manifest-path|target) -[AmdE] -A.+"
)


class Selection(NamedTuple):
    targets: list[str]
    """Paths as the tool was given them."""
    filters: list[str]
    idle: list[str]
    report: str = ""


def read(tool: str, arguments: list[str], folder: str) -> Selection:
    """What `tool` checks when it is given `arguments` in `folder`."""
    if commands.KINDS[tool] != "test":
        return _of_other_tool(tool, arguments, folder)
    grammar = _RUNNERS.get(tool, _OTHER_RUNNER)
    found = Selection([], [], [])
    words = iter(
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if word != "--" and (before not in _OPTIONAL_VALUE.get(tool, ()) or word.startswith("-"))
    )
    for word in words:
        name = word.partition("=")[0]
        if _is_one_of(grammar.plain, word):
            continue
        if _is_one_of(f"{_IDLE} {grammar.idle}", name, word):
            found.idle.append(word)
        elif _is_one_of(f"{grammar.valued} {grammar.narrowing}", name):
            value = word.partition("=")[2] if "=" in word else next(words, "")
            if not _is_one_of(
                f"{grammar.valued} {_HARMLESS_VALUES.get(tool, '')}", name, f"{name} {value}"
            ):
                found.filters.append(f"{name} {value}")
            elif re.fullmatch(_REPORT, name):
                found = found._replace(report=value)
        elif paths := _test_paths(tool, word, folder):
            found.targets.extend(paths)
        else:
            found.filters.append(word)
    return found


def _test_paths(tool: str, word: str, folder: str) -> list[str]:
    if word.startswith("-") or tool == "cargo test":
        return []
    if tool == "go test":
        return _go_paths(word, folder)
    file, separator, test = word.partition("::")
    if tool in ("unittest", "django test") and "/" not in word and not _existing(word, folder):
        # The name of a module. To unittest, that of a package means only its `__init__`.
        file = word.replace(".", "/")
        file += "" if tool == "django test" and _existing(file, folder) else ".py"
    return [path + separator + test for path in _existing(file, folder)]


def _go_paths(word: str, folder: str) -> list[str]:
    if word.endswith("..."):
        return _existing(word.removesuffix("...") or ".", folder)
    return [p if p.endswith(".go") else f"{p}/*" for p in _existing(word, folder)]


def _existing(word: str, folder: str) -> list[str]:
    if os.path.lexists(os.path.join(folder, word)):
        return [word]
    return sorted(glob.glob(word, root_dir=folder)) if "*" in word else []


def _of_other_tool(tool: str, arguments: list[str], folder: str) -> Selection:
    found = Selection([], [], [])
    if tool == "cmake --build":
        arguments = arguments[1:]  # Where the build goes, not what it takes in.
    for before, word in zip(["", *arguments], arguments, strict=False):
        name = word.partition("=")[0]
        if _is_one_of(f"{_IDLE} {_OTHER_IDLE} {_IDLE_FOR.get(tool, '')}", name):
            found.idle.append(word)
        elif _is_one_of(_OTHER_NARROWING, name) or (tool, word) == ("mypy", "-c"):
            found.filters.append(word)
        elif _is_one_of(_OTHER_NARROWING, before) and before != "--isolated":
            found.filters[-1] += f" {word}"
        elif tool.endswith("tsc") and word.endswith(".json"):
            found.targets.append(os.path.dirname(word) or ".")
        elif paths := _source_paths(tool, word, folder):
            found.targets.extend(paths)
        elif "$" in word or _is_operand(word, before):
            found.filters.append(word)
    return found


def _is_operand(word: str, before: str) -> bool:
    """Whether a word that is no path may name a part to check, as in `mypy -p app`."""
    is_value = before.startswith("-") and before != "-p"
    return not (word.startswith("-") or is_value or word == "clean")


def _source_paths(tool: str, word: str, folder: str) -> list[str]:
    if word.startswith("-"):
        return []
    if suites.language_for(tool) == "go":
        return _go_paths(word, folder)
    return [
        path
        for path in _existing(word, folder)
        if suites.language_of(path) or os.path.isdir(os.path.join(folder, path))
    ]


def _is_one_of(options: str, *words: str) -> bool:
    pattern = "|".join(options.split())
    return any(word and re.fullmatch(pattern, word) for word in words)
