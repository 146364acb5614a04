"""Whose exit code a command line's is, by the rules of the shell."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple


class Node(NamedTuple):
    """A command, a pipeline or a list of them."""

    joiner: str = ";"
    check: int | None = None
    """The index of the check that it is."""
    children: tuple[Node, ...] = ()
    can_fail: bool = True
    masked: bool = False
    """A pipe gives it the exit code of another program."""


def share_out(node: Node, code: int | None, heard: Collection[int]) -> Iterator[tuple[int, int]]:
    """(index, exit code) for each check whose own code follows from the line's `code`.

    `heard` are the checks known to have started.
    """
    if node.check is not None and code is not None:
        yield node.check, code
    code = None if node.masked else code
    for index in reversed(range(len(node.children))):
        child, earlier = node.children[index], node.children[:index]
        own, before = code, None
        if child.joiner == "&&" and earlier:
            own, before = _across_and(earlier, child, code, heard)
        elif child.joiner == "||":
            own, before = (code, 1) if code else (None, None)
        yield from share_out(child, own, heard)
        code = before


def _across_and(
    left: Sequence[Node], right: Node, code: int | None, heard: Collection[int]
) -> tuple[int | None, int | None]:
    """The exit codes of the right and the left of `&&`."""
    if code == 0 or _was_heard(right, heard) or not any(node.can_fail for node in left):
        return code, 0
    return None, (None if right.can_fail else code)


def _was_heard(node: Node, heard: Collection[int]) -> bool:
    """Whether some check within it printed a result."""
    return node.check in heard or any(_was_heard(child, heard) for child in node.children)


def fails_with_any_part(node: Node) -> bool:
    """Whether no failure inside it can be hidden."""
    return not node.masked and all(
        fails_with_any_part(child)
        and child.joiner != "||"
        and (child.joiner == "&&" or not any(older.can_fail for older in node.children[:index]))
        for index, child in enumerate(node.children)
    )
