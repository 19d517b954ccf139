"""Why a case has its decision: the sentences. Those about the probability are the estimator's own.

The first sentence names the target, and the later ones call it "that outcome".
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

from trisect.engine.read.cutoffs import PointCutoffs
from trisect.engine.read.flips import Flip
from trisect.engine.read.prospects import Prospect
from trisect.engine.read.value_changes import ValueChange
from trisect.engine.read.verdicts import Verdict
from trisect.events.cases import ACCEPT, DECISIONS, DEFER, PENDING, REJECT, Decision
from trisect.events.conditions import describe
from trisect.events.errors import counted
from trisect.events.model import Labels, Model, Pooling
from trisect.events.numbers import spell
from trisect.events.panel import Amounts
from trisect.events.wording import chance, figure, join
from trisect.projections.model.partition import Partition, Where
from trisect.projections.model.points import points_in_words
from trisect.projections.model.policies import Panel

_TREATMENTS = {
    ACCEPT: "is treated as having",
    DEFER: "is left to a person, to judge whether it has",
    REJECT: "is treated as not having",
}
_AGAINST_THE_LIMITS = {
    ACCEPT: "reaches the first",
    DEFER: "lies between the two",
    REJECT: "does not exceed the second",
}


def decision(verdict: Verdict, target_label: str) -> Iterator[str]:
    """The decision, and what it means. A bare "accept" or "reject" would seem to be said of the person."""
    treatment = f"{_TREATMENTS[verdict.decision]} the outcome {target_label}"
    subject = f"Case {verdict.case}" if verdict.case else "Such a case"
    if verdict.label != verdict.decision:
        yield f"The decision on {verdict.case or 'such a case'} is {verdict.label}: it {treatment}."
    elif verdict.decision == DEFER:
        yield f"{subject} {treatment} (defer)."
    else:
        yield f"{subject} {treatment} ({verdict.decision} that outcome)."
    if verdict.conflict:
        yield "It is accepted for more than one target, which cannot all be right."


def block(verdict: Verdict, partition: Partition, where: Where) -> Iterator[str]:
    """The case's block, and that block's evidence. `where` is what the cases that it is compared with share."""
    if partition.numbers:
        alike = describe(where)
        cases = f"the cases with {alike}" if alike else "all cases"
        yield f"It is compared with {cases}, whatever their exact {join(partition.numbers)}."
    else:
        yield _company(verdict, where)
    yield _evidence(verdict)


def _company(verdict: Verdict, where: Where) -> str:
    alike = "in the one block there is"
    if where:
        alike = f"with {describe(where)}"
    if not verdict.case:
        return f"It would join {counted(verdict.cases, 'case')} {alike}."
    if verdict.cases > 1:
        return f"It is one of {verdict.cases:,} cases {alike}."
    return f"It is the only case {alike}."


def _evidence(verdict: Verdict) -> str:
    known = "No outcome among them counts yet"
    if verdict.evidence_count:
        known = f"Of the {verdict.evidence_count:,} whose outcome counts, {verdict.member_count:,} had that outcome"
    if verdict.evidence:
        return f"{known}; its own outcome is among them."
    if verdict.outcome != PENDING:
        return f"{known}; its own outcome will count once it reaches the horizon."
    return f"{known}."


def main_reasons(reasons: Sequence[str]) -> str:
    """What gave a case its points."""
    if not reasons:
        return "None of its values pushes it that way; the base points, which every case gets, do."
    if len(reasons) == 1:
        return f"The main reason: {reasons[0]}."
    return f"The main reasons: {'; '.join(reasons)}."


def amounts(gone_by: Amounts) -> Iterator[str]:
    """The case's amounts that its losses go by."""
    if gone_by:
        each = [f"{name} of {spell(amount)}" for name, amount in gone_by.items()]
        yield f"The losses go by its {join(each)}."


def panel(model: Model, deciding: Panel, cutoffs: PointCutoffs | None, verdict: Verdict) -> Iterator[str]:
    """Where the panel draws its lines, in points if there are `cutoffs`, and who would decide otherwise."""
    if deciding.lacking:
        yield f"It is deferred because it has no {join(deciding.lacking)}, which the losses go by."
        return
    if not verdict.votes:
        yield "The panel is empty, so every case is deferred."
        return
    if verdict.probability is None:
        yield "With no probability, a case is deferred."
        return
    labels = model.labels
    limits = deciding.limits()
    if limits is None:
        yield "That puts them out of their usual order, so no thresholds apply: the least expected loss settles a vote."
        yield from _dissent(labels, verdict)
        return
    says = f"{_who_decides(model, verdict)} says"
    accepts = f"{says} {labels.accept} from {chance(limits.alpha)} upwards"
    if cutoffs:
        yield f"{says} {cutoffs_in_words(cutoffs, labels.by_decision())}."
    elif limits.two_way:
        yield f"{accepts}, and else {labels.reject}."
    else:
        rejects = f"{labels.reject} up to {chance(limits.beta)}"
        yield f"{accepts} and {rejects}; this probability {_AGAINST_THE_LIMITS[verdict.decision]}."
    yield from _dissent(labels, verdict)


def cutoffs_in_words(cutoffs: PointCutoffs, labels: Mapping[Decision, str]) -> str:
    """Such as "accept at 9 points or more, reject at -51 points or fewer and otherwise defer"."""
    if cutoffs.per:
        return f"each case has its own, by its {join(cutoffs.per)}; trisect explain gives them"
    if cutoffs.always:
        return f"{labels[cutoffs.always]} whatever the points"
    parts = []
    if cutoffs.accept_from is not None:
        parts.append(f"{labels[ACCEPT]} at {points_in_words(cutoffs.accept_from)} or more")
    if cutoffs.reject_up_to is not None:
        parts.append(f"{labels[REJECT]} at {points_in_words(cutoffs.reject_up_to)} or fewer")
    if cutoffs.reject_up_to is None or cutoffs.reject_up_to + 1 != cutoffs.accept_from:
        parts.append(f"otherwise {labels[DEFER]}")
    return join(parts)


def _who_decides(model: Model, verdict: Verdict) -> str:
    if len(verdict.votes) == 1:
        (name,) = verdict.votes
        return f"Reviewer {name}"
    policy = str(model.policy)
    if isinstance(model.policy, Pooling):
        policy = f"{model.policy.alpha} α and {model.policy.beta} β"
    return f"The panel of {len(verdict.votes)}, under the policy {policy},"


def _dissent(labels: Labels, verdict: Verdict) -> Iterator[str]:
    for other in DECISIONS:
        names = [name for name, vote in verdict.votes.items() if vote == other]
        if names and other != verdict.decision:
            noun = "Reviewer" if len(names) == 1 else "Reviewers"
            yield f"{noun} {join(names)} would say {labels.by_decision()[other]}."


def nearest_flips(labels: Labels, flips: Sequence[Flip], rests_on_fit: bool) -> Iterator[str]:
    """The fewest further outcomes of each kind that would change the decision."""
    label = labels.by_decision()
    by_members = [flip for flip in flips if flip.members]
    by_others = [flip for flip in flips if flip.non_members]
    ways = []
    for flip in by_members[:1]:
        ways.append(f"{flip.members:,} more with that outcome would make it {label[flip.decision]}")
    for flip in by_others[:1]:
        ways.append(f"{flip.non_members:,} more without that outcome would make it {label[flip.decision]}")
    if not ways:
        return
    opening = "Among such cases"
    if rests_on_fit:
        opening += " and until the next fit"
    yield f"{opening}, {'; '.join(ways)}."


def what_would_change_it(
    labels: Labels, distances: Mapping[Decision, int], changes: Sequence[ValueChange]
) -> Iterator[str]:
    """How many points away each other decision is, and the smallest single change of value that would bring it."""
    label = labels.by_decision()
    ways = []
    for other, points in distances.items():
        direction = "more" if points > 0 else "fewer"
        ways.append(f"{label[other]} with {counted(abs(points), 'point')} {direction}")
    if ways:
        yield f"The decision would be {', or '.join(ways)}."
    smallest: dict[Decision, ValueChange] = {}
    for change in changes:
        smallest.setdefault(change.decision, change)
    for other, change in smallest.items():
        total = "" if change.points is None else f", at {points_in_words(change.points)}"
        yield f"If it had {change.condition} instead, the decision would be {label[other]}{total}."
    if ways and not changes:
        yield "No single change of value would do that."


def unobserved() -> str:
    """For a case that has passed the horizon after an intervention."""
    return "It is past the horizon but stays pending, since what was done may have kept its outcome from showing."


def prospect(best: Prospect | None) -> Iterator[str]:
    """What is most worth finding out, if anything is."""
    if best is None:
        return
    saving = figure(best.worth)
    yield f"Finding out its {best.attribute} is worth most: it should save {saving} in losses, net of its cost."


def last_action(labels: Labels, verdict: Verdict, cite: Callable[[int], int]) -> Iterator[str]:
    """What a person last decided, if anyone has."""
    if not verdict.actions:
        return
    last = verdict.actions[-1]
    label = labels.by_decision()
    sentence = f"At position {cite(last.position)}, {last.by or 'a person'} decided {label[last.decision]}"
    if last.override:
        sentence += ", against the engine"
    if last.said != verdict.decision:
        sentence += f"; the engine said {label[last.said]} then"
    yield f"{sentence}."
