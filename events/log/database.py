"""A SQLite database that threads and processes can share: its connections and transactions."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sqlite_utils import Database

from trisect.events.errors import LogError
from trisect.events.log.lock import WriterLock

PATIENCE_SECONDS = 600.0


class SharedDatabase:
    """Transactions nest, and a thread that is writing reads what it has written.

    A file has one connection for writing and one for reading, so a long write stalls no reader.
    Without a path the database is private to this object, and one connection does both.
    """

    def __init__(self, path: Path | None, name: str) -> None:
        self.name = name
        self.path = path
        self._closed = False
        self._current = threading.local()
        self._write_turn = threading.RLock()
        self._read_turn = threading.RLock() if path else self._write_turn
        self._lock = WriterLock(path) if path else None
        self._open: list[Database] = []
        weakref.finalize(self, _close_all, self._open)
        self._still = self._stillness()
        with self._explained():
            self._reader = self._connect()
        self._writer = None if path else self._reader

    def _stillness(self) -> tuple[int, int] | None:
        """For a log that nobody has open and this user cannot write: its size and the time it last changed.

        SQLite cannot make its side files then, so the file is read as it lies, for as long as this stays the same.
        """
        if not self.path or (os.access(self.path.parent, os.W_OK) and os.access(self.path, os.W_OK)):
            return None
        return None if os.path.exists(f"{self.path}-wal") else self._stamp()

    def _stamp(self) -> tuple[int, int] | None:
        with suppress(OSError):
            status = os.stat(self.path or "")
            return status.st_size, status.st_mtime_ns
        return None

    def _connect(self) -> Database:
        uri = f"{self.path.as_uri()}?{'immutable=1' if self._still else 'mode=rw'}" if self.path else ":memory:"
        connection = sqlite3.connect(
            uri, uri=True, timeout=PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.text_factory = lambda data: data.decode(errors="surrogateescape")
        self._open.append(db := Database(connection, execute_plugins=False))
        return db

    def _connect_writer(self) -> Database:
        db = self._connect()
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            "PRAGMA cache_size = -64000; PRAGMA temp_store = MEMORY;"
            "PRAGMA wal_autocheckpoint = 16000; PRAGMA journal_size_limit = 100000000"
        )
        return db

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """One consistent state of the database."""
        if db := getattr(self._current, "db", None):
            yield db
            return
        with self._read_turn, self._explained():
            if self._still and (now := self._stillness()) != self._still:
                self._open.remove(self._reader)
                self._reader.close()
                self._still = now
                self._reader = self._connect()
            with self._transaction(self._reader, writing=False):
                yield self._reader
            if self._still and self._stamp() != self._still:
                raise LogError(f"{self.name} was written to while it was being read. Ask again.")

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """All or nothing, and durable once left."""
        if db := getattr(self._current, "db", None):
            if not self._current.writing:
                raise LogError(f"{self.name}: this thread is still reading from it. Finish with those rows first.")
            yield db
            return
        with self._write_turn, self._explained(), ExitStack() as stack:
            try:
                if self._lock:
                    stack.enter_context(self._lock.held(PATIENCE_SECONDS))
            except OSError as error:
                raise LogError(f"{self.name}: {error.strerror or error}. {_UNCHANGED}") from error
            self._writer = self._writer or self._connect_writer()
            with self._transaction(self._writer, writing=True):
                yield self._writer

    @contextmanager
    def _transaction(self, db: Database, writing: bool) -> Iterator[None]:
        try:
            self._current.db, self._current.writing = db, writing
            # A deferred transaction that reads first fails at once if another program writes meanwhile.
            db.conn.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield
            db.conn.commit()
        finally:
            self._current.db = None
            db.conn.rollback()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        if self._closed:
            raise LogError(f"{self.name}: the log is closed. Connect again.")
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise not_a_log(self.name) from None
            damaged = code == sqlite3.SQLITE_CORRUPT
            remedy = "Restore the log from a copy." if damaged else _UNCHANGED
            raise LogError(f"{self.name}: {error}. {remedy}") from error

    def close(self) -> None:
        with self._write_turn, self._read_turn, ExitStack() as stack:
            if self._lock and not self._closed:
                stack.enter_context(self._lock.closing())
            self._closed = True
            _close_all(self._open)


def _close_all(connections: list[Database]) -> None:
    while connections:
        connections.pop().close()


_UNCHANGED = "The log is as it was. Check the file's permissions, its disk and other writers, and try again."


def not_a_log(name: str) -> LogError:
    return LogError(f"{name} is not a Trisect log. Name a file made by trisect import or trisect replay --log.")
