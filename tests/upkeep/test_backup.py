import pytest

from ledger import Ledger, LedgerError
from ledger.upkeep import erasure
from tests.support.processes import run, unprivileged
from tests.support.upkeep import blob_path, column, files_holding


def test_the_copy_opens_as_the_same_ledger_and_is_private(full, tmp_path):
    copy = tmp_path / "new" / "copy"
    assert "private key" in run("backup", copy).stdout
    assert sorted(path.name for path in copy.iterdir()) == ["blobs", "ledger.db", "signing.key"]
    assert not any(path.stat().st_mode & 0o077 for path in (copy, *copy.rglob("*")))
    assert Ledger(copy).head() == full.head()
    assert Ledger(copy).verify() == full.verify()
    assert column(Ledger(copy), "PRAGMA journal_mode") == ["wal"]
    assert Ledger(copy).search_sources("Fundy")["results"]


@pytest.mark.parametrize("during", ["Copying blobs", "Copying the database"])
def test_the_copy_is_of_one_moment_whatever_is_written_meanwhile(
    site, ledger, tmp_path, monkeypatch, during
):
    monkeypatch.setattr(erasure, "_READER_WAIT_MS", 10)

    def archive(text):
        return ledger.archive_source(site.serve("/page", text, "text/plain"))["sha256"]

    doomed = [archive("zqx1"), archive("zqx2")]

    def write_meanwhile(activity, done, _total):
        if activity == during and done and doomed:
            archive("added later")
            while doomed:
                ledger.forget(doomed.pop())

    result = Ledger(progress=write_meanwhile).backup(tmp_path / "copy")
    assert (doomed, result["problems"]) == ([], [])
    verified = Ledger(tmp_path / "copy").verify()
    assert (verified["problems"], verified["checked"]["entries"]) == ([], result["entries"])
    held = [text for text in ("zqx", "added later") if files_holding(tmp_path / "copy", text)]
    assert held == ["added later" if during == "Copying blobs" else "zqx"]


def test_a_damaged_ledger_is_copied_and_the_damage_named(full, tmp_path):
    blob_path(full, *column(full, "SELECT sha256 FROM artifacts")).write_text("Edited")
    blob_path(full, column(full, "SELECT sha256 FROM kept_texts")[0]).unlink()
    codes = {problem["code"] for problem in full.backup(tmp_path / "copy")["problems"]}
    assert codes == {"BLOB_CHANGED", "BLOB_MISSING"}
    assert Ledger(tmp_path / "copy").head() == full.head()


@pytest.mark.parametrize(
    ("place", "code"),
    [
        ("work", "INVALID_ARGUMENT"),
        ("work/mine.txt", "INVALID_ARGUMENT"),
        ("ledger/inner", "INVALID_ARGUMENT"),
        ("work/mine.txt/under", "BACKUP_FAILED"),
    ],
)
def test_nothing_is_ever_overwritten(ledger, folder, place, code):
    folder.write({"mine.txt": "Mine"})
    with pytest.raises(LedgerError, match=code):
        ledger.backup(place)
    assert [path.read_text() for path in folder.path.iterdir()] == ["Mine"]


def test_a_cancelled_backup_leaves_nothing(full, tmp_path):
    def cancel(activity, *_):
        if activity == "Checking the copy":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Ledger(progress=cancel).backup(tmp_path / "copy")
    assert list((tmp_path / "copy").iterdir()) == []


def test_the_key_can_be_left_out(full, tmp_path):
    head = full.head()
    assert "does not hold a private key" in run("backup", "copy", "--without-key").stdout
    assert files_holding(tmp_path / "copy", "PRIVATE KEY") == []
    assert Ledger("copy").verify(head=head["head"], key=head["key"])["problems"] == []


@pytest.mark.parametrize("has_key", [True, False])
def test_a_read_only_ledger_is_copied(ledger, folder, has_key):
    ledger.checkpoint(folder.write({"a.txt": "kept"}))
    if has_key:
        ledger.head()
    for path in (*ledger.settings.root.iterdir(), ledger.settings.root):
        path.chmod(0o500)
    assert ("It holds" in run("backup", "copy", prefix=unprivileged()).stdout) == has_key
    assert Ledger("copy").verify()["checked"] == {"entries": 1, "blobs": 1, "workspaces": 1}


def test_head_says_when_it_had_to_make_a_key(full):
    assert run("head").stderr == ""
    (full.settings.root / "signing.key").unlink()
    assert "a new one was made" in run("head").stderr
