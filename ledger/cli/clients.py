"""The commands that connect agent clients: `install`, `uninstall`, `serve` and `hook`."""

import os
import sys

import click

from ledger.cli.shared import json_option, load_settings, say, show
from ledger.hooks import entry
from ledger.hooks.options import DEFAULT_TIMEOUT, Options
from ledger.hooks.wiring import install as wiring
from ledger.hooks.wiring.install import FileResult
from ledger.hooks.wiring.places import CLIENTS

_ROOT_VARIABLES = ("EVIDENCE_ROOT", "XDG_DATA_HOME", "XDG_CONFIG_HOME")

_client = click.argument("client", type=click.Choice(list(CLIENTS)), metavar="CLIENT")
_project = click.option(
    "--project", is_flag=True, help="Edit the current project's configuration, not the user's."
)
_dry_run = click.option("--dry-run", is_flag=True, help="Show the change, and write nothing.")


@click.command()
@_client
@_project
@_dry_run
@click.option(
    "--enforce",
    is_flag=True,
    help="On a serious finding, send the agent back once a turn to correct its account.",
)
@click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    default=DEFAULT_TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    help="How long the client waits for a hook.",
)
@json_option
def install(
    client: str, project: bool, dry_run: bool, enforce: bool, timeout: int, as_json: bool
) -> None:
    """Register the MCP server and the hooks with an agent client.

    CLIENT is claude-code, codex or gemini, which get both, or claude-desktop, cursor or vscode,
    which get the server. Every other setting and comment is kept.
    """
    root, env_file = load_settings().root, _env_file()
    # A client may not pass these on, and the server and the hooks would then part ways.
    pinned = env_file or any(map(os.environ.get, _ROOT_VARIABLES))
    options = Options(client, enforce, str(root) if pinned else None, timeout)
    files = wiring.install(options, env_file, in_project=project, dry_run=dry_run)
    _report(files, dry_run, as_json)
    if not (dry_run or as_json) and any(file["status"] == "changed" for file in files):
        say(f"{client} is set up. {CLIENTS[client].next_step}")


@click.command()
@_client
@_project
@_dry_run
@json_option
def uninstall(client: str, project: bool, dry_run: bool, as_json: bool) -> None:
    """Remove what `install` wrote. The ledger is kept.

    CLIENT is claude-code, claude-desktop, codex, gemini, cursor or vscode.
    """
    _report(wiring.uninstall(client, in_project=project, dry_run=dry_run), dry_run, as_json)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="CLIENT")
def hook(arguments: tuple[str, ...]) -> None:
    """Handle one event of an agent client, read from standard input.

    CLIENT is claude-code, codex or gemini, and calls this once `install` has set it up. The exit
    code is always 0.

    \b
    After CLIENT:
      --enforce          Send the agent back once a turn on a serious finding.
      --ledger FOLDER    The ledger, in place of EVIDENCE_ROOT.
      --timeout SECONDS  The client's timeout; work stops before it.  [default: 30]
    """
    entry.main(list(arguments), _env_file())


def _env_file() -> str | None:
    path: str | None = click.get_current_context().find_root().params["env_file"]
    return path and os.path.abspath(path)


def _report(files: list[FileResult], dry_run: bool, as_json: bool) -> None:
    """Print what became of each file, and exit 2 if one had to be left alone."""
    refused = [file for file in files if file["status"] == "refused"]
    if as_json or files != refused:
        lines = [_outcome(file, dry_run) for file in files if file not in refused]
        show({"dryRun": dry_run, "files": files}, lambda _: "\n".join(lines), as_json)
    for file in refused:
        by_hand = (
            f"merge this into it:\n\n{file['snippet']}"
            if "snippet" in file
            else "remove the evidence-ledger entries yourself."
        )
        say(
            f"INVALID_FILE: {file['path']} was left alone ({file['cause']}). "
            f"Correct it and run this again, or {by_hand}",
            err=True,
        )
    if refused:
        sys.exit(2)


def _outcome(file: FileResult, dry_run: bool) -> str:
    subject = f"{file['path']} ({' and '.join(file['holds'])})"
    if file["status"] == "unchanged":
        return f"Nothing to change in {subject}"
    return f"Would change {subject}:\n{file['diff']}" if dry_run else f"Changed {subject}"


@click.command()
def serve() -> None:
    """Run the MCP server on standard input and output.

    An MCP client starts this; `evidence-ledger install CLIENT` tells it how.
    """
    settings = load_settings()
    from ledger.server import app

    app.serve(settings)
