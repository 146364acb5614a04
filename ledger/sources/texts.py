"""The stored text of artifacts. It is extracted once, so that upgrades cannot change a verdict."""

from sqlite3 import Row

import sqlalchemy as sa

from ledger import clock
from ledger.errors import LedgerError
from ledger.log import entries
from ledger.progress import Progress, quiet
from ledger.sources import doubts, history, search
from ledger.sources.headers import UNKNOWN_TYPE, Headers
from ledger.sources.text import extraction
from ledger.sources.text.reading import Reading
from ledger.store.connection import Store
from ledger.store.core import execute
from ledger.store.schema.sources import extractions


def declared_type(media_type: str | None, headers: Headers) -> str:
    """What a capture says about how to read its bytes."""
    charset = f"; charset={headers.charset}" if headers.charset else ""
    return (media_type or UNKNOWN_TYPE) + charset


def _read_as(capture: Row) -> str:
    return declared_type(capture["content_type"], Headers.stored(capture["response_headers"]))


def stored(store: Store, sha256: str, read_as: str) -> Row | None:
    query = (
        sa.select(extractions)
        .where(extractions.c.sha256 == sha256, extractions.c.declared_type == read_as)
        .order_by(extractions.c.seq.desc())
        .limit(1)
    )
    row: Row | None = execute(store, query).fetchone()
    return row


def insert(store: Store, sha256: str, read_as: str, reading: Reading) -> None:
    """Inside a write: store a reading, and log it."""
    extraction_id = clock.new_id("ex")
    row = {"extraction_id": extraction_id, "sha256": sha256, "declared_type": read_as}
    store.insert("extractions", row | reading._asdict())
    entries.append(store, "extraction", extraction_id)


def reading_of(row: Row) -> Reading:
    return Reading(*(row[field] for field in Reading._fields))


def text_of(store: Store, capture: Row, progress: Progress = quiet) -> Row:
    """Outside a write: a capture's row of `extractions`, made now if there is none yet.

    Raises:
        LedgerError: LEDGER_TAMPERED if the text is needed and the blob is not sound.
    """
    sha256, read_as = capture["sha256"], _read_as(capture)
    while not (row := stored(store, sha256, read_as)):
        require_sound(store, sha256)
        reading = extraction.extract(store.blobs.path(sha256), read_as, progress)
        with store.write():
            # Another process may have read the artifact meanwhile, or forgotten it.
            history.find(store, sha256)
            if not stored(store, sha256, read_as):
                insert(store, sha256, read_as, reading)
                search.refresh_index(store, sha256)
    return row


def ensure_text(store: Store, sha256: str, progress: Progress = quiet) -> Row:
    """`text_of` the newest capture of an artifact, which makes an imported one searchable."""
    return text_of(store, history.find(store, sha256), progress)


def intact_reading(store: Store, capture: Row, progress: Progress) -> Reading:
    """A capture's text, provided that the log still vouches for both. Raises LEDGER_TAMPERED."""
    entries.require_intact(store, "capture", capture["capture_id"])
    row = text_of(store, capture, progress)
    entries.require_intact(store, "extraction", row["extraction_id"])
    return reading_of(row)


def comparable(
    store: Store, first: Row, second: Row, progress: Progress
) -> tuple[Reading, Reading]:
    """Two captures' texts. Those of different releases are read afresh, and not stored, so that
    a change of the extractor does not look like a change of the page."""

    def afresh(capture: Row) -> Reading:
        return extraction.extract(store.blobs.path(capture["sha256"]), _read_as(capture), progress)

    one, other = (intact_reading(store, capture, progress) for capture in (first, second))
    is_mixed = one.extractor != other.extractor and one.format == other.format
    if is_mixed and all(store.blobs.state(c["sha256"]) == "sound" for c in (first, second)):
        return afresh(first), afresh(second)
    return one, other


def differ(store: Store, first: Row, second: Row, progress: Progress) -> bool:
    """Whether two captures say different things. Where there is no text, the bytes decide."""
    if first["sha256"] == second["sha256"]:
        return False
    try:
        one, other = comparable(store, first, second, progress)
    except LedgerError as error:
        if error.code not in ("LEDGER_TAMPERED", "EVIDENCE_NOT_FOUND"):
            raise
        return True
    return not one.text or one.text.split() != other.text.split()


def later_changes(store: Store, capture: Row, latest: Row, progress: Progress) -> list[str]:
    """A warning, if the `latest` retrieval of a capture's URL failed or says something else."""
    is_same = latest["sha256"] and not differ(store, capture, latest, progress)
    return [] if is_same else doubts.superseded(latest)


def require_sound(store: Store, sha256: str) -> None:
    """Raises LEDGER_TAMPERED unless the blob still has the bytes that name it."""
    state = store.blobs.state(sha256)
    if state != "sound":
        raise LedgerError(
            "LEDGER_TAMPERED",
            f"The stored copy of {history.evidence_id_of(sha256)} is {state}, so nothing can rest "
            "on it. Archive its URL again to repair it, and run `evidence-ledger verify`.",
        )
