"""Run SQLAlchemy Core statements on a store's own connection and transaction."""

import sqlite3

from sqlalchemy.dialects import sqlite
from sqlalchemy.sql import ClauseElement

from ledger.store.connection import Store

_DIALECT = sqlite.dialect(paramstyle="named")


def execute(store: Store, statement: ClauseElement) -> sqlite3.Cursor:
    """Every column is TEXT, INTEGER or BLOB, so values need no conversion either way."""
    compiled = statement.compile(dialect=_DIALECT, compile_kwargs={"render_postcompile": True})
    return store.db.execute(str(compiled), compiled.params or {})
