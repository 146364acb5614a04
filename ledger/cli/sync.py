"""`sync`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from ledger.api import Ledger
from ledger.cli.shared import confirm, json_option, open_ledger, say, show, yes_option
from ledger.escaping import printable_line
from ledger.reports.answers import plural

if TYPE_CHECKING:
    from ledger.models.sync import SyncResult


@click.command()
@click.option(
    "--backfill",
    is_flag=True,
    help="Also send the captures made before GitHub was set up. Lists them and asks first.",
)
@yes_option
@json_option
def sync(backfill: bool, yes: bool, as_json: bool) -> None:
    """Send waiting captures and the signed head to GitHub.

    URLs (with secrets masked), hashes and notes go to the private repository that GITHUB_OWNER,
    GITHUB_REPO and GITHUB_TOKEN name. Archived bytes and workspaces never do.

    Exits 1 while anything is left to send.
    """
    ledger = open_ledger()
    result = ledger.sync(_agreed_backfill(ledger, yes) if backfill else ())
    show(result, _render, as_json)
    sys.exit(0 if result["ok"] else 1)


def _agreed_backfill(ledger: Ledger, yes: bool) -> list[str]:
    unsent = ledger.unsent_captures()
    for capture in unsent:
        line = "  ".join([capture["retrievedAt"], capture["evidenceId"], capture["url"]])
        note = f"  note: {capture['note']}" if capture["note"] else ""
        say(printable_line(line + note), err=True)
    if unsent:
        repository = f"{ledger.settings.github_owner}/{ledger.settings.github_repo}"
        captures = plural(len(unsent), "capture")
        confirm(f"Send {captures}, with URLs and notes, to {repository}?", yes)
    return [capture["captureId"] for capture in unsent]


def _render(result: SyncResult) -> str:
    lines = [
        f"Sent {plural(result['sent'], 'capture')} to {result['repository']} "
        f"({result['branch']}); {result['waiting']:,} waiting."
    ]
    if head := result["head"]:
        lines.append(f"The head at size {head['size']:,} is published as {head['path']}.")
    if result["neverQueued"]:
        lines.append(
            f"Not sent: {plural(result['neverQueued'], 'capture')} from before GitHub was set up. "
            "See `evidence-ledger sync --backfill`."
        )
    lines += [f"In conflict: records/{evidence_id}.json" for evidence_id in result["conflicts"]]
    lines += result["warnings"]
    if error := result["lastError"]:
        lines.append(f"{error['code']}: {error['message']}")
    return "\n".join(lines)
