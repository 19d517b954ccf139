"""Why a case has its decision."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

from frozendict import frozendict

from trisect.engine.read import decisions as queries
from trisect.engine.read.prospects import Prospect, prospects
from trisect.engine.read.verdicts import Verdict
from trisect.events.cases import ACCEPT, DECISIONS, DEFER, PENDING, REJECT, Decision
from trisect.events.conditions import describe
from trisect.events.errors import counted
from trisect.events.model import Pooling
from trisect.events.values import Raw
from trisect.events.wording import chance, figure, join
from trisect.projections.judge import Judge
from trisect.projections.model import estimators
from trisect.projections.model.estimators import CAP, Share
from trisect.projections.model.partition import Key
from trisect.projections.model.regions import Scale
from trisect.projections.model.thresholds import Cutoffs, expected_losses
from trisect.projections.result import Result, Rows
from trisect.projections.storage.facts import values_of
from trisect.projections.storage.snapshot import Snapshot

_FURTHEST = 2**40


@dataclass(frozen=True, slots=True)
class Pull(Result):
    """One of the block's values, its record at the last fit, and what it multiplies the odds by."""

    attribute: str
    condition: str
    member_count: int
    evidence_count: int
    factor: Fraction | None
    """None where it rules the alternative out, which unsmoothed naive Bayes can."""


@dataclass(frozen=True, slots=True)
class Opinion(Result):
    """One reviewer's thresholds for the block, and their vote."""

    reviewer: str
    weight: Fraction
    alpha: Fraction
    beta: Fraction
    vote: Decision
    expected_losses: Mapping[Decision, Fraction] | None
    exception: int | None
    """Which of their exceptions applies, counting from 1."""


@dataclass(frozen=True, slots=True)
class Flip(Result):
    """So many more `members` in the block, or else `non_members`, would bring this decision, under the same fit."""

    decision: Decision
    members: int
    non_members: int


@dataclass(frozen=True, slots=True)
class Explanation(Verdict):
    position: int
    sentences: tuple[str, ...]
    values: Mapping[str, Raw]
    estimator: str
    prior: Fraction | None
    """What the values alone suggest, before the block's own evidence."""
    pulls: Rows[Pull]
    """The strongest first. The ratio and assessments have none."""
    limits: Cutoffs | None
    """Where the panel as a whole accepts and rejects."""
    opinions: Rows[Opinion]
    dissenters: tuple[str, ...]
    flips: Rows[Flip]
    next: Prospect | None
    """For a deferred case, what is most worth finding out, if anything is."""
    prospects: Rows[Prospect]

    def __str__(self) -> str:
        return " ".join(self.sentences)


def explain(snapshot: Snapshot, case: str, target: str | None) -> Explanation:
    verdict, judge, values = queries.decide(snapshot, case, target), Judge(snapshot), values_of(snapshot, case)
    key, p = judge.rulebook.partition.key(values), verdict.probability
    scale = judge.scale(key, verdict.target)
    estimated = p is not None and not scale.assessed and judge.rulebook.model.estimator.kind != "ratio"
    pulls = Rows(sorted(_pulls(judge, key, verdict) if estimated else (), key=_weakness))
    opinions, flips = Rows(_opinions(judge, key, verdict)), Rows(_flips(scale, verdict))
    ahead = Rows(prospects(snapshot, verdict.target, values, p) if verdict.decision == DEFER and p is not None else ())
    best = next((each for each in ahead if each.worth > 0), None)
    sentences = [
        *_decision(verdict),
        *_probability(judge, key, scale, verdict, pulls),
        *_panel(judge, scale, verdict),
        *_outlook(judge, scale, verdict, flips, best),
    ]
    return Explanation(
        **verdict.fields(),
        position=snapshot.position,
        sentences=tuple(sentences),
        values=frozendict(values),
        estimator=judge.rulebook.model.estimator.kind,
        prior=scale.estimate.at(Share(0, 0)) if estimated else None,
        pulls=pulls,
        limits=scale.panel.limits(),
        opinions=opinions,
        dissenters=tuple(each.reviewer for each in opinions if each.vote != verdict.decision),
        flips=flips,
        next=best,
        prospects=ahead,
    )


def _pulls(judge: Judge, key: Key, verdict: Verdict) -> Iterator[Pull]:
    for place, ((name, value), (up, down)) in enumerate(
        zip(verdict.where.items(), judge.weights(verdict.target).pulls(key), strict=True)
    ):
        share = judge.fitted(verdict.target, place, key[place])
        yield Pull(name, describe({name: value}), *share, Fraction(up, down) if down else None)


def _weakness(pull: Pull) -> Fraction:
    return min(pull.factor, 1 / pull.factor) if pull.factor else Fraction(0)


def _opinions(judge: Judge, key: Key, verdict: Verdict) -> Iterator[Opinion]:
    for name, reviewer in judge.rulebook.reviewers.items():
        match, cutoffs, p = reviewer.match(verdict.target, key), verdict.thresholds[name], verdict.probability
        losses = reviewer.losses(match)
        expected = frozendict(expected_losses(losses, p)) if losses and p is not None else None
        exception = match + 1 if match < len(reviewer.joined.exceptions) else None
        yield Opinion(
            name, reviewer.joined.weight, cutoffs.alpha, cutoffs.beta, verdict.votes[name], expected, exception
        )


def _flips(scale: Scale, verdict: Verdict) -> Iterator[Flip]:
    """After one outcome p only moves one way, so each further decision is found by halving."""
    k, n = verdict.member_count, verdict.evidence_count
    for member in (True, False):
        decision, low = verdict.decision, 0
        while scale.decide(k + member * _FURTHEST, n + _FURTHEST) != decision:
            high = _FURTHEST
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (
                    (middle, high) if scale.decide(k + member * middle, n + middle) == decision else (low, middle)
                )
            decision, low = scale.decide(k + member * high, n + high), high
            yield Flip(decision, member * high, (not member) * high)


def _decision(verdict: Verdict) -> Iterator[str]:
    named = "" if verdict.label == verdict.decision else f" ({verdict.decision})"
    yield f"For {verdict.target}, the decision on {verdict.case} is {verdict.label}{named}."
    k, n = verdict.member_count, verdict.evidence_count
    alike = f"with {describe(verdict.where)}" if verdict.where else "in the one block there is"
    company = f"It is one of {verdict.cases:,} cases" if verdict.cases > 1 else "It is the only case"
    known = f"Of the {n:,} whose outcome counts, {k:,} {'is' if k == 1 else 'are'} in {verdict.target}"
    own = "; its own outcome is among them" if verdict.evidence else ""
    if verdict.outcome != PENDING and not verdict.evidence:
        own = "; its own outcome will count once it reaches the horizon"
    yield f"{company} {alike}."
    yield f"{known if n else 'No outcome among them counts yet'}{own}."
    if verdict.conflict:
        yield "It is accepted for more than one target, which cannot all be right."


def _probability(judge: Judge, key: Key, scale: Scale, verdict: Verdict, pulls: Rows[Pull]) -> Iterator[str]:
    p, prior = chance(verdict.probability), chance(scale.estimate.at(Share(0, 0)))
    estimator, whole = judge.rulebook.model.estimator, judge.whole(verdict.target)
    if assessment := judge.rulebook.assessment(verdict.target, key):
        yield f"Its probability, {p}, is not from that: it was assessed from outside, at position {assessment.entry}."
    elif verdict.probability is None:
        lacking = queries.too_little(judge, verdict.target)
        yield f"There is too little evidence for a probability{f': {lacking}' if lacking else ''}."
    elif estimator.kind == "ratio":
        yield f"That share, {p}, is its probability."
    else:
        strongest = [
            f"{each.condition} {'lowers' if each.factor is not None and each.factor < 1 else 'raises'} it"
            for each in pulls[:2]
            if each.factor != 1
        ]
        yield (
            f"At the last fit {whole.k:,} of all {whole.n:,} outcomes were in {verdict.target}, and going by its "
            f"values alone the chance is {prior}{f': above all, {join(strongest)}' if strongest else ''}."
        )
        up, down = estimators.product(judge.weights(verdict.target).pulls(key))
        if estimator.kind == "naive-bayes":
            yield "Under naive Bayes, that is its probability."
            return
        if up > CAP * down or down > CAP * up:
            yield f"Together its values would move the odds more than {CAP}-fold, and are held to that."
        worth = _outcomes(estimator.strength)
        yield f"Counting that as {worth} beside the block's own {verdict.evidence_count:,} gives a probability of {p}."


def _outcomes(strength: Fraction) -> str:
    return f"{figure(strength)} outcome{'' if strength == 1 else 's'}"


def _panel(judge: Judge, scale: Scale, verdict: Verdict) -> Iterator[str]:
    model, limits, votes = judge.rulebook.model, scale.panel.limits(), verdict.votes
    if not limits:
        yield "The panel is empty, so every case is deferred."
        return
    if verdict.probability is None:
        yield "With no probability, a case is deferred."
        return
    policy = f"{model.policy.alpha} α and {model.policy.beta} β" if isinstance(model.policy, Pooling) else model.policy
    who = (
        f"Reviewer {next(iter(votes))}" if len(votes) == 1 else f"The panel of {len(votes)}, under the policy {policy},"
    )
    if limits.two_way:
        yield f"{who} says {model.labels.accept} from {chance(limits.alpha)} upwards, and else {model.labels.reject}."
    else:
        where = {ACCEPT: "reaches the first", DEFER: "lies between the two", REJECT: "does not exceed the second"}
        yield (
            f"{who} says {model.labels.accept} from {chance(limits.alpha)} upwards and {model.labels.reject} up to "
            f"{chance(limits.beta)}; this probability {where[verdict.decision]}."
        )
    for decision in DECISIONS:
        if decision != verdict.decision and (names := [name for name, vote in votes.items() if vote == decision]):
            yield f"Reviewer{'s' * (len(names) > 1)} {join(names)} would say {getattr(model.labels, decision)}."


def _outlook(judge: Judge, scale: Scale, verdict: Verdict, flips: Rows[Flip], best: Prospect | None) -> Iterator[str]:
    labels = judge.rulebook.model.labels
    nearest = [next((flip for flip in flips if getattr(flip, way)), None) for way in ("members", "non_members")]
    ways = [
        f"{counted(flip.members or flip.non_members, 'more outcome')} {'in' if flip.members else 'outside'} "
        f"{verdict.target} would make it {getattr(labels, flip.decision)}"
        for flip in nearest
        if flip
    ]
    if ways:
        yield f"Among such cases{' and until the next fit' * bool(scale.estimate.total)}, {'; '.join(ways)}."
    if best:
        verb = "Looking at its" if best.recorded else "Finding out its"
        yield f"{verb} {best.attribute} is worth most: it should save {figure(best.worth)} in losses, net of its cost."
    if verdict.actions:
        last = verdict.actions[-1]
        against = ", against the engine" if last.override else ""
        yield (
            f"At position {last.position}, {last.by or 'a person'} decided {getattr(labels, last.decision)}{against}"
            + (f"; the engine said {getattr(labels, last.said)} then." if last.said != verdict.decision else ".")
        )
