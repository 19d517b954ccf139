"""A SQLite database that threads and processes can share: its connections and transactions."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
        with self._explained():
            self._reader = self._connect()
        self._writer = None if path else self._reader
        weakref.finalize(self, self._reader.close)

    def _connect(self) -> Database:
        uri = ":memory:"
        if self.path:
            # Where SQLite cannot make its side files, a log that nobody has open is read as it lies.
            writable = os.access(self.path.parent, os.W_OK) and os.access(self.path, os.W_OK)
            still = not writable and not Path(f"{self.path}-wal").exists()
            uri = f"{self.path.as_uri()}?{'immutable=1' if still else 'mode=rw'}"
        connection = sqlite3.connect(
            uri, uri=True, timeout=PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.text_factory = lambda data: data.decode(errors="surrogateescape")
        return Database(connection, execute_plugins=False)

    def _connect_writer(self) -> Database:
        db = self._connect()
        try:
            db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                "PRAGMA cache_size = -64000; PRAGMA temp_store = MEMORY;"
                "PRAGMA wal_autocheckpoint = 16000; PRAGMA journal_size_limit = 100000000"
            )
        except BaseException:
            db.close()
            raise
        return db

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """One consistent state of the database."""
        if db := getattr(self._current, "db", None):
            yield db
            return
        with self._read_turn, self._explained(), self._transaction(self._reader, "BEGIN"):
            yield self._reader

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """All or nothing, and durable once left. Never begin this inside `reading`."""
        if db := getattr(self._current, "db", None):
            yield db
            return
        with self._write_turn, self._explained(), ExitStack() as stack:
            try:
                if self._lock:
                    stack.enter_context(self._lock.held(PATIENCE_SECONDS))
            except OSError as error:
                raise LogError(f"{self.name}: {error.strerror or error}. {_UNCHANGED}") from error
            self._writer = self._writer or self._connect_writer()
            # A deferred transaction that reads first fails at once if another program writes meanwhile.
            with self._transaction(self._writer, "BEGIN IMMEDIATE"):
                yield self._writer

    @contextmanager
    def _transaction(self, db: Database, begin: str) -> Iterator[None]:
        try:
            self._current.db = db
            db.conn.execute(begin)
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
            for db in filter(None, (self._reader, self._writer)):
                stack.callback(db.close)


_UNCHANGED = "The log is as it was. Check the file's permissions, its disk and other writers, and try again."


def not_a_log(name: str) -> LogError:
    return LogError(f"{name} is not a Trisect log. Name a file made by trisect import or trisect replay --log.")
