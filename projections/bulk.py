"""Judging many blocks at once, with the same results as `Judge` gives for each.

Where `Judge` asks the rules about every block, this asks once for all the blocks that a rule cannot tell apart.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache, cached_property, partial
from operator import itemgetter
from typing import Self, TypeVar

from trisect.events.cases import DEFER, Decision
from trisect.projections.judge import Judge, Judgement, judgement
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
_NO_EVIDENCE = Share(0, 0)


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
        in_force = self._rulebook.assessments
        return _once_for_alike(self.keys, in_force.places, partial(in_force.matching, self.target))

    @cached_property
    def stance_places(self) -> list[tuple[int, ...]]:
        """Which of each reviewer's stances applies."""
        rulebook = self._rulebook
        return _once_for_alike(self.keys, self._excepted(), lambda key: rulebook.stances(self.target, key).places)

    @cached_property
    def panels(self) -> list[Panel]:
        """The thresholds that apply."""
        rulebook = self._rulebook
        first_amount = len(rulebook.model.in_use)
        places = self._excepted().union(range(first_amount, first_amount + len(rulebook.partition.amounts)))
        return _once_for_alike(self.keys, places, partial(rulebook.panel, self.target))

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
        estimates = self._estimator.estimates(self.keys)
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
        panel = self._rulebook.panel(self.target, self.keys[row])  # The queue needs few, so not `panels`.
        return Scale(self.estimates[row], panel, assessed=self.assessments[row] is not None)

    def decisions(self) -> list[Decision]:
        """Each block's decision."""
        return [
            panel.decide(k * weight + pro, n * weight + total)
            for panel, (weight, pro, total), (k, n) in zip(self.panels, self.estimates, self.shares, strict=True)
        ]

    def by_judgement(self, make: Callable[[Judgement], _Found]) -> list[_Found]:
        """What `make` gives for each block's judgement. It is called once for all the blocks that share one."""

        @cache
        def made(estimate: Estimate, panel: Panel, assessed: bool, share: Share, points: int | None) -> _Found:
            return make(judgement(Scale(estimate, panel, assessed), share, points))

        assessed = map(bool, self.assessments)
        return list(map(made, self.estimates, self.panels, assessed, self.shares, self.points))


def decisions_of(judge: Judge, target: str, blocks: BlockColumns) -> list[Decision]:
    """As `Judge.decision` for each block."""
    if target not in judge.rulebook.places:
        return [DEFER] * len(blocks.numbers)
    return BulkJudge.of_blocks(judge, target, blocks).decisions()


def decision_by_block(snapshot: Snapshot, target: str) -> dict[int | None, Decision]:
    """The decision of each block that holds cases, by its number."""
    judge = Judge(snapshot)
    by_block: dict[int | None, Decision] = {}
    for blocks in all_blocks(snapshot):
        by_block.update(zip(blocks.numbers, decisions_of(judge, target, blocks), strict=True))
    return by_block


def region_sizes(snapshot: Snapshot, target: str) -> Counter[Decision]:
    """How many cases have each decision."""
    judge = Judge(snapshot)
    sizes: Counter[Decision] = Counter()
    for blocks in all_blocks(snapshot):
        for decision, cases in zip(decisions_of(judge, target, blocks), blocks.cases, strict=True):
            sizes[decision] += cases
    return sizes


def _once_for_alike(keys: Sequence[Key], places: Collection[int], find: Callable[[Key], _Found]) -> list[_Found]:
    """`find` for each key. It is called once for all the keys that agree at these places."""
    if not places:
        return [find(key) for key in keys[:1]] * len(keys)
    patterns = list(map(itemgetter(*places), keys))
    examples = dict(zip(patterns, keys, strict=True))
    found = {pattern: find(key) for pattern, key in examples.items()}
    return [found[pattern] for pattern in patterns]
