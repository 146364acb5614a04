"""Find and read old stores, whose files are foreign and may be damaged.

A link that the caller did not name is never followed.
"""

import json
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal, NamedTuple, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ledger import clock, saved_text
from ledger.errors import LedgerError, quoted
from ledger.escaping import storable
from ledger.store.connection import Store
from ledger.system.folders import Folder, is_link


class OldStore(NamedTuple):
    server: Literal["murphy-mcp", "evidence-mcp"]
    path: Path

    @property
    def records(self) -> Path:
        """The folder that has one entry for each record."""
        return self.path / ("checkpoints" if self.server == "murphy-mcp" else "artifacts")

    def record_names(self) -> list[str]:
        """In name order, without what a file manager or an editor leaves beside them."""
        listed = sorted(name for name in os.listdir(self.records) if not name.startswith("."))
        if self.server == "murphy-mcp":
            return [name for name in listed if name.endswith(".json")]
        return [name for name in listed if name.startswith("ev_")]


def inside(folder: Path) -> Iterator[OldStore]:
    """The stores that the old servers, at their defaults, would have left in a project."""
    for old in (
        OldStore("murphy-mcp", folder / ".murphy"),
        OldStore("evidence-mcp", folder / "evidence_store"),
    ):
        if is_real_folder(old.path) and is_real_folder(old.records):
            yield old


def at(path: str | os.PathLike[str]) -> list[OldStore]:
    """The stores meant by `path`: a store, its folder of records, or the project that holds it.

    Raises:
        LedgerError: STORE_NOT_FOUND.
    """
    try:
        found = _at(Path(os.path.realpath(os.path.expanduser(path))))
    except (OSError, ValueError) as error:
        raise _not_found(path, "cannot be read. Check its path and permissions.") from error
    if not found:
        raise _not_found(
            path,
            "is not a folder with an old store in it. Pass a workspace with .murphy/checkpoints/, "
            "or an evidence-mcp folder with artifacts/.",
        )
    return found


def _at(path: Path) -> list[OldStore]:
    if not stat.S_ISDIR(path.stat().st_mode):
        return []
    found = list(inside(path))
    for folder in (path, path.parent):
        old = OldStore("murphy-mcp" if folder.name == ".murphy" else "evidence-mcp", folder)
        if path in (old.path, old.records) and is_real_folder(old.records):
            found.append(old)
    # Many projects have an `artifacts` folder of their own, so the contents decide.
    return [old for old in found if old.record_names()]


def is_real_folder(path: Path) -> bool:
    try:
        status = path.lstat()
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and not is_link(status)


def _not_found(path: str | os.PathLike[str], problem: str) -> LedgerError:
    return LedgerError("STORE_NOT_FOUND", f"{quoted(os.fspath(path))} {problem}")


_ANY_IMPORTED = {
    "murphy-mcp": "SELECT 1 FROM checkpoints"
    " WHERE checkpoint_id IN (SELECT value FROM json_each(?))",
    "evidence-mcp": "SELECT 1 FROM captures"
    " WHERE evidence_id IN (SELECT value FROM json_each(?)) AND origin = 'import'",
}


def hints(store: Store, folders: Iterable[str | os.PathLike[str]]) -> list[str]:
    """A sentence for each store, in `folders` or the ledger's own, of which nothing is imported."""
    found = [old for folder in folders for old in inside(Path(os.path.realpath(folder)))]
    # Both products read EVIDENCE_ROOT, so a ledger may have been started in the old store itself.
    shared = OldStore("evidence-mcp", Path(os.path.realpath(store.root)))
    if is_real_folder(shared.records):
        found.append(shared)
    return [
        _hint(old, "$EVIDENCE_ROOT" if old == shared else None)
        for old in dict.fromkeys(found)
        if _awaits_import(store, old)
    ]


def _awaits_import(store: Store, old: OldStore) -> bool:
    try:
        ids = [storable(name).removesuffix(".json") for name in old.record_names()]
    except OSError:
        return False
    imported = store.db.execute(_ANY_IMPORTED[old.server], (json.dumps(ids),)).fetchone()
    return bool(ids) and not imported


def _hint(old: OldStore, variable: str | None) -> str:
    """The ledger's own path is named by its variable, since errors may repeat a hint."""
    from ledger.system.places import shell_line

    argument = f'"{variable}"' if variable else shell_line([storable(str(old.path))])
    return (
        f"Records of {old.server} were found that are not in this ledger. "
        f"To add them, run: evidence-ledger import {argument}"
    )


MAX_RECORD_BYTES = 256 << 20


class UnusableError(Exception):
    """One record cannot be imported. The message says why, as a sentence."""


def _storable(value: Any) -> Any:
    return storable(value) if isinstance(value, str) else value


def _timestamp(text: str) -> str:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None or not 1970 <= moment.year < 9999:
        raise ValueError("not a time with a zone")
    return clock.timestamp(moment)


Text = Annotated[str, BeforeValidator(_storable)]
Time = Annotated[str, AfterValidator(_timestamp)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Size = Annotated[int, Field(ge=0, lt=1 << 63)]


class Shape(BaseModel):
    """Part of an old format. Unknown keys are passed over, and no value is coerced."""

    model_config = ConfigDict(strict=True)


S = TypeVar("S", bound=Shape)


@contextmanager
def opened(folder: Path, name: str) -> Iterator[BinaryIO]:
    """A regular file directly in `folder`, where neither of the two may be a link."""
    if os.path.basename(name) != name or "\0" in name:
        raise UnusableError(f"The file name {name!r} leads out of the record's folder.")
    if not is_real_folder(folder):
        raise UnusableError("It is not a folder, and links are not followed.")
    try:
        with Folder(os.fsencode(folder)) as parent:
            if not stat.S_ISREG(parent.stat(os.fsencode(name)).st_mode):
                raise UnusableError(f"{name!r} is not a regular file, and links are not followed.")
            descriptor = parent.open(os.fsencode(name))
    except FileNotFoundError as error:
        raise UnusableError(f"{name!r} is missing.") from error
    except OSError as error:
        raise UnusableError(f"{name!r} cannot be read.") from error
    with open(descriptor, "rb") as file:
        yield file


def chunks(file: BinaryIO) -> Iterator[bytes]:
    """A fault here is the old store's, and must not pass for one of the ledger's disk."""
    try:
        while chunk := file.read(1 << 20):
            yield chunk
    except OSError as error:
        raise UnusableError("One of its files cannot be read to the end.") from error


def parsed(folder: Path, name: str, shape: type[S]) -> S:
    """A JSON file, in whatever encoding an editor has saved it since."""
    with opened(folder, name) as file:
        if os.fstat(file.fileno()).st_size > MAX_RECORD_BYTES:
            raise UnusableError(f"{name!r} is over {MAX_RECORD_BYTES >> 20} MiB.")
        data = b"".join(chunks(file))
    try:
        text = data.decode(saved_text.encoding_of(data)).lstrip("\ufeff").rstrip("\x1a")
        return shape.model_validate(json.loads(text))
    except ValidationError as error:
        first = error.errors()[0]
        place = storable(".".join(map(str, first["loc"])))[:200] or "the record"
        fault = "is missing" if first["type"] == "missing" else "is not as that server wrote it"
        raise UnusableError(f"In {name!r}, {place} {fault}.") from error
    except (ValueError, RecursionError) as error:
        raise UnusableError(f"{name!r} is not whole JSON.") from error
