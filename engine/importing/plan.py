"""Everything that can be settled before the log is locked: the model, and what each row says."""

import re
from collections.abc import Iterator, Sequence

from trisect.engine.importing.attributes import Attributes
from trisect.engine.importing.formats import Hints, Source, read_table
from trisect.engine.importing.layout import Columns, check_layout, merged_layout, wanted_columns
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.outcomes import Outcomes
from trisect.engine.importing.spool import Entry, Spool
from trisect.engine.importing.times import Times
from trisect.engine.progress import Report
from trisect.events.cases import OUTSIDE
from trisect.events.clock import DAY
from trisect.events.errors import InvalidInput, located, quoted
from trisect.events.model import Configured, Layout, Model, ModelFields
from trisect.events.values import Raw, name

_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d")


class Plan:
    """Reads a table into the spool. `base` is the model so far; `model` is what it must become."""

    def __init__(self, source: Source, options: ImportOptions, base: ModelFields, spool: Spool, report: Report) -> None:
        self.options, self.spool = options, spool
        self._undated_outside = False
        layout = merged_layout(base, options)
        with read_table(source, Hints(wanted_columns(base, options, layout), options.encoding, layout.sheet)) as table:
            if base.layout is None:
                layout = Layout.parse({**table.defaults, **layout.given()})
            check_layout(layout)
            self.table, self.problems = table, table.problems
            spool.fill(table, report)
        if not spool.length:
            self.problems.check()
            raise InvalidInput(f"{table.name}: there are no rows to import. Check that it is the right file.")
        report("Looking at the columns", None)
        try:
            self._settle(base, layout)
        except InvalidInput as error:  # Broken rows may be the very cause, so they come first.
            self.problems.check(str(error))
        spool.keep(self._entries(report))
        if not self.layout.time and self.layout.id:
            for case, first, last in spool.repeats():
                self.problems.add(
                    last,
                    f"id {quoted(case)} is also on {table.unit} {first}. "
                    "Remove one, or pass --time if the rows are a history.",
                )
        self.problems.check()

    def _settle(self, base: ModelFields, layout: Layout) -> None:
        options, columns = self.options, Columns(self.table, self.spool, layout)
        self._id, self._time = (
            columns.get(column, option) if (column := getattr(layout, option)) else None for option in ("id", "time")
        )
        self.outcomes = Outcomes(columns, layout, options, base)
        self._outcome_time = None
        if layout.outcome_time and columns.find(layout.outcome):
            self._outcome_time = columns.get(layout.outcome_time, "outcome_time")
        self.attributes = Attributes(columns, layout, options, base)
        self._times = Times(self.table.name, [each for each in (self._time, self._outcome_time) if each], layout)
        learned = {"target": self.outcomes.chosen, "day_first": self._times.day_first, **self.attributes.learned}
        self.layout = Layout.parse(layout.given() | {k: v for k, v in learned.items() if v not in (None, (), {})})
        change = {
            "targets": self.outcomes.targets,
            "attributes": self.attributes.changes,
            "layout": self.layout,
            **({} if self.attributes.use is None else {"use": self.attributes.use}),
            **({"horizon": options.horizon} if options.horizon else {}),
            **({"estimator": options.estimator} if options.estimator not in (None, base.estimator.kind) else {}),
        }
        with located("the model"):
            self.model = base.amended(ModelFields.parse(change))

    def only_learned(self, model: Model) -> bool:
        """Whether the model would change only in what it remembers of how files are spelled."""
        if model.layout is None:
            return False
        spelling = {field: getattr(model.layout, field) for field in ("day_first", "decimal", "numbers")}
        return self.model.model_copy(update={"layout": self.layout.model_copy(update=spelling)}) == model

    def _entries(self, report: Report) -> Iterator[Entry]:
        width, dated = len(self.table.columns), self._time is not None
        readers = [(each, self.attributes.columns[each].place, read) for each, read in self.attributes.readers.items()]
        for number, (line, cells) in enumerate(self.spool.rows(), 1):
            if len(cells) < width:
                cells = [*cells, *[None] * (width - len(cells))]
            values = {}
            for attribute, place, read in readers:
                try:
                    # In a history a blank is no change. Otherwise the row is the case's whole state.
                    if (value := read[cells[place]]) is not None or not dated:
                        values[attribute] = value
                except InvalidInput as error:
                    self.problems.add(line, error)
            try:
                entries = self._said(self._case(cells, number), line, cells, values)
            except InvalidInput as error:
                self.problems.add(line, error)
            else:
                yield from entries
            if number % 2_000 == 0:
                report("Checking", number / self.spool.length)

    def _case(self, cells: Sequence[Raw], number: int) -> str:
        if self._id is None:
            return str(number)
        if (cell := cells[self._id.place]) is None or not str(cell).strip():
            raise InvalidInput(f"the id in column {quoted(self._id.name)} is blank. Fill it in, or remove the row.")
        if isinstance(cell, str) and "+" in cell and _ROUNDED.fullmatch(cell.strip()):
            raise InvalidInput(f"the id {quoted(cell)} was rounded by a spreadsheet. Export the column as text.")
        return name(cell)

    def _said(self, case: str, line: int, cells: Sequence[Raw], values: dict[str, Raw]) -> list[Entry]:
        outcome = self.outcomes.of(cells)
        if self._time is None:
            return [Entry(case, None, line, values, outcome)]
        if (at := self._times.of(self._time, cells)) is None:
            raise InvalidInput(f"the time in column {quoted(self._time.name)} is blank. Fill it in, or remove the row.")
        if self._outcome_time is None or outcome is None:
            return [Entry(case, at, line, values, outcome)]
        then = self._times.of(self._outcome_time, cells)
        entries = [Entry(case, at, line, values, None, undated_outside=then is None)]
        if then is not None:
            # A bare date on the row's own day means that day, not the midnight before the row.
            entries.append(Entry(case, at if then == at - at % DAY else then, line, None, outcome))
        elif outcome != OUTSIDE:
            raise InvalidInput(
                f"the outcome {quoted(outcome)} has no time in column {quoted(self._outcome_time.name)}. "
                "Fill it in, or blank the outcome."
            )
        elif not self.model.horizon and not self._undated_outside:
            self._undated_outside = True  # One remedy serves them all, so it is said once.
            raise InvalidInput(
                f"the case is outside, but column {quoted(self._outcome_time.name)} does not say since when, and "
                "counting only dated outcomes would inflate every share. Date them all, or pass --horizon, such as "
                "730d: the age at which a case with no outcome is outside."
            )
        return entries


def configuring(old: Model, new: Model) -> Configured | None:
    """The event that takes one model to the other, saying no more than it must."""
    change = {}
    for field in ModelFields.model_fields:
        was, now = getattr(old, field), getattr(new, field)
        if field in ("targets", "attributes", "transfers"):
            if parts := {key: now.get(key) for key in {**was, **now} if was.get(key) != now.get(key)}:
                change[field] = parts
        elif was != now:
            change[field] = now
    return Configured.parse(change) if change else None
