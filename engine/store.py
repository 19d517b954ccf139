"""A log and its projections, kept level with each other."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import get_ident

from sqlite_utils import Database

from trisect.engine.derive import Writer
from trisect.events.errors import InvalidInput, LogError
from trisect.events.log.chain import BrokenChain, checked
from trisect.events.log.database import SharedDatabase
from trisect.events.log.protocol import Log
from trisect.events.log.sqlite import SqliteLog, open_log
from trisect.projections import tables
from trisect.projections.fold import Fold
from trisect.projections.rulebook import Rulebook
from trisect.projections.snapshot import Snapshot
from trisect.projections.state import Progress


class Store:
    """Projections live in the log's own file. A read-only store that finds them unfit keeps its own."""

    def __init__(self, log: SqliteLog, read_only: bool = False) -> None:
        self.log: Log = log
        self.read_only = read_only
        self.path = log.database.path
        self._home = log.database
        self._shared_home = log.database
        self._closed = False
        self._writing_thread: int | None = None
        self._fold: Fold | None = None
        self._rulebooks: dict[int, Rulebook] = {}

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """The projections at the end of the log."""
        self._check_not_writing()
        while True:
            with self._home.reading() as db:
                progress = tables.stored_progress(db)
                if progress and progress.position and self._level(progress):
                    yield Snapshot(db, progress.position, self._rulebooks)
                    return
            self.catch_up()

    def _check_not_writing(self) -> None:
        """Halfway through a write, the tables are behind the fold."""
        if self._writing_thread == get_ident():
            raise LogError(f"{self.log.name}: this thread is in the middle of writing to it. Let that finish first.")

    def _level(self, progress: Progress) -> bool:
        return self.log.head() == (progress.position, bytes.fromhex(progress.head))

    def catch_up(self, from_start: bool = False) -> None:
        if self.read_only and self._home is self._shared_home:
            self._home = SharedDatabase(None, self.log.name)
        with self._folding(from_start) as fold:
            if not fold.progress.position:
                raise BrokenChain(f"{self.log.name}: the log has no events. Restore it from a copy.")

    @contextmanager
    def writing(self, scripted: bool = False) -> Iterator[Writer]:
        """One transaction: all that the writer is given is recorded, or none of it."""
        if self.read_only:
            raise LogError(f"{self.log.name} was opened read-only. Connect without read_only to append.")
        with self._folding() as fold, self.log.writing():
            writer = Writer(self.log, fold, scripted)
            yield writer
            writer.flush()

    @contextmanager
    def _folding(self, from_start: bool = False) -> Iterator[Fold]:
        self._check_not_writing()
        with self._home.writing() as db:
            # The fold is kept for next time only once its work is committed.
            fold, self._fold = self._fold, None
            progress = None if from_start else tables.stored_progress(db)
            if not (fold and progress and fold.progress.head == progress.head and self._level(progress)):
                fold = self._replayed(db, progress)
            try:
                self._writing_thread = get_ident()
                yield fold
            finally:
                self._writing_thread = None
            fold.workspace.flush()
        self._fold = fold

    def _replayed(self, db: Database, progress: Progress | None) -> Fold:
        if progress is None or not self._belongs(progress):
            tables.reset(db)
            self._rulebooks.clear()
            progress = Progress()
        fold = Fold(db, progress)
        try:
            for record in checked(self.log.read(progress.position), progress.position, bytes.fromhex(progress.head)):
                fold.apply(record, record.event())
        except InvalidInput as error:
            raise LogError(f"{self.log.name}: event {progress.position + 1} does not apply: {error}") from None
        except BrokenChain as error:
            raise error.at(self.log.name) from None
        return fold

    def _belongs(self, progress: Progress) -> bool:
        """Whether the projections were made from this log's first events."""
        last = self.log.read(progress.position - 1, progress.position)
        return [record.hash for record in last] == [bytes.fromhex(progress.head)]

    @contextmanager
    def reopened(self) -> Iterator["Store"]:
        """This store or, once it is closed, its file opened again for a moment: receipts outlive engines."""
        if self._closed and self.path:
            with closing(Store(open_log(self.path), read_only=True)) as store:
                yield store
        else:
            yield self

    def close(self) -> None:
        """Let go of the file. A log in memory has none, and lasts as long as anything refers to it."""
        self._fold = None
        if self.path:
            self._closed = True
            self._home.close()
            self.log.close()
