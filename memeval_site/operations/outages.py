"""Telling a fault of the machine, which passes, from a fault of the code."""

import errno
import logging
import sqlite3

from django.db import InterfaceError, OperationalError

DISK_FULL = "The server's disk is full."
DISK_FAILING = "The server cannot write to its disk, which may be full."
BUSY = "The database is busy."
UNREACHABLE = "The database cannot be reached."

SQLITE_CAUSES = {
    sqlite3.SQLITE_BUSY: BUSY,
    sqlite3.SQLITE_CANTOPEN: DISK_FAILING,
    sqlite3.SQLITE_FULL: DISK_FULL,
    sqlite3.SQLITE_IOERR: DISK_FAILING,
    sqlite3.SQLITE_READONLY: DISK_FAILING,
}
POSTGRESQL_CAUSES = {"40001": BUSY, "40P01": BUSY, "53100": DISK_FULL, "53300": BUSY}


def outage_behind(error: BaseException | None) -> str | None:
    """A sentence for users, if this error or one that led to it is an outage."""
    while error:
        if isinstance(error, OperationalError | InterfaceError):
            if code := getattr(error.__cause__, "sqlite_errorcode", None):
                return SQLITE_CAUSES.get(code & 0xFF)
            return POSTGRESQL_CAUSES.get(getattr(error.__cause__, "sqlstate", ""), UNREACHABLE)
        if isinstance(error, OSError) and error.errno in {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}:
            return DISK_FULL
        error = error.__context__
    return None


def shorten_outage(record: logging.LogRecord) -> bool:
    """A log filter. An outage fails every request, and their tracebacks would bury its cause."""
    error = record.exc_info[1] if record.exc_info else None
    if outage_behind(error):
        record.msg = f"{record.getMessage()}: {' '.join(str(error).split())}"
        record.args = record.exc_info = None
    return True
