"""The rules in force as a page tells them: where the lines are drawn, and who drew them."""

from collections.abc import Iterator
from dataclasses import dataclass

from trisect.engine.present.rendering import probability
from trisect.engine.present.report.happenings import Happening, happening
from trisect.engine.read.cutoffs import point_cutoffs
from trisect.events.cases import ACCEPT, DEFER, REJECT, Decision
from trisect.events.conditions import describe
from trisect.events.model import Labels, Model, Pooling
from trisect.events.numbers import spell
from trisect.events.panel import Losses, ReviewerAmended, ReviewerJoined
from trisect.events.wording import join
from trisect.projections.model.estimators import goes_by_points
from trisect.projections.model.naming import target_in_words
from trisect.projections.model.points import points_in_words
from trisect.projections.model.policies import Panel
from trisect.projections.model.rulebook import Reviewer
from trisect.projections.model.thresholds import Cutoffs
from trisect.projections.storage.report_queries import edit_positions
from trisect.projections.storage.snapshot import Snapshot

_POLICIES = {
    "conservative": "A case is left to a person unless all the reviewers agree.",
    "risky": "The decision is {accept} if any reviewer says so, and {reject} only if all do.",
    "weighted": "The reviewers' thresholds are averaged, by their weights.",
}
_POOLS = {"min": "lowest", "max": "highest", "mean": "mean", "median": "median"}


@dataclass(frozen=True)
class StanceInWords:
    """Where one reviewer draws the lines for some cases."""

    scope: str
    """Empty for their general stance."""
    thresholds: str
    losses: Losses | None


@dataclass(frozen=True)
class ReviewerInWords:
    """One reviewer: each exception and then their general stance, and the event that last set any of those."""

    name: str
    weight: str
    stances: list[StanceInWords]
    set_by: Happening


def reviewers(snapshot: Snapshot, most: int) -> list[ReviewerInWords]:
    """The first of those on the panel."""
    model = snapshot.rulebook.model
    return [
        ReviewerInWords(
            name=reviewer.joined.reviewer,
            weight=spell(reviewer.joined.weight),
            stances=list(_stances(reviewer, model)),
            set_by=happening(snapshot, _last_set(snapshot, reviewer)),
        )
        for reviewer in list(snapshot.rulebook.reviewers.values())[:most]
    ]


def _last_set(snapshot: Snapshot, reviewer: Reviewer) -> int:
    """Where their thresholds were last given. A change of weight alone leaves those as they were."""
    for position in edit_positions(snapshot, reviewer.entry):
        event = snapshot.record(position).event()
        if isinstance(event, ReviewerJoined | ReviewerAmended) and (event.losses or event.thresholds):
            return position
        if isinstance(event, ReviewerAmended) and event.exceptions is not None:
            return position
    return reviewer.entry


def _stances(reviewer: Reviewer, model: Model) -> Iterator[StanceInWords]:
    scopes = [_scope(model, exception.target, describe(exception.where)) for exception in reviewer.joined.exceptions]
    for place, scope in enumerate([*scopes, ""]):
        losses = reviewer.losses(place)
        cutoffs = reviewer.stances[place].cutoffs
        if cutoffs:
            thresholds = limits_in_words(cutoffs, model.labels)
        else:
            assert losses
            thresholds = f"each case has thresholds of its own, by its {join(losses.attributes)}"
        yield StanceInWords(scope=scope, thresholds=thresholds, losses=losses)


def _scope(model: Model, target: str | None, condition: str) -> str:
    parts = []
    if target:
        parts.append(f"the outcome {target_in_words(model, target)}")
    if condition:
        parts.append(f"cases with {condition}")
    return " and ".join(parts) or "every case"


def limits_in_words(limits: Cutoffs, labels: Labels) -> str:
    """Such as "accept at a probability of 60% or more, reject at 20% or less, and otherwise defer"."""
    accepts = f"{labels.accept} at a probability of {probability(limits.alpha)} or more"
    if limits.two_way:
        return f"{accepts}, and otherwise {labels.reject}"
    return f"{accepts}, {labels.reject} at {probability(limits.beta)} or less, and otherwise {labels.defer}"


def ranges_in_words(panel: Panel, model: Model) -> dict[Decision, str]:
    """For each decision, the probabilities and the points that get it. Empty if no thresholds say."""
    limits = panel.limits()
    if limits is None:
        return {}
    ranges: dict[Decision, str] = {
        ACCEPT: f"Probability {probability(limits.alpha)} or more",
        DEFER: "In between, or no probability",
        REJECT: f"Probability {probability(limits.beta)} or less",
    }
    if limits.two_way:
        ranges[DEFER] = "Only cases with no probability"
        ranges[REJECT] = f"Probability below {probability(limits.alpha)}"
    if goes_by_points(model):
        cutoffs = point_cutoffs(panel)
        if cutoffs.accept_from is not None:
            ranges[ACCEPT] += f" (from {points_in_words(cutoffs.accept_from)})"
        if cutoffs.reject_up_to is not None:
            ranges[REJECT] += f" (up to {points_in_words(cutoffs.reject_up_to)})"
    return ranges


def policy_in_words(model: Model) -> str:
    """How several reviewers reach one decision."""
    labels = model.labels
    if isinstance(model.policy, Pooling):
        return (
            f"The {_POOLS[model.policy.alpha]} of the reviewers' thresholds for {labels.accept} applies, "
            f"and the {_POOLS[model.policy.beta]} of those for {labels.reject}."
        )
    return _POLICIES[model.policy].format(accept=labels.accept, reject=labels.reject)
