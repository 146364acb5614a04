"""Open a ledger, run transactions on it beside other processes, and give its faults a code."""

import errno
import os
import sqlite3
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

from ledger.errors import LedgerError
from ledger.store import reserve
from ledger.store.blobs import Blobs, Stage, sweep
from ledger.system.durability import flush
from ledger.system.locks import FileLock

T = TypeVar("T")

DATABASE = "ledger.db"
REVISION = "0017"
"""The newest migration. Knowing it here keeps Alembic unloaded on an up-to-date ledger."""

LOCK_TIMEOUT_SECONDS = 60.0


class Store:
    """One connection to one ledger, for one operation on one thread."""

    def __init__(self, root: Path, lock_timeout: float, *, uses_helper: bool = False) -> None:
        self.root = root
        self.uses_helper = uses_helper
        """Whether scans may ask the ledger's helper, if it has one."""
        self.blobs = Blobs(root)
        self._lock_timeout = lock_timeout
        self._lock = FileLock(root / "write.lock")
        self._is_alone = self._is_writing = False
        self._known: dict[Hashable, Any] = {}
        self.read_ahead: Mapping[str, bytes] = {}
        """By SHA-256, some texts that this operation is about to need."""
        self.chores: list[Callable[[], None]] | None = None
        """If it is a list: work that no answer rests on, to be done once the answer is given."""
        try:
            self.db = _connect(root, lock_timeout)
        except sqlite3.OperationalError as error:
            if not is_disk_full(error):
                raise
            # There is no room for the WAL's shared index, which a lone connection does without.
            self.db = _connect(root, lock_timeout, "PRAGMA locking_mode = EXCLUSIVE;")
            self._is_alone = True

    @property
    def is_writable(self) -> bool:
        return os.access(self.root, os.W_OK)

    def address_for_reading(self) -> str:
        """The SQLite URI at which another process can read, for as long as this store is open."""
        if self._is_alone:
            self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        return _address(self.root, "ro", is_still=self._is_alone)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep every other writer out. Re-entrant.

        SQLite's own lock is not enough: before 3.51.3 a write beside another connection's WAL
        checkpoint can lose commits, and blobs must change in step with their rows.
        """
        if self._lock.held:
            yield
            return
        if not self._lock.acquire(self._lock_timeout):
            raise busy_error()
        try:
            yield
        finally:
            self._lock.release()

    @contextmanager
    def write(self, stage: Stage | None = None) -> Iterator[None]:
        """One durable transaction. The blobs of `stage` reach the disk before it begins.

        One without a `stage` may be inside another, and is then a part of that.
        """
        if self._is_writing and not stage:
            yield
            return
        if stage:
            stage.flush()
        with self.locked():
            if stage:
                stage.publish()
            self.db.execute("BEGIN IMMEDIATE")
            self._is_writing = True
            try:
                yield
                self.db.commit()
            finally:
                self._is_writing = False
                self.reread()
                self.db.rollback()

    def once(self, key: Hashable, read: Callable[[], T]) -> T:
        """What `read` gives. A write has the ledger to itself, so it reads each `key` only once.

        Whatever changes those rows must call `reread`.
        """
        if not self._is_writing:
            return read()
        if key not in self._known:
            self._known[key] = read()
        return cast("T", self._known[key])

    def reread(self, key: Hashable = None) -> None:
        """Have what was read `once` be read again: all of it, without a `key`."""
        if key is None:
            self._known.clear()
        self._known.pop(key, None)

    @contextmanager
    def flushing_once(self) -> Iterator[None]:
        """Make the block's transactions durable together, at its end. Each is still atomic."""
        changes = self.db.total_changes
        self.db.execute("PRAGMA synchronous = NORMAL")
        try:
            yield
        finally:
            self.db.execute("PRAGMA synchronous = FULL")
        if self.db.total_changes != changes:
            self.flush()

    def flush(self) -> None:
        """Put all that any connection has committed on the disk."""
        if self.is_writable and (log := self.root / f"{DATABASE}-wal").exists():
            flush([log])

    def now_or_later(self, chore: Callable[[], None]) -> None:
        if self.chores is None:
            chore()
        else:
            self.chores.append(chore)

    @contextmanager
    def read(self) -> Iterator[None]:
        """One consistent view for several queries. Re-entrant, also inside `write`."""
        if self.db.in_transaction:
            yield
            return
        self.db.execute("BEGIN")
        try:
            yield
        finally:
            self.db.rollback()

    @contextmanager
    def staging(self) -> Iterator[Stage]:
        """A place to write blobs outside the lock; pass it to `write` to keep them."""
        scratch = self.root / "tmp"
        with self.locked():
            scratch.mkdir(mode=0o700, exist_ok=True)
            sweep(scratch)
            stage = Stage(self.blobs, scratch)
        try:
            yield stage
        finally:
            stage.close()

    def insert(self, table: str, *rows: Mapping[str, object]) -> None:
        """Insert rows that share their keys, without loading SQLAlchemy."""
        if rows:
            columns, places = ", ".join(rows[0]), ", ".join("?" * len(rows[0]))
            values = [[*map(row.__getitem__, rows[0])] for row in rows]  # Names bind slowly.
            self.db.executemany(f"INSERT INTO {table} ({columns}) VALUES ({places})", values)

    def close(self) -> None:
        # The last close checkpoints the WAL, hence the lock. While another process holds it
        # this close is not the last, so there is no need to wait for long.
        with suppress(OSError):
            self._lock.acquire(0.05)
        try:
            self.db.close()
        finally:
            self._lock.release()


@contextmanager
def open_store(
    root: Path,
    *,
    lock_timeout: float = LOCK_TIMEOUT_SECONDS,
    upgrade: bool = True,
    uses_helper: bool = False,
) -> Iterator[Store]:
    """Open the ledger at `root`, creating or upgrading it first if need be.

    `lock_timeout` is how many seconds to wait for other writers. `upgrade=False` leaves migrating
    to the caller. Storage faults inside the block leave it as coded errors.

    Raises:
        LedgerError: LEDGER_TOO_NEW, LEDGER_DAMAGED, LEDGER_BUSY or STORAGE_ERROR.
    """
    with coded_faults():
        _create_private(root)
        store = Store(root, lock_timeout, uses_helper=uses_helper)
        try:
            if _revision(store) != REVISION:
                _prepare(store, upgrade=upgrade)
            yield store
        finally:
            store.close()


def _create_private(root: Path) -> None:
    """Make the folder and an empty database, unless blobs show that there once was a full one."""
    database = root / DATABASE
    had_blobs = (root / "blobs").exists()
    if database.exists() and database.stat().st_size:
        return
    if had_blobs:
        raise damaged_error()
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Closing any descriptor of a file drops the process's SQLite locks on it, so an existing
    # database is never opened here.
    with suppress(FileExistsError):
        os.close(os.open(database, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        # A folder that holds other things too is the owner's, and keeps its mode.
        if all(path.name.startswith((DATABASE, "write.lock")) for path in root.iterdir()):
            with suppress(PermissionError):
                root.chmod(0o700)
        flush([root])


def _address(root: Path, mode: Literal["ro", "rw"], *, is_still: bool = False) -> str:
    """The database's SQLite URI. `is_still` says that nothing can be writing to it."""
    uri = (root / DATABASE).absolute().as_uri()
    # Beside a read-only copy no WAL index can be made, and none is needed.
    is_sealed = not os.access(root, os.W_OK) and not (root / f"{DATABASE}-wal").exists()
    return f"{uri}?mode=ro&immutable=1" if is_sealed or is_still else f"{uri}?mode={mode}"


def _connect(root: Path, lock_timeout: float, first: str = "") -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < (3, 37):
        raise LedgerError(
            "STORAGE_ERROR", "This Python has SQLite older than 3.37. Use a newer Python."
        )
    db = sqlite3.connect(_address(root, "rw"), uri=True, timeout=lock_timeout, isolation_level=None)
    db.row_factory = sqlite3.Row
    try:
        db.executescript(
            f"{first} PRAGMA foreign_keys = ON; PRAGMA recursive_triggers = ON;"
            "PRAGMA synchronous = FULL;"
            "PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 4194304"
        )
    except sqlite3.Error:
        db.close()
        raise
    return db


def _revision(store: Store) -> str | None:
    """The file's migration, or None if it is still empty."""
    with store.read():
        tables = {row[0] for row in store.db.execute("SELECT name FROM sqlite_schema")}
        if not tables:
            return None
        if not {"alembic_version", "log_entries"} <= tables:
            raise damaged_error()
        rows = store.db.execute("SELECT version_num FROM alembic_version").fetchall()
    if len(rows) != 1:
        raise damaged_error()
    return str(rows[0][0])


def _prepare(store: Store, *, upgrade: bool) -> None:
    from ledger.store import migrate

    with store.locked() if store.is_writable else nullcontext():
        found = _revision(store)
        if found == REVISION:
            return
        if found is not None and not migrate.knows(found):
            raise LedgerError(
                "LEDGER_TOO_NEW",
                "A newer release wrote this ledger, and it was left untouched. "
                "Upgrade evidence-ledger, or set EVIDENCE_ROOT to another folder.",
            )
        if not store.is_writable:
            store.db = _upgraded_copy(store.db)
            return
        _switch_to_wal(store.db)
        try:
            if upgrade:
                migrate.upgrade(store.db)
                reserve.set_aside(store.root)
        except sqlite3.OperationalError as error:
            if found is None or not is_disk_full(error):
                raise
            store.db = _upgraded_copy(store.db)


def _upgraded_copy(db: sqlite3.Connection) -> sqlite3.Connection:
    """An older ledger that cannot be written, such as a backup, is read through a private copy."""
    from ledger.store import migrate

    copy = sqlite3.connect("", isolation_level=None)
    copy.row_factory = sqlite3.Row
    with closing(db):
        db.backup(copy)
    migrate.upgrade(copy)
    copy.execute("PRAGMA query_only = ON")
    return copy


def _switch_to_wal(db: sqlite3.Connection) -> None:
    # The switch ignores the busy timeout, and fails at once beside another connection's read.
    for _ in range(500):
        try:
            db.execute("PRAGMA journal_mode = WAL").fetchall()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.01)
        else:
            return
    raise busy_error()


_UNWRITABLE = {
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
}


def is_disk_full(error: sqlite3.Error) -> bool:
    """Whether lack of space can explain it. Where SQLite cannot tell, it says only "I/O error"."""
    code: int = getattr(error, "sqlite_errorcode", 0)
    return code & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def busy_error() -> LedgerError:
    return LedgerError(
        "LEDGER_BUSY",
        "Another process is holding the ledger. Close any SQL client that is writing to it, "
        "then try again.",
    )


def damaged_error() -> LedgerError:
    return LedgerError(
        "LEDGER_DAMAGED",
        "The database is damaged, missing or not a ledger, and was left untouched. "
        "Restore it from a backup, or set EVIDENCE_ROOT to another folder.",
    )


def removed_error() -> LedgerError:
    return LedgerError(
        "RECORD_REMOVED",
        "A record that this rests on was pruned or forgotten meanwhile. Try again from the start.",
    )


def _full() -> LedgerError:
    return LedgerError(
        "STORAGE_ERROR",
        "The ledger's disk is full; earlier records are safe. Free some space, then try again.",
    )


def _unwritable() -> LedgerError:
    return LedgerError(
        "STORAGE_ERROR",
        "The ledger cannot be read or written; earlier records are safe. Check that "
        "EVIDENCE_ROOT is a writable folder on a disk with free space, then try again.",
    )


@contextmanager
def coded_faults() -> Iterator[None]:
    """Code the faults of storage. A mistake in a statement is a bug, and passes through."""
    try:
        yield
    except OSError as error:
        raise (_full() if error.errno in (errno.ENOSPC, errno.EDQUOT) else _unwritable()) from error
    except sqlite3.Error as error:
        extended = getattr(error, "sqlite_errorcode", 0)
        code = extended & 0xFF
        if extended == sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY:
            raise removed_error() from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged_error() from error
        if str(error).startswith(("no such table", "Could not decode to UTF-8")):
            raise damaged_error() from error
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL):
            raise busy_error() from error
        if code == sqlite3.SQLITE_FULL:
            raise _full() from error
        if code in _UNWRITABLE:
            raise _unwritable() from error
        raise
