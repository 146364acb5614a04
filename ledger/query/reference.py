"""Describe every table, view and column, in the words of the schema's own definitions."""

from collections.abc import Iterator
from typing import NamedTuple

from ledger.query.names import MAIN
from ledger.store import schema


class Relation(NamedTuple):
    name: str
    kind: str
    doc: str
    columns: dict[str, str]


def relations() -> list[Relation]:
    """The main names first, and then the others in name order."""
    found = {relation.name: relation for relation in _defined()}
    return [found[name] for name in (*MAIN, *sorted(found.keys() - MAIN.keys()))]


def markdown() -> str:
    """The reference that docs/sql.md and `evidence://schema` give."""
    return "\n\n".join(
        f"### {name}\n\n*{kind}.* {doc}\n\n"
        + "\n".join(f"- `{column}` {meaning}" for column, meaning in columns.items())
        for name, kind, doc, columns in relations()
    )


def _defined() -> Iterator[Relation]:
    for table in schema.metadata.tables.values():
        columns = {column.name: column.doc or "" for column in table.columns}
        yield Relation(
            table.name, f"{table.info['role'].title()} table", table.info["doc"], columns
        )
    for kind, group in (("View", schema.VIEWS), ("Search index", schema.VIRTUAL)):
        for derived in group:
            yield Relation(derived.name, kind, derived.doc, derived.columns)
