"""Full-text search. This is plain SQL, which FTS5 needs, and which lets the command start fast."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ledger.errors import LedgerError, require_at_most
from ledger.escaping import storable
from ledger.sources.doubts import UNTRUSTED
from ledger.sources.index import SEPARATOR, searchable
from ledger.store.connection import Store

if TYPE_CHECKING:
    from ledger.models.sources import SearchHit, SearchResult

MAX_QUERY_LENGTH = 4096

_SNIPPET_CHARACTERS = 300
# FTS5's snippet takes time with the square of a document's matches. Past this size, the first
# occurrence of the query's longest word has to do.
_LONG_TEXT = 200_000

_RANKED = """
    SELECT rowid FROM source_index WHERE source_index MATCH :match
    ORDER BY bm25(source_index, 5, 1, 2, 3), rowid DESC LIMIT :limit OFFSET :offset
"""
# The `+` has FTS5 scan its matches once. It would otherwise run the query again for each row.
_HITS = f"""
    SELECT document, evidence_id, url, retrieved_at, title,
        CASE WHEN length(text) < {_LONG_TEXT} THEN snippet(source_index, -1, '', '', '…', 36)
        ELSE '…' || substr(text, max(1, instr(lower(text), :word) - 80), 240) || '…' END AS snippet
    FROM source_index
    CROSS JOIN indexed_artifacts AS indexed ON document = source_index.rowid
    CROSS JOIN captures ON seq = (
        SELECT seq FROM captures WHERE sha256 = indexed.sha256
        ORDER BY retrieved_at DESC, seq DESC LIMIT 1
    )
    WHERE source_index MATCH :match AND +source_index.rowid IN (%s)
"""


def search(store: Store, query: str, limit: int | None, offset: int) -> SearchResult:
    require_at_most("query", len(query), MAX_QUERY_LENGTH, "characters")
    if offset < 0 or (limit or 0) < 0:
        raise LedgerError("INVALID_ARGUMENT", "limit and offset cannot be negative. Correct them.")
    query = storable(query)
    result: SearchResult = {"notice": UNTRUSTED, "query": query, "total": 0, "results": []}
    terms = _terms(query)
    if not terms:
        return result
    values = {
        "match": " ".join(f'"{term}"' + "*" * term.endswith("*") for term in terms),
        "word": max(terms, key=len).strip("*").lower(),
        "limit": -1 if limit is None else min(limit, 2**62),
        "offset": min(offset, 2**62),
    }
    with store.read():
        (result["total"],) = store.db.execute(
            "SELECT count(*) FROM source_index WHERE source_index MATCH :match", values
        ).fetchone()
        ranked = [row[0] for row in store.db.execute(_RANKED, values)]
        rows = store.db.execute(_HITS % ",".join(map(str, ranked)), values)
        hits: dict[int, SearchHit] = {
            row["document"]: {
                "evidence_id": row["evidence_id"],
                "url": row["url"],
                "retrieved_at": row["retrieved_at"],
                "title": _shown(row["title"]) or None,
                "snippet": _shown(row["snippet"]),
            }
            for row in rows
        }
    result["results"] = [hits[document] for document in ranked if document in hits]
    return result


def _terms(query: str) -> list[str]:
    """The words and "quoted phrases" of a query. Nothing in them is FTS5 syntax."""
    text = re.sub("[“”„«»「」]", '"', searchable(query.replace("\0", " ")))
    terms = (phrase or word for phrase, word in re.findall(r'"([^"]+)"|([^\s"]+)', text))
    return list(dict.fromkeys(term for term in terms if any(map(str.isalnum, term))))


def _shown(indexed: str) -> str:
    line = " ".join(indexed.replace(SEPARATOR, "").split())
    return line if len(line) <= _SNIPPET_CHARACTERS else line[:_SNIPPET_CHARACTERS] + "…"
