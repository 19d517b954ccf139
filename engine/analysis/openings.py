"""On a dated log, a case is held out by deciding it at its decision point, from the log as it stood then."""

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Method
from trisect.engine.analysis.folds import Folds
from trisect.engine.analysis.past import DecisionPoint, Past, Relearning
from trisect.engine.analysis.requests import Holding
from trisect.engine.analysis.sample import Sample, sample_of
from trisect.engine.analysis.trials import Contender, HeldOut, Trials
from trisect.engine.learning.stories import Stories
from trisect.projections.model.estimators import ESTIMATORS
from trisect.projections.model.estimators.interface import NO_PROBABILITY
from trisect.projections.model.evidence import Share
from trisect.projections.model.policies import Panel
from trisect.projections.model.regions import Scale
from trisect.projections.storage.evidence_rows import opened_together
from trisect.projections.storage.precedent_rows import newest_cases
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline

_UNDECLARED = Scale(NO_PROBABILITY, Panel({}, [], "conservative"), assessed=False)
"""What decides for a target that has yet to be declared."""


def evidence_of(snapshot: Snapshot, holding: Holding) -> tuple[Sample, Trials]:
    """A log's evidence, and the way to hold it out: as asked, or else by openings if the log is dated."""
    sample = sample_of(snapshot)
    dated = _is_dated(snapshot)
    if holding.method == "opening" or (holding.method is None and dated):
        return sample, Openings(snapshot)
    return sample, Folds(sample, holding.folds, dated)


def _is_dated(snapshot: Snapshot) -> bool:
    """A log is, unless most of its evidence was opened at one time."""
    counts = opened_together(snapshot)
    return 2 * max(counts, default=1) <= sum(counts)


class Openings:
    """Each case that is evidence now is scored at its decision point, against its outcome now."""

    method: Method = "opening"
    folds: int | None = None
    dated = True

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._points = _decision_points(snapshot)
        self.outdated = snapshot.rules_since > self._points[0].position

    def as_it_is(self, target: str, budget: Budget) -> HeldOut:
        """By the panel, the model and the fit of the day."""
        timeline = Timeline(self._snapshot, target)
        held_out = HeldOut()
        for point in self._points:
            budget.check()
            judge = timeline.judge(point.position)
            members = int(point.outcome == target)
            place = judge.rulebook.places.get(target)
            if place is None:
                held_out.add(_UNDECLARED, Share(0, 0), members, 1 - members)
                continue
            key = judge.rulebook.partition.key(point.values)
            block = self._snapshot.at(point.position).block_with(judge.fit.partition, key)
            held_out.add(judge.scale(key, target), block.share(place), members, 1 - members)
        return held_out

    def run(self, contenders: Sequence[Contender], budget: Budget) -> list[HeldOut]:
        """As a log would have decided, with a contender's attributes and estimator from the start."""
        counting = [(contender,) for contender in contenders if not contender.is_recorded]
        counted = iter(budget.spread(self._past.replay, counting))
        results = []
        for contender in contenders:
            if contender.is_recorded:  # It reads its precedents from the log, so it cannot be sent elsewhere.
                results.append(self._past.replay(contender, Relearning(self._snapshot, contender, budget)))
            else:
                results.append(next(counted))
        return results

    @cached_property
    def _past(self) -> Past:
        return Past(self._snapshot, self._points)


def _decision_points(snapshot: Snapshot) -> list[DecisionPoint]:
    """In the order of the log. Only a scorecard waits for `decide_at`; other estimators are tried at the opening."""
    model = snapshot.rulebook.model
    waits = ESTIMATORS[model.estimator.kind].is_recorded
    cases = list(newest_cases(snapshot, evidence_only=True))
    points = []
    for case, story in zip(cases, Stories().of(snapshot, cases, model.decide_at), strict=True):
        if not waits:
            points.append(DecisionPoint(case.opening - 1, story.at_opening, case.outcome))
        elif not story.too_soon:
            points.append(DecisionPoint(story.decision_position(snapshot), story.as_decided, case.outcome))
    return sorted(points, key=attrgetter("position"))
