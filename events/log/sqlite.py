"""The log in a SQLite file."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from trisect.events.errors import LogError, suggestion
from trisect.events.log.chain import GENESIS
from trisect.events.log.database import SharedDatabase, not_a_log
from trisect.events.log.protocol import Record
from trisect.events.model import FORMAT

MEMORY = ":memory:"
APPLICATION_ID = int.from_bytes(b"Tri3")
_PAGE = 2_000

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE events (
    position INTEGER PRIMARY KEY,
    recorded INTEGER NOT NULL,
    at INTEGER,
    cause INTEGER,
    type TEXT NOT NULL,
    body TEXT NOT NULL,
    salt BLOB NOT NULL,
    hash BLOB NOT NULL
);
CREATE TRIGGER events_are_gapless BEFORE INSERT ON events
WHEN NEW.position IS NOT 1 + coalesce((SELECT max(position) FROM events), 0)
BEGIN SELECT RAISE(ABORT, 'the log is append-only, and has no gaps'); END;
CREATE TRIGGER events_are_not_updated BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER events_are_not_deleted BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
"""


class SqliteLog:
    """Meets `Log`. Projections may share `database`, and so its transactions."""

    def __init__(self, database: SharedDatabase) -> None:
        self.database = database
        self.name = database.name

    def writing(self) -> AbstractContextManager[object]:
        return self.database.writing()

    def append(self, records: Sequence[Record]) -> None:
        with self.database.writing() as db:
            # The driver binds 0 and bytearray several times as fast as None and bytes.
            db.conn.executemany(
                "INSERT INTO events VALUES (?, ?, ?, nullif(?, 0), ?, ?, ?, ?)",
                (
                    (position, recorded, at, cause or 0, kind, body, bytearray(salt), bytearray(link))
                    for position, recorded, at, cause, kind, body, salt, link in records
                ),
            )

    def head(self) -> tuple[int, bytes]:
        with self.database.reading() as db:
            last = db.execute("SELECT position, hash FROM events ORDER BY position DESC LIMIT 1").fetchone()
        return last or (0, GENESIS)

    def read(self, after: int = 0, until: int | None = None) -> Iterator[Record]:
        last = self.head()[0] if until is None else until
        while after < last:
            with self.database.reading() as db:
                rows = db.execute(
                    "SELECT * FROM events WHERE position > ? AND position <= ? ORDER BY position LIMIT ?",
                    (after, last, _PAGE),
                ).fetchall()
            yield from map(Record._make, rows)
            after = rows[-1][0] if rows else last

    def close(self) -> None:
        self.database.close()


def open_log(location: str | os.PathLike[str]) -> SqliteLog:
    """An existing log. Any other file is refused, untouched."""
    name, path = os.fspath(location), Path(location)
    if not os.path.exists(path):
        near = suggestion(path.name, (each.name for each in path.parent.glob(f"*{path.suffix}")))
        raise LogError(f"{name}: there is no such log. {near or 'Create one with trisect import.'}")
    if not path.is_file():
        raise not_a_log(name)
    database = SharedDatabase(path.resolve(), name)
    try:
        _check_format(database)
    except BaseException:
        database.close()
        raise
    return SqliteLog(database)


def _check_format(database: SharedDatabase) -> None:
    with database.reading() as db:
        application, version = db.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
        ours = application == APPLICATION_ID
        if ours and version <= FORMAT:
            if list(db.table("events").columns_dict) != list(Record._fields):
                raise not_a_log(database.name)
            stated = "SELECT json_extract(body, '$.format') FROM events WHERE position = 1 AND json_valid(body)"
            version = max([version, *(each for (each,) in db.execute(stated) if isinstance(each, int))])
    if not ours:
        raise not_a_log(database.name)
    if version > FORMAT:
        raise LogError(
            f"{database.name} has format {version}, newer than the format {FORMAT} that this release reads. "
            "Upgrade Trisect."
        )


def _new_log(path: Path | None, name: str) -> SqliteLog:
    database = SharedDatabase(path, name)
    with database.writing() as db:
        db.executescript(_SCHEMA)
    return SqliteLog(database)


def memory_log() -> SqliteLog:
    return _new_log(None, MEMORY)


@contextmanager
def draft_log(location: str | os.PathLike[str]) -> Iterator[SqliteLog]:
    """A new log, readable by its owner only, that takes its name only if all goes well inside."""
    name, path = os.fspath(location), Path(location).absolute()
    with _creating(name):
        if os.path.lexists(path):
            raise FileExistsError
        folder = tempfile.TemporaryDirectory(prefix=f".{path.name[:100]}.", dir=path.parent)
    with folder:
        draft = Path(folder.name, "draft")
        draft.touch(mode=0o600)
        with closing(_new_log(draft, name)) as log:
            yield log
        with _creating(name):
            if Path(f"{draft}-wal").exists():  # Closing moves it all into the one file, if there is room.
                raise OSError("the disk would not take all of it")
            path.touch(mode=0o600, exist_ok=False)  # Of two that create the same log, one fails here.
            for side in ("-wal", "-shm"):  # SQLite would take these, left by a deleted log, for this one's.
                Path(f"{path}{side}").unlink(missing_ok=True)
            draft.replace(path)
        _sync(path.parent)


@contextmanager
def _creating(name: str) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise LogError(f"{name} already exists, and a log is never overwritten. Choose a new name.") from None
    except OSError as error:
        raise LogError(f"{name} cannot be created: {error.strerror or error}. Check its folder and its disk.") from None


def _sync(folder: Path) -> None:
    """Make a new name durable, on systems where a folder can be opened."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
