"""The tool that writes reports."""

from typing import Annotated, Any

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult
from pydantic import Field

from ledger.escaping import markdown_code as code
from ledger.models.reports import ExportResult, Format
from ledger.reports.answers import paragraphs, warning_lines
from ledger.server import paging
from ledger.server.arguments import Omitted, optional
from ledger.server.core import CREATES, LedgerServer

Subject = Annotated[
    str, Field(description="An audit id, a checkpoint id, an evidence id, `sources` or `all`.")
]
Form = Annotated[
    Format, Field(description="md for a pull request, html for a person, bundle to verify offline.")
]


def register(server: LedgerServer) -> None:
    @server.tool(title="Export a report", annotations=CREATES)
    def export_report(
        context: Context[Any, Any],
        subject: Subject,
        format: Form = "md",
        since: Annotated[str | Omitted, optional("The first UTC date or time to include.")] = None,
        until: Annotated[str | Omitted, optional("The last one.")] = None,
        root: Annotated[str | Omitted, optional("Only records of this workspace.")] = None,
    ) -> Annotated[CallToolResult, ExportResult]:
        """Write a report to a new file in the ledger's exports folder, and return its `path`.
        Call this when the user wants an audit or a bibliography to read, keep or pass on.
        """
        result = server.ledger(context).export_report(
            subject, format, since=since, until=until, root=root
        )
        return paging.whole(result, _written)


def _written(result: ExportResult) -> str:
    return paragraphs(
        f"Wrote the {result['format']} report on {code(result['subject'])} to "
        f"{code(result['path'])}: {result['sizeBytes']:,} bytes, SHA-256 {code(result['sha256'])}.",
        *warning_lines(result["warnings"]),
    )
