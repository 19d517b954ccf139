"""A SQLite database that threads and processes can share: its connections and transactions."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sqlite_utils import Database

from trisect.events.diagnostics import note_wait
from trisect.events.errors import LogError, raised_by_caller
from trisect.events.log.failures import cannot_lock, is_busy, raise_as_log_error
from trisect.events.log.lock import WriterLock
from trisect.events.log.protocol import PATIENCE_SECONDS
from trisect.events.log.stamps import FileStamp, stamp_if_immutable, stamp_of

MEMORY = ":memory:"
SCRATCH = ""
"""SQLite's name for a private database that spills into a nameless temporary file."""

OLDEST_SQLITE = (3, 26)

NULL = float("nan")
"""SQLite stores this as null, and the driver binds it several times as fast as None."""

_FOR_DURABILITY = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA wal_autocheckpoint = 16000;
PRAGMA journal_size_limit = 100000000;
"""
_WAITING_BRIEFLY = "PRAGMA busy_timeout = 50;"
"""SQLite ignores Ctrl-C while it waits, and a checkpoint that waits for readers keeps writers out."""
_FOR_WRITING = "PRAGMA cache_size = -32000; PRAGMA temp_store = MEMORY"
_ROWS_AT_ONCE = 50

_LIVE: "weakref.WeakSet[SharedDatabase]" = weakref.WeakSet()
"""Every database of this process, so that each can be made ready for a fork."""
_INHERITED: dict[Path | str, list[Database]] = {}
"""Connections that came through a fork. SQLite allows neither using nor closing them, nor opening their file again."""


class _ThreadTransaction(threading.local):
    """The transaction that the current thread is in. `db` is None if there is none."""

    db: Database | None = None
    writing = False


class _ReadConnection(NamedTuple):
    db: Database
    stamp: FileStamp | None
    """If the file was opened as immutable, the stamp that it must keep for this connection to be of use."""


class SharedDatabase:
    """A SQLite database whose transactions nest, so that a thread that is writing reads what it has written.

    A file has one connection for writing and one for each thread that is reading, so nobody stalls a reader.
    `MEMORY` and `SCRATCH` are private to this object, and have one connection for both.
    """

    def __init__(self, place: Path | str, name: str) -> None:
        """`place` is the absolute path of an existing file, `MEMORY` or `SCRATCH`. `name` is for messages."""
        _check_sqlite()
        self.name = name
        self.path: Path | None = None
        """None if the database is private."""
        self.inherited = False
        """Whether it was in use when this process was forked, and so cannot be used here."""
        self.turn = threading.RLock()
        """Held by the thread that is writing or, if the database is private, reading."""
        self._place = place
        self._closed = False
        self._current = _ThreadTransaction()
        self._lock: WriterLock | None = None
        self._writer: Database | None = None
        self._idle_readers: list[_ReadConnection] = []
        self._connections: list[Database] = []
        """All that are open, whether idle or in use."""

        if isinstance(place, Path):
            self.path = place
            self.inherited = place in _INHERITED
            self._lock = WriterLock(place)
        self._finalizer = weakref.finalize(self, _close_all, self._connections, self._lock)
        if not self.path:
            self._writer = self._connect(str(place))
            self._writer.conn.executescript(_FOR_WRITING)
        _LIVE.add(self)

    @property
    def in_transaction(self) -> bool:
        """Whether this thread is reading or writing."""
        return self._current.db is not None

    @property
    def is_writing(self) -> bool:
        """Whether this thread is writing."""
        return self._current.db is not None and self._current.writing

    def reading(self) -> AbstractContextManager[Database]:
        """One consistent state of the database. It joins any transaction that this thread is in."""
        db = self._current.db
        if db is not None:
            return nullcontext(db)
        if self.path:
            return self._reading_file(self.path)
        return self._reading_private()

    @contextmanager
    def _reading_private(self) -> Iterator[Database]:
        with self, self.turn:
            assert self._writer
            try:
                with _Transaction(self._current, self._writer, writing=False):
                    yield self._writer
            finally:
                self._current.db = None
                self._writer.conn.rollback()

    @contextmanager
    def _reading_file(self, path: Path) -> Iterator[Database]:
        with self:
            reader = self._take_reader(path)
            db, stamp = reader
            try:
                with _Transaction(self._current, db, writing=False):
                    yield db
            except BaseException:
                self._disconnect(db)  # A traceback can keep a half-read cursor alive, and with it this old state.
                raise
            finally:
                self._current.db = None
            self._idle_readers.append(reader)
            if self._closed:
                self._close_idle()
            if stamp and stamp_of(path) != stamp:
                raise LogError(f"{self.name} was written to while it was being read. Ask again.", code="log_busy")

    def _take_reader(self, path: Path) -> _ReadConnection:
        """An idle connection that is still of use, or else a new one."""
        with suppress(IndexError):  # Asking first would not do: another thread may take the last one in between.
            while True:
                reader = self._idle_readers.pop()
                if not reader.stamp or reader.stamp == stamp_if_immutable(path):
                    return reader
                self._disconnect(reader.db)
        stamp = stamp_if_immutable(path)
        access = "immutable=1" if stamp else "mode=rw"
        db = self._connect(f"{path.as_uri()}?{access}")
        return _ReadConnection(db, stamp)

    def writing(self) -> AbstractContextManager[Database]:
        """A transaction that is all or nothing, and durable once left. It joins a write that this thread is in."""
        db = self._current.db
        if db is not None and self._current.writing:
            return nullcontext(db)
        return self._writing()

    @contextmanager
    def _writing(self) -> Iterator[Database]:
        with self.alone() as db, self.transaction(db):
            yield db

    def transaction(self, db: Database) -> AbstractContextManager[None]:
        """A write transaction on the connection that `alone` gives."""
        return _Transaction(self._current, db, writing=True)

    @contextmanager
    def alone(self, patience: float | None = None) -> Iterator[Database]:
        """The writer's connection, once no other thread or process is writing. No transaction is begun on it.

        Whatever is left uncommitted is rolled back. Raises `LogError` if this thread is already in a transaction,
        or has waited for `patience` seconds. By default it waits as long as any writer does.
        """
        if self.in_transaction:
            raise LogError(f"{self.name}: this thread is still in the middle of using it. Let that finish first.")
        turn = self.turn if patience is None else self._turn_within(patience)
        asked = time.monotonic()
        with self, turn:
            self._check_usable()  # It may have been closed during the wait for the turn.
            try:
                self._wait_for_other_processes(PATIENCE_SECONDS if patience is None else patience)
                note_wait(self.name, since=asked)
                if not self._writer:
                    self._writer = self._connect_writer()
                yield self._writer
            finally:  # An interrupt can fall between any two lines, so this relies on none of them.
                self._current.db = None
                if self._writer:
                    self._writer.conn.rollback()
                if self._lock:
                    self._lock.release()

    @contextmanager
    def _turn_within(self, patience: float) -> Iterator[None]:
        if not self.turn.acquire(timeout=patience):
            raise LogError(f"{self.name}: another thread is using it. Let that finish.", code="log_busy")
        try:
            yield
        finally:
            self.turn.release()

    def _wait_for_other_processes(self, patience: float) -> None:
        try:
            if self._lock:
                self._lock.acquire(patience)
        except OSError as error:
            raise cannot_lock(self.name, error) from error

    def _connect_writer(self) -> Database:
        assert self.path  # A private database is connected from the start.
        db = self._connect(f"{self.path.as_uri()}?mode=rw")
        db.executescript(_FOR_DURABILITY + _WAITING_BRIEFLY + _FOR_WRITING)
        return db

    def _connect(self, uri: str) -> Database:
        connection = sqlite3.connect(
            uri,
            uri=True,
            timeout=PATIENCE_SECONDS,
            cached_statements=256,
            isolation_level=None,
            check_same_thread=False,
        )
        db = Database(connection, execute_plugins=False)
        self._connections.append(db)
        return db

    def _disconnect(self, db: Database) -> None:
        self._connections.remove(db)
        db.close()

    def _check_usable(self) -> None:
        if self._closed:
            raise LogError(f"{self.name}: the log is closed. Connect again.", code="log_closed")
        if self.inherited:
            raise LogError(
                f"{self.name} was in use when this process was forked, and SQLite cannot carry that across. "
                "Fork while no thread is using it, or start processes with spawn."
            )

    def __enter__(self) -> None:
        """Inside `with`, SQLite's errors become `LogError`. Nothing is opened or closed."""
        self._check_usable()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # SQLite's message can quote a damaged schema, and then cannot be decoded.
        if isinstance(error, sqlite3.DatabaseError | UnicodeDecodeError) and not raised_by_caller(error):
            raise_as_log_error(self.name, error)

    def close(self) -> None:
        """Wait for any writer, and refuse all further use. Threads that are reading may finish."""
        if self.inherited:
            return
        with self.turn:
            self._closed = True
            if self.path:
                self._close_idle()
            else:
                _close_all(self._connections, lock=None)

    def _close_idle(self) -> None:
        """Close a file's connections, except those in use. They open again when they are needed."""
        if not self._lock or self.in_transaction:
            return
        if not self.turn.acquire(blocking=False):
            return
        try:
            with self._lock.closing(), suppress(IndexError):
                if writer := self._writer:
                    self._writer = None
                    self._disconnect(writer)
                while True:
                    reader = self._idle_readers.pop()
                    self._disconnect(reader.db)
        finally:
            self.turn.release()

    def _is_busy(self) -> bool:
        """Whether this thread is in a transaction, or another has the turn."""
        if self.in_transaction:
            return True
        if not self.turn.acquire(blocking=False):
            return True
        self.turn.release()
        return False

    def _after_fork(self) -> None:
        """In the child, set aside the parent's connections. Only an idle one to a database in memory is safe to use."""
        safe_to_use = not self._is_busy() and self._place == MEMORY
        if self._connections and not safe_to_use:
            _INHERITED.setdefault(self._place, []).extend(self._connections)
            self._finalizer.detach()
            self._current = _ThreadTransaction()
            self.inherited = True
        if self._lock:
            self._lock.forget()


class _Transaction:
    """Commits if all goes well. Otherwise whoever lent the connection rolls back."""

    def __init__(self, current: _ThreadTransaction, db: Database, writing: bool) -> None:
        self._current = current
        self._db = db
        self._writing = writing

    def __enter__(self) -> None:
        self._current.db = self._db
        self._current.writing = self._writing
        if self._writing:
            _begin_writing(self._db.conn)
        else:
            self._db.conn.execute("BEGIN")

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self._db.conn.execute("COMMIT")


def _check_sqlite() -> None:
    """Refuse a SQLite on which a query would fail as though the log were damaged."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE or not _has_json():
        oldest = ".".join(map(str, OLDEST_SQLITE))
        raise LogError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and Trisect needs {oldest} or later with its JSON "
            "functions. Use a Python that has a newer one, such as that of python.org, uv or conda."
        )


@cache
def _has_json() -> bool:
    with closing(sqlite3.connect(MEMORY)) as connection:
        try:
            connection.execute("SELECT * FROM json_each('[]')")
        except sqlite3.OperationalError:
            return False
    return True


def _begin_writing(connection: sqlite3.Connection) -> None:
    """Wait for any other program that is writing. A deferred transaction that reads first would fail at once."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if not is_busy(error) or time.monotonic() >= deadline:
                raise
        else:
            return


def insert(connection: sqlite3.Connection, statement: str, row: str, cells: Sequence[object]) -> None:
    """Insert rows, many to a statement, which takes half the time of one statement each.

    `statement` is the SQL before VALUES, and `row` the placeholders of one row, such as "(?, ?)". `cells` holds
    the cells of all the rows in one flat list.
    """
    if not cells:
        return
    cells_per_row = row.count("?")
    done = 0
    for rows in (_ROWS_AT_ONCE, 1):
        width = rows * cells_per_row
        starts = range(done, len(cells) - width + 1, width)
        if starts:
            placeholders = ", ".join([row] * rows)
            batches = [cells[start : start + width] for start in starts]
            connection.executemany(f"{statement} VALUES {placeholders}", batches)
            done = starts[-1] + width


def _close_all(connections: list[Database], lock: WriterLock | None) -> None:
    with ExitStack() as stack:
        if lock and connections:
            stack.enter_context(lock.closing())
        while connections:
            connections.pop().close()


def _before_fork() -> None:
    """Close every idle connection to a file, so that parent and child can each open their own."""
    for database in list(_LIVE):
        if database._connections and not database.inherited:
            database._close_idle()


def _in_child() -> None:
    for database in list(_LIVE):
        database._after_fork()
    # One inherited connection bars its file to every database object, not only to the one that opened it.
    for database in list(_LIVE):
        if database.path in _INHERITED:
            database.inherited = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
