"""Listing the cases of one moment a page at a time, so that a long listing holds neither memory nor the log."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import chain, islice
from numbers import Real

from trisect.engine.arguments import flag, names, optional_text, refusal, whole_number
from trisect.engine.read import first_rows, listing
from trisect.engine.read.cursors import Cursor, Page, page_of, read_cursor, spell_cursor
from trisect.engine.read.listing import Only
from trisect.engine.read.ordering import Order, Place, order_name, usual_order
from trisect.engine.read.verdicts import Verdict
from trisect.projections.storage.open_cases import number_and_id
from trisect.projections.storage.snapshot import Snapshot

Reading = Callable[[], AbstractContextManager[Snapshot]]
"""Opens a snapshot of one log."""


class CaseList:
    """One listing, from a cursor on. It stays at the cursor's position, or else at that of its first reading."""

    def __init__(
        self, reading: Reading, target: str | None, only: Only, order_by: object, after: object, view_time: int | None
    ) -> None:
        self._reading = reading
        self._target = target
        self._only = _checked(only)
        self._waits_end = end_of_waits(view_time)
        self._after: Place | None = None
        name = order_name(order_by, self._only)
        with reading() as snapshot:
            cursor = Cursor(name, snapshot.position, ())
            if optional_text(after, "after"):
                cursor = read_cursor(snapshot, after, name)
            snapshot = snapshot.at(cursor.position)
            self._position = cursor.position
            self._order = Order(name, snapshot)
            first_number = 1
            if cursor.place:
                self._after = self._order.from_numbers(cursor.place, snapshot)
                if name == "opened":
                    first_number, _ = number_and_id(snapshot, self._after.serial)
            self._spans = listing.pages(snapshot, self._only, first_number)

    def stream(self, limit: int | None) -> Iterator[Verdict]:
        """The rows. The first span is read at once, so that a mistake is raised at once."""
        limit = _checked_limit(limit)
        if limit is not None and first_rows.can_give(self._only, self._order):
            return iter(self._read_first(limit))
        first_span, *later_spans = self._spans
        of_first_span = self._read(first_span, limit)
        later_rows = chain.from_iterable(self._read(span, limit) for span in later_spans)
        # A chain keeps its arguments, so it gets an iterator, which lets go of the rows once they are read.
        rows = chain(iter(of_first_span), later_rows)
        if self._order.name == "opened":
            return islice(rows, limit)
        return iter(self._order.first(rows, limit))

    def page(self, limit: int | None) -> Page[Verdict]:
        """The rows, with the cursor of the last."""
        limit = _checked_limit(limit)
        with_one_more = list(self.stream(None if limit is None else limit + 1))
        rows = with_one_more[:limit]
        last = self._order.place(rows[-1]) if rows else self._after
        place = () if last is None else self._order.to_numbers(last)
        with self._reading() as snapshot:
            cursor = spell_cursor(snapshot, Cursor(self._order.name, self._position, place))
        return page_of(rows, cursor, more=len(with_one_more) > len(rows))

    def _read(self, span: tuple[int, int], limit: int | None) -> list[Verdict]:
        """The first rows of a span that follow the cursor."""
        with self._reading() as snapshot:
            rows = listing.cases(snapshot.at(self._position), self._target, self._only, self._waits_end, span)
            rows = self._past_the_cursor(rows)
            if self._order.name == "opened" == usual_order(self._only):  # They come in order already.
                return list(islice(rows, limit))
            return self._order.first(rows, limit)

    def _read_first(self, limit: int) -> list[Verdict]:
        """The first rows of all that follow the cursor."""
        with self._reading() as snapshot:
            rows = first_rows.first_rows(
                snapshot.at(self._position), self._target, self._only, self._waits_end, self._order, self._after
            )
            return list(islice(self._past_the_cursor(rows), limit))

    def _past_the_cursor(self, rows: Iterator[Verdict]) -> Iterator[Verdict]:
        after = self._after
        if after is None:
            return rows
        return (row for row in rows if self._order.follows(row, after))


def _checked(only: Only) -> Only:
    """Refuse filters of the wrong type. Whether the log knows a decision or an outcome is left to the listing."""
    optional_text(only.get("outcome"), "outcome")
    for name in ("overridden", "outdated", "unattended"):
        flag(only.get(name), name)
    block: object = only.get("block")
    if block is not None and not isinstance(block, Real):
        raise refusal(block, "block", "Give the number of a block.")
    ids = only.get("ids")
    if ids is None:
        return only
    return only | {"ids": names(ids, "ids")}


def _checked_limit(limit: int | None) -> int | None:
    if limit is None:
        return None
    return whole_number(limit, "limit", least=0)


def end_of_waits(view_time: int | None) -> int:
    """Cases have waited until the view's time, if it has one, and never past the present."""
    now = time.time_ns() // 1000
    if not view_time:
        return now
    return min(view_time, now)
