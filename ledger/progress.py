"""How long work reports on itself. The core never prints."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called often with (what is being done, how much is done, the total if it is known).

Raising from it cancels the work, and nothing half-done is stored.
"""


def quiet(_activity: str, _done: int, _total: int | None) -> None:
    """The `Progress` of a caller who does not want any."""
