"""Imported sources keep what evidence-mcp knew of them, and work like any others."""

import os
import shutil

import pytest

from ledger import Ledger, LedgerError
from tests.support.old_stores import evidence_artifact, fingerprint
from tests.support.processes import shared

PAGE = b"<title>Tides</title><p>High water at the old harbour comes forty minutes later.</p>"
SYNCED = {
    "status": "synced",
    "error_code": None,
    "remote_path": "records/x.json",
    "attempted_at": "2026-01-02T03:04:09+00:00",
}
FAILED = {
    "status": "failed",
    "error_code": "REMOTE_AUTH_FAILED",
    "attempted_at": "2026-01-02T03:04:06+00:00",
}


@pytest.fixture
def old(tmp_path):
    return tmp_path / "project" / "evidence_store"


def rows(store, sql):
    return [tuple(row) for row in store.db.execute(sql)]


def test_ids_times_notes_bytes_and_sync_state_are_kept(ledger, store, old):
    folder = evidence_artifact(old, PAGE, note="café table", remote_sync=SYNCED)
    before = fingerprint(old)

    (result,) = ledger.import_store(old)["stores"]

    assert result["imported"] == [folder.name]
    (capture,) = store.db.execute("SELECT * FROM captures")
    expected = {
        "evidence_id": folder.name,
        "origin": "import",
        "url": "https://site.example/start",
        "final_url": "https://site.example/page",
        "retrieved_at": "2026-01-02T03:04:05.000Z",
        "note": "café table",
        "filename": "page.html",
        "original_filename": "page",
        "content_type": "text/html",
    }
    assert {name: capture[name] for name in expected} == expected
    assert store.blobs.read(capture["sha256"]) == PAGE
    assert rows(store, "SELECT status, remote_path, attempted_at FROM sync_results") == [
        ("synced", "records/x.json", "2026-01-02T03:04:09.000Z")
    ]
    assert fingerprint(old) == before
    assert ledger.verify()["ok"]


def test_an_imported_page_can_be_searched_and_quoted(ledger, old):
    evidence_id = evidence_artifact(old, PAGE).name
    ledger.import_store(old)

    assert [hit["evidence_id"] for hit in ledger.search_sources("harbour")["results"]] == [
        evidence_id
    ]
    assert ledger.check_quotes(evidence_id, ["the old harbour comes forty minutes later"])[
        "confirmed"
    ]


def test_importing_again_adds_only_a_newer_sync_attempt(ledger, store, old):
    folder = evidence_artifact(old, PAGE, remote_sync=FAILED)
    ledger.import_store(old)
    entries = rows(store, "SELECT * FROM log_entries")

    (result,) = ledger.import_store(shutil.copytree(old, old.with_name("copy")))["stores"]
    assert (result["imported"], result["alreadyImported"]) == ([], [folder.name])
    assert rows(store, "SELECT * FROM log_entries") == entries

    evidence_artifact(old, PAGE, remote_sync=SYNCED)
    ledger.import_store(old)
    assert rows(store, "SELECT status FROM sync_results ORDER BY seq") == [("failed",), ("synced",)]
    assert rows(store, "SELECT count(*) FROM captures") == [(1,)]


def test_importing_again_mends_a_lost_blob(ledger, store, old):
    evidence_artifact(old, PAGE)
    ledger.import_store(old)
    (sha256,) = store.blobs
    store.blobs.remove(sha256)

    ledger.import_store(old)

    assert store.blobs.read(sha256) == PAGE


def test_an_import_that_was_stopped_can_be_finished(ledger, store, old):
    ids = sorted(evidence_artifact(old, content).name for content in (b"one", b"two"))

    def stop_at_the_second(activity, done, _total):
        if (activity, done) == ("Importing", 1):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Ledger(progress=stop_at_the_second).import_store(old)
    (result,) = ledger.import_store(old)["stores"]

    assert [result["alreadyImported"], result["imported"]] == [ids[:1], ids[1:]]


def link_in_place_of(path):
    outside = path.rename(path.parents[3] / "outside")
    path.symlink_to(outside)


def fifo_in_place_of(path):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize(
    ("metadata", "damage", "reason"),
    [
        ({}, lambda folder: (folder / "page.html").write_bytes(PAGE.upper()), "SHA-256"),
        ({}, lambda folder: (folder / "page.html").unlink(), "'page.html' is missing"),
        ({}, lambda folder: (folder / "metadata.json").unlink(), "'metadata.json' is missing"),
        ({}, lambda folder: (folder / "metadata.json").write_text('{"a'), "not whole JSON"),
        ({}, lambda folder: link_in_place_of(folder / "page.html"), "links are not followed"),
        ({}, lambda folder: link_in_place_of(folder / "metadata.json"), "links are not followed"),
        ({}, link_in_place_of, "links are not followed"),
        ({}, lambda folder: fifo_in_place_of(folder / "page.html"), "not a regular file"),
        ({"filename": "../../outside"}, lambda f: (f / "../../outside").write_bytes(PAGE), "leads"),
        ({"size_bytes": 3}, None, "SHA-256 and size"),
        ({"evidence_id": "ev_0000000000000000"}, None, "evidence_id"),
        ({"retrieved_at": "yesterday"}, None, "retrieved_at"),
        ({"remote_sync": {"status": "perhaps"}}, None, "remote_sync.status"),
    ],
)
def test_a_damaged_record_is_named_and_nothing_of_it_is_kept(
    ledger, store, old, metadata, damage, reason
):
    damaged, sound = evidence_artifact(old, PAGE, **metadata), evidence_artifact(old, b"sound")
    if damage:
        damage(damaged)

    (result,) = ledger.import_store(old)["stores"]

    assert result["imported"] == [sound.name]
    assert [each["record"] for each in result["skipped"]] == [damaged.name]
    assert reason in result["skipped"][0]["reason"]
    assert [store.blobs.read(sha256) for sha256 in store.blobs] == [b"sound"]


@pytest.mark.parametrize("place", ["..", ".", "artifacts"])
def test_the_store_is_found_from_beside_it_and_from_inside_it(ledger, old, place):
    folder = evidence_artifact(old, PAGE)
    (old / "artifacts" / ".DS_Store").write_text("")

    (result,) = ledger.import_store(old / place)["stores"]

    assert (result["path"], result["imported"], result["skipped"]) == (str(old), [folder.name], [])


@pytest.mark.parametrize("place", ["missing", "README.md", ".", "nul\0"])
def test_a_path_with_no_store_is_refused(ledger, folder, place):
    folder.write({"README.md": "x", "artifacts/build.zip": "x"})

    with pytest.raises(LedgerError, match="STORE_NOT_FOUND"):
        ledger.import_store(folder / place)


def test_a_store_that_evidence_mcp_itself_wrote(ledger, store):
    (result,) = ledger.import_store(shared("samples/evidence_store"))["stores"]

    assert result["imported"] == ["ev_27b5e4b767bad8bf", "ev_67add1dca3d9210c"]
    assert rows(
        store, "SELECT note, status FROM captures JOIN sync_results USING (capture_id)"
    ) == [
        ("made-up table", "synced"),
        ("made-up page, café", "not_configured"),
    ]
