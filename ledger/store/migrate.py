"""Run the Alembic migrations on an open connection."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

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


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[sa.Connection]:
    """Lend `db` to SQLAlchemy for one transaction that covers DDL too."""
    engine = sa.create_engine("sqlite://", creator=lambda: db, poolclass=sa.StaticPool)
    sa.event.listen(engine, "begin", lambda _: db.execute("BEGIN IMMEDIATE"))
    try:
        with engine.begin() as connection:
            yield connection
    except sa.exc.DBAPIError as error:
        raise (error.orig or error) from None


def upgrade(db: sqlite3.Connection) -> None:
    """Bring `db` to the newest revision, wholly or not at all. Call under the store's lock."""
    config = _config()
    with _ONE_AT_A_TIME, transaction(db) as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
