"""Turn the ledger's rows into the records of a report."""

import json
import sqlite3
from collections.abc import Iterator
from functools import cache
from typing import Any

import sqlalchemy as sa

from ledger.log import entries
from ledger.log.facts import FACTS, Kind
from ledger.store.connection import Store
from ledger.store.core import execute

Record = dict[str, Any]

_JSON_COLUMNS = frozenset({"caveats", "response_headers", "warnings"})


def record(row: sqlite3.Row, *columns: str) -> Record:
    """These columns, or all of them, under camelCase keys. NULL is left out."""
    return {
        camel(name): json.loads(row[name]) if name in _JSON_COLUMNS else row[name]
        for name in columns or row.keys()
        if row[name] is not None
    }


def records(store: Store, kind: Kind, query: sa.Select[Any]) -> Iterator[Record]:
    """A record for each row of a query over facts. Raises LEDGER_TAMPERED."""
    for row in execute(store, query):
        entries.require_intact(store, kind, row[FACTS[kind].key])
        yield record(row)


@cache
def camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))
