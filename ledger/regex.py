"""Patterns that are compiled on first use. Compiling all of them would slow every hook."""

import re


class _Deferred:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        method = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, method)
        return method


def deferred(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`. Call the result's methods: `re`'s own functions do not take it."""
    return _Deferred(pattern, flags)  # type: ignore[return-value]
