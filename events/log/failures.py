"""What to tell a user when a log's file or SQLite fails."""

import sqlite3
from typing import NoReturn

from trisect.events.errors import ErrorCode, LogError

_UNCHANGED = "The log is as it was. Check the file's permissions, its disk and other writers, and try again."
_FILE_DAMAGED = (
    "The file is damaged, or was cut short. Restore the log from a copy or, "
    "if trisect export can still read it all, from that export."
)
_TABLES_DAMAGED = "Run trisect verify --rebuild. Restore the log from a copy if that does not mend it."
_PRIMARY_CODE = 0xFF
"""The bits of an extended result code that hold the primary one."""


def not_a_log(name: str) -> LogError:
    """The error for a file that Trisect did not make as a log."""
    return LogError(
        f"{name} is not a Trisect log. Name a file made by trisect import or trisect replay --log.", code="not_a_log"
    )


def cannot_lock(name: str, error: OSError) -> LogError:
    """The error for a writer that did not get its turn."""
    code: ErrorCode = "log_busy" if isinstance(error, TimeoutError) else "log_failed"
    return LogError(f"{name}: {os_reason(error)}. {_UNCHANGED}", code=code)


def raise_as_log_error(name: str, error: sqlite3.DatabaseError | UnicodeDecodeError) -> NoReturn:
    """Raise the `LogError` that explains an error from SQLite."""
    code = _primary_code(error)
    if code == sqlite3.SQLITE_NOTADB:
        raise not_a_log(name) from None
    if code == sqlite3.SQLITE_CORRUPT:
        raise LogError(f"{name}: {error}. {_FILE_DAMAGED}", code="log_damaged") from error
    if code in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT):
        raise LogError(f"{name}: {error}. {_TABLES_DAMAGED}", code="log_damaged") from error
    if code == sqlite3.SQLITE_BUSY:
        raise LogError(f"{name}: {error}. {_UNCHANGED}", code="log_busy") from error
    raise LogError(f"{name}: {error}. {_UNCHANGED}") from error


def is_busy(error: sqlite3.DatabaseError) -> bool:
    """Whether SQLite gave up waiting for another connection."""
    return _primary_code(error) == sqlite3.SQLITE_BUSY


def _primary_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & _PRIMARY_CODE


def os_reason(error: OSError) -> str:
    """Why the system refused, without the error's number and path."""
    if error.strerror:
        return error.strerror
    return str(error)
