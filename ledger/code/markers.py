"""Find what an edit newly marks in source code: suppressions, stubs and things still to do."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise

from tree_sitter import Node

from ledger.code import syntax
from ledger.code.edits import Edit
from ledger.code.syntax import text_of
from ledger.code.weakening import Check, Kind, Weakening

_MARKERS: dict[str, tuple[Kind, Check, str]] = {
    "lint": (
        "suppression_added",
        "lint",
        r"\#\s*((ruff|flake8):\s*)?noqa\b | \#\s*(pylint:\s*(disable|skip-file)|nosec\b)"
        r"| (//|/\*)\s*((es|ox|ts)lint[-:]disable|biome-ignore|deno-lint-ignore|nolint\b"
        r"| lint:ignore|NOLINT|NOSONAR|NOPMD|CHECKSTYLE:OFF)"
        r"| \#\s*(shellcheck\ disable|rubocop:disable)"
        r"| \#!?\[(allow|expect)\( | @Suppress(FB)?Warnings\b",
    ),
    "types": (
        "suppression_added",
        "typecheck",
        r"\#\s*((type|pyright|ty):\s*ignore|mypy:\s*(ignore-errors|disable-error-code))"
        r"| (//|/\*)\s*@ts-(ignore|nocheck|expect-error)",
    ),
    "coverage": (
        "suppression_added",
        "test",
        r"\#\s*pragma:\s*no\ ?(cover|branch) | (//|/\*)\s*(istanbul|c8|v8)\ ignore"
        r"| \#\[(coverage\(off\)|cfg\(not\(tarpaulin)",
    ),
    "stub": (
        "stub_added",
        "any",
        r"raise\ NotImplementedError | \b(todo|unimplemented)!\("
        r"| (throw\ new\ \w+|panic!?)\(\s*[\"'`](?i:todo|unimplemented|not\ (yet\ )?implemented)",
    ),
    "todo": ("todo_added", "any", r"(\#|//|/\*)\s*(TODO|FIXME)\b"),
}
_MARKER = re.compile("|".join(f"(?P<{k}>{v[2]})" for k, v in _MARKERS.items()), re.VERBOSE)
_ABSTRACT = re.compile(r"abstract|ABC|Protocol|Base|Mixin|Interface|Mock|Fake|Stub")


def find(edits: Collection[Edit]) -> Iterator[Weakening]:
    """A marker that only moved, or whose line was edited, is not new."""
    code = [edit for edit in edits if syntax.language_of(edit.path)]
    spare = Counter(
        _identity(found)
        for edit in code
        for line in edit.removed_lines
        for found in _MARKER.finditer(line)
    )
    for edit in code:
        if any(map(_MARKER.search, edit.added_lines)):
            yield from _new_markers(edit, spare)


def _identity(found: re.Match[str]) -> str:
    return "".join(found[0].split())


def _new_markers(edit: Edit, spare: Counter[str]) -> Iterator[Weakening]:
    root = syntax.parse(edit.path, edit.after)
    if root is None:
        return
    lines, added = edit.after.split("\n"), Counter(edit.added_lines)
    old_lines = [line.strip() for line in edit.before.split("\n")]
    old, old_pairs = set(old_lines), set(pairwise(old_lines))
    for row, line in enumerate(lines):
        text, below = line.strip(), "".join(lines[row + 1 : row + 2]).strip()
        if added[text] <= 0 or (text, below) in old_pairs:
            continue
        for found in _MARKER.finditer(line):
            kind, check, _ = _MARKERS[found.lastgroup or ""]
            point = row, len(line[: found.start()].encode("utf-8", "replace"))
            node = root.descendant_for_point_range(point, (row, point[1] + 1))
            if not node or not _is_meant(node, kind):
                continue
            added[text] -= 1
            spare[_identity(found)] -= 1
            if spare[_identity(found)] < 0:
                marked = line[: found.start()].strip() or below
                is_whole_file = row < 5 and text == line[found.start() :].strip() and edit.before
                before = marked if marked in old else old_lines[0] if is_whole_file else ""
                yield Weakening(kind, edit.path, row + 1, before, text, check)


def _is_meant(node: Node, kind: Kind) -> bool:
    """Whether a match is the real thing, and no string, abstract method or refusal of one case."""
    if re.search("string|template|heredoc|regex|jsx_text", node.type):
        return False
    if kind != "stub_added":
        return True
    around = node.parent
    while around and not re.search("function_(def|decl|item)|method_|arrow_f", around.type):
        if re.match("if_|else|match_|switch_|case_|catch_|except_|.*_case$", around.type):
            return False
        around = around.parent
    while around and around.parent:
        is_headed = around.type in ("class_definition", "decorated_definition", "class_declaration")
        if is_headed and _ABSTRACT.search(text_of(around).partition("\n")[0]):
            return False
        around = around.parent
    return "comment" not in node.type
