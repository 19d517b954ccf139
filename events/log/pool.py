"""Connections to a PostgreSQL server, lent to one thread at a time.

psycopg_pool would not do here. It connects from worker threads, so a wrong password is logged and reaches the caller
only as a timeout; and in a forked child it lends out the parent's connections and can open no new ones.

Behind a pooler such as PgBouncer, each transaction may be served by another session, which other clients share. So
nothing here prepares a statement, and a setting is only ever changed for one transaction.
"""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from trisect.events.errors import ErrorCode, LogError, raised_by_caller
from trisect.events.log.address import Address

ServerRow = tuple[Any, ...]
Connection = psycopg.Connection[ServerRow]

OLDEST_POSTGRESQL = 13

_UNCHANGED = "The log is as it was. Check the server and the URL, and try again."
_IN_DOUBT = "The events may or may not have been recorded. Retry with the same keys: that is safe."

_INHERITED: list[Connection] = []
"""The parent's connections, after a fork. They are kept because closing them would end them for the parent too."""


class _ThreadLoan(threading.local):
    """The connection that the current thread has borrowed, if any."""

    connection: Connection | None = None


class ConnectionPool:
    """Lends each thread a connection of its own, and turns psycopg's errors into `LogError`."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._loan = _ThreadLoan()
        self._idle_by_process: dict[int, list[Connection]] = {}
        self._closed = False
        # Unlike `__del__`, this runs before the interpreter begins to take its modules apart.
        weakref.finalize(self, _close_idle, self._idle_by_process)

    @property
    def _idle(self) -> list[Connection]:
        return self._idle_by_process.setdefault(os.getpid(), [])

    @property
    def has_borrowed(self) -> bool:
        """Whether this thread is inside `borrow`."""
        return self._loan.connection is not None

    @property
    def connection(self) -> Connection:
        """The connection of a thread that is inside `borrow`."""
        connection = self._loan.connection
        assert connection is not None
        return connection

    def query(self, statement: str) -> list[ServerRow]:
        """Any rows of a statement, run on this thread's connection or else on one borrowed for the purpose."""
        connection = self._loan.connection
        if connection is not None:
            return _rows(connection.execute(statement, binary=True))
        with self.borrow(opening=statement, ending=None) as rows:
            return rows

    @contextmanager
    def borrow(self, opening: str, ending: str | None, commits_events: bool = False) -> Iterator[list[ServerRow]]:
        """Lend this thread a connection that has run the SQL `opening`, and give the rows of that.

        If all goes well inside, `ending` is run; otherwise the connection is rolled back. `commits_events` says that
        `ending` commits a write, so that if it fails nobody can tell whether the events were recorded.
        """
        if self._closed:
            raise LogError(f"{self._address.name}: the log is closed. Connect again.", code="log_closed")
        if self.has_borrowed:
            raise LogError(f"{self._address.name}: this thread is still in the middle of using it. Let that finish.")
        advice = _UNCHANGED
        try:
            connection, rows = self._start(opening)
            try:
                self._loan.connection = connection
                try:
                    yield rows
                except Exception:
                    self._roll_back_and_keep(connection)
                    raise
                if commits_events:
                    advice = _IN_DOUBT
                if ending:
                    connection.execute(ending)
                self._idle.append(connection)
            except BaseException as error:
                interrupted = not isinstance(error, Exception)  # It may then be halfway through anything.
                if connection.broken or interrupted:
                    connection.close()
                raise
            finally:
                self._loan.connection = None
        except psycopg.Error as error:
            if raised_by_caller(error):
                raise
            raise LogError(
                f"{self._address.name}: {_in_one_line(error)}. {advice}", code=_code(error, advice)
            ) from None

    def _start(self, opening: str) -> tuple[Connection, list[ServerRow]]:
        """A connection that has run `opening`, and its rows. Idle ones that the server has dropped are passed over."""
        while True:
            try:
                connection = self._idle.pop()
                was_idle = True
            except IndexError:
                connection = self._connect()
                was_idle = False
            try:
                return connection, _rows(connection.execute(opening))
            except BaseException as error:
                dropped_while_idle = was_idle and connection.broken and isinstance(error, psycopg.Error)
                connection.close()
                if not dropped_while_idle:
                    raise

    def _connect(self) -> Connection:
        connection = psycopg.connect(
            autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor, **self._address.settings
        )
        major_version = connection.info.server_version // 10_000
        if major_version < OLDEST_POSTGRESQL:
            connection.close()
            raise LogError(
                f"{self._address.name}: the server runs PostgreSQL {major_version}, "
                f"and Trisect needs {OLDEST_POSTGRESQL} or later. Upgrade it, or use another."
            )
        return connection

    def _roll_back_and_keep(self, connection: Connection) -> None:
        """Keep a connection only if ending its transaction undoes all that was begun on it."""
        if connection.info.transaction_status == TransactionStatus.IDLE:
            connection.close()
            return
        with suppress(psycopg.Error):
            connection.execute("ROLLBACK")
            self._idle.append(connection)

    def close(self) -> None:
        """Close the idle connections, unless they are a parent process's, and lend no more."""
        self._closed = True
        _close_idle(self._idle_by_process)


def _rows(cursor: psycopg.Cursor[ServerRow]) -> list[ServerRow]:
    if cursor.description:
        return cursor.fetchall()
    return []


def _close_idle(idle_by_process: dict[int, list[Connection]]) -> None:
    for connection in idle_by_process.pop(os.getpid(), []):
        connection.close()
    for inherited in list(idle_by_process.values()):
        _INHERITED.extend(inherited)
    idle_by_process.clear()


def _in_one_line(error: psycopg.Error) -> str:
    """The first line of what the server or libpq said, without its full stop."""
    message = error.diag.message_primary
    if not message:
        message = str(error)
    first_line, _, _ = message.partition("\n")
    return " ".join(first_line.split()).rstrip(".")


def _code(error: psycopg.Error, advice: str) -> ErrorCode:
    if advice == _IN_DOUBT:
        return "in_doubt"
    if isinstance(error, psycopg.errors.LockNotAvailable):
        return "log_busy"
    if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
        return "read_only"
    if isinstance(error, psycopg.errors.UndefinedTable):
        return "no_log"
    if isinstance(error, psycopg.OperationalError):
        return "server_unavailable"
    return "log_failed"
