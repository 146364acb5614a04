"""What macOS and Windows do with names, played by a stand-in for the file system."""

import os
import sys
import unicodedata

import pytest

from ledger.system import folders
from ledger.system.folders import Folder, extended, real_path


def test_a_folder_has_one_spelling_where_case_and_accents_are_ignored(tmp_path):
    def fold(text):
        return unicodedata.normalize("NFC", text).lower()

    (on_disk := tmp_path / "Code" / "Café").mkdir(parents=True)
    held = {fold(str(path)) for path in (on_disk, *on_disk.parents)}
    typed = tmp_path / "code" / "CAFE\u0301" / "New"
    assert real_path(typed, exists=lambda path: fold(path) in held) == str(on_disk / "New")


def test_two_folders_that_differ_in_case_stay_two(tmp_path):
    for name in ("app", "APP"):
        (tmp_path / name).mkdir(exist_ok=True)
    spellings = {os.path.basename(real_path(tmp_path / name)) for name in ("app", "APP")}
    assert spellings == {"app", "APP"}.intersection(os.listdir(tmp_path))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (rb"C:\work/src/", b"\\\\?\\C:\\work\\src\\"),
        (rb"C:\work//src", rb"\\?\C:\work\src"),
        (rb"\\server\share\work/a.", rb"\\?\UNC\server\share\work\a."),
        (rb"\\?\C:\work/a", rb"\\?\C:\work\a"),
    ],
)
def test_windows_is_given_paths_in_the_form_without_a_limit(path, expected):
    assert extended(path) == expected


def test_a_listed_file_that_cannot_be_found_is_not_taken_for_absent(ledger, folder, monkeypatch):
    """As past 260 characters on Windows."""
    lstat, name = os.lstat, "long" * 20

    def limited(path, **options):
        if name in os.fsdecode(path):
            raise FileNotFoundError
        return lstat(path, **options)

    monkeypatch.setattr(folders.os, "lstat", limited)
    ledger.checkpoint(folder.write({f"deep/{name}": "1"}))
    folder.write({f"deep/{name}": "2"})
    result = ledger.check_claims(folder, "latest", (), "No files changed")
    assert (result["confirmed"], len(result["unverifiable"])) == ([], 1)


def test_a_file_that_went_after_it_was_listed_is_left_out(folder):
    with Folder(os.fsencode(folder.write({"a": "", "b": ""}))) as opened:
        listed = opened.names()
        folder.write({"a": None})
        assert [name for name, _ in opened.present(listed)] == [b"b"]


def test_an_edit_past_260_characters_is_seen(ledger, folder):
    deep = "/".join(["d" * 100] * 3)
    place = os.fsencode(folder / deep)
    place = extended(place) if sys.platform == "win32" else place
    os.makedirs(place)
    for text in ("1", "2"):
        with open(os.path.join(place, b"a"), "w") as file:
            file.write(text)
        if text == "1":
            ledger.checkpoint(folder)
    changes = ledger.evidence_since(folder, "latest")["changes"]
    assert [(change["path"], change["kind"]) for change in changes] == [(f"{deep}/a", "modified")]
