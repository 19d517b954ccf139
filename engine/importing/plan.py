"""Everything that can be settled before the log is locked: the model, and what each row says."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from trisect.engine.importing.attributes import AttributeColumns
from trisect.engine.importing.entries import EntryReader
from trisect.engine.importing.formats import Source, read_table
from trisect.engine.importing.layout import TableColumns, check_layout, merged_layout, wanted_columns, without_empty
from trisect.engine.importing.leaks import Leaks
from trisect.engine.importing.logged_numbers import InLog
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.outcomes import OutcomeColumns
from trisect.engine.importing.protection import protection_marks
from trisect.engine.importing.source_table import ReadingHints, SourceTable
from trisect.engine.importing.spool import Spool
from trisect.engine.importing.times import TimeReader
from trisect.engine.progress import Report
from trisect.events.errors import InvalidInput, located, quoted
from trisect.events.model import Attribute, Configured, Layout, Model, ModelFields

_SPELLING_FIELDS = ("day_first", "newest_first", "decimal", "numbers", "awaits_cuts")
"""The fields of a layout that remember how files write their dates and numbers."""
_FIELDS_OF_NAMED_PARTS = ("targets", "attributes", "transfers")
"""The fields of a model that an event changes name by name, and not as a whole."""


@dataclass(frozen=True, kw_only=True)
class ImportPlan:
    """A table that has been read and checked, with its entries in the spool."""

    table: SourceTable
    spool: Spool
    options: ImportOptions
    model: Model
    """What the log's model must become."""
    layout: Layout
    """The layout in that model."""
    attributes: AttributeColumns
    outcomes: OutcomeColumns

    def with_layout(self, layout: Layout) -> "ImportPlan":
        """The same plan, for a model that keeps this layout."""
        return replace(self, layout=layout, model=self.model.model_copy(update={"layout": layout}))

    def changes_only_spelling(self, current: Model) -> bool:
        """Whether the current model would change only in what it remembers of how files are spelled."""
        if current.layout is None:
            return False
        current_spelling = {field: getattr(current.layout, field) for field in _SPELLING_FIELDS}
        layout = self.layout.model_copy(update=current_spelling)
        return self.model.model_copy(update={"layout": layout}) == current


def plan_import(
    source: Source, options: ImportOptions, base: ModelFields, in_log: InLog, spool: Spool, report: Report
) -> ImportPlan:
    """Read a table into an empty spool, and check it against `base`, the model so far.

    `in_log` is what a log has of its attributes already.
    Raises InvalidInput with everything that was found wrong, up to a limit.
    """
    table, layout = read_into_spool(source, options, base, spool, report)
    return plan_spooled(table, layout, options, base, in_log, spool, report)


def plan_spooled(
    table: SourceTable,
    layout: Layout,
    options: ImportOptions,
    base: ModelFields,
    in_log: InLog,
    spool: Spool,
    report: Report,
) -> ImportPlan:
    """The rest of `plan_import`, once `read_into_spool` has given the table and its layout."""
    report("Looking at the columns", None)
    try:
        plan, reader = _settle_columns(table, layout, options, base, in_log, spool)
    except InvalidInput as error:
        table.problems.check(str(error))  # Broken rows may be the very cause, so they come first.
        raise
    newest_first = reader.read(spool, layout, report)
    if newest_first != layout.newest_first:
        plan = plan.with_layout(plan.layout.model_copy(update={"newest_first": newest_first}))
    if layout.id and not layout.time:
        _note_repeated_ids(table, spool)
    table.problems.check()
    return plan


def read_into_spool(
    source: Source, options: ImportOptions, base: ModelFields, spool: Spool, report: Report
) -> tuple[SourceTable, Layout]:
    """Spool the rows. Return the table, and its layout with what the format implies."""
    layout = merged_layout(base, options)
    hints = ReadingHints(
        wanted=wanted_columns(base, options, layout),
        encoding=options.encoding,
        sheet=layout.sheet,
        id=layout.id,
        footers=options.footers,
    )
    with read_table(source, hints) as table:
        if base.layout is None:
            layout = Layout.parse({**table.defaults, **layout.given()})
        check_layout(layout)
        spool.add_rows(table, report)
    if not spool.row_count:
        table.problems.check()
        raise InvalidInput(f"{table.name}: there are no rows to import. Check that it is the right file.")
    return table, layout


def _settle_columns(
    table: SourceTable, layout: Layout, options: ImportOptions, base: ModelFields, in_log: InLog, spool: Spool
) -> tuple[ImportPlan, EntryReader]:
    """Settle from whole columns what the model must become, and how to read a row."""
    columns = TableColumns(table, spool, layout, base.attributes)
    id_column = None
    if layout.id:
        id_column = columns.get(layout.id, "id")
    time_column = None
    if layout.time:
        time_column = columns.get(layout.time, "time")
    outcomes = OutcomeColumns(columns, layout, options, base, spool.rows())
    outcome_time_column = None
    if layout.outcome_time and columns.find(layout.outcome):
        outcome_time_column = columns.get(layout.outcome_time, "outcome_time")
    leaks = None
    if layout.outcome_time or not layout.time:  # Otherwise a row's values are not from before its outcome.
        leaks = Leaks(spool, outcomes, columns.find(layout.outcome), width=len(table.columns))
    attributes = AttributeColumns(columns, layout, options, base, leaks, in_log.numbers)
    time_columns = [column for column in (time_column, outcome_time_column) if column]
    times = TimeReader(table.name, time_columns, layout)

    learned = {
        "outcome": outcomes.column_name(),
        "target": outcomes.chosen_targets,
        "day_first": times.day_first,
        **attributes.learned(),
    }
    layout = Layout.parse(layout.given() | without_empty(learned))
    change = {
        "targets": outcomes.targets,
        "layout": layout,
        **_attributes_and_use(base, in_log.attributes, attributes),
        **_settings(base, options),
    }
    with located("the model"):
        model = attributes.narrowed(base.amended(ModelFields.parse(change)))

    plan = ImportPlan(
        table=table,
        spool=spool,
        options=options,
        model=model,
        layout=layout,
        attributes=attributes,
        outcomes=outcomes,
    )
    reader = EntryReader(
        table=table,
        id_column=id_column,
        time_column=time_column,
        outcome_time_column=outcome_time_column,
        attributes=attributes,
        outcomes=outcomes,
        times=times,
        has_horizon=bool(model.horizon),
    )
    return plan, reader


def _attributes_and_use(base: ModelFields, in_log: Collection[str], attributes: AttributeColumns) -> dict[str, object]:
    """The change to the model's attributes, with their protection, and to those in use.

    An attribute's name decides its protection only if it is new to the log, and the model so far does not say.
    """
    use = attributes.use
    if use is None and base.use is not None:
        use = tuple(name for name in base.use if name not in attributes.protect)

    changes = dict(attributes.changes)
    settled = {*in_log, *(use or ())}
    settled.update(name for name, declared in base.attributes.items() if "protected" in declared.given())
    unsettled = [name for name in changes | base.attributes if name not in settled]
    marks = protection_marks(unsettled, attributes.use or (), attributes.protect)
    for name, protected in marks.items():
        unmarked = Attribute()
        if protected != base.attributes.get(name, unmarked).protected:
            changes[name] = changes.get(name, unmarked).model_copy(update={"protected": protected})

    if use is None:
        return {"attributes": changes}
    return {"attributes": changes, "use": use}


def _settings(base: ModelFields, options: ImportOptions) -> dict[str, object]:
    """The change to the fields of the model that options give directly."""
    change: dict[str, object] = {}
    if options.horizon:
        change["horizon"] = options.horizon
    if options.decide_at is not None:
        change["decide_at"] = options.decide_at
    if options.estimator is not None:
        names_only_its_kind = options.estimator.given() == {"kind": base.estimator.kind}
        if not names_only_its_kind:
            change["estimator"] = options.estimator
    return change


def _note_repeated_ids(table: SourceTable, spool: Spool) -> None:
    for case, first_line, last_line in spool.repeated_ids():
        table.problems.add(
            last_line,
            f"id {quoted(case)} is also on {table.unit} {first_line}. "
            "Remove one, or pass --time if the rows are a history.",
        )


def model_change(old: Model, new: Model) -> Configured | None:
    """The event that takes one model to the other and says no more than it must, or None if they are the same."""
    change = {}
    for field in ModelFields.model_fields:
        old_value = getattr(old, field)
        new_value = getattr(new, field)
        if field in _FIELDS_OF_NAMED_PARTS:
            if parts := _changed_parts(old_value, new_value):
                change[field] = parts
        elif old_value != new_value:
            change[field] = new_value
    if not change:
        return None
    return Configured.parse(change)


def _changed_parts(old: Mapping[str, object], new: Mapping[str, object]) -> dict[str, object]:
    """The parts that differ, by name. One that was removed is None."""
    names = {**old, **new}
    return {name: new.get(name) for name in names if old.get(name) != new.get(name)}
