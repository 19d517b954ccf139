"""Arrays and frames as a sample, without making an event of each row.

Each column is first reduced to its distinct cells and each row's place among them. The import's own classes then judge
and read those cells, so they get the values and the cuts that a log would give them.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from trisect.engine.analysis.sample import Numbering, Numbers, Sample
from trisect.engine.arguments import check_amount, check_score
from trisect.engine.importing.attributes import AttributeColumns
from trisect.engine.importing.columns import CellReader
from trisect.engine.importing.layout import TableColumns, merged_layout
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.outcomes import OutcomeColumns
from trisect.engine.importing.protection import protection_marks
from trisect.engine.importing.python_tables import is_frame
from trisect.engine.importing.source_table import SourceTable
from trisect.engine.importing.typed_columns import (
    DistinctCells,
    NamedColumns,
    as_grid,
    distinct,
    frame_columns,
    grid_columns,
)
from trisect.engine.write.rule_validation import check_model, check_readable
from trisect.events.errors import InvalidInput, listed, located, quoted, unknown
from trisect.events.model import Attribute, Model, ModelFields
from trisect.events.panel import FIRST_REVIEWER, ReviewerJoined
from trisect.events.values import Raw
from trisect.projections.model.partition import Code, Codes
from trisect.projections.model.rulebook import Rulebook

_OPTIONS_FOR_ARRAYS = {
    *("target", "use", "protect", "missing", "decimal", "cuts", "categorical"),
    *("losses", "thresholds", "estimator"),
}
_TABLE_NAME = "the table"
_MISMATCH = "the outcomes do not match the rows. Give one outcome for each."
_NO_OUTCOME_YET = -1
_NOT_YET_CODED = -1
_LARGEST_EXACT_FLOAT = 2**53
_REVIEWER_POSITION = 2
"""Where the reviewer would have joined in a log: just after the model."""


def columns_of(data: Any) -> NamedColumns:
    """The columns of a frame by their names, or those of an array or a list of rows as x0, x1 and so on."""
    if is_frame(data):
        return frame_columns(data)
    grid = as_grid(data)
    if grid.ndim != 2:
        raise InvalidInput("the attributes are not a table. Give rows of one length, a 2-D array or a frame.")
    return grid_columns(grid)


def outcomes_of(outcomes: Any) -> DistinctCells:
    """The outcomes in a list, an array or a series."""
    is_sequence = hasattr(outcomes, "__len__") and not isinstance(outcomes, Mapping | set)
    if not is_sequence or is_frame(outcomes) or getattr(outcomes, "ndim", 1) != 1:
        raise InvalidInput(_MISMATCH)
    with located("the outcomes"):
        return distinct(outcomes)


class _Counts:
    """The counts of each column's cells, which for an import the spool would keep."""

    def __init__(self, columns: Sequence[DistinctCells]) -> None:
        self._counts = [(column.cells, column.counts()) for column in columns]

    def cells(self, place: int) -> Iterator[tuple[Raw, int]]:
        cells, counts = self._counts[place]
        return compress(zip(cells, counts, strict=True), counts)

    def __getstate__(self) -> dict[str, object]:
        """A fitted estimator's readers lead here, but need no counts. So a saved one holds no copy of the cells."""
        return {"_counts": []}


class ArrayTable:
    """Columns of attributes with the outcomes beside them, judged as an import of them all would judge them.

    Parameters
    ----------
    columns
        What `columns_of` gives. Each is an attribute, as if the option `attributes` named it.
    outcomes
        What `outcomes_of` gives: one for each row.
    options
        Those of an import's options that are not about reading a file.

    Raises
    ------
    InvalidInput
        If the shapes do not match, no row has an outcome, or an option does not fit the data.
    """

    def __init__(self, columns: NamedColumns, outcomes: DistinctCells, options: ImportOptions) -> None:
        _check_options(options)
        self._columns = [column for _, column in columns]
        self._outcomes = outcomes
        if any(len(column.places) != len(outcomes.places) for column in self._columns):
            raise InvalidInput(_MISMATCH)
        self._options = options

        table = _source_table(columns)
        *self._names, outcome_name = table.columns
        base = ModelFields()
        options = ImportOptions.parse(options.given() | {"attributes": self._names, "outcome": outcome_name})
        layout = merged_layout(base, options)
        table_columns = TableColumns(table, _Counts([*self._columns, self._outcomes]), layout, attributes={})
        if not table_columns.all[-1].profile.filled:
            raise InvalidInput("there is no evidence to analyse: no row has an outcome. Give some.")
        self._outcome_reader = OutcomeColumns(table_columns, layout, options, base)
        self._attributes = AttributeColumns(table_columns, layout, options, base)
        self.readers = [self._attributes.readers[name] for name in self._names]
        """How each column's cells are read, in these rows or in any others."""

    def sample(self, priced: Mapping[str, Any], names: Sequence[str] | None = None) -> Sample:
        """The evidence: the rows that have an outcome.

        `priced` has `{"cost": ...}` for some attributes. `names` take the place of the columns' own.
        Raises InvalidInput if a cell has no value, as text has none among numbers.
        """
        if names is None:
            names = self._names
        model = self._model(names, priced)
        rulebook = Rulebook(model, _panel(self._options)).without_protected()
        outcomes = self._numbered_outcomes(rulebook)
        has_outcome = outcomes != _NO_OUTCOME_YET
        evidence = slice(None) if has_outcome.all() else has_outcome

        codes_by_column = []
        coded_columns = []
        for name, reader, column in zip(names, self.readers, self._columns, strict=True):
            codes, places = coded(column, reader, Codes(name, model.attributes[name]))
            if name in rulebook.model.attributes:
                codes_by_column.append(codes)
                coded_columns.append(places[evidence])
        check_model(model)
        numbers = [self._number_column(codes, model, names) for codes in rulebook.partition.number_codings()]
        protected = tuple(name for name, attribute in model.attributes.items() if attribute.protected)
        return Sample(
            rulebook,
            columns=coded_columns,
            codes=codes_by_column,
            outcomes=outcomes[evidence],
            protected=protected,
            number_columns=[places[evidence] for _, places in numbers],
            number_codes=[codes for codes, _ in numbers],
        )

    def _number_column(self, codes: Codes, model: Model, names: Sequence[str]) -> tuple[list[Code], Numbers]:
        """As `coded`, for a score or an amount. It is checked as a log would check it."""
        check_readable(codes.name, model)
        check = check_score if codes.name == model.estimator.attribute else check_amount
        place = names.index(codes.name)
        distinct_codes, places = coded(self._columns[place], self.readers[place], codes)
        for number, code in enumerate(distinct_codes):
            try:
                check(code)
            except InvalidInput as error:
                row = np.argmax(places == number) + 1
                raise error.at(f"{_TABLE_NAME}, row {row}: attribute {quoted(codes.name)}") from None
        return distinct_codes, places

    def _model(self, names: Sequence[str], priced: Mapping[str, Any]) -> Model:
        settled: list[Attribute] = [self._attributes.changes[name] for name in self._names]
        attributes = {name: attribute.given() for name, attribute in zip(names, settled, strict=True)}
        for name, fields in priced.items():
            if name not in attributes:
                raise unknown("attribute", name, attributes).at("costs")
            attributes[name].update(fields)
        use = self._attributes.use
        for name, protected in protection_marks(names, use or (), self._attributes.protect).items():
            attributes[name]["protected"] = protected

        model: dict[str, Any] = {"targets": self._outcome_reader.targets, "attributes": attributes, "use": use}
        if self._options.estimator is not None:
            model["estimator"] = self._options.estimator
        return self._attributes.narrowed(Model.parse(model))

    def _numbered_outcomes(self, rulebook: Rulebook) -> Numbers:
        """Each row's place among the targets: past the last if it is outside, and -1 if it is pending."""
        outside = len(rulebook.places)
        place_by_outcome: dict[str | None, int] = {None: _NO_OUTCOME_YET}
        place_by_outcome.update(rulebook.places.items())
        row: list[Raw] = [None] * (len(self._columns) + 1)
        place_by_cell = []
        for cell in self._outcomes.cells:
            row[-1] = cell
            place_by_cell.append(place_by_outcome.get(self._outcome_reader.of(row), outside))
        places: Numbers = np.array(place_by_cell)[self._outcomes.places]
        return places


def coded(column: DistinctCells, reader: CellReader, codes: Codes) -> tuple[list[Code], Numbers]:
    """A column's distinct codes, and each row's place among those. A cell's code depends on that cell alone.

    Raises InvalidInput, naming the first row that has it, if a cell has no value.
    """
    numbering = Numbering()
    code_places = np.full(len(column.cells), _NOT_YET_CODED, np.int32)
    if codes.cuts and reader.keeps_numbers:
        for code, places in _numbers_by_bin(column.cells, codes):
            code_places[places] = numbering[code]
    for place in np.flatnonzero(code_places == _NOT_YET_CODED).tolist():
        code_places[place] = numbering[codes[_value(column, place, reader)]]

    if np.array_equal(code_places, np.arange(len(code_places))):
        return list(numbering), column.places  # Each cell has a code of its own, at the same place.
    return list(numbering), code_places[column.places]


def _numbers_by_bin(cells: Sequence[Raw], codes: Codes) -> Iterator[tuple[Code, Numbers]]:
    """The places of the cells that are numbers, bin by bin. Once they are in order, few need to be looked at."""
    as_floats = np.array([cell if _is_float_exactly(cell) else np.nan for cell in cells], float)
    in_order = np.argsort(as_floats)[: np.count_nonzero(~np.isnan(as_floats))]

    def bin_at(place: int) -> Any:
        return codes[cells[place]]

    start = 0
    while start < len(in_order):
        code = bin_at(in_order[start])
        end = bisect_right(in_order, code, lo=start, key=bin_at)
        yield code, in_order[start:end]
        start = end


def _is_float_exactly(cell: Raw) -> bool:
    return type(cell) is float or (type(cell) is int and abs(cell) <= _LARGEST_EXACT_FLOAT)


def _value(column: DistinctCells, place: int, reader: CellReader) -> Raw:
    try:
        return reader[column.cells[place]]
    except InvalidInput as error:
        rows = np.flatnonzero(column.places == place)
        if not len(rows):
            return None  # It is a category that no row has.
        raise error.at(f"{_TABLE_NAME}, row {rows[0] + 1}") from None


def _check_options(options: ImportOptions) -> None:
    misplaced = options.model_fields_set - _OPTIONS_FOR_ARRAYS
    if misplaced:
        raise InvalidInput(
            f"{listed(sorted(misplaced))} can apply only to a table that is read. Name its outcome column."
        )


def _source_table(columns: NamedColumns) -> SourceTable:
    """The columns' names and types, and last a column for the outcomes. It has no rows."""
    table = SourceTable(_TABLE_NAME, unit="row")
    for place, (name, column) in enumerate(columns):
        if not name.strip():
            raise InvalidInput(f"column {place + 1} has no name. Name it, or drop it.")
        if table.find(name) is not None:
            raise InvalidInput(f"two columns are called {quoted(name)}. Rename one.")
        table.add_column(name, line=0)
        if column.holds_categories:
            table.categories.add(place)
    outcome_name = "outcome"
    while table.find(outcome_name) is not None:
        outcome_name += "'"
    table.add_column(outcome_name, line=0)
    return table


def _panel(options: ImportOptions) -> dict[int, ReviewerJoined]:
    """One reviewer with the losses or thresholds that were given, or nobody."""
    if options.losses is None and options.thresholds is None:
        return {}
    fields = {"reviewer": FIRST_REVIEWER, "losses": options.losses, "thresholds": options.thresholds}
    return {_REVIEWER_POSITION: ReviewerJoined.parse(fields)}
