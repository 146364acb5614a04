"""Turn the ledger's rows into the records of a report."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import sqlalchemy as sa

from ledger.log import entries
from ledger.log.facts import FACTS, Kind
from ledger.store.connection import Store

Record = dict[str, Any]

_JSON_COLUMNS = frozenset({"caveats", "response_headers", "warnings"})


def select(table: sa.Table, columns: str) -> sa.Select[Any]:
    """Columns are named one by one, so that a migration cannot change the JSON format."""
    return sa.select(*(table.c[name] for name in columns.split()))


def record(row: sqlite3.Row, *columns: str) -> Record:
    """These columns, or all of them, under camelCase keys. NULL is left out."""
    return {
        camel(name): json.loads(row[name]) if name in _JSON_COLUMNS else row[name]
        for name in columns or row.keys()
        if row[name] is not None
    }


def records(store: Store, kind: Kind, rows: Iterable[sqlite3.Row]) -> Iterator[Record]:
    """A record for each fact's row. Raises LEDGER_TAMPERED unless it is as it was logged."""
    for row in rows:
        entries.require_intact(store, kind, row[FACTS[kind].key])
        yield record(row)


@cache
def camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))
