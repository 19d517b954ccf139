"""Which columns become attributes, and where the numbers among them are cut."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from trisect.engine.importing.columns import Column, Reader
from trisect.engine.importing.layout import Columns, flag, parts
from trisect.engine.importing.numerals import Mark, quantile_cuts
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.source_table import column_key
from trisect.events.conditions import Range
from trisect.events.errors import InvalidInput, located, quoted, suggestion
from trisect.events.model import Attribute, Layout, ModelFields
from trisect.projections.result import Result


@dataclass(frozen=True, slots=True)
class ColumnUse(Result):
    """What became of one column, and why."""

    column: str
    recorded: bool
    in_use: bool
    cuts: tuple[Fraction, ...]
    reason: str


class Attributes:
    def __init__(self, columns: Columns, layout: Layout, options: ImportOptions, base: ModelFields) -> None:
        self._columns, self._layout, self._options, self._base = columns, layout, options, base
        self._declared = {column_key(name): name for name in base.attributes}
        self._numbers = dict(layout.numbers)
        self._shown: set[Mark] = set()
        self.reasons: dict[int, str] = {}
        self.columns = self._chosen()
        """The column of each attribute that this table gives."""
        self.changes: dict[str, Attribute] = {}
        """The attributes that are new, or newly cut."""
        self.readers: dict[str, Reader] = {}
        self.use = options.use and tuple(self._name(each, "use") for each in options.use)
        given = {self._name(name, "cuts"): cuts for name, cuts in options.cuts.items()}
        for name, cuts in given.items():
            with located(f"--cuts {name}"):
                self.changes[name] = Attribute(cuts=cuts)
        self.changes = {name: self._read(name, column) for name, column in self.columns.items()} | self.changes

    def _name(self, given: str, option: str) -> str:
        """An attribute's name: as the model has it, or else as the file does."""
        return self._declared.get(column_key(given)) or self._columns.get(given, option).name

    def _chosen(self) -> dict[str, Column]:
        columns, options = self._columns, self._options
        if options.attributes is not None:
            chosen = {self._name(name, "attributes"): columns.get(name, "attributes") for name in options.attributes}
        elif self._declared:
            chosen = {name: column for name in self._base.attributes if (column := columns.find(name))}
        elif not self._layout.time:
            chosen = self._suitable()
        elif options.use is None and self._base.layout is None:
            raise InvalidInput(
                f"{columns.table.name}: a dated export often has columns that were filled in afterwards, and they "
                "would give the outcome away. Name those known at the time with --attributes or --use."
            )
        else:
            chosen = {}
        for option, names in (("use", options.use or ()), ("cuts", options.cuts)):
            for name in names:
                if column_key(name) not in self._declared:
                    chosen[self._name(name, option)] = columns.get(name, option)
        return chosen

    def _suitable(self) -> dict[str, Column]:
        taken = {column.place for _, name in parts(self._layout) if (column := self._columns.find(name))}
        chosen = {}
        for column in self._columns.all:
            if column.name and column.place not in taken:
                if reason := column.unsuited():
                    self.reasons[column.place] = reason
                else:
                    chosen[column.name] = column
        return chosen

    def _read(self, name: str, column: Column) -> Attribute:
        """Settle how a column is read, and what the model needs to say of it."""
        declared, change = self._base.attributes.get(name), self.changes.get(name, Attribute())
        bounded = any(isinstance((each.when or {}).get(name), Range) for each in self._base.transfers.values() if each)
        remedy = "Correct it, or if it means missing, pass it to --missing."
        numeric = bool(change.cuts or bounded or (declared and declared.cuts))
        if not numeric and not declared and not self._layout.categorical and column.many_valued:
            numeric, change = True, Attribute(cuts=quantile_cuts(column.numbers(self._mark(column))))
            remedy = "Correct it, pass it to --missing if it means missing, or pass --categorical."
            self.reasons[column.place] = f"quantiles of its {column.profile.different_numerals:,} different numbers"
        as_is = bool(declared and declared.exact)
        if not numeric and not as_is and column.profile.filled:
            self._numbers.setdefault(name, column.all_numbers)
        lenient = not numeric and not as_is and self._numbers.get(name, False)
        mark = self._mark(column) if numeric or lenient else None
        self.readers[name] = Reader(column, mark, remedy, as_is, lenient)
        return change

    def _mark(self, column: Column) -> Mark:
        """The decimal mark: as the column shows it, as the user says, or as other columns and earlier files agree."""
        if shown := column.profile.marks:
            self._shown.add(mark := shown.most_common(1)[0][0])
            return mark
        if not (numeral := column.profile.ambiguous):
            return "point"
        if self._options.decimal:
            return self._options.decimal
        texts = {column_key(name) for name, numbers in self._numbers.items() if not numbers}
        others = [each for each in self._columns.all if column_key(each.name) not in texts and each.all_numbers]
        signs = {mark for each in others for mark in each.profile.marks}
        if self._layout.decimal:
            signs.add(self._layout.decimal)
        if len(signs) == 1:
            self._shown |= signs
            return signs.pop()
        if not signs and "." in numeral and self._columns.table.separator != ";":
            return "point"
        raise InvalidInput(
            f"{self._columns.table.name}: {quoted(numeral)} in column {quoted(column.name)} could be a decimal or "
            "have thousands, and nothing else settles it. Name the decimal mark: --decimal point or --decimal comma."
        )

    @property
    def learned(self) -> dict[str, object]:
        """What the layout should remember, so that a later file's cells are read as this one's are."""
        settled = len(self._shown) == 1 and not self._options.decimal
        return {"numbers": self._numbers, "decimal": next(iter(self._shown)) if settled else None}

    @property
    def notices(self) -> Iterator[str]:
        read = {column.place for column in self.columns.values()}
        unread = [column.name for column in self._columns.all if column.place not in read]
        for name in self._base.attributes if self._options.attributes is None else ():
            if name not in self.columns:
                near = suggestion(name, unread)
                yield f"There is no column {quoted(name)}, so that attribute was not read. {near}".strip()

    def uses(self, model: ModelFields) -> tuple[ColumnUse, ...]:
        recorded = {column.place: name for name, column in self.columns.items()}
        roles = {c.place: option for option, name in parts(self._layout) if (c := self._columns.find(name))}
        found = []
        for column in self._columns.all:
            reason = self.reasons.get(column.place, "")
            if name := recorded.get(column.place):
                cuts = model.attributes[name].cuts or ()
                if cuts and not reason.startswith("quantiles"):
                    reason = "as given" if self.changes[name].cuts else "as in the model"
                in_use = model.use is None or name in model.use
                found.append(ColumnUse(name, True, in_use, cuts, reason if cuts else ""))
            elif column.place in roles:
                found.append(ColumnUse(column.name, False, False, (), f"the {flag(roles[column.place])} column"))
            elif column.name:
                found.append(ColumnUse(column.name, False, False, (), reason or "not among the attributes"))
            else:
                found.append(ColumnUse(f"column {column.place + 1}", False, False, (), "no name"))
        return tuple(found)
