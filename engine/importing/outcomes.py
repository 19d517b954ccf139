"""Which outcome each row states, and which targets there are."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from trisect.engine.importing.columns import SPREADSHEET_ERROR, Column
from trisect.engine.importing.layout import Columns
from trisect.engine.importing.numerals import read_number
from trisect.engine.importing.options import ImportOptions
from trisect.events.cases import OUTSIDE, PENDING
from trisect.events.errors import InvalidInput, counted, listed, quoted, suggestion
from trisect.events.model import MAX_TARGETS, Layout, ModelFields
from trisect.events.values import Raw, category

_NO_ANSWER = {"n/a", "na", "nan", "null"}


@lru_cache(maxsize=1024)
def same(cell: Raw) -> str | None:
    """What outcomes are compared by: neither letter case nor the 0 of 1.0 counts."""
    if isinstance(cell, str) and cell.endswith((".0", ",0", ".00", ",00")):
        number = read_number(cell, "comma" if "," in cell[-3:] else "point")
        cell = cell if number is None else number
    return category(cell)


def _values(column: Column) -> dict[str | None, tuple[str, int]]:
    """The column's different values, commonest first: each one's usual spelling, and its count."""
    spellings: dict[str | None, Counter[str]] = {}
    for cell, count in column.cells():
        key = same(cell)
        spelling = str(cell) if key == category(cell) else str(key)
        spellings.setdefault(key, Counter())[spelling] += count
        if len(spellings) > 100_000:
            break
    found = {key: (min(each, key=lambda s: (-each[s], s)), each.total()) for key, each in spellings.items()}
    return dict(sorted(found.items(), key=lambda item: (-item[1][1], item[1][0])))


def _absent(table: str, option: str, value: str, column: Column) -> InvalidInput:
    there = [spelling for spelling, _ in _values(column).values()]
    sentences = (
        f"{table}, {option}: column {quoted(column.name)} has no value {quoted(value)}.",
        suggestion(value, there[:1000]),
        f"Its values are {listed(there)}." if there else "It is empty.",
    )
    return InvalidInput(" ".join(filter(None, sentences)))


class Outcomes:
    """`of(cells)` is the outcome that a row states: a target, outside, or None if it states none."""

    of: Callable[[Sequence[Raw]], str | None]

    def __init__(self, columns: Columns, layout: Layout, options: ImportOptions, base: ModelFields) -> None:
        self._name = columns.table.name
        self._declared = {same(target): target for target in base.targets}
        self.chosen = layout.target
        """The targets that the model is to keep as its --target."""
        self.targets = [self._declared.get(same(target), target) for target in layout.target]
        self.notices: list[str] = []
        self.of = lambda cells: None
        if layout.enters or layout.leaves:
            self._by_condition(columns, layout, options, base)
        elif column := columns.find(layout.outcome):
            self._by_column(column, options, first=base.layout is None or not base.layout.outcome)
        elif layout.outcome and options.outcome:
            columns.get(layout.outcome, "outcome")
        elif layout.outcome:
            self.notices.append(f"There is no column {quoted(layout.outcome)}, so no outcome was read.")
        if not (self.targets or base.targets):
            raise InvalidInput(
                f"{self._name}: nothing says what is to be decided. Name the column of outcomes with --outcome; "
                f"the columns are {listed(filter(None, columns.table.columns), most=30)}."
                if not layout.outcome
                else f"{self._name}: no row has an outcome yet. Name the outcome to decide on with --target."
            )

    def _by_column(self, column: Column, options: ImportOptions, first: bool) -> None:
        values = _values(column)
        if first and not self.targets and self._declared:
            self.chosen = tuple(self._declared.values())
            self.targets = list(self.chosen)
            if values and not values.keys() & self._declared.keys():
                raise _absent(self._name, "the model's targets", self.targets[0], column)
        for target in options.target:
            if values and same(target) not in values and (first or same(target) not in self._declared):
                raise _absent(self._name, "--target", target, column)
        named = {*self._declared, *map(same, self.targets)}
        for key, (spelling, count) in values.items():
            if key not in named and (key in _NO_ANSWER or SPREADSHEET_ERROR.fullmatch(spelling)):
                raise InvalidInput(
                    f"{self._name}: column {quoted(column.name)} has {quoted(spelling)} in {counted(count, 'row')}, "
                    "which is no outcome. If it means not known yet, pass it to --missing; if not, rename it."
                )
        if not self.chosen:
            found = sorted(spelling for key, (spelling, _) in values.items() if key not in (PENDING, OUTSIDE))
            if len(found) > MAX_TARGETS:
                raise InvalidInput(
                    f"{self._name}: column {quoted(column.name)} has over {MAX_TARGETS} different outcomes. "
                    "Check --outcome, or choose among them with --target."
                )
            self.targets = [self._declared.get(same(target), target) for target in found]
        meaning: dict[str | None, str | None] = {None: None, PENDING: None}
        meaning |= self._declared | {same(target): target for target in self.targets}
        others = [(spelling, count) for key, (spelling, count) in values.items() if key not in meaning]
        if others:
            counts = ", ".join(f"{quoted(spelling)} ({count:,})" for spelling, count in others[:6])
            more = f" and {len(others) - 6:,} more" if len(others) > 6 else ""
            self.notices.append(f"Counted as outside: {counts}{more}.")
        self.of = lambda cells: meaning.get(same(column.clean(cells[column.place])), OUTSIDE)

    def _by_condition(self, columns: Columns, layout: Layout, options: ImportOptions, base: ModelFields) -> None:
        if len(targets := self.targets or list(base.targets)) != 1:
            raise InvalidInput("--enters and --leaves need one --target: the name of the set that cases enter.")
        self.targets = targets

        def matcher(option: str, condition: Mapping[str, tuple[str, ...]]) -> Callable[[Sequence[Raw]], bool]:
            tests = []
            for name, values in condition.items():
                column = columns.get(name, option)
                kept = base.layout and getattr(base.layout, option) == condition
                for value in () if kept else values:
                    if not any(same(cell) == same(value) for cell, _ in column.cells()):
                        raise _absent(self._name, f"--{option}", value, column)
                tests.append((column, set(map(same, values))))
            return lambda cells: bool(tests) and all(same(c.clean(cells[c.place])) in allowed for c, allowed in tests)

        enters, leaves = matcher("enters", layout.enters), matcher("leaves", layout.leaves)
        self.of = lambda cells: targets[0] if enters(cells) else OUTSIDE if leaves(cells) else None
