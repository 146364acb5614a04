"""Alembic's entry point, for the package's own upgrades and for the `alembic` command."""

import sqlalchemy as sa
from alembic import context

from ledger.settings import Settings
from ledger.store import migrate, schema
from ledger.store.connection import open_store


def _is_ours(name: str | None, kind: str, _parents: object) -> bool:
    """FTS5 makes and manages tables of its own."""
    virtual = tuple(relation.name for relation in schema.VIRTUAL)
    return kind != "table" or not (name or "").startswith(virtual)


def _run(connection: sa.Connection) -> None:
    context.configure(
        connection=connection,
        target_metadata=schema.metadata,
        include_name=_is_ours,
        transactional_ddl=True,
        render_as_batch=True,
    )
    with context.begin_transaction():
        context.run_migrations()


if lent := context.config.attributes.get("connection"):
    _run(lent)
else:
    with (
        open_store(Settings.load().root, upgrade=False) as store,
        store.locked(),
        migrate.transaction(store.db) as own,
    ):
        _run(own)
