"""`evidence-ledger sync`."""

from ledger import Ledger
from ledger.sync import outbox
from tests.support.github import TOKEN, status
from tests.support.processes import run, run_json


def test_it_exits_1_with_the_remedy_until_nothing_is_left(github, queue):
    queue("a", "b")
    github.inject("GET", status(401, TOKEN))
    failed = run("sync", expect=1)
    assert "2 waiting" in failed.stdout
    assert "REMOTE_AUTH_FAILED" in failed.stdout
    assert "GITHUB_TOKEN" in failed.stdout
    assert TOKEN not in failed.stdout + failed.stderr
    result = run_json("sync")
    assert (result["sent"], result["waiting"], result["lastError"]) == (2, 0, None)


def test_it_names_what_is_missing():
    refused = run("sync", expect=2, env={"GITHUB_OWNER": "acme"})
    assert "REMOTE_NOT_CONFIGURED: GitHub sync lacks GITHUB_REPO, GITHUB_TOKEN." in refused.stderr


def archive_before_setup(ledger, url, note=""):
    settings = ledger.settings._replace(github_owner="", github_repo="")
    return Ledger(settings=settings).archive_source(url, note)


def test_earlier_captures_are_sent_only_after_a_preview_and_a_yes(site, github, ledger):
    url = site.serve("/a.txt", "Old.", "text/plain")
    archive_before_setup(ledger, f"{url}?token=hunter2", "Private\x1b[2J\nthought")
    assert ledger.sync()["neverQueued"] == 1
    declined = run("sync", "--backfill", input="n\n", expect=2)
    assert f"{url}?token=REDACTED  note: Private\\x1b[2J\\nthought" in declined.stderr
    assert ledger.sync()["sent"] == 0
    result = run_json("sync", "--backfill", "--yes")
    assert (result["sent"], result["neverQueued"]) == (1, 0)
    assert len(github.files("records/")) == 1


def test_a_new_capture_of_old_bytes_does_not_send_the_old_note(site, github, ledger):
    url = site.serve("/a.txt", "Old.", "text/plain")
    archive_before_setup(ledger, url, "Private thought")
    assert ledger.archive_source(url)["remote_metadata_synced"]
    assert not any(b"Private" in data for data in github.files().values())


def test_a_backfill_sends_what_was_previewed_and_no_more(site, github, ledger, store):
    url = site.serve("/a.txt", "Old.", "text/plain")
    archive_before_setup(ledger, url)
    previewed = [capture["captureId"] for capture in ledger.unsent_captures()]
    archive_before_setup(ledger, url)
    assert ledger.sync(previewed)["sent"] == 1
    assert ledger.sync(previewed)["sent"] == 0
    assert outbox.summary(store, ledger.settings)["neverQueued"] == 1
