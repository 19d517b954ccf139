"""The scorecard in force, for reading: its terms, its cut-offs and where it came from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction

from trisect.engine.read import notices
from trisect.engine.read.cutoffs import PointCutoffs, exception_cutoffs, general_cutoffs
from trisect.engine.read.spellings import as_last_spelled
from trisect.events.cases import Decision
from trisect.events.clock import from_micros
from trisect.events.conditions import describe
from trisect.events.errors import InvalidInput
from trisect.events.estimator import DEFAULT_ESTIMATOR
from trisect.projections.judge import Judge
from trisect.projections.model.estimators.interface import BaseEstimator
from trisect.projections.model.naming import target_in_words
from trisect.projections.model.partition import Where
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.model.terms import CardTerm, TermKind, all_terms
from trisect.projections.result import Answer, Result, Rows
from trisect.projections.storage.snapshot import Snapshot

_MOST_EXCEPTIONS = 100


@dataclass(frozen=True, slots=True)
class ScoreTerm(Result):
    """One line of a scorecard: the points that a case gets if it meets a condition.

    A case gets the base, exactly one term for each attribute, and every pair that it meets.

    Attributes
    ----------
    kind : {"base", "value", "other", "pair"}
        `value` is for one value, one range or a missing value. `other` is for any value that has no term of its own.
    attributes : tuple of str
        The attribute that it is about; two for a pair, and none for the base.
    when : mapping
        For `value` and `pair`, each attribute's value or range. None stands for a missing value.
    condition : str
        The same in words.
    points : int
    """

    kind: TermKind
    attributes: tuple[str, ...]
    when: Where
    condition: str
    points: int


@dataclass(frozen=True, slots=True)
class AssessedCases(Result):
    """Cases whose probability was supplied from outside, so that their points do not count.

    Attributes
    ----------
    position : int
        Of the `assessed` event.
    condition : str
        The cases, in words.
    probability : Fraction
    """

    position: int
    condition: str
    probability: Fraction


@dataclass(frozen=True, slots=True)
class Scorecard(Answer):
    """One target's scorecard, as `View.scorecard` gives it. A case's odds are 21/20 to the power of its total.

    Attributes
    ----------
    position : int
        Of the last event in view.
    target : str
    target_label : str
        The target in words, such as "risk = bad".
    fit_position : int
        Of the `fitted` event that holds the card.
    fit_at : datetime
        That event's date or, if it has none, when it was recorded.
    precedents : int
        How many cases it was learnt from.
    members : int
        How many of those are in the target.
    half_life : int or None
        If newer precedents weighed more: the number of precedents over which the weight halved.
    standing_down : bool
        Whether it gives no probability for now, so that cases are deferred whatever their points.
    base : int
        The points that every case starts with.
    terms : Rows of ScoreTerm
        The base, then each attribute's terms, then the pairs. Neighbouring bins with equal points are one term.
    cutoffs : PointCutoffs
        The panel's, for a case that meets none of the `exceptions`.
    exceptions : Rows of PointCutoffs
        Those that reviewers' exceptions give. The first whose `condition` a case meets applies. At most 100 are listed.
    assessments : Rows of AssessedCases
        The latest first. The first that a case meets takes the place of its points.
    labels : mapping of str to str
        The model's word for each decision.
    notices : tuple of str
        What a reader should know, such as outcomes that were held back, with the way out.
    """

    position: int
    target: str
    target_label: str
    fit_position: int
    fit_at: datetime
    precedents: int
    members: int
    half_life: int | None
    standing_down: bool
    base: int
    terms: Rows[ScoreTerm]
    cutoffs: PointCutoffs
    exceptions: Rows[PointCutoffs]
    assessments: Rows[AssessedCases]
    labels: Mapping[Decision, str]
    notices: tuple[str, ...]


def scorecard(snapshot: Snapshot, target: str | None) -> Scorecard:
    """The card in force for a target. Raises `InvalidInput` if there is none."""
    rulebook = snapshot.rulebook
    target = rulebook.model.target(target)
    estimator = Judge(snapshot).estimator(target)
    reader = estimator.reader()
    if reader is None:
        raise _no_card(snapshot, estimator, target)
    fitted = snapshot.fitted()
    assert fitted
    assert fitted.precedents
    exceptions = exception_cutoffs(rulebook, target, most=_MOST_EXCEPTIONS + 1)
    to_know = [
        *notices.empty_panel(rulebook),
        *notices.learning(snapshot, estimator),
        *notices.two_way_reviewers(rulebook, target),
    ]
    if len(exceptions) > _MOST_EXCEPTIONS:
        to_know.append("The exceptions combine in more ways than are listed. Explain a case to see its own cut-offs.")
    return Scorecard(
        position=snapshot.position,
        target=target,
        target_label=target_in_words(rulebook.model, target),
        fit_position=snapshot.fit.position,
        fit_at=from_micros(snapshot.date(snapshot.fit.position)),
        precedents=fitted.precedents.used,
        members=fitted.precedents.members[target],
        half_life=reader.card.half_life,
        standing_down=reader.card.standing_down is not None,
        base=reader.card.base,
        terms=score_terms(_spelled(snapshot, list(all_terms(reader.card)))),
        cutoffs=general_cutoffs(rulebook, target),
        exceptions=Rows(exceptions[:_MOST_EXCEPTIONS]),
        assessments=Rows(_assessments(rulebook, target)),
        labels=rulebook.model.labels.by_decision(),
        notices=tuple(to_know),
    )


def score_terms(terms: Iterable[CardTerm]) -> Rows[ScoreTerm]:
    """A card's terms as results."""
    return Rows(ScoreTerm(**term._asdict()) for term in terms)


def _spelled(snapshot: Snapshot, terms: list[CardTerm]) -> Iterator[CardTerm]:
    conditions = as_last_spelled(snapshot, [term.when for term in terms])
    for term, condition in zip(terms, conditions, strict=True):
        yield term._replace(condition=condition) if term.when else term


def _no_card(snapshot: Snapshot, estimator: BaseEstimator, target: str) -> InvalidInput:
    model = snapshot.rulebook.model
    if not estimator.is_recorded:
        return InvalidInput(
            f"no target has a scorecard {snapshot.in_words}: the estimator is {model.estimator.kind}. "
            f"To adopt one, append {{type: configured, estimator: {DEFAULT_ESTIMATOR}}}; "
            "trisect backtest says whether it would cost less."
        )
    cause = (
        f"there is no scorecard for {target_in_words(model, target)} {snapshot.in_words}: "
        f"{estimator.shortage()}. Record more outcomes, and append {{type: fitted}} to learn from them at once."
    )
    return InvalidInput("\n".join([cause, *notices.learning(snapshot, estimator)]))


def _assessments(rulebook: Rulebook, target: str) -> Iterator[AssessedCases]:
    for assessment in sorted(rulebook.assessments, key=lambda assessment: -assessment.entry):
        if assessment.target == target:
            condition = describe(assessment.where) or "every case"
            yield AssessedCases(position=assessment.entry, condition=condition, probability=assessment.probability)
