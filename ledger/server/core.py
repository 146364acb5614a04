"""The SDK's server, with this product's rules for arguments, errors, progress and cancellation."""

import logging
import time
from typing import Any

import anyio.from_thread
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.types import CallToolResult, InputRequiredResult, Tool, ToolAnnotations
from pydantic import ValidationError

from ledger.api import Ledger
from ledger.errors import LedgerError
from ledger.server import arguments as argument_rules
from ledger.settings import Settings
from ledger.version import __version__

log = logging.getLogger("ledger.server")

OBSERVES = ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)
"""For tools that at most add to the ledger's own record of observations."""

CREATES = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=False, open_world_hint=False
)


class LedgerServer(MCPServer[Any]):
    """Tools are plain functions, which the SDK runs off the event loop. They raise LedgerError."""

    def __init__(self, settings: Settings, instructions: str) -> None:
        super().__init__(
            "evidence-ledger",
            title="Evidence Ledger",
            instructions=instructions,
            version=__version__,
            log_level="WARNING",
        )
        self.ledger_settings = settings
        self._schemas: dict[str, dict[str, Any]] = {}

    def ledger(self, context: Context[Any, Any] | None = None) -> Ledger:
        """The ledger for one call. With a `context` it reports progress and can be cancelled."""
        if context is None:
            return Ledger(settings=self.ledger_settings, origin="mcp")
        return Ledger(settings=self.ledger_settings, origin="mcp", progress=_Reporter(context))

    async def list_tools(self) -> list[Tool]:
        """Descriptions are docstrings, so their line breaks and indentation go."""
        tools = await super().list_tools()
        for tool in tools:
            tool.description = " ".join((tool.description or "").split())
        return tools

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        try:
            if not self._schemas:
                self._schemas = {tool.name: tool.input_schema for tool in await self.list_tools()}
            accepted = argument_rules.normalised(name, arguments, self._schemas)
            return await super().call_tool(name, accepted, context)
        except (LedgerError, ToolError) as error:
            raise ToolError(f"Error executing tool {name}: {coded(error)}") from None


def coded(error: Exception) -> LedgerError:
    """What a client is told about any failure. The details go to stderr."""
    cause = (error.__cause__ or error) if isinstance(error, ToolError) else error
    if isinstance(cause, LedgerError):
        if cause.__cause__:
            log.warning("%s: %r", cause.code, cause.__cause__)
        return cause
    if isinstance(cause, ValidationError) and not isinstance(error, UnexpectedToolError):
        return argument_rules.refusal(cause)
    log.error("Unexpected failure", exc_info=cause)
    return LedgerError(
        "INTERNAL_ERROR", "Something unexpected went wrong. See the server's log, then try again."
    )


class _Reporter:
    """A `Progress` for a tool's worker thread."""

    def __init__(self, context: Context[Any, Any]) -> None:
        self._context = context
        self._due = 0.0
        self._sent = -1

    def __call__(self, activity: str, done: int, total: int | None) -> None:
        anyio.from_thread.check_cancelled()
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.2
        # The protocol wants a number that always rises, and each activity starts again from 0.
        self._sent = max(done, self._sent + 1)
        total = total if self._sent == done else None
        anyio.from_thread.run(self._context.report_progress, self._sent, total, activity)
