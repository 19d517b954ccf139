"""The log in a SQLite file."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from trisect.events.errors import LogError, suggestion
from trisect.events.log.chain import GENESIS
from trisect.events.log.database import SCRATCH, SharedDatabase, insert, not_a_log
from trisect.events.log.protocol import PATIENCE_SECONDS, Record
from trisect.events.model import FORMAT

APPLICATION_ID = int.from_bytes(b"Tri3")
CACHE_ID = int.from_bytes(b"Tri=")
_PAGE = 2_000
_ROW = "(?, ?, ?, nullif(?, 0), ?, ?, ?, ?)"
_POLL_SECONDS = 0.02
_OWE_SCRUB = "CREATE TABLE IF NOT EXISTS unscrubbed (note)"
"""It outlasts a crash, to say what is left to do."""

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
    """CREATE TRIGGER events_are_not_deleted BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END""",
)


class SqliteLog:
    """Meets `Log`. Projections share `database`, and so its transactions."""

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
                # The driver binds 0 and bytearray several times as fast as None and bytes.
                cells += position, recorded, at, cause or 0, kind, body, bytearray(salt), bytearray(link)
                if position % _PAGE == 0:
                    insert(db.conn, "INSERT INTO events", _ROW, cells)
                    cells.clear()
            insert(db.conn, "INSERT INTO events", _ROW, cells)

    def redact(self, records: Sequence[Record]) -> None:
        with self.database.writing() as db:
            changes = [(record.body, record.salt, record.position) for record in records]
            db.conn.executemany("UPDATE events SET body = ?, salt = ? WHERE position = ?", changes)
            db.execute(_OWE_SCRUB)

    def scrub(self, patience: float) -> None:
        """Rewrite the whole file: even with secure_delete, pages that were split keep stale copies of rows."""
        with self.database.reading() as db:
            if not db.conn.execute("SELECT 1 FROM sqlite_master WHERE name = 'unscrubbed'").fetchone():
                return
        with self.database.alone() as db:
            db.conn.executescript("PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY")
            try:
                db.conn.execute(f"PRAGMA busy_timeout = {patience * 1000:.0f}")
                if self.database.path and db.conn.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    raise LogError(f"{self.name}: a reader has kept an old state of it open for too long. End that.")
            finally:
                db.conn.execute(f"PRAGMA busy_timeout = {PATIENCE_SECONDS * 1000:.0f}")
            db.conn.execute("DROP TABLE IF EXISTS unscrubbed")

    def head(self) -> tuple[int, bytes]:
        with self.database.reading() as db:
            last = db.conn.execute("SELECT position, hash FROM events ORDER BY position DESC LIMIT 1").fetchone()
        return last or (0, GENESIS)

    def read(self, after: int = 0, until: int | None = None) -> Iterator[Record]:
        last = self.head()[0] if until is None else until
        while after < last:
            with self.database.reading() as db:
                rows = _page(db.conn, after, last)
            yield from map(Record._make, rows)
            after = rows[-1][0] if rows else last

    def rows(self, positions: Sequence[int]) -> list[Record]:
        query = "SELECT * FROM events WHERE position IN (SELECT value FROM json_each(?)) ORDER BY position"
        with self.database.reading() as db:
            return list(map(Record._make, db.execute(query, (json.dumps(positions),))))

    def wait(self, after: int, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.head()[0] <= after and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, _POLL_SECONDS))

    def start_empty(self) -> None:
        """For a new log, or a copy that is no longer true to its source."""
        with self.database.writing() as db:
            if db.table("events").exists():
                db.execute(_OWE_SCRUB)
            for statement in ("DROP TABLE IF EXISTS events", *_SCHEMA):
                db.execute(statement)

    def duplicate(self) -> "SqliteLog":
        """A private copy, projections included, of the state that this thread is reading."""
        copy = SharedDatabase(SCRATCH, self.name)
        with self.database.reading() as db, copy.alone() as into:
            db.conn.backup(into.conn)
        return SqliteLog(copy)

    def close(self) -> None:
        self.database.close()


def _page(connection: sqlite3.Connection, after: int, last: int) -> list[Any]:
    query = f"SELECT * FROM events WHERE position > ? AND position <= ? ORDER BY position LIMIT {_PAGE}"
    with suppress(sqlite3.OperationalError):
        return connection.execute(query, (after, last)).fetchall()
    try:  # Text that is not UTF-8 must reach the chain, which names its event.
        connection.text_factory = lambda data: data.decode(errors="surrogateescape")
        return connection.execute(query, (after, last)).fetchall()
    finally:
        connection.text_factory = str


def new_log(place: Path | str, name: str, application: int = APPLICATION_ID) -> SqliteLog:
    log = SqliteLog(SharedDatabase(place, name))
    with log.database.writing() as db:
        db.execute(f"PRAGMA application_id = {application}")
        db.execute(f"PRAGMA user_version = {FORMAT}")
        log.start_empty()
    return log


def open_log(location: str | os.PathLike[str], application: int = APPLICATION_ID) -> SqliteLog:
    """An existing log. Any other file is refused, untouched."""
    name, path = os.fspath(location), Path(location)
    if not os.path.exists(path):
        near = suggestion(path.name, (each.name for each in path.parent.glob("*") if each.suffix == path.suffix))
        raise LogError(f"{name}: there is no such log. {near or 'Create one with trisect import.'}")
    if not path.is_file():
        raise not_a_log(name)
    database = SharedDatabase(path.resolve(), name)
    try:
        _check_file(database, application)
    except BaseException:
        database.close()
        raise
    return SqliteLog(database)


def _check_file(database: SharedDatabase, expected: int) -> None:
    with database.reading() as db:
        application, version = db.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
        if application != expected == CACHE_ID:
            raise LogError(f"{database.name} is not a cache that Trisect made. Give cache= a new file's name.")
        if application != expected:
            raise not_a_log(database.name)
        _check_version(database.name, version)
        if [name for (name,) in db.execute("SELECT name FROM pragma_table_info('events')")] != list(Record._fields):
            raise not_a_log(database.name)
        for (body,) in db.execute("SELECT CAST(body AS BLOB) FROM events WHERE position = 1").fetchall():
            check_format(database.name, body)


def check_format(name: str, first_body: str | bytes) -> None:
    """Refuse a log whose first event states a newer format. Damage is left for the chain to show."""
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        _check_version(name, json.loads(first_body)["format"])


def _check_version(name: str, version: int) -> None:
    if version > FORMAT:
        raise LogError(
            f"{name} has format {version}, newer than the format {FORMAT} that this release reads. Upgrade Trisect."
        )
