"""The last two stages of a write: an event is appended to the log, and then folded."""

from collections import defaultdict
from typing import TYPE_CHECKING, Literal

from cachetools import LRUCache

from trisect.engine.write.wall_clock import LEEWAY, time_of_append
from trisect.events.cases import BY_IMPORT, ON_THE_CLOCK, HandlerErased, Migration, Opened, Revised
from trisect.events.codec import CASE_FIELDS_SINCE_FORMAT_2, FORMAT_OF_TYPE, encode, format_needed
from trisect.events.errors import InvalidInput
from trisect.events.log.chain import check_erasure, erased_rows, salts, seal
from trisect.events.log.protocol import SEALED_SALT_BYTES, Record
from trisect.events.log.rehearsal import as_replayed
from trisect.events.log.sqlite import SqliteLog
from trisect.events.panel import REPARTITIONING
from trisect.events.vocabulary import MAX_BODY, NewEvent
from trisect.projections.fold import Fold
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.storage.caches import BATCH
from trisect.projections.storage.clock_resets import last_reset
from trisect.projections.storage.facts import latest_facts
from trisect.projections.storage.repeats import has_repeats_since
from trisect.projections.storage.rows import Case, Facts
from trisect.projections.storage.snapshot import Snapshot

if TYPE_CHECKING:
    from trisect.engine.learning.fitting import Fitter
    from trisect.engine.learning.logged_cases import LoggedCases

_KEPT_FACT_BYTES = 40_000_000
_MAY_NEED_A_FORMAT = (*REPARTITIONING, *FORMAT_OF_TYPE)
_WRITTEN_AT_ONCE = (*REPARTITIONING, "acted")
"""New rules may have the fold read the log, and maturing reads the dates of actions there."""


def _rough_bytes(facts: Facts) -> int:
    return 600 + 90 * len(facts.values)


class RecentFacts:
    """What the write path has lately read of cases' raw values. It lasts from one transaction to the next."""

    def __init__(self) -> None:
        self.by_id: LRUCache[str, Facts] = LRUCache(_KEPT_FACT_BYTES, getsizeof=_rough_bytes)
        self._read_by_fits: LoggedCases | None = None
        self._fitter: Fitter | None = None
        self.head = b""
        """The hash of the last event that they follow."""
        self.wanted = False
        """Whether any have been asked for. Most logs never need them, and then none are kept."""

    def clear(self) -> None:
        """Forget all of it."""
        self.by_id.clear()
        self._read_by_fits = None
        self._fitter = None

    def fitter_for(self, rulebook: Rulebook) -> "Fitter":
        """That of the last fit, unless the model has changed: the fold then has a new rulebook."""
        from trisect.engine.learning.fitting import Fitter  # numpy loads only now.

        if self._fitter is None or self._fitter.rulebook is not rulebook:
            self._fitter = Fitter(rulebook, rulebook.model.in_use, list(rulebook.places))
        return self._fitter

    def cases_at(self, snapshot: Snapshot) -> "LoggedCases":
        """The cases for a fit, with what earlier fits have read of them."""
        from trisect.engine.learning.logged_cases import LoggedCases  # numpy loads only now.

        if self._read_by_fits is None:
            self._read_by_fits = LoggedCases(snapshot)
        else:
            self._read_by_fits.move_to(snapshot)
        return self._read_by_fits

    def follow(self, event: NewEvent | HandlerErased, at: int | None) -> None:
        """Keep up with an event."""
        if type(event) is Opened:
            self.by_id[event.case] = Facts(event.values, at)
        elif isinstance(event, Revised | Migration) and event.case in self.by_id:
            self.by_id[event.case].revise(event.values, at)


class Appender:
    """The end of a log inside one transaction, and what validation and deriving need to know of it.

    Records reach the log in batches, but always before anything reads it.
    """

    def __init__(self, log: SqliteLog, fold: Fold, recent: RecentFacts) -> None:
        self.log = log
        self.fold = fold
        self.progress = fold.progress
        self.now = time_of_append(Snapshot(fold.db, fold.progress.position), fold.progress.recorded)
        """One time for the whole transaction, so that no cut by `recorded` falls inside it."""
        self.recorded: defaultdict[str, int] = defaultdict(int)
        """How many events of each type, and how many that were `late`."""
        self._salts = salts()
        self._unwritten: list[Record] = []
        self._flushed = fold.progress.position
        self.recent = recent
        if recent.head != fold.progress.head:  # Another writer has appended, or a transaction was taken back.
            recent.clear()
            recent.head = fold.progress.head

    def append(self, event: NewEvent | HandlerErased, at: int | None, cause: int | None = None) -> int:
        """Record an event that has been validated, and fold it. Returns its position."""
        progress = self.progress
        kind = event.type
        body = encode(event)
        if len(body) > MAX_BODY and kind not in ("erased", "fitted", "repeated"):  # Only the engine makes those long.
            raise InvalidInput(f"the event is over {MAX_BODY:,} characters long. Split it.")
        self.recorded[kind] += 1
        if self.is_late(kind, at):
            self.recorded["late"] += 1
        if self.now < progress.recorded:  # A reset has the fold read the log.
            self.write_records()
        position = progress.position + 1
        salt = next(self._salts)
        if event.by not in (None, BY_IMPORT) and self._seals_names():
            salt = (salt + next(self._salts))[:SEALED_SALT_BYTES]
        record = seal(progress.head, position, self.now, at, cause, kind, body, salt)
        replayed = as_replayed(record)
        self._unwritten.append(record)
        if kind == "erased":
            check_erasure(record, self.log.rows(erased_rows(record)))
        if kind in _MAY_NEED_A_FORMAT or not CASE_FIELDS_SINCE_FORMAT_2.isdisjoint(event.model_fields_set):
            self.log.need_format(format_needed(event))
        if kind in _WRITTEN_AT_ONCE or len(self._unwritten) >= BATCH:
            self.write_records()
        self.fold.apply(record, replayed)
        self.recent.head = record.hash
        if kind == "configured":  # It may have renamed attributes.
            self.recent.by_id.clear()
        if self.recent.wanted:
            self.recent.follow(event, at)
        return position

    def _seals_names(self) -> bool:
        """In a log that began in format 1, a sealed name would shut out the release that wrote it."""
        return self.progress.position == 0 or self.log.first_format > 1

    def repeat(self, record: Record, cause: int | None = None) -> int:
        """Add another log's record to a private copy, under the next position, and fold it. Returns that position.

        It is stamped with `now` but keeps its hash, so the copy's chain no longer holds.
        """
        record = record._replace(position=self.progress.position + 1, recorded=self.now, cause=cause)
        self._unwritten.append(record)
        if record.type in _WRITTEN_AT_ONCE or len(self._unwritten) >= BATCH:
            self.write_records()
        self.fold.apply(record, record.event_to_fold())
        self.recent.head = record.hash
        self.recent.by_id.clear()
        return record.position

    def redact(self, redacted: list[Record]) -> None:
        """Put redacted records in place of the originals."""
        for record in redacted:
            as_replayed(record)
        self.write_records()
        self.log.redact(redacted)
        self.fold.forget(redacted)
        self.recent.clear()

    def write_records(self) -> None:
        """Put in the log the records that are held back. The transaction ends with this."""
        if self._unwritten:
            self.log.append(self._unwritten)
            self._unwritten = []

    def snapshot(self) -> Snapshot:
        """The projections with everything appended so far."""
        self.write_records()
        self._flushed = self.progress.position
        return self.fold.snapshot()

    @property
    def clock(self) -> int | None:
        """The log's clock as the next event will find it: put back, if the system's clock had been ahead."""
        if self.now >= self.progress.recorded:
            return self.progress.clock
        self.write_records()
        return self.fold.clock_put_back(self.now)

    def believed(self, date: int | None) -> int | None:
        """A date that the log holds or, if a wrong clock has put it in the future, the earliest that it can be."""
        if date is None or date <= self.now:
            return date
        if date <= self.now + LEEWAY:
            return date - LEEWAY
        if self.now < self.progress.recorded:
            return self.clock
        return last_reset(Snapshot(self.fold.db, self.progress.position)).clock

    def is_late(self, kind: str, at: int | None) -> bool:
        """Whether an event of this type and date would be dated before the log's clock."""
        clock = self.clock
        return at is not None and clock is not None and at < clock and kind in ON_THE_CLOCK

    def open_case(self, case_id: str) -> Case:
        """A case as it stands. Raises `NotFound` unless it is open."""
        case = self.fold.cases.get(case_id, expected=True)
        if case is None or case.block is None:
            raise self.snapshot().no_such_case(case_id)
        return case

    def facts(self, case: Case) -> Facts:
        """A case's raw values, and when they were given."""
        recent = self.recent
        facts = recent.by_id.get(case.id)
        if facts is None:
            if case.position > self._flushed:
                self.snapshot()  # The tables do not yet lead to its last event.
            facts = latest_facts(self.fold.db, case.number, case.number, self.fold.renaming)[case.number]
            recent.wanted = True
            recent.by_id[case.id] = facts
        return facts

    def position_of(self, table: Literal["tags", "keys"], name: str) -> int | None:
        """The position of the event with a tag or a key. The fold writes these at once, so nothing is flushed."""
        return Snapshot(self.fold.db, self.progress.position).named(table, name)

    def has_repeats_since(self, time: int) -> bool:
        """Whether an import has noted a row from this time or later. The fold writes that at once too."""
        return has_repeats_since(Snapshot(self.fold.db, self.progress.position), time)

    def record_at(self, position: int) -> Record:
        """An earlier event, as it is stored."""
        self.write_records()
        return next(self.log.read(position - 1, position))
