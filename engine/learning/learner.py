"""Learn a scorecard from precedents.

1. `levels` finds what gets points of its own, and merges identical precedents into rows in a fixed order.
2. `features` codes the levels, so that neighbouring bins of a number are drawn together.
3. `recency` tests whether newer precedents should weigh more.
4. `regression` fits a ridge logistic regression, whose penalty is set from the data.
5. `pairs` looks in the residuals for conditions that matter together. Up to three are added in a round, and then
   everything is fitted again.
6. Here, each attribute's effects are centred on the average precedent and rounded to whole points. The base comes
   last, and takes up what centring and rounding left over.
"""

from collections.abc import Sequence
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trisect.engine.learning.feature_matrix import FeatureMatrix
from trisect.engine.learning.features import attribute_term, pair_term
from trisect.engine.learning.levels import CodedColumn, DistinctRows, Flags, Floats, Levels, distinct_rows
from trisect.engine.learning.one_thread import one_thread
from trisect.engine.learning.pairs import ClausePair, PairSearch
from trisect.engine.learning.recency import Recency, choose_recency
from trisect.engine.learning.regression import Regression, regress
from trisect.events.cards import AttributePoints, Card, PairPoints
from trisect.projections.model.points import FEWEST_OF_EACH, ODDS_PER_POINT

__all__ = ["CodedColumn", "learn"]

_LOG_ODDS_OF_A_POINT = log(ODDS_PER_POINT)
_ROUNDS = 4
_PAIRS_IN_A_ROUND = 3


def learn(columns: Sequence[CodedColumn], is_member: Flags, times: NDArray[np.int64] | None = None) -> Card | None:
    """The scorecard that these precedents support. It does not depend on their order, or on that of the codes.

    Parameters
    ----------
    columns : sequence of CodedColumn
        The attributes in use. Each gets an entry in the card, in this order.
    is_member : array of bool
        The outcome of each precedent.
    times : array of int, optional
        When each precedent opened, in any unit. Without them all precedents weigh the same.

    Returns
    -------
    Card or None
        None if there are fewer than `FEWEST_OF_EACH` members or non-members.

    Examples
    --------
    >>> colour = CodedColumn("colour", cuts=(), codes=["red", "blue"], rows=np.repeat([0, 1], 40))
    >>> card = learn([colour], is_member=np.repeat([True, False, True, False], [30, 10, 10, 30]))
    >>> card.base, card.attributes["colour"].values
    (0, {'blue': -20, 'red': 20})
    """
    members = int(np.count_nonzero(is_member))
    if min(members, len(is_member) - members) < FEWEST_OF_EACH:
        return None
    with one_thread():
        return _learn_from_rows(distinct_rows(columns, is_member), times)


def _learn_from_rows(rows: DistinctRows, times: NDArray[np.int64] | None) -> Card:
    terms = list(map(attribute_term, rows.attributes, rows.levels))
    matrix = FeatureMatrix(terms, height=len(rows.sizes))
    recency = choose_recency(matrix, rows, times)
    fit = regress(matrix, rows.is_member, recency.weights, start=recency.trial)

    search = PairSearch(rows, _influences(matrix, fit, recency.weights))
    pairs: list[ClausePair] = []
    for _ in range(_ROUNDS):
        found = search.best(fit, recency.weights, most=_PAIRS_IN_A_ROUND)
        if not found:
            break
        pairs += found
        terms += [pair_term(pair.holds) for pair in found]
        matrix = FeatureMatrix(terms, matrix.height)
        fit = regress(matrix, rows.is_member, recency.weights, start=fit, rough=True)
    if pairs:
        fit = regress(matrix, rows.is_member, recency.weights, start=fit)
    return _card(rows, pairs, matrix, fit, recency)


def _centred(effects: Floats, level_weights: Floats) -> Floats:
    return effects - float(level_weights @ effects / level_weights.sum())


def _influences(matrix: FeatureMatrix, fit: Regression, weights: Floats) -> list[float]:
    """For each term, how much its effect varies over the precedents."""
    return [
        float(level_weights @ _centred(effects, level_weights) ** 2)
        for effects, level_weights in zip(matrix.effects(fit.coefficients), matrix.level_sums(weights), strict=True)
    ]


def _card(
    rows: DistinctRows, pairs: Sequence[ClausePair], matrix: FeatureMatrix, fit: Regression, recency: Recency
) -> Card:
    attribute_count = len(rows.attributes)
    effects = matrix.effects(fit.coefficients)
    level_weights = matrix.level_sums(recency.weights)
    # A pair is not centred, since it gives nothing where it does not hold.
    for index in range(attribute_count):
        effects[index] = _centred(effects[index], level_weights[index])
    points = [np.rint(effect / _LOG_ODDS_OF_A_POINT) for effect in effects]

    # Weighing each row by its variance keeps the expected number of members as the fit had it.
    left_over = fit.log_odds / _LOG_ODDS_OF_A_POINT - matrix.row_sums(points)
    base = round(float(np.average(left_over, weights=recency.weights * fit.variances())))

    attributes = {
        attribute.name: _attribute_points(attribute, [int(number) for number in level_points])
        for attribute, level_points in zip(rows.attributes, points[:attribute_count], strict=True)
    }
    pair_points = tuple(
        _pair_points(rows, pair, int(where_it_holds))
        for pair, (_, where_it_holds) in zip(pairs, points[attribute_count:], strict=True)
        if where_it_holds != 0
    )
    fields: dict[str, Any] = {"base": base, "attributes": attributes}
    if pair_points:
        fields["pairs"] = pair_points
    if recency.half_life is not None:
        fields["half_life"] = recency.half_life
    return Card.model_construct(**fields)


def _attribute_points(attribute: Levels, points: Sequence[int]) -> AttributePoints:
    """An attribute's entry, given the points of each level. What never occurred is taken as average, and gets 0."""

    def points_at(level: int | None) -> int:
        if level is None:
            return 0
        return points[level]

    missing = points_at(attribute.missing)
    if not attribute.is_number:
        values = dict(zip(attribute.values, points, strict=False))
        return AttributePoints.model_construct(values=values, other=points_at(attribute.other), missing=missing)
    if attribute.known == 0:
        return AttributePoints.model_construct(cuts=(), bins=(0,), missing=missing)

    cuts = []
    bins = [points[0]]
    for cut, from_cut in zip(attribute.cuts, points[1 : attribute.known], strict=True):
        if from_cut != bins[-1]:
            cuts.append(cut)
            bins.append(from_cut)
    return AttributePoints.model_construct(cuts=tuple(cuts), bins=tuple(bins), missing=missing)


def _pair_points(rows: DistinctRows, pair: ClausePair, points: int) -> PairPoints:
    when = {rows.attributes[clause.attribute].name: clause.test() for clause in (pair.first, pair.second)}
    return PairPoints.model_construct(when=when, points=points)
