"""The vocabulary in which tables and views are defined, each with its one description."""

from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

metadata = sa.MetaData()

Role = Literal["fact", "log", "mutable"]


def table(name: str, role: Role, doc: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    """A STRICT table. A fact's columns are TEXT or INTEGER, which have one canonical JSON form."""
    return sa.Table(name, metadata, *parts, sqlite_strict=True, info={"role": role, "doc": doc})


def text(name: str, doc: str, *parts: Any, nullable: bool = False, **more: Any) -> sa.Column[str]:
    return sa.Column(name, sa.Text, *parts, doc=doc, nullable=nullable, **more)


def integer(
    name: str, doc: str, *parts: Any, nullable: bool = False, **more: Any
) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, *parts, doc=doc, nullable=nullable, **more)


def blob(name: str, doc: str, *, nullable: bool = False) -> sa.Column[bytes]:
    return sa.Column(name, sa.LargeBinary, doc=doc, nullable=nullable)


def one_of(column: str, *values: str) -> sa.CheckConstraint:
    # For IN, SQLite would build a table of the values anew for every row that is inserted.
    choices = " OR ".join(f"{column} = '{value}'" for value in values)
    return sa.CheckConstraint(choices, name=f"{column}_is_known")


def is_sha256(column: str) -> sa.CheckConstraint:
    return sa.CheckConstraint(
        f"length({column}) = 64 AND {column} NOT GLOB '*[^0-9a-f]*'", name=f"{column}_is_hex"
    )


class Derived(NamedTuple):
    """A view or a virtual table, which SQLAlchemy's metadata does not model."""

    name: str
    doc: str
    columns: dict[str, str]
    sql: str
