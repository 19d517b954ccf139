"""A log and its projections, kept level with each other."""

import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from itertools import islice

from sqlite_utils import Database

from trisect.engine.write.appender import Appender, RecentFacts
from trisect.engine.write.damage import SYMPTOMS, DamageExplained
from trisect.engine.write.writer import Writer
from trisect.events.diagnostics import logger, note_wait, timed
from trisect.events.errors import LogError
from trisect.events.log.chain import BrokenChain, checked
from trisect.events.log.copying import copy_new
from trisect.events.log.database import SCRATCH
from trisect.events.log.locations import Location, draft_log, open_log
from trisect.events.log.protocol import SCRUB_PATIENCE_SECONDS, Log, Record
from trisect.events.log.sqlite import SqliteLog, new_log
from trisect.events.model import Model
from trisect.projections.fold import Fold
from trisect.projections.storage import tables
from trisect.projections.storage.caches import BATCH
from trisect.projections.storage.restatement import Restatement
from trisect.projections.storage.rows import Progress
from trisect.projections.storage.snapshot import Memo, Snapshot

_BRIEFLY = 0.05
_IF_UNFOLLOWABLE = "Run trisect verify --rebuild. Restore the log from a copy if that does not mend it."


class Store:
    """Projections lie beside the events in `log`. That is the `source` itself, or else a copy that follows it.

    The source is elsewhere when it is in PostgreSQL, or when it is read-only and its own projections are unfit.
    """

    def __init__(self, log: SqliteLog, source: Log | None = None, read_only: bool = False) -> None:
        self.log = log
        self.source: Log = source or log
        self.name = self.source.name
        self.read_only = read_only
        self.restatement: Restatement | None = None
        """Set if this is a private copy that restates another log."""
        self._location: Location | None = None
        self._closed = False
        self._damage_explained = DamageExplained(self.name)
        self._fold: Fold | None = None
        """That of the last write, if it was committed."""
        self._fold_saw: object = None
        """Its connection, and the commits by others that it has seen."""
        self._recent_facts = RecentFacts()
        self._memo: tuple[object, Memo] = (None, {})

    @classmethod
    def open(cls, location: Location, read_only: bool = False) -> "Store":
        """The store of an existing log. It finishes any erasure that was cut short, where it may write."""
        source, log = open_log(location)
        store = cls(log, source, read_only)
        if store.follows:
            store._location = location
            _finish_erasing(log)
        else:
            store._location = log.database.path
        if not read_only:
            _finish_erasing(source)
        return store

    @property
    def follows(self) -> bool:
        """Whether `log` is a copy."""
        return self.log is not self.source

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """The projections at the end of the log."""
        self._check_usable()
        source_head = None
        if self.follows and not self.log.database.in_transaction:  # A question inside another shares its state.
            source_head = self.source.head()
        while True:
            with self.log.database.reading() as db:
                progress = tables.stored_progress(db)
                if progress and self._is_level(progress, source_head):
                    with self._damage_explained:
                        yield Snapshot(db, progress.position, self._memo_for(db), self.restatement)
                    return
            self.catch_up()
            source_head = None

    def _is_level(self, progress: Progress, source_head: tuple[int, bytes] | None) -> bool:
        if not progress.position or progress.mark != self.log.head():
            return False
        return source_head is None or source_head == progress.mark

    def _memo_for(self, db: Database) -> Memo:
        """What was worked out holds until the tables are made again, by this process or another."""
        generation = (self.log, tables.generation(db))
        made_for, memo = self._memo
        if made_for != generation:
            memo = {}
            self._memo = (generation, memo)
        return memo

    @contextmanager
    def writing(self, scripted: bool = False) -> Iterator[Writer]:
        """One transaction: all that the writer is given is recorded, or none of it."""
        if self.read_only:
            raise LogError(f"{self.name} was opened read-only. Connect without read_only to append.", code="read_only")
        folding = self._folding_for_source if self.follows else self._folding
        with folding() as fold:
            appender = Appender(self.log, fold, self._recent_facts)
            yield Writer(appender, scripted)
            appender.write_records()

    def take(self, records: Iterator[Record]) -> None:
        """Add records that are known to be sound, and to follow on from the last."""
        with self._folding() as fold:
            while batch := list(islice(records, BATCH)):
                self.log.append(batch)
                replay(fold, batch)

    def catch_up(self, from_start: bool = False) -> None:
        """Bring the projections level with the source; with `from_start`, by making them again."""
        if self.read_only and not self.follows:
            self.log = new_log(SCRATCH, self.name)
        with self._folding(from_start) as fold:
            if not fold.progress.position:
                raise BrokenChain(f"{self.name}: the log has no events. Restore it from a copy.")
        _finish_erasing(self.log)

    def owes_scrub(self) -> bool:
        """Whether old copies of what was erased may still lie in the free space of the log, or of its copy here."""
        return self.source.owes_scrub() or self.log.owes_scrub()

    def scrub(self) -> str | None:
        """Try briefly to destroy those old copies. Returns None if none are left, or else what is in the way.

        That is a sentence without its full stop, such as "loans.db: a reader still has an old state of it open".
        """
        if self.read_only:
            raise LogError(f"{self.name} was opened read-only. Connect without read_only to erase.", code="read_only")
        obstacle = _scrub(self.source, SCRUB_PATIENCE_SECONDS)
        if self.follows:
            obstacle_here = _scrub(self.log, SCRUB_PATIENCE_SECONDS)
            return obstacle or obstacle_here
        return obstacle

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
        self._recent_facts = RecentFacts()
        if self._location:
            self._closed = True
            self.log.close()
            self.source.close()

    def _check_usable(self) -> None:
        database = self.log.database
        if database.is_writing:  # Halfway through a write, the tables are behind the fold.
            raise LogError(f"{self.name}: this thread is in the middle of writing to it. Let that finish first.")
        if database.inherited and self.follows and not database.path:  # A private copy cannot cross a fork.
            self.log = new_log(SCRATCH, self.name)

    @contextmanager
    def _folding(self, from_start: bool = False) -> Iterator[Fold]:
        """A transaction on `log`, with a fold that has come to the end of the source."""
        self._check_usable()
        database = self.log.database
        with database.alone() as db:
            fold = self._fold
            self._fold = None
            with database.transaction(db), self._damage_explained:
                seen = (db, tables.foreign_commits(db))
                if fold is None or from_start or self.follows or seen != self._fold_saw:
                    fold = self._level(db, fold, from_start)
                    self._fold_saw = seen
                yield fold
                fold.flush()
            self._fold = fold  # Only once its work is committed, and before another thread has its turn.

    @contextmanager
    def _folding_for_source(self) -> Iterator[Fold]:
        """As `_folding`, under the source's lock too. What is appended to the copy is sent on to the source."""
        self._check_usable()
        if self._fold is None:  # Do the long part before others must wait.
            self.catch_up()
        recorded = False
        try:
            with ExitStack() as here, self._both_turns(here) as at_source, self._folding() as fold:
                start = fold.progress.position
                yield fold
                fold.flush()
                copy_new(self.log, self.source, start)
                at_source.close()  # The source commits first, so the copy is never ahead of it.
                recorded = True
        except LogError:
            if not recorded:  # Otherwise only the copy has failed, and it will catch up.
                raise
        _finish_erasing(self.log)

    def _both_turns(self, here: ExitStack) -> ExitStack:
        """Take the turn to write the copy, which `here` gives back, and return the source's transaction.

        Neither is held while waiting long for the other: that would stall readers here, or writers there.
        """
        turn = self.log.database.turn
        while True:
            with ExitStack() as at_source:
                asked = time.monotonic()
                at_source.enter_context(self.source.writing())
                note_wait(self.name, since=asked)
                if turn.acquire(timeout=_BRIEFLY):
                    here.callback(turn.release)
                    return at_source.pop_all()
            with turn:
                pass

    def _level(self, db: Database, fold: Fold | None, from_start: bool) -> Fold:
        """A fold that has come to the end of the source: the one given, if it is still of use."""
        with self.source.reading():
            end = self.source.head()
            head = self._head_of_true_copy(end, from_start)
            progress = None if from_start else self._sound_progress(db, head)
            if progress is None:
                tables.reset(db)
                fold = Fold(db, Progress())
            elif fold is None or fold.db is not db or fold.progress.head != progress.head:
                fold = Fold(db, progress)
            if head != end:
                last_copied, _ = head
                copy_new(self.source, self.log, last_copied, fold.forget)
        if fold.progress.mark != end:
            position, previous_hash = fold.progress.mark
            try:
                with self._noting_rebuild(position, end):
                    replay(fold, checked(self.log.read(position), position, previous_hash))
            except LogError as error:
                raise error.at(self.name) from None
            fold.flush()  # A writer reads these cases' values through the tables.
        return fold

    def _noting_rebuild(self, position: int, end: tuple[int, bytes]) -> AbstractContextManager[None]:
        """A replay from the first event can take minutes, so its start is logged as well as its end."""
        if position:
            return nullcontext()
        events, _ = end
        logger.info("%s: rebuilding the projections up to position %d", self.name, events)
        return timed(self.name, "the rebuild")

    def _head_of_true_copy(self, source_head: tuple[int, bytes], from_start: bool) -> tuple[int, bytes]:
        """The head of `log`, once a copy that is no longer true to its source has been emptied."""
        head = self.log.head()
        if not self.follows:
            return head
        position, _ = head
        if from_start or (position and head != source_head and not _holds(self.source, head)):
            self.log.start_empty()
            return self.log.head()
        return head

    def _sound_progress(self, db: Database, head: tuple[int, bytes]) -> Progress | None:
        """How far the tables have come, if they are of this log and this release."""
        progress = tables.stored_progress(db)
        if progress and (progress.mark == head or _holds(self.log, progress.mark)):
            return progress
        return None


@contextmanager
def drafting(location: Location, model: Model, by: str | None = None) -> Iterator[Store]:
    """A new log that holds its model, as set `by` someone. It appears at its location only if all goes well inside."""
    with draft_log(location) as log:
        store = Store(log)
        with store.writing() as writer:
            first = model.first_event()
            if by is not None:
                first = first.model_copy(update={"by": by})
            writer.submit(first)
        yield store


def replay(fold: Fold, records: Iterable[Record]) -> None:
    """Fold recorded events. One that cannot be followed at all means damage, to the tables or to the log."""
    for record in records:
        event = record.event_to_fold()
        try:
            fold.apply(record, event)
        except SYMPTOMS as error:
            cause = f"{type(error).__name__}: {error}"
            raise LogError(
                f"event {record.position} does not apply ({cause}). {_IF_UNFOLLOWABLE}", code="log_damaged"
            ) from None


def _finish_erasing(log: Log) -> None:
    """One may have been cut short, or have just reached a copy. What cannot be done at once is done next time."""
    _scrub(log, patience=0)


def _scrub(log: Log, patience: float) -> str | None:
    """Why a scrub is still owed after trying for so long, or None if it is not."""
    try:
        log.scrub(patience)
    except LogError as error:
        cause, _, _ = str(error).removeprefix(log.name).partition(". ")  # The rest may say that nothing has changed.
        logger.warning("%s%s, so a scrub is still owed", log.name, cause)
        return log.name + cause
    return None


def _holds(log: Log, mark: tuple[int, bytes]) -> bool:
    position, expected_hash = mark
    return [record.hash for record in log.rows([position])] == [expected_hash]
