"""`verify --team`: alter each part of a sound folder in turn."""

import shutil

import pytest

from ledger import Ledger, LedgerError
from ledger.log import heads
from ledger.team import file_list
from ledger.team import folder as layout
from tests.support.processes import run
from tests.support.team import member
from tests.support.upkeep import problems


@pytest.fixture
def shared(ledger, repo, team):
    ledger.checkpoint(repo)
    return ledger.share(team)


def codes(team, keys=None):
    return [code for code, _ in problems(Ledger().verify_team(team, keys))]


def replace(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


@pytest.mark.parametrize(
    ("alter", "expected"),
    [
        (lambda part, _: replace(part, b"PAR1", b"PAR2"), ["MEMBER_CHANGED"]),
        (lambda part, _: part.unlink(), ["MEMBER_MISSING"]),
        (lambda part, _: shutil.copy(part, part.with_name("copy")), ["MEMBER_ADDED"]),
        (lambda part, _: shutil.copy(part, part.parents[1]), ["MEMBER_ADDED"]),
        (lambda part, _: part.with_name(".DS_Store").touch(), []),
        (lambda _, signed: replace(signed, b"\n", b"\r\n"), []),
        (lambda _, signed: replace(signed, b'"owner":""', b'"owner":"x"'), ["SIGNATURE_INVALID"]),
        (lambda _, signed: signed.write_bytes(b"\xff"), ["SIGNATURE_INVALID"]),
        (lambda _, signed: signed.unlink(), ["HEAD_MISSING"]),
    ],
)
def test_each_alteration_is_named(shared, team, alter, expected):
    alter(next(team.glob("checkpoints/*/*")), next(team.rglob("files.txt")))
    assert codes(team) == expected


def test_one_ledger_cannot_sign_for_another(shared, team, repo, tmp_path):
    other = member(tmp_path / "other", "other")
    other.checkpoint(repo)
    theirs = team / layout.list_path(other.share(team)["ledger"])
    shutil.copy(team / layout.list_path(shared["ledger"]), theirs)

    assert codes(team) == ["SIGNATURE_INVALID"]


def test_a_list_cannot_name_a_file_outside_its_partitions(shared, team, store):
    forged = file_list.FileList(1, bytes(32), frozenset({("../outside", "0" * 64)}))
    next(team.rglob("files.txt")).write_bytes(file_list.sign(heads.ensure_key(store), forged))

    assert codes(team) == ["SIGNATURE_INVALID"]


def test_one_ledger_under_two_keys(ledger, shared, team, tmp_path):
    ledger.backup(tmp_path / "copy", with_key=False)
    Ledger(tmp_path / "copy").share(tmp_path / "not yet synced")
    shutil.copytree(tmp_path / "not yet synced", team, dirs_exist_ok=True)

    assert codes(team) == ["MEMBER_ADDED"]


def test_the_teams_keys_show_a_stranger_and_an_absentee(shared, team, tmp_path):
    other = member(tmp_path / "other", "other")
    keys = tmp_path / "team.keys"
    keys.write_text(f"# Ours\r\n{shared['key']} laptop\r\n\r\n", encoding="utf-16")
    assert "Checked 2 files of 1 ledger" in run("verify", "--team", team, "--key", keys).stdout

    assert codes(team, [shared["key"], other.head()["key"]]) == ["HEAD_MISSING"]
    other.share(team)
    assert "SIGNATURE_INVALID" in run("verify", "--team", team, "--key", keys, expect=1).stdout
    with pytest.raises(LedgerError, match="INVALID_KEY"):
        codes(team, "# nobody")


def test_a_share_during_the_check_raises_no_alarm(ledger, shared, team, repo, monkeypatch):
    def share_first(path):
        monkeypatch.undo()
        ledger.checkpoint(repo)
        ledger.share(team)
        return layout.sha256_of(path)

    with monkeypatch.context() as monkeypatch:
        monkeypatch.setattr(layout, "sha256_of", share_first)
        assert codes(team) == []


def test_a_list_is_a_head_that_the_ledger_extends(ledger, shared, team):
    result = ledger.verify(head=next(team.rglob("files.txt")).read_text("utf-8"))
    assert (result["ok"], result["heads"][0]["size"]) == (True, 1)
