"""`serve`."""

import click

from ledger.cli.shared import load_settings


@click.command()
def serve() -> None:
    """Run the MCP server on standard input and output.

    An MCP client starts this; `evidence-ledger install CLIENT` tells it how.
    """
    settings = load_settings()
    from ledger.server import app

    app.serve(settings)
