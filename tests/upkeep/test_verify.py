"""Alter each part of a ledger in turn, and expect `verify` to name it."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from ledger import Ledger, LedgerError
from ledger.log.facts import FACTS
from tests.support.processes import call, client, run
from tests.support.upkeep import QUOTE, blob_path, column, outsider, problems, tamper
from tests.upkeep import stranger

FACT_TABLES = [table for fact in FACTS.values() for table in fact.tables]
TABLES = [*FACT_TABLES, "file_versions", "git_listings", "log_entries", "log_nodes", "log_openings"]
ALTERED = {
    "TEXT": "ifnull({} || 'x', 'x')",
    "INTEGER": "ifnull({} + 1000, 1000)",
    "BLOB": "CAST({} || x'00' AS BLOB)",
}


def found(ledger):
    return problems(ledger.verify(workspaces=False))


def after_each(ledger, statements):
    """The problems after each statement alone."""
    database = ledger.settings.root / "ledger.db"
    original = database.read_bytes()
    for statement in statements:
        tamper(ledger, statement)
        yield statement, found(ledger)
        database.write_bytes(original)


def test_an_untouched_ledger_passes_here_and_with_a_stranger(full):
    with outsider(full):
        pass
    result, head = full.verify(), full.head()
    assert (result["problems"], result["checked"]["entries"]) == ([], head["size"])
    kinds = stranger.verify_ledger(full.settings.root, head["head"].encode(), head["key"])
    assert set(kinds) == set(FACTS)
    tamper(full, "UPDATE findings SET bucket = 'confirmed'")
    with pytest.raises(AssertionError):
        stranger.verify_ledger(full.settings.root, head["head"].encode(), head["key"])


@pytest.mark.parametrize("table", TABLES)
def test_no_cell_can_change_and_no_row_can_go(full, table):
    one = f"WHERE rowid = (SELECT min(rowid) FROM {table})"
    columns = column(full, f"SELECT name || ' ' || type FROM pragma_table_info('{table}')")
    statements = [
        f"UPDATE {table} SET {name} = {ALTERED[kind].format(name)} {one}"
        for name, kind in map(str.split, columns)
        if name != "version_id"  # It only numbers the rows.
    ]
    for statement, wrong in after_each(full, [*statements, f"DELETE FROM {table} {one}"]):
        assert wrong, statement
        assert "CHECK_INCOMPLETE" not in dict(wrong), statement


def test_each_altered_record_is_named(full):
    tamper(full, "UPDATE captures SET note = 'Edited' WHERE note = 'Tide table'")
    tamper(full, "DELETE FROM test_results")
    tamper(
        full,
        "INSERT INTO findings (audit_id, position, bucket)"
        " SELECT audit_id, 99, 'confirmed' FROM audits WHERE kind = 'quotes'",
    )
    named = column(
        full,
        "SELECT 'capture ' || capture_id FROM captures WHERE note = 'Edited'"
        " UNION SELECT 'run ' || run_id FROM runs"
        " UNION SELECT 'audit ' || audit_id FROM audits WHERE kind = 'quotes'",
    )
    assert sorted(found(full)) == [("FACT_CHANGED", subject) for subject in named]


def test_a_record_that_was_never_logged_is_named(full):
    tamper(
        full,
        "INSERT INTO audits (audit_id, kind, audited_at, origin, caveats)"
        " VALUES ('au_forged', 'claims', '', 'mcp', '[]')",
    )
    assert found(full) == [("FACT_UNLOGGED", "audit au_forged")]


def test_a_record_cannot_go_without_a_logged_removal(full):
    (position,) = column(full, "SELECT min(position) FROM log_openings WHERE kind = 'extraction'")
    tamper(full, "DELETE FROM extractions")
    tamper(full, "DELETE FROM log_openings WHERE kind = 'extraction'")
    assert found(full) == [("FACT_MISSING", f"entry {position}")]
    removal = column(full, "SELECT removal_id FROM removals WHERE reason = 'forget'")[0]
    tamper(full, "INSERT INTO removed_entries VALUES (?, ?)", position, removal)
    assert found(full) == [("FACT_CHANGED", f"removal {removal}")]


def test_what_a_manifest_s_hash_does_not_cover_is_checked_too(full):
    readme = "WHERE path = 'README.md'"
    statements = [
        f"UPDATE file_versions SET path_bytes = x'41' {readme}",
        f"UPDATE file_versions SET valid_to = 5000 {readme}",
        "INSERT INTO file_versions (chain_id, valid_from, path, path_bytes, folder, type, watched)"
        " VALUES (1, 5000, 'README.md', CAST('README.md' AS BLOB), '', 'file', 0)",
    ]
    for statement, wrong in after_each(full, statements):
        assert [(code, subject.split()[-1]) for code, subject in wrong] == [
            ("MANIFEST_CHANGED", "(README.md)")
        ], statement


def test_a_redirected_chain_and_a_planted_listing_are_named(full):
    tamper(full, "UPDATE chains SET root = '/elsewhere'")
    tamper(full, "INSERT INTO git_listings VALUES (?, '[]')", stranger.h(b"[]").hex())
    assert set(dict(found(full))) == {"MANIFEST_CHANGED", "FACT_UNLOGGED"}


@pytest.mark.parametrize(
    ("script", "subject"),
    [
        ("DROP TRIGGER findings_no_update", "trigger findings_no_update"),
        (
            "DROP TRIGGER runs_no_update;"
            "CREATE TRIGGER runs_no_update BEFORE UPDATE ON runs BEGIN SELECT 1; END",
            "trigger runs_no_update",
        ),
        (
            "CREATE TRIGGER hush BEFORE INSERT ON findings BEGIN SELECT RAISE(IGNORE); END",
            "trigger hush",
        ),
        ("DROP VIEW sources; CREATE VIEW sources AS SELECT 1", "view sources"),
        ("DROP VIEW checkpoint_diffs", "view checkpoint_diffs"),
        ("ALTER TABLE runs ADD COLUMN extra TEXT", "table runs"),
        ("DROP TABLE test_results", "table test_results"),
    ],
)
def test_a_changed_schema_is_named(full, script, subject):
    with closing(sqlite3.connect(full.settings.root / "ledger.db")) as db:
        db.executescript(script)
    assert ("SCHEMA_CHANGED", subject) in found(full)


def test_the_owner_may_add_views_indexes_and_statistics(full):
    with closing(sqlite3.connect(full.settings.root / "ledger.db")) as db:
        db.executescript("CREATE VIEW v AS SELECT 1; CREATE INDEX i ON runs (command); ANALYZE")
    assert found(full) == []


@pytest.mark.parametrize(
    "garbage", ["NULL", "x'ff00'", "CAST(x'ff' AS TEXT)", "1e99", "-1", "'[['"]
)
def test_garbage_in_every_row_of_a_table_is_named_and_crashes_nothing(full, garbage):
    with closing(sqlite3.connect(full.settings.root / "ledger.db")) as db:
        db.executescript(
            "PRAGMA writable_schema = ON; UPDATE sqlite_schema"
            " SET sql = replace(replace(sql, ' STRICT', ''), ' NOT NULL,', ',')"
            " WHERE type = 'table'"
        )
    already, statements = set(found(full)), []
    for table in TABLES:
        names = column(full, f"SELECT name FROM pragma_table_info('{table}') WHERE NOT pk")
        cells = ", ".join(f"{name} = {garbage}" for name in names)
        statements.append(f"UPDATE OR IGNORE {table} SET {cells}")
    for statement, wrong in after_each(full, statements):
        assert {code for code, _ in set(wrong) - already} - {"DATABASE_DAMAGED"}, statement


@pytest.mark.parametrize("start", [0, 100, 4096 * 3, 4096 * 20])
def test_a_damaged_file_fails_instead_of_raising(full, start):
    with (full.settings.root / "ledger.db").open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 8192)
    assert "DATABASE_DAMAGED" in dict(found(full))


def test_every_blob_is_checked(full):
    (artifact,) = column(full, "SELECT sha256 FROM artifacts")
    kept, other, *_ = column(full, "SELECT sha256 FROM kept_texts")
    blob_path(full, artifact).write_text("Edited")
    blob_path(full, kept).unlink()
    (path := blob_path(full, other)).unlink()
    path.mkdir()
    (path.parent / ".DS_Store").write_text("Not ours")
    assert set(found(full)) == {
        ("BLOB_CHANGED", f"blob {artifact}"),
        ("BLOB_MISSING", f"blob {kept}"),
        ("BLOB_MISSING", f"blob {other}"),
    }


def test_a_removal_during_a_verification_is_no_problem(full):
    sources = column(full, "SELECT sha256 FROM artifacts")

    def forget_meanwhile(activity, *_):
        if activity == "Checking blobs" and sources:
            full.forget(sources.pop())

    assert Ledger(progress=forget_meanwhile).verify()["problems"] == []
    assert not sources


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE checkpoints SET file_count = 0",
        "UPDATE file_versions SET size_bytes = 1 WHERE path = 'README.md'",
    ],
)
def test_claims_are_not_checked_against_an_altered_checkpoint(ledger, repo, statement):
    ledger.checkpoint(repo)
    tamper(ledger, statement)
    with pytest.raises(LedgerError, match="LEDGER_TAMPERED"):
        ledger.check_claims(repo, "latest", "README.md")


@pytest.mark.parametrize("part", ["blob", "text", "capture"])
def test_quotes_are_not_checked_against_an_altered_source(full, part):
    (sha256,) = column(full, "SELECT sha256 FROM artifacts")
    if part == "blob":
        blob_path(full, sha256).write_text("Edited")
    elif part == "text":
        tamper(full, "UPDATE extractions SET text = 'Edited'")
    else:
        tamper(full, "UPDATE captures SET retrieved_at = '1999'")
    with pytest.raises(LedgerError, match="LEDGER_TAMPERED"):
        full.check_quotes(sha256, QUOTE)


def test_the_command_prints_inert_text_and_exits_1(full):
    tamper(full, "UPDATE file_versions SET path = char(27) || '[2J' WHERE path = 'README.md'")
    printed = run("verify", expect=1).stdout
    assert "FAILED" in printed
    assert "\\x1b[2J" in printed


@pytest.mark.anyio
async def test_the_tool_pages_through_every_problem_and_no_tool_removes(full):
    with outsider(full) as db:
        db.executemany(
            "INSERT INTO findings (audit_id, position, bucket) VALUES (?, 0, 'confirmed')",
            [(f"au_{number}",) for number in range(300)],
        )
    async with client() as session:
        pages = [await call(session, "verify_ledger")]
        while cursor := pages[-1].get("nextCursor"):
            pages.append(await call(session, "verify_ledger", cursor=cursor))
        names = [tool.name for tool in (await session.list_tools()).tools]
    assert len(pages) > 1
    assert [each for page in pages for each in page["problems"]] == full.verify()["problems"]
    assert {(page["ok"], page["problemCount"]) for page in pages} == {(False, 301)}
    assert not [name for name in names if "forget" in name or "prune" in name]


def test_the_private_key_is_in_no_other_file(full, tmp_path):
    pem = (full.settings.root / "signing.key").read_bytes()
    raw = load_pem_private_key(pem, None).private_bytes_raw()
    shutil.unpack_archive(full.export_report("all", "bundle")["path"], tmp_path / "bundle", "zip")
    for path in tmp_path.rglob("*"):
        if path.is_file() and path.name != "signing.key":
            forms = (raw, raw.hex().encode(), pem.splitlines()[1])
            assert not any(form in path.read_bytes() for form in forms)
