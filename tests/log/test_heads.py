import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ledger import LedgerError
from ledger.log import notes
from ledger.log.notes import Note, VerifierKey

PRIVATE = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
KEY = notes.verifier_of(PRIVATE)
HEAD = notes.sign(PRIVATE, 7, bytes(32))


def accepted(text):
    try:
        return KEY.signed(Note.parse(text))
    except ValueError:
        return False


def test_no_character_of_a_head_can_change():
    assert accepted(HEAD)
    for at, character in enumerate(HEAD):
        for other in ("", chr(ord(character) + 1), character * 2):
            assert not accepted(HEAD[:at] + other + HEAD[at + 1 :]), (at, other)


def test_the_signatures_of_unknown_keys_are_ignored():
    witness = notes.sign(Ed25519PrivateKey.generate(), 7, bytes(32)).splitlines()[-1]
    assert accepted(f"{HEAD}{witness}\n")
    assert not accepted(HEAD.rpartition("—")[0] + f"{witness}\n")


def test_a_verifier_key_reads_back_only_with_its_own_id():
    assert VerifierKey.parse(str(KEY)) == KEY
    with pytest.raises(ValueError, match="not a verifier key"):
        VerifierKey.parse(f"other-{KEY}")


def test_callers_that_start_together_get_one_private_key(ledger):
    with ThreadPoolExecutor(8) as pool:
        assert len({head["key"] for head in pool.map(lambda _: ledger.head(), range(8))}) == 1
    assert not any((ledger.settings.root / "tmp").iterdir())
    if sys.platform != "win32":
        assert (ledger.settings.root / "signing.key").stat().st_mode & 0o777 == 0o600


def test_a_damaged_key_is_named_and_never_replaced(ledger):
    ledger.head()
    file = ledger.settings.root / "signing.key"
    file.write_text("not a key")
    with pytest.raises(LedgerError, match="KEY_DAMAGED"):
        ledger.head()
    assert [problem["code"] for problem in ledger.verify()["problems"]] == ["KEY_DAMAGED"]
    assert file.read_text() == "not a key"
