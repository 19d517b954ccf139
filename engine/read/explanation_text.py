"""Why a case has its decision: the sentences. Those about the probability are the estimator's own."""

from collections.abc import Iterator, Sequence

from trisect.engine.read.flips import Flip
from trisect.engine.read.prospects import Prospect
from trisect.engine.read.verdicts import Verdict
from trisect.events.cases import ACCEPT, DECISIONS, DEFER, PENDING, REJECT
from trisect.events.conditions import describe
from trisect.events.errors import counted
from trisect.events.model import Labels, Model, Pooling
from trisect.events.wording import chance, figure, join
from trisect.projections.model.thresholds import Cutoffs

_AGAINST_THE_LIMITS = {
    ACCEPT: "reaches the first",
    DEFER: "lies between the two",
    REJECT: "does not exceed the second",
}


def decision(verdict: Verdict) -> Iterator[str]:
    """The decision, the case's block, and that block's evidence."""
    named = verdict.label
    if verdict.label != verdict.decision:
        named += f" ({verdict.decision})"
    yield f"For {verdict.target}, the decision on {verdict.case} is {named}."
    yield _company(verdict)
    yield _evidence(verdict)
    if verdict.conflict:
        yield "It is accepted for more than one target, which cannot all be right."


def _company(verdict: Verdict) -> str:
    alike = "in the one block there is"
    if verdict.where:
        alike = f"with {describe(verdict.where)}"
    if verdict.cases > 1:
        return f"It is one of {verdict.cases:,} cases {alike}."
    return f"It is the only case {alike}."


def _evidence(verdict: Verdict) -> str:
    known = "No outcome among them counts yet"
    if verdict.evidence_count:
        verb = "is" if verdict.member_count == 1 else "are"
        known = (
            f"Of the {verdict.evidence_count:,} whose outcome counts, "
            f"{verdict.member_count:,} {verb} in {verdict.target}"
        )
    if verdict.evidence:
        return f"{known}; its own outcome is among them."
    if verdict.outcome != PENDING:
        return f"{known}; its own outcome will count once it reaches the horizon."
    return f"{known}."


def panel(model: Model, limits: Cutoffs | None, verdict: Verdict) -> Iterator[str]:
    """Where the panel draws its lines, and who would decide otherwise."""
    if limits is None:
        yield "The panel is empty, so every case is deferred."
        return
    if verdict.probability is None:
        yield "With no probability, a case is deferred."
        return
    labels = model.labels
    accepts = f"{_who_decides(model, verdict)} says {labels.accept} from {chance(limits.alpha)} upwards"
    if limits.two_way:
        yield f"{accepts}, and else {labels.reject}."
    else:
        rejects = f"{labels.reject} up to {chance(limits.beta)}"
        yield f"{accepts} and {rejects}; this probability {_AGAINST_THE_LIMITS[verdict.decision]}."
    yield from _dissent(labels, verdict)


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


def nearest_flips(labels: Labels, verdict: Verdict, flips: Sequence[Flip], rests_on_fit: bool) -> Iterator[str]:
    """The fewest further outcomes of each kind that would change the decision."""
    label = labels.by_decision()
    by_members = [flip for flip in flips if flip.members]
    by_others = [flip for flip in flips if flip.non_members]
    ways = []
    for flip in by_members[:1]:
        ways.append(f"{counted(flip.members, 'more outcome')} in {verdict.target} would make it {label[flip.decision]}")
    for flip in by_others[:1]:
        more = counted(flip.non_members, "more outcome")
        ways.append(f"{more} outside {verdict.target} would make it {label[flip.decision]}")
    if not ways:
        return
    opening = "Among such cases"
    if rests_on_fit:
        opening += " and until the next fit"
    yield f"{opening}, {'; '.join(ways)}."


def prospect(best: Prospect | None) -> Iterator[str]:
    """What is most worth finding out, if anything is."""
    if best is None:
        return
    saving = figure(best.worth)
    yield f"Finding out its {best.attribute} is worth most: it should save {saving} in losses, net of its cost."


def last_action(labels: Labels, verdict: Verdict) -> Iterator[str]:
    """What a person last decided, if anyone has."""
    if not verdict.actions:
        return
    last = verdict.actions[-1]
    label = labels.by_decision()
    sentence = f"At position {last.position}, {last.by or 'a person'} decided {label[last.decision]}"
    if last.override:
        sentence += ", against the engine"
    if last.said != verdict.decision:
        sentence += f"; the engine said {label[last.said]} then"
    yield f"{sentence}."
