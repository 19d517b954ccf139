"""What every result can do: turn into plain data or a data frame, and show itself in a notebook."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, is_dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from html import escape
from typing import TYPE_CHECKING, Any, TypeVar

from trisect.events.base import Event
from trisect.events.conditions import Range, describe
from trisect.events.errors import TrisectError
from trisect.projections.narration import sentence

if TYPE_CHECKING:
    import pandas

Row = TypeVar("Row", covariant=True)
_SHOWN = 30


def _fields(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in value.__dataclass_fields__ if name[0] != "_"}


def simpler(value: Any) -> object:
    """One step towards JSON's types, as `json.dumps` wants of a `default`."""
    if isinstance(value, Fraction):
        return value.numerator // value.denominator if value.denominator == 1 or abs(value) > 1e300 else float(value)
    if is_dataclass(value):
        return _fields(value)
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Range):
        return value.bounds()
    if isinstance(value, Event):
        return {"type": value.type} | value.model_dump(mode="json", exclude_unset=True)
    if isinstance(value, Set):
        return sorted(value)
    raise TypeError(type(value))


def plain_data(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: plain_data(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain_data, value))
    return value if value is None or isinstance(value, str | int | float) else plain_data(simpler(value))


@dataclass(frozen=True, slots=True)
class Result:
    def fields(self) -> dict[str, Any]:
        """Its fields by name, as they are."""
        return _fields(self)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` would write: fractions as floats, times as ISO text and lengths of time as seconds."""
        found: dict[str, Any] = plain_data(self)
        return found

    def to_frame(self) -> "pandas.DataFrame":
        """A pandas frame of one row."""
        return Rows([self]).to_frame()

    def _repr_html_(self) -> str:
        parts = self.fields()
        said = "".join(f"<p>{escape(each)}</p>" for name in ("sentences", "notices") for each in parts.pop(name, ()))
        rows = "".join(f"<tr><th>{name}</th><td>{_html(value)}</td></tr>" for name, value in parts.items())
        return f'{said}<table style="text-align: left"><caption>{type(self).__name__}</caption>{rows}</table>'


class Rows(tuple[Row, ...]):
    """A tuple of results."""

    def to_dicts(self) -> list[dict[str, Any]]:
        """Each row's `to_dict`."""
        return list(map(plain_data, self))

    def _cells(self, rows: Iterable[Any]) -> list[dict[str, Any]]:
        found = [row.fields() for row in rows]
        first = [name for name in ("case", "position") if found and name in found[0]]
        return [{name: row[name] for name in first} | row for row in found]

    def to_frame(self) -> "pandas.DataFrame":
        """A pandas frame, with a column for each field and for each entry of a mapping, such as `where.months`."""
        try:
            import pandas
        except ImportError:
            raise TrisectError("a data frame needs pandas. Install it with pip install pandas.") from None
        return pandas.DataFrame([dict(_columns("", row)) for row in self._cells(self)])

    def _repr_html_(self) -> str:
        if not self:
            return "<p>No rows.</p>"
        rows = self._cells(self[:_SHOWN])
        header = "".join(f"<th>{name}</th>" for name in rows[0])
        body = "".join("<tr>" + "".join(f"<td>{_html(cell)}</td>" for cell in row.values()) + "</tr>" for row in rows)
        more = f"<p>{_SHOWN} of {len(self):,} rows.</p>" * (len(self) > _SHOWN)
        return f'<table style="white-space: nowrap"><tr>{header}</tr>{body}</table>{more}'


def _columns(name: str, value: Any) -> Iterable[tuple[str, Any]]:
    if isinstance(value, Mapping) or is_dataclass(value):
        parts: Any = value if isinstance(value, Mapping) else simpler(value)
        return [column for key, each in parts.items() for column in _columns(f"{name and name + '.'}{key}", each)]
    if isinstance(value, Range):
        return [(name, _text(value))]
    if isinstance(value, Fraction):
        return [(name, simpler(value) if abs(value) > 1e300 else float(value))]
    return [(name, value if isinstance(value, datetime | timedelta) else plain_data(value))]


def _html(value: object) -> str:
    return value._repr_html_() if isinstance(value, Rows) and value else escape(_text(value))


def _text(value: Any) -> str:
    if isinstance(value, Range):
        return describe({"x": value})
    if isinstance(value, Event):
        return sentence(value)
    if isinstance(value, Fraction | float):
        return f"{plain_data(value):.6g}" if -1e300 < value < 1e300 else str(round(value))
    if isinstance(value, Mapping) or is_dataclass(value):
        parts: Any = value if isinstance(value, Mapping) else simpler(value)
        return "; ".join(f"{key}: {_text(each)}" for key, each in parts.items())
    if isinstance(value, Sequence | Set) and not isinstance(value, str):
        items = sorted(value) if isinstance(value, Set) else list(value)
        return ", ".join(map(_text, items[:_SHOWN])) + f" and {len(items) - _SHOWN:,} more" * (len(items) > _SHOWN)
    return "" if value is None else str(value)
