"""What commands have in common: their ledger, their output and their questions."""

import json
import sys
from collections.abc import Callable
from typing import TypeVar

import click

from ledger import saved_text
from ledger.api import Ledger
from ledger.cli.progress import ProgressBar
from ledger.errors import LedgerError
from ledger.escaping import printable_block
from ledger.progress import quiet
from ledger.settings import Settings

T = TypeVar("T")

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")


def load_settings() -> Settings:
    return Settings.load(env_file=click.get_current_context().find_root().params["env_file"])


def open_ledger() -> Ledger:
    """The ledger of this command, with a progress bar if stderr is a terminal."""
    progress = _bar() if sys.stderr.isatty() else quiet
    return Ledger(settings=load_settings(), progress=progress, origin="command")


def _bar() -> ProgressBar:
    context = click.get_current_context()
    if "progress" not in context.meta:
        context.meta["progress"] = ProgressBar()
        context.call_on_close(context.meta["progress"].clear)
    bar: ProgressBar = context.meta["progress"]
    return bar


def say(text: str, *, err: bool = False) -> None:
    """Print text that may hold foreign parts, in place of the progress bar."""
    _bar().clear()
    click.echo(printable_block(text), err=err)


def show(result: T, render: Callable[[T], str], as_json: bool) -> None:
    say(json.dumps(result, indent=2) if as_json else render(result))


def confirm(question: str, yes: bool) -> None:
    """Return only if the person agrees, or passed `--yes`."""
    _bar().clear()
    try:
        agreed = yes or click.confirm(question, err=True)
    except click.Abort:
        agreed = False
    if not agreed:
        raise LedgerError("NOT_CONFIRMED", "Nothing was changed. Answer y, or pass --yes.")


def read_text(path: str) -> str:
    """A text file as it was saved, or standard input for `-`."""
    if path == "-":
        return saved_text.decode(sys.stdin.buffer.read(saved_text.MAX_BYTES + 1), "standard input")
    return saved_text.read(path)
