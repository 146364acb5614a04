"""The record that describes one tool, and the helpers that such records are written with."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from ledger.patterns import Sieved
from ledger.runs import suites
from ledger.runs.checks import Aim, Case, Counts
from ledger.system.folders import resolved
from ledger.workspace import names

UNFINISHED = "did not run to its end"
# As in `{src,test}/**/*.ts`, which the tool itself expands.
_LIKE_A_PATH = r"\.|[\w.@-]*(?:/[\w.@-]*)+|[\w.-]+\.[a-z]{1,4}"
_EVERY_FILE_BELOW = r"(?:([^*{]+)/|\{([^*{]+)\}/)?\*\*/\*(\.test|\.spec)?(\.\w+|\.\{[\w,]+\})?"


class Summary(NamedTuple):
    """What a tool's output says of one of its runs."""

    counts: Counts | None
    """None if tests ran, and the runner does not say how many."""
    failed: bool
    cases: tuple[Case, ...] = ()
    partial: str = ""
    doubt: str = ""
    """Why it is neither a pass nor a failure, as the end of a sentence."""
    subtotals: tuple[int, ...] = ()
    warnings: int | None = None
    caveats: tuple[str, ...] = ()
    files: int | None = None
    """How many test files it ran."""
    needs_end: bool = False
    """A failure would be told further on, so it shows a pass only if the output's end is there."""
    needs_all: bool = False
    """A failure may be told anywhere, so it shows a pass only if all of the output is there."""
    piecemeal: bool = False
    """It is a sum of parts, so its counts hold only if all of the output is there."""


class Options(NamedTuple):
    """A tool's options by what they do. Each word is a regular expression for one option.

    An option that is not listed narrows a test run, so that it costs a confirmation and never earns
    one. Other tools have too many options for that, and list those that narrow.
    """

    plain: str = ""
    """Harmless, and without a value."""
    valued: str = ""
    """Harmless, and with a value."""
    optional: str = ""
    """Harmless, and with a value unless the next word is an option."""
    narrowing: str = ""
    """They leave something out, and take a value."""
    narrowing_flags: str = ""
    """They leave something out, and take none."""
    harmless_values: str = ""
    """Narrowing options, each with a `.` and a value with which it does not narrow."""
    variant: str = ""
    """Plain or valued options that change what is run, so that one run is no repeat of another."""
    idle: str = ""
    """With these it checks nothing, never ends, or succeeds whatever it finds."""
    fixing: str = ""
    """With these it rewrites files."""
    checking: str = ""
    """With these a formatter only checks."""
    report: str = ""
    """Their value is the JUnit file that it writes."""


@dataclass
class Selection:
    """What a tool's arguments ask of it."""

    targets: list[str] = field(default_factory=list)
    """Paths, as the tool was given them."""
    filters: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """Arguments that are not known to be harmless."""
    variant: list[str] = field(default_factory=list)
    idle: list[str] = field(default_factory=list)
    report: str = ""


class Project:
    """A workspace as a run left it. `root` is a real path as the system spells it."""

    def __init__(self, root: str, list_files: Callable[[], Sequence[str]]) -> None:
        self.root = root
        self._list_files = list_files

    @cached_property
    def files(self) -> Sequence[str]:
        return self._list_files()

    def text(self, folder: str, name: str = "") -> str:
        """The text of a file in the workspace, or ''."""
        return text_of(os.path.join(self.root, names.to_system(names.join(folder, name))))

    def inside(self, path: str) -> str | None:
        """A path from the root, or None if it lies outside."""
        real = resolved(path)
        if real != self.root and not real.startswith(self.root + os.sep):
            return None
        return names.from_system(real[len(self.root) + 1 :].replace(os.sep, "/"))

    def folders_with(self, name: str) -> list[str]:
        split = (path.rpartition("/") for path in self.files if path.endswith(name))
        return [folder for folder, _, file in split if file == name]

    def tests(self, aim: Aim, language: str) -> list[str]:
        """The test files in that language which a check's targets take in."""
        own = (p for p in self.files if suites.language_of(p) == language and suites.is_test(p))
        return list(filter(aim.reaches, own))


class Settings(NamedTuple):
    """Where a tool is set up."""

    files: str = ""
    """The names of its own files."""
    table: str = ""
    """Its table in `pyproject.toml`, which is also its section in `setup.cfg` and `tox.ini`."""
    disarming: str = ""
    """A setting with which it succeeds whatever it finds."""
    threshold: str = ""
    """A setting or an option with which too little coverage fails a run whose tests all pass."""

    def read(self, project: Project, start: str) -> tuple[str, str]:
        """The nearest of its files at or above a folder, and the tool's settings in that file."""
        shared = ("pyproject.toml", "tox.ini", "setup.cfg") if self.table else ()
        for folder in (start, *names.parents(start)):
            for name in (*self.files.split(), *shared):
                if text := self._own_part(name, project.text(folder, name)):
                    return names.join(folder, name), text
        return "", ""

    def _own_part(self, name: str, text: str) -> str:
        if name.endswith(".toml"):
            table = toml(text)
            for key in ("tool", self.table) if name == "pyproject.toml" else ():
                table = inner if isinstance(inner := table.get(key), dict) else {}
            return "".join(_as_lines(table))
        if section := re.search(rf"(?m)^\[(?:tool:)?{self.table}\].*(?:\n(?!\[).*)*", text):
            return re.sub(r"(?m)(^|[ \t])[#;].*", "", section[0])
        return text if name in self.files.split() else ""


def _as_lines(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """TOML's many ways of writing a key, as one: `a.b = words`."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _as_lines(value, f"{prefix}{key}.")
        else:
            text = shlex.join(map(str, value)) if isinstance(value, list) else str(value)
            yield f"{prefix}{key} = {' '.join(text.split())}\n"


class Call(NamedTuple):
    """How a tool was started."""

    aim: Aim
    arguments: Sequence[str]
    variables: Mapping[str, str]
    project: Project
    summary: Summary | None
    has_all_output: bool


class Omissions(NamedTuple):
    """What settings, the environment and the files made a tool leave out."""

    filters: Sequence[str] = ()
    passed_over: Sequence[str] = ()
    caveats: Sequence[str] = ()
    doubt: str = ""
    """Why its result shows nothing, as the end of a sentence."""


def existing(word: str, folder: str) -> list[str]:
    """The paths that an argument names, with a pattern expanded as a shell would."""
    if word and os.path.lexists(os.path.join(folder, word)):
        return [word]
    if re.fullmatch(_LIKE_A_PATH, word) and not os.path.isdir(folder):
        return [word]  # A transcript's folder may be gone, or on another machine.
    if every_file := re.fullmatch(_EVERY_FILE_BELOW, word):
        tops = every_file[2].split(",") if every_file[2] else [every_file[1] or "."]
        return [top for top in tops if os.path.isdir(os.path.join(folder, top))]
    return sorted(glob.glob(word, root_dir=folder)) if 0 < word.count("*") < 5 else []


def no_paths(word: str, folder: str) -> list[str]:
    """For a tool whose operands are names of tests."""
    return []


@dataclass(frozen=True)
class Tool:
    """All that is known about one test runner, linter, formatter, type checker or build tool."""

    name: str
    """Its command: a program, perhaps with a verb, such as `go test`."""
    kind: str
    """`test`, `lint`, `typecheck` or `build`."""
    language: str = ""
    """As `suites` names it, or '' for a tool that may check any."""
    aliases: tuple[str, ...] = ()
    """Other commands for the same."""
    short_name: str = ""
    """What people call it, if that is none of its commands: `biome` for `biome lint`."""
    is_plain_word: bool = False
    """Its name is also an everyday word, as in "made it prettier"."""
    verb_anywhere: bool = False
    """Its verb may follow options, as in `node --import x --test`."""
    is_formatter: bool = False
    runs_others: bool = False
    """It may run any linter or type checker on its way."""

    options: Options = field(default_factory=Options)
    paths: Callable[[str, str], list[str]] = existing
    """The targets that an operand stands for in a folder; none if it is no path."""
    default_target: str = "."
    settings: Settings = field(default_factory=Settings)
    inspect: Callable[[Call], Omissions] | None = None
    """Finds what it left out, apart from the files that a checker's settings exclude."""

    read: Callable[[str], list[Summary]] | None = None
    """A test runner's summaries, in order, in text without colours."""
    failed_test: str = ""
    """A line with the group `name` for each failed test, if `read` does not list them."""
    passes: str = ""
    """The line with which it ends well."""
    fails: str = ""
    """A line that shows it to have found a fault; for a test runner, one that stops all tests."""
    failure_line: str = ""
    """An example of a line that every failing run has, to try on a `grep` behind it."""
    empty: str = ""
    """A line that shows it to have looked at nothing, or not to have started."""
    family: str = ""
    """Tools of one family print the same diagnostics."""
    fault_codes: tuple[int, ...] = (1,)
    """The exit codes that mean a fault in the code, and not in how it was started."""
    is_silent: bool = False
    """It prints nothing when all is well."""
    always_succeeds: bool = False
    """It exits with 0 whatever it finds."""

    @property
    def group(self) -> str:
        """Equal for the tools whose diagnostics cannot be told apart."""
        return self.family or self.name

    def summaries(self, output: str) -> list[Summary]:
        """A test runner's summaries. Some name their failed tests only after the totals."""
        found = self.read(output) if self.read else []
        failed = [at for at, summary in enumerate(found) if summary.failed]
        if self.failed_test and len(failed) == 1:
            lines = re.finditer(self.failed_test, output, re.MULTILINE)
            named = dict.fromkeys(Case(" ".join(line["name"].split()), "failed") for line in lines)
            found[failed[0]] = found[failed[0]]._replace(cases=tuple(named))
        return found

    def omissions(self, call: Call, *, has_exit_code: bool) -> Omissions:
        """What the project's files show one of its runs to have left out."""
        found = self.inspect(call) if self.inspect else Omissions()
        file, settings = self.settings.read(call.project, call.aim.folder)
        if self.kind != "test" and settings:
            excluded = _excluded(call, file.rpartition("/")[0], settings, self.language)
            found = found._replace(passed_over=[*found.passed_over, *excluded])
        if shows(self.settings.disarming, settings):
            return found._replace(doubt=f"succeeds whatever it finds, as {file} sets it up")
        said = " ".join([*call.arguments, settings])
        if not (has_exit_code or call.has_all_output) and shows(self.settings.threshold, said):
            return found._replace(doubt="may have missed its coverage threshold, behind its pipe")
        return found

    def select(self, arguments: Sequence[str], folder: str) -> Selection:
        """What it checks when it is given `arguments` in `folder`."""
        options, found = self.options, Selection()
        narrowing = options.narrowing + ("" if self.kind == "test" else _COMMON_NARROWING)
        idle = _IDLE + options.idle + ("" if self.kind == "test" else _COMMON_IDLE)
        words = [word for word in reversed(arguments) if word != "--"]
        while words:
            word = words.pop()
            name = word.partition("=")[0]
            if is_one_of(options.plain, word):
                found.variant += [word] if is_one_of(options.variant, name) else []
            elif is_one_of(idle, name, word):
                found.idle.append(word)
            elif is_one_of(options.narrowing_flags, name):
                found.filters.append(word)
            elif is_one_of(f"{options.valued} {options.optional} {narrowing}", name):
                is_bare = is_one_of(options.optional, name) and "".join(words[-1:])[:1] == "-"
                takes_next = words and "=" not in word and not is_bare
                self._valued(name, words.pop() if takes_next else word.partition("=")[2], found)
            elif not word.startswith("-") and (paths := self.paths(word, folder)):
                found.targets += paths
            elif self.kind == "test" or not word.startswith("-"):
                found.unknown.append(word)
            elif words and "=" not in word and self._is_value(words[-1], folder):
                words.pop()
        return found

    def _valued(self, name: str, value: str, found: Selection) -> None:
        options, whole = self.options, f"{name} {value}".strip()
        if not is_one_of(
            f"{options.valued} {options.optional} {options.harmless_values}", name, whole
        ):
            found.filters.append(whole)
        elif is_one_of(options.variant, name):
            found.variant.append(whole)
        elif is_one_of(options.report, name):
            found.report = value

    def _is_value(self, word: str, folder: str) -> bool:
        """Whether the word after a linter's unknown option is its value, and not a target."""
        is_code = any(
            suites.language_of(path) or path.endswith("*") or os.path.isdir(f"{folder}/{path}")
            for path in self.paths(word, folder)
        )
        return not (word.startswith("-") or "$" in word or is_code)


_IDLE = "-h --help --version --watch.* --dry-run "
_COMMON_IDLE = (
    " -V --exit-zero --(show|print|list|generate)-(?!error|column|fix|source|trace|stats|diff).*"
    " --init --explain --stdin.* - -version"
)
_COMMON_NARROWING = (
    " --(extend-)?(ignore|exclude|per-file-ignores|select)(-pattern|-path)? --(disable|rule|only)"
)


def is_one_of(options: str, *words: str) -> bool:
    pattern = "|".join(options.split())
    return any(word and re.fullmatch(pattern, word) for word in words)


def text_of(path: str) -> str:
    """A regular file's text, or ''."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(16 << 20)
    return ""


def toml(text: str) -> dict[str, Any]:
    """A TOML file's tables, or none if it is not valid."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}


# For readers


@lru_cache(maxsize=512)
def _by_lines(pattern: str) -> Sieved:
    """A pattern in which `^` and `$` are a line's ends."""
    return Sieved(pattern, re.MULTILINE)


def shows(pattern: str, output: str) -> bool:
    return bool(pattern and _by_lines(pattern).search(output))


def sections(ending: str, output: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each match of `ending`, with the text since the one before."""
    start = 0
    for match in _by_lines(ending).finditer(output):
        yield output[start : match.start()], match
        start = match.end()


def tally(text: str, *, label_first: bool = False) -> Callable[..., int]:
    """For "2 failed, 1 passed", or "Failed: 2": a function that sums the numbers of some labels."""
    if label_first:
        found = [(n, label) for label, n in re.findall(r"\b([A-Za-z]+)[:= ]+(\d{1,12})\b", text)]
    else:
        found = re.findall(r"\b(\d{1,12}) ([a-z]+)", text)
    return lambda *labels: sum(int(number) for number, label in found if label.lower() in labels)


_TOTAL = "run runs test tests example examples doctest doctests property properties"
_LABELS = (
    "passed pass passing succeeded success successes flaky",
    "failed fail failing failure failures",
    "error errors cancelled invalid timed exec",
    "skipped skip skips pending ignored incomplete excluded not",
    "todo expected unexpected xfailed xpassed",
)


def totals(text: str, *, label_first: bool = False) -> Summary:
    """What a runner's closing line says, in whichever of the usual words it counts."""
    count = tally(text, label_first=label_first)
    counts = Counts(*(count(*labels.split()) for labels in _LABELS))
    if not re.search(r"(?i)\b(pass|succe|flaky)", text):
        counts = counts._replace(passed=max(count(*_TOTAL.split()) - counts.total, 0))
    partial = f"filtered out {count('filtered')} tests" if count("filtered") else ""
    return counted(counts)._replace(partial=partial)


def ends_with(line: str, *, label_first: bool = False) -> Callable[[str], list[Summary]]:
    """The reader of a runner that sums up each run in a line like this."""
    return lambda output: [
        totals(found[0], label_first=label_first) for _, found in sections(line, output)
    ]


_OUTCOMES = {
    **dict.fromkeys(("passed", "pass", "ok"), "passed"),
    **dict.fromkeys(("failed", "fail", "not ok"), "failed"),
    "error": "error",
}


def cases(pattern: str, text: str) -> tuple[Case, ...]:
    """The tests that a pattern with the groups `name` and `outcome` finds, each once."""
    found = re.finditer(pattern, text, re.MULTILINE)
    return tuple(
        dict.fromkeys(
            Case(m["name"], _OUTCOMES.get(m["outcome"].lower(), "skipped")) for m in found
        )
    )


def counted(counts: Counts) -> Summary:
    return Summary(counts, bool(counts.failed or counts.errors))


def of_total(total: int, failed: int = 0, errors: int = 0, skipped: int = 0) -> Summary:
    """For a runner that leaves the number of passes to be worked out."""
    return counted(Counts(max(total - failed - errors - skipped, 0), failed, errors, skipped))


def merged(summaries: Sequence[Summary]) -> Summary:
    """Several summaries, such as those of a workspace's packages, as one."""
    if len(summaries) == 1:
        return summaries[0]
    counts = [each.counts for each in summaries if each.counts is not None]
    passes = [each.counts.passed for each in summaries if each.counts and not each.failed]
    return Summary(
        Counts.sum(counts) if len(counts) == len(summaries) else None,
        any(each.failed for each in summaries),
        tuple(case for each in summaries for case in each.cases),
        next((each.partial for each in summaries if each.partial), ""),
        next((each.doubt for each in summaries if each.doubt), ""),
        (*passes, *(number for each in summaries for number in each.subtotals)),
        sum(each.warnings or 0 for each in summaries) or None,
        tuple(dict.fromkeys(caveat for each in summaries for caveat in each.caveats)),
        needs_end=any(each.needs_end for each in summaries),
        needs_all=any(each.needs_all for each in summaries),
        piecemeal=True,
    )


def in_parts(parts: Sequence[Summary]) -> list[Summary]:
    """The one summary of a runner that sums up each of its parts, and never the whole."""
    return [merged(parts)._replace(needs_end=True, piecemeal=True)] if parts else []


# For `Tool.inspect`


def nested(manifest: str, call: Call) -> list[str]:
    """The folders below a check's own that have a manifest of their own."""
    top = call.aim.folder
    return [f for f in call.project.folders_with(manifest) if f != top and names.is_within(f, top)]


def _excluded(call: Call, top: str, settings: str, language: str) -> list[str]:
    """The places below `top` that a list called `exclude` or `ignores` in its settings names."""
    lists = re.findall(
        r"""(?:exclude|\bignores|ignorePatterns)["']? *[=:] *(\[[^\]]*+\]|.*(?:\n +\S.*)*+)""",
        settings,
    )
    words = {word.strip("./") for found in lists for word in re.findall(r"[\w./*-]+", found)}
    globs = [word.removeprefix("**/").removesuffix("/**") for word in words]
    pattern = re.compile("|".join(fnmatch.translate(f"*/{each}") for each in globs))
    own = (path for path in call.project.files if suites.language_of(path) == language)
    places = {place for path in own for place in (path, *names.parents(path))} if globs else ()
    return [
        place
        for place in places
        if place not in call.aim.targets
        and names.is_within(place, top)
        and pattern.match("/" + place.removeprefix(top).lstrip("/"))
    ]
