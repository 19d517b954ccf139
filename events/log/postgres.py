"""The log in a PostgreSQL table. Each process answers from a SQLite copy of its own.

In the SQL here, `{events}` is the log's table. A row in the table `{owed}` says that an erasure has left old rows in
its free space, so that it has yet to be rewritten.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress

import psycopg

from trisect.events.errors import LogError, suggestion
from trisect.events.log import drafts, sqlite
from trisect.events.log.address import Address, parse_address
from trisect.events.log.chain import GENESIS
from trisect.events.log.database import SCRATCH
from trisect.events.log.pool import ConnectionPool
from trisect.events.log.protocol import PATIENCE_SECONDS, Record

_PAGE = 5_000
_SCRUB_POLL_SECONDS = 0.5
_COLUMN_TYPES = ["int8", "int8", "int8", "int8", "text", "text", "bytea", "bytea"]

# No statistics are kept on bodies or salts: they would hold samples that an erasure does not reach.
# The only update allowed is a redaction, which replaces a salt with a longer digest.
_SCHEMA = """
CREATE TABLE {events} (
    position bigint PRIMARY KEY,
    recorded bigint NOT NULL,
    at bigint,
    cause bigint,
    type text NOT NULL,
    body text NOT NULL,
    salt bytea NOT NULL,
    hash bytea NOT NULL
);
CREATE TABLE {owed} (erased timestamptz DEFAULT now());
ALTER TABLE {events} ALTER body SET STATISTICS 0, ALTER salt SET STATISTICS 0;
CREATE OR REPLACE FUNCTION {events}_refuse() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'the log is append-only'; END $$;
CREATE TRIGGER not_deleted BEFORE DELETE OR TRUNCATE OR UPDATE OF position, recorded, at, cause, type, hash ON {events}
EXECUTE FUNCTION {events}_refuse();
CREATE TRIGGER not_updated BEFORE UPDATE ON {events} FOR EACH ROW WHEN (length(NEW.salt) <= length(OLD.salt))
EXECUTE FUNCTION {events}_refuse();
"""

# Whether this role owns the table, and whether every open snapshot is newer than the last erasure.
# A rewrite would keep the rows that any older snapshot can still see.
_MAY_SCRUB = """
SELECT pg_has_role(relowner, 'USAGE'), (SELECT min(age(xmin)) FROM {owed}) > greatest(
    age(pg_snapshot_xmin(pg_current_snapshot())::xid),
    (SELECT max(age(backend_xmin)) FROM pg_stat_activity WHERE datname = current_database())
) FROM pg_class WHERE oid = '{events}'::regclass
"""

# Strike off the erasures that are older than anything the rewrite has kept.
_MARK_SCRUBBED = """
DELETE FROM {owed} WHERE age(xmin) > (SELECT age(relfrozenxid) FROM pg_class WHERE oid = '{events}'::regclass)
"""

_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

# The lock is let go only once the commit can be seen, so positions are in commit order. A sequence's would not be.
_BEGIN_WRITING = """
BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = '{patience:g}s';
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
SELECT pg_advisory_xact_lock({application}, hashtext('{events}'))
"""

_LOG_NAMES = r"SELECT substr(tablename, 9) FROM pg_tables WHERE tablename LIKE 'trisect\_%'"


class PostgresLog:
    """A `Log` on a server; that protocol describes the methods they share. It connects when it is first used."""

    def __init__(self, address: Address) -> None:
        self.name = address.name
        self._address = address
        self._pool = ConnectionPool(address)
        self._table = f"trisect_{address.log}"
        self._owed_table = f"trisectowed_{address.log}"
        self._begin_writing = _BEGIN_WRITING.format(
            patience=PATIENCE_SECONDS,
            application=sqlite.APPLICATION_ID,
            events=self._table,
        )

    def _with_tables(self, template: str) -> str:
        return template.format(events=self._table, owed=self._owed_table)

    def reading(self) -> AbstractContextManager[object]:
        if self._pool.has_borrowed:
            return nullcontext()
        return self._pool.borrow(opening=_BEGIN_READING, ending="COMMIT")

    def writing(self) -> AbstractContextManager[object]:
        return self._pool.borrow(
            opening=self._begin_writing,
            ending=f"NOTIFY {self._table}; COMMIT",
            commits_events=True,
        )

    def append(self, records: Iterable[Record]) -> None:
        cursor = self._pool.connection.cursor()
        with cursor.copy(f"COPY {self._table} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(_COLUMN_TYPES)
            for record in records:
                copy.write_row(record)

    def redact(self, records: Sequence[Record]) -> None:
        connection = self._pool.connection
        changes = [(record.body, record.salt, record.position) for record in records]
        connection.cursor().executemany(f"UPDATE {self._table} SET body = %s, salt = %s WHERE position = %s", changes)
        connection.execute(f"INSERT INTO {self._owed_table} DEFAULT VALUES")

    def scrub(self, patience: float) -> None:
        """Rewrite the table, if an erasure has left that to do.

        That needs the table to itself. It tries often and briefly, because others would queue behind a long wait.
        """
        deadline = time.monotonic() + patience
        with self._pool.borrow(opening="SET lock_timeout = '200ms'", ending="RESET lock_timeout"):
            while self.owes_scrub():
                self._try_to_scrub()
                if self.owes_scrub():
                    if time.monotonic() >= deadline:
                        raise LogError(f"{self.name}: an older transaction can still see the erased rows. End that.")
                    time.sleep(_SCRUB_POLL_SECONDS)

    def owes_scrub(self) -> bool:
        return bool(self._pool.query(f"SELECT 1 FROM {self._owed_table}"))

    def _try_to_scrub(self) -> None:
        [(is_owner, no_older_snapshot)] = self._pool.query(self._with_tables(_MAY_SCRUB))
        if not is_owner:
            raise LogError(f"{self.name}: only the owner of the table can rewrite it. Connect once as that role.")
        if no_older_snapshot:
            with suppress(psycopg.errors.LockNotAvailable):
                self._pool.connection.execute(f"VACUUM FULL {self._table}")
                self._pool.connection.execute(self._with_tables(_MARK_SCRUBBED))

    def head(self) -> tuple[int, bytes]:
        rows = self._pool.query(f"SELECT position, hash FROM {self._table} ORDER BY position DESC LIMIT 1")
        if not rows:
            return 0, GENESIS
        [(position, last_hash)] = rows
        return position, last_hash

    def read(self, after: int = 0, until: int | None = None) -> Iterator[Record]:
        upper_bound = ""
        if until is not None:
            upper_bound = f"AND position <= {until:d}"
        while True:
            page = self._pool.query(
                f"SELECT * FROM {self._table} WHERE position > {after:d} {upper_bound} ORDER BY position LIMIT {_PAGE}"
            )
            yield from map(Record._make, page)
            if len(page) < _PAGE:
                return
            after = Record._make(page[-1]).position

    def rows(self, positions: Sequence[int]) -> list[Record]:
        wanted = ",".join(f"{position:d}" for position in positions)
        query = f"SELECT * FROM {self._table} WHERE position = ANY('{{{wanted}}}'::bigint[]) ORDER BY position"
        return list(map(Record._make, self._pool.query(query)))

    def wait(self, after: int, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        # Listen first and then look, so that no commit can fall between the two.
        with self._pool.borrow(opening=f"LISTEN {self._table}", ending="UNLISTEN *"):
            while True:
                position, _ = self.head()
                seconds_left = deadline - time.monotonic()
                keep_waiting = position <= after and seconds_left > 0
                if not keep_waiting:
                    break
                list(self._pool.connection.notifies(timeout=seconds_left, stop_after=1))

    def exists(self) -> bool:
        """Whether the log's table is on the server."""
        [(table,)] = self._pool.query(f"SELECT to_regclass('{self._table}')")
        return table is not None

    def check_readable(self) -> None:
        """Raise `LogError` if there is no such log, or if its format is newer than this release."""
        if not self.exists():
            log_names = [name for (name,) in self._pool.query(_LOG_NAMES)]
            remedy = suggestion(self._address.log, log_names)
            if not remedy:
                remedy = "Create one with trisect import or restore."
            raise LogError(f"{self.name}: there is no such log. {remedy}")
        for (body,) in self._pool.query(f"SELECT body FROM {self._table} WHERE position = 1"):
            sqlite.check_format(self.name, body)

    def check_absent(self) -> None:
        """Raise `LogError` if the log's name is taken."""
        if self.exists():
            raise drafts.taken(self.name)

    def create(self, records: Iterable[Record]) -> None:
        """Make the log's tables and fill them, in one transaction."""
        with self.writing():
            self.check_absent()
            self._pool.connection.execute(self._with_tables(_SCHEMA))
            self.append(records)

    def close(self) -> None:
        self._pool.close()


def exists(url: str) -> bool:
    """Whether there is a log at the URL."""
    with closing(PostgresLog(parse_address(url))) as log:
        return log.exists()


def open_log(url: str) -> tuple[PostgresLog, sqlite.SqliteLog]:
    """The log on the server, and this machine's copy of it, which may be empty or behind."""
    address = parse_address(url)
    log = PostgresLog(address)
    log.check_readable()
    if address.cache:
        return log, drafts.open_cache(address.cache)
    return log, sqlite.new_log(SCRATCH, log.name)


@contextmanager
def draft_log(url: str) -> Iterator[sqlite.SqliteLog]:
    """A new log that is made on this machine and, if all goes well inside, goes to the server in one transaction."""
    with closing(PostgresLog(parse_address(url))) as log, closing(sqlite.new_log(SCRATCH, log.name)) as draft:
        log.check_absent()
        yield draft
        log.create(draft.read())
