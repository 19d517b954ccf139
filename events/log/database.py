"""A SQLite database that threads and processes can share: its connections and transactions."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from sqlite_utils import Database

from trisect.events.errors import LogError
from trisect.events.log.lock import WriterLock
from trisect.events.log.protocol import PATIENCE_SECONDS

MEMORY = ":memory:"
SCRATCH = ""
"""SQLite's name for a private database that spills into a nameless temporary file."""

_FOR_WRITING = "PRAGMA cache_size = -48000; PRAGMA temp_store = MEMORY"
_ROWS_AT_ONCE = 20
_LIVE: "weakref.WeakSet[SharedDatabase]" = weakref.WeakSet()
_INHERITED: dict[Path | str, list[Database]] = {}
"""Connections that came through a fork. SQLite allows neither using nor closing them, nor opening their file again."""


class SharedDatabase:
    """Transactions nest, and a thread that is writing reads what it has written.

    A file has one connection for writing and one for each thread that is reading, so nobody stalls a reader.
    `MEMORY` and `SCRATCH` are private to this object, and have one connection for both.
    """

    def __init__(self, place: Path | str, name: str) -> None:
        self.name = name
        self.path = place if isinstance(place, Path) else None
        self.inherited = place in _INHERITED and bool(self.path)
        self._place = place
        self._closed = False
        self._current = threading.local()
        self.turn = threading.RLock()
        """Held by the thread that is writing or, if the database is private, reading."""
        self._lock = WriterLock(self.path) if self.path else None
        self._open: list[Database] = []
        self._idle: list[tuple[Database, tuple[int, int] | None]] = []
        self._finalizer = weakref.finalize(self, _close_all, self._open, self._lock)
        self._writer = None if self.path else self._connect()
        _LIVE.add(self)

    @property
    def in_transaction(self) -> bool:
        """Whether this thread is."""
        return getattr(self._current, "db", None) is not None

    @property
    def is_writing(self) -> bool:
        """Whether this thread is."""
        return self.in_transaction and self._current.writing

    def _stillness(self) -> tuple[int, int] | None:
        """For a log that nobody has open and this user cannot write: its size and the time it last changed.

        SQLite cannot make its side files then, so the file is read as it lies, for as long as this stays the same.
        """
        if not self.path or (os.access(self.path.parent, os.W_OK) and os.access(self.path, os.W_OK)):
            return None
        return None if os.path.exists(f"{self.path}-wal") else self._stamp()

    def _stamp(self) -> tuple[int, int] | None:
        with suppress(OSError):
            status = os.stat(self._place)
            return status.st_size, status.st_mtime_ns
        return None

    def _connect(self, still: bool = False) -> Database:
        uri = f"{self.path.as_uri()}?{'immutable=1' if still else 'mode=rw'}" if self.path else self._place
        connection = sqlite3.connect(
            uri,
            uri=True,
            timeout=PATIENCE_SECONDS,
            cached_statements=256,
            isolation_level=None,
            check_same_thread=False,
        )
        self._open.append(db := Database(connection, execute_plugins=False))
        if not self.path:
            connection.executescript(_FOR_WRITING)
        return db

    def _connect_writer(self) -> Database:
        db = self._connect()
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            "PRAGMA wal_autocheckpoint = 16000; PRAGMA journal_size_limit = 100000000;" + _FOR_WRITING
        )
        return db

    def _reader(self) -> tuple[Database, tuple[int, int] | None]:
        """A connection, and the stillness that it relies on."""
        with suppress(IndexError):
            while True:
                db, still = self._idle.pop()
                if not still or still == self._stillness():
                    return db, still
                self._drop(db)
        still = self._stillness()
        return self._connect(bool(still)), still

    def _drop(self, db: Database) -> None:
        self._open.remove(db)
        db.close()

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """One consistent state of the database."""
        if db := getattr(self._current, "db", None):
            yield db
        elif not self.path:
            with self, self.turn:
                assert self._writer
                try:
                    with _Transaction(self._current, self._writer, writing=False):
                        yield self._writer
                finally:
                    self._current.db = None
                    self._writer.conn.rollback()
        else:
            with self:
                db, still = reader = self._reader()
                try:
                    with _Transaction(self._current, db, writing=False):
                        yield db
                except BaseException:
                    self._drop(db)  # A traceback can keep a half-read cursor alive, and with it this old state.
                    raise
                finally:
                    self._current.db = None
                self._idle.append(reader)
                if self._closed:
                    self._rest()
                if still and self._stamp() != still:
                    raise LogError(f"{self.name} was written to while it was being read. Ask again.")

    def writing(self) -> AbstractContextManager[Database]:
        """All or nothing, and durable once left."""
        return nullcontext(self._current.db) if self.is_writing else self._writing()

    @contextmanager
    def _writing(self) -> Iterator[Database]:
        with self.alone() as db, self.transaction(db):
            yield db

    def transaction(self, db: Database) -> AbstractContextManager[None]:
        """On the connection that `alone` gives."""
        return _Transaction(self._current, db, writing=True)

    @contextmanager
    def alone(self) -> Iterator[Database]:
        """The writer's connection and the writer's turn. It never joins a transaction that is under way."""
        if self.in_transaction:
            raise LogError(f"{self.name}: this thread is still in the middle of using it. Let that finish first.")
        with self, self.turn:
            self._check_usable()
            try:
                self._wait_for_others()
                self._writer = db = self._writer or self._connect_writer()
                yield db
            finally:  # An interrupt can fall between any two lines, so this relies on none of them.
                self._current.db = None
                if self._writer:
                    self._writer.conn.rollback()
                if self._lock:
                    self._lock.release()

    def _wait_for_others(self) -> None:
        try:
            if self._lock:
                self._lock.acquire(PATIENCE_SECONDS)
        except OSError as error:
            raise LogError(f"{self.name}: {error.strerror or error}. {_UNCHANGED}") from error

    def _check_usable(self) -> None:
        if self._closed:
            raise LogError(f"{self.name}: the log is closed. Connect again.")
        if self.inherited:
            raise LogError(
                f"{self.name} was in use when this process was forked, and SQLite cannot carry that across. "
                "Fork while no thread is using it, or start processes with spawn."
            )

    def __enter__(self) -> None:
        """Inside `with`, SQLite's errors become Trisect's."""
        self._check_usable()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, sqlite3.DatabaseError | UnicodeDecodeError):  # A message can quote a damaged schema.
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise not_a_log(self.name) from None
            damaged = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)
            remedy = "Run trisect verify. Restore the log from a copy if its events are damaged."
            raise LogError(f"{self.name}: {error}. {remedy if damaged else _UNCHANGED}") from error

    def _rest(self) -> None:
        """Close a file's connections, but for those in use. They open again when they are needed."""
        if not self._lock or self.in_transaction or not self.turn.acquire(blocking=False):
            return
        try:
            with self._lock.closing(), suppress(IndexError):
                if writer := self._writer:
                    self._writer = None
                    self._drop(writer)
                while True:
                    self._drop(self._idle.pop()[0])
        finally:
            self.turn.release()

    def _after_fork(self) -> None:
        busy = self.in_transaction or not self.turn.acquire(blocking=False)
        if not busy:
            self.turn.release()
        if self._open and (busy or self._place != MEMORY):
            _INHERITED.setdefault(self._place, []).extend(self._open)
            self._finalizer.detach()
            self._current = threading.local()
            self.inherited = True
        if self._lock:
            self._lock.forget()

    def close(self) -> None:
        """Threads that are reading may finish."""
        if not self.inherited:
            with self.turn:
                self._closed = True
                self._rest() if self.path else _close_all(self._open, None)


class _Transaction:
    """Commits if all goes well. Whoever lent the connection rolls back otherwise."""

    def __init__(self, current: threading.local, db: Database, writing: bool) -> None:
        self._current, self._db, self._writing = current, db, writing

    def __enter__(self) -> None:
        self._current.db, self._current.writing = self._db, self._writing
        # A deferred transaction that reads first fails at once if another program writes meanwhile.
        self._db.conn.execute("BEGIN IMMEDIATE" if self._writing else "BEGIN")

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self._db.conn.execute("COMMIT")


def insert(connection: sqlite3.Connection, statement: str, row: str, cells: Sequence[object]) -> None:
    """Rows from a flat list of their cells, many to a statement: that takes half the time of one each."""
    if not cells:
        return
    width = row.count("?")
    whole = len(cells) - len(cells) % (size := _ROWS_AT_ONCE * width)
    if whole:
        many = f"{statement} VALUES {', '.join([row] * _ROWS_AT_ONCE)}"
        connection.executemany(many, (cells[start : start + size] for start in range(0, whole, size)))
    if rest := (len(cells) - whole) // width:
        connection.execute(f"{statement} VALUES {', '.join([row] * rest)}", cells[whole:])


def _close_all(connections: list[Database], lock: WriterLock | None) -> None:
    with ExitStack() as stack:
        if lock and connections:
            stack.enter_context(lock.closing())
        while connections:
            connections.pop().close()


def _before_fork() -> None:
    for database in list(_LIVE):
        if database._open and not database.inherited:
            database._rest()


def _in_child() -> None:
    for database in list(_LIVE):
        database._after_fork()
    for database in list(_LIVE):
        database.inherited |= database.path in _INHERITED


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)

_UNCHANGED = "The log is as it was. Check the file's permissions, its disk and other writers, and try again."


def not_a_log(name: str) -> LogError:
    return LogError(f"{name} is not a Trisect log. Name a file made by trisect import or trisect replay --log.")
