"""Why a case has its decision: the figures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from frozendict import frozendict

from trisect.engine.read import decisions, explanation_text, notices
from trisect.engine.read.amount_changes import amount_changes
from trisect.engine.read.cutoffs import PointCutoffs, distances, point_cutoffs
from trisect.engine.read.flips import Flip, flips
from trisect.engine.read.prospects import Prospect, prospects
from trisect.engine.read.reasons import MOST_REASONS, Reasons
from trisect.engine.read.scorecard import ScoreTerm, score_terms
from trisect.engine.read.spellings import as_last_spelled, spelled_where
from trisect.engine.read.value_changes import ValueChange, value_changes
from trisect.engine.read.verdicts import Verdict
from trisect.events.cases import ACCEPT, DEFER, PENDING, Decision
from trisect.events.values import Raw
from trisect.events.wording import chance
from trisect.projections.judge import Judge
from trisect.projections.model.estimators import goes_by_counts
from trisect.projections.model.estimators.interface import Influence, Reasoning
from trisect.projections.model.evidence import Share
from trisect.projections.model.naming import target_in_words
from trisect.projections.model.partition import Key, Where
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.model.thresholds import Cutoffs, at_amounts, expected_losses
from trisect.projections.result import Result, Rows
from trisect.projections.storage.facts import values_of
from trisect.projections.storage.open_cases import OpenCase
from trisect.projections.storage.precedent_rows import unobserved_count
from trisect.projections.storage.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Pull(Result):
    """One of the block's values, its record at the last fit, and what it multiplies the odds by."""

    attribute: str
    condition: str
    """The value, or its bin, in words."""
    member_count: int
    evidence_count: int
    factor: Fraction | None
    """None where it rules the alternative out, which unsmoothed naive Bayes can."""


@dataclass(frozen=True, slots=True)
class Opinion(Result):
    """One reviewer's thresholds for the block, and their vote."""

    reviewer: str
    weight: Fraction
    alpha: Fraction | None
    """None, as is `beta`, if their losses go by an amount that the case lacks."""
    beta: Fraction | None
    vote: Decision
    expected_losses: Mapping[Decision, Fraction] | None
    """What each decision should cost them. None if they have only thresholds, or a probability or amount is missing."""
    exception: int | None
    """Which of their exceptions applies, counting from 1."""


@dataclass(frozen=True, slots=True)
class Explanation(Verdict):
    """A case's verdict with the reasons for it. As text, it is its `sentences`."""

    sentences: tuple[str, ...]
    values: Mapping[str, Raw]
    """The case's own, as they were given."""
    estimator: str
    prior: Fraction | None
    """What the values alone suggest, before the block's own evidence."""
    pulls: Rows[Pull]
    """The strongest first. A scorecard has `terms` instead, and the ratio and assessments have neither."""
    limits: Cutoffs | None
    """Where the panel as a whole accepts and rejects. None if it is empty, or no thresholds say how it decides."""
    opinions: Rows[Opinion]
    dissenters: tuple[str, ...]
    """The reviewers whose vote is not the decision."""
    flips: Rows[Flip]
    """The further outcomes in the block that would change the decision."""
    next: Prospect | None
    """For a deferred case, what is most worth finding out, if anything is."""
    prospects: Rows[Prospect]
    target_label: str
    """The target in words, such as "risk = bad"."""
    reasons: tuple[str, ...]
    """From one to four phrases in plain words, the most important first. They give no points, and can be sent on."""
    terms: Rows[ScoreTerm]
    """What adds up to its `points`: the base, and then the largest first."""
    cutoffs: PointCutoffs | None
    """The `limits` in whole points, if its points decided it."""
    distances: Mapping[Decision, int]
    """For each other decision that points could bring, how many more it would take; negative for fewer."""
    value_changes: Rows[ValueChange]
    """For each attribute, the nearest other values that would change the decision. The smallest move is first.

    Those of amounts that losses go by come last, under any estimator.
    """
    notices: tuple[str, ...]
    """What a reader should know of how the estimator is learning, with the way out."""

    def __str__(self) -> str:
        return " ".join(self.sentences)


def explain(snapshot: Snapshot, case: str, target: str | None) -> Explanation:
    """Why one case has its decision. Raises `NotFound` unless it is open."""
    verdict = decisions.decide(snapshot, case, target)
    declared = snapshot.rulebook.model.attributes
    values = {name: value for name, value in values_of(snapshot, case).items() if name in declared}
    return _explanation(snapshot, verdict, values)


def explain_values(snapshot: Snapshot, values: Mapping[str, Raw], target: str | None) -> Explanation:
    """Why a new case with these values would have its decision. It has an empty id."""
    rule = decisions.classify(snapshot, values, target)
    unopened = OpenCase(case="", serial=0, version=0, block=rule.block or 0, outcome=PENDING, evidence=False)
    return _explanation(snapshot, decisions.verdict(rule, unopened, (), snapshot.position), values)


def _explanation(snapshot: Snapshot, verdict: Verdict, values: Mapping[str, Raw]) -> Explanation:
    judge = Judge(snapshot)
    model = snapshot.rulebook.model
    key = snapshot.rulebook.partition.key(values)
    scale = judge.scale(key, verdict.target)
    limits = scale.panel.limits()
    where = spelled_where(snapshot.rulebook, key, values)
    reasoning = _reasoning(judge, key, where, verdict)
    opinions = Rows(_opinions(snapshot.rulebook, key, verdict))
    share = Share(verdict.member_count, verdict.evidence_count)
    possible_flips = Rows(flips(scale, share))
    to_find_out: Rows[Prospect] = Rows()
    if verdict.decision == DEFER and verdict.probability is not None:
        to_find_out = Rows(prospects(snapshot, verdict.target, values, verdict.probability))
    best = next((prospect for prospect in to_find_out if prospect.worth > 0), None)
    by_points = _by_points(judge, key, verdict)
    changes = _spelled(snapshot, by_points.changes)
    changes += amount_changes(snapshot, judge, key, verdict.target)
    target_label = target_in_words(model, verdict.target)

    sentences = list(explanation_text.decision(verdict, target_label))
    if goes_by_counts(model):
        sentences += explanation_text.block(verdict, snapshot.rulebook.partition, where)
    sentences += reasoning.sentences
    if by_points.cutoffs:
        sentences.append(explanation_text.main_reasons(_main_pushes(reasoning, verdict.decision)))
    sentences += explanation_text.amounts(snapshot.rulebook.amounts_gone_by(verdict.target, key))
    sentences += explanation_text.panel(model, scale.panel, by_points.cutoffs, verdict)
    sentences += explanation_text.what_would_change_it(model.labels, by_points.distances, changes)
    sentences += explanation_text.nearest_flips(model.labels, possible_flips, rests_on_fit=scale.estimate.total > 0)
    sentences += explanation_text.prospect(best)
    sentences += explanation_text.last_action(model.labels, verdict, snapshot.cite)
    if model.horizon and verdict.case and unobserved_count(snapshot, verdict.case):
        sentences.append(explanation_text.unobserved())
    reasons = Reasons(judge, verdict.target)
    reasons.spellings.note(key, values)
    return Explanation(
        **verdict.fields(),
        sentences=tuple(sentences),
        values=frozendict(values),
        estimator=model.estimator.kind,
        prior=reasoning.prior,
        pulls=Rows(map(_pull, reasoning.influences)),
        limits=limits,
        opinions=opinions,
        dissenters=tuple(opinion.reviewer for opinion in opinions if opinion.vote != verdict.decision),
        flips=possible_flips,
        next=best,
        prospects=to_find_out,
        target_label=target_label,
        reasons=reasons.of(key, scale, share, verdict.decision),
        terms=score_terms(reasoning.terms),
        cutoffs=by_points.cutoffs,
        distances=frozendict(by_points.distances),
        value_changes=Rows(changes),
        notices=tuple(notices.learning(snapshot, judge.estimator(verdict.target))),
    )


def _reasoning(judge: Judge, key: Key, where: Where, verdict: Verdict) -> Reasoning:
    """Where the probability comes from, or why there is none."""
    assessment = judge.rulebook.assessments.matching(verdict.target, key)
    if assessment:
        sentence = (
            f"Its probability, {chance(verdict.probability)}, does not come from recorded outcomes: "
            f"it was assessed from outside, at position {assessment.entry}."
        )
        return Reasoning([sentence])
    estimator = judge.estimator(verdict.target)
    if verdict.probability is not None or verdict.points is not None or not estimator.learns:
        share = Share(verdict.member_count, verdict.evidence_count)
        return estimator.explain(key, where, share)
    shortage = estimator.shortage()
    if shortage:
        return Reasoning([f"There is too little evidence for a probability: {shortage}."])
    return Reasoning(["There is too little evidence for a probability."])


def _main_pushes(reasoning: Reasoning, decision: Decision) -> tuple[str, ...]:
    pushes = reasoning.pushes
    if decision != DEFER:
        pushes = [push for push in pushes if push.upwards == (decision == ACCEPT)]
    return tuple(push.phrase for push in pushes[:MOST_REASONS])


class _ByPoints(NamedTuple):
    cutoffs: PointCutoffs | None
    distances: Mapping[Decision, int]
    changes: Sequence[ValueChange]


def _by_points(judge: Judge, key: Key, verdict: Verdict) -> _ByPoints:
    """Where the case's points stand, and what would change its decision. Empty unless they are what decided it."""
    reader = judge.estimator(verdict.target).reader()
    panel = judge.rulebook.panel(verdict.target, key)
    if reader is None or verdict.points is None or verdict.probability is None or panel.limits() is None:
        return _ByPoints(cutoffs=None, distances={}, changes=())
    cutoffs = point_cutoffs(panel)
    return _ByPoints(cutoffs, distances(cutoffs, verdict.points), value_changes(judge, reader, key, verdict.target))


def _spelled(snapshot: Snapshot, changes: Sequence[ValueChange]) -> list[ValueChange]:
    conditions = [{change.attribute: change.value} for change in changes]
    words = as_last_spelled(snapshot, conditions)
    return [replace(change, condition=condition) for change, condition in zip(changes, words, strict=True)]


def _pull(influence: Influence) -> Pull:
    return Pull(
        attribute=influence.attribute,
        condition=influence.condition,
        member_count=influence.share.k,
        evidence_count=influence.share.n,
        factor=influence.factor,
    )


def _opinions(rulebook: Rulebook, key: Key, verdict: Verdict) -> Iterator[Opinion]:
    amounts = rulebook.amounts(rulebook.stances(verdict.target, key))
    for name, reviewer in rulebook.reviewers.items():
        stance = reviewer.match(verdict.target, key)
        losses = reviewer.losses(stance)
        if losses:
            losses = at_amounts(losses, amounts)
        cutoffs = verdict.thresholds.get(name)
        expected = None
        if losses and verdict.probability is not None:
            expected = frozendict(expected_losses(losses, verdict.probability))
        exception = None
        if stance < len(reviewer.joined.exceptions):
            exception = stance + 1
        yield Opinion(
            reviewer=name,
            weight=reviewer.joined.weight,
            alpha=cutoffs.alpha if cutoffs else None,
            beta=cutoffs.beta if cutoffs else None,
            vote=verdict.votes[name],
            expected_losses=expected,
            exception=exception,
        )
