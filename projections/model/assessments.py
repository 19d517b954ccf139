"""Probabilities that were supplied from outside, and which of them applies to a block."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from trisect.events.panel import Assessed
from trisect.projections.model.partition import Code, Key, Selector, selects

_Shelf = tuple[str, int, Code]
"""A target, the place of an attribute, and one of its codes."""
_NO_ATTRIBUTE = -1
"""The place under which an assessment of every block is filed."""


class Assessment(NamedTuple):
    """One that is in force."""

    entry: int
    """The position at which it was made."""
    made: Assessed
    target: str
    selector: Selector
    probability: Fraction


class Assessments:
    """Those in force. There is at most one for a target and a set of blocks."""

    def __init__(self) -> None:
        self._by_subject: dict[tuple[str, Selector], Assessment] = {}
        self._shelves: dict[_Shelf, list[Assessment]] | None = None

    def __iter__(self) -> Iterator[Assessment]:
        """The earliest first."""
        return iter(self._by_subject.values())

    def of(self, target: str, selector: Selector) -> Assessment | None:
        """The one that was made for just these blocks."""
        return self._by_subject.get((target, selector))

    def add(self, assessment: Assessment) -> None:
        """It takes the place of any for the same blocks."""
        self.lift(assessment.target, assessment.selector)
        self._by_subject[assessment.target, assessment.selector] = assessment

    def lift(self, target: str, selector: Selector) -> Assessment | None:
        """End the one that was made for just these blocks, and return it."""
        self._shelves = None
        return self._by_subject.pop((target, selector), None)

    def matching(self, target: str, key: Key) -> Assessment | None:
        """The latest that matches a block."""
        if not self._by_subject:
            return None
        if self._shelves is None:
            self._shelves = self._shelved()
        matches = []
        for place, code in [(_NO_ATTRIBUTE, None), *enumerate(key)]:
            for assessment in self._shelves.get((target, place, code), ()):
                if selects(assessment.selector, key):
                    matches.append(assessment)
        return max(matches, key=lambda match: match.entry, default=None)

    def _shelved(self) -> dict[_Shelf, list[Assessment]]:
        """Each assessment is filed under the codes of its least crowded clause, so that a block meets few of them."""
        shelves: dict[_Shelf, list[Assessment]] = {}

        def crowding(clause: list[_Shelf]) -> int:
            return sum(1 + len(shelves.get(shelf, ())) for shelf in clause)

        for assessment in self:
            for shelf in min(_clauses(assessment), key=crowding):
                shelves.setdefault(shelf, []).append(assessment)
        return shelves


def _clauses(assessment: Assessment) -> Iterator[list[_Shelf]]:
    if not assessment.selector:
        yield [(assessment.target, _NO_ATTRIBUTE, None)]
    for place, codes in assessment.selector:
        yield [(assessment.target, place, code) for code in codes]
