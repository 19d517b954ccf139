"""Probabilities that were supplied from outside, and which of them applies to a block."""

from bisect import bisect_right
from collections.abc import Iterator
from fractions import Fraction
from operator import attrgetter
from typing import NamedTuple

from trisect.events.panel import Assessed
from trisect.projections.model.partition import Code, Key, Selector, selects

_Subject = tuple[str, Selector]
"""A target and some blocks."""
_Shelf = tuple[str, int, Code]
"""A target, the place of an attribute, and one of its codes."""
_NO_ATTRIBUTE = -1
"""The place under which an assessment of every block is filed."""
_REMEMBERED_BLOCKS = 2_000


class Assessment(NamedTuple):
    """One that is in force."""

    entry: int
    """The position at which it was made."""
    made: Assessed
    target: str
    selector: Selector
    probability: Fraction


class _Change(NamedTuple):
    number: int
    """Changes are counted from 1."""
    assessment: Assessment | None
    """None if it was lifted."""


_NO_CHANGE = _Change(0, None)
_number = attrgetter("number")


class _Ledger:
    """Every change so far, by subject. It is only added to, so earlier states can read it while it grows."""

    def __init__(self) -> None:
        self.length = 0
        self.changes: dict[_Subject, list[_Change]] = {}
        self.subject_of_entry: dict[int, _Subject] = {}
        self.places: frozenset[int] = frozenset()
        self._shelves: dict[_Shelf, list[_Subject]] = {}
        self._matches: dict[tuple[str, Key, int], list[list[_Change]]] = {}

    def record(self, subject: _Subject, assessment: Assessment | None) -> None:
        if subject not in self.changes:
            self.changes[subject] = []
            self._shelve(subject)
            self.places |= {place for place, _ in subject[1]}
        self.changes[subject].append(_Change(self.length + 1, assessment))
        if assessment is not None:
            self.subject_of_entry[assessment.entry] = subject
        self.length += 1

    def bearing_on(self, target: str, key: Key) -> list[list[_Change]]:
        """The changes of each subject that takes in a block. A history asks about one block again and again."""
        question = (target, key, self.length)
        matches = self._matches.get(question)
        if matches is None:
            if len(self._matches) >= _REMEMBERED_BLOCKS:
                self._matches.clear()
            matches = self._matches[question] = list(self._search(target, key))
        return matches

    def _search(self, target: str, key: Key) -> Iterator[list[_Change]]:
        for place, code in [(_NO_ATTRIBUTE, None), *enumerate(key)]:
            for _, selector in self._shelves.get((target, place, code), ()):
                if selects(selector, key):
                    yield self.changes[target, selector]

    def _shelve(self, subject: _Subject) -> None:
        """A subject is filed under the codes of its least crowded clause, so that a block meets few subjects."""

        def crowding(clause: list[_Shelf]) -> int:
            return sum(1 + len(self._shelves.get(shelf, ())) for shelf in clause)

        for shelf in min(_clauses(*subject), key=crowding):
            self._shelves.setdefault(shelf, []).append(subject)


class Assessments:
    """Those in force. There is at most one for a target and a set of blocks.

    A shallow copy costs the same however many there are. Only the copy may be changed afterwards.
    """

    def __init__(self) -> None:
        self._ledger = _Ledger()
        self._length = 0
        """How many of the ledger's changes have been made here."""

    def __iter__(self) -> Iterator[Assessment]:
        """The earliest first."""
        latest = map(self._last_change, list(self._ledger.changes.values()))
        return (change.assessment for change in sorted(latest, key=_number) if change.assessment)

    @property
    def places(self) -> frozenset[int]:
        """Blocks whose keys agree at these places have the same assessment."""
        return self._ledger.places

    def of(self, target: str, selector: Selector) -> Assessment | None:
        """The one that was made for just these blocks."""
        return self._last_change(self._ledger.changes.get((target, selector), [])).assessment

    def add(self, assessment: Assessment) -> None:
        """It takes the place of any for the same blocks."""
        self._record((assessment.target, assessment.selector), assessment)

    def end(self, entry: int) -> None:
        """Lift the one in force that was made at this position."""
        self._record(self._ledger.subject_of_entry[entry], None)

    def matching(self, target: str, key: Key) -> Assessment | None:
        """The latest that matches a block."""
        if not self._length:
            return None
        latest = None
        for changes in self._ledger.bearing_on(target, key):
            assessment = self._last_change(changes).assessment
            if assessment and (latest is None or assessment.entry > latest.entry):
                latest = assessment
        return latest

    def _last_change(self, changes: list[_Change]) -> _Change:
        made = bisect_right(changes, self._length, key=_number)
        return changes[made - 1] if made else _NO_CHANGE

    def _record(self, subject: _Subject, assessment: Assessment | None) -> None:
        assert self._length == self._ledger.length
        self._ledger.record(subject, assessment)
        self._length += 1


def _clauses(target: str, selector: Selector) -> Iterator[list[_Shelf]]:
    if not selector:
        yield [(target, _NO_ATTRIBUTE, None)]
    for place, codes in selector:
        yield [(target, place, code) for code in codes]
