"""A progress bar on stderr, for work that turns out to be long."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

# Quick work shows nothing, and does not pay for importing rich.
_AFTER_SECONDS = 0.5
_EVERY_SECONDS = 0.1


class ProgressBar:
    """A `Progress` callback. It draws on the caller's thread, so that a scan may still fork."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _AFTER_SECONDS
        self._display: Progress | None = None

    def __call__(self, activity: str, done: int, total: int | None) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _EVERY_SECONDS
        display = self._display = self._display or _start()
        if display.tasks and display.tasks[0].description != activity:
            display.remove_task(display.task_ids[0])
        if not display.tasks:
            display.add_task(activity, total=total, count="")
        count = f"{done:,}/{total:,}" if total else f"{done:,}" if done else ""
        display.update(display.task_ids[0], completed=done, total=total, count=count, refresh=True)

    def clear(self) -> None:
        if self._display:
            self._display.stop()
            self._display = None


def _start() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[count]}"),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    display.start()
    return display
