"""Arrays and frames as a sample, without making an event of each row.

Each column is first reduced to its distinct values and each row's place among them. Only those few values are then
checked, cut into bins and compared as a log would do it. Whatever is done for every row is done by numpy.
"""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from trisect.engine.analysis.sample import Numbering, Numbers, Sample
from trisect.engine.importing.columns import MANY
from trisect.engine.importing.cuts import automatic_cuts
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.protection import protection_marks
from trisect.events.cases import OUTSIDE, PENDING
from trisect.events.errors import InvalidInput, listed, located, quoted, unknown
from trisect.events.estimator import DEFAULT_ESTIMATOR, EstimatorName
from trisect.events.model import Model
from trisect.events.panel import FIRST_REVIEWER, ReviewerJoined
from trisect.events.values import Raw, category, quantity, raw
from trisect.projections.model.partition import Code, Codes
from trisect.projections.model.rulebook import Rulebook

_OPTIONS_FOR_ARRAYS = {"target", "use", "protect", "cuts", "categorical", "losses", "thresholds", "estimator"}
_MARKS_OF_MISSING = ("nan", "<NA>", "NaT")
_NARROW_RANGE = 4_096
"""Whole numbers that lie closer together than this are numbered by subtraction, without a sort."""
_ROWS_AT_ONCE = 4_096
_NO_OUTCOME_YET = -1
_REVIEWER_POSITION = 2
"""Where the reviewer would have joined in a log: just after the model."""


class DistinctValues(NamedTuple):
    """A column as its distinct values, some of which may not occur, and each row's place among them."""

    values: list[Raw]
    places: Numbers


def sample_from_arrays(data: Any, outcome: Any, options: ImportOptions, priced: dict[str, Any]) -> Sample:
    """The evidence in a table of attributes with the outcomes beside it. Rows that have no outcome are left out.

    Parameters
    ----------
    data
        A frame, a 2-D array or a list of rows.
    outcome
        One outcome for each row.
    options
        Those of an import's options that are not about reading a file.
    priced
        For some attributes, `{"cost": ...}`.

    Raises
    ------
    InvalidInput
        If the shapes do not match, no row has an outcome, or an option does not fit the data.
    """
    misplaced = options.model_fields_set - _OPTIONS_FOR_ARRAYS
    if misplaced:
        raise InvalidInput(
            f"{listed(sorted(misplaced))} can apply only to a table that is read. Name its outcome column."
        )

    columns = columns_of(data)
    targets, outcomes = _numbered_outcomes(_outcome_column(outcome, columns), options.target)
    has_outcome = outcomes != _NO_OUTCOME_YET
    if not has_outcome.all():
        columns = {name: column[has_outcome] for name, column in columns.items()}
        outcomes = outcomes[has_outcome]

    distinct_columns = {name: distinct(column) for name, column in columns.items()}
    model = _model(targets, _attributes(distinct_columns, options, priced), options)
    rulebook = Rulebook(model, _panel(options)).without_protected()

    codes_by_column = []
    coded_columns = []
    for name in rulebook.model.attributes:
        codes, places = coded(name, model, *distinct_columns[name])
        codes_by_column.append(codes)
        coded_columns.append(places)
    protected = tuple(name for name, attribute in model.attributes.items() if attribute.protected)
    return Sample(rulebook, columns=coded_columns, codes=codes_by_column, outcomes=outcomes, protected=protected)


def columns_of(data: Any) -> dict[str, Numbers]:
    """The columns of a frame by their names, or those of an array or a list of rows as x0, x1 and so on."""
    if hasattr(data, "columns"):
        names = {str(name) for name in data.columns}
        if len(names) < len(data.columns):
            raise InvalidInput("two columns have the same name. Rename one.")
        return {str(name): np.asarray(data[name]) for name in data.columns}

    if not isinstance(data, np.ndarray):
        data = np.array(data, dtype=object)
    if data.ndim != 2:
        raise InvalidInput("the attributes are not a table. Give rows of one length, a 2-D array or a frame.")
    return {f"x{place}": column for place, column in enumerate(_transposed(data))}


def _transposed(grid: Numbers) -> Numbers:
    """A copy whose rows are the grid's columns. Copying in pieces that fit the cache is several times as quick."""
    rows, columns = grid.shape
    transposed = np.empty((columns, rows), grid.dtype)
    for start in range(0, rows, _ROWS_AT_ONCE):
        piece = slice(start, start + _ROWS_AT_ONCE)
        transposed[:, piece] = grid[piece].T
    return transposed


def distinct(column: Numbers) -> DistinctValues:
    """A column's distinct values, as a log would keep them, and each row's place among them."""
    if column.dtype.kind == "O":
        return _distinct_objects(column)
    if column.dtype.kind in "iu" and len(column):
        least = int(column.min())
        greatest = int(column.max())
        if greatest - least < _NARROW_RANGE:
            return DistinctValues(list(range(least, greatest + 1)), _counted_from(least, column))
    values, places = np.unique(column, return_inverse=True)
    return DistinctValues([_raw(value) for value in values], places)


def _counted_from(least: int, column: Numbers) -> Numbers:
    """The column less its least value. It is not copied if it can serve as an index already."""
    if least == 0 and column.dtype != np.uint64:
        return column
    return column.astype(np.int64) - least


def _distinct_objects(column: Numbers) -> DistinctValues:
    """Cells of mixed types cannot be sorted, so they are numbered as they are met."""
    numbering = Numbering()
    # Most cells are text, which needs no converting and so is spared the call.
    values = (cell if type(cell) is str else _raw(cell) for cell in column.tolist())
    places = np.fromiter(map(numbering.__getitem__, values), np.int64, len(column))
    return DistinctValues(list(numbering), places)


def _raw(cell: object) -> Raw:
    """NaN and pandas' marks are missing. What is neither a number nor text goes by how it prints."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    if cell is None or isinstance(cell, str | bool):
        return raw(cell)
    if isinstance(cell, Real) and isfinite(cell):
        return raw(cell)
    printed = str(cell)
    if printed in _MARKS_OF_MISSING:
        return None
    return printed


def coded(name: str, model: Model, values: list[Raw], places: Numbers) -> tuple[list[Code], Numbers]:
    """Turn what `distinct` gave for an attribute into its distinct codes, and each row's place among those.

    Raises `InvalidInput` if the attribute has cuts, and a value is text that is not a number.
    """
    attribute = model.attributes[name]
    codes = Codes(name, attribute)
    numbering = Numbering()
    code_places = []
    for value in values:
        code = codes[value]
        if code is None and attribute.cuts:
            # Text that is not a number has no code either, but it must not pass for a missing value.
            with located(f"attribute {quoted(name)}"):
                quantity(value)
        code_places.append(numbering[code])

    if len(numbering) == len(values):
        return list(numbering), places  # Each value has a code of its own, at the same place.
    return list(numbering), np.array(code_places, np.int32)[places]


def _outcome_column(outcome: Any, columns: dict[str, Numbers]) -> Numbers:
    # Left to itself, numpy would turn the numbers in a mixed list into text.
    dtype = None if hasattr(outcome, "dtype") else object
    outcomes = np.asarray(outcome, dtype=dtype)
    if outcomes.ndim != 1 or any(len(column) != len(outcomes) for column in columns.values()):
        raise InvalidInput("the outcomes do not match the rows. Give one outcome for each.")
    return outcomes


def _numbered_outcomes(column: Numbers, wanted: tuple[str, ...]) -> tuple[list[str], Numbers]:
    """The targets, and each row's place among them: past the last if it is outside, and -1 if it is pending."""
    outcomes = distinct(column)
    targets = _targets(outcomes, wanted)
    place_by_category = {key: place for place, key in enumerate(targets)}
    place_by_category[None] = _NO_OUTCOME_YET
    place_by_category[PENDING] = _NO_OUTCOME_YET
    outside = len(targets)
    place_by_value = np.array([place_by_category.get(category(value), outside) for value in outcomes.values])
    return list(targets.values()), place_by_value[outcomes.places]


def _targets(outcomes: DistinctValues, wanted: tuple[str, ...]) -> dict[str | None, str]:
    """The names of the targets, keyed by what they are compared by. If none are `wanted`, each outcome is one."""
    counts = np.bincount(outcomes.places, minlength=len(outcomes.values))
    occurring = {}
    for value, count in zip(outcomes.values, counts, strict=True):
        if count and category(value):
            occurring[category(value)] = str(value)
    if not occurring:
        raise InvalidInput("there is no evidence to analyse: no row has an outcome. Give some.")

    for name in wanted:
        if category(name) not in occurring:
            raise unknown("target", name, occurring.values())
    if not wanted:
        wanted = tuple(occurring.values())
    return {category(name): name for name in wanted if category(name) not in (OUTSIDE, PENDING)}


def _attributes(columns: dict[str, DistinctValues], options: ImportOptions, priced: dict[str, Any]) -> dict[str, Any]:
    """Each attribute's fields for the model. Cuts that the options give take the place of automatic ones."""
    attributes: dict[str, dict[str, Any]] = {name: {} for name in columns}
    if not options.categorical:
        estimator = options.estimator or DEFAULT_ESTIMATOR
        for name, column in columns.items():
            cuts = _automatic_cuts(column, estimator)
            if cuts is not None:
                attributes[name]["cuts"] = cuts

    named = {"costs": priced, "cuts": options.cuts, "use": options.use or (), "protect": options.protect}
    for option, names in named.items():
        for name in names:
            if name not in attributes:
                raise unknown("attribute", name, attributes).at(option)
    for name, fields in priced.items():
        attributes[name].update(fields)
    for name, given_cuts in options.cuts.items():
        attributes[name]["cuts"] = given_cuts
    marks = protection_marks(columns, options.use or (), options.protect)
    for name, protected in marks.items():
        attributes[name]["protected"] = protected
    return attributes


def _automatic_cuts(column: DistinctValues, estimator: EstimatorName) -> Sequence[Fraction] | None:
    """Quantiles for a column of many different numbers, as an import would cut it. None for any other column."""
    if len(column.values) <= MANY or any(isinstance(value, str) for value in column.values):
        return None
    counts = zip(column.values, np.bincount(column.places).tolist(), strict=False)
    numbers = Counter({value: count for value, count in counts if count and isinstance(value, int | float)})
    if len(numbers) <= MANY:
        return None
    return automatic_cuts(numbers, estimator)


def _model(targets: list[str], attributes: dict[str, Any], options: ImportOptions) -> Model:
    fields: dict[str, Any] = {"targets": targets, "attributes": attributes, "use": options.use}
    if options.estimator is not None:
        fields["estimator"] = options.estimator
    return Model.parse(fields)


def _panel(options: ImportOptions) -> list[tuple[int, ReviewerJoined]]:
    """One reviewer with the losses or thresholds that were given, or nobody."""
    if options.losses is None and options.thresholds is None:
        return []
    fields = {"reviewer": FIRST_REVIEWER, "losses": options.losses, "thresholds": options.thresholds}
    return [(_REVIEWER_POSITION, ReviewerJoined.parse(fields))]
