"""An era is a run of positions over which the model and the panel stay the same. Fits and assessments may change."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby

from trisect.events.cases import DEFER, Decision
from trisect.projections.model.assessments import Assessment, Ledger
from trisect.projections.model.card_series import CardSeries
from trisect.projections.model.partition import Key
from trisect.projections.model.points import chance_of
from trisect.projections.model.policies import Panel
from trisect.projections.storage.era_rows import cards_of
from trisect.projections.storage.snapshot import Snapshot

CARDS_AT_ONCE = 64


class Era:
    """What bears on one target from a snapshot up to the position `end`. `fits` are the positions of all the log's."""

    def __init__(self, snapshot: Snapshot, end: int, target: str, fits: list[int]) -> None:
        self.start = snapshot.position
        self.end = end
        self.rulebook = snapshot.rulebook
        self.partition = snapshot.fit.partition
        self._snapshot = snapshot
        self._target = target
        self._fits = fits[bisect_right(fits, self.start) - 1 : bisect_right(fits, end)]
        """The first is the one in force at the start."""
        self._series: dict[int, CardSeries] = {}

    def assessments(self, key: Key, first: int, last: int) -> Iterator[tuple[int, int, Assessment | None]]:
        """Cut some positions into spans. For each: its first and last, and the assessment that applies to a block."""
        changes = self._ledger.changes_for(self._target, key, after=first, until=last)
        for start, end in spans(first, changes, last):
            yield start, end, self._ledger.at(start).matching(self._target, key)

    @cached_property
    def _ledger(self) -> Ledger:
        return self._snapshot.at(self.end).assessments_since(self.start)

    def fits_between(self, after: int, until: int) -> list[int]:
        """The positions of the fits between two."""
        return self._fits[bisect_right(self._fits, after) : bisect_right(self._fits, until)]

    def decisions_by_points(self, key: Key, first: int, last: int) -> Iterator[tuple[int, Decision]]:
        """What the cards make of a block at `first`, and at each fit up to `last` where that may have changed."""
        panel = self.rulebook.panel(self._target, key)
        fit = bisect_right(self._fits, first) - 1
        beyond = bisect_right(self._fits, last)
        while fit < beyond:
            offset = fit - fit % CARDS_AT_ONCE
            totals = self._series_from(offset).totals(key, slice(fit - offset, beyond - offset))
            decision_at = {total: _decision(panel, total) for total in set(totals)}
            for decision, alike in groupby(map(decision_at.__getitem__, totals)):
                yield max(first, self._fits[fit]), decision
                fit += len(list(alike))

    def _series_from(self, offset: int) -> CardSeries:
        if offset not in self._series:
            cards = cards_of(self._snapshot, self._fits[offset : offset + CARDS_AT_ONCE], self._target)
            self._series[offset] = CardSeries(cards, self.rulebook.model, self._snapshot.renaming)
        return self._series[offset]


def spans(first: int, changes: list[int], last: int) -> Iterator[tuple[int, int]]:
    """The first and the last position of each span, when a new one begins at each of the changes.

    >>> list(spans(3, [5, 6], 9))
    [(3, 4), (5, 5), (6, 9)]
    """
    for change in changes:
        yield first, change - 1
        first = change
    yield first, last


def _decision(panel: Panel, total: int | None) -> Decision:
    if total is None:
        return DEFER
    return panel.decide(*chance_of(total))
