"""One file before and after an edit, and what the edit did to its lines and its symbols."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal, TypeVar

from ledger.code import symbols
from ledger.code.symbols import Definition, Symbols

T = TypeVar("T")
Outcome = Literal["added", "modified", "deleted", "unchanged"]


class Edit:
    """A file that is absent at one end has empty text there. Nothing is parsed until needed."""

    def __init__(self, path: str, before: str, after: str) -> None:
        self.path, self.before, self.after = path, before, after

    @cached_property
    def added_lines(self) -> list[str]:
        """Stripped, and without those that only moved or were indented."""
        return _lines_only_in(self.after, self.before)

    @cached_property
    def removed_lines(self) -> list[str]:
        return _lines_only_in(self.before, self.after)

    @cached_property
    def symbols(self) -> tuple[Symbols, Symbols] | None:
        """Before and after. None unless both can be parsed."""
        after = symbols.of(self.path, self.after)
        before = after and symbols.of(self.path, self.before)
        return (before, after) if before and after else None

    def change_of(self, name: str, owner: str = "") -> Outcome | None:
        """What became of the definition of `name`. None if neither end is known to define it.

        An `owner` in lower case may be a module or a value. Any other is the type that it is in.
        """
        if not self.symbols:
            return None
        ends = [[d for d in end.definitions if d.name == name] for end in self.symbols]
        if owner[:1].isupper() or any(owner and d.owner == owner for end in ends for d in end):
            ends = [[d for d in end if owner in (d.owner, *dict(d.body[:8]))] for end in ends]
        before, after = (Counter((d.owner, d.body) for d in end) for end in ends)
        if before == after:
            return "unchanged" if after else None
        if after.total() == before.total():
            return "modified"
        return "added" if after.total() > before.total() else "deleted"

    def new_uses(self, name: str) -> int:
        """How many more times the code uses the identifier than it did; negative if fewer."""
        return self.symbols[1].uses[name] - self.symbols[0].uses[name] if self.symbols else 0

    def tests(self) -> tuple[list[Definition], list[Definition]]:
        """The tests that it defines before, and after."""
        if not self.symbols:
            return [], []
        before, after = ([d for d in end.definitions if d.is_test] for end in self.symbols)
        return before, after


def only_in(these: Iterable[T], those: Iterable[T], key: Callable[[T], object]) -> list[T]:
    """What is left of `these`, in order, once each of `those` has cancelled one of its key."""
    spare, left = Counter(map(key, those)), []
    for each in these:
        spare[key(each)] -= 1
        if spare[key(each)] < 0:
            left.append(each)
    return left


def _lines_only_in(text: str, other: str) -> list[str]:
    lines, others = (Counter(map(str.strip, each.splitlines())) for each in (text, other))
    return [line for line in (lines - others).elements() if line]
