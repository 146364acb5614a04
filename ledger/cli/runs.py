"""The command that records another."""

import os
import sys

import click

from ledger.api import Ledger
from ledger.cli.shared import load_settings, say
from ledger.errors import LedgerError, quoted


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--root",
    type=click.Path(),
    help="The workspace. By default the nearest enclosing one with a checkpoint, else the "
    "repository's top.",
)
@click.option(
    "--junit",
    type=click.Path(),
    help="A JUnit XML file, or a folder of them, that the command writes. pytest needs none.",
)
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def run(root: str | None, junit: str | None, command: tuple[str, ...]) -> None:
    """Run tests, a linter or a build, and record how it came out.

    Input, output, signals and the exit code pass through. While the workspace stays as the run
    saw it, `check` can settle statements such as "the tests pass".

    \b
      evidence-ledger run -- pytest -q
      evidence-ledger run -- sh -c 'ruff check . && npm test'
      evidence-ledger run --junit target/surefire-reports -- mvn test
    """
    from ledger.runs import wrapper
    from ledger.system import relay

    try:
        settings = load_settings()
    except LedgerError as error:
        result = wrapper.unrecorded(command, error)
    else:
        # No progress bar: the terminal belongs to the command.
        result = Ledger(settings=settings, origin="command").run(command, root=root, junit=junit)
    if "notStarted" in result:
        hint = " For a command line, use sh -c '…'." if " " in command[0] else ""
        _note(f"{quoted(command[0])} could not start: {result['notStarted']}.{hint}")
    if "notRecorded" in result:
        _note(f"this run was not recorded. {result['notRecorded']}")
    elif os.isatty(2):
        _note(f"recorded as {result['runId']}.")
    if "signal" in result:
        relay.die_of(result["signal"])
    sys.exit(result["exitCode"])


def _note(text: str) -> None:
    say(f"evidence-ledger: {text}", err=True)
