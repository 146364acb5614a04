"""Turn what SQLite and the file system raise into coded errors with a next step."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from ledger.errors import LedgerError

_UNWRITABLE = {
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
}


def busy() -> LedgerError:
    return LedgerError(
        "LEDGER_BUSY",
        "Another process is holding the ledger. Close any SQL client that is writing to it, "
        "then try again.",
    )


def damaged() -> LedgerError:
    return LedgerError(
        "LEDGER_DAMAGED",
        "The database is damaged, missing or not a ledger, and was left untouched. "
        "Restore it from a backup, or set EVIDENCE_ROOT to another folder.",
    )


def _removed() -> LedgerError:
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
def translated() -> Iterator[None]:
    """Code the faults of storage. A mistake in a statement is a bug, and passes through."""
    try:
        yield
    except OSError as error:
        raise (_full() if error.errno in (errno.ENOSPC, errno.EDQUOT) else _unwritable()) from error
    except sqlite3.Error as error:
        extended = getattr(error, "sqlite_errorcode", 0)
        code = extended & 0xFF
        if extended == sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY:
            raise _removed() from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged() from error
        if str(error).startswith(("no such table", "Could not decode to UTF-8")):
            raise damaged() from error
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL):
            raise busy() from error
        if code == sqlite3.SQLITE_FULL:
            raise _full() from error
        if code in _UNWRITABLE:
            raise _unwritable() from error
        raise
