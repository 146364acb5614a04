"""The public names work in any SQLite client, use indexes, and are described once."""

import json
import re
import shutil
import subprocess

import pytest

from ledger.query import reference
from ledger.store import schema
from tests.support import manual
from tests.support.verdicts import kinds

STABLE = {
    "artifacts": "evidence_id, sha256, size_bytes",
    "captures": "capture_id, url, final_url, retrieved_at, http_status, sha256, note, error_code",
    "sources": "url, sha256, first_seen, last_seen, times_seen",
    "checkpoints": "checkpoint_id, root, kind, label, taken_at, git_head",
    "checkpoint_files": "checkpoint_id, path, sha256, size_bytes",
    "checkpoint_diffs": "from_checkpoint, to_checkpoint, path, kind",
    "findings": "audit_id, bucket, path, claim, reason",
    "runs": "run_id, command, exit_code",
    "test_results": "run_id, name, outcome",
    "sync_results": "attempted_at, status, error_code",
}
FILES = "SELECT path FROM checkpoint_files WHERE checkpoint_id = '{0}'"
DIFFS = (
    "SELECT path, kind FROM checkpoint_diffs WHERE from_checkpoint = '{}' AND to_checkpoint = '{}'"
)


@pytest.fixture
def history(ledger, repo):
    """The results of three checkpoints. One file changes back."""
    edits = (
        {},
        {"src/app.py": "x = 2\n", "new/a.txt": "a", "README.md": None},
        {"src/app.py": "x = 1\n", "src/util.py": "y = 3\n"},
    )
    return [ledger.checkpoint(repo.write(edit)) for edit in edits]


def test_the_reference_describes_exactly_what_the_database_has(store):
    listed = store.db.execute(
        "SELECT t.name, c.name FROM pragma_table_list t, pragma_table_info(t.name) c"
        " WHERE t.type <> 'shadow' AND t.name NOT GLOB 'sqlite_*' AND t.name <> 'alembic_version'"
    )
    described = {(r.name, c) for r in reference.relations() for c, doc in r.columns.items() if doc}

    assert described == set(map(tuple, listed))
    assert len(reference.markdown()) < 20_000


def test_the_tools_description_is_in_step_with_the_schema(store):
    for name, columns in (reference.MAIN | dict.fromkeys(reference.FURTHER, "*")).items():
        assert store.db.execute(f"SELECT {columns} FROM {name}").fetchall() == []

    assert STABLE.keys() <= reference.MAIN.keys()
    assert {d.name for d in (*schema.VIEWS, *schema.VIRTUAL)} <= {
        *reference.MAIN,
        *reference.FURTHER,
    }


def test_the_views_agree_with_the_tools_for_every_pair(ledger, store, repo, history):
    ids = [checkpoint["checkpointId"] for checkpoint in history]
    in_sql = {(a, b): dict(store.db.execute(DIFFS.format(a, b))) for a in ids for b in ids}

    assert in_sql == {pair: kinds(ledger.evidence_since(repo, *pair)) for pair in in_sql}
    assert in_sql[ids[0], ids[2]] == {
        "README.md": "deleted",
        "new/a.txt": "added",
        "src/util.py": "modified",
    }
    for checkpoint in history:
        files = store.db.execute(FILES.format(checkpoint["checkpointId"])).fetchall()
        assert len(files) == checkpoint["fileCount"]


def test_a_filtered_view_reads_no_table_whole(store):
    def scans(sql):
        plan = [row["detail"] for row in store.db.execute(f"EXPLAIN QUERY PLAN {sql}")]
        return [step for step in plan if re.match(r"SCAN ([ftvabgc]|file_versions)\b|.*AUTO", step)]

    assert scans(FILES.format("a")) == []
    assert scans(DIFFS.format("a", "b")) == []
    for title, sql in manual.cookbook().items():
        if "checkpoint_diffs" in sql or "checkpoint_files" in sql:
            assert scans(sql) == [], title
    assert scans("SELECT * FROM checkpoint_diffs")


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="the sqlite3 shell is not installed")
def test_the_plain_shell_reads_every_name_and_runs_the_cookbook(ledger, history):
    def shell(sql):
        command = ["sqlite3", "-readonly", "-bail", "-json", ledger.settings.root / "ledger.db"]
        done = subprocess.run(command, input=sql, capture_output=True, encoding="utf-8")
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    stable = (f"SELECT {columns} FROM {name}" for name, columns in STABLE.items())
    shell(";\n".join([*stable, *manual.cookbook().values()]) + ";")
    changed = shell(DIFFS.format(history[1]["checkpointId"], history[2]["checkpointId"]))

    assert sorted(row["path"] for row in json.loads(changed)) == ["src/app.py", "src/util.py"]
