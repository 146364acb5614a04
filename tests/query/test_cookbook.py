"""Each query of docs/sql.md finds the right rows in a ledger that the product itself filled."""

import json
import sys
from contextlib import suppress

import pytest

from ledger import LedgerError, clock
from tests.support.manual import cookbook
from tests.support.old_stores import evidence_artifact
from tests.support.processes import run
from tests.support.web import page, site  # noqa: F401

JUNIT = """
import os, sys
cases = '<testcase name="moody">%s</testcase><testcase name="mended">%s</testcase>'
moody = '<failure/>' if sys.argv[2] == 'unlucky' else ''
mended = '' if os.path.exists('fix') else '<failure/>'
open(sys.argv[1], 'w').write('<testsuite>' + cases % (moody, mended) + '</testsuite>')
"""


@pytest.fixture
def recipe(ledger):
    return lambda title: ledger.query_ledger(cookbook()[title])["rows"]


def archive(ledger, url):
    with suppress(LedgerError):
        return ledger.archive_source(url)["evidence_id"]


def test_every_query_on_the_page_is_tested_here():
    with open(__file__, encoding="utf-8") as file:
        tests = file.read()

    assert len(cookbook()) >= 12
    assert [title for title in cookbook() if f'recipe("{title}")' not in tests] == []


def test_the_queries_on_sources(site, ledger, recipe):  # noqa: F811
    original, mirror = (site.serve(path, page("The spring tide is late.")) for path in ("/a", "/b"))
    shared = archive(ledger, original)
    archive(ledger, mirror)
    news = site.serve("/news", page("First spring, then the tide."))
    archive(ledger, news)
    archive(ledger, news + "#same-page")
    archive(ledger, site.serve("/news", page("Second edition.")))
    archive(ledger, site.serve("/b", "Gone", status=410))
    archive(ledger, site.url("/never"))
    archive(ledger, site.url("/back"))
    archive(ledger, site.serve("/back", page("Here again.")))

    assert recipe("URLs that served the same bytes") == [[shared, original], [shared, mirror]]
    assert [row[:2] for row in recipe("Pages that changed")] == [[news, 2]]
    assert recipe("Dead links") == [
        [mirror, 410, "DOWNLOAD_FAILED", shared],
        [site.url("/never"), 404, "DOWNLOAD_FAILED", None],
    ]
    ((found, passage),) = recipe("Pages that mention a phrase")
    assert (found, "The [spring tide] is late." in passage) == (shared, True)


def test_the_queries_on_files(ledger, repo, recipe):
    ledger.checkpoint(repo)
    repo.write({"src/app.py": "x = 100\n", "notes.txt": "one"})
    ledger.check_claims(repo, "latest", ["src/app.py"])
    ledger.check_claims(repo, "latest", ["src/app.py"])
    ledger.checkpoint(repo)
    repo.write({"src/app.py": None, "notes.txt": "y = 2\n"})
    ledger.check_claims(repo)

    assert [row[2:4] for row in recipe("One file's history")] == [
        ["modified", 8],
        ["deleted", None],
    ]
    assert recipe("What the newest audit saw change") == [
        ["notes.txt", "modified", 3, 6],
        ["src/app.py", "deleted", 8, None],
    ]
    ((size, paths),) = recipe("Duplicate files in the newest checkpoint")
    assert (size, sorted(json.loads(paths))) == (6, ["notes.txt", "src/util.py"])
    assert recipe("Files most often unreported") == [
        [str(repo), "notes.txt", 2],
        [str(repo), "src/app.py", 1],
    ]


def test_the_query_by_week(ledger, repo, recipe, monkeypatch):
    ledger.checkpoint(repo)
    repo.write({"src/app.py": "x = 2\n", "unreported.txt": "x"})
    for day, claims in {
        "2031-03-03": ["src/app.py", "README.md"],
        "2031-03-09": ["src/util.py"],
        "2031-03-10": ["src/app.py"],
    }.items():
        monkeypatch.setattr(clock, "now", lambda day=day: f"{day}T12:00:00.000Z")
        ledger.check_claims(repo, "latest", claims)

    assert recipe("Contradicted claims by week") == [["2031-03-03", 2, 3], ["2031-03-10", 0, 1]]


def test_the_queries_on_runs(repo, recipe):
    def run_tests(luck):
        run("run", "--junit", "r.xml", "--", sys.executable, "suite.py", "r.xml", luck, cwd=repo)

    repo.write({"suite.py": JUNIT, ".gitignore": "r.xml\n"}).commit()
    run_tests("lucky")
    run_tests("unlucky")
    repo.write({"fix": "uncommitted"})
    run_tests("unlucky")

    assert recipe("Flaky tests") == [[str(repo), "moody", 1, 1]]
    assert [(row[0].split()[-1], *row[1:]) for row in recipe("Commands that changed files")] == [
        ("lucky", "r.xml", "added"),
        ("unlucky", "r.xml", "modified"),
        ("unlucky", "r.xml", "modified"),
    ]


def test_the_query_on_sync(ledger, recipe, tmp_path):
    refused = {"status": "failed", "error_code": "REMOTE_AUTH_FAILED"}
    evidence_artifact(tmp_path / "old", b"sent", remote_sync={"status": "synced"})
    unsent = evidence_artifact(tmp_path / "old", b"not sent", remote_sync=refused)
    ledger.import_store(tmp_path / "old")

    assert recipe("Unsynced records") == [
        [unsent.name, "https://site.example/start", 0, "REMOTE_AUTH_FAILED"]
    ]
