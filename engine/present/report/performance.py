"""How well the decisions hold: overall, period by period, and group by group."""

from dataclasses import dataclass
from operator import attrgetter

from trisect.engine.analysis.backtest import backtest
from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Backtest
from trisect.engine.analysis.group_rates import held_out_groups
from trisect.engine.analysis.monitor import monitor
from trisect.engine.analysis.monitor_findings import Monitoring
from trisect.engine.analysis.openings import Openings, evidence_of
from trisect.engine.analysis.periods import shortest_period
from trisect.engine.analysis.requests import Holding
from trisect.engine.analysis.sample import TooLittleEvidence
from trisect.engine.analysis.settling_attributes import settling_sentences
from trisect.engine.analysis.trials import Trials
from trisect.engine.read.groups import Group
from trisect.engine.read.verdicts import Regions
from trisect.events.cases import ACCEPT, DEFER, REJECT
from trisect.events.model import Model
from trisect.projections.storage.snapshot import Snapshot

MOST_MONITORED = 100_000
"""Cases, in the whole report: the targets share them."""
_MOST_PROTECTED = 6
_MOST_UNPROTECTED = 2
_MOST_GROUPS = 12
_HEADLINES = 2
"""A backtest's first sentences give its cost and its errors, which the page tells with their counts instead."""


@dataclass(frozen=True)
class Tested:
    """A backtest, with the counts behind its rates."""

    result: Backtest
    deferred: int
    decided: int
    wrong: int
    remarks: tuple[str, ...]
    doubts: tuple[str, ...]
    """Those of the remarks that say why the figures may flatter."""


@dataclass(frozen=True)
class GroupComparison:
    """The largest groups by one attribute."""

    attribute: str
    groups: list[Group]
    left_out: int


@dataclass(frozen=True)
class Performance:
    """Each part is None, or empty, if the log has too little for it."""

    tested: Tested | None
    monitoring: Monitoring | None
    too_many_to_monitor: bool
    comparisons: list[GroupComparison]
    not_compared: list[str]
    """The protected attributes for which there was no room."""


def performance(snapshot: Snapshot, regions: Regions, is_dated: bool, target_count: int) -> Performance:
    """All three parts rest on one replay of the past."""
    budget = Budget(float("inf"))
    trials = _trials(snapshot, regions)
    too_many = regions.cases * target_count > MOST_MONITORED
    tested = monitoring = None
    comparisons = []
    if trials:
        tested = _tested(trials, regions.target, budget)
        comparisons = _comparisons(trials, regions.target, budget)
    if is_dated and not too_many:
        openings = trials if isinstance(trials, Openings) else Openings(snapshot)
        if cases := openings.replayed(regions.target, budget):
            monitoring = monitor(snapshot, regions.target, shortest_period(cases), None, budget, openings)
    return Performance(
        tested=tested,
        monitoring=monitoring,
        too_many_to_monitor=is_dated and too_many,
        comparisons=comparisons,
        not_compared=protected(snapshot.rulebook.model)[_MOST_PROTECTED:],
    )


def protected(model: Model) -> list[str]:
    """The attributes that are recorded only for comparing groups."""
    return [name for name, attribute in model.attributes.items() if attribute.protected]


def _trials(snapshot: Snapshot, regions: Regions) -> Trials | None:
    if regions.evidence < 2:
        return None
    try:
        return evidence_of(snapshot, Holding())
    except TooLittleEvidence:
        return None


def _tested(trials: Trials, target: str, budget: Budget) -> Tested | None:
    result, _ = backtest(trials, target, budget)
    if result.start_up == result.cases:
        return None
    _, accepted_others = result.outcomes[ACCEPT]
    rejected_members, _ = result.outcomes[REJECT]
    deferred = sum(result.outcomes[DEFER])
    cases = trials.by_todays_settings(target, budget).cases if isinstance(trials, Openings) else []
    return Tested(
        result=result,
        deferred=deferred,
        decided=result.cases - deferred,
        wrong=accepted_others + rejected_members,
        remarks=result.sentences[_HEADLINES:],
        doubts=tuple(settling_sentences(trials, target, cases)),
    )


def _comparisons(trials: Trials, target: str, budget: Budget) -> list[GroupComparison]:
    """By the protected attributes. If there are none, by categories that are recorded but play no part."""
    model = trials.model
    if names := protected(model):
        return [_comparison(trials, name, target, budget) for name in names[:_MOST_PROTECTED]]
    read = (*model.in_use, *trials.rulebook.partition.numbers)
    unused = [name for name, attribute in model.attributes.items() if name not in read and not attribute.cuts]
    comparisons = [_comparison(trials, name, target, budget) for name in unused[:_MOST_UNPROTECTED]]
    return [comparison for comparison in comparisons if len(comparison.groups) > 1 and not comparison.left_out]


def _comparison(trials: Trials, attribute: str, target: str, budget: Budget) -> GroupComparison:
    """A group that is treated worse is kept before a larger one that is not."""
    groups = held_out_groups(trials, attribute, target, budget)
    by_size = sorted(groups, key=attrgetter("cases"), reverse=True)
    by_size.sort(key=lambda group: not (group.false_accepts.worse or group.false_rejects.worse))
    kept = {group.name for group in by_size[:_MOST_GROUPS]}
    shown = [group for group in groups if group.name in kept]
    return GroupComparison(attribute=attribute, groups=shown, left_out=len(groups) - len(shown))
