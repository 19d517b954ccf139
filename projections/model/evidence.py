"""Counting the evidence: the cases whose outcome is known.

This is the one place where it is counted, and where a fit falls due. The fold counts a log's cases here, and so do the
analyses that ask how another estimator, or other attributes, would have done.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple

import msgspec
from pydantic_core import to_json

from trisect.events.cases import Fitted
from trisect.events.model import Model
from trisect.projections.model.partition import Code, Key

AttributeValue = tuple[int, Code]
"""An attribute, by its place among those in use, and one of its codes."""


class Share(NamedTuple):
    """k members among n evidence cases."""

    k: int
    n: int


class Counts(msgspec.Struct, eq=False, gc=False):
    """n, and k for each target in the model's order. Targets past the end of `members` have none.

    The fold keeps very many of these, and none is part of a cycle. So the garbage collector is told to pass them by.
    """

    evidence: int = 0
    members: tuple[int, ...] = ()

    def add(self, place: int | None, change: int) -> None:
        """Count evidence cases in or out: members of the target at `place`, or with None outsiders."""
        self.evidence += change
        if place is None:
            return
        members = [*self.members]
        while place >= len(members):
            members.append(0)
        members[place] += change
        self.members = tuple(members)

    def share(self, place: int) -> Share:
        """k and n for the target at `place`."""
        if place < len(self.members):
            return Share(self.members[place], self.evidence)
        return Share(0, self.evidence)

    def count_of(self, place: int | None) -> int:
        """The members of the target at `place`, or with None the outsiders."""
        if place is None:
            return self.evidence - sum(self.members)
        return self.share(place).k


class Block(Counts):
    """The cases that agree on every attribute in use."""

    number: int = 0
    key: Key = ()
    cases: int = 0
    """How many it holds, pending ones included."""
    family: int = 0
    """If its key has numbers: the block without them, which holds no cases but counts the evidence for it."""


class Totals(Counts):
    """K and N over all blocks, and how far the evidence has moved since the last fit."""

    kinds: list[int] = msgspec.field(default_factory=list)
    """How many different values of each attribute in use occur in the evidence."""
    unfitted: int = 0
    """How many steps have added, removed or altered evidence since the last fit."""
    unfitted_step: int = 0
    """The position at which the last of those steps began."""


def lot(key: Key, outcome: str, earlier_alike: int) -> int:
    """A positive number that looks random, for a case that opens with its outcome.

    When more cases open at one time than a fit can learn from, those with the highest lots are taken. A table's cases
    draw the same lots between them in whatever order its rows come.
    """
    digest = blake2b(to_json((key, outcome, earlier_alike)), digest_size=5).digest()
    return 1 + int.from_bytes(digest)


class RecordedFit(NamedTuple):
    """What the event of a fit holds, for an estimator that is learnt once and recorded."""

    event: Fitted | None
    """None if there has been no fit since the attributes in use last changed."""
    target: str
    model: Model
    attributes: Sequence[str]
    """Those that a block's key has codes for."""


@dataclass(slots=True)
class FitEvidence:
    """What an estimator learns from: one target's evidence, as it stood at a fit."""

    whole: Share
    kinds: Sequence[int]
    """How many different values of each attribute in use occur in it."""
    with_value: Callable[[int, Code], Share]
    """The part of it that has a code for the attribute at a place."""
    recorded: Callable[[], RecordedFit]
    """Reads the fit's event, which takes a while."""
    memo: dict[str, Any] = field(default_factory=dict)
    """For what the estimator works out. It is kept between questions, until the fit or the rules change."""


def _none_stored(place: int, code: Code) -> Counts:
    return Counts()


class Evidence:
    """Follows cases from block to block, and keeps the counts by block, by value and in all.

    A block's own counts are always current. The others are brought up to date by `settle`, many changes at once.

    Parameters
    ----------
    places
        Where each target's count stands in `members`.
    totals
        Where it starts from. It is updated in place.
    fitted
        N at the last fit.
    stored
        The counts that a value starts from.
    counts_values
        Whether to keep the counts by value, and the `kinds` of the totals.

    Examples
    --------
    >>> evidence = Evidence({"fraud": 0}, Totals(kinds=[0]))
    >>> glass = Block(key=("glass",))
    >>> evidence.move(None, None, glass, "fraud", step=2)
    >>> evidence.fit_is_due()
    True
    >>> evidence.fit()
    >>> evidence.by_value[0, "glass"].share(0)
    Share(k=1, n=1)
    """

    def __init__(
        self,
        places: Mapping[str, int],
        totals: Totals,
        fitted: int = 0,
        stored: Callable[[int, Code], Counts] = _none_stored,
        counts_values: bool = True,
    ) -> None:
        self.counts_values = counts_values
        self.places = places
        self.totals = totals
        self.by_value: dict[AttributeValue, Counts] = {}
        self._changed: dict[AttributeValue, Counts] = {}
        self._fitted = fitted
        self._stored = stored
        self._unsettled: defaultdict[int | None, defaultdict[Block, int]] = defaultdict(_by_block)

    def move(self, left: Block | None, was: str | None, entered: Block | None, now: str | None, step: int) -> None:
        """One case leaves a block and enters a block, perhaps the same one.

        `was` and `now` are the outcomes that it is evidence of before and after, or None. `step` is the position at
        which the step began.
        """
        if left:
            left.cases -= 1
        if entered:
            entered.cases += 1
        if was or now:
            self.move_outcome(left, was, entered, now, step)

    def move_outcome(
        self, left: Block | None, was: str | None, entered: Block | None, now: str | None, step: int
    ) -> None:
        """As `move`, but only the evidence moves: the blocks' counts of cases stay."""
        if left and was:
            self._count(left, self.places.get(was), -1)
        if entered and now:
            self._count(entered, self.places.get(now), 1)
        totals = self.totals
        if (was or now) and totals.unfitted_step != step:
            totals.unfitted += 1
            totals.unfitted_step = step

    def add(self, block: Block, outcome: str) -> None:
        """Count an outcome in a block when cases are put in blocks anew, which is no change to the evidence."""
        self._count(block, self.places.get(outcome), 1)

    def _count(self, block: Block, place: int | None, change: int) -> None:
        block.add(place, change)
        if self.counts_values:
            self._unsettled[place][block] += change
        else:
            self.totals.add(place, change)

    def fit_is_due(self) -> bool:
        """Whether the steps that changed evidence since the last fit have reached max(1, N/10), N being that fit's."""
        return self.totals.unfitted * 10 >= max(1, self._fitted)

    def unfitted_since(self, position: int) -> bool:
        """Whether a step after this position changed the evidence, and no fit has followed."""
        return self.totals.unfitted > 0 and self.totals.unfitted_step > position

    def fit(self) -> None:
        """Take up the evidence as it now stands."""
        self.settle()
        self.totals.unfitted = 0
        self._fitted = self.totals.evidence

    def for_target(self, target: str, recorded: Callable[[], RecordedFit]) -> FitEvidence:
        """The counts as last settled, for an estimator. They hold until the next `settle` or `fit`."""
        place = self.places[target]

        def with_value(attribute: int, code: Code) -> Share:
            return self._counts(attribute, code).share(place)

        return FitEvidence(self.totals.share(place), self.totals.kinds, with_value, recorded)

    def settle(self) -> None:
        """Bring the totals and the counts by value up to date with the blocks."""
        for place, by_block in self._unsettled.items():
            changes = list(by_block.values())
            columns = zip(*(block.key for block in by_block), strict=True)
            self.count_many(place, sum(changes), (_summed_by_code(codes, changes) for codes in columns))
        self._unsettled.clear()

    def count_many(self, place: int | None, cases: int, by_attribute: Iterable[Mapping[Code, int]]) -> None:
        """Count many cases of one outcome at once, given how many of them have each code of each attribute."""
        self.totals.add(place, cases)
        kinds = self.totals.kinds
        for attribute, by_code in enumerate(by_attribute):
            for code, change in by_code.items():
                counts = self._counts(attribute, code)
                if counts.evidence:
                    kinds[attribute] -= 1
                counts.add(place, change)
                if counts.evidence:
                    kinds[attribute] += 1
                self._changed[attribute, code] = counts

    def recount_values(self, blocks: Iterable[Block], stale: Iterable[AttributeValue]) -> None:
        """Work out the counts by value from all the blocks. Those that are `stale` were stored, and no longer hold."""
        by_value = defaultdict(Counts, {value: Counts() for value in stale})
        for block in blocks:
            by_outcome = [*enumerate(block.members), (None, block.count_of(None))]
            for value in enumerate(block.key):
                for place, cases in by_outcome:
                    by_value[value].add(place, cases)
        self.totals.kinds = [0] * len(self.totals.kinds)
        for (attribute, _), counts in by_value.items():
            if counts.evidence:
                self.totals.kinds[attribute] += 1
        self.by_value = dict(by_value)
        self._changed = dict(by_value)

    def take_changed(self) -> dict[AttributeValue, Counts]:
        """The counts by value that have changed since this was last asked."""
        self.settle()
        changed = self._changed
        self._changed = {}
        return changed

    def _counts(self, attribute: int, code: Code) -> Counts:
        counts = self.by_value.get((attribute, code))
        if counts is None:
            counts = self.by_value[attribute, code] = self._stored(attribute, code)
        return counts


def _by_block() -> defaultdict[Block, int]:
    return defaultdict(int)


def _summed_by_code(codes: Sequence[Code], changes: Sequence[int]) -> dict[Code, int]:
    sums = dict.fromkeys(codes, 0)
    for code, change in zip(codes, changes, strict=True):
        sums[code] += change
    return sums
