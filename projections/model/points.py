"""Reading a scorecard: a block's points, their total, and the probability that the total stands for."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import compress, repeat
from operator import getitem, itemgetter
from typing import NamedTuple

from trisect.events.cards import AttributePoints, Card, PairPoints
from trisect.events.conditions import Range, Test
from trisect.events.model import Model
from trisect.projections.model.evidence import RecordedFit
from trisect.projections.model.partition import Code, Key, bins_within

ODDS_PER_POINT = Fraction(21, 20)
"""Each point adds 5% to the odds."""
FEWEST_OF_EACH = 10
"""There is no scorecard until the precedents hold so many members, and as many others."""


@lru_cache(maxsize=4_096)
def chance_of(total: int) -> tuple[int, int]:
    """The numerator and the denominator of odds / (1 + odds), where odds = (21/20) ^ total.

    >>> chance_of(0), chance_of(1)
    ((1, 2), (21, 41))
    """
    odds = ODDS_PER_POINT**total
    return odds.numerator, odds.numerator + odds.denominator


def points_in_words(points: int) -> str:
    """A total with its noun.

    >>> points_in_words(-1), points_in_words(0)
    ('-1 point', '0 points')
    """
    noun = "point" if abs(points) == 1 else "points"
    return f"{points:,} {noun}"


def card_bin(points: AttributePoints, lowest: Fraction | None) -> int:
    """Which of a card's bins holds the model's bin that begins at `lowest`. The first begins at None."""
    if lowest is None:
        return 0
    return bisect_right(points.cuts, lowest)


class _PointsByCode(dict[Code, int]):
    """One attribute's points for each code, looked up in the card when first asked for."""

    def __init__(self, points: AttributePoints, cuts: Sequence[Fraction]) -> None:
        self._points = points
        self._cuts = cuts

    def __missing__(self, code: Code) -> int:
        if isinstance(code, str):  # There may be a new one with each case, so these are not kept.
            return self._points.values.get(code, self._points.other)
        self[code] = self._points.missing if code is None else self._of_bin(code)
        return self[code]

    def _of_bin(self, number: int) -> int:
        lowest = self._cuts[number - 1] if number else None
        return self._points.bins[card_bin(self._points, lowest)]


class _Pair(NamedTuple):
    term: PairPoints
    first_place: int
    first_codes: frozenset[Code]
    second_place: int
    second_codes: frozenset[Code]


class CardReader:
    """Adds up a card for the blocks of a model, whose keys have codes for these `attributes`."""

    def __init__(self, card: Card, model: Model, attributes: Sequence[str]) -> None:
        self.card = card
        self._cuts = {name: model.attributes[name].cuts or () for name in attributes}
        self._places = {name: place for place, name in enumerate(attributes)}
        self._by_code = []
        for name in attributes:
            by_code = _PointsByCode(card.attributes[name], self._cuts[name])
            by_code.update(card.attributes[name].values)
            self._by_code.append(by_code)
        self._pairs = list(map(self._pair, card.pairs))

    def total(self, key: Key) -> int:
        """The base points, plus those of each of the block's values, plus those of each pair that holds."""
        total = self.card.base + sum(map(getitem, self._by_code, key))
        for term, first_place, first_codes, second_place, second_codes in self._pairs:
            if key[first_place] in first_codes and key[second_place] in second_codes:
                total += term.points
        return total

    def totals(self, keys: Sequence[Key]) -> list[int]:
        """`total` for each of many keys. Going column by column keeps the loop over the values out of Python."""
        columns: list[Iterable[int]] = [repeat(self.card.base, len(keys))]
        for place, by_code in enumerate(self._by_code):
            columns.append(map(by_code.__getitem__, map(itemgetter(place), keys)))
        totals: list[int] = list(map(sum, zip(*columns, strict=True)))
        for term, first_place, first_codes, second_place, second_codes in self._pairs:
            meets_first = map(first_codes.__contains__, map(itemgetter(first_place), keys))
            for row in compress(range(len(keys)), meets_first):
                if keys[row][second_place] in second_codes:
                    totals[row] += term.points
        return totals

    def pairs_holding(self, key: Key) -> list[PairPoints]:
        """The pair terms whose two conditions the block meets."""
        return [
            pair.term
            for pair in self._pairs
            if key[pair.first_place] in pair.first_codes and key[pair.second_place] in pair.second_codes
        ]

    def _pair(self, term: PairPoints) -> _Pair:
        (first, first_test), (second, second_test) = term.when.items()
        return _Pair(
            term=term,
            first_place=self._places[first],
            first_codes=self._codes_meeting(first, first_test),
            second_place=self._places[second],
            second_codes=self._codes_meeting(second, second_test),
        )

    def _codes_meeting(self, attribute: str, test: Test) -> frozenset[Code]:
        """A card spells a value as it is compared, so the value is its own code."""
        if isinstance(test, Range):
            return bins_within(self._cuts[attribute], test)
        assert test is None or isinstance(test, str)
        return frozenset([test])


def card_reader(recorded: RecordedFit) -> CardReader | None:
    """The reader of the card that a fit recorded for its target, if it recorded one."""
    if recorded.event is None or recorded.target not in (recorded.event.scorecards or {}):
        return None
    assert recorded.event.scorecards
    return CardReader(recorded.event.scorecards[recorded.target], recorded.model, recorded.attributes)
