"""Whom a what-if affects: the cases whose decision would have differed at a time when it mattered."""

import time

from trisect.engine.read.occasions import Affected, Decisions, OccasionReader, differences, with_history_from
from trisect.engine.write.copies import private_copy
from trisect.engine.write.past_imports import with_imports
from trisect.engine.write.receipts import Receipt
from trisect.engine.write.resubmission import erased_and_unobserved, resubmit
from trisect.engine.write.store import Store
from trisect.events.clock import MICROSECOND
from trisect.projections.storage.clock_resets import clock_at
from trisect.projections.storage.occasion_rows import in_date_order_until, steps_by_date
from trisect.projections.storage.retellings import replaced_positions
from trisect.projections.storage.snapshot import Snapshot


class DecidedLog:
    """A log up to a position, and the decisions that it gave."""

    def __init__(self, store: Store, position: int) -> None:
        self._store = store
        self._position = position
        self._by_date: Store | None = None

    def decide_at(self) -> int:
        """The age at which the model decides a case, in microseconds."""
        with self._store.reading() as snapshot:
            return snapshot.at(self._position).rulebook.model.decide_at // MICROSECOND

    def decisions(self, target: str, decide_at: int, now: int) -> Decisions:
        """What the engine said on each occasion or, where it was not yet there to be asked, would have said."""
        with self._store.reading() as latest:
            snapshot = latest.at(self._position)
            as_recorded = OccasionReader(snapshot, target, decide_at, now).decisions()
            if self._by_date is None and any(decided.is_history for decided in as_recorded.values()):
                self._by_date = _sorted_by_date(self._store, snapshot)
        if self._by_date is None:
            return as_recorded
        with self._by_date.reading() as snapshot:
            return with_history_from(OccasionReader(snapshot, target, decide_at, now).decisions(), as_recorded)


def _sorted_by_date(store: Store, snapshot: Snapshot) -> Store | None:
    """A private copy with the same steps in the order of their dates; None if they are in that order already."""
    in_order = in_date_order_until(snapshot)
    if in_order == snapshot.position:
        return None
    in_order = max(in_order, 1)  # The model stays first.
    copy = private_copy(store, snapshot.at(in_order))
    replaced = replaced_positions(snapshot, after=in_order)
    steps = with_imports(snapshot, in_order, steps_by_date(snapshot, after=in_order), replaced)
    list(resubmit(copy, steps, erased_and_unobserved(snapshot, after=in_order), snapshot.attribute_names))
    return copy


def supposed_past(store: Store, receipt: Receipt, has_dropped: bool) -> DecidedLog | None:
    """The past of a what-if, whose supposed events the receipt is for. None if that is the real past.

    Events that are supposed to happen now change nothing that was said before. Backdated ones may.
    """
    with store.reading() as snapshot:
        clock = clock_at(snapshot.at(receipt.start))
        dates = [record.at for record in snapshot.records(after=receipt.start) if record.cause is None]
    if clock is not None and any(date is not None and date < clock for date in dates):
        return DecidedLog(store, receipt.position)
    if has_dropped:
        return DecidedLog(store, receipt.start)
    return None


def affected(real: DecidedLog, supposed: DecidedLog, target: str, now: int | None) -> list[Affected]:
    """Compare two pasts up to `now`, or else to the present."""
    if now is None:
        now = time.time_ns() // 1000
    decide_at = real.decide_at()
    return differences(real.decisions(target, decide_at, now), supposed.decisions(target, decide_at, now), target)
