"""Only a head that was kept elsewhere shows a rollback or a rewrite."""

import shutil

import pytest

from ledger import LedgerError
from tests.support.processes import run
from tests.support.upkeep import problems


def roll_back(ledger, copy):
    shutil.rmtree(ledger.settings.root)
    shutil.copytree(copy, ledger.settings.root)


def test_a_ledger_extends_each_of_its_earlier_heads(ledger, folder):
    heads = [ledger.head()["head"]]
    for _ in range(5):
        ledger.checkpoint(folder)
        heads.append(ledger.head()["head"])
    for size, head in enumerate(heads):
        (checked,) = ledger.verify(head=head)["heads"]
        assert (checked["size"], checked["signerChecked"]) == (size, True)


@pytest.mark.parametrize("rewritten", [0, 1, 3])
def test_a_rollback_or_a_signed_rewrite_passes_alone_and_fails_against_a_head(
    ledger, folder, tmp_path, rewritten
):
    ledger.checkpoint(folder)
    ledger.backup(tmp_path / "before")
    ledger.checkpoint(folder, "Inconvenient")
    head = ledger.head()["head"]
    roll_back(ledger, tmp_path / "before")
    for _ in range(rewritten):
        ledger.checkpoint(folder)
    assert ledger.verify()["ok"]
    assert problems(ledger.verify(head=head)) == [("HEAD_NOT_EXTENDED", "the saved head")]


def test_a_lost_key_is_not_replaced_and_a_replaced_key_is_noticed(ledger, folder):
    ledger.checkpoint(folder)
    saved = ledger.head()
    (ledger.settings.root / "signing.key").unlink()
    keyless = ledger.verify(head=saved["head"])
    assert not keyless["heads"][0]["signerChecked"]
    assert "signer is unchecked" in keyless["caveats"][0]
    ledger.head()
    assert problems(ledger.verify(head=saved["head"])) == [("SIGNATURE_INVALID", "the saved head")]
    assert problems(ledger.verify(key=saved["key"])) == [("SIGNATURE_INVALID", saved["origin"])]
    assert ledger.verify(head=saved["head"], key=saved["key"])["ok"]


def test_the_published_head_shows_a_rollback_and_a_new_key(github, ledger, folder, tmp_path):
    ledger.checkpoint(folder)
    ledger.backup(tmp_path / "before")
    ledger.checkpoint(folder)
    ledger.sync()
    assert ledger.verify(remote=True)["heads"][0]["size"] == 2
    roll_back(ledger, tmp_path / "before")
    assert problems(ledger.verify(remote=True)) == [("HEAD_NOT_EXTENDED", "the remote head")]
    (ledger.settings.root / "signing.key").unlink()
    assert problems(ledger.verify(remote=True)) == [("HEAD_MISSING", "the remote head")]
    ledger.head()
    assert problems(ledger.verify(remote=True)) == [("HEAD_MISSING", "the remote head")]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"head": ""}, "INVALID_HEAD"),
        ({"head": "origin\n3\n"}, "INVALID_HEAD"),
        ({"key": ""}, "INVALID_KEY"),
        ({"key": "name+00000000+AAAA"}, "INVALID_KEY"),
        ({"remote": True}, "REMOTE_NOT_CONFIGURED"),
    ],
)
def test_what_cannot_be_checked_is_refused_and_never_passed(ledger, arguments, code):
    with pytest.raises(LedgerError, match=code):
        ledger.verify(**arguments)


def test_a_head_and_a_key_survive_the_way_that_windows_saves_them(ledger, folder, tmp_path):
    ledger.checkpoint(folder)
    head, key = run("head").stdout, run("head", "--key").stdout
    assert head == ledger.head()["head"]
    for name, text in (("head.txt", head.encode().decode("cp437")), ("key.txt", key)):
        (tmp_path / name).write_bytes(f"{text}\n".replace("\n", " \r\n").encode("utf-16"))
    printed = run("verify", "--head", "head.txt", "--key", "key.txt").stdout
    assert "unchanged since the saved head of 1 log entry" in printed
