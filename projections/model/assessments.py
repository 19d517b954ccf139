"""Probabilities that were supplied from outside, and which of them applies to a block."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import product
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from trisect.events.panel import Assessed
from trisect.projections.model.partition import Key, Selector, selects

_Subject = tuple[str, Selector]
"""A target and some blocks."""
_MOST_SHELVES = 64
"""A subject is filed by its narrowest clause, and by further ones while that takes no more shelves than this."""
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


class _Cabinet:
    """The subjects of one target that are filed by their codes at the same places of a key."""

    def __init__(self, places: tuple[int, ...]) -> None:
        self._places = places
        self.label: Callable[[Any], object] = itemgetter(*places) if places else lambda key: None
        """Of the shelf on which a block's subjects are."""
        self.shelves: dict[object, list[Selector]] = {}

    def file(self, selector: Selector) -> None:
        allowed = dict(selector)
        for codes in product(*(allowed[place] for place in self._places)):
            label = self.label(dict(zip(self._places, codes, strict=True)))
            self.shelves.setdefault(label, []).append(selector)


class _Ledger:
    """Every change so far, by subject. It is only added to, so earlier states can read it while it grows."""

    def __init__(self) -> None:
        self.length = 0
        self.changes: dict[_Subject, list[_Change]] = {}
        self.subject_of_entry: dict[int, _Subject] = {}
        self.places: frozenset[int] = frozenset()
        self._cabinets: dict[str, dict[tuple[int, ...], _Cabinet]] = {}
        self._matches: dict[tuple[str, Key, int], list[list[_Change]]] = {}

    def record(self, subject: _Subject, assessment: Assessment | None) -> None:
        if subject not in self.changes:
            self.changes[subject] = []
            self._file(*subject)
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
        for cabinet in list(self._cabinets.get(target, {}).values()):  # Another thread may be adding one.
            for selector in cabinet.shelves.get(cabinet.label(key), ()):
                if selects(selector, key):
                    yield self.changes[target, selector]

    def _file(self, target: str, selector: Selector) -> None:
        self.places |= {place for place, _ in selector}
        cabinets = self._cabinets.setdefault(target, {})
        places = _places_to_file_by(selector)
        if places not in cabinets:
            cabinets[places] = _Cabinet(places)
        cabinets[places].file(selector)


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


def _places_to_file_by(selector: Selector) -> tuple[int, ...]:
    places: list[int] = []
    shelves = 1
    for width, place in sorted((len(codes), place) for place, codes in selector):
        shelves *= width
        if places and shelves > _MOST_SHELVES:
            break
        places.append(place)
    return tuple(sorted(places))
