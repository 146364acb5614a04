"""What a tool passes over in silence, although it lies where the tool was pointed."""

import os
import re
from collections.abc import Callable, Iterator, Sequence

from ledger.runs import scripts, suites
from ledger.runs.checks import Check, reaches
from ledger.workspace import names

_FOUND_BY_NODE = r"(^|/)test[/-]|(^|[/._-])test\.\w+$"


def passed_over(check: Check, root: str, files: Callable[[], Sequence[str]]) -> tuple[str, ...]:
    """Those files and folders, among the workspace's `files`. `root` is in the system's form."""

    def text_of(path: str) -> str:
        return scripts.text_of(os.path.join(root, names.to_system(path)))

    rule = _RULES.get(check.tool.partition(" ")[0])
    return tuple(sorted(rule(check, files(), text_of))) if rule else ()


def _by_unittest(
    check: Check, files: Sequence[str], text_of: Callable[[str], str]
) -> Iterator[str]:
    """It enters only packages, and runs no test that is written in pytest's style."""
    packages = {*_folders_with("__init__.py", files)}
    for path in _tests(check, files):
        text = text_of(path)
        is_found = path in check.targets or (
            path.rpartition("/")[2].startswith("test")
            and any(
                reaches(target, path) and _between(target, path) <= packages
                for target in check.targets
            )
        )
        has_cases = re.search(r"TestCase|^class \w+\([^)]*\w", text, re.MULTILINE)
        has_functions = re.search(r"^(async )?def test_", text, re.MULTILINE)
        if "def test" in text and (has_functions or not (is_found and has_cases)):
            yield path


def _by_node(check: Check, files: Sequence[str], _: Callable[[str], str]) -> Iterator[str]:
    for path in _tests(check, files):
        if path not in check.targets and not re.search(_FOUND_BY_NODE, path):
            yield path


def _by_go(check: Check, files: Sequence[str], _: Callable[[str], str]) -> Iterator[str]:
    """`./...` stops at another module."""
    return _nested("go.mod", check, files)


def _by_cargo(check: Check, files: Sequence[str], text_of: Callable[[str], str]) -> Iterator[str]:
    """A crate below is taken in only as a member of the same workspace."""

    def is_workspace(folder: str) -> bool:
        return "[workspace" in text_of(names.join(folder, "Cargo.toml"))

    for folder in _nested("Cargo.toml", check, files):
        if is_workspace(folder) or not is_workspace(check.folder):
            yield folder


def _tests(check: Check, files: Sequence[str]) -> Iterator[str]:
    own = (path for path in files if suites.speaks(check.tool, path) and suites.is_test(path))
    return filter(check.reaches, own)


def _nested(manifest: str, check: Check, files: Sequence[str]) -> Iterator[str]:
    for folder in _folders_with(manifest, files):
        if folder != check.folder and names.is_within(folder, check.folder):
            yield folder


def _folders_with(name: str, files: Sequence[str]) -> Iterator[str]:
    return (folder for folder, _, file in (path.rpartition("/") for path in files) if file == name)


def _between(top: str, path: str) -> set[str]:
    """The folders on the way from `top` down to a file."""
    return {folder for folder in names.parents(path) if not names.is_within(top, folder)}


_RULES = {
    "unittest": _by_unittest,
    "django": _by_unittest,
    "node": _by_node,
    "go": _by_go,
    "cargo": _by_cargo,
}
