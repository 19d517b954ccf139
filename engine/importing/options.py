"""An import's options, the same for the command, a scenario's step and the library."""

import csv
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from trisect.engine.importing.numerals import DecimalMark
from trisect.events.base import Patch
from trisect.events.clock import Age, Duration
from trisect.events.errors import InvalidInput, quoted
from trisect.events.estimator import Estimator
from trisect.events.model import RowOrder
from trisect.events.numbers import Exact
from trisect.events.panel import Losses, Thresholds
from trisect.events.values import AnyCase, Name, is_numpy_boolean


def _split(text: str) -> list[str]:
    """The items between commas, without the blank ones. Quotes keep a comma inside an item."""
    try:
        items = next(csv.reader([text], skipinitialspace=True), [])
    except csv.Error:
        raise InvalidInput(f"{quoted(text)} is not a list. Write A,B on one line.") from None
    return [item for item in items if item.strip()]


def _one_or_more(given: object) -> list[object]:
    """A list of what was given once or in a list. True and False become the text that a cell would hold."""
    if not isinstance(given, list | tuple):
        given = [given]
    items = []
    for item in given:
        if isinstance(item, bool) or is_numpy_boolean(item):
            item = str(item).lower()
        items.append(item)
    return items


def _names(given: object) -> object:
    if isinstance(given, str):
        return _split(given)
    return _one_or_more(given)


def _values_by_column(given: object) -> object:
    """A list of values for each column, from a mapping, or from one or more texts such as COL=1,4."""
    if isinstance(given, Mapping):
        return {column: _one_or_more(values) for column, values in given.items()}
    values_by_column: dict[str, list[str]] = {}
    for text in _one_or_more(given):
        for column, value in _assignments(text):
            values_by_column.setdefault(column, []).append(value)
    return values_by_column


def _assignments(text: object) -> list[tuple[str, str]]:
    """Each column and value in COL=1,4 or COL=V,COL=W. A value on its own belongs to the column before it."""
    items = _split(str(text))
    if not items or "=" not in items[0]:
        raise InvalidInput(f"{quoted(text)} names no column. Write COLUMN=VALUE.")
    assignments = []
    for item in items:
        value = item
        if "=" in item:
            column, value = item.split("=", maxsplit=1)
        assignments.append((column.strip(), value))
    return assignments


def missing_items(given: object) -> list[object]:
    """What `missing` names, one value an item: V for every column, or COL=V for one.

    >>> missing_items("n/a,income=0,-1"), missing_items({"income": 0})
    (['n/a', 'income=0', 'income=-1'], ['income=0'])
    """
    if isinstance(given, Mapping):
        return [_assignment(column, value) for column, values in given.items() for value in _one_or_more(values)]
    texts = [given] if isinstance(given, str) else _one_or_more(given)
    items = []
    for text in texts:
        if not isinstance(given, str) and not _names_a_column(text):
            items.append(text)
            continue
        column = None
        for value in _split(str(text)):
            if _names_a_column(value):
                column, value = value.split("=", maxsplit=1)
            items.append(value if column is None else _assignment(column, value))
    return items


def _names_a_column(item: object) -> bool:
    """The = of a value such as =NA() or <=0 comes after no name."""
    return isinstance(item, str) and "=" in item and bool(item.partition("=")[0].strip("<>! "))


def _assignment(column: object, value: object) -> str:
    """COL=V, in quotes if `_split` would otherwise take it apart."""
    item = f"{column}={value}"
    if not str(value).strip():
        raise InvalidInput(f"{quoted(item)} names no value. Write COLUMN=VALUE; a blank is always missing.")
    if "," in item or '"' in item:
        return '"' + item.replace('"', '""') + '"'
    return item


def _positional(*names: str) -> BeforeValidator:
    """Lets the fields with these names be given in this order, in a list or between commas."""

    def by_name(given: object) -> object:
        if isinstance(given, str):
            given = _split(given)
        if not isinstance(given, list | tuple):
            return given
        if len(given) != len(names):
            pattern = ",".join(names).upper()
            raise InvalidInput(f"give {len(names)} numbers with decimal points: {pattern}.")
        return dict(zip(names, given, strict=True))

    return BeforeValidator(by_name, json_schema_input_type=str | list[Any] | dict[str, Any])


def _with_rates(given: object) -> object:
    """Losses in which one may be written RATE*COLUMN."""
    if not isinstance(given, Mapping):
        return given
    losses = dict(given)
    for action, loss in given.items():
        if isinstance(loss, str) and "*" in loss:
            rate, column = loss.split("*", maxsplit=1)
            losses[action] = {"per": column, "rate": rate}
    return losses


def _with_column(given: object) -> object:
    """An estimator that may be written given:COLUMN."""
    if not isinstance(given, str) or ":" not in given:
        return given
    kind, column = given.split(":", maxsplit=1)
    return {"kind": kind, "attribute": column}


_NameList = Annotated[tuple[Name, ...], BeforeValidator(_names, json_schema_input_type=Name | list[Name])]
_ONE_OR_MORE = BeforeValidator(_one_or_more, json_schema_input_type=Name | list[Name])
_BY_COLUMN = BeforeValidator(_values_by_column, json_schema_input_type=str | list[str] | dict[str, Any])


# The docstrings in this class are published in the JSON Schema of scenario files.
class ImportOptions(Patch):
    """Those that are left out come from the log's model, where an earlier import put them."""

    id: Name | None = None
    """The column of case ids. Without it they are 1, 2, … by row."""
    outcome: Name | None = None
    """The column of outcomes. Blank is pending."""
    target: Annotated[tuple[Name, ...], _ONE_OR_MORE] = ()
    """The outcomes that are targets; the others are outside. Without it each is one."""
    attributes: _NameList | None = None
    """The columns to record."""
    use: _NameList | None = None
    """The attributes to compare cases on."""
    protect: _NameList = ()
    """The attributes to record only for comparing groups. New columns such as sex or race are, unless in `use`."""
    missing: Annotated[
        tuple[Name, ...], BeforeValidator(missing_items, json_schema_input_type=Name | list[Name] | dict[str, Any])
    ] = ()
    """Spellings of missing, besides blank and ?. One written COL=V holds for that column only."""
    cuts: Annotated[dict[Name, tuple[Exact, ...]], _BY_COLUMN] = Field(default_factory=dict)
    categorical: bool = False
    """Cut no column automatically."""
    losses: Annotated[Losses, BeforeValidator(_with_rates), _positional("accept", "defer", "reject")] | None = None
    """One that goes by a column may be written RATE*COLUMN."""
    thresholds: Annotated[Thresholds, _positional("alpha", "beta")] | None = None
    estimator: Annotated[Estimator, BeforeValidator(_with_column, json_schema_input_type=str | Estimator)] | None = None
    """Its kind; or given:COLUMN, to take each case's probability from a column."""
    horizon: Duration | None = None
    decide_at: Age | None = None
    """The age, such as 2h, at which cases are decided."""
    model: str | None = None
    """A file in a scenario's form that gives the model and the first panel."""
    time: Name | None = None
    """The column that dates each row."""
    date_format: Name | None = None
    """Such as %d/%m/%Y, or for times that are numbers, such as unix or excel."""
    timezone: Name | None = None
    """The zone of times that name none, such as Europe/Berlin."""
    row_order: RowOrder | None = None
    """Which of a case's rows with the same time comes first. Without it, the file's times show it."""
    outcome_time: Name | None = None
    """The column that dates the outcome."""
    outcomes_known_at_once: bool = False
    """An outcome on the row that opens a case was known at that row's time."""
    enters: Annotated[dict[Name, tuple[Name, ...]], _BY_COLUMN] = Field(default_factory=dict)
    """The rows on which a case migrates in."""
    leaves: Annotated[dict[Name, tuple[Name, ...]], _BY_COLUMN] = Field(default_factory=dict)
    """The rows on which a case migrates out."""
    ends: Annotated[dict[Name, tuple[Name, ...]], _BY_COLUMN] = Field(default_factory=dict)
    """The rows that settle a case: it is outside, unless it is a member by then."""
    withdraws: Annotated[dict[Name, tuple[Name, ...]], _BY_COLUMN] = Field(default_factory=dict)
    """The rows that withdraw a case, because it will never have an outcome."""
    by: Name | None = None
    """Who runs the import, and sets any rules that it changes."""
    decimal: DecimalMark | None = None
    """How to read numbers such as 1,234."""
    sheet: Name | None = None
    encoding: Name | None = None
    footers: Annotated[Literal["skip", "keep"], AnyCase] | None = None
    """What to do with rows that seem to be totals or notes. Without it they are refused."""

    @property
    def numbers_read(self) -> dict[str, str]:
        """The columns whose exact numbers the losses or the estimator go by, each with the option that names it."""
        named = dict.fromkeys(self.losses.attributes if self.losses else (), "losses")
        if self.estimator and self.estimator.attribute:
            named[self.estimator.attribute] = "estimator"
        return named

    @property
    def missing_everywhere(self) -> list[str]:
        """The spellings of missing that name no column."""
        return [item for item in self.missing if not _names_a_column(item)]

    @property
    def missing_in(self) -> list[tuple[str, str]]:
        """The other spellings of missing, each after its column."""
        return [pair for item in self.missing if _names_a_column(item) for pair in _assignments(item)]

    @model_validator(mode="before")
    @classmethod
    def _as_the_command_spells_them(cls, given: object) -> object:
        if not isinstance(given, Mapping):
            return given
        return {str(name).replace("-", "_"): value for name, value in given.items() if value is not None}

    @model_validator(mode="after")
    def _losses_or_thresholds(self) -> Self:
        if self.losses and self.thresholds:
            raise InvalidInput("give --losses or --thresholds, not both.")
        return self
