"""Work out which commands of a line started, and which produced its exit code."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ledger.runs.plan import Marker, Node, Planned

FAILED_OR_SKIPPED = -1
"""In place of a code: it failed, or something before it did and it never ran."""


class Exit(NamedTuple):
    code: int | None = None
    started: bool | None = None
    """None if that is not known."""


class OutputClues(NamedTuple):
    """What the output shows of the steps."""

    markers: Mapping[Marker, re.Match[str]]
    printed: Collection[Planned]
    """These printed a result."""
    failed: Collection[Planned]
    reported_codes: Mapping[Planned, int]
    """The exit codes that task runners told of."""


def attribute(tree: Node, code: int | None, clues: OutputClues) -> dict[Planned, Exit]:
    """How each check ended, by the rules of the shell, if the whole line ended with `code`."""
    found: dict[Planned, Exit] = {}
    _visit(tree, Exit(code, True), clues, found)
    return found


def _visit(node: Node, own: Exit, clues: OutputClues, found: dict[Planned, Exit]) -> None:
    if node.planned is not None:
        if own.code in (None, FAILED_OR_SKIPPED) and node.planned in clues.reported_codes:
            own = Exit(clues.reported_codes[node.planned], True)
        found[node.planned] = own
    children = node.children
    codes, before = _codes(children, None if node.masked or node.branches else own.code, clues)
    for index, child in enumerate(children):
        code = None if node.branches else codes[index]
        if _has_printed(child, clues) or code not in (None, FAILED_OR_SKIPPED):
            started: bool | None = True
        elif node.branches or own.started is False:
            started = own.started and None
        elif index == 0 or child.joiner == ";":
            started = own.started
        elif before[index] in (None, FAILED_OR_SKIPPED):
            started = None
        else:
            started = own.started if (before[index] == 0) == (child.joiner == "&&") else False
        first_of_pipe = _printed_code(children[index + 1 : index + 2], clues, of_pipe=True)
        if first_of_pipe is not None and child.masked:
            child, code = child._replace(masked=False), first_of_pipe
        _visit(child, Exit(code, started), clues, found)


def _codes(
    children: tuple[Node, ...], code: int | None, clues: OutputClues
) -> tuple[list[int | None], list[int | None]]:
    """Each child's own exit code, and that of the list before it. Goes back from the last."""
    own: list[int | None] = [None] * len(children)
    before = own.copy()
    for index in reversed(range(len(children))):
        child = children[index]
        if index == 0 or child.joiner == ";":
            own[index] = code
            before[index] = _printed_code((child,), clues, of_pipe=False)
        elif child.joiner == "&&":
            own[index], before[index] = _across_and(children[:index], child, code, clues)
        elif code or _has_printed(child, clues):
            own[index], before[index] = (
                code,
                FAILED_OR_SKIPPED if code == FAILED_OR_SKIPPED else 1,
            )
        code = before[index]
    return own, before


def _across_and(
    left: tuple[Node, ...], right: Node, code: int | None, clues: OutputClues
) -> tuple[int | None, int | None]:
    """The exit codes of the right and the left of `&&`."""
    start = max((index for index, node in enumerate(left) if node.joiner == ";"), default=0)
    chain = left[start:]
    if code == 0 or _has_printed(right, clues) or not any(node.can_fail for node in chain):
        return code, 0
    if not right.can_fail:
        return None, code
    if all(node.joiner != "||" for node in chain) and any(_has_failed(n, clues) for n in chain):
        return None, code if code and code > 0 else 1
    return FAILED_OR_SKIPPED if code else None, None


def _printed_code(nodes: tuple[Node, ...], clues: OutputClues, *, of_pipe: bool) -> int | None:
    """The number that an `echo $?` printed, if the node is one."""
    for marker in (node.marker for node in nodes if node.marker and node.marker.of_pipe == of_pipe):
        if (line := clues.markers.get(marker)) and line.groups():
            return int(line[1])
    return None


def _has_printed(node: Node, clues: OutputClues) -> bool:
    has_printed = node.planned in clues.printed or node.marker in clues.markers
    return has_printed or any(_has_printed(child, clues) for child in node.children)


def _has_failed(node: Node, clues: OutputClues) -> bool:
    """Whether its output shows that its exit code was not 0."""
    if node.planned in clues.failed or (
        node.planned is not None and clues.reported_codes.get(node.planned)
    ):
        return True
    return node.fails_with_any_part() and any(_has_failed(child, clues) for child in node.children)
