"""One table for a spreadsheet: findings, files or captures, or all records together."""

from collections.abc import Iterator
from typing import BinaryIO

from ledger.claims.audits import BUCKETS
from ledger.reports import csv_cells
from ledger.reports.report import Report
from ledger.reports.rows import Record, camel

_FINDINGS = "audit_id audited_at root source bucket path kind claim reason evidence warnings"
_FILES = "checkpoint_id path type sha256 size_bytes executable target unseen"
_CAPTURES = (
    "capture_id retrieved_at url final_url http_status error_code evidence_id sha256 size_bytes "
    "content_type note warnings"
)
_ALL = (
    "record id time root source bucket path kind claim reason evidence label file_count command "
    "exit_code passed failed skipped url http_status error_code evidence_id sha256 size_bytes note "
    "warnings"
)


def write(report: Report, file: BinaryIO) -> None:
    header, read = {
        "audit": (_FINDINGS, _findings),
        "checkpoint": (_FILES, _files),
        "source": (_CAPTURES, Report.captures),
        "sources": (_CAPTURES, Report.captures),
        "all": (_ALL, _everything),
    }[report.subject.kind]
    columns, write_row = header.split(), csv_cells.writer(file)
    write_row(columns)
    for record in read(report):
        write_row(_cell(record.get(camel(column))) for column in columns)


def _cell(value: object) -> object:
    if isinstance(value, list):
        return "\n".join(value)
    return int(value) if isinstance(value, bool) else value


def _findings(report: Report) -> Iterator[Record]:
    for audit in report.audits():
        shared = {key: audit.get(key) for key in ("auditId", "auditedAt", "root", "source")}
        yield from (shared | item | {"bucket": name} for name in BUCKETS for item in audit[name])


def _files(report: Report) -> Iterator[Record]:
    return (file | {"checkpointId": report.subject.name} for file in report.files())


def _everything(report: Report) -> Iterator[Record]:
    for name, id_key, time_key, records in (
        ("finding", "auditId", "auditedAt", _findings(report)),
        ("checkpoint", "checkpointId", "takenAt", report.checkpoints()),
        ("run", "runId", "finishedAt", report.runs()),
        ("capture", "captureId", "retrievedAt", report.captures()),
        ("removal", "removalId", "removedAt", report.removals()),
    ):
        yield from (r | {"record": name, "id": r[id_key], "time": r[time_key]} for r in records)
