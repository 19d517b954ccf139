"""Trisect's estimators and reducts, in scikit-learn's form."""

from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from trisect.engine.analysis.arrays import ArrayTable, coded, columns_of
from trisect.engine.analysis.folds import Grouping
from trisect.engine.analysis.sample import Numbers, Sample
from trisect.engine.analysis.table import Table
from trisect.engine.analysis.trials import Contender
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.python_tables import is_frame
from trisect.engine.importing.source_table import column_key
from trisect.engine.importing.typed_columns import DistinctCells, NamedColumns, as_grid, distinct
from trisect.events.errors import InvalidInput, listed, unknown
from trisect.events.estimator import DEFAULT_ESTIMATOR
from trisect.projections.model.evidence import Share
from trisect.projections.model.partition import Codes, Key


class _OnTable(BaseEstimator):  # type: ignore[misc]
    """Cells are read, and numbers are cut, as in an import."""

    categorical: bool
    missing: Any

    def _fit_sample(self, rows: Any, y: Any, priced: dict[str, Any], **options: Any) -> Sample:
        """The evidence. Its targets are named by the places of the classes, and its attributes x0, x1 and so on."""
        y = validate_data(self, y=y)
        columns = self._columns(rows, reset=True)
        check_consistent_length(columns[0][1].places, y)
        check_classification_targets(y)
        self.classes_, class_places = np.unique(y, return_inverse=True)
        outcomes = DistinctCells([_target_name(place) for place in range(len(self.classes_))], class_places)

        names = [f"x{place}" for place in range(len(columns))]
        keys = {column_key(name) for name, _ in columns if name.strip()}
        if len(keys) < len(columns):  # An import could not tell them apart by name, but scikit-learn goes by place.
            columns = [(name, column) for name, (_, column) in zip(names, columns, strict=True)]
        given = {"categorical": self.categorical, "missing": self.missing, **options}
        checked = ImportOptions.parse(given)
        if checked.numbers_read:
            raise InvalidInput("the estimator given, and losses that go by a column, need a Table or a log. Use one.")
        table = ArrayTable(columns, outcomes, checked)
        self.readers_ = table.readers
        self._has_numbers_as_categories = [_has_numbers_as_categories(column) for _, column in columns]
        return table.sample(priced, names)

    def _columns(self, rows: Any, *, reset: bool) -> NamedColumns:
        """A frame is kept from scikit-learn: in one array, each column's type would depend on the others."""
        if not is_frame(rows):
            return columns_of(validate_data(self, _as_given(rows), dtype=None, ensure_all_finite=False, reset=reset))
        validate_data(self, rows, skip_check_array=True, reset=reset)
        columns = columns_of(rows)
        if not columns or not len(columns[0][1].places):
            raise InvalidInput("the frame is empty. Give at least one row and one column.")
        return columns

    def _target_of(self, label: object) -> str:
        classes = self.classes_.tolist()
        if label not in classes:
            raise unknown("target", label, map(str, classes))
        return _target_name(classes.index(label))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags


def _target_name(place: int) -> str:
    """A class's own label, or a bare number, could be read as pending or as missing."""
    return f"class {place}"


def _as_given(rows: Any) -> Any:
    """scikit-learn would give all the cells of a list of rows one type, so one row could change another."""
    if isinstance(rows, list | tuple):
        return as_grid(rows)
    return rows


def _has_numbers_as_categories(column: DistinctCells) -> bool:
    return column.holds_categories and any(isinstance(cell, int | float) for cell in column.cells)


def _plainest(rows: Any) -> Any:
    """An array of objects as one of numbers, if they are all of one such type."""
    if isinstance(rows, np.ndarray) and rows.dtype == object and set(map(type, rows.flat)) in ({int}, {float}):
        return np.array(rows.tolist())
    return rows


def _as_array(frame: Any) -> Any:
    """A pandas frame as one array. Beside columns of other types, pandas would widen a float32 0.7 to 0.699999988."""
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        return frame.to_numpy()
    frame = frame.copy(deep=False)
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind == "f" and dtype != np.float64:
            column = distinct(frame.iloc[:, place])
            frame.isetitem(place, np.array(column.cells, dtype=float)[column.places])
    return frame.to_numpy()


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
    missing : str or list, optional
        Spellings of missing, such as "n/a", besides None, NaN, blank and ?.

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
        missing: Any = None,
    ) -> None:
        self.losses = losses
        self.thresholds = thresholds
        self.target = target
        self.estimator = estimator
        self.categorical = categorical
        self.missing = missing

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
        stance = {"losses": self.losses} if self.thresholds is None else {"thresholds": self.thresholds}
        self.sample_ = self._fit_sample(X, y, priced={}, estimator=self.estimator, **stance)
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
            probabilities, _ = self._judged(keys, _target_name(place))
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
        attributes = self.sample_.rulebook.model.attributes
        given = self._columns(rows, reset=False)
        columns = []
        for name, reader, (_, column) in zip(attributes, self.readers_, given, strict=True):
            codes, places = coded(column, reader, Codes(name, attributes[name]))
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
    missing : str or list, optional
        Spellings of missing, such as "n/a", besides None, NaN, blank and ?.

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
        missing: Any = None,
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
        self.missing = missing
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
        priced = {}
        if self.costs is not None:
            priced = {f"x{place}": {"cost": cost} for place, cost in enumerate(self.costs)}
        sample = self._fit_sample(X, y, priced, losses=self.losses)
        if priced and len(priced) != self.n_features_in_:
            raise InvalidInput(f"there are {len(priced)} costs for {self.n_features_in_} columns. Give one for each.")
        self.result_ = Table._of_sample(sample).reducts(
            self.kind,
            target=None if self.target is None else self._target_of(self.target),
            alpha=self.alpha,
            objective=self.objective,
            strategy=self.strategy,
            seconds=self.seconds,
            bins=self.bins,
        )
        self.support_ = np.isin(sample.attributes, self.result_.reducts[0].attributes)
        return self

    def transform(self, X: Any) -> Any:
        """Keep the reduct's columns, with each value as it was.

        Parameters
        ----------
        X : array, frame or list of rows
            With the columns that `fit` was given.

        Returns
        -------
        array
            Or a frame, if `set_output` asks for one or a kept column is a `Categorical` of numbers, which in an array
            would become quantities. A table of polars or Arrow stays a table.

        Raises
        ------
        ValueError
            If the columns are not those that were fitted.

        Examples
        --------
        >>> selector = ReductSelector().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 0, 1])
        >>> selector.transform([[1, 0]]).tolist()
        [[0]]
        """
        places = self.get_support(indices=True).tolist()
        if not is_frame(X):
            return super().transform(_plainest(_as_given(X)))
        validate_data(self, X, skip_check_array=True, reset=False)
        if not hasattr(X, "iloc"):
            kept = X.select(self.get_feature_names_out().tolist())
            return kept.to_pandas() if self._output() == "pandas" else kept
        kept = X.iloc[:, places]
        if self._output() != "default" or any(self._has_numbers_as_categories[place] for place in places):
            return kept
        return _as_array(kept)

    def _output(self) -> str:
        """The kind of table that `set_output`, or else scikit-learn's own setting, asks for."""
        own_setting = getattr(self, "_sklearn_output_config", {})
        return str(own_setting.get("transform", get_config()["transform_output"]))

    def _get_support_mask(self) -> Numbers:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
