"""Any single read runs, nothing else does, and every query is bounded."""

import os
import subprocess

import pytest

from ledger import Ledger, LedgerError
from tests.support.old_stores import evidence_artifact

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
# Quadratic, inside one call, where SQLite checks for no interrupt.
ONE_SLOW_CALL = "SELECT instr(printf('%.*c', 9000000, 'a'), printf('%.*c', 4000000, 'a') || 'b')"


def failure(ledger, sql, **limits):
    with pytest.raises(LedgerError) as caught:
        ledger.query_ledger(sql, **limits)
    return str(caught.value)


@pytest.fixture
def workers(monkeypatch):
    """The processes that queries start."""
    started, popen = [], subprocess.Popen

    def start(*arguments, **options):
        started.append(popen(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", start)
    return started


def test_reads_of_every_kind(ledger):
    for sql, rows in {
        ENDLESS + "SELECT i FROM n LIMIT 2": [[1], [2]],
        "SELECT sum(column1) OVER (ORDER BY column1) FROM (VALUES (1), (2))": [[1], [3]],
        "SELECT value ->> 'a' FROM json_each('[{\"a\": 1.5}]')": [[1.5]],
        "SELECT count(*) FROM json_tree('[[1]]')": [[3]],
        "\ufeff -- DELETE\r\n/* DROP */ values ('a;b', NULL);; ": [["a;b", None]],
        "SELECT replace('update', 'up', ''); -- a comment": [["date"]],
        "SELECT name FROM pragma_table_info('artifacts') LIMIT 1": [["evidence_id"]],
        "PRAGMA journal_mode": [["wal"]],
        "PRAGMA integrity_check": [["ok"]],
    }.items():
        assert ledger.query_ledger(sql)["rows"] == rows, sql


def test_full_text_search(ledger, tmp_path):
    evidence_artifact(tmp_path / "old", b"<p>The harbour is tidal.</p>")
    ledger.import_store(tmp_path / "old")

    result = ledger.query_ledger(
        "SELECT snippet(source_index, 1, '[', ']', '', 9) FROM source_index('harbours')"
        " ORDER BY rank"
    )

    assert result["rows"] == [["The [harbour] is tidal."]]
    assert "double quotes" in failure(ledger, "SELECT * FROM source_index('a.b')")


def test_every_value_has_a_json_form(ledger):
    result = ledger.query_ledger(
        "SELECT x'00ff' AS a, 1e999 AS a, CAST(x'41ff' AS TEXT), 9223372036854775807, char(0, 233)"
    )

    assert result["columns"][:2] == ["a", "a"]
    assert result["rows"] == [["00ff", "Infinity", "A\\xff", 2**63 - 1, "\0é"]]


def test_nothing_but_a_read_runs(ledger, store, folder, tmp_path):
    ledger.checkpoint(folder)
    before = list(store.db.iterdump())
    for sql in (
        "DELETE FROM stat_cache",
        "/* a */ drop table if exists missing",
        "CREATE TEMP TABLE t (a)",
        "BEGIN IMMEDIATE",
        f"ATTACH '{tmp_path}/new.db' AS other",
        f"VACUUM INTO '{tmp_path}/new.db'",
        "WITH t AS (SELECT 1) DELETE FROM stat_cache RETURNING *",
        "WITH t AS (SELECT 1) DELETE FROM sources",
        "WITH t AS (SELECT 1) INSERT INTO source_index (source_index) VALUES ('rebuild')",
        "WITH t AS (SELECT 1) UPDATE sqlite_master SET sql = ''",
        "SELECT 1; DELETE FROM stat_cache",
        "PRAGMA query_only = OFF",
        "PRAGMA user_version(7)",
        "PRAGMA hard_heap_limit = 0",
        "PRAGMA wal_checkpoint",
        "SELECT * FROM pragma_optimize",
        "SELECT LOAD_EXTENSION('missing')",
    ):
        assert failure(ledger, sql).startswith("QUERY_REFUSED: "), sql

    assert list(store.db.iterdump()) == before
    assert not (tmp_path / "new.db").exists()


def test_a_mistake_gets_the_reason_and_the_nearest_name(ledger):
    for sql, told in {
        "SELECT * FROM capture": "no such table: capture. Did you mean captures?",
        "SELECT * FROM diffs": "Did you mean checkpoint_diffs?",
        "SELECT c.sha265 FROM captures c": "no such column: c.sha265. Did you mean sha256?",
        "SELECT takenAt FROM checkpoints": "Did you mean taken_at?",
        "SELECT note FROM sources": "It is a column of captures.",
        "SELECT zzz FROM artifacts": "artifacts has evidence_id, sha256, size_bytes",
        "SELECT jsn_extract('{}', '$')": "Did you mean json_extract?",
        "SELCT 1": 'near "SELCT": syntax error. Did you mean select?',
        "SELECT json('{')": "malformed JSON.",
        "SELECT ‘pasted’": "curly quotes",
        "SELECT\u00a01": "no-break spaces",
        "SELECT ?": "placeholder",
        "SELECT '\0'": "null character",
        " -- nothing\n;": "empty",
    }.items():
        error = failure(ledger, sql)
        assert error.startswith("INVALID_QUERY: ")
        assert told in error


@pytest.mark.parametrize("sql", [ENDLESS + "SELECT count(*) FROM n", ONE_SLOW_CALL])
def test_time_is_bounded(ledger, sql):
    assert failure(ledger, sql, timeout=0.2).startswith("QUERY_TIMEOUT: ")


@pytest.mark.parametrize(
    "sql",
    [
        ENDLESS + "SELECT randomblob(9999) FROM n ORDER BY 1",
        ENDLESS + "SELECT count(DISTINCT randomblob(9999)) FROM n",
        ENDLESS
        + "SELECT length(group_concat(hex(zeroblob(9999)))) FROM (SELECT 1 FROM n LIMIT 9999)",
        "SELECT zeroblob(1000000000)",
        "SELECT " + ", ".join(["zeroblob(9000000)"] * 100),
    ],
    ids=["sort", "temporary index", "aggregate", "value", "row"],
)
def test_memory_is_bounded_for_the_query_alone(ledger, store, sql):
    assert failure(ledger, sql, timeout=60, max_memory_mb=32).startswith("QUERY_TOO_LARGE: ")
    assert store.db.execute("SELECT length(randomblob(40000000))").fetchone()[0] == 40_000_000


def test_a_cut_is_flagged_and_an_exact_fit_is_not(ledger):
    assert ledger.query_ledger(ENDLESS + "SELECT i FROM n", max_rows=2) == {
        "columns": ["i"],
        "rows": [[1], [2]],
        "truncated": True,
    }
    assert not ledger.query_ledger("VALUES (1), (2)", max_rows=2)["truncated"]


def test_a_result_too_large_to_hold_is_cut(ledger):
    result = ledger.query_ledger(ENDLESS + "SELECT zeroblob(1000000) FROM n", timeout=60)

    assert (len(result["rows"]), result["truncated"]) == (33, True)


@pytest.mark.parametrize(
    "limit", [{"timeout": 0}, {"timeout": float("nan")}, {"max_rows": 0}, {"max_memory_mb": 1}]
)
def test_a_senseless_limit_is_refused(ledger, limit):
    assert failure(ledger, "SELECT 1", **limit).startswith("INVALID_ARGUMENT: ")


def test_a_stream_keeps_no_writer_waiting_and_no_process_behind(ledger, folder, workers):
    with ledger.stream_query(
        ENDLESS + "SELECT i, (SELECT count(*) FROM checkpoints) FROM n"
    ) as rows:
        ledger.checkpoint(folder)
        assert next(iter(rows)) == [1, 0]

    assert workers[0].returncode is not None


def test_a_query_can_be_cancelled(workers):
    def cancel(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Ledger(progress=cancel).query_ledger(ONE_SLOW_CALL, timeout=3600)

    assert workers[0].returncode is not None


def test_a_killed_worker_is_an_error_and_not_a_short_result(ledger, workers):
    with ledger.stream_query(ENDLESS + "SELECT i FROM n") as rows:
        workers[0].kill()
        with pytest.raises(LedgerError, match="QUERY_FAILED"):
            list(rows)


def test_the_worker_imports_nothing_from_the_working_directory(ledger, tmp_path, monkeypatch):
    (tmp_path / "sqlite3.py").write_text("raise SystemExit(1)")
    monkeypatch.setenv("PYTHONPATH", os.curdir)

    assert ledger.query_ledger("SELECT 1")["rows"] == [[1]]
