"""Results about sources, from what the ledger holds."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from sqlite3 import Row
from typing import TYPE_CHECKING, Literal

from ledger import line_diff
from ledger.progress import Progress
from ledger.sources import doubts, history, texts
from ledger.store.connection import Store

if TYPE_CHECKING:
    from ledger.models.sources import (
        ArchiveResult,
        RemoteSync,
        SourceDiff,
        SourceMetadata,
        SourceText,
    )
    from ledger.sources.archive import Archived

_MAX_LISTED_URLS = 10


def archive_result(
    done: Archived,
    status: Literal["archived", "archived_with_sync_warning"],
    synced: bool,
    sync_error: str | None,
    sync_warnings: list[str],
) -> ArchiveResult:
    capture, previous = done.capture, done.previous
    result: ArchiveResult = {
        "status": status,
        "evidence_id": capture["evidence_id"],
        "sha256": capture["sha256"],
        "filename": capture["filename"],
        "content_type": capture["content_type"],
        "size_bytes": capture["size_bytes"],
        "retrieved_at": _whole_seconds(capture["retrieved_at"]),
        "original_url": capture["url"],
        "already_archived": done.already_archived,
        "local_saved": True,
        "remote_metadata_synced": synced,
        "error_code": sync_error,
        "capture_id": done.capture_id,
        "final_url": capture["final_url"] or capture["url"],
        "title": done.title,
        "text_status": done.text_status,
        "content_changed": done.is_changed,
        "previous_evidence_id": previous["evidence_id"] if previous else None,
        "warnings": done.warnings + sync_warnings,
    }
    if status == "archived" and sync_error == "REMOTE_NOT_CONFIGURED":
        result["message"] = (
            "Saved. Nothing is wrong: error_code only says that the optional GitHub index is not "
            "set up."
        )
    if capture["supplied"]:
        result["supplied"] = True
    return result


def metadata(
    store: Store, evidence_id: str, sync_state: Callable[[Store, str], RemoteSync]
) -> SourceMetadata:
    found = history.captures_of(store, evidence_id)
    if not found or found[0]["evidence_id"] != evidence_id:
        raise history.not_found(evidence_id)
    first = found[-1]
    return {
        "evidence_id": evidence_id,
        "original_url": first["url"],
        "final_url": first["final_url"],
        "retrieved_at": _whole_seconds(first["retrieved_at"]),
        "sha256": first["sha256"],
        "filename": first["filename"],
        "original_filename": first["original_filename"],
        "content_type": first["content_type"],
        "size_bytes": first["size_bytes"],
        "note": first["note"],
        "remote_sync": sync_state(store, evidence_id),
        "times_seen": len(found),
        "last_seen": _whole_seconds(found[0]["retrieved_at"]),
        "urls": list(dict.fromkeys(each["url"] for each in reversed(found)))[:_MAX_LISTED_URLS],
    }


def source_text(store: Store, source: str, progress: Progress) -> SourceText:
    capture = history.find(store, source)
    reading = texts.intact_reading(store, capture, progress)
    related = history.around(store, capture)
    latest = history.captures_of(store, capture["url"])[0]
    warnings = doubts.standing(history.warnings_of(capture), reading) + doubts.of_text(reading)
    if (state := store.blobs.state(capture["sha256"])) != "sound":
        warnings.append(f"BLOB_DAMAGED: The original bytes are {state}. Archive the URL again.")
    return {
        "notice": doubts.UNTRUSTED,
        "evidence_id": capture["evidence_id"],
        "sha256": capture["sha256"],
        "capture_id": capture["capture_id"],
        "url": capture["url"],
        "final_url": capture["final_url"],
        "retrieved_at": capture["retrieved_at"],
        "content_type": capture["content_type"],
        "size_bytes": capture["size_bytes"],
        "title": reading.title,
        "author": reading.author,
        "published": reading.published,
        "extractor": reading.extractor,
        "text_status": reading.status,
        "text_length": len(reading.text),
        "warnings": warnings + texts.later_changes(store, capture, latest, progress),
        "capture_count": len(related),
        "captures": [history.summary(each) for each in related],
        "text": reading.text,
    }


def source_file(store: Store, source: str) -> Path:
    sha256 = history.find(store, source)["sha256"]
    texts.require_sound(store, sha256)
    return store.blobs.path(sha256)


def source_diff(store: Store, source: str, against: str | None, progress: Progress) -> SourceDiff:
    after = history.find(store, source)
    if against is not None:
        return compare(store, history.find(store, against), after, progress)
    url = source if history.is_url(source) else after["url"]
    versions = history.kept(history.captures_of(store, url))
    older = [
        each for each in versions[versions.index(after) :] if each["sha256"] != after["sha256"]
    ]
    if not older:
        reason = "The URL has served no other version before this one."
        return {
            "url": after["url"],
            "after": history.summary(after),
            "warnings": [],
            "reason": reason,
        }
    changed = (each for each in older if texts.differ(store, each, after, progress))
    return compare(store, next(changed, older[0]), after, progress)


def compare(store: Store, before: Row, after: Row, progress: Progress) -> SourceDiff:
    old, new = texts.comparable(store, before, after, progress)
    result: SourceDiff = {
        "url": after["url"],
        "before": history.summary(before),
        "after": history.summary(after),
        "warnings": list(dict.fromkeys(doubts.of_text(old) + doubts.of_text(new))),
    }
    if before["sha256"] == after["sha256"]:
        result["reason"] = "They are the same bytes."
    elif "failed" in (old.status, new.status):
        result["reason"] = "The bytes differ, but a version has no text to compare."
    elif old.text.split() == new.text.split():
        result["reason"] = "The bytes differ, but the extracted text is the same."
    else:
        ended = (reading.text.removesuffix("\n") + "\n" for reading in (old, new))
        result["diff"] = line_diff.compare(*ended).hunks
    return result


def _whole_seconds(time: str) -> str:
    """A time as evidence-mcp wrote it."""
    return datetime.fromisoformat(time).isoformat(timespec="seconds")
