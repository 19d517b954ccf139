"""Which outcome each row states, and which targets there are."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from trisect.engine.importing.blanked_outcomes import blanked_outcome_notices
from trisect.engine.importing.columns import SPREADSHEET_ERROR, Column
from trisect.engine.importing.layout import TableColumns
from trisect.engine.importing.missing import is_no_answer
from trisect.engine.importing.numerals import read_number
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.source_table import SourceRow
from trisect.engine.importing.spool import Closing, RowPage
from trisect.events.cases import OUTSIDE, PENDING
from trisect.events.errors import InvalidInput, counted, listed, located, quoted, suggestion
from trisect.events.model import MAX_TARGETS, Layout, ModelFields
from trisect.events.values import Raw, category

_MOST_VALUES_COUNTED = 100_000
_MOST_VALUES_SUGGESTED_FROM = 1_000
_MOST_VALUES_IN_NOTICE = 6

_Cells = Sequence[Raw] | Mapping[int, Raw]
"""A row's cells by their places."""
_OutcomeReader = Callable[[_Cells], str | None]


@lru_cache(maxsize=1024)
def _outcome_key(cell: Raw) -> str | None:
    """What outcomes are compared by: neither letter case nor the 0 of 1.0 counts."""
    number = None
    if isinstance(cell, str):
        if cell.endswith((".0", ".00")):
            number = read_number(cell, "point")
        elif cell.endswith((",0", ",00")):
            number = read_number(cell, "comma")
    if number is None:
        return category(cell)
    return category(number)


class _ColumnValue(NamedTuple):
    spelling: str
    """The commonest way in which it is written."""
    rows: int


_ValuesByKey = dict[str | None, _ColumnValue]


def _different_values(cells: Iterable[tuple[Raw, int]]) -> _ValuesByKey:
    """The different values among cells with their counts, by their keys and commonest first."""
    spellings_by_key: dict[str | None, Counter[str]] = {}
    for cell, count in cells:
        key = _outcome_key(cell)
        spelling = str(cell)
        if key != category(cell):  # 1.0 is spelled 1.
            spelling = str(key)
        spellings_by_key.setdefault(key, Counter())[spelling] += count
        if len(spellings_by_key) > _MOST_VALUES_COUNTED:
            break

    values = {}
    for key, spellings in spellings_by_key.items():
        commonest = max(sorted(spellings), key=spellings.__getitem__)
        values[key] = _ColumnValue(spelling=commonest, rows=spellings.total())
    keys = sorted(values, key=lambda key: (-values[key].rows, values[key].spelling))
    return {key: values[key] for key in keys}


class _RowCondition:
    """The condition of an option such as `--enters`: the keys that are allowed in each of some columns."""

    def __init__(self, allowed_keys: list[tuple[Column, set[str | None]]]) -> None:
        self._allowed_keys = allowed_keys

    def holds(self, cells: _Cells) -> bool:
        """Whether a row meets it. No row meets a condition that names no column."""
        for column, allowed in self._allowed_keys:
            if _outcome_key(column.clean(cells[column.place])) not in allowed:
                return False
        return bool(self._allowed_keys)


class OutcomeColumns:
    """Settles a table's targets, and how a row states its outcome. `base` is the model so far.

    The table's `rows` are read only if some of them may withdraw their case.
    """

    def __init__(
        self,
        columns: TableColumns,
        layout: Layout,
        options: ImportOptions,
        base: ModelFields,
        rows: Iterable[SourceRow] = (),
    ) -> None:
        self._rows = rows
        self._columns = columns
        self._layout = layout
        self._options = options
        self._base = base
        self._table_name = columns.table.name
        self._declared = {_outcome_key(target): target for target in base.targets}

        self.chosen_targets = layout.target
        """What the layout is to keep as its `--target`. If this is empty, every outcome is a target."""
        self.targets = [self._as_declared(target) for target in layout.target]
        """The targets that the model must have for this table."""
        self.notices: list[str] = []
        self.values_without_target: list[str] = []
        """The outcome column's values, if none of them is a target or says "outside"."""
        self.places: list[int] = []
        """Those of the columns that outcomes and closings are read from."""
        self._ends = self._condition("ends")
        self._withdraws = self._condition("withdraws")
        self.of = self._unless_withdrawn(self._choose_reader())
        """`of(cells)` is the outcome that a row states: a target, outside, or None if it states none."""
        if not self.targets and not base.targets:
            raise self._nothing_to_decide()

    def of_page(self, page: RowPage) -> tuple[list[str | None], list[Closing | None]]:
        """Each row's outcome, and each row's closing. Rows with the same cells at `places` are read once."""
        rows: list[tuple[Raw, ...]] = [()] * len(page.lines)
        if self.places:
            rows = list(zip(*(page.columns[place] for place in self.places), strict=True))
        outcomes = {}
        closings = {}
        for row in set(rows):
            cells = dict(zip(self.places, row, strict=True))
            outcomes[row] = self.of(cells)
            closings[row] = self._closing(cells)
        return list(map(outcomes.__getitem__, rows)), list(map(closings.__getitem__, rows))

    def _closing(self, cells: _Cells) -> Closing | None:
        """Whether a row withdraws its case, or ends it."""
        if self._withdraws.holds(cells):
            return "withdraws"
        if self._ends.holds(cells):
            return "ends"
        return None

    def _unless_withdrawn(self, outcome_of: _OutcomeReader) -> _OutcomeReader:
        """A row that withdraws its case states no outcome, whatever its other cells say."""
        if not self._layout.withdraws:
            return outcome_of

        def outcome_unless_withdrawn(cells: _Cells) -> str | None:
            if self._withdraws.holds(cells):
                return None
            return outcome_of(cells)

        return outcome_unless_withdrawn

    def column_name(self) -> str | None:
        """The outcome column's name, which sentences use, as the first file that had it spelled it."""
        column = self._columns.find(self._layout.outcome)
        if column is None:
            return self._layout.outcome
        kept_layout = self._base.layout
        if kept_layout and self._columns.find(kept_layout.outcome) is column:
            return kept_layout.outcome
        return column.name

    def _as_declared(self, target: str) -> str:
        """A target as the model spells it, if the model has it."""
        return self._declared.get(_outcome_key(target), target)

    def _choose_reader(self) -> _OutcomeReader:
        layout = self._layout
        if layout.enters or layout.leaves:
            return self._reader_of_conditions()
        if layout.outcome and self._options.outcome:
            return self._reader_of_column(self._columns.get(layout.outcome, "outcome"))
        # A column that is only remembered from an earlier import may be absent.
        if column := self._columns.find(layout.outcome):
            return self._reader_of_column(column)
        if layout.outcome:
            self.notices.append(f"There is no column {quoted(layout.outcome)}, so no outcome was read.")
        return lambda cells: None

    def _reader_of_column(self, column: Column) -> _OutcomeReader:
        self.places.append(column.place)
        with located(self._table_name):
            self.notices.extend(blanked_outcome_notices(column, self._options, self._base.layout))
        values = _different_values(self._stated_cells(column))
        self._settle_targets(column, values)

        outcomes: dict[str | None, str | None] = {None: None, PENDING: None}
        outcomes.update(self._declared)
        for target in self.targets:
            outcomes[_outcome_key(target)] = target
        outside_values = [value for key, value in values.items() if key not in outcomes]
        if values.keys().isdisjoint(map(_outcome_key, [*self.targets, *self._base.targets, OUTSIDE])):
            self.values_without_target = [value.spelling for value in outside_values]
        if outside_values:
            self.notices.append(_outside_notice(outside_values))

        def outcome_of(cells: _Cells) -> str | None:
            cell = column.clean(cells[column.place])
            return outcomes.get(_outcome_key(cell), OUTSIDE)

        return outcome_of

    def _stated_cells(self, column: Column) -> Iterable[tuple[Raw, int]]:
        """The outcome column's cells with their counts, but for those of rows that withdraw their case."""
        if not self._layout.withdraws:
            return column.cells()
        stated = (column.clean(cells[column.place]) for _, cells in self._rows if not self._withdraws.holds(cells))
        return ((cell, 1) for cell in stated if cell is not None)

    def _settle_targets(self, column: Column, values: _ValuesByKey) -> None:
        is_first_import = self._base.layout is None or not self._base.layout.outcome
        if is_first_import and self._declared and not self.targets:
            self.targets = list(self._declared.values())
            self.chosen_targets = tuple(self.targets)
            if values and values.keys().isdisjoint(self._declared):
                raise self._no_such_value("the model's targets", self.targets[0], column)

        for target in self._options.target:
            key = _outcome_key(target)
            must_occur = is_first_import or key not in self._declared
            if must_occur and values and key not in values:
                raise self._no_such_value("--target", target, column)

        self._check_all_are_outcomes(column, values)
        if not self.chosen_targets:
            self.targets = self._all_as_targets(column, values)

    def _check_all_are_outcomes(self, column: Column, values: _ValuesByKey) -> None:
        """Refuse the likes of N/A, which would otherwise count as outside or become a target."""
        target_keys = {_outcome_key(target) for target in self.targets}
        target_keys.update(self._declared)
        for key, value in values.items():
            if key in target_keys or (key == "-" and "+" in values):
                continue
            if is_no_answer(value.spelling) or SPREADSHEET_ERROR.fullmatch(value.spelling):
                raise InvalidInput(
                    f"{self._table_name}: column {quoted(column.name)} has {quoted(value.spelling)} in "
                    f"{counted(value.rows, 'row')}, which is no outcome. "
                    "If it means not known yet, pass it to --missing; if not, rename it, or name it in --target."
                )

    def _all_as_targets(self, column: Column, values: _ValuesByKey) -> list[str]:
        spellings = [value.spelling for key, value in values.items() if key not in (PENDING, OUTSIDE)]
        if len(spellings) > MAX_TARGETS:
            raise InvalidInput(
                f"{self._table_name}: column {quoted(column.name)} has over {MAX_TARGETS} different outcomes. "
                "Check --outcome, or choose among them with --target."
            )
        return [self._as_declared(spelling) for spelling in sorted(spellings)]

    def _reader_of_conditions(self) -> _OutcomeReader:
        if not self.targets:
            self.targets = list(self._base.targets)
        if len(self.targets) != 1:
            raise InvalidInput("--enters and --leaves need one --target: the name of the set that cases enter.")
        (target,) = self.targets
        enters = self._condition("enters")
        leaves = self._condition("leaves")

        def outcome_of(cells: _Cells) -> str | None:
            if enters.holds(cells):
                return target
            if leaves.holds(cells) and not self._ends.holds(cells):
                return OUTSIDE
            return None

        return outcome_of

    def _condition(self, option: str) -> _RowCondition:
        """The condition of an option. Unless an earlier import had the same one, all its values must occur."""
        values_by_column = getattr(self._layout, option)
        kept_layout = self._base.layout
        is_new = kept_layout is None or getattr(kept_layout, option) != values_by_column
        allowed_keys = []
        for name, values in values_by_column.items():
            column = self._columns.get(name, option)
            if is_new:
                for value in values:
                    self._check_occurs(option, value, column)
            keys = {_outcome_key(value) for value in values}
            allowed_keys.append((column, keys))
            self.places.append(column.place)
        return _RowCondition(allowed_keys)

    def _check_occurs(self, option: str, value: str, column: Column) -> None:
        key = _outcome_key(value)
        if not any(_outcome_key(cell) == key for cell, _ in column.cells()):
            raise self._no_such_value(f"--{option}", value, column)

    def _no_such_value(self, named_by: str, value: str, column: Column) -> InvalidInput:
        spellings = [present.spelling for present in _different_values(column.cells()).values()]
        sentences = [f"{self._table_name}, {named_by}: column {quoted(column.name)} has no value {quoted(value)}."]
        if near := suggestion(value, spellings[:_MOST_VALUES_SUGGESTED_FROM]):
            sentences.append(near)
        if spellings:
            sentences.append(f"Its values are {listed(spellings)}.")
        else:
            sentences.append("It is empty.")
        return InvalidInput(" ".join(sentences))

    def _nothing_to_decide(self) -> InvalidInput:
        if self._layout.outcome:
            return InvalidInput(
                f"{self._table_name}: no row has an outcome yet. Name the outcome to decide on with --target."
            )
        return InvalidInput(
            f"{self._table_name}: nothing says what is to be decided. Name the column of outcomes with --outcome; "
            f"the columns are {listed(self._columns.names(), most=30)}."
        )


def _outside_notice(values: list[_ColumnValue]) -> str:
    shown = values[:_MOST_VALUES_IN_NOTICE]
    counts = ", ".join(f"{quoted(value.spelling)} ({value.rows:,})" for value in shown)
    if len(values) > len(shown):
        counts += f" and {len(values) - len(shown):,} more"
    return f"Counted as outside the target: {counts}."
