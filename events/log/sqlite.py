"""The log in a SQLite file."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any

from trisect.events.diagnostics import logger
from trisect.events.errors import LogError, suggestion
from trisect.events.log.chain import GENESIS
from trisect.events.log.database import NULL, SCRATCH, SharedDatabase, insert
from trisect.events.log.failures import is_busy, not_a_log, os_reason
from trisect.events.log.protocol import SCRUB_REST_SECONDS, Record, rewrite_failed_lately
from trisect.events.model import FORMAT, FORMAT_OF_NEW_LOGS

APPLICATION_ID = int.from_bytes(b"Tri3")
"""Marks a SQLite file as a log."""
CACHE_ID = int.from_bytes(b"Tri=")
"""Marks a SQLite file as one machine's copy of a log that is on a server."""

_PAGE = 2_000
_POLL_SECONDS = 0.02
_INSERT = "INSERT INTO events"
_ROW = "(?, ?, ?, ?, ?, ?, ?, ?)"
_SCRUB_PAUSE_SECONDS = 0.2

_NO_DELETING = """CREATE TRIGGER events_are_not_deleted BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"""
# The only update allowed is a redaction, which replaces a salt with a longer digest.
_SCHEMA = (
    """CREATE TABLE events (
    position INTEGER PRIMARY KEY,
    recorded INTEGER NOT NULL,
    at INTEGER,
    cause INTEGER,
    type TEXT NOT NULL,
    body TEXT NOT NULL,
    salt BLOB NOT NULL,
    hash BLOB NOT NULL
)""",
    """CREATE TRIGGER events_are_gapless BEFORE INSERT ON events
WHEN NEW.position IS NOT 1 + coalesce((SELECT max(position) FROM events), 0)
BEGIN SELECT RAISE(ABORT, 'the log is append-only, and has no gaps'); END""",
    """CREATE TRIGGER events_are_not_updated BEFORE UPDATE ON events
WHEN length(NEW.salt) <= length(OLD.salt) OR (NEW.position, NEW.recorded, NEW.at, NEW.cause, NEW.type, NEW.hash)
    IS NOT (OLD.position, OLD.recorded, OLD.at, OLD.cause, OLD.type, OLD.hash)
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END""",
    _NO_DELETING,
)


class SqliteLog:
    """A `Log` in SQLite; that protocol describes the methods they share.

    The projections lie in the same `database`, and so share its transactions.
    """

    def __init__(self, database: SharedDatabase) -> None:
        self.database = database
        self.name = database.name

    def reading(self) -> AbstractContextManager[object]:
        return self.database.reading()

    def writing(self) -> AbstractContextManager[object]:
        return self.database.writing()

    def append(self, records: Iterable[Record]) -> None:
        with self.database.writing() as db:
            cells: list[object] = []
            for position, recorded, at, cause, kind, body, salt, link in records:
                # The driver binds a bytearray several times as fast as bytes.
                cells += (position, recorded, at, cause or NULL, kind, body, bytearray(salt), bytearray(link))
                if position % _PAGE == 0:
                    insert(db.conn, _INSERT, _ROW, cells)
                    cells.clear()
            insert(db.conn, _INSERT, _ROW, cells)

    def redact(self, records: Sequence[Record]) -> None:
        with self.database.writing() as db:
            changes = [(record.body, record.salt, record.position) for record in records]
            db.conn.executemany("UPDATE events SET body = ?, salt = ? WHERE position = ?", changes)
            _owe_scrub(db.conn)

    def owes_scrub(self) -> bool:
        with self.database.reading() as db:
            return _owes_scrub(db.conn)

    def scrub(self, patience: float) -> None:
        """Rewrite the whole file and empty its WAL, if an erasure has left that to do.

        Nothing less will do: even with secure_delete, pages that were split keep stale copies of rows.
        """
        deadline = time.monotonic() + patience
        while self.owes_scrub():
            with self.database.reading() as db:
                if not patience and _failed_lately(db.conn):
                    raise rewrite_failed_lately(self.name)
            with self.database.alone(patience) as db:
                if _try_to_scrub(db.conn):
                    logger.info("%s: scrubbed the file of what was erased", self.name)
                    return
            if time.monotonic() >= deadline:
                raise LogError(f"{self.name}: a reader still has an old state of it open. Let that finish.")
            time.sleep(_SCRUB_PAUSE_SECONDS)

    def head(self) -> tuple[int, bytes]:
        query = "SELECT position, hash FROM events ORDER BY position DESC LIMIT 1"
        with self.database.reading() as db:
            last: tuple[int, bytes] | None = db.conn.execute(query).fetchone()
        if last is None:
            return 0, GENESIS
        return last

    def read(self, after: int = 0, until: int | None = None) -> Iterator[Record]:
        if until is None:
            until, _ = self.head()
        while after < until:
            with self.database.reading() as db:
                page = _read_page(db.conn, after, until)
            if not page:
                return
            yield from map(tuple.__new__, repeat(Record), page)  # `Record._make` would add a call into Python.
            after = Record._make(page[-1]).position

    def rows(self, positions: Sequence[int]) -> list[Record]:
        query = "SELECT * FROM events WHERE position IN (SELECT value FROM json_each(?)) ORDER BY position"
        with self.database.reading() as db:
            rows = db.execute(query, (json.dumps(positions),))
            return list(map(Record._make, rows))

    def wait(self, after: int, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while True:
            position, _ = self.head()
            seconds_left = deadline - time.monotonic()
            keep_waiting = position <= after and seconds_left > 0
            if not keep_waiting:
                break
            time.sleep(min(seconds_left, _POLL_SECONDS))

    @cached_property
    def first_format(self) -> int:
        """The format that the log began in."""
        (first,) = self.rows([1])
        version: int = json.loads(first.body).get("format", 1)
        return version

    def need_format(self, version: int) -> None:
        """Mark the file as holding an event of this format, so that an older release refuses it in plain words."""
        with self.database.writing() as db:
            (marked,) = db.execute("PRAGMA user_version").fetchone()
            if marked < version:
                db.execute(f"PRAGMA user_version = {version}")

    def start_empty(self) -> None:
        """Make an empty table of events: for a new log, or for a copy that no longer matches its source."""
        with self.database.writing() as db:
            if db.table("events").exists():
                _owe_scrub(db.conn)  # The events that are dropped may include some that the source has erased.
            db.execute("DROP TABLE IF EXISTS events")
            for statement in _SCHEMA:
                db.execute(statement)

    def duplicate(self) -> "SqliteLog":
        """A private copy, projections included, of the state that this thread is reading."""
        copy = SharedDatabase(SCRATCH, self.name)
        with self.database.reading() as db, copy.alone() as into:
            db.conn.backup(into.conn)
        return SqliteLog(copy)

    def cut_back(self, position: int) -> None:
        """Drop the events after a position. This is only for a private copy."""
        assert self.database.path is None
        with self.database.writing() as db:
            db.execute("DROP TRIGGER IF EXISTS events_are_not_deleted")
            db.conn.execute("DELETE FROM events WHERE position > ?", (position,))
            db.execute(_NO_DELETING)

    def file_damage(self) -> str | None:
        """The first fault that SQLite finds in the structure of the file, on one line; None if there is none."""
        with self.database.reading() as db:
            (report,) = db.execute("PRAGMA integrity_check(1)").fetchone()
        if report == "ok":
            return None
        return " ".join(report.split())

    def close(self) -> None:
        self.database.close()


def _owe_scrub(connection: sqlite3.Connection) -> None:
    """While the table `unscrubbed` exists, a scrub is owed. Being in the file, it outlasts a crash.

    It notes when a rewrite fails, and that one has succeeded, so that a reader who holds up the WAL costs no second.
    """
    connection.execute("CREATE TABLE IF NOT EXISTS unscrubbed (note)")
    connection.execute("DELETE FROM unscrubbed")


def _owes_scrub(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'unscrubbed'").fetchall())


def _failed_lately(connection: sqlite3.Connection) -> bool:
    if not _owes_scrub(connection):
        return False
    query = "SELECT 1 FROM unscrubbed WHERE typeof(note) = 'real' AND abs(note - ?) < ?"
    return bool(connection.execute(query, (time.time(), SCRUB_REST_SECONDS)).fetchall())


def _try_to_scrub(connection: sqlite3.Connection) -> bool:
    """Take a scrub as far as readers allow, on the writer's connection. Returns whether it is done."""
    if not _owes_scrub(connection):  # Another process was quicker.
        return True
    if not connection.execute("SELECT 1 FROM unscrubbed WHERE note = 'rewritten'").fetchall():
        if not _empty_wal(connection):  # Behind that reader, each erasure would add a whole copy to the WAL.
            return False
        try:
            _rewrite(connection)
        except sqlite3.OperationalError as error:
            if not is_busy(error):
                with suppress(sqlite3.OperationalError):  # There may be no room even for this.
                    connection.execute("INSERT INTO unscrubbed VALUES (?)", (time.time(),))
            raise
        connection.execute("DELETE FROM unscrubbed")
        connection.execute("INSERT INTO unscrubbed VALUES ('rewritten')")
    if not _empty_wal(connection):
        return False
    connection.execute("DROP TABLE unscrubbed")
    return True


def _empty_wal(connection: sqlite3.Connection) -> bool:
    """Returns False if a reader is in the way."""
    [(blocked, _, _)] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    return not blocked


def _rewrite(connection: sqlite3.Connection) -> None:
    """Run VACUUM, in a thread of its own: inside SQLite, this one would not notice Ctrl-C."""
    connection.execute("PRAGMA temp_store = FILE")
    try:
        with ThreadPoolExecutor(1) as worker:
            try:
                worker.submit(connection.executescript, "VACUUM").result()
            finally:
                connection.interrupt()  # It does nothing once VACUUM has ended.
    finally:
        connection.execute("PRAGMA temp_store = MEMORY")


def _read_page(connection: sqlite3.Connection, after: int, until: int) -> list[Any]:
    query = f"SELECT * FROM events WHERE position > ? AND position <= ? ORDER BY position LIMIT {_PAGE}"
    with suppress(sqlite3.OperationalError):
        return connection.execute(query, (after, until)).fetchall()
    # The driver refuses text that is not UTF-8. Such text must reach the chain, which names the event that holds it.
    try:
        connection.text_factory = lambda data: data.decode(errors="surrogateescape")
        return connection.execute(query, (after, until)).fetchall()
    finally:
        connection.text_factory = str


def new_log(place: Path | str, name: str, application: int = APPLICATION_ID) -> SqliteLog:
    """A log with no events, in an empty file, `MEMORY` or `SCRATCH`. `name` is what messages call it."""
    log = SqliteLog(SharedDatabase(place, name))
    with log.database.writing() as db:
        db.execute(f"PRAGMA application_id = {application}")
        db.execute(f"PRAGMA user_version = {FORMAT_OF_NEW_LOGS}")
        log.start_empty()
    return log


def open_log(location: str | os.PathLike[str], application: int = APPLICATION_ID) -> SqliteLog:
    """An existing log or, with `CACHE_ID`, an existing cache. Any other file raises `LogError`, and is untouched."""
    name = os.fspath(location)
    path = Path(location)
    if not os.path.exists(path):
        raise _no_such_log(name, path)
    if not path.is_file():
        raise not_a_log(name)
    database = SharedDatabase(path.resolve(), name)
    try:
        _check_file(database, application)
    except BaseException:
        database.close()
        raise
    return SqliteLog(database)


def drop_log(location: str | os.PathLike[str], application: int = APPLICATION_ID) -> None:
    """Delete a log or, with `CACHE_ID`, a cache. Any other file raises `LogError`, as does one that is open."""
    name = os.fspath(location)
    open_log(location, application).close()
    path = Path(location).resolve()
    # The last connection to close removes the WAL. Any other would go on writing to a file that is gone.
    if Path(f"{path}-wal").exists():
        raise LogError(f"{name} is still open, here or in another process. Close it there first.", code="log_busy")
    try:
        for suffix in ("", "-shm", "-lock"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        if os.path.islink(location):
            os.unlink(location)
    except OSError as error:
        raise LogError(f"{name} cannot be deleted: {os_reason(error)}. Check its folder's permissions.") from None


def _no_such_log(name: str, path: Path) -> LogError:
    neighbours = (file.name for file in path.parent.glob("*") if file.suffix == path.suffix)
    remedy = suggestion(path.name, neighbours)
    if not remedy:
        remedy = "Create one with trisect import."
    return LogError(f"{name}: there is no such log. {remedy}", code="no_log")


def _check_file(database: SharedDatabase, expected_application: int) -> None:
    """Refuse a file that is not of the expected kind, or whose format is newer than this release."""
    name = database.name
    with database.reading() as db:
        application, version = db.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
        if application != expected_application:
            if expected_application == CACHE_ID:
                raise LogError(
                    f"{name} is not a cache that Trisect made. Give cache= a new file's name.", code="not_a_log"
                )
            raise not_a_log(name)
        _check_version(name, version)

        columns = tuple(column for (column,) in db.execute("SELECT name FROM pragma_table_info('events')"))
        if columns != Record._fields:
            raise not_a_log(name)

        for (body,) in db.execute("SELECT CAST(body AS BLOB) FROM events WHERE position = 1").fetchall():
            check_format(name, body)


def check_format(name: str, first_body: str | bytes) -> None:
    """Raise `LogError` if a log's first event states a newer format. Damage is left for the chain to show."""
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        version = json.loads(first_body)["format"]
        _check_version(name, version)


def _check_version(name: str, version: int) -> None:
    if version > FORMAT:
        raise LogError(
            f"{name} has format {version}, newer than the format {FORMAT} that this release reads. Upgrade Trisect.",
            code="newer_format",
        )
