"""Read what a test runner printed at its end. Each reader takes text without colours."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from ledger.runs.checks import Case, Counts


class Summary(NamedTuple):
    counts: Counts | None
    """None if tests ran, and the runner does not say how many."""
    failed: bool
    cases: tuple[Case, ...] = ()
    partial: str = ""
    interrupted: bool = False
    subtotals: tuple[int, ...] = ()
    warnings: int | None = None
    caveats: tuple[str, ...] = ()


PIECEMEAL = ("go test", "cargo test")
"""Runners that sum up each package on its own, so that part of their output looks like all."""

_OUTCOMES = {
    **dict.fromkeys(("PASSED", "PASS", "ok", "✔", "✓"), "passed"),
    **dict.fromkeys(("FAILED", "FAIL", "not ok", "✖", "✕"), "failed"),
    "ERROR": "error",
}


def read(tool: str, output: str) -> list[Summary]:
    """The summaries of `tool` in `output`, in order; none for a tool that has no reader."""
    return _READERS[tool](output) if tool in _READERS else []


def without_colours(output: str) -> str:
    plain = re.sub(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|\(B)", "", output)
    return plain.replace("\r\n", "\n").replace("\r", "\n")


def _sections(ending: str, output: str) -> list[tuple[str, re.Match[str]]]:
    """Each match of `ending`, with the text since the one before."""
    matches = list(re.finditer(ending, output, re.MULTILINE))
    starts = [0, *(match.end() for match in matches)]
    return [(output[at : match.start()], match) for at, match in zip(starts, matches, strict=False)]


def _tally(text: str) -> Callable[..., int]:
    """For text such as "2 failed, 1 passed": a function that sums the numbers of some labels."""
    found = re.findall(r"\b(\d{1,12}) ([a-z]+)", text)
    return lambda *labels: sum(int(number) for number, label in found if label in labels)


def _cases(pattern: str, text: str) -> tuple[Case, ...]:
    return tuple(
        Case(match["name"], _OUTCOMES.get(match["outcome"], "skipped"))
        for match in re.finditer(pattern, text, re.MULTILINE)
    )


def _pytest(output: str) -> list[Summary]:
    ending = (
        r"^(?:=+ )?(no tests ran|\d+ [a-z ]+(?:, \d+ [a-z ]+)*) in [\d.]+s(?: \(.*\))?(?: =+)?$"
        r"(?:\n!{3,} .*)?"
    )
    return [_pytest_session(*section) for section in _sections(ending, output)]


def _pytest_session(text: str, ending: re.Match[str]) -> Summary:
    count = _tally(ending[1])
    counts = Counts(
        count("passed"),
        count("failed"),
        count("error", "errors"),
        count("skipped"),
        count("xfailed", "xpassed"),
    )
    banner = " ".join(re.findall(r"^!{3,} (.*)", text + ending[0], re.MULTILINE))
    stopped = "stopping after" in banner or "during collection" in banner
    partial = f"deselected {count('deselected')} tests" if count("deselected") else ""
    name, outcome = (
        r"(?P<name>[^\s:]+\.py(::.+?)?)",
        "(?P<outcome>PASSED|FAILED|ERROR|SKIPPED|XFAIL)",
    )
    cases = _cases(rf"^{name} {outcome}\b", text) + _cases(
        rf"^(\[gw\d+\] \[ *\d+%\] )?{outcome} {name}( - .*| *)$", text
    )
    return Summary(
        counts,
        bool(counts.failed or counts.errors),
        tuple(dict.fromkeys(cases)),
        "stopped early" if stopped else partial,
        interrupted=not stopped and bool(re.search("Interrupt|Exit", banner)),
        warnings=count("warning", "warnings"),
    )


def _unittest(output: str) -> list[Summary]:
    ending = r"^Ran (\d{1,12}) tests? in [\d.]+s\n+(OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$"
    return [_unittest_session(*section) for section in _sections(ending, output)]


def _unittest_session(text: str, ending: re.Match[str]) -> Summary:
    count = _tally(re.sub(r"([a-z]+)[a-z ]*=(\d+)", r"\2 \1", ending[3] or ""))
    counts = Counts(
        0, count("failures"), count("errors"), count("skipped"), count("expected", "unexpected")
    )
    name, outcome = r"\w+ \((?P<name>[\w.]+)\)", "(?P<outcome>ok|FAIL|ERROR|skipped)"
    cases = _cases(rf"^{name}(\n.*)? \.\.\. {outcome}", text) + _cases(f"^{outcome}: {name}", text)
    return Summary(
        counts._replace(passed=max(int(ending[1]) - counts.total, 0)),
        ending[2] == "FAILED",
        tuple(dict.fromkeys(cases)),
    )


def _jest(output: str) -> list[Summary]:
    ending = r"^Test Suites: (?P<files>.*total)\nTests: +(?P<tests>.*total)$(?P<errors>)"
    return [_javascript_session(*section) for section in _sections(ending, output)]


def _vitest(output: str) -> list[Summary]:
    ending = (
        r"^ *Test Files  (?P<files>.*)\n *Tests  (?P<tests>.*)\n"
        r"(?P<errors>(?: *(?:Type )?Errors  .*\n)*) *Start at .*\n *Duration .*"
    )
    return [_javascript_session(*section) for section in _sections(ending, output)]


def _javascript_session(text: str, ending: re.Match[str]) -> Summary:
    count, files = _tally(ending["tests"]), _tally(ending["files"])
    # A file that cannot be loaded fails without any of its tests failing.
    unloaded = 0 if count("failed") else files("failed")
    errors = unloaded + _tally(ending["errors"])("error", "errors", "failed")
    counts = Counts(count("passed"), count("failed"), errors, count("skipped"), count("todo"))
    cases = _cases(r"^ ?(?P<outcome>FAIL) +(\./)?(?P<name>\S+\.[cm]?[jt]sx?)\b", text)
    return Summary(
        counts,
        bool(counts.failed or errors),
        tuple(dict.fromkeys(cases)),
        subtotals=(files("passed"),),
    )


def _node(output: str) -> list[Summary]:
    ending = r"^[#ℹ] tests (\d{1,12})\n((?:[#ℹ] [a-z]+ \d+\n)+)[#ℹ] duration_ms .*"
    summaries = []
    for text, block in _sections(ending, output):
        count = _tally(re.sub(r"([a-z]+) (\d+)", r"\2 \1,", block[2]))
        counts = Counts(*map(count, ("pass", "fail", "cancelled", "skipped", "todo")))
        if counts.total < int(block[1]):  # A filter took lines out of the summary.
            continue
        # A file that holds no test is reported as one that passed.
        files = re.findall(r"^(?:ok \d+ -|✔) \S+\.[cm]?[jt]s(?: \(.*ms\))?$", text, re.MULTILINE)
        if len(files) >= counts.passed:
            counts = counts._replace(passed=0)
        summaries.append(Summary(counts, bool(counts.failed or counts.errors)))
    return summaries


def _go(output: str) -> list[Summary]:
    output = re.sub(r'^\{"(?:Time|ImportPath)":.*\n?', _go_event_output, output, flags=re.MULTILINE)
    packages = _sections(r"^(ok|FAIL|\?) *\t(\S+)(.*)", output)
    failed = bool(re.search(r"^FAIL(\t|$)|^--- FAIL: ", output, re.MULTILINE))
    if not packages and not failed:
        return []
    cases = tuple(
        Case(f"{line[2]}::{case.name}", case.outcome)
        for text, line in packages
        for case in _cases(r"^ *--- (?P<outcome>PASS|FAIL|SKIP): (?P<name>\S+)", text)
    )
    ran = [line[3] for _, line in packages if line[1] != "?" and "[no tests to run]" not in line[3]]
    counted = "=== RUN " in output or not (ran or failed)
    cached = sum("(cached)" in rest for rest in ran)
    return [
        Summary(
            Counts.of(cases) if counted else None,
            failed,
            cases,
            subtotals=(
                len(ran),
                sum("/" not in name.rpartition("::")[2] for name, how in cases if how == "passed"),
            ),
            caveats=(f"Go replayed {cached} of its results from its cache.",) if cached else (),
        )
    ]


def _go_event_output(line: re.Match[str]) -> str:
    """What a line of `go test -json` stands for in the plain output."""
    with suppress(ValueError, RecursionError):
        return str(json.loads(line[0]).get("Output", ""))
    return ""


def _cargo(output: str) -> list[Summary]:
    binaries = _sections(r"^test result: (ok|FAILED)\. (\d+ passed; \d+ failed.*)", output)
    if not binaries:
        return []
    tallies = [_tally(line[2]) for _, line in binaries]
    count = _tally(" ".join(line[2] for _, line in binaries))
    # A binary that crashes prints no result of its own.
    crashed = re.search(r"^error: (test failed|doctest failed|\d+ targets? failed)", output, re.M)
    name = r"(?P<name>.+?)( \(line \d+\))?( - should panic)?"
    return [
        Summary(
            Counts(count("passed"), count("failed"), 0, count("ignored")),
            bool(crashed) or any(line[1] == "FAILED" for _, line in binaries),
            _cases(rf"^test {name} \.\.\. (?P<outcome>ok|FAILED|ignored)\b", output),
            f"filtered out {count('filtered')} tests" if count("filtered") else "",
            subtotals=tuple(tally("passed") for tally in tallies),
        )
    ]


_READERS = {
    "pytest": _pytest,
    "unittest": _unittest,
    "django test": _unittest,
    "jest": _jest,
    "vitest": _vitest,
    "node --test": _node,
    "go test": _go,
    "cargo test": _cargo,
}
READ = tuple(_READERS)
"""The runners whose summaries are read. Any other needs a JUnit report."""
