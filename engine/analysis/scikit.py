"""Trisect's estimators and reducts, in scikit-learn's form."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from trisect.engine.analysis.arrays import coded, columns_of, distinct
from trisect.engine.analysis.folds import Grouping
from trisect.engine.analysis.sample import Numbers
from trisect.engine.analysis.table import Table
from trisect.engine.analysis.trials import Contender
from trisect.events.errors import InvalidInput, listed, unknown
from trisect.events.estimator import DEFAULT_ESTIMATOR
from trisect.projections.model.evidence import Share
from trisect.projections.model.partition import Key


class _OnTable(BaseEstimator):  # type: ignore[misc]
    """Columns may hold text, numbers and NaN. Those with many different numbers are cut at quantiles."""

    categorical: bool

    def _table(self, rows: Any, y: Any, **options: Any) -> Table:
        """A table whose targets are named by the places of the classes."""
        rows, y = validate_data(self, _as_given(rows), y, dtype=None, ensure_all_finite=False)
        check_classification_targets(y)
        self.classes_, outcomes = np.unique(y, return_inverse=True)
        return Table(rows, outcomes, categorical=self.categorical, **options)

    def _target_of(self, label: object) -> str:
        classes = self.classes_.tolist()
        if label not in classes:
            raise unknown("target", label, map(str, classes))
        return str(classes.index(label))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags


def _as_given(rows: Any) -> Any:
    """numpy would turn the numbers in rows of mixed cells into text."""
    if isinstance(rows, list) and np.asarray(rows).dtype.kind in "US":
        return np.array(rows, dtype=object)
    return rows


class ThreeWayClassifier(ClassifierMixin, _OnTable):  # type: ignore[misc]
    """`decide` accepts, defers or rejects each row, just as a log of the same cases would. `predict` never defers.

    Parameters
    ----------
    losses : three numbers
        The losses of a wrong accept, a deferral and a wrong reject.
    thresholds : two numbers, optional
        α and β. They take the place of the losses.
    target : a class, optional
        To accept is to treat a row as being of this class. For the classes 0 and 1 it need not be named.
    estimator : str
        The kind of estimator, as in a model.
    categorical : bool
        Compare numbers as categories, and do not cut them at quantiles.

    Examples
    --------
    >>> model = ThreeWayClassifier(estimator="ratio").fit([["thin"], ["thin"], ["long"]], [1, 0, 0])
    >>> model.decide([["thin"], ["long"]]).tolist()
    ['defer', 'reject']
    """

    def __init__(
        self,
        losses: Any = (1, 0.25, 1),
        thresholds: Any = None,
        target: object = None,
        estimator: str = DEFAULT_ESTIMATOR,
        categorical: bool = False,
    ) -> None:
        self.losses = losses
        self.thresholds = thresholds
        self.target = target
        self.estimator = estimator
        self.categorical = categorical

    def fit(self, X: Any, y: Any) -> Self:
        """Take the rows as evidence.

        Parameters
        ----------
        X : array, frame or list of rows
            The attributes.
        y : array
            Each row's class.

        Returns
        -------
        self

        Raises
        ------
        ValueError
            If the rows, the classes or a parameter cannot be accepted.

        Examples
        --------
        >>> ThreeWayClassifier().fit([["thin"], ["long"]], ["bad", "good"]).classes_.tolist()
        ['bad', 'good']
        """
        if self.thresholds is None:
            table = self._table(X, y, estimator=self.estimator, losses=self.losses)
        else:
            table = self._table(X, y, estimator=self.estimator, thresholds=self.thresholds)
        self.sample_ = table._sample
        grouping, every_row = self._grouped()
        targets = self.sample_.rulebook.places
        self.fits_ = {target: grouping.fit_event(self._contender(target), every_row) for target in targets}
        return self

    def decide(self, X: Any, target: object = None) -> Numbers:
        """Put each row in a region.

        Parameters
        ----------
        X : array, frame or list of rows
            With the columns that `fit` was given.
        target : a class, optional
            It takes the place of the classifier's own target.

        Returns
        -------
        array of str
            "accept", "defer" or "reject" for each row.

        Raises
        ------
        ValueError
            If the rows are not like those that were fitted, or the target is unknown or must be named.

        Examples
        --------
        >>> model = ThreeWayClassifier(estimator="ratio").fit([["thin"], ["long"]], ["bad", "good"])
        >>> model.decide([["thin"], ["new"]], target="bad").tolist()
        ['accept', 'defer']
        """
        keys = self._keys(X)
        if target is None:
            target = self.target
        if target is None:
            if not set(self.classes_.tolist()) <= {0, 1}:
                raise InvalidInput(
                    f"name the class that accepting stands for: give target= one of {listed(self.classes_)}."
                )
            target = 1
        _, decisions = self._judged(keys, self._target_of(target))
        return decisions

    def predict_proba(self, X: Any) -> Numbers:
        """Each class's probability. Each is estimated on its own, and then they are scaled to add up to 1.

        Where the estimator gives none, the class's share of all the evidence stands in.

        Parameters
        ----------
        X : array, frame or list of rows
            With the columns that `fit` was given.

        Returns
        -------
        array of float
            A row for each row, and a column for each of `classes_`.

        Raises
        ------
        ValueError
            If the rows are not like those that were fitted.

        Examples
        --------
        >>> model = ThreeWayClassifier(estimator="ratio").fit([["thin"], ["thin"], ["long"]], [1, 0, 0])
        >>> model.predict_proba([["thin"]]).tolist()
        [[0.5, 0.5]]
        """
        keys = self._keys(X)
        columns = []
        for place in range(len(self.classes_)):
            probabilities, _ = self._judged(keys, str(place))
            columns.append(probabilities)
        chances = np.column_stack(columns)
        chances[~chances.any(axis=1)] = 1  # A row with nothing for any class is shared out evenly.
        scaled: Numbers = chances / chances.sum(axis=1, keepdims=True)
        return scaled

    def predict(self, X: Any) -> Numbers:
        """The likeliest class of each row. It takes no account of the losses.

        Parameters
        ----------
        X : array, frame or list of rows
            With the columns that `fit` was given.

        Returns
        -------
        array
            One of `classes_` for each row.

        Raises
        ------
        ValueError
            If the rows are not like those that were fitted.

        Examples
        --------
        >>> model = ThreeWayClassifier(estimator="ratio").fit([["thin"], ["long"]], ["bad", "good"])
        >>> model.predict([["long"]]).tolist()
        ['good']
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        labels: Numbers = self.classes_[likeliest]
        return labels

    def _keys(self, rows: Any) -> list[Key]:
        """The key of each row's block."""
        check_is_fitted(self)
        rows = validate_data(self, _as_given(rows), dtype=None, ensure_all_finite=False, reset=False)
        columns = []
        for name, column in columns_of(rows).items():
            codes, places = coded(name, self.sample_.rulebook.model, *distinct(column))
            columns.append([codes[place] for place in places.tolist()])
        return list(zip(*columns, strict=True))

    def _grouped(self) -> tuple[Grouping, Numbers]:
        """The fitted rows in their blocks, and a mask that takes them all."""
        sample = self.sample_
        return Grouping.of(sample, range(len(sample.columns))), np.ones(len(sample.outcomes), bool)

    def _contender(self, target: str) -> Contender:
        model = self.sample_.rulebook.model
        return Contender(target, model.in_use, model.estimator)

    def _judged(self, keys: list[Key], target: str) -> tuple[Numbers, Numbers]:
        """The probability and the decision for each of these blocks."""
        grouping, every_row = self._grouped()
        blocks, known_keys = grouping.blocks_among(every_row)
        shares = dict(zip(known_keys, grouping.shares(blocks, every_row, target), strict=True))
        scale_of = grouping.fitted(self._contender(target), every_row, self.fits_[target])
        base_rate = float(self.sample_.members(target).mean())
        probabilities = {}
        decisions = {}
        for key in set(keys):
            scale = scale_of(key)
            share = shares.get(key, Share(0, 0))
            probability = scale.estimate.at(share)
            probabilities[key] = base_rate if probability is None else float(probability)
            decisions[key] = scale.decide(share.k, share.n)
        return np.array([probabilities[key] for key in keys]), np.array([decisions[key] for key in keys])


class ReductSelector(SelectorMixin, _OnTable):  # type: ignore[misc]
    """Keeps the columns of one reduct. Once it is fitted, `result_` holds all that the search found.

    Parameters
    ----------
    kind, alpha, objective, strategy, seconds, bins
        As for `trisect.Table.reducts`.
    target : a class, optional
        Find a reduct for this class alone.
    losses : three numbers, optional
        For a cost reduct, the losses of a wrong accept, a deferral and a wrong reject.
    costs : numbers, optional
        What it costs to find out each column, for one row.
    categorical : bool
        Compare numbers as categories, and do not cut them at quantiles.

    Examples
    --------
    >>> ReductSelector().fit_transform([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 0, 1]).tolist()
    [[0], [1], [0], [1]]
    """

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
        bins: int | None = None,
    ) -> None:
        self.kind = kind
        self.target = target
        self.alpha = alpha
        self.losses = losses
        self.costs = costs
        self.objective = objective
        self.strategy = strategy
        self.seconds = seconds
        self.categorical = categorical
        self.bins = bins

    def fit(self, X: Any, y: Any) -> Self:
        """Find a reduct.

        Parameters
        ----------
        X : array, frame or list of rows
            The attributes.
        y : array
            Each row's class.

        Returns
        -------
        self

        Raises
        ------
        ValueError
            If the rows, the classes or a parameter cannot be accepted.

        Examples
        --------
        >>> ReductSelector().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 0, 1]).get_support().tolist()
        [False, True]
        """
        costs = {}
        if self.costs is not None:
            costs = {f"x{place}": cost for place, cost in enumerate(self.costs)}
        table = self._table(X, y, losses=self.losses, costs=costs)
        if costs and len(costs) != self.n_features_in_:
            raise InvalidInput(f"there are {len(costs)} costs for {self.n_features_in_} columns. Give one for each.")
        self.result_ = table.reducts(
            self.kind,
            target=None if self.target is None else self._target_of(self.target),
            alpha=self.alpha,
            objective=self.objective,
            strategy=self.strategy,
            seconds=self.seconds,
            bins=self.bins,
        )
        self.support_ = np.isin(table._sample.attributes, self.result_.reducts[0].attributes)
        return self

    def _get_support_mask(self) -> Numbers:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
