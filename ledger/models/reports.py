"""Results of writing a report."""

from typing import Literal

from typing_extensions import TypedDict

Format = Literal["md", "html", "json", "csv", "warc", "bundle"]


class ExportResult(TypedDict):
    path: str
    subject: str
    format: Format
    sizeBytes: int
    sha256: str
    warnings: list[str]
