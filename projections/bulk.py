"""Judging many blocks at once, with the same results as `Judge` gives for each.

Where `Judge` asks the rules about every block, this asks once for all the blocks that a rule cannot tell apart.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from operator import itemgetter
from typing import TypeVar

from trisect.projections.judge import Judge
from trisect.projections.model.assessments import Assessment
from trisect.projections.model.estimators.interface import Estimate
from trisect.projections.model.evidence import Share
from trisect.projections.model.partition import Key, Selector
from trisect.projections.model.regions import Scale, assessed_estimate
from trisect.projections.storage.pending_rows import evidence_by_family
from trisect.projections.storage.snapshot import Snapshot

_Found = TypeVar("_Found")
_NO_EVIDENCE = Share(0, 0)


class BulkJudge:
    """Decides the blocks with some `keys` for one target. Each list has an item for each key, and is made on demand."""

    def __init__(self, snapshot: Snapshot, target: str, keys: Sequence[Key]) -> None:
        self.judge = Judge(snapshot)
        self.target = target
        self.keys = keys
        self._snapshot = snapshot
        self._rulebook = snapshot.rulebook
        self._estimator = self.judge.estimator(target)

    @cached_property
    def assessments(self) -> list[Assessment | None]:
        """The one that takes the estimator's place, if any does."""
        in_force = self._rulebook.assessments
        selectors = [assessment.selector for assessment in in_force]
        return _once_for_alike(self.keys, selectors, lambda key: in_force.matching(self.target, key))

    @cached_property
    def stance_places(self) -> list[tuple[int, ...]]:
        """Which of each reviewer's stances applies."""
        rulebook = self._rulebook
        selectors = [stance.where for reviewer in rulebook.reviewers.values() for stance in reviewer.stances]
        return _once_for_alike(self.keys, selectors, lambda key: rulebook.stances(self.target, key).places)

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
        known = evidence_by_family(self._snapshot, self._rulebook.places[self.target])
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
        panel = self._rulebook.panel(self.target, self.keys[row])
        return Scale(self.estimates[row], panel, assessed=self.assessments[row] is not None)


def _once_for_alike(keys: Sequence[Key], selectors: Iterable[Selector], find: Callable[[Key], _Found]) -> list[_Found]:
    """`find` for each key. It is called once for all the keys that agree wherever the `selectors` look."""
    places = {place for selector in selectors for place, _ in selector}
    if not places:
        return [find(key) for key in keys[:1]] * len(keys)
    patterns = list(map(itemgetter(*places), keys))
    examples = dict(zip(patterns, keys, strict=True))
    found = {pattern: find(key) for pattern, key in examples.items()}
    return [found[pattern] for pattern in patterns]
