"""`report`."""

import sys

import click

from ledger.cli.shared import json_option, open_ledger, say, show
from ledger.reports import catalogue


@click.command()
@click.argument("subject")
@click.option(
    "--format",
    "form",
    type=click.Choice(list(catalogue.EXTENSIONS), case_sensitive=False),
    help="[default: what the name of --output suggests, or md]",
)
@click.option("--output", "-o", metavar="FILE", help="Where to write it; - for standard output.")
@click.option("--force", is_flag=True, help="Replace the output file if it exists.")
@click.option("--since", metavar="TIME", help="Only records from this UTC date or time on.")
@click.option("--until", metavar="TIME", help="Only records up to and including this one.")
@click.option("--root", metavar="FOLDER", help="Only records of this workspace.")
@json_option
def report(
    subject: str,
    form: str | None,
    output: str | None,
    force: bool,
    since: str | None,
    until: str | None,
    root: str | None,
    as_json: bool,
) -> None:
    """Write a report for people or for other programs.

    SUBJECT is an audit id, a checkpoint id, an evidence id, `sources` or `all`.

    Without --output, text goes to standard output. A WARC or a bundle, and anything with --json,
    goes to the ledger's exports folder.

    \b
    Examples:
      evidence-ledger report au_3f9c0a1b2d4e5f60 --output audit.html
      evidence-ledger report sources --since 2026-03-01 --format csv
    """
    form = form or catalogue.implied_by(output or "")
    is_text = form in catalogue.TEXT
    to_stdout = output == "-" or (output is None and is_text and not as_json)
    if to_stdout and as_json:
        raise click.UsageError("--json and --output - both want standard output. Drop one.")
    if to_stdout and not is_text and sys.stdout.isatty():
        raise click.UsageError(f"A {form} is not text. Redirect it, or pass --output FILE.")
    result = open_ledger().export_report(
        subject,
        form,
        sys.stdout.buffer if to_stdout else output,
        force=force,
        since=since,
        until=until,
        root=root,
    )
    for warning in () if as_json else result["warnings"]:
        say(f"Warning: {warning}", err=True)
    if not to_stdout:
        show(result, lambda written: written["path"], as_json)
