"""Results as HTML, for Jupyter and other notebooks."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import is_dataclass
from fractions import Fraction
from html import escape
from typing import Any

from trisect.events.conditions import Range
from trisect.events.vocabulary import AnyEvent
from trisect.projections.narration import sentence
from trisect.projections.result import FLOAT_LIMIT, Result, Rows, plain_data, public_fields, range_text, table_row

_MOST_SHOWN = 30
"""How many rows of a table, or items of a list, are shown."""
_PROSE_FIELDS = ("sentences", "notices")


def enable_notebook_display() -> None:
    """Give every result the `_repr_html_` method that notebooks look for.

    It is attached from here so that the results, which are in a lower layer, know nothing of HTML.
    """
    Result._repr_html_ = _result_html  # type: ignore[attr-defined]
    Rows._repr_html_ = _rows_html  # type: ignore[attr-defined]


def _result_html(result: Result) -> str:
    """Its sentences, if it has any, then a table with a row for each other field."""
    fields = result.fields()
    paragraphs = ""
    for name in _PROSE_FIELDS:
        for line in fields.pop(name, ()):
            paragraphs += f"<p>{escape(line)}</p>"
    caption = f"<caption>{type(result).__name__}</caption>"
    body = "".join(f"<tr><th>{name}</th>{_cell_html(value)}</tr>" for name, value in fields.items())
    return f'{paragraphs}<table style="text-align: left">{caption}{body}</table>'


def _rows_html(rows: Rows[Any]) -> str:
    """A table of the first rows, with a column for each field."""
    if not rows:
        return "<p>No rows.</p>"
    shown = [table_row(row) for row in rows[:_MOST_SHOWN]]
    header = "".join(f"<th>{name}</th>" for name in shown[0])
    body = "".join(map(_row_html, shown))
    html = f'<table style="white-space: nowrap"><tr>{header}</tr>{body}</table>'
    if len(rows) > _MOST_SHOWN:
        html += f"<p>{_MOST_SHOWN} of {len(rows):,} rows.</p>"
    return html


def _row_html(fields: Mapping[str, object]) -> str:
    cells = "".join(map(_cell_html, fields.values()))
    return f"<tr>{cells}</tr>"


def _cell_html(value: object) -> str:
    if isinstance(value, Rows) and value:
        return f"<td>{_rows_html(value)}</td>"
    return f"<td>{escape(_text(value))}</td>"


def _text(value: Any) -> str:
    """Any value that a result holds, on one line."""
    if value is None:
        return ""
    if isinstance(value, Range):
        return range_text(value)
    if isinstance(value, AnyEvent):
        return sentence(value)
    if isinstance(value, Fraction | float):
        return _number_text(value)
    if isinstance(value, Mapping):
        return "; ".join(f"{key}: {_text(item)}" for key, item in value.items())
    if is_dataclass(value):
        return _text(public_fields(value))
    if isinstance(value, Set):
        return _list_text(sorted(value))
    if isinstance(value, Sequence) and not isinstance(value, str):
        return _list_text(list(value))
    return str(value)


def _number_text(number: Fraction | float) -> str:
    if -FLOAT_LIMIT < number < FLOAT_LIMIT:
        return f"{plain_data(number):.6g}"
    return str(round(number))


def _list_text(items: list[object]) -> str:
    text = ", ".join(map(_text, items[:_MOST_SHOWN]))
    if len(items) > _MOST_SHOWN:
        text += f" and {len(items) - _MOST_SHOWN:,} more"
    return text
