"""Lines of output that say more than an exit code does, or stand in for a hidden one."""

import re

from ledger.runs.summaries import Summary

_RUST_ERROR = r"^error: could not compile "
_TYPESCRIPT = (None, r"\berror TS[12]\d{3}:")
# Tool -> (the line with which it ends well, a line that shows it to have found a fault).
_VERDICTS = {
    "ruff": (
        r"^All checks passed!$",
        r"^Found \d+ errors?( \(\d+ fixed, [1-9]\d* remaining\))?\.$",
    ),
    "mypy": (r"^Success: no issues found in ", r"^Found \d+ errors? in \d+ files? "),
    "pyright": (r"^0 errors, \d+ warnings?, ", r"^[1-9]\d* errors?, \d+ warnings?, "),
    "eslint": (None, r"^✖ \d+ problems? \([1-9]\d* errors?"),
    "tsc": _TYPESCRIPT,
    "vue-tsc": _TYPESCRIPT,
    **dict.fromkeys(
        ("cargo build", "cargo check", "cargo clippy"), (r"^ +Finished .* target", _RUST_ERROR)
    ),
}
_BROKEN_TESTS = {"cargo test": _RUST_ERROR, "pytest": r"^ImportError while loading conftest"}
_NO_START = (
    r"command not found|: not found$|is not recognized as an internal|python[\d.]*: No module named"
    r"|could not determine executable|Failed to spawn|no such (sub)?command|is not installed for"
    r"|^(npm|pnpm) (ERR!|error) code E(?!LIFECYCLE)|npx canceled|couldn't find .*config"
    r"|unrecognized arguments|unexpected argument|[Uu]nknown (compiler )?option|Invalid option"
    r"|^[Uu]sage: |could not find `Cargo.toml`|go\.mod file not found|cannot find main module"
    r"|can't read file|\(os error 2\)|No files matching|Cannot connect to the Docker"
)
_NOTHING_CHECKED = (
    r"No Python files found|matched no packages|^make.*(is up to date|Nothing to be done)"
)


def of_tool(tool: str, output: str) -> Summary | None:
    """What a linter, type-checker or compiler says of itself, if it is known to say anything."""
    passed, failed = _VERDICTS.get(tool, (None, None))
    if _shows(failed, output):
        return Summary(None, True)
    return Summary(None, False) if _shows(passed, output) else None


def shows_broken_tests(tool: str, output: str) -> bool:
    """Whether the tests could not even be loaded or compiled."""
    return _shows(_BROKEN_TESTS.get(tool), output)


def shows_no_start(output: str) -> bool:
    return _shows(_NO_START, output)


def shows_no_such_test(output: str) -> bool:
    """unittest and go report a misspelt name as a failed test."""
    return _shows(r"unittest\.loader\._FailedTest|\[setup failed\]", output)


def shows_nothing_checked(output: str) -> bool:
    return _shows(_NOTHING_CHECKED, output)


def shows_broken_pipe(output: str) -> bool:
    return _shows(r"(?i)broken ?pipe|\b(SIG|E)PIPE\b", output)


def shows_watching(output: str) -> bool:
    return _shows(r"^ *(PASS|FAIL) +.*[Ww]a(it|tch)ing for file changes|^Watch Usage", output)


def count_warnings(output: str, is_complete: bool) -> int | None:
    """At least how many warnings were printed, or None if there may have been some."""
    certain = r"^(\S+:\d+:(\d+:)? )?warning(\[\w+\])?: |^ +\d+:\d+ +warning  "
    if found := re.findall(certain, output, re.MULTILINE):
        return len(found)
    mentioned = _shows(r"(?i)(?<!\b0 )warn", output) or shows_nothing_checked(output)
    return 0 if is_complete and not mentioned else None


def _shows(pattern: str | None, output: str) -> bool:
    return pattern is not None and bool(re.search(pattern, output, re.MULTILINE))
