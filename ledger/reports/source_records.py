"""The records of captures, and each URL's history."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import sqlalchemy as sa

from ledger.reports.rows import Record, record, records, select
from ledger.reports.subject import Condition, Subject
from ledger.store.connection import Store
from ledger.store.core import execute
from ledger.store.schema.sources import captures, extractions, redirects

_CAPTURES = select(
    captures,
    "capture_id origin url canonical_url final_url retrieved_at http_status error_code evidence_id "
    "sha256 size_bytes content_type filename note warnings response_headers content_encoding "
    "sent_sha256 peer_address certificate_sha256",
).order_by(captures.c.canonical_url, captures.c.retrieved_at, captures.c.seq)
# These two run once for each capture or URL, so they are compiled once.
_HOPS = str(
    select(redirects, "url http_status response_headers peer_address certificate_sha256")
    .where(redirects.c.capture_id == sa.bindparam("capture"))
    .order_by(redirects.c.position)
)
_READINGS = str(
    select(extractions, "extraction_id status reason title text")
    .where(extractions.c.sha256 == sa.bindparam("artifact"))
    .order_by(extractions.c.seq.desc())
)
_MAX_NOTES = 20


class Version(NamedTuple):
    """An unbroken stretch of retrievals in which a URL gave the same bytes, or the same error."""

    first: Record
    last: Record
    times: int
    notes: list[str]
    """The first few distinct ones."""
    is_changed: bool
    """Whether its bytes differ from those that were last retrieved before it."""
    is_subject: bool
    """False for what the URL of a report's one source served at other times."""

    @property
    def warnings(self) -> list[str]:
        """Without the one that says that the content changed, as the history shows that."""
        warnings = dict.fromkeys(self.first.get("warnings", []) + self.last.get("warnings", []))
        return [warning for warning in warnings if not warning.startswith("CONTENT_CHANGED")]


class Source(NamedTuple):
    url: str
    title: str
    versions: Iterator[Version]
    """Oldest first."""


def retrievals(store: Store, subject: Subject) -> Iterator[Record]:
    for capture in _captures(store, subject.captures()):
        hops = store.db.execute(_HOPS, {"capture": capture["captureId"]})
        yield capture | {"redirects": list(map(record, hops))}


def sources(store: Store, subject: Subject) -> Iterator[Source]:
    """Each URL under the title that it last had. Read its versions before the next URL."""
    listed, url = subject.captures(), captures.c.canonical_url
    # SQLite takes the bare columns from the row that holds the maximum.
    last_kept = sa.func.max(sa.case((captures.c.sha256.is_not(None), captures.c.retrieved_at)))
    newest = sa.select(captures.c.url, captures.c.sha256, last_kept).where(listed)
    if subject.kind == "source":
        served_it = sa.select(url).where(listed).correlate(None)
        listed = url.in_(served_it) & subject.during(captures.c.retrieved_at)
    histories = groupby(_captures(store, listed), itemgetter("canonicalUrl"))
    for (given, sha256, _), (_, history) in zip(
        execute(store, newest.group_by(url).order_by(url)), histories, strict=True
    ):
        title = reading(store, sha256).get("title", "") if sha256 else ""
        yield Source(given, title.strip(), _versions(history, subject))


def reading(store: Store, sha256: str) -> Record:
    """The newest extraction of an artifact's text; empty if there is none."""
    rows = store.db.execute(_READINGS, {"artifact": sha256})
    return next(records(store, "extraction", rows), {})


def _captures(store: Store, condition: Condition) -> Iterator[Record]:
    return records(store, "capture", execute(store, _CAPTURES.where(condition)))


def _versions(history: Iterable[Record], subject: Subject) -> Iterator[Version]:
    def outcome(capture: Record) -> object:
        return capture.get("sha256") or (capture["errorCode"], capture.get("httpStatus"))

    known = None
    for _, stretch in groupby(history, outcome):
        notes: list[str] = []
        for times, last in enumerate(stretch, 1):
            if times == 1:
                first = last
            if last["note"] and last["note"] not in notes and len(notes) < _MAX_NOTES:
                notes.append(last["note"])
        is_subject = subject.kind != "source" or last.get("evidenceId") == subject.name
        before, known = known, last.get("sha256", known)
        is_changed = before not in (None, known)
        yield Version(first, last, times, notes if is_subject else [], is_changed, is_subject)
