"""A log and its projections, kept level with each other."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice

from sqlite_utils import Database

from trisect.engine.arguments import raised_by_caller
from trisect.engine.write.writer import Writer
from trisect.events.errors import InvalidInput, LogError, TrisectError
from trisect.events.log.chain import BrokenChain, checked
from trisect.events.log.copying import copy_new
from trisect.events.log.database import SCRATCH
from trisect.events.log.locations import Location, draft_log, open_log
from trisect.events.log.protocol import Log, Record
from trisect.events.log.sqlite import SqliteLog, new_log
from trisect.events.model import Model
from trisect.projections.fold import Fold
from trisect.projections.storage import tables
from trisect.projections.storage.rows import Progress
from trisect.projections.storage.snapshot import Memo, Snapshot
from trisect.projections.storage.workspace import BATCH

_BRIEFLY = 0.05
_SYMPTOMS = (ValueError, TypeError, LookupError, AttributeError, AssertionError, ArithmeticError)


class Store:
    """Projections lie beside the events in `log`. That is the `source` itself, or else a copy that follows it.

    The source is elsewhere when it is in PostgreSQL, or when it is read-only and its own projections are unfit.
    """

    def __init__(self, log: SqliteLog, source: Log | None = None, read_only: bool = False) -> None:
        self.log = log
        self.source: Log = source or log
        self.name = self.source.name
        self.read_only = read_only
        self._location: Location | None = None
        self._closed = False
        self._fold: Fold | None = None
        self._damage_explained = _DamageExplained(self.name)
        self._seen: object = None
        self._memo: tuple[object, Memo] = None, {}

    @classmethod
    def open(cls, location: Location, read_only: bool = False) -> "Store":
        source, log = open_log(location)
        store = cls(log, source, read_only)
        store._location = log.database.path if log is source else location
        if not read_only or log is not source:
            _finish_erasing(log)
        if not read_only and log is not source:
            _finish_erasing(source)
        return store

    @property
    def follows(self) -> bool:
        return self.log is not self.source

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """The projections at the end of the log."""
        self._check_usable()
        # A question inside another shares its state.
        wanted = self.source.head() if self.follows and not self.log.database.in_transaction else None
        while True:
            with self.log.database.reading() as db:
                progress = tables.stored_progress(db)
                if progress and progress.position and self.log.head() == progress.mark == (wanted or progress.mark):
                    with self._damage_explained:
                        yield Snapshot(db, progress.position, self._memo_for(db))
                    return
            self.catch_up()
            wanted = None

    def _memo_for(self, db: Database) -> Memo:
        """What was worked out holds until the tables are made again, by this process or another."""
        version, memo = (self.log, db.conn.execute("PRAGMA schema_version").fetchone()), self._memo
        if memo[0] != version:
            self._memo = memo = version, {}
        return memo[1]

    def take(self, records: Iterator[Record]) -> None:
        """Fill an empty store with records that are known to be sound."""
        with self._folding() as fold:
            while batch := list(islice(records, BATCH)):
                self.log.append(batch)
                for record in batch:
                    _replay(fold, record)

    def _check_usable(self) -> None:
        if self.log.database.is_writing:  # Halfway through a write, the tables are behind the fold.
            raise LogError(f"{self.name}: this thread is in the middle of writing to it. Let that finish first.")
        if self.log.database.inherited and self.follows and not self.log.database.path:
            self.log = new_log(SCRATCH, self.name)

    def catch_up(self, from_start: bool = False) -> None:
        if self.read_only and not self.follows:
            self.log = new_log(SCRATCH, self.name)
        with self._folding(from_start) as fold:
            if not fold.progress.position:
                raise BrokenChain(f"{self.name}: the log has no events. Restore it from a copy.")
        _finish_erasing(self.log)

    @contextmanager
    def writing(self, scripted: bool = False) -> Iterator[Writer]:
        """One transaction: all that the writer is given is recorded, or none of it."""
        if self.read_only:
            raise LogError(f"{self.name} was opened read-only. Connect without read_only to append.")
        with self._folding_for_source() if self.follows else self._folding() as fold:
            yield Writer(self.log, fold, scripted)

    @contextmanager
    def _folding_for_source(self) -> Iterator[Fold]:
        self._check_usable()
        if self._fold is None:  # Do the long part before others must wait.
            self.catch_up()
        recorded = False
        try:
            with ExitStack() as here, self._both_turns(here) as elsewhere, self._folding() as fold:
                start = fold.progress.position
                yield fold
                fold.workspace.flush()
                copy_new(self.log, self.source, start)
                elsewhere.close()  # The source commits first, so the copy is never ahead of it.
                recorded = True
        except LogError:
            if not recorded:  # Otherwise only the copy has failed, and it will catch up.
                raise
        _finish_erasing(self.log)

    def _both_turns(self, here: ExitStack) -> ExitStack:
        """Neither turn is held while waiting long for the other: that would stall readers here, or writers there."""
        turn = self.log.database.turn
        while True:
            with ExitStack() as elsewhere:
                elsewhere.enter_context(self.source.writing())
                if turn.acquire(timeout=_BRIEFLY):
                    here.callback(turn.release)
                    return elsewhere.pop_all()
            with turn:
                pass

    @contextmanager
    def _folding(self, from_start: bool = False) -> Iterator[Fold]:
        self._check_usable()
        database = self.log.database
        with database.alone() as db:
            fold, self._fold = self._fold, None
            with database.transaction(db), self._damage_explained:
                seen = db, db.conn.execute("PRAGMA data_version").fetchone()  # It changes when others commit.
                if fold is None or from_start or self.follows or seen != self._seen:
                    fold, self._seen = self._level(db, fold, from_start), seen
                yield fold
                fold.workspace.flush()
            self._fold = fold  # Only once its work is committed, and before another thread has its turn.

    def _level(self, db: Database, fold: Fold | None, from_start: bool) -> Fold:
        """A fold that has come to the end of the source."""
        with self.source.reading():
            head, end = self.log.head(), self.source.head()
            if self.follows and (from_start or (head != end and head[0] and not _holds(self.source, head))):
                self.log.start_empty()
                head = self.log.head()
            progress = None if from_start else tables.stored_progress(db)
            if progress is None or not (progress.mark == head or _holds(self.log, progress.mark)):
                tables.reset(db)
                fold, progress = None, Progress()
            if not (fold and fold.workspace.db is db and fold.progress.head == progress.head):
                fold = Fold(db, progress)
            if head != end:
                copy_new(self.source, self.log, head[0], fold.workspace.forget)
        if progress.mark != end:
            try:
                for record in checked(self.log.read(progress.position), *progress.mark):
                    _replay(fold, record)
            except LogError as error:
                raise error.at(self.name) from None
        return fold

    @contextmanager
    def reopened(self) -> Iterator["Store"]:
        """This store or, once it is closed, its log opened again for a moment: receipts outlive engines."""
        if self._closed and self._location:
            with closing(Store.open(self._location, read_only=True)) as store:
                yield store
        else:
            yield self

    def close(self) -> None:
        """Let go of the log. One in memory lasts as long as anything refers to it."""
        self._fold = None
        if self._location:
            self._closed = True
            self.log.close()
            self.source.close()


@dataclass
class _DamageExplained:
    """Rows of projections are not checked as they are read, so damage to them can surface as any of these errors."""

    name: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, _SYMPTOMS) and not isinstance(error, TrisectError) and not raised_by_caller(error):
            raise LogError(
                f"{self.name}: its projections could not be used ({type(error).__name__}). Run trisect verify "
                "--rebuild. If this happens again afterwards, it is a fault in Trisect: please report it."
            ) from error


def _replay(fold: Fold, record: Record) -> None:
    try:
        fold.apply(record, record.event())
    except InvalidInput as error:
        raise LogError(f"event {record.position} does not apply: {error}") from None


def _finish_erasing(log: Log) -> None:
    """One may have been cut short, or have just reached a copy. What cannot be done at once is done next time."""
    with suppress(LogError):
        log.scrub(patience=0)


def _holds(log: Log, mark: tuple[int, bytes]) -> bool:
    return [record.hash for record in log.rows([mark[0]])] == [mark[1]]


@contextmanager
def drafting(location: Location, model: Model) -> Iterator[Store]:
    """A new log that holds its model. It appears at its location only if all goes well inside."""
    with draft_log(location) as log:
        store = Store(log)
        with store.writing() as writer:
            writer.submit(model.first_event())
        yield store
