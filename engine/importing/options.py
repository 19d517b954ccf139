"""An import's options, the same for the command, a scenario's step and the library."""

import csv
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from trisect.events.base import Patch
from trisect.events.clock import Duration
from trisect.events.errors import InvalidInput, quoted
from trisect.events.model import EstimatorKind
from trisect.events.numbers import Exact
from trisect.events.panel import Losses, Thresholds
from trisect.events.values import Name


def _split(text: str) -> list[str]:
    """Items between commas; quotes keep a comma inside one."""
    try:
        return [item for item in next(csv.reader([text], skipinitialspace=True), []) if item.strip()]
    except csv.Error:
        raise InvalidInput(f"{quoted(text)} is not a list. Write A,B on one line.") from None


def _one_or_more(given: object) -> list[object]:
    items = list(given) if isinstance(given, list | tuple) else [given]
    return [str(item).lower() if isinstance(item, bool) else item for item in items]


def _names(given: object) -> object:
    return _split(given) if isinstance(given, str) else _one_or_more(given)


def _assignments(given: object) -> object:
    """COL=1,4 or COL=V,COL=W, once or in a list, as a list of values for each column."""
    if isinstance(given, Mapping):
        return {column: _one_or_more(values) for column, values in given.items()}
    found: dict[str, list[str]] = {}
    for text in _one_or_more(given):
        column = None
        for item in _split(str(text)) or [""]:
            name, equals, value = item.partition("=")
            column = name.strip() if equals else column
            if column is None:
                raise InvalidInput(f"{quoted(text)} names no column. Write COLUMN=VALUE.")
            found.setdefault(column, []).append(value if equals else item)
    return found


def _positional(*names: str) -> BeforeValidator:
    def named(given: object) -> object:
        items = _split(given) if isinstance(given, str) else given
        if not isinstance(items, list | tuple):
            return given
        if len(items) != len(names):
            raise InvalidInput(f"give {len(names)} numbers with decimal points: {','.join(names).upper()}.")
        return dict(zip(names, items, strict=True))

    return BeforeValidator(named, json_schema_input_type=str | list[Any] | dict[str, Any])


Names = Annotated[tuple[Name, ...], BeforeValidator(_names, json_schema_input_type=Name | list[Name])]
_BY_COLUMN = BeforeValidator(_assignments, json_schema_input_type=str | list[str] | dict[str, Any])


class ImportOptions(Patch):
    """Those that are left out come from the log's model, where an earlier import put them."""

    id: Name | None = None
    """The column of case ids. Without it they are 1, 2, … by row."""
    outcome: Name | None = None
    """The column of outcomes. Blank is pending."""
    target: Annotated[tuple[Name, ...], BeforeValidator(_one_or_more, json_schema_input_type=Name | list[Name])] = ()
    """The outcomes that are targets; the others are outside. Without it each is one."""
    attributes: Names | None = None
    """The columns to record."""
    use: Names | None = None
    """The attributes to compare cases on."""
    missing: Names = ()
    """Spellings of missing, besides blank and ?."""
    cuts: Annotated[dict[Name, tuple[Exact, ...]], _BY_COLUMN] = Field(default_factory=dict)
    categorical: bool = False
    """Cut no column automatically."""
    losses: Annotated[Losses, _positional("accept", "defer", "reject")] | None = None
    thresholds: Annotated[Thresholds, _positional("alpha", "beta")] | None = None
    estimator: EstimatorKind | None = None
    horizon: Duration | None = None
    model: str | None = None
    """A file in a scenario's form that gives the model and the first panel."""
    time: Name | None = None
    """The column that dates each row."""
    date_format: Name | None = None
    """Such as %d/%m/%Y."""
    outcome_time: Name | None = None
    """The column that dates the outcome."""
    enters: Annotated[dict[Name, tuple[Name, ...]], _BY_COLUMN] = Field(default_factory=dict)
    """The rows on which a case migrates in."""
    leaves: Annotated[dict[Name, tuple[Name, ...]], _BY_COLUMN] = Field(default_factory=dict)
    """The rows on which a case migrates out."""
    decimal: Literal["point", "comma"] | None = None
    """How to read numbers such as 1,234."""
    sheet: Name | None = None
    encoding: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_the_command_spells_them(cls, given: object) -> object:
        if not isinstance(given, Mapping):
            return given
        return {str(name).replace("-", "_"): value for name, value in given.items() if value is not None}

    @model_validator(mode="after")
    def _one_stance(self) -> Self:
        if self.losses and self.thresholds:
            raise InvalidInput("give --losses or --thresholds, not both.")
        return self
