"""Reading a table as an import would, to decide its rows and record nothing."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, Self

from trisect.engine.arguments import check_values
from trisect.engine.importing.formats import Source
from trisect.engine.importing.layout import without_empty
from trisect.engine.importing.logged_numbers import InLog
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.plan import ImportPlan, plan_spooled, read_into_spool
from trisect.engine.importing.source_table import SourceTable
from trisect.engine.importing.spool import Spool, TableEntry
from trisect.engine.progress import quietly
from trisect.engine.read.classifying import KeyedRow
from trisect.engine.read.spellings import Spellings
from trisect.events.errors import InvalidInput, listed, quoted, unknown
from trisect.events.model import Layout
from trisect.events.values import Raw
from trisect.projections.model.partition import Key
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.storage.facts import values_by
from trisect.projections.storage.snapshot import Snapshot

READING_OPTIONS = (
    *("id", "time", "missing", "decimal", "date_format", "timezone", "row_order"),
    *("sheet", "encoding", "footers"),
)
"""The options of an import that say how to read a file, and change no rule."""
_ABOUT_OUTCOMES = ("outcome", "outcome_time", "target", "enters", "leaves", "ends", "withdraws")


def reading_options(given: Mapping[str, Any]) -> ImportOptions:
    """Raises InvalidInput for any option that is not among the `READING_OPTIONS`."""
    for name in given:
        if name not in READING_OPTIONS:
            raise unknown("option", name, READING_OPTIONS)
    return ImportOptions.parse(without_empty(ImportOptions.parse(given).given()))


@dataclass(frozen=True)
class UnrecordedTable:
    """A table that has been read and checked, with its rows in the spool."""

    plan: ImportPlan
    rulebook: Rulebook
    deciding: list[str]
    """The attributes that bear on a decision."""
    spellings: Spellings
    """Those of the rows that `keyed_rows` has given."""

    @classmethod
    @contextmanager
    def read(cls, source: Source, options: ImportOptions, rulebook: Rulebook) -> Iterator[Self]:
        """Only the columns that decide are read, so outcomes may be absent. The spool lasts for the `with` block."""
        model = rulebook.model
        deciding = list(dict.fromkeys([*model.in_use, *rulebook.partition.numbers]))
        with closing(Spool()) as spool:
            table, layout = read_into_spool(source, options, model, spool, quietly)
            present = tuple(name for name in deciding if table.place_of(name) is not None)
            options = options.model_copy(update={"attributes": present})
            layout = _for_deciding(layout, table, options)
            in_log = InLog(attributes=model.attributes.keys(), numbers={})
            plan = plan_spooled(table, layout, options, model, in_log, spool, quietly)
            yield cls(plan, rulebook, deciding, Spellings(rulebook))

    def keyed_rows(self, snapshot: Snapshot) -> list[KeyedRow]:
        """Each row with the values that its case would have after it, in the table's order.

        Raises InvalidInput for a value that an import would refuse, or a new case for which a column is lacking.
        """
        entries = (entry for entry, _ in self.plan.spool.entries_in_order(dated=False))
        if self.plan.layout.time:
            rows = self._rows_of_history(snapshot, list(entries))
        else:
            rows = [(entry.case, self._key(self._values_after(snapshot, entry, None))) for entry in entries]
        self.plan.table.problems.check()
        return rows

    def _key(self, values: Mapping[str, Raw]) -> Key:
        key = self.rulebook.partition.key(values)
        self.spellings.note(key, values)
        return key

    def _rows_of_history(self, snapshot: Snapshot, entries: list[TableEntry]) -> list[KeyedRow]:
        """Values are carried from row to row in order of time."""
        places = range(len(entries))
        latest: dict[str, Mapping[str, Raw]] = {}
        rows = {}
        for place in sorted(places, key=lambda place: entries[place].at or 0):
            entry = entries[place]
            values = latest[entry.case] = self._values_after(snapshot, entry, latest.get(entry.case))
            rows[place] = (entry.case, self._key(values))
        if self.plan.layout.newest_first:  # The spool holds them from the bottom up, and some may share a line.
            places = places[::-1]
        return [rows[place] for place in sorted(places, key=lambda place: entries[place].line)]

    def _values_after(
        self, snapshot: Snapshot, entry: TableEntry, earlier: Mapping[str, Raw] | None
    ) -> Mapping[str, Raw]:
        """A case's values after a row, given those after its `earlier` row if it has one."""
        values = entry.values or {}
        try:
            check_values(values, self.rulebook)
        except InvalidInput as error:
            self.plan.table.problems.add(entry.line, error)
        if len(values) == len(self.deciding):
            return values
        if earlier is None:
            earlier = self._before_the_table(snapshot, entry)
        return {**earlier, **values}

    def _before_the_table(self, snapshot: Snapshot, entry: TableEntry) -> Mapping[str, Raw]:
        """The values that the log has for a row's case. They stand where the table says nothing."""
        if self.plan.layout.id and (logged := values_by(snapshot, entry.case, entry.at)) is not None:
            return logged
        lacking = [name for name in self.deciding if name not in self.plan.attributes.columns]
        if lacking:
            raise InvalidInput(
                f"{self.plan.table.problems.place(entry.line)}: case {quoted(entry.case)} is new, but there is no "
                f"column for {listed(lacking)}, which the model uses. Add the column, blank where it is not known."
            )
        return {}


def _for_deciding(layout: Layout, table: SourceTable, options: ImportOptions) -> Layout:
    """The layout without outcomes, and without the columns that it only remembers and that this table lacks."""
    fields = {name: value for name, value in layout.given().items() if name not in _ABOUT_OUTCOMES}
    if layout.id and not options.id and table.place_of(layout.id) is None:
        del fields["id"]
        table.notices.append(f"There is no column {quoted(layout.id)}, so the ids are row numbers.")
    if layout.time and not options.time and table.place_of(layout.time) is None:
        del fields["time"]
    return Layout.parse(fields)
