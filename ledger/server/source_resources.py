"""The `evidence://` resources, and the prompt that archives a source."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from mcp.server.mcpserver.exceptions import ResourceError, ResourceNotFoundError
from pydantic import Field

from ledger.errors import LedgerError
from ledger.escaping import printable_line
from ledger.server.core import LedgerServer, coded

_PROMPT = """\
You are helping a researcher keep the evidence behind their work.

Source: {source}
Research question: {question}

1. Decide whether the source bears on the question and is worth keeping. If it is not, say so and \
stop.
2. If it repeats or summarises another source, archive the original instead.
3. Call `archive_source` once, with a short `note` on what the source supports.
4. Report its `evidence_id` and `sha256`, and every entry of `warnings`. Before you quote it, call \
`check_quotes`.
5. Say what happened, and no more. `archived` means that it is saved on this machine; its record \
is on GitHub only if `remote_metadata_synced` is true. `archived_with_sync_warning` means that it \
is saved, but its record did not reach GitHub. After an error nothing is saved: give its code.\
"""


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def register(server: LedgerServer) -> None:
    @server.resource("evidence://recent", title="Recent evidence", mime_type="application/json")
    def recent_evidence() -> str:
        """The metadata of the 20 newest artifacts."""
        with _as_resource_errors():
            items = server.ledger().list_sources()
        return as_json({"count": len(items), "items": items})

    @server.resource(
        "evidence://artifact/{evidence_id}", title="Evidence metadata", mime_type="application/json"
    )
    def evidence_metadata(evidence_id: str) -> str:
        """One artifact's metadata. The tool `read_source` gives its text."""
        with _as_resource_errors():
            return as_json(server.ledger().list_sources(evidence_id)[0])

    @server.prompt(title="Archive research evidence")
    def archive_research_evidence(
        source_url: Annotated[str, Field(description="The source to consider.")] = "",
        research_question: Annotated[str, Field(description="What it should help answer.")] = "",
    ) -> str:
        """Judge whether a source is worth keeping, archive it, and report the outcome."""
        return _PROMPT.format(
            source=printable_line(source_url.strip()) or "the source under discussion",
            question=research_question.strip() or "the topic under discussion",
        )


@contextmanager
def _as_resource_errors() -> Iterator[None]:
    try:
        yield
    except LedgerError as error:
        kind = ResourceNotFoundError if error.code == "EVIDENCE_NOT_FOUND" else ResourceError
        raise kind(str(coded(error))) from None
