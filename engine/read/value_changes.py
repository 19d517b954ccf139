"""Which single change of value would give a case another decision, under the same scorecard."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from trisect.events.cases import Decision
from trisect.events.conditions import Range, describe
from trisect.projections.judge import Judge
from trisect.projections.model.partition import Code, Codes, Key
from trisect.projections.model.points import CardReader, chance_of
from trisect.projections.result import Result


@dataclass(frozen=True, slots=True)
class ValueChange(Result):
    """With this one value in place of its own, a case would have another decision.

    Attributes
    ----------
    decision : {"accept", "defer", "reject"}
        The decision that it would have.
    attribute : str
    value : str or Range
        The other value, or the range that it would lie in.
    condition : str
        The same in words.
    points : int or None
        The total that it would have, pair terms included. None without a scorecard.
    """

    decision: Decision
    attribute: str
    value: Range | str
    condition: str
    points: int | None


class _Effect(NamedTuple):
    decision: Decision
    points: int


def value_changes(judge: Judge, reader: CardReader, key: Key, target: str) -> list[ValueChange]:
    """For each attribute and other decision, the nearest value that brings it. The smallest move in points is first."""
    return _Search(judge, reader, key, target).changes()


class _Search:
    def __init__(self, judge: Judge, reader: CardReader, key: Key, target: str) -> None:
        self._rulebook = judge.rulebook
        self._reader = reader
        self._key = key
        self._target = target
        self._points = reader.total(key)
        self._decision = self._rulebook.panel(target, key).decide(*chance_of(self._points))

    def changes(self) -> list[ValueChange]:
        nearest: dict[tuple[str, Decision], ValueChange] = {}
        for place, name in enumerate(self._rulebook.model.in_use):
            if name in self._rulebook.partition.amounts:
                continue  # Its bin cannot change without its losses, so `amount_changes` tries it.
            codes = self._rulebook.partition.codes(name)
            assert codes is not None
            candidates = self._other_bins(place, codes) if codes.cuts else self._other_values(place, name)
            for change in candidates:
                nearest.setdefault((name, change.decision), change)
        return sorted(nearest.values(), key=self._size)

    def _size(self, change: ValueChange) -> int:
        assert change.points is not None
        return abs(change.points - self._points)

    def _other_values(self, place: int, name: str) -> list[ValueChange]:
        """Those that the card names and that change the decision, the nearest in points first."""
        changes = []
        for value in self._reader.card.attributes[name].values:
            effect = self._effect(place, value)
            if effect:
                changes.append(_change(name, value, effect))
        return sorted(changes, key=self._size)

    def _other_bins(self, place: int, codes: Codes) -> list[ValueChange]:
        """The ranges that change the decision, the nearest to the case's own bin first."""
        own = self._key[place]
        by_distance = []
        for run, effect in self._runs(place, bins=len(codes.cuts) + 1):
            edges = (None, *codes.cuts, None)
            bounds = Range.model_construct(at_least=edges[run[0]], below=edges[run[-1] + 1])
            if not bounds.bounds():
                continue  # The value is missing, and any number would do alike. That is no range.
            change = _change(codes.name, bounds, effect)
            distance = min(abs(number - own) for number in run) if isinstance(own, int) else self._size(change)
            by_distance.append((distance, change))
        by_distance.sort(key=lambda pair: pair[0])
        return [change for _, change in by_distance]

    def _runs(self, place: int, bins: int) -> Iterator[tuple[list[int], _Effect]]:
        """Neighbouring bins that change the decision with the same total."""
        for effect, run in groupby(range(bins), key=lambda number: self._effect(place, number)):
            if effect:
                yield list(run), effect

    def _effect(self, place: int, code: Code) -> _Effect | None:
        """None unless the points would then bring another decision. The change may also bring other cut-offs."""
        key = (*self._key[:place], code, *self._key[place + 1 :])
        points = self._reader.total(key)
        decision = self._rulebook.panel(self._target, key).decide(*chance_of(points))
        if decision == self._decision or self._rulebook.assessments.matching(self._target, key):
            return None
        return _Effect(decision, points)


def _change(attribute: str, value: Range | str, effect: _Effect) -> ValueChange:
    condition = describe({attribute: value})
    return ValueChange(effect.decision, attribute=attribute, value=value, condition=condition, points=effect.points)
