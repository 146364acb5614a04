"""A doctored stat cache hides an edit from a quick scan, but not from `verify` or `--rehash`."""

import os
import time

import pytest

from ledger import Ledger
from ledger.system.folders import CTIME_IS_CHANGE_TIME
from ledger.workspace import stat_cache
from tests.support.upkeep import problems, tamper

pytestmark = pytest.mark.skipif(not CTIME_IS_CHANGE_TIME, reason="the cache is never trusted here")


@pytest.fixture
def cached(ledger, folder):
    folder.write({"a.txt": "one", "src/b.txt": "two"})
    time.sleep(0.06)  # Younger files are never cached.
    ledger.checkpoint(folder)
    return folder


def vouch_for(ledger, folder, *names):
    """Make the cache say that the top folder holds these files, as they were last recorded."""
    later = time.time_ns() + 10**10
    paths = [folder.path, *(folder / name for name in names)]
    signatures = [stat_cache.signature(os.lstat(path), later) for path in paths]
    tamper(
        ledger,
        "UPDATE stat_cache SET stat_digest = ?, names = ?, stats = ? WHERE folder = ''",
        stat_cache.digest(signatures),
        "\0".join(names).encode(),
        b"".join(signatures[1:]),
    )


@pytest.mark.parametrize(
    ("edit", "left"),
    [({"a.txt": "ONE"}, ["a.txt"]), ({"new.txt": ""}, ["a.txt"]), ({"a.txt": None}, [])],
)
def test_a_hidden_edit_is_named(ledger, cached, edit, left):
    cached.write(edit)
    vouch_for(ledger, cached, *left)
    (path,) = edit
    assert ledger.check_claims(cached)["unreported"] == []
    assert problems(ledger.verify()) == [("CACHE_MISLEADS", f"{cached.path.resolve()}/{path}")]
    unreported = ledger.check_claims(cached, rehash=True)["unreported"]
    assert [change["path"] for change in unreported] == [path]
    assert ledger.verify()["ok"]


@pytest.mark.parametrize(
    "change", ["subfolders = x''", "subfolders = x'00'", "state_digest = x'00'", "file_count = 9"]
)
def test_a_doctored_listing_is_named(ledger, cached, change):
    tamper(ledger, f"UPDATE stat_cache SET {change} WHERE folder = ''")
    assert set(dict(problems(ledger.verify()))) == {"CACHE_MISLEADS"}


def test_honest_edits_are_no_problem_even_meanwhile(ledger, cached):
    cached.write({"src/b.txt": None, "c.txt": "three"})
    edits = []

    def edit_meanwhile(activity, *_):
        if activity == "Scanning files":
            edits.append(cached.write({"a.txt": str(len(edits))}))

    result = Ledger(progress=edit_meanwhile).verify()
    assert (result["problems"], result["checked"]["workspaces"]) == ([], 1)
    assert edits


def test_mcp_reads_no_workspace_outside_its_bounds_and_says_so(cached, home, monkeypatch):
    monkeypatch.setenv("EVIDENCE_WORKSPACES", str(home))
    result = Ledger(origin="mcp").verify()
    assert result["checked"]["workspaces"] == 0
    assert any("stat cache is unchecked: 1" in caveat for caveat in result["caveats"])
