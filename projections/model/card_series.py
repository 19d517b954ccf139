"""One block's total on each of many cards. `CardReader` gives the same, card by card."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, partial

from trisect.events.base import Renaming, renamed_keys
from trisect.events.light_cards import LightCard, LightPair, LightPoints, LightRange
from trisect.events.model import Model
from trisect.events.numbers import stored_number
from trisect.projections.model.partition import Code, Key

_REMEMBERED_CODES = 500
_Column = list[int]
"""The points that one term has on each card."""
_Clause = tuple[int, frozenset[Code]]
"""A place in a key, and the codes that half of a pair asks for there."""


class CardSeries:
    """Successive cards for one model. None stands for a fit that recorded no card.

    A card may have the names that attributes had before the `renaming`.
    """

    def __init__(self, cards: Sequence[LightCard | None], model: Model, renaming: Renaming) -> None:
        self._places = {name: place for place, name in enumerate(model.in_use)}
        self._cuts = [model.attributes[name].cuts or () for name in model.in_use]
        self._bin_from = [cache(partial(_bin_from, cuts)) for cuts in self._cuts]
        blank = LightCard(0, dict.fromkeys(model.in_use, LightPoints(bins=(0,))), standing_down=True)
        filled = [_renamed(card or blank, renaming) for card in cards]
        self._is_deciding = [card.standing_down is None for card in filled]
        self._bases = [card.base for card in filled]
        self._points = [[card.attributes[name] for card in filled] for name in model.in_use]
        self._pairs = self._pair_columns(filled)
        self._columns: dict[tuple[int, Code], _Column] = {}

    def totals(self, key: Key, cards: slice) -> list[int | None]:
        """A block's total on some of the cards; None where there is no card, or it is standing down."""
        columns = [self._bases]
        for value in zip(range(len(self._points)), key, strict=False):
            columns.append(self._columns.get(value) or self._new_column(*value))
        for (first_place, first_codes), (second_place, second_codes), column in self._pairs:
            if key[first_place] in first_codes and key[second_place] in second_codes:
                columns.append(column)
        totals = map(sum, zip(*[column[cards] for column in columns], strict=True))
        return [total if decides else None for total, decides in zip(totals, self._is_deciding[cards], strict=True)]

    def _new_column(self, place: int, code: Code) -> _Column:
        by_card = self._points[place]
        if code is None:
            column = [points.missing for points in by_card]
        elif isinstance(code, str):
            column = [points.values.get(code, points.other) for points in by_card]
        else:
            bin_from = self._bin_from[place]
            column = [points.bins[bisect_right(points.cuts, code, key=bin_from)] for points in by_card]
        if len(self._columns) >= _REMEMBERED_CODES:
            self._columns.clear()
        self._columns[place, code] = column
        return column

    def _pair_columns(self, cards: Sequence[LightCard]) -> list[tuple[_Clause, _Clause, _Column]]:
        """One for each condition that any of the cards has."""
        columns: dict[tuple[tuple[str, LightRange | str | None], ...], _Column] = {}
        for number, card in enumerate(cards):
            for pair in card.pairs:
                condition = tuple(pair.when.items())
                if condition not in columns:
                    columns[condition] = [0] * len(cards)
                columns[condition][number] += pair.points
        return [(self._clause(*first), self._clause(*second), column) for (first, second), column in columns.items()]

    def _clause(self, attribute: str, test: LightRange | str | None) -> _Clause:
        place = self._places[attribute]
        if not isinstance(test, LightRange):
            return place, frozenset([test])
        bin_from = self._bin_from[place]
        first = 0 if test.at_least is None else bin_from(test.at_least)
        beyond = len(self._cuts[place]) + 1 if test.below is None else bin_from(test.below)
        return place, frozenset(range(first, beyond))


def _bin_from(cuts: Sequence[Fraction], cut: str) -> int:
    """The number of the model's bin that begins at one of its cuts."""
    number = stored_number(cut)
    if number is None:
        raise ValueError(f"the cut {cut} is not a number.")
    return bisect_left(cuts, number) + 1


def _renamed(card: LightCard, renaming: Renaming) -> LightCard:
    if not renaming:
        return card
    pairs = tuple(LightPair(renamed_keys(pair.when, renaming), pair.points) for pair in card.pairs)
    return LightCard(card.base, renamed_keys(card.attributes, renaming), pairs, card.standing_down)
