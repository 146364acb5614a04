"""`share`, and the work of `verify --team`."""

import sys
from typing import NoReturn

import click

from ledger.cli.shared import json_option, open_ledger, show
from ledger.team import answers


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path())
@json_option
def share(folder: str, as_json: bool) -> None:
    """Add this ledger's new rows to a team's folder.

    DIR may be a network share or a synced bucket. It gets Parquet files and a signed list of them,
    with no file contents, command output or whole messages. Whatever was forgotten or pruned since
    the last share is withdrawn. Set EVIDENCE_NAME to say whose rows they are.

    \b
    Example:
      evidence-ledger share /mnt/team/ledgers
    """
    show(open_ledger().share(folder), answers.sharing, as_json)


def verify_team(folder: str, keys: str | None, as_json: bool) -> NoReturn:
    result = open_ledger().verify_team(folder, keys)
    show(result, answers.verification, as_json)
    sys.exit(0 if result["ok"] else 1)
