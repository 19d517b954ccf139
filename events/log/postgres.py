"""The log in a PostgreSQL table. Each process answers from a SQLite copy of its own.

In the SQL here, `{events}` is the log's table. A row in the table `{owed}` says that an erasure has left old rows in
its free space, so that it has yet to be rewritten. `{events_id}` and `{owed_id}` are their ids in the catalogue.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress

import psycopg
from psycopg import sql

from trisect.events.diagnostics import logger
from trisect.events.errors import LogError, suggestion
from trisect.events.log import drafts, schemas, sqlite
from trisect.events.log.address import Address, parse_address
from trisect.events.log.chain import GENESIS
from trisect.events.log.copying import batches
from trisect.events.log.database import SCRATCH
from trisect.events.log.pool import ConnectionPool, ServerRow
from trisect.events.log.protocol import PATIENCE_SECONDS, SCRUB_REST_SECONDS, Record, rewrite_failed_lately

_PAGE = 5_000
_POLL_SECONDS = 0.1
_SCRUB_PAUSE_SECONDS = 0.05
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
ALTER TABLE {owed} REPLICA IDENTITY FULL;
ALTER TABLE {events} ALTER body SET STATISTICS 0, ALTER salt SET STATISTICS 0;
CREATE OR REPLACE FUNCTION {refuse}() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'the log is append-only'; END $$;
CREATE TRIGGER not_deleted BEFORE DELETE OR TRUNCATE OR UPDATE OF position, recorded, at, cause, type, hash ON {events}
EXECUTE FUNCTION {refuse}();
CREATE TRIGGER not_updated BEFORE UPDATE ON {events} FOR EACH ROW WHEN (length(NEW.salt) <= length(OLD.salt))
EXECUTE FUNCTION {refuse}();
"""

_DROP = "DROP TABLE {events}; DROP TABLE IF EXISTS {owed}; DROP FUNCTION IF EXISTS {refuse}()"
_COLUMNS = """
SELECT attname::text FROM pg_attribute WHERE attrelid = {events_id} AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""

_REDACT = """
UPDATE {events} SET body = new.body, salt = new.salt
FROM unnest($1::bigint[], $2::text[], $3::bytea[]) AS new (place, body, salt) WHERE position = place
"""

# A table without a key can be published, but then no row can be deleted from it. Logs of format 1 have such a table.
_LACKS_IDENTITY = "SELECT 1 FROM pg_class WHERE oid = {owed_id} AND relreplident = 'd'"
_GIVE_IDENTITY = "SET LOCAL lock_timeout = '50ms'; ALTER TABLE {owed} REPLICA IDENTITY FULL"

# A rewrite would keep the rows that any older snapshot can still see, on this server or on a standby. Freezing the
# small table has the server itself work out how far back those reach. A rewrite's own snapshot counts too.
_FIND_HORIZON = "VACUUM (FREEZE, SKIP_LOCKED, TRUNCATE false) {owed}"
_IS_STILL_SEEN = """
SELECT (SELECT min(age(xmin)) FROM {owed}) <= greatest(
    age(relfrozenxid), age(pg_snapshot_xmin(pg_current_snapshot())::xid)
) FROM pg_class WHERE oid = {owed_id}
"""

# It does not wait for the table, because writers would queue behind it. The table has a new file if it was rewritten.
_REWRITE = "VACUUM (FULL, SKIP_LOCKED) {events}"
_FILE = "SELECT relfilenode FROM pg_class WHERE oid = {events_id}"

# A row dated in the future says that a rewrite failed, and until when connecting should not try another.
_NOTE_FAILURE = f"INSERT INTO {{owed}} VALUES (now() + interval '{SCRUB_REST_SECONDS} seconds')"
_FAILED_LATELY = "SELECT 1 FROM {owed} WHERE erased > clock_timestamp()"

# Strike off the erasures that are older than anything the rewrite has kept.
_MARK_SCRUBBED = """
DELETE FROM {owed} WHERE age(xmin) > (SELECT age(relfrozenxid) FROM pg_class WHERE oid = {events_id}) RETURNING 1
"""

_STILL_SEEN = "an older transaction, on the server or on a standby, can still see the erased rows. Let that finish."
_IN_USE = "another transaction is using the table. Let that finish."

# The server takes a transaction for idle while this machine folds, fits or exports.
_WITHOUT_IDLE_TIMEOUT = "SET LOCAL idle_in_transaction_session_timeout = 0"

_BEGIN_READING = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_WITHOUT_IDLE_TIMEOUT}"

# The lock is let go only once the commit can be seen, so positions are in commit order. A sequence's would not be.
_BEGIN_WRITING = """
BEGIN ISOLATION LEVEL READ COMMITTED;
{without_idle_timeout};
SET LOCAL lock_timeout = '{patience:g}s';
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
SELECT pg_advisory_xact_lock({application}, hashtext('{channel}'))
"""


class PostgresLog:
    """A `Log` on a server; that protocol describes the methods they share. Begin with `find` or `create`."""

    def __init__(self, address: Address) -> None:
        self.name = address.name
        self._address = address
        self._pool = ConnectionPool(address)
        self._names: dict[str, str] = {}
        """What stands for each field of the SQL here, once the log's schema is known."""
        self._channel = f"trisect_{address.log}"
        self._begin_writing = _BEGIN_WRITING.format(
            without_idle_timeout=_WITHOUT_IDLE_TIMEOUT,
            patience=PATIENCE_SECONDS,
            application=sqlite.APPLICATION_ID,
            channel=self._channel,
        )

    def _use_schema(self, schema: str) -> None:
        log = self._address.log
        events = schemas.qualified(schema, f"trisect_{log}")
        owed = schemas.qualified(schema, f"trisectowed_{log}")
        self._names = {
            "events": events,
            "events_id": f"{sql.quote(events)}::regclass",
            "owed": owed,
            "owed_id": f"{sql.quote(owed)}::regclass",
            "refuse": schemas.qualified(schema, f"trisect_{log}_refuse"),
        }

    def _with_tables(self, template: str) -> str:
        return template.format_map(self._names)

    def _run(self, template: str) -> list[ServerRow]:
        return self._pool.query(self._with_tables(template))

    @property
    def _table(self) -> str:
        return self._names["events"]

    def reading(self) -> AbstractContextManager[object]:
        if self._pool.has_borrowed:
            return nullcontext()
        return self._pool.borrow(opening=_BEGIN_READING, ending="COMMIT")

    def writing(self) -> AbstractContextManager[object]:
        return self._pool.borrow(
            opening=self._begin_writing,
            ending=f"NOTIFY {self._channel}; COMMIT",
            commits_events=True,
        )

    def append(self, records: Iterable[Record]) -> None:
        cursor = self._pool.connection.cursor()
        for batch in batches(records):
            with self._storing_text(), cursor.copy(f"COPY {self._table} FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types(_COLUMN_TYPES)
                for record in batch:
                    copy.write_row(record)
            stored = self.read(after=batch[0].position - 1, until=batch[-1].position)
            self._check_stored(batch, list(stored))

    def redact(self, records: Sequence[Record]) -> None:
        positions = [record.position for record in records]
        bodies = [record.body for record in records]
        digests = [record.salt for record in records]
        with self._storing_text():
            self._pool.connection.execute(self._with_tables(_REDACT), (positions, bodies, digests))
        self._check_stored(sorted(records), self.rows(positions))
        self._run("INSERT INTO {owed} DEFAULT VALUES")

    @contextmanager
    def _storing_text(self) -> Iterator[None]:
        try:
            yield
        except psycopg.errors.UntranslatableCharacter:
            raise self._not_stored_as_given() from None

    def _check_stored(self, given: Sequence[Record], stored: list[Record]) -> None:
        """An encoding such as EUC_JP gives some characters back as others, and a trigger may change anything."""
        if stored != given:
            raise self._not_stored_as_given()

    def _not_stored_as_given(self) -> LogError:
        encoding = self._pool.connection.info.parameter_status("server_encoding")
        if encoding == "UTF8":
            cause = "the server changed an event as it stored it. Remove any trigger, rule or policy that was added"
        else:
            cause = (
                f"the database's encoding, {encoding}, cannot hold some of this text exactly. "
                "Export the log and restore it to a database in UTF8, or make it there"
            )
        return LogError(f"{self.name}: {cause}. The log is as it was.")

    def owes_scrub(self) -> bool:
        """A role that may read only the events cannot tell, and is told no."""
        [(may_read,)] = self._run("SELECT has_table_privilege({owed_id}, 'SELECT')")
        return may_read and bool(self._run("SELECT 1 FROM {owed} LIMIT 1"))

    def scrub(self, patience: float) -> None:
        """Rewrite the table, if an erasure has left that to do."""
        deadline = time.monotonic() + patience
        while self.owes_scrub():
            if not patience and self._run(_FAILED_LATELY):
                raise rewrite_failed_lately(self.name)
            obstacle = self._try_to_scrub()
            if obstacle is None:
                logger.info("%s: scrubbed the table of what was erased", self.name)
                return
            if time.monotonic() >= deadline:
                raise LogError(f"{self.name}: {obstacle}")
            time.sleep(_SCRUB_PAUSE_SECONDS)

    def _try_to_scrub(self) -> str | None:
        """What is in the way for now, or None if the scrub is done."""
        [(is_owner,)] = self._run("SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = {events_id}")
        if not is_owner:
            raise LogError(f"{self.name}: only the owner of the table can rewrite it. Connect once as that role.")
        if self._run(_LACKS_IDENTITY):
            self._run(_GIVE_IDENTITY)

        self._run(_FIND_HORIZON)
        [(is_still_seen,)] = self._run(_IS_STILL_SEEN)
        if is_still_seen is None:  # Another process was quicker.
            return None
        if is_still_seen:
            return _STILL_SEEN

        old_file = self._run(_FILE)
        try:
            self._run(_REWRITE)
        except LogError:
            with suppress(LogError):
                self._run(_NOTE_FAILURE)
            raise
        if self._run(_FILE) == old_file:
            return _IN_USE
        struck_off = self._run(_MARK_SCRUBBED)
        if not self.owes_scrub():
            return None
        if not struck_off:  # Rewriting again at once would do no better.
            raise LogError(f"{self.name}: {_STILL_SEEN}")
        return _STILL_SEEN  # There has been another erasure meanwhile.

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
        with self._pausing() as pause:
            while True:
                position, _ = self.head()
                seconds_left = deadline - time.monotonic()
                keep_waiting = position <= after and seconds_left > 0
                if not keep_waiting:
                    break
                pause(seconds_left)

    @contextmanager
    def _pausing(self) -> Iterator[Callable[[float], object]]:
        """A way to wait, for at most so many seconds, until the log may have grown."""
        if not self._can_listen():
            yield lambda seconds: time.sleep(min(seconds, _POLL_SECONDS))
            return
        with self._pool.borrow(opening=f"LISTEN {self._channel}", ending="UNLISTEN *"):
            yield lambda seconds: list(self._pool.connection.notifies(timeout=seconds, stop_after=1))

    def _can_listen(self) -> bool:
        """A standby cannot, and a pooler would not pass on what it heard. A pooler makes up the process id."""
        with self._pool.borrow(opening="SELECT pg_is_in_recovery(), pg_backend_pid()", ending=None) as rows:
            [(is_standby, process)] = rows
            is_pooled = process != self._pool.connection.info.backend_pid
        return not (is_standby or is_pooled)

    def find(self) -> bool:
        """Look for the log's table on the server, and say whether it is there."""
        schema = schemas.find_schema(self._pool, self._address)
        if schema is None:
            return False
        self._use_schema(schema)
        return True

    def check_readable(self) -> None:
        """Raise `LogError` if there is no such log, or if its format is newer than this release."""
        if not self.find():
            log_names = [name for _, name in schemas.logs_in_reach(self._pool, self._address)]
            remedy = suggestion(self._address.log, log_names)
            if not remedy:
                remedy = "Create one with trisect import or restore."
            raise LogError(f"{self.name}: there is no such log. {remedy}", code="no_log")
        for (body,) in self._pool.query(f"SELECT body FROM {self._table} WHERE position = 1"):
            sqlite.check_format(self.name, body)

    def check_absent(self) -> None:
        """Raise `LogError` if the log's name is taken."""
        if self.find():
            raise drafts.taken(self.name)

    def create(self, records: Iterable[Record]) -> None:
        """Make the log's tables and fill them, in one transaction."""
        with self.writing():
            self.check_absent()
            self._use_schema(schemas.schema_for_new_log(self._pool, self._address))
            self._pool.connection.execute(self._with_tables(_SCHEMA))
            self.append(records)

    def check_is_log(self) -> None:
        """Raise `LogError` if the table only has a log's name."""
        columns = tuple(column for (column,) in self._run(_COLUMNS))
        if columns != Record._fields:
            raise LogError(
                f"{self.name}: the table {self._table} is not a Trisect log. Check the address.", code="not_a_log"
            )

    def drop(self) -> None:
        """Remove all that `create` made, once no writer is at work."""
        with self.writing():
            self.check_readable()
            self._pool.connection.execute(self._with_tables(_DROP))

    def close(self) -> None:
        self._pool.close()


def exists(url: str) -> bool:
    """Whether there is a log at the URL."""
    with closing(PostgresLog(parse_address(url))) as log:
        return log.find()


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


def drop_log(url: str) -> None:
    """Delete the log on the server, and the copy that the address names on this machine.

    The copy goes even if the log has gone already, so that each machine can be rid of its own.
    """
    address = parse_address(url)
    with closing(PostgresLog(address)) as log:
        if log.find():
            log.check_is_log()
        if address.cache and os.path.lexists(address.cache):
            sqlite.drop_log(address.cache, sqlite.CACHE_ID)
        log.drop()
