import subprocess
import sys

import pytest

from ledger import LedgerError
from ledger.upkeep import erasure
from tests.support.github import status
from tests.support.processes import run, run_json
from tests.support.upkeep import column, files_holding
from tests.support.web import page

SECRETS = ("zqxbody", "zqxtitle", "zqxpath", "zqxhop", "zqxnote", "zqxmisquote")
SENTENCE = "The launch word is zqxbody today."


def archive_secret(ledger, site):
    url = site.redirect("/zqxhop", "/zqxpath")
    ledger.check_quotes(url, "Asked too early: zqxmisquote")
    ledger.archive_sources(url, "zqxnote")
    site.serve("/zqxpath", page(f"<p>{SENTENCE}</p>" * 2000, "zqxtitle"))
    archived = ledger.archive_source(url, "zqxnote")
    ledger.archive_source(site.url("/zqxpath"), "zqxnote again")
    ledger.check_quotes(archived["evidence_id"], [SENTENCE, "The launch word is zqxmisquote."])
    return archived


def traces(ledger):
    return [secret for secret in SECRETS if files_holding(ledger.settings.root, secret)]


def test_no_byte_of_it_is_left_and_the_rest_is_unharmed(site, github, ledger, folder):
    other = ledger.archive_source(site.serve("/other", page("<p>Spring tides are higher.</p>")))
    ledger.checkpoint(folder)
    github.inject(".*", status(401), None)
    secret = archive_secret(ledger, site)
    ledger.check_claims(folder, "latest", (), f"I archived {site.url('/zqxpath')}")
    head = ledger.head()["head"]
    size = (ledger.settings.root / "ledger.db").stat().st_size
    assert traces(ledger) == list(SECRETS)

    preview = ledger.forget(secret["evidence_id"], dry_run=True)
    assert traces(ledger) == list(SECRETS)
    result = ledger.forget(secret["evidence_id"])

    assert result == preview | {"removalId": result["removalId"], "compacted": True}
    assert traces(ledger) == []
    assert files_holding(ledger.settings.root, secret["sha256"]) == []
    assert (ledger.settings.root / "ledger.db").stat().st_size < size
    assert ledger.verify(head=head)["problems"] == []
    assert column(ledger, "SELECT reason FROM removals") == ["forget"]
    assert column(ledger, "SELECT capture_id FROM outbox") == []
    assert (result["sentToGitHub"], len(result["perhapsSentToGitHub"])) == ([], 3)
    assert ledger.search_sources("spring")["results"][0]["evidence_id"] == other["evidence_id"]
    assert ledger.check_quotes(other["evidence_id"], "Spring tides are higher.")["confirmed"]


@pytest.mark.parametrize("is_reading", [False, True])
def test_the_wal_is_emptied_beside_an_sql_client_or_the_result_says_not(
    site, ledger, monkeypatch, is_reading
):
    monkeypatch.setattr(erasure, "_READER_PATIENCE_MS", 10)
    ledger.head()
    script = (
        "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute(sys.argv[2]);"
        "db.execute('SELECT count(*) FROM captures').fetchall(); print(flush=True); input()"
    )
    arguments = [ledger.settings.root / "ledger.db", "BEGIN" if is_reading else "SELECT 1"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, *arguments], **pipes) as sql_client:
        sql_client.stdout.readline()
        result = ledger.forget(archive_secret(ledger, site)["sha256"])
        assert result["compacted"] == (not is_reading) == (not traces(ledger))
        sql_client.communicate(b"\n")
    assert ledger.prune("100y")["compacted"]
    assert traces(ledger) == []


def test_it_says_which_copies_it_cannot_reach(site, github, ledger, folder):
    ledger.export_report("sources")
    url = site.serve("/page", "First", "text/plain")
    first = ledger.archive_source(url)
    ledger.archive_source(site.serve("/page2", "Unrelated", "text/plain"))
    exported = [ledger.export_report(name)["path"] for name in (first["evidence_id"], "all")]
    labelled = ledger.checkpoint(folder, f"See {url}.")["checkpointId"]
    ledger.export_report(labelled)
    second = ledger.archive_source(site.serve("/page", "Second", "text/plain"))

    result = ledger.forget(first["evidence_id"])

    assert [export["path"] for export in result["exported"]] == exported
    assert len(result["sentToGitHub"]) == 2
    assert all(first["sha256"].encode() in github.files()[path] for path in result["sentToGitHub"])
    assert [each["id"] for each in result["stillMentionedIn"]] == [second["capture_id"], labelled]
    assert ledger.read_source(url)["text"] == "Second"


def test_a_url_in_the_middle_of_its_redirects_goes_unless_another_artifact_has_it(site, ledger):
    site.serve("/zqxpath", SENTENCE, "text/plain")
    site.redirect("/zqxhop", "/zqxpath")
    shared = site.redirect("/shared", "/zqxhop")
    secret = ledger.archive_source(site.redirect("/start", "/shared"))
    ledger.check_quotes(site.url("/zqxhop"), SENTENCE)
    site.serve("/other", "Unrelated", "text/plain")
    site.redirect("/shared", "/other")
    other = ledger.archive_source(site.redirect("/elsewhere", "/shared"))
    kept = ledger.check_quotes(shared, "Unrelated")

    result = ledger.forget(secret["evidence_id"])

    assert traces(ledger) == []
    mentions = [each["id"] for each in result["stillMentionedIn"]]
    assert mentions == [kept["auditId"], other["capture_id"]]


def test_a_kept_copy_of_the_same_bytes_goes_too(site, ledger, repo):
    ledger.checkpoint(repo.write({"saved.txt": SENTENCE}))
    ledger.forget(ledger.archive_source(site.serve("/page", SENTENCE, "text/plain"))["sha256"])
    assert traces(ledger) == []
    assert ledger.verify()["ok"]


def test_a_url_that_only_ever_failed_can_be_forgotten_once(site, ledger):
    ledger.archive_sources(url := site.url("/zqxpath"), "zqxnote")
    assert ledger.forget(url)["facts"] == {"capture": 1}
    assert traces(ledger) == []
    with pytest.raises(LedgerError, match="EVIDENCE_NOT_FOUND"):
        ledger.forget(url)


def test_the_command_shows_what_would_go_and_asks(site, ledger):
    url = site.serve("/zqxpath", SENTENCE, "text/plain")
    ledger.archive_source(url)
    refused = run("forget", url, input="n\n", expect=2)
    assert "This would erase 1 extracted text, 1 capture" in refused.stderr.replace(
        "1 sync result, ", ""
    )
    assert "NOT_CONFIRMED" in refused.stderr
    assert traces(ledger)
    assert run_json("forget", url, "--yes")["removalId"]
    assert traces(ledger) == []
