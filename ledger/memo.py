"""Work that is done once for a block, perhaps beforehand and in another process.

A marked function depends only on its arguments and on files that the block takes to be still. Its
callers do not change what it returns. Outside a block, it is simply called.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from types import GeneratorType
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
Results = dict[Hashable, Any]

_results: ContextVar[Results | None] = ContextVar("results", default=None)


def shared(function: F) -> F:
    """Mark a function whose arguments are hashable. In a block, a generator runs to its end."""
    name = f"{function.__module__}.{function.__qualname__}"

    @wraps(function)
    def look_up(*given: Hashable, **named: Hashable) -> Any:
        if (results := _results.get()) is None:
            return function(*given, **named)
        if (key := (name, given, *named.items())) not in results:
            result = function(*given, **named)
            results[key] = list(result) if isinstance(result, GeneratorType) else result
        return results[key]

    return cast("F", look_up)


@contextmanager
def sharing(results: Results) -> Iterator[None]:
    """In this block, marked functions answer from `results`, and add to them."""
    token = _results.set(results)
    try:
        yield
    finally:
        _results.reset(token)
