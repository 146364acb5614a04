"""The series of signed heads on GitHub."""

import shutil

import pytest

from ledger import Ledger, LedgerError
from ledger.log import entries, heads
from ledger.sync import layout
from ledger.sync.heads import fetch_newest


def test_the_head_covers_the_sync_and_is_published_once(github, queue, ledger, store):
    queue("a")
    published = ledger.sync()["head"]
    assert published["size"] == entries.count(store) == 2
    assert github.files("heads/") == {published["path"]: heads.signed_head(store).encode()}
    writes = len(github.writes)
    assert ledger.sync()["head"] == published
    assert len(github.writes) == writes


def test_each_ledger_has_its_own_series(github, queue, ledger, store, folder, tmp_path):
    other = Ledger(tmp_path / "other")
    for number in range(3):
        queue(number)
        other.checkpoint(folder)
        assert ledger.sync()["ok"]
        assert other.sync()["ok"]
    assert len(github.files("heads/")) == 6
    assert fetch_newest(ledger.settings, heads.origin(store)) == heads.signed_head(store)
    assert not github.rewritten()


def test_the_newest_head_is_the_largest(github, ledger):
    origin = "evidence-ledger/ab"
    github.push({layout.head_path(origin, n): str(n) for n in (9, 999, 1000, 999_999, 1_000_001)})
    github.push({"heads/ab/README.md": "Notes", "heads/ab/002/000/notes.txt": "Notes"})
    assert fetch_newest(ledger.settings, origin) == "1000001"


def test_fetching_from_an_empty_repository_finds_and_writes_nothing(github, ledger):
    assert fetch_newest(ledger.settings, "evidence-ledger/ab") is None
    github.refs.clear()
    assert fetch_newest(ledger.settings, "evidence-ledger/ab") is None
    assert github.writes == []


def test_fetching_needs_github_set_up(github, ledger):
    with pytest.raises(LedgerError, match=r"REMOTE_NOT_CONFIGURED.*GITHUB_TOKEN"):
        fetch_newest(ledger.settings._replace(github_token=""), "evidence-ledger/ab")


def test_an_empty_ledger_has_no_head_to_publish(github, ledger):
    result = ledger.sync()
    assert (result["ok"], result["head"], github.files("heads/")) == (True, None, {})


@pytest.mark.parametrize("growth", [0, 1, 3])
def test_a_sync_cannot_bury_a_rollback(github, ledger, folder, tmp_path, growth):
    ledger.checkpoint(folder)
    ledger.sync()
    rolled_back = Ledger(shutil.copytree(ledger.settings.root, tmp_path / "earlier"))
    ledger.checkpoint(folder)
    ledger.sync()
    published = github.files("heads/")
    for _ in range(growth):
        rolled_back.checkpoint(folder)
    result = rolled_back.sync()
    assert (result["ok"], result["lastError"]["code"]) == (False, "REMOTE_HEAD_CONFLICT")
    assert github.files("heads/") == published


def test_a_damaged_head_is_not_overwritten(github, queue, ledger):
    queue("a")
    github.push({ledger.sync()["head"]["path"]: b"\xff"})
    assert ledger.sync()["lastError"]["code"] == "REMOTE_HEAD_CONFLICT"
    assert list(github.files("heads/").values()) == [b"\xff"]
