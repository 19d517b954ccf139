"""Trisect's estimators and reducts, in scikit-learn's form."""

from fractions import Fraction
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from trisect.engine.analysis.arrays import coded, columns_of, distinct
from trisect.engine.analysis.sample import Numbers
from trisect.engine.analysis.table import Table
from trisect.engine.analysis.trials import Learner, blocks_on, keys_of
from trisect.events.errors import InvalidInput, listed, unknown
from trisect.projections.model.estimators import Share
from trisect.projections.model.regions import scale


class _OnTable(BaseEstimator):  # type: ignore[misc]
    """Columns may hold text, numbers and NaN. Those with many different numbers are cut at quantiles."""

    categorical: bool

    def _table(self, rows: Any, y: Any, **options: Any) -> Table:
        rows, y = validate_data(self, _as_given(rows), y, dtype=None, ensure_all_finite=False)
        check_classification_targets(y)
        self.classes_, outcomes = np.unique(y, return_inverse=True)
        return Table(rows, outcomes, categorical=self.categorical, **options)

    def _class(self, label: object) -> int:
        if label not in (classes := self.classes_.tolist()):
            raise unknown("target", label, map(str, classes))
        return int(classes.index(label))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags


def _as_given(rows: Any) -> Any:
    """numpy would turn the numbers in rows of mixed cells into text."""
    mixed = isinstance(rows, list) and np.asarray(rows).dtype.kind in "US"
    return np.array(rows, dtype=object) if mixed else rows


class ThreeWayClassifier(ClassifierMixin, _OnTable):  # type: ignore[misc]
    """`decide` accepts, defers or rejects each row, just as a log of the same cases would. `predict` never defers.

    `losses` are those of a wrong accept, a deferral and a wrong reject; `thresholds`, α and β, take their place.
    To accept is to treat a row as being of the class `target`, which for 0 and 1 need not be named.
    """

    def __init__(
        self,
        losses: Any = (1, 0.25, 1),
        thresholds: Any = None,
        target: object = None,
        estimator: str = "blended",
        categorical: bool = False,
    ) -> None:
        self.losses, self.thresholds, self.target = losses, thresholds, target
        self.estimator, self.categorical = estimator, categorical

    def fit(self, X: Any, y: Any) -> Self:
        stance = {"losses": self.losses} if self.thresholds is None else {"thresholds": self.thresholds}
        self.sample_ = self._table(X, y, estimator=self.estimator, **stance)._sample
        return self

    def _judged(self, rows: Any, target: int) -> tuple[Numbers, Numbers]:
        """Each row's probability, or where there is none the class's share of all rows; and its decision."""
        sample, model = self.sample_, self.sample_.rulebook.model
        given = (coded(name, model, *distinct(column)) for name, column in columns_of(rows).items())
        asked = list(zip(*(map(codes.__getitem__, places.tolist()) for codes, places in given), strict=True))
        places, member = range(len(sample.columns)), sample.outcomes == target
        block = blocks_on(sample, places)
        keys = keys_of(sample, places, np.unique(block, return_index=True)[1])
        counts = (np.bincount(each, minlength=len(keys)).tolist() for each in (block[member], block))
        shares = dict(zip(keys, map(Share, *counts), strict=True))
        weights = Learner(sample, places, np.ones(len(block), bool)).weights(model.estimator, str(target))
        judged = {}
        for key in set(asked):
            found, share = scale(sample.rulebook, weights, key, str(target)), shares.get(key, Share(0, 0))
            p = found.estimate.at(share)
            judged[key] = float(Fraction(int(member.sum()), len(member)) if p is None else p), found.decide(*share)
        return np.array([judged[key][0] for key in asked]), np.array([judged[key][1] for key in asked])

    def _checked(self, rows: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, _as_given(rows), dtype=None, ensure_all_finite=False, reset=False)

    def decide(self, X: Any, target: object = None) -> Numbers:
        """For the classifier's target, or for the class named here."""
        rows, target = self._checked(X), self.target if target is None else target
        if target is None and not set(self.classes_.tolist()) <= {0, 1}:
            raise InvalidInput(
                f"name the class that accepting stands for: give target= one of {listed(self.classes_)}."
            )
        return self._judged(rows, self._class(1 if target is None else target))[1]

    def predict_proba(self, X: Any) -> Numbers:
        """Each class is estimated on its own, so with more than two they are scaled to add up to 1."""
        rows = self._checked(X)
        chances = np.column_stack([self._judged(rows, target)[0] for target in range(len(self.classes_))])
        chances[~chances.any(axis=1)] = 1
        scaled: Numbers = chances / chances.sum(axis=1, keepdims=True)
        return scaled

    def predict(self, X: Any) -> Numbers:
        best = self.predict_proba(X).argmax(axis=1)
        labels: Numbers = self.classes_[best]
        return labels


class ReductSelector(SelectorMixin, _OnTable):  # type: ignore[misc]
    """Keeps the columns of one reduct. The options are those of `reducts`; `costs` has one for each column."""

    def __init__(
        self,
        kind: Any = "pawlak",
        target: object = None,
        alpha: Any = None,
        losses: Any = None,
        costs: Any = None,
        objective: Any = None,
        strategy: Any = "add-delete",
        seconds: float = 30,
        categorical: bool = False,
    ) -> None:
        self.kind, self.target, self.alpha, self.losses, self.costs = kind, target, alpha, losses, costs
        self.objective, self.strategy, self.seconds, self.categorical = objective, strategy, seconds, categorical

    def fit(self, X: Any, y: Any) -> Self:
        costs = {f"x{place}": cost for place, cost in enumerate(() if self.costs is None else self.costs)}
        table = self._table(X, y, losses=self.losses, costs=costs)
        if costs and len(costs) != self.n_features_in_:
            raise InvalidInput(f"there are {len(costs)} costs for {self.n_features_in_} columns. Give one for each.")
        options = {name: getattr(self, name) for name in ("alpha", "objective", "strategy", "seconds")}
        target = None if self.target is None else str(self._class(self.target))
        self.result_ = table.reducts(self.kind, target=target, **options)
        self.support_ = np.isin(table._sample.attributes, self.result_.reducts[0].attributes)
        return self

    def _get_support_mask(self) -> Numbers:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
