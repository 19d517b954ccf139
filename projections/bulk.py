"""Judging many blocks at once, with the same results as `Judge` gives for each.

Where `Judge` asks the rules about every block, this asks once for all the blocks that a rule cannot tell apart.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache, cached_property, lru_cache, partial
from itertools import repeat
from operator import getitem, itemgetter
from typing import Generic, Self, TypeVar

from trisect.events.cases import DECISIONS, DEFER, Decision
from trisect.projections.judge import Judge, Judgement, judgement
from trisect.projections.model.amount_runs import decisions_along, plain_amount
from trisect.projections.model.assessments import Assessment
from trisect.projections.model.estimators.interface import Estimate
from trisect.projections.model.evidence import Share
from trisect.projections.model.partition import Key
from trisect.projections.model.policies import Panel
from trisect.projections.model.regions import Scale, assessed_estimate
from trisect.projections.storage.block_columns import BlockColumns, all_blocks
from trisect.projections.storage.pending_rows import evidence_by_family
from trisect.projections.storage.snapshot import Snapshot

_Found = TypeVar("_Found")
_Mark = TypeVar("_Mark", bound=Hashable)
_NO_EVIDENCE = Share(0, 0)
_REMEMBERED_JUDGEMENTS = 4_096
_DECISION_OR_NONE: tuple[Decision | None, ...] = (None, *DECISIONS)
_PLACE_OF_DECISION = {decision: place for place, decision in enumerate(_DECISION_OR_NONE)}


class BulkJudge:
    """Decides the blocks with some `keys` for one target. Each list has an item for each key, and is made on demand."""

    def __init__(self, judge: Judge, target: str, keys: Sequence[Key]) -> None:
        self.judge = judge
        self.target = target
        self.keys = keys
        self._rulebook = judge.rulebook
        self._estimator = judge.estimator(target)

    @classmethod
    def of_blocks(cls, judge: Judge, target: str, blocks: BlockColumns) -> Self:
        """For blocks that come with their evidence."""
        bulk = cls(judge, target, blocks.keys)
        bulk.shares = blocks.shares(judge.rulebook.places[target])
        return bulk

    @cached_property
    def assessments(self) -> list[Assessment | None]:
        """The one that takes the estimator's place, if any does."""
        return self._rulebook.assessments.matching_each(self.target, self.keys)

    @cached_property
    def stance_places(self) -> list[tuple[int, ...]]:
        """Which of each reviewer's stances applies."""
        rulebook = self._rulebook
        return _once_for_alike(self.keys, self._excepted(), lambda key: rulebook.stances(self.target, key).places)

    @cached_property
    def panels(self) -> list[Panel]:
        """The thresholds that apply."""
        places = self._excepted().union(self._amount_places())
        return _once_for_alike(self.keys, places, partial(self._rulebook.panel, self.target))

    def _panel(self, row: int) -> Panel:
        return self._rulebook.panel(self.target, self.keys[row])

    def _excepted(self) -> set[int]:
        """The places in a key that the reviewers' exceptions look at."""
        reviewers = self._rulebook.reviewers.values()
        return {place for reviewer in reviewers for stance in reviewer.stances for place, _ in stance.where}

    @cached_property
    def points(self) -> Sequence[int | None]:
        """Each block's total on the scorecard, whether or not an assessment takes its place."""
        reader = self._estimator.reader()
        if reader is None:
            return [None] * len(self.keys)
        return reader.totals(self.keys)

    @cached_property
    def estimates(self) -> list[Estimate]:
        """How each block's own evidence gives its probability."""
        estimates = self._estimator.estimates(self.keys, self.points)
        if any(self.assessments):
            for row, assessment in enumerate(self.assessments):
                if assessment is not None:
                    estimates[row] = assessed_estimate(assessment)
        return estimates

    @cached_property
    def shares(self) -> list[Share]:
        """The evidence that bears on each block at once. Under an estimator that goes by none, it is not read."""
        if not self._estimator.uses_own_evidence:
            return [_NO_EVIDENCE] * len(self.keys)
        known = evidence_by_family(self.judge.snapshot, self._rulebook.places[self.target])
        families = map(self._rulebook.partition.family_key, self.keys)
        return [known.get(family, _NO_EVIDENCE) for family in families]

    def rough_probabilities(self) -> list[float | None]:
        """Each probability as the nearest float, which will do for sorting but never for deciding."""
        return [
            (k * weight + pro) / (n * weight + total) if total or n * weight else None
            for (weight, pro, total), (k, n) in zip(self.estimates, self.shares, strict=True)
        ]

    def scale(self, row: int) -> Scale:
        """What decides the block at this place among the keys, given its `shares`."""
        return Scale(self.estimates[row], self._panel(row), assessed=self.assessments[row] is not None)

    @cached_property
    def decisions(self) -> list[Decision]:
        """Each block's decision."""
        if len(self._rulebook.partition.amounts) == 1 and self._rulebook.goes_by_votes:
            by_row = self._decisions_along_amounts()
            return [by_row.get(row) or self.scale(row).decide(*share) for row, share in enumerate(self.shares)]
        return list(map(cache(_decision), self.panels, self.estimates, self.shares))

    def _decisions_along_amounts(self) -> dict[int, Decision]:
        """Those of the rows that have a probability and a plain amount."""
        (amounts,) = self._plain_amounts
        rows_alike = defaultdict(list)
        for row, ((weight, pro, total), (k, n)) in enumerate(zip(self.estimates, self.shares, strict=True)):
            if row in amounts and (total or n * weight):
                rows_alike[k * weight + pro, n * weight + total, self.stance_places[row]].append(row)
        by_row: dict[int, Decision] = {}
        for (numerator, denominator, _), rows in rows_alike.items():
            rows.sort(key=amounts.__getitem__)
            by_row |= decisions_along(rows, self._panel, Fraction(numerator, denominator))
        return by_row

    @cached_property
    def _plain_amounts(self) -> list[dict[int, Decimal]]:
        """For each attribute that losses go by, its amount in each row that has a plain one."""
        columns = (map(plain_amount, map(itemgetter(place), self.keys)) for place in self._amount_places())
        return [{row: amount for row, amount in enumerate(column) if amount is not None} for column in columns]

    def _amount_places(self) -> range:
        first = len(self._rulebook.model.in_use)
        return range(first, first + len(self._rulebook.partition.amounts))

    def rows_in_doubt(self) -> list[int]:
        """Those that may lack a score or an amount. No other does."""
        rows = {row for row, estimate in enumerate(self.estimates) if not estimate.total and not estimate.weight}
        for amounts in self._plain_amounts:
            rows.update(row for row in range(len(self.keys)) if row not in amounts)
        return sorted(rows)


class PerJudgement(Generic[_Found]):
    """Gives what `make` gives for each block's judgement. It is called about once for all the blocks that share one."""

    def __init__(self, make: Callable[[Judgement], _Found]) -> None:
        @lru_cache(_REMEMBERED_JUDGEMENTS)
        def made(estimate: Estimate, panel: Panel, assessed: bool, share: Share, points: int | None) -> _Found:
            return make(judgement(Scale(estimate, panel, assessed), share, points))

        self._made = made

    def __call__(self, bulk: BulkJudge) -> list[_Found]:
        assessed = map(bool, bulk.assessments)
        return list(map(self._made, bulk.estimates, bulk.panels, assessed, bulk.shares, bulk.points))


def decisions_of(judge: Judge, target: str, blocks: BlockColumns) -> list[Decision]:
    """As `Judge.decision` for each block."""
    if target not in judge.rulebook.places:
        return [DEFER] * len(blocks.numbers)
    return BulkJudge.of_blocks(judge, target, blocks).decisions


def _decision(panel: Panel, estimate: Estimate, share: Share) -> Decision:
    return Scale(estimate, panel, assessed=False).decide(*share)


def cases_by(marks: Iterable[_Mark], cases: Iterable[int]) -> Counter[_Mark]:
    """Add up the cases of the blocks that have the same mark, such as a decision. Most blocks are of the same size."""
    totals: Counter[_Mark] = Counter()
    for (mark, size), blocks in Counter(zip(marks, cases, strict=True)).items():
        totals[mark] += size * blocks
    return totals


class BlockDecisions:
    """One target's decision of every block, by its number. There may be one for each case, so each takes a byte."""

    def __init__(self) -> None:
        self._places = bytearray(1)

    def __getitem__(self, number: int) -> Decision | None:
        """None for a block that holds no cases."""
        return _DECISION_OR_NONE[self._places[number]]

    def of(self, numbers: Iterable[int]) -> Iterator[Decision | None]:
        """The same for many."""
        return map(getitem, repeat(_DECISION_OR_NONE), map(getitem, repeat(self._places), numbers))

    def extend(self, numbers: Sequence[int], decisions: Iterable[Decision]) -> None:
        """Take in further blocks, whose numbers rise."""
        places = self._places
        places.extend(bytes(numbers[-1] + 1 - len(places)))
        for number, decision in zip(numbers, decisions, strict=True):
            places[number] = _PLACE_OF_DECISION[decision]


def block_decisions(snapshot: Snapshot, targets: Sequence[str]) -> list[BlockDecisions]:
    """Those of each of these targets."""
    judge = Judge(snapshot)
    by_target = [BlockDecisions() for _ in targets]
    for blocks in all_blocks(snapshot):
        for target, decided in zip(targets, by_target, strict=True):
            decided.extend(blocks.numbers, decisions_of(judge, target, blocks))
    return by_target


def _once_for_alike(keys: Sequence[Key], places: Collection[int], find: Callable[[Key], _Found]) -> list[_Found]:
    """`find` for each key. It is called once for all the keys that agree at these places."""
    if not places:
        return [find(key) for key in keys[:1]] * len(keys)
    patterns = list(map(itemgetter(*places), keys))
    examples = dict(zip(patterns, keys, strict=True))
    found = {pattern: find(key) for pattern, key in examples.items()}
    return [found[pattern] for pattern in patterns]
