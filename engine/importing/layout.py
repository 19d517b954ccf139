"""Which columns play which part: the options given now, over those that the model has kept."""

from collections.abc import Iterator, Mapping
from typing import Any

from trisect.engine.importing.column_faults import why_unrecordable
from trisect.engine.importing.columns import CellCounts, Column
from trisect.engine.importing.missing import MissingValues
from trisect.engine.importing.numerals import DecimalMark
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.source_table import SourceTable, column_key
from trisect.engine.importing.time_formats import check_format
from trisect.events.errors import InvalidInput, unknown
from trisect.events.model import Attribute, Layout, ModelFields
from trisect.events.values import folded


def flag(option: str) -> str:
    """An option as the command spells it."""
    return "--" + option.replace("_", "-")


def without_empty(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a layout that say something."""
    return {name: value for name, value in fields.items() if value not in (None, (), {})}


def merged_layout(base: ModelFields, options: ImportOptions) -> Layout:
    """The layout that the model has kept, changed by the options."""
    kept = {}
    if base.layout:
        kept = base.layout.given()
    given = {name: value for name, value in options.given().items() if name in Layout.model_fields}

    # The two ways of giving outcomes exclude each other, so naming one drops the other.
    if options.outcome:
        kept |= {"enters": {}, "leaves": {}}
    elif options.enters or options.leaves:
        kept |= {"outcome": None, "outcome_time": None}

    # Spellings of missing and targets are added to those kept, because they cannot be taken away.
    if "missing" in given:
        spellings = [*kept.get("missing", ()), *options.missing_everywhere]
        given["missing"] = tuple(dict.fromkeys(spellings))
        given["missing_in"] = _with_more_missing(kept.get("missing_in", {}), options)
    if kept.get("target") and options.target:
        known_targets = {folded(target) for target in kept["target"]}
        new_targets = [target for target in options.target if folded(target) not in known_targets]
        given["target"] = (*kept["target"], *new_targets)

    return Layout.parse(without_empty(kept | given))


def _with_more_missing(kept: Mapping[str, tuple[str, ...]], options: ImportOptions) -> dict[str, tuple[str, ...]]:
    """Each column's own spellings of missing: those kept, and those that the options add."""
    merged = dict(kept)
    for name, spelling in options.missing_in:
        name = next((known for known in merged if column_key(known) == column_key(name)), name)
        merged[name] = tuple(dict.fromkeys([*merged.get(name, ()), spelling.strip()]))
    return merged


def _named_columns(layout: Layout) -> Iterator[tuple[str, str]]:
    """Each option that names a column, with that column's name."""
    for option in ("id", "outcome", "time", "outcome_time"):
        if name := getattr(layout, option):
            yield option, name
    for option in ("enters", "leaves", "ends", "withdraws"):
        for name in getattr(layout, option):
            yield option, name


def wanted_columns(base: ModelFields, options: ImportOptions, layout: Layout) -> set[str]:
    """The keys of all the columns that the model or the options name. They tell the header from the other rows."""
    names = [name for _, name in _named_columns(layout)]
    for more_names in (
        base.attributes,
        options.cuts,
        options.attributes,
        options.use,
        options.protect,
        options.numbers_read,
    ):
        if more_names:
            names.extend(more_names)
    names.extend(former for attribute in base.attributes.values() for former in attribute.formerly)
    return {column_key(name) for name in names}


def check_layout(layout: Layout) -> None:
    """Refuse options that contradict each other, or that cannot work."""
    if layout.outcome and (layout.enters or layout.leaves):
        raise InvalidInput("--enters and --leaves take the place of --outcome. Give one or the other.")
    if layout.outcome_time and not (layout.outcome and layout.time):
        raise InvalidInput("--outcome-time dates the outcome of a dated row. Give --outcome and --time with it.")
    if layout.date_format:
        check_format(layout.date_format)


class TableColumns:
    """The columns of a table that is in the spool."""

    def __init__(
        self, table: SourceTable, spool: CellCounts, layout: Layout, attributes: Mapping[str, Attribute]
    ) -> None:
        self.table = table
        self._all_names: dict[str, tuple[str, ...]] = {}
        """For each name that one of the `attributes` has had, all of them; the newest first."""
        for name, attribute in attributes.items():
            names = (name, *reversed(attribute.formerly))
            self._all_names.update(dict.fromkeys(map(column_key, names), names))
        self._layout = layout
        self.all = [Column(spool, place, name, self._missing_in(place)) for place, name in enumerate(table.columns)]
        for place in table.categories:
            self.all[place].holds_categories = True

    def _place(self, name: str) -> int | None:
        """A file may still head a column with a name that its attribute had before."""
        places = map(self.table.find, self._all_names.get(column_key(name), (name,)))
        return next((place for place in places if place is not None), None)

    def _missing_in(self, place: int) -> MissingValues:
        spellings = list(self._layout.missing)
        for name, own_spellings in self._layout.missing_in.items():
            if self._place(name) == place:
                spellings.extend(own_spellings)
        likely_mark: DecimalMark = "comma" if self.table.separator == ";" else "point"
        return MissingValues(spellings, self._layout.decimal or likely_mark)

    def names(self) -> list[str]:
        """The names of the columns that have one."""
        return [name for name in self.table.columns if name]

    def find(self, name: str | None) -> Column | None:
        """The column with this name, if there is one."""
        if not name:
            return None
        place = self._place(name)
        if place is None:
            return None
        return self.all[place]

    def get(self, name: str, option: str) -> Column:
        """The column that an option names. Raises InvalidInput if there is none."""
        column = self.find(name)
        if column is None:
            raise unknown("column", name, self.names()).at(f"{self.table.name}, {flag(option)}")
        return column

    def why_unreadable(self, column: Column) -> str | None:
        """Why a column cannot be recorded, if it cannot. Raises InvalidInput if the file needs mending."""
        cells = (cell for cell, _ in column.cells())
        return self.table.why_left_out(column.place) or why_unrecordable(column.name, cells)

    def roles(self) -> dict[int, str]:
        """For the place of each column that the layout names, the option that names it."""
        roles = {}
        for option, name in _named_columns(self._layout):
            if column := self.find(name):
                roles[column.place] = option
        return roles
