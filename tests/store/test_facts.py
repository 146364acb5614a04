"""The database itself defends facts, also against a plain SQL client."""

import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ledger import LedgerError
from ledger.log import entries
from ledger.store.blobs import Stage
from ledger.workspace import checkpoints
from tests.support.upkeep import tamper


@pytest.fixture
def outsider(ledger, repo):
    ledger.checkpoint(repo)
    ledger.check_claims(repo.write({"src/app.py": "x = 2\n"}), claimed_paths=["README.md"])
    with closing(sqlite3.connect(ledger.settings.root / "ledger.db")) as db:
        yield db


def test_a_fact_is_taken_as_checked_only_within_one_write_and_until_it_is_removed(
    ledger, store, repo
):
    altered, removed = (ledger.checkpoint(repo)["checkpointId"] for _ in range(2))
    with store.write():
        assert checkpoints.get(store, altered).label is None
    tamper(ledger, "UPDATE checkpoints SET label = 'x' WHERE checkpoint_id = ?", altered)
    with store.write():
        with pytest.raises(LedgerError, match="LEDGER_TAMPERED"):
            checkpoints.get(store, altered)
        checkpoints.get(store, removed)
        entries.remove(store, "forget", [("checkpoint", removed)], [])
        with pytest.raises(LedgerError, match="CHECKPOINT_NOT_FOUND"):
            checkpoints.get(store, removed)


def test_no_statement_rewrites_history(outsider):
    for statement in [
        "UPDATE checkpoints SET label = 'x'",
        "DELETE FROM checkpoints",
        "INSERT OR REPLACE INTO checkpoints SELECT * FROM checkpoints",
        "UPDATE findings SET bucket = 'confirmed'",
        "DELETE FROM findings",
        "INSERT INTO findings (audit_id, position, bucket)"
        " SELECT audit_id, 9, 'confirmed' FROM audits",
        "UPDATE file_versions SET sha256 = NULL",
        "UPDATE file_versions SET valid_to = NULL WHERE valid_to IS NOT NULL",
        "UPDATE file_versions SET valid_to = 1 WHERE valid_from = 0 AND valid_to IS NULL",
        "DELETE FROM file_versions",
        "REPLACE INTO file_versions SELECT * FROM file_versions",
        "DELETE FROM log_entries",
        "UPDATE log_entries SET leaf = ''",
        "REPLACE INTO log_nodes VALUES (0, 0, x'00')",
        "DELETE FROM log_openings",
    ]:
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            outsider.execute(statement)


def test_every_fact_has_a_log_entry(outsider):
    logged = outsider.execute("SELECT kind, subject FROM log_openings ORDER BY position").fetchall()
    facts = outsider.execute(
        "SELECT 'checkpoint', checkpoint_id FROM checkpoints"
        " UNION ALL SELECT 'audit', audit_id FROM audits"
    ).fetchall()
    assert sorted(logged) == sorted(facts)
    assert [kind for kind, _ in logged] == ["checkpoint", "checkpoint", "audit"]


def test_a_blob_appears_only_with_its_transaction(store):
    with store.staging() as stage:
        dropped = stage.add([b"never cited"])
    with store.staging() as stage:
        kept = stage.add([b"ab", b"c"])
        assert store.blobs.state(kept.sha256) == "missing"
        with store.write(stage):
            assert store.blobs.read(kept.sha256) == b"abc"
    assert list(store.blobs) == [hashlib.sha256(b"abc").hexdigest()]
    assert store.blobs.state(dropped.sha256) == "missing"
    assert store.blobs.path(kept.sha256).stat().st_mode & 0o222 == 0
    assert list((store.root / "tmp").iterdir()) == []


def test_a_sound_blob_that_cannot_be_replaced_stays(store, monkeypatch):
    def refuse(*_):
        raise PermissionError  # As Windows does while another process reads the blob.

    for _ in range(2):
        with store.staging() as stage:
            blob = stage.add([b"abc"])
            with store.write(stage):
                monkeypatch.setattr(Path, "replace", refuse)
    assert store.blobs.read(blob.sha256) == b"abc"
    assert list((store.root / "tmp").iterdir()) == []


def test_a_dead_process_s_stage_is_swept_and_a_live_one_s_is_not(store):
    scratch = store.root / "tmp"
    scratch.mkdir()
    live = Stage(store.blobs, scratch)
    in_use = live.add([b"downloading"])
    for name in ("ledger-stage-dead", "the-owner-s"):
        (scratch / name).mkdir()
        (scratch / name / "half").write_bytes(b"x")
    (scratch / "ledger-stage-dead.lock").touch()
    with store.staging():
        assert in_use.path.exists()
    live.close()
    assert [path.name for path in scratch.glob("**/*")] == ["the-owner-s", "half"]


def test_a_stage_whose_lock_cannot_be_opened_stops_no_writer(store):
    (store.root / "tmp/ledger-stage-leaving.lock").mkdir(parents=True)
    with store.staging() as stage:
        blob = stage.add([b"kept"])
        with store.write(stage):
            pass
    assert store.blobs.read(blob.sha256) == b"kept"
