"""The orders in which cases can be listed, and a row's place in one."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from operator import attrgetter
from typing import Any, Literal, NamedTuple, get_args

from trisect.engine.read.listing import Only
from trisect.engine.read.verdicts import Verdict, Waiting
from trisect.events.cases import DECISIONS
from trisect.events.clock import to_micros
from trisect.events.errors import InvalidInput, unknown
from trisect.events.tokens import is_token
from trisect.projections.storage.open_cases import number_and_id
from trisect.projections.storage.snapshot import Snapshot

OrderBy = Literal[
    "opened",
    "-opened",
    "case",
    "-case",
    "decision",
    "-decision",
    "probability",
    "-probability",
    "points",
    "-points",
    "version",
    "-version",
]
"""A minus puts the highest first."""

SortValue = Fraction | int | str | None


def _since(row: Verdict) -> int:
    assert isinstance(row, Waiting)
    return to_micros(row.since)


_VALUES: dict[str, Callable[[Verdict], SortValue]] = {
    "opened": attrgetter("serial"),
    "case": attrgetter("case"),
    "decision": lambda row: DECISIONS.index(row.decision),
    "probability": attrgetter("probability"),
    "points": attrgetter("points"),
    "version": attrgetter("version"),
    "since": _since,
    "withdrawn": attrgetter("withdrawn"),
}


class Place(NamedTuple):
    """What a row is sorted by. A list of overrides may hold a case more than once, at different versions."""

    value: SortValue
    serial: int
    version: int
    target: int


def order_name(order_by: object, only: Only) -> str:
    """The order that was asked for, or else the usual one for these filters."""
    if order_by is None:
        return usual_order(only)
    if not isinstance(order_by, str) or order_by not in get_args(OrderBy):
        raise unknown("order", order_by, get_args(OrderBy)).at("order_by")
    return order_by


def usual_order(only: Only) -> str:
    """The order in which the listing gives its rows, under these filters."""
    if only.get("unattended"):
        return "since"
    if only.get("overridden"):
        return "withdrawn"
    return "opened"


class Order:
    """Rows that have no value come last, and those with equal values in the order in which they were opened."""

    def __init__(self, name: str, snapshot: Snapshot) -> None:
        self.name = name
        self.field = name.removeprefix("-")
        self.descending = name != self.field
        self._targets = snapshot.rulebook.places

    def place(self, row: Verdict) -> Place:
        """Where a row stands."""
        return Place(_VALUES[self.field](row), row.serial, row.version, self._targets[row.target])

    def follows(self, row: Verdict, place: Place) -> bool:
        """Whether a row comes after a place."""
        if self.descending:
            return self._row_key(row) < self._key(place)
        return self._row_key(row) > self._key(place)

    def first(self, rows: Iterable[Verdict], limit: int | None) -> list[Verdict]:
        """The rows in order. With a limit, no more than that many are held at a time."""
        if limit is None:
            return sorted(rows, key=self._row_key, reverse=self.descending)
        if self.descending:
            return heapq.nlargest(limit, rows, key=self._row_key)
        return heapq.nsmallest(limit, rows, key=self._row_key)

    def merged(self, listings: Iterable[Iterable[Verdict]]) -> Iterator[Verdict]:
        """The rows of listings that are each in this order."""
        return heapq.merge(*listings, key=self._row_key, reverse=self.descending)

    def values_from(self, values: Iterable[SortValue], start: Place | None) -> list[SortValue]:
        """Values in this order, without those that come before a place's."""

        def key(value: SortValue) -> tuple[Any, ...]:
            return self._key(Place(value, serial=0, version=0, target=0))

        if start is not None:
            first = key(start.value)
            values = (value for value in values if (key(value) <= first if self.descending else key(value) >= first))
        return sorted(values, key=key, reverse=self.descending)

    def to_numbers(self, place: Place) -> tuple[int, ...]:
        """A place as a cursor holds it. An id is left out, and found again by the serial."""
        value, *ties = place
        if value is None:
            return tuple(ties)
        if isinstance(value, str):
            return (*ties, is_token(value))
        return (*ties, *value.as_integer_ratio())

    def from_numbers(self, numbers: tuple[int, ...], snapshot: Snapshot) -> Place:
        """The place that a cursor holds. Raises InvalidInput if it was at an id that has been erased since."""
        serial, version, target, *value = numbers
        if not value:
            return Place(None, serial, version, target)
        if self.field != "case":
            return Place(Fraction(*value), serial, version, target)
        _, case = number_and_id(snapshot, serial)
        (was_token,) = value
        if is_token(case) and not was_token:
            raise InvalidInput(
                "after: the last page ended at a case that has been erased since. Start again.", code="invalid_cursor"
            )
        return Place(case, serial, version, target)

    def _row_key(self, row: Verdict) -> tuple[Any, ...]:
        return self._key(self.place(row))

    def _key(self, place: Place) -> tuple[Any, ...]:
        value, serial, version, target = place
        if self.descending:
            return value is not None, value, -serial, -version, -target
        return value is None, value, serial, version, target
