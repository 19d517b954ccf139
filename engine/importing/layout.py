"""Which columns play which part: the options given now, over those that the model has kept."""

from collections.abc import Iterator

from trisect.engine.importing.columns import Column
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.source_table import Table, column_key
from trisect.engine.importing.spool import Spool
from trisect.events.errors import InvalidInput, located, unknown
from trisect.events.model import Layout, ModelFields
from trisect.events.values import folded

_COLUMN_OPTIONS = ("id", "outcome", "time", "outcome_time")


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def merged_layout(base: ModelFields, options: ImportOptions) -> Layout:
    kept = base.layout.given() if base.layout else {}
    given = {name: value for name, value in options.given().items() if name in Layout.model_fields}
    # The two ways of giving outcomes exclude each other, so naming one drops the other.
    if options.outcome:
        kept |= {"enters": {}, "leaves": {}}
    elif options.enters or options.leaves:
        kept |= {"outcome": None, "outcome_time": None}
    if options.missing:
        given["missing"] = tuple(dict.fromkeys((*kept.get("missing", ()), *options.missing)))
    if kept.get("target") and options.target:  # A target cannot be taken away.
        known = set(map(folded, kept["target"]))
        given["target"] = (*kept["target"], *(each for each in options.target if folded(each) not in known))
    return Layout.parse({name: value for name, value in (kept | given).items() if value not in (None, (), {})})


def parts(layout: Layout) -> Iterator[tuple[str, str]]:
    """Each option that names a column, and that column."""
    for option in _COLUMN_OPTIONS:
        if column := getattr(layout, option):
            yield option, column
    for option in ("enters", "leaves"):
        yield from ((option, column) for column in getattr(layout, option))


def wanted_columns(base: ModelFields, options: ImportOptions, layout: Layout) -> set[str]:
    names = [*(column for _, column in parts(layout)), *base.attributes, *options.cuts]
    return set(map(column_key, [*names, *(options.attributes or ()), *(options.use or ())]))


def check_layout(layout: Layout) -> None:
    if layout.outcome and (layout.enters or layout.leaves):
        raise InvalidInput("--enters and --leaves take the place of --outcome. Give one or the other.")
    if layout.outcome_time and not (layout.outcome and layout.time):
        raise InvalidInput("--outcome-time dates the outcome of a dated row. Give --outcome and --time with it.")
    if (pattern := layout.date_format) and not ("%y" in pattern.lower() and ("%d" in pattern or "%j" in pattern)):
        raise InvalidInput("--date-format needs a year and a day. Write one such as %d/%m/%Y or '%m/%d/%Y %H:%M'.")


class Columns:
    """A table's columns by name."""

    def __init__(self, table: Table, spool: Spool, layout: Layout) -> None:
        self.table = table
        missing = set(map(folded, layout.missing))
        self.all = [Column(spool, place, name, missing) for place, name in enumerate(table.columns)]

    def find(self, name: str | None) -> Column | None:
        place = self.table.find(name) if name else None
        return None if place is None else self.all[place]

    def get(self, name: str, option: str) -> Column:
        if column := self.find(name):
            return column
        with located(f"{self.table.name}, {flag(option)}"):
            raise unknown("column", name, filter(None, self.table.columns))
