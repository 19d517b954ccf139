"""What every result can do: turn into plain data or into a data frame."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, is_dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from itertools import repeat
from typing import TYPE_CHECKING, Any, TypeVar

from trisect.events.base import Event
from trisect.events.conditions import Range, describe
from trisect.events.errors import TrisectError

if TYPE_CHECKING:
    import pandas

Row = TypeVar("Row", covariant=True)
_Made = TypeVar("_Made", bound="Result")

FLOAT_LIMIT = 1e300
"""A fraction beyond this is given as a whole number, since a float might not hold it."""
_WHOLE_FLOAT_LIMIT = int(FLOAT_LIMIT)
_LEADING_COLUMNS = ("case", "position")


@dataclass(frozen=True, slots=True)
class Result:
    """The base of the immutable records that queries return."""

    def fields(self) -> dict[str, Any]:
        """Give the fields by name, with their values unconverted.

        Examples
        --------
        >>> import trisect
        >>> engine = trisect.create(":memory:", {"targets": ["ripe"]})
        >>> engine.regions().fields()["target"]
        'ripe'
        """
        return public_fields(self)

    def to_dict(self) -> dict[str, Any]:
        """Give what `--json` would write: fractions as floats, times as ISO text and lengths of time as seconds.

        Examples
        --------
        >>> import trisect
        >>> engine = trisect.create(":memory:", {"targets": ["ripe"]})
        >>> engine.regions().to_dict()["cases"]
        0
        """
        converted: dict[str, Any] = plain_data(self)
        return converted

    def to_frame(self) -> "pandas.DataFrame":
        """Give a pandas frame of one row. See `Rows.to_frame`.

        Examples
        --------
        >>> import trisect
        >>> engine = trisect.create(":memory:", {"targets": ["ripe"]})
        >>> engine.regions().to_frame()["target"].tolist()
        ['ripe']
        """
        return Rows([self]).to_frame()


@dataclass(frozen=True, slots=True)
class Answer(Result):
    """A result that says how things stood at a point.

    Attributes
    ----------
    restated : int
        0 if this is what the system said at some position. Otherwise the answer is as of a time, and takes in so many
        late events: ones that are dated up to that time, but lie in the log after one that is dated later.
    """

    restated: int = field(default=0, kw_only=True)


class Rows(tuple[Row, ...]):
    """A tuple of results of one kind, which can also become dictionaries or a data frame.

    A notebook shows it as a table.

    Examples
    --------
    >>> import trisect
    >>> engine = trisect.create(":memory:", {"attributes": ["colour"], "targets": ["ripe"]})
    >>> _ = engine.append({"type": "opened", "case": "A", "values": {"colour": "red"}})
    >>> rows = engine.cases()
    >>> len(rows), rows[0].case
    (1, 'A')
    >>> rows.to_dicts()[0]["where"]
    {'colour': 'red'}
    """

    def to_dicts(self) -> list[dict[str, Any]]:
        """Convert each row to plain data.

        Returns
        -------
        list of dict
            Each row's `to_dict`, which is what `--json` would write.

        Examples
        --------
        >>> import trisect
        >>> engine = trisect.create(":memory:", {"targets": ["ripe"]})
        >>> _ = engine.append({"type": "opened", "case": "A"}, {"type": "opened", "case": "B"})
        >>> [row["case"] for row in engine.cases().to_dicts()]
        ['A', 'B']
        """
        return [plain_data(row) for row in self]

    def to_frame(self) -> "pandas.DataFrame":
        """Convert the rows to a pandas frame.

        Returns
        -------
        pandas.DataFrame
            It has a column for each field, and for each entry of a mapping, such as `where.months`.

        Raises
        ------
        TrisectError
            If pandas is not installed.

        Examples
        --------
        >>> import trisect
        >>> engine = trisect.create(":memory:", {"targets": ["ripe"]})
        >>> _ = engine.append({"type": "opened", "case": "A"}, {"type": "opened", "case": "B"})
        >>> engine.cases().to_frame()["decision"].tolist()
        ['defer', 'defer']
        """
        try:
            import pandas
        except ImportError:
            raise TrisectError("a data frame needs pandas. Install it with pip install pandas.") from None
        return pandas.DataFrame([dict(_frame_cells(table_row(row))) for row in self])


def from_columns(kind: type[_Made], count: int, /, **columns: Iterable[object]) -> list[_Made]:
    """So many results, from a column for each of their fields. The slots are filled with no loop in Python.

    >>> from_columns(Answer, 2, restated=[0, 5])
    [Answer(restated=0), Answer(restated=5)]
    """
    results = list(map(object.__new__, repeat(kind, count)))
    for name in kind.__dataclass_fields__:
        deque(map(getattr(kind, name).__set__, results, columns[name]), maxlen=0)
    return results


def public_fields(instance: Any) -> dict[str, Any]:
    """The fields of a dataclass by name, less those that begin with an underscore."""
    return {name: getattr(instance, name) for name in instance.__dataclass_fields__ if name[0] != "_"}


def table_row(result: Any) -> dict[str, Any]:
    """A result's fields in the order of a table's columns: the case and the position come first."""
    fields = result.fields()
    leading = {name: fields[name] for name in _LEADING_COLUMNS if name in fields}
    return {**leading, **fields}


def range_text(bounds: Range) -> str:
    """A range as one cell of a table, such as "1 ≤ x < 4"."""
    return describe({"x": bounds})


def simpler(value: Any) -> object:
    """Take a value one step towards JSON's types, as `json.dumps` wants of a `default`.

    Raises TypeError for a type that no result holds.
    """
    if isinstance(value, Fraction):
        numerator, denominator = value.as_integer_ratio()  # Comparing fractions is slow.
        if denominator == 1 or abs(numerator) > _WHOLE_FLOAT_LIMIT * denominator:
            return numerator // denominator
        return numerator / denominator
    if is_dataclass(value):
        return public_fields(value)
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Range):
        return value.bounds()
    if isinstance(value, Event):
        # A fit's cards would drown the rest. `View.scorecard` and an export give them.
        return {"type": value.type} | value.model_dump(mode="json", exclude_unset=True, exclude={"scorecards"})
    if isinstance(value, Set):
        return sorted(value)
    raise TypeError(type(value))


def plain_data(value: Any) -> Any:
    """Convert a value, and all that it holds, to JSON's types."""
    if isinstance(value, Mapping):
        return {key: plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain_data, value))
    if value is None or isinstance(value, str | int | float):
        return value
    return plain_data(simpler(value))


def _frame_cells(fields: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The column names and values of one row. What is nested is flattened, under dotted names."""
    for key, value in fields.items():
        column = f"{prefix}{key}"
        if isinstance(value, Mapping):
            yield from _frame_cells(value, f"{column}.")
        elif is_dataclass(value):
            yield from _frame_cells(public_fields(value), f"{column}.")
        else:
            yield column, _frame_value(value)


def _frame_value(value: object) -> object:
    if isinstance(value, Range):
        return range_text(value)
    if isinstance(value, Fraction) and abs(value) <= FLOAT_LIMIT:
        return float(value)  # A whole one too, so that a column's type does not depend on its values.
    if isinstance(value, datetime | timedelta):
        return value
    return plain_data(value)
