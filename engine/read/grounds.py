"""The parts of a rule or a verdict that take working out, whether one is made or many."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from trisect.engine.read.verdicts import Action
from trisect.events.cases import Decision
from trisect.projections.judge import Judge, Judgement
from trisect.projections.model.estimators import goes_by_counts
from trisect.projections.model.evidence import Share
from trisect.projections.model.regions import in_lower, in_upper
from trisect.projections.model.thresholds import Cutoffs


class Grounds(NamedTuple):
    """The fields of a `Rule` that follow from a judgement, and so are the same for many blocks."""

    target: str
    decision: Decision
    label: str
    probability: Fraction | None
    member_count: int
    evidence_count: int
    assessed: bool
    basis: str
    votes: Mapping[str, Decision]
    thresholds: Mapping[str, Cutoffs]
    pooled: Cutoffs | None
    points: int | None


def grounds(judge: Judge, target: str, judgement: Judgement) -> Grounds:
    """Those of one judgement."""
    return Grounds(
        target=target,
        decision=judgement.decision,
        label=getattr(judge.rulebook.model.labels, judgement.decision),
        probability=judgement.probability,
        member_count=judgement.share.k,
        evidence_count=judgement.share.n,
        assessed=judgement.assessed,
        basis=_basis(judge, judgement, target),
        votes=judgement.panel.votes(judgement.probability),
        thresholds=judgement.panel.thresholds,
        pooled=judgement.panel.pooled,
        points=judgement.points,
    )


def _basis(judge: Judge, judgement: Judgement, target: str) -> str:
    besides = judge.estimator(target).basis(has_probability=judgement.probability is not None)
    if judgement.assessed:
        besides = "assessed from outside"
    if besides and not goes_by_counts(judge.rulebook.model):
        return besides
    k, n = judgement.share
    own = "the block has no evidence of its own"
    if n:
        own = f"{k:,} of {n:,} in the block's evidence"
    if judgement.assessed:
        return f"{besides}; {own}"
    if besides is None:
        return own
    return f"{own}; {besides}"


class Approximations(NamedTuple):
    """Whether a case is in each of the two."""

    lower: bool
    upper: bool


def approximations(is_evidence: bool, k: int, n: int) -> Approximations:
    """Those of a case whose block has k members among n."""
    share = Share(k, n)
    return Approximations(lower=is_evidence and in_lower(share), upper=is_evidence and in_upper(share))


class Handling(NamedTuple):
    """The fields of a `Verdict` that say what people did."""

    actions: tuple[Action, ...]
    overridden: bool
    outdated: bool


NOT_HANDLED = Handling(actions=(), overridden=False, outdated=False)


def handling(done: tuple[Action, ...], target: str, decision: Decision) -> Handling:
    """That of a case with this decision for a target, given what people have `done` about it for any target."""
    actions = tuple(action for action in done if action.target == target)
    if not actions:
        return NOT_HANDLED
    return Handling(
        actions=actions,
        overridden=any(action.override for action in actions),
        outdated=decision not in (actions[-1].said, actions[-1].decision),
    )
