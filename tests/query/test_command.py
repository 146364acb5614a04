"""The `sql` command."""

import csv
import io
import json
import subprocess

from tests.support.processes import COMMAND, run, run_json, unprivileged

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


def test_a_table_is_aligned_and_foreign_text_is_inert():
    sql = "-- two rows\nSELECT '日本' AS name, 1 AS n UNION ALL SELECT char(27, 10), NULL"

    assert run("sql", sql).stdout.splitlines() == [
        "name    n",
        "------  ----",
        "日本    1",
        "\\x1b\\n  NULL",
    ]


def test_no_csv_cell_becomes_a_formula():
    sql = """SELECT '=1+1' AS "@name", -5, 'a,"b"', NULL"""

    text = run("sql", sql, "--format", "csv", encoding="utf-8-sig").stdout

    header, row = csv.reader(io.StringIO(text))
    assert (header[0], row) == ("'@name", ["'=1+1", "-5", 'a,"b"', ""])


def test_a_query_saved_on_windows_is_read_from_standard_input():
    saved = "SELECT 'café' AS a;\r\n".encode("utf-16")

    done = run("sql", "-", "--json", input=saved, encoding=None)

    assert json.loads(done.stdout) == {"columns": ["a"], "rows": [["café"]], "truncated": False}


def test_rows_are_not_limited_unless_asked():
    whole = run_json("sql", ENDLESS + "SELECT i FROM n LIMIT 30000", "--timeout", 60)
    assert (whole["rows"], whole["truncated"]) == ([[i + 1] for i in range(30_000)], False)

    cut = run("sql", ENDLESS + "SELECT i FROM n", "--max-rows", 2, "--format", "json")
    assert json.loads(cut.stdout) == {"columns": ["i"], "rows": [[1], [2]], "truncated": True}
    assert "Cut at 2 rows" in cut.stderr


def test_json_that_a_failure_cuts_short_is_whole_and_flagged():
    sql = ENDLESS + "SELECT i FROM n WHERE i < 4"

    done = run("sql", sql, "--json", "--timeout", 1, expect=2)

    result = json.loads(done.stdout)
    assert (result["rows"][:2], result["truncated"]) == ([[1], [2]], True)
    assert done.stderr.startswith("QUERY_TIMEOUT: The query was stopped after 1 s.")


def test_an_endless_result_streams_and_a_closed_pipe_ends_it_quietly():
    command = [*COMMAND, "sql", ENDLESS + "SELECT i FROM n", "--timeout", "3600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        lines = [process.stdout.readline().strip() for _ in range(3)]
        process.stdout.close()

        assert lines == [b"i", b"---", b"1"]
        assert process.stderr.read() == b""


def test_an_error_reaches_a_pipe_as_utf8_whatever_the_code_page():
    done = run("sql", "SELECT café", expect=2, env={"PYTHONIOENCODING": "cp1252"})
    assert "café" in done.stderr


def test_a_read_only_copy_can_be_queried(ledger, folder):
    ledger.checkpoint(folder, "kept")
    (ledger.settings.root / "ledger.db").chmod(0o400)
    ledger.settings.root.chmod(0o500)

    result = run_json("sql", "SELECT label FROM checkpoints", prefix=unprivileged())

    assert result["rows"] == [["kept"]]
