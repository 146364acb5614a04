"""Read another program's configuration file, and replace it in the form it was saved in."""

import codecs
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from ledger import saved_text
from ledger.hooks.wiring.document import Document
from ledger.hooks.wiring.json_document import JsonDocument
from ledger.system.durability import flush


class ConfigFile:
    """`text` has no byte-order mark, and `\\n` line ends unless the file mixes them.

    Faults are raised as OSError, or as ValueError with the cause.
    """

    def __init__(self, path: Path) -> None:
        # A link into a folder of dotfiles stays a link.
        self._target = Path(os.path.realpath(path))
        self._bytes = self._read()
        self._codec = _exact_codec(self._bytes)
        text = self._bytes.decode(self._codec, "surrogateescape")
        self._mark = "\ufeff" if text.startswith("\ufeff") else ""
        self._newline = _newline_of(text)
        self.text = text.removeprefix(self._mark).replace(self._newline, "\n")

    def replace(self, text: str) -> None:
        """Write `text` atomically, with the file's encoding, line ends, mode and owner."""
        data = (self._mark + text.replace("\n", self._newline)).encode(
            self._codec, "surrogateescape"
        )
        self._target.parent.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(".tmp", self._target.name, self._target.parent)
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
            flush([Path(draft)])
            if self._target.exists():
                self._pass_on_rights(draft)
            if self._read() != self._bytes:
                raise ValueError("another program has just changed it")
            os.replace(draft, self._target)
        finally:
            Path(draft).unlink(missing_ok=True)
        flush([self._target.parent])

    def _read(self) -> bytes:
        if self._target.exists() and not self._target.is_file():
            raise ValueError("it is not a file")
        try:
            return self._target.read_bytes()
        except FileNotFoundError:
            return b""

    def _pass_on_rights(self, draft: str) -> None:
        if not os.access(self._target, os.W_OK):
            raise ValueError("it is read-only")
        shutil.copymode(self._target, draft)
        if sys.platform != "win32":
            status = self._target.stat()
            with suppress(PermissionError):
                os.chown(draft, status.st_uid, status.st_gid)


def parse(path: Path, text: str) -> Document:
    """`text` in the syntax of the file at `path`."""
    if path.suffix == ".toml":
        from ledger.hooks.wiring.toml_document import TomlDocument

        return TomlDocument(text)
    return JsonDocument(text)


def _exact_codec(data: bytes) -> str:
    """A codec that gives back the very bytes it read, a byte-order mark included."""
    codec = saved_text.encoding_of(data)
    if codec in ("utf-16", "utf-32"):
        return f"{codec}-le" if data.startswith(codecs.BOM_UTF16_LE) else f"{codec}-be"
    return codec if codec.startswith("utf-16") else "utf-8"


def _newline_of(text: str) -> str:
    if "\n" not in text:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if text.count("\r\n") == text.count("\n") else "\n"
