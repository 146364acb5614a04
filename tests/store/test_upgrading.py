"""The ledger that 0.1.0 wrote is upgraded wholly or not at all, and keeps its guards."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations

from ledger import Ledger
from ledger.log.facts import FACTS
from ledger.store import migrate
from ledger.store.connection import REVISION
from ledger.upkeep.verification import database
from tests.support.processes import CHECKOUT, COMMAND, run, run_json, unprivileged
from tests.support.upkeep import column, problems

# Dies without a rollback at the last moment: all is migrated, and has spilt into the WAL.
DIE_BEFORE_COMMIT = """
import os
from ledger import Ledger
from ledger.store import migrate

upgrade = migrate.command.upgrade

def upgrade_and_die(config, revision):
    config.attributes["connection"].exec_driver_sql("PRAGMA cache_size = 1")
    upgrade(config, revision)
    os._exit(9)

migrate.command.upgrade = upgrade_and_die
Ledger().status()
"""


@pytest.fixture
def anchor(tmp_path):
    """Unpacks the old ledger as the test's own, and gives the head and key that it must keep."""
    shutil.unpack_archive(CHECKOUT / "tests/releases/0.1.0.zip", tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    return {"head": expected["head"], "key": expected["key"]}


def contents(ledger):
    with closing(sqlite3.connect(ledger.settings.root / "ledger.db")) as db:
        return list(db.iterdump())


def test_a_killed_upgrade_changes_nothing(anchor, ledger):
    before = contents(ledger)
    assert subprocess.run([sys.executable, "-c", DIE_BEFORE_COMMIT]).returncode == 9
    assert (ledger.settings.root / "ledger.db-wal").stat().st_size
    assert contents(ledger) == before
    assert ledger.verify(**anchor)["problems"] == []


def test_processes_that_open_it_together_upgrade_it_once(anchor, ledger, folder):
    command = [*COMMAND, "checkpoint", folder]
    started = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [process.wait() for process in started] == [0] * 4
    assert column(ledger, "SELECT version_num FROM alembic_version") == [REVISION]
    assert ledger.list_checkpoints(folder)["total"] == 4
    assert ledger.verify(**anchor)["problems"] == []


def test_a_read_only_one_is_read_and_copied_untouched(anchor, ledger, folder):
    root = ledger.settings.root
    before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
    for path in (*root.iterdir(), root):
        path.chmod(0o500)
    assert run_json("verify", prefix=unprivileged())["checked"]["entries"] > 10
    assert "STORAGE_ERROR" in run("checkpoint", folder, prefix=unprivileged(), expect=2).stderr
    run("backup", "copy", prefix=unprivileged())
    assert {path: path.read_bytes() for path in root.rglob("*") if path.is_file()} == before
    assert Ledger("copy").verify(**anchor)["problems"] == []


def test_every_table_of_facts_can_be_rebuilt_with_all_that_hangs_on_it(anchor, ledger, store):
    def hanging():
        query = "SELECT name, sql FROM sqlite_schema WHERE type IN ('trigger', 'view')"
        return dict(store.db.execute(query).fetchall())

    before, tables = hanging(), [table for fact in FACTS.values() for table in fact.tables]
    with store.locked(), migrate.transaction(store.db) as connection:
        op = Operations(MigrationContext.configure(connection))
        for table in tables:
            options = {"recreate": "always", "table_kwargs": {"sqlite_strict": True}}
            with op.batch_alter_table(table, **options) as batch:
                batch.create_check_constraint("rebuilt", sa.text("1"))
    assert hanging() == before
    strict = {row[0] for row in store.db.execute("SELECT name FROM pragma_table_list WHERE strict")}
    assert strict >= set(tables)
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        store.db.execute("DELETE FROM findings")
    assert ledger.verify(**anchor)["problems"] == []


def test_verify_notices_a_guard_that_a_migration_lost(anchor, ledger, monkeypatch):
    monkeypatch.setattr(migrate._TriggerKeeper, "before_statement", lambda *_: None)
    # The expected schema then comes from the same faulty migrations.
    monkeypatch.setattr(database, "_expected", database._expected.__wrapped__)
    assert ("SCHEMA_CHANGED", "trigger audits_no_update") in problems(ledger.verify())
