"""What a checkpoint looks at. The scope belongs to the checkpoint: no later call changes it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ledger.errors import LedgerError, quoted, require_at_most
from ledger.escaping import storable

DEFAULT_IGNORES = (".git", ".murphy", "node_modules")
MAX_PATTERNS = 500
MAX_PATTERN_LENGTH = 1000


class Scope(NamedTuple):
    """Gitignore-style patterns in their given order, the default directory names, and limits."""

    patterns: tuple[str, ...] = ()
    default_ignores: bool = True
    max_files: int = 1_000_000
    max_file_bytes: int = 1 << 30

    def with_options(
        self,
        ignore: Iterable[str] | None = None,
        no_default_ignores: bool | None = None,
        max_files: int | None = None,
        max_file_bytes: int | None = None,
    ) -> Scope:
        """This scope with each option that was given in place of its own.

        Raises:
            LedgerError: INVALID_ARGUMENT.
        """
        for name, limit in (("maxFiles", max_files), ("maxFileBytes", max_file_bytes)):
            if limit is not None and not 1 <= limit < 2**53:
                raise LedgerError(
                    "INVALID_ARGUMENT",
                    f"{name} must be from 1 to 2^53 - 1. Leave it out for the default.",
                )
        defaults = self.default_ignores if no_default_ignores is None else not no_default_ignores
        return Scope(
            self.patterns if ignore is None else _tidy(ignore, defaults),
            defaults,
            max_files or self.max_files,
            max_file_bytes or self.max_file_bytes,
        )

    @property
    def ignored(self) -> list[str]:
        return sorted({*self.patterns, *(DEFAULT_IGNORES if self.default_ignores else ())})

    def matcher(self) -> Callable[[str, bool], bool]:
        """A test of (path, is it a directory), for paths whose parents are not ignored."""
        names = DEFAULT_IGNORES if self.default_ignores else ()
        matches = compile_patterns(self.patterns) if self.patterns else None

        def ignores(path: str, is_directory: bool) -> bool:
            if is_directory and path.rpartition("/")[2] in names:
                return True
            return matches is not None and matches(path + "/" * is_directory)

        return ignores

    def to_json(self) -> str:
        return json.dumps(self._asdict(), ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Scope:
        scope = cls(**json.loads(text))
        return scope._replace(patterns=tuple(scope.patterns))


def compile_patterns(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Gitignore matching. Raises ValueError for a pattern that git would not read either."""
    import re

    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns, backend="simple").match_file
    except re.error as error:
        raise ValueError(error) from error


def _tidy(given: Iterable[str], defaults: bool) -> tuple[str, ...]:
    patterns = [
        storable(pattern).strip() for pattern in ([given] if isinstance(given, str) else given)
    ]
    require_at_most("ignore", len(patterns), MAX_PATTERNS, "patterns")
    patterns = [p[1:] if p.startswith("./") else p for p in patterns]
    patterns = [p for p in patterns if p and not (defaults and p in DEFAULT_IGNORES)]
    for pattern in patterns:
        require_at_most("An ignore pattern", len(pattern), MAX_PATTERN_LENGTH, "characters")
        try:
            compile_patterns([pattern])
        except ValueError as error:
            raise LedgerError(
                "INVALID_ARGUMENT",
                f"{quoted(pattern)} is not an ignore pattern. Write it as in a .gitignore file.",
            ) from error
    # Order matters only beside a negation; otherwise equal scopes should share a chain.
    negated = any(pattern.startswith("!") for pattern in patterns)
    return tuple(patterns if negated else sorted(set(patterns)))
