"""Which columns become attributes, and where the numbers among them are cut."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from trisect.engine.importing.column_names import are_codes
from trisect.engine.importing.columns import MANY, CellReader, Column
from trisect.engine.importing.cuts import automatic_cuts, special_values
from trisect.engine.importing.decimal_marks import DecimalMarks
from trisect.engine.importing.layout import TableColumns, flag
from trisect.engine.importing.leaks import Leaks
from trisect.engine.importing.logged_numbers import LoggedNumbers
from trisect.engine.importing.near_spellings import near_spelling_notice
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.screening import holds_codes, why_left_out
from trisect.engine.importing.settling import settling_notice
from trisect.engine.importing.source_table import column_key
from trisect.events.conditions import Range
from trisect.events.errors import InvalidInput, located, quoted, suggestion
from trisect.events.model import MAX_ATTRIBUTES, Attribute, Layout, Model, ModelFields
from trisect.events.numbers import exact, spell
from trisect.projections.result import Result

_REMEDY = "Correct it, or if it means missing, pass it to --missing."
_REMEDY_IF_CUT_UNASKED = "Correct it, pass it to --missing if it means missing, or pass --categorical."


@dataclass(frozen=True, slots=True)
class ColumnUse(Result):
    """What became of one column of an imported table, and why.

    Attributes
    ----------
    column : str
        The attribute's name if the column is recorded, and otherwise the column's own. One with no name is called
        "column 3", say.
    recorded : bool
        Whether its values are recorded as an attribute.
    in_use : bool
        Whether cases are compared on that attribute.
    cuts : tuple of Fraction
        Where its numbers are cut into bins. Empty if they are not.
    reason : str
        Why the column is not recorded, or where its cuts came from. Empty for an attribute with no cuts.
    protected : bool
        Whether the attribute is recorded only for comparing groups, and is never in use, a reason or advice.

    Examples
    --------
    >>> import trisect
    >>> engine = trisect.create(":memory:", {"targets": ["defaulted"]})
    >>> rows = [{"loan": "L1", "months": 6}, {"loan": "L2", "months": 36}]
    >>> summary = trisect.import_table(engine, rows, id="loan", cuts={"months": [12]})
    >>> [(use.column, use.recorded, use.reason) for use in summary.columns]
    [('loan', False, 'the --id column'), ('months', True, 'as given')]
    """

    column: str
    recorded: bool
    in_use: bool
    cuts: tuple[Fraction, ...]
    reason: str
    protected: bool = False


class AttributeColumns:
    """Settles which of a table's columns give attributes, and how each is read. `base` is the model so far.

    `leaks` compares columns with the outcomes, where each row is a case. `logged` is given if there is a log already.
    """

    def __init__(
        self,
        columns: TableColumns,
        layout: Layout,
        options: ImportOptions,
        base: ModelFields,
        leaks: Leaks | None = None,
        logged: LoggedNumbers | None = None,
    ) -> None:
        self._leaks = leaks
        self._logged = logged or {}
        self._awaits_cuts = dict(layout.awaits_cuts)
        self._table_columns = columns
        self._layout = layout
        self._options = options
        self._base = base
        self._declared_names = {
            column_key(known_as): name
            for name, attribute in base.attributes.items()
            for known_as in (*attribute.formerly, name)
        }
        self._holds_numbers = dict(layout.numbers)
        self._marks = DecimalMarks(columns, given=options.decimal, remembered=layout.decimal)
        self._estimator = options.estimator or base.estimator
        self._why_unsuited: dict[int, str] = {}
        self._why_cut: dict[str, str] = {}
        self._codes: list[str] = []

        self.columns = self._choose_columns()
        """The column of each attribute that this table gives."""
        self._numbers_read = {self._estimator.attribute}
        self._only_read: set[str] = set()
        self._add_numbers_read()
        self.use: tuple[str, ...] | None = None
        """The attributes to compare cases on, if the options name them."""
        if options.use is not None:
            self.use = tuple(self._attribute_name(name, "use") for name in options.use)
        self.protect = tuple(self._attribute_name(name, "protect") for name in options.protect)
        """The attributes that the options protect."""
        self.readers: dict[str, CellReader] = {}
        """How to read the cells of each of `columns`."""
        self.changes: dict[str, Attribute] = {}
        """What the model is to be amended with, so that it has these attributes and their new cuts."""

        for name, _ in options.missing_in:
            columns.get(name, "missing")
        given_cuts = self._given_cuts()
        for name, column in self.columns.items():
            self._settle(name, column, given_cuts.get(name, Attribute()))
        self.changes |= given_cuts

    def _attribute_name(self, given: str, option: str) -> str:
        """The name of an attribute that an option gives: as the model spells it, or else as the file does."""
        if declared := self._declared_names.get(column_key(given)):
            return declared
        return self._table_columns.get(given, option).name

    def _given_cuts(self) -> dict[str, Attribute]:
        cuts_by_name = {self._attribute_name(name, "cuts"): cuts for name, cuts in self._options.cuts.items()}
        attributes = {}
        for name, cuts in cuts_by_name.items():
            with located(f"--cuts {name}"):
                attributes[name] = Attribute(cuts=cuts)
        return attributes

    def _choose_columns(self) -> dict[str, Column]:
        chosen = self._columns_to_record()
        for option in ("use", "protect", "cuts"):  # Naming a new attribute in one of these also records it.
            if names := getattr(self._options, option):
                new_names = [name for name in names if column_key(name) not in self._declared_names]
                chosen |= self._columns_named(new_names, option)
        return chosen

    def _add_numbers_read(self) -> None:
        """Record what the losses or the estimator go by. That alone neither cuts a new attribute nor uses it."""
        for given, option in self._options.numbers_read.items():
            name = self._attribute_name(given, option)
            self._numbers_read.add(name)
            is_asked_for = column_key(name) in map(column_key, self._options.use or ())
            is_new = name not in self._base.attributes
            if is_new and not is_asked_for and (name not in self.columns or option == "estimator"):
                self._only_read.add(name)
            if column := self._table_columns.find(name):
                self.columns[name] = column

    def narrowed(self, model: Model) -> Model:
        """The model, but if it would use every attribute, without those that are recorded only to be read."""
        if model.use is not None or not self._only_read:
            return model
        return model.model_copy(update={"use": [name for name in model.in_use if name not in self._only_read]})

    def _columns_to_record(self) -> dict[str, Column]:
        if self._options.attributes is not None:
            return self._columns_named(list(self._options.attributes), "attributes")
        if self._declared_names:
            return self._declared_columns()
        if not self._layout.time:
            return self._suitable_columns()
        if self._options.use is None and self._base.layout is None and self._estimator.attribute is None:
            raise InvalidInput(
                f"{self._table_columns.table.name}: a dated export often has columns that were filled in afterwards, "
                "and they would give the outcome away. Name those known at the time with --attributes or --use."
            )
        return {}

    def _columns_named(self, names: list[str], option: str) -> dict[str, Column]:
        return {self._attribute_name(name, option): self._table_columns.get(name, option) for name in names}

    def _declared_columns(self) -> dict[str, Column]:
        chosen = {}
        for name in self._base.attributes:
            if column := self._table_columns.find(name):
                chosen[name] = column
        return chosen

    def _suitable_columns(self) -> dict[str, Column]:
        roles = self._table_columns.roles()
        named = {*(self._options.use or ()), *self._options.protect, *self._options.cuts}
        room = MAX_ATTRIBUTES - len(named)  # Those that are named are added to these.
        chosen: dict[str, Column] = {}
        for column in self._table_columns.all:
            if not column.name or column.place in roles:
                continue
            if reason := self._table_columns.why_unreadable(column) or why_left_out(column, self._leaks):
                self._why_unsuited[column.place] = reason
            elif len(chosen) >= room:
                self._why_unsuited[column.place] = f"beyond the {MAX_ATTRIBUTES:,} attributes that a model can have"
            else:
                chosen[column.name] = column
        return chosen

    def _settle(self, name: str, column: Column, given: Attribute) -> None:
        """Settle how an attribute's column is read, and what the model needs to say of it."""
        declared = self._base.attributes.get(name)
        as_is = declared is not None and declared.exact
        change = given
        if given.cuts or self._model_needs_numbers(name):
            mark = self._marks.of(column, self._holds_numbers)
            reader = CellReader(column, mark=mark, remedy=_REMEDY, as_is=as_is, lenient=False)
        elif numbers := self._numbers_to_cut(name, column):
            mark = self._marks.of(column, self._holds_numbers)
            remedy = _REMEDY if name in self._numbers_read else _REMEDY_IF_CUT_UNASKED
            reader = CellReader(column, mark=mark, remedy=remedy, as_is=False, lenient=False)
            change = Attribute(cuts=automatic_cuts(numbers, self._estimator.kind))
            self._why_cut[name] = _why_cut(numbers)
        elif name in self._numbers_read:
            self._holds_numbers[name] = True
            mark = self._marks.of(column, self._holds_numbers)
            reader = CellReader(column, mark=mark, remedy=_REMEDY, as_is=False, lenient=False)
        elif not as_is and self._categories_are_numbers(name, column):
            mark = self._marks.of(column, self._holds_numbers)
            reader = CellReader(column, mark=mark, remedy=_REMEDY, as_is=False, lenient=True)
        else:
            reader = CellReader(column, mark=None, remedy=_REMEDY, as_is=as_is, lenient=False)
        self.readers[name] = reader
        self.changes[name] = change
        self._note_whether_it_awaits_cuts(name, column)

    def _numbers_to_cut(self, name: str, column: Column) -> Counter[int | float] | None:
        """The counts of an attribute's numbers, if it is time to cut them unasked."""
        declared = self._base.attributes.get(name)
        if self._layout.categorical or name in self._only_read:
            return None
        if declared is None:
            logged: Counter[int | float] = Counter()
        elif name in self._logged and not declared.exact:
            logged = self._logged[name]
        else:
            return None

        if holds_codes(column):
            self._codes.append(name)
            return None
        if not (column.many_valued or (logged and column.all_numbers)):
            return None
        numbers = column.numbers(self._marks.of(column, self._holds_numbers))
        numbers.update(logged)
        if len(numbers) <= MANY or are_codes(name, numbers):
            return None
        return numbers

    def _note_whether_it_awaits_cuts(self, name: str, column: Column) -> None:
        """A new attribute with too few different numbers to cut may have more in a later file."""
        may_be_quantity = column.all_numbers or not column.profile.filled
        is_uncut = not (self.changes[name].cuts or self._model_needs_numbers(name))
        if not (may_be_quantity and is_uncut) or self._layout.categorical or name in (*self._codes, *self._only_read):
            if name in self._awaits_cuts:
                self._awaits_cuts[name] = False
        elif name not in self._base.attributes:
            self._awaits_cuts[name] = True

    def _model_needs_numbers(self, name: str) -> bool:
        """Whether the model cuts the attribute, or has a transfer that compares it with a range."""
        declared = self._base.attributes.get(name)
        if declared and declared.cuts:
            return True
        for transfer in self._base.transfers.values():
            if transfer and transfer.when and isinstance(transfer.when.get(name), Range):
                return True
        return False

    def _categories_are_numbers(self, name: str, column: Column) -> bool:
        """Whether an attribute without cuts is read as numbers. The first file that fills it settles that for good."""
        if column.profile.filled:
            self._holds_numbers.setdefault(name, column.all_numbers)
        return self._holds_numbers.get(name, False)

    def learned(self) -> dict[str, object]:
        """What the layout should remember, so that a later file's cells are read as this one's are."""
        return {"numbers": self._holds_numbers, "decimal": self._marks.learned(), "awaits_cuts": self._awaits_cuts}

    def notices(self, model: Model) -> Iterator[str]:
        """What the user should check about the attributes, given the model after the import."""
        recorded = {column.place for column in self.columns.values()}
        if any(reason != "empty" and place not in recorded for place, reason in self._why_unsuited.items()):
            yield "To record a column that was left out, name it in --attributes with all the others to record."
        yield from self._absent_columns()
        yield from filter(None, map(near_spelling_notice, self.columns.values()))
        if self._codes:
            yield f"Read as codes, and so not cut: {', '.join(self._codes)}. To cut one as a quantity, pass --cuts."
        if self._leaks is None:
            return
        settling = []
        for name in model.in_use:
            if name in self.columns and self._leaks.nearly_settles(self.columns[name]):
                settling.append(name)
        if settling:
            yield f"{settling_notice(settling)} If not, name the other columns in --use."

    def _absent_columns(self) -> Iterator[str]:
        """A notice for each of the model's attributes that has no column, unless the user chose the columns."""
        if self._options.attributes is not None:
            return
        places_read = {column.place for column in self.columns.values()}
        unread = [column.name for column in self._table_columns.all if column.place not in places_read]
        for name in self._base.attributes:
            if name not in self.columns:
                near = suggestion(name, unread)
                yield f"There is no column {quoted(name)}, so that attribute was not read. {near}".strip()

    def uses(self, model: Model) -> tuple[ColumnUse, ...]:
        """What became of each of the table's columns, given the model after the import."""
        names_by_place = {column.place: name for name, column in self.columns.items()}
        roles = self._table_columns.roles()
        uses = []
        for column in self._table_columns.all:
            if column.place in names_by_place:
                uses.append(self._recorded_use(names_by_place[column.place], column, model))
            else:
                uses.append(self._unrecorded_use(column, roles.get(column.place)))
        return tuple(uses)

    def _recorded_use(self, name: str, column: Column, model: Model) -> ColumnUse:
        attribute = model.attributes[name]
        if not attribute.cuts:
            reason = ""
        elif name in self._why_cut:
            reason = self._why_cut[name]
        elif self.changes[name].cuts:
            reason = "as given"
        else:
            reason = "as in the model"
        return ColumnUse(
            column=name,
            recorded=True,
            in_use=name in model.in_use,
            cuts=attribute.cuts or (),
            reason=reason,
            protected=attribute.protected,
        )

    def _unrecorded_use(self, column: Column, role: str | None) -> ColumnUse:
        name = column.name
        if role:
            reason = f"the {flag(role)} column"
        elif name:
            reason = self._why_unsuited.get(column.place, "not among the attributes")
        else:
            name = f"column {column.place + 1}"
            reason = "no name"
        return ColumnUse(column=name, recorded=False, in_use=False, cuts=(), reason=reason)


def _why_cut(numbers: Counter[int | float]) -> str:
    reason = f"quantiles of its {len(numbers):,} different numbers"
    special = [spell(exact(value)) for value in special_values(numbers)]
    if special:
        reason += f"; a bin of its own for {' and for '.join(special)}, far from the rest, unless --cuts says otherwise"
    return reason
