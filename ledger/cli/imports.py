"""`import`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from ledger.cli.shared import json_option, open_ledger, show
from ledger.escaping import printable_line
from ledger.reports.answers import plural

if TYPE_CHECKING:
    from ledger.models.queries import ImportResult

_RECORD = {"murphy-mcp": "checkpoint", "evidence-mcp": "source"}


@click.command("import")
@click.argument("path", type=click.Path())
@json_option
def import_store(path: str, as_json: bool) -> None:
    """Add the records of murphy-mcp or evidence-mcp.

    PATH is a workspace's .murphy folder, an evidence-mcp store (the folder with artifacts/ in it),
    or a project that holds either. The old store is only read, and importing it again adds only
    what is new. Exits 1 if a record had to be skipped.
    """
    result = open_ledger().import_store(path)
    show(result, _summary, as_json)
    sys.exit(1 if any(old["skipped"] for old in result["stores"]) else 0)


def _summary(result: ImportResult) -> str:
    lines = []
    for old in result["stores"]:
        lines.append(
            f"Imported {plural(len(old['imported']), _RECORD[old['server']])} from {old['path']}; "
            f"{len(old['alreadyImported']):,} already here, {len(old['skipped']):,} skipped."
        )
        lines += [f"  Skipped {each['record']}: {each['reason']}" for each in old["skipped"]]
        if old["server"] == "murphy-mcp" and old["imported"]:
            lines.append(f"  To check against the newest, pass --since {old['imported'][-1]}")
    return "\n".join(map(printable_line, lines))
