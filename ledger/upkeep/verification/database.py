"""SQLite's own checks, and the schema against the one that the migrations build."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from functools import cache

from ledger.store import migrate
from ledger.store.connection import Store
from ledger.upkeep.verification.tally import Tally


def check_file(store: Store, tally: Tally) -> None:
    with tally.surviving("the database", "DATABASE_DAMAGED"):
        for (message,) in store.db.execute("PRAGMA integrity_check").fetchall():
            if message != "ok":
                tally.add("DATABASE_DAMAGED", "the database", f"SQLite reports: {message}")
        dangling = store.db.execute(
            'SELECT "table", parent, count(*) FROM pragma_foreign_key_check GROUP BY 1, 2'
        )
        for table, parent, count in dangling:
            reason = f"{count:,} of its rows cite a row of {parent} that is not there."
            tally.add("DATABASE_DAMAGED", f"table {table}", reason)


def check_schema(store: Store, tally: Tally) -> bool:
    """Say whether every table is there. The owner may add tables, views and indexes."""
    expected, found = _expected(), _definitions(store.db)
    for (kind, name), definition in expected.items():
        if (kind, name) not in found:
            tally.add("SCHEMA_CHANGED", f"{kind} {name}", "It is missing.")
        elif found[kind, name] != definition:
            tally.add("SCHEMA_CHANGED", f"{kind} {name}", "Its definition was altered.")
    for kind, name in sorted(found.keys() - expected.keys()):
        if kind == "trigger":
            reason = "It was added, and a trigger can alter what is recorded."
            tally.add("SCHEMA_CHANGED", f"trigger {name}", reason)
    return all(key in found for key in expected if key[0] == "table")


@cache
def _expected() -> Mapping[tuple[str, str], object]:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        migrate.upgrade(db)
        return _definitions(db)


def _definitions(db: sqlite3.Connection) -> dict[tuple[str, str], object]:
    """A table is compared by its columns, since the wording of its SQL is SQLAlchemy's."""
    found: dict[tuple[str, str], object] = {}
    listed = db.execute("SELECT type, name, sql FROM sqlite_schema WHERE sql IS NOT NULL")
    for kind, name, sql in listed.fetchall():
        if kind == "table" and not sql.upper().startswith("CREATE VIRTUAL"):
            columns = db.execute(
                'SELECT name, type, "notnull", dflt_value, pk, hidden FROM pragma_table_xinfo(?)',
                (name,),
            )
            found[kind, name] = {tuple(column) for column in columns}
        else:
            found[kind, name] = sql.split()
    return found
