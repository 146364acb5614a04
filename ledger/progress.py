"""How long work reports on itself. The core never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Progress = Callable[[str, int, int | None], None]
"""Called often with (what is being done, how much is done, the total if it is known).

Raising from it cancels the work, and nothing half-done is stored.
"""


def quiet(_activity: str, _done: int, _total: int | None) -> None:
    """The `Progress` of a caller who does not want any."""


class _Cancelled(BaseException):
    """Carries what a callback raised past every handler of the work's own faults."""


_IS_CANCELLABLE = ContextVar("is_cancellable", default=False)


def shielded(callback: Progress) -> Progress:
    """`callback`, such that inside `cancellable` nothing can mistake what it raises for a fault.

    Otherwise its `TimeoutError`, which is an `OSError`, would read as an unreadable file.
    """

    def report(activity: str, done: int, total: int | None) -> None:
        try:
            callback(activity, done, total)
        except Exception as error:
            if _IS_CANCELLABLE.get():
                raise _Cancelled from error
            raise

    return quiet if callback is quiet else report


@contextmanager
def cancellable() -> Iterator[None]:
    """A block that ends with the very exception that a `shielded` callback raised in it."""
    is_nested = _IS_CANCELLABLE.get()
    token = _IS_CANCELLABLE.set(True)
    try:
        yield
    except _Cancelled as cancelled:
        if is_nested or not (error := cancelled.__cause__):
            raise
        raise error from error.__cause__
    finally:
        _IS_CANCELLABLE.reset(token)
