"""Run the Alembic migrations on an open connection.

SQLite changes a constraint only by rebuilding the table, which `op.batch_alter_table` does. This
module makes that safe for any table: rows that cite it, views on it and its triggers all survive.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

from ledger.errors import LedgerError

# Alembic keeps its context in a module global.
_ONE_AT_A_TIME = threading.Lock()


def _config() -> Config:
    package = Path(__file__).parents[1]
    shipped = package / "migrations"
    location = shipped if shipped.is_dir() else package.parent / "migrations"  # in a checkout
    config = Config()
    config.set_main_option("script_location", str(location).replace("%", "%%"))
    return config


def knows(revision: str) -> bool:
    scripts = ScriptDirectory.from_config(_config())
    return any(script.revision == revision for script in scripts.walk_revisions())


def upgrade(db: sqlite3.Connection) -> None:
    """Bring `db` to the newest revision, wholly or not at all. Call under the store's lock."""
    config = _config()
    with _ONE_AT_A_TIME, transaction(db) as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[sa.Connection]:
    """Lend `db` to SQLAlchemy for one transaction in which tables may be rebuilt.

    Raises:
        LedgerError: INTERNAL_ERROR, with nothing changed, if the work broke a reference.
    """
    engine = sa.create_engine("sqlite://", creator=lambda: db, poolclass=sa.StaticPool)
    sa.event.listen(engine, "begin", lambda _: db.execute("BEGIN IMMEDIATE"))
    sa.event.listen(engine, "before_cursor_execute", _TriggerKeeper(db).before_statement)
    # Neither can be set inside a transaction. The second lets a view outlive its table's absence.
    db.executescript("PRAGMA foreign_keys = OFF; PRAGMA legacy_alter_table = ON")
    try:
        with engine.begin() as connection:
            # A ledger that is damaged already must still open, so that `verify` can say how.
            dangling = _dangling_references(db)
            yield connection
            connection.exec_driver_sql("SELECT 1")  # The keeper acts before a statement.
            if _dangling_references(db) > dangling:
                raise LedgerError(
                    "INTERNAL_ERROR",
                    "The upgrade would have broken a reference, and the ledger was left "
                    "untouched. Use the earlier release, and report this.",
                )
    except sa.exc.DBAPIError as error:
        raise (error.orig or error) from None
    finally:
        db.executescript("PRAGMA foreign_keys = ON; PRAGMA legacy_alter_table = OFF")


def _dangling_references(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM pragma_foreign_key_check").fetchone()[0])


class _TriggerKeeper:
    """Puts back the triggers that SQLite drops with a table, once a table has its name again."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._dropped: dict[str, list[str]] = {}

    def before_statement(self, _connection: object, _cursor: object, sql: str, *_: object) -> None:
        for table in [name for name in self._dropped if self._definitions("table", name)]:
            for trigger in self._dropped.pop(table):
                self._db.execute(trigger)
        if sql.split()[:2] == ["DROP", "TABLE"]:
            table = sql.split()[-1].strip('"')
            self._dropped[table] = self._definitions("trigger", table)

    def _definitions(self, kind: str, table: str) -> list[str]:
        query = "SELECT sql FROM sqlite_schema WHERE type = ? AND tbl_name = ?"
        return [sql for (sql,) in self._db.execute(query, (kind, table))]
