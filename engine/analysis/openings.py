"""On a dated log, a case is held out by deciding it as it opened, from the log as it stood just before."""

from collections.abc import Sequence
from functools import cached_property

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Method
from trisect.engine.analysis.folds import Folds
from trisect.engine.analysis.past import Past
from trisect.engine.analysis.requests import Holding
from trisect.engine.analysis.sample import Sample, sample_of
from trisect.engine.analysis.trials import Contender, HeldOut, Trials
from trisect.projections.model.estimators.interface import NO_PROBABILITY
from trisect.projections.model.evidence import Share
from trisect.projections.model.policies import Panel
from trisect.projections.model.regions import Scale
from trisect.projections.storage.evidence_rows import opened_together, openings_of_evidence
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
    """Each case that is evidence now is scored at its last opening, against its outcome now."""

    method: Method = "opening"
    folds: int | None = None
    dated = True

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._openings = openings_of_evidence(snapshot)
        self.outdated = snapshot.rules_since > self._openings[0].position

    def as_it_is(self, target: str, budget: Budget) -> HeldOut:
        """By the panel, the model and the fit of the day."""
        timeline = Timeline(self._snapshot, target)
        held_out = HeldOut()
        for opening in self._openings:
            budget.check()
            just_before = opening.position - 1
            judge = timeline.judge(just_before)
            block = self._snapshot.at(just_before).block(opening.block)
            members = int(opening.outcome == target)
            place = judge.rulebook.places.get(target)
            if place is None:
                held_out.add(_UNDECLARED, Share(0, 0), members, 1 - members)
            else:
                held_out.add(judge.scale(block.key, target), block.share(place), members, 1 - members)
        return held_out

    def run(self, contenders: Sequence[Contender], budget: Budget) -> list[HeldOut]:
        """As a log would have decided, with a contender's attributes and estimator from the start."""
        return budget.spread(self._past.replay, [(contender,) for contender in contenders])

    @cached_property
    def _past(self) -> Past:
        return Past(self._snapshot, self._openings)
