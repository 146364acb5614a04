"""The tool that verifies the ledger. Removing things is for the owner, so no tool does it."""

import hashlib
import json
from typing import Annotated, Any

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult

from ledger.models.upkeep import VerifyResult
from ledger.server import paging
from ledger.server.arguments import Cursor
from ledger.server.core import OBSERVES, LedgerServer
from ledger.server.paging import Paged, Position
from ledger.upkeep import answers


class VerifyPage(VerifyResult, Paged): ...


def register(server: LedgerServer) -> None:
    @server.tool(title="Verify the ledger", annotations=OBSERVES)
    def verify_ledger(
        context: Context[Any, Any], cursor: Cursor = ""
    ) -> Annotated[CallToolResult, VerifyPage]:
        """Check every record and stored file against the ledger's tamper-evident log, and name
        each one that was changed, removed or added. Call this after a LEDGER_TAMPERED error, or
        when asked whether the record is intact. It reads everything, so it can be slow.
        """
        at = Position.of(cursor)
        result = server.ledger(context).verify()
        # A verification is not stored, so a cursor holds only while the problems are the same.
        anchor = hashlib.sha256(json.dumps(result["problems"]).encode()).hexdigest()[:16]
        return paging.of_lists(result, ["problems"], answers.verification, at.tied_to(anchor))
