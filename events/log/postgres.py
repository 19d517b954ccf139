"""The log in a PostgreSQL table. Each process answers from a SQLite copy of its own."""

import os
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from typing import Any

import psycopg

from trisect.events.errors import LogError, suggestion
from trisect.events.log import drafts, sqlite
from trisect.events.log.address import Address, parse_address
from trisect.events.log.chain import GENESIS
from trisect.events.log.database import SCRATCH
from trisect.events.log.protocol import PATIENCE_SECONDS, Record

Connection = psycopg.Connection[tuple[Any, ...]]
_PAGE = 5_000
_TYPES = ["int8"] * 4 + ["text"] * 2 + ["bytea"] * 2
_INHERITED: list[Connection] = []
"""The parent's connections, after a fork. Closing them would end its sessions."""

_SCHEMA = """
CREATE TABLE {0} (
    position bigint PRIMARY KEY,
    recorded bigint NOT NULL,
    at bigint,
    cause bigint,
    type text NOT NULL,
    body text NOT NULL,
    salt bytea NOT NULL,
    hash bytea NOT NULL
);
CREATE TABLE {1} (erased timestamptz DEFAULT now());
ALTER TABLE {0} ALTER body SET STATISTICS 0, ALTER salt SET STATISTICS 0;
CREATE OR REPLACE FUNCTION {0}_refuse() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'the log is append-only'; END $$;
CREATE TRIGGER not_deleted BEFORE DELETE OR TRUNCATE OR UPDATE OF position, recorded, at, cause, type, hash ON {0}
EXECUTE FUNCTION {0}_refuse();
CREATE TRIGGER not_updated BEFORE UPDATE ON {0} FOR EACH ROW WHEN (length(NEW.salt) <= length(OLD.salt))
EXECUTE FUNCTION {0}_refuse();
"""
# A row of the second table says that a rewrite is owed. It would keep rows that any older snapshot can still see.
_MAY_SCRUB = """
SELECT pg_has_role(relowner, 'USAGE'), (SELECT min(age(xmin)) FROM {1}) > greatest(
    age(pg_snapshot_xmin(pg_current_snapshot())::xid),
    (SELECT max(age(backend_xmin)) FROM pg_stat_activity WHERE datname = current_database())
) FROM pg_class WHERE oid = '{0}'::regclass
"""
_SCRUBBED = "DELETE FROM {1} WHERE age(xmin) > (SELECT age(relfrozenxid) FROM pg_class WHERE oid = '{0}'::regclass)"
# The lock is let go only once the commit can be seen, so positions are in commit order. A sequence's are not.
_BEGIN_WRITING = f"""
BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = '{PATIENCE_SECONDS:g}s';
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
SELECT pg_advisory_xact_lock({sqlite.APPLICATION_ID}, hashtext('{{0}}'))
"""


class PostgresLog:
    """Meets `Log`. Each thread that is using it has a connection to itself."""

    def __init__(self, address: Address) -> None:
        self.name = address.name
        self._address = address
        self._table, self._owed = f"trisect_{address.log}", f"trisectowed_{address.log}"
        self._current = threading.local()
        self._idle: list[Connection] = []
        self._process = os.getpid()
        self._closed = False

    def _started(self, opening: str) -> tuple[Connection, list[tuple[Any, ...]]]:
        """A connection that has run this. Idle ones that the server has dropped meanwhile are passed over."""
        if self._process != os.getpid():
            _INHERITED.extend(self._idle)
            self._idle, self._process = [], os.getpid()
        while True:
            try:
                connection, fresh = self._idle.pop(), False
            except IndexError:
                connection, fresh = psycopg.connect(autocommit=True, **self._address.settings), True
            try:
                cursor = connection.execute(opening, prepare=False)
                return connection, cursor.fetchall() if cursor.description else []
            except BaseException as error:
                dropped = connection.broken and isinstance(error, psycopg.Error) and not fresh
                connection.close()
                if not dropped:
                    raise

    @contextmanager
    def _session(self, opening: str, ending: str = "COMMIT") -> Iterator[list[tuple[Any, ...]]]:
        """The rows of the opening statement. Until this ends, the thread has a connection."""
        if self._closed:
            raise LogError(f"{self.name}: the log is closed. Connect again.")
        outcome = "The log is as it was. Check the server and the URL, and try again."
        try:
            connection, rows = self._started(opening)
            try:
                self._current.connection = connection
                try:
                    yield rows
                except Exception:
                    with suppress(psycopg.Error):
                        connection.execute("ROLLBACK; RESET lock_timeout; UNLISTEN *", prepare=False)
                        self._idle.append(connection)
                    raise
                if opening == self._begin_writing:
                    outcome = "The events may or may not have been recorded. Retry with the same keys: that is safe."
                if ending:
                    connection.execute(ending, prepare=False)
                self._idle.append(connection)
            except BaseException as error:
                if connection.broken or not isinstance(error, Exception):
                    connection.close()
                raise
            finally:
                self._current.connection = None
        except psycopg.Error as error:
            cause = " ".join(str(error.diag.message_primary or error).partition("\n")[0].split()).rstrip(".")
            raise LogError(f"{self.name}: {cause}. {outcome}") from None

    @property
    def _begin_writing(self) -> str:
        return _BEGIN_WRITING.format(self._table)

    @property
    def _connection(self) -> Connection:
        connection: Connection = self._current.connection
        return connection

    def _ask(self, query: str) -> list[tuple[Any, ...]]:
        if getattr(self._current, "connection", None):
            return self._connection.execute(query, prepare=False, binary=True).fetchall()
        with self._session(query, ending="") as rows:
            return rows

    def reading(self) -> AbstractContextManager[object]:
        if getattr(self._current, "connection", None):
            return nullcontext()
        return self._session("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def writing(self) -> AbstractContextManager[object]:
        return self._session(self._begin_writing, f"NOTIFY {self._table}; COMMIT")

    def append(self, records: Iterable[Record]) -> None:
        with self._connection.cursor().copy(f"COPY {self._table} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(_TYPES)
            for record in records:
                copy.write_row(record)

    def redact(self, records: Sequence[Record]) -> None:
        self._connection.cursor().executemany(
            f"UPDATE {self._table} SET body = %s, salt = %s WHERE position = %s",
            [(record.body, record.salt, record.position) for record in records],
        )
        self._connection.execute(f"INSERT INTO {self._owed} DEFAULT VALUES")

    def scrub(self, patience: float) -> None:
        """Rewrite the table. That needs it alone, so try often and briefly: others must not queue behind a wait."""
        deadline, table, owed = time.monotonic() + patience, self._table, self._owed
        with self._session("SET lock_timeout = '200ms'", "RESET lock_timeout"):
            while self._ask(f"SELECT 1 FROM {owed}"):
                ((owner, unseen),) = self._ask(_MAY_SCRUB.format(table, owed))
                if not owner:
                    raise LogError(
                        f"{self.name}: only the owner of the table can rewrite it. Connect once as that role."
                    )
                if unseen:
                    with suppress(psycopg.errors.LockNotAvailable):
                        self._connection.execute(f"VACUUM FULL {table}")
                        self._connection.execute(_SCRUBBED.format(table, owed))
                if self._ask(f"SELECT 1 FROM {owed}"):
                    if time.monotonic() >= deadline:
                        raise LogError(f"{self.name}: an older transaction can still see the erased rows. End that.")
                    time.sleep(0.5)

    def head(self) -> tuple[int, bytes]:
        last = self._ask(f"SELECT position, hash FROM {self._table} ORDER BY position DESC LIMIT 1")
        return last[0] if last else (0, GENESIS)

    def read(self, after: int = 0, until: int | None = None) -> Iterator[Record]:
        bound = "" if until is None else f"AND position <= {until:d}"
        while True:
            rows = self._ask(
                f"SELECT * FROM {self._table} WHERE position > {after:d} {bound} ORDER BY position LIMIT {_PAGE}"
            )
            yield from map(Record._make, rows)
            if len(rows) < _PAGE:
                return
            after = rows[-1][0]

    def rows(self, positions: Sequence[int]) -> list[Record]:
        wanted = ",".join(f"{position:d}" for position in positions)
        query = f"SELECT * FROM {self._table} WHERE position = ANY('{{{wanted}}}'::bigint[]) ORDER BY position"
        return list(map(Record._make, self._ask(query)))

    def wait(self, after: int, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        with self._session(f"LISTEN {self._table}", "UNLISTEN *"):  # Listen first, then look: nothing falls between.
            while self.head()[0] <= after and (left := deadline - time.monotonic()) > 0:
                list(self._connection.notifies(timeout=left, stop_after=1))

    def present(self) -> bool:
        return self._ask(f"SELECT to_regclass('{self._table}')")[0][0] is not None

    def check_readable(self) -> None:
        if not self.present():
            others = self._ask(r"SELECT substr(tablename, 9) FROM pg_tables WHERE tablename LIKE 'trisect\_%'")
            near = suggestion(self._address.log, (name for (name,) in others))
            raise LogError(f"{self.name}: there is no such log. {near or 'Create one with trisect import or restore.'}")
        for (body,) in self._ask(f"SELECT body FROM {self._table} WHERE position = 1"):
            sqlite.check_format(self.name, body)

    def create(self, records: Iterable[Record]) -> None:
        with self.writing():
            self.check_absent()
            self._connection.execute(_SCHEMA.format(self._table, self._owed))
            self.append(records)

    def check_absent(self) -> None:
        if self.present():
            raise drafts.taken(self.name)

    def close(self) -> None:
        self._closed = True
        while self._idle and self._process == os.getpid():
            self._idle.pop().close()

    __del__ = close


def exists(url: str) -> bool:
    with closing(PostgresLog(parse_address(url))) as log:
        return log.present()


def open_log(url: str) -> tuple[PostgresLog, sqlite.SqliteLog]:
    log = PostgresLog(address := parse_address(url))
    log.check_readable()
    return log, drafts.open_cache(address.cache) if address.cache else sqlite.new_log(SCRATCH, log.name)


@contextmanager
def draft_log(url: str) -> Iterator[sqlite.SqliteLog]:
    """The log is made on this machine, and goes to the server in one transaction."""
    with closing(PostgresLog(parse_address(url))) as log, closing(sqlite.new_log(SCRATCH, log.name)) as draft:
        log.check_absent()
        yield draft
        log.create(draft.read())
