"""Reading Weka's ARFF files, dense or sparse. No library that is kept up reads all of the format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO, NamedTuple

from trisect.engine.importing.cells import to_cell
from trisect.engine.importing.column_faults import NOT_VALUES, ColumnFault
from trisect.engine.importing.source_table import ReadingHints, SourceRow, SourceTable, table_lines
from trisect.events.errors import InvalidInput, quoted
from trisect.events.values import Raw

_TOKEN = re.compile(
    r"""'(?P<single>(?:[^'\\]++|\\.)*+)'|"(?P<double>(?:[^"\\]++|\\.)*+)"
    |(?P<comment>%.*)|(?P<sign>[{},])|(?P<word>[^\s{},%'"][^\s{},%]*)|(?P<open_quote>['"])""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_WHOLE = re.compile(r"[+-]?\d{1,400}")
_ISO_PATTERN = "yyyy-MM-dd'T'HH:mm:ss"
_DATE_PART = re.compile(r"'([^']*)'|([A-Za-z])\2*|.")
_DATE_FIELDS = {
    "y": "%Y",
    "yy": "%y",
    "yyy": "%Y",
    "yyyy": "%Y",
    "M": "%m",
    "MM": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "d": "%d",
    "dd": "%d",
    "D": "%j",
    "DDD": "%j",
    "E": "%a",
    "EEE": "%a",
    "EEEE": "%A",
    "a": "%p",
    "aa": "%p",
    "H": "%H",
    "HH": "%H",
    "h": "%I",
    "hh": "%I",
    "m": "%M",
    "mm": "%M",
    "s": "%S",
    "ss": "%S",
    "SSS": "%f",
    "Z": "%z",
    "X": "%z",
    "XX": "%z",
    "XXX": "%z",
}
"""Java's patterns for dates, which ARFF uses, as Python's."""


class _Token(NamedTuple):
    text: str
    is_quoted: bool = False


_COMMA = _Token(",")
_OPEN = _Token("{")
_CLOSE = _Token("}")
_MISSING = _Token("?")


class _NotArff(Exception):
    """Says what is wrong with the line that is being read."""


@dataclass(frozen=True)
class _Attribute:
    """How the values of one column are read."""

    kind: str
    labels: frozenset[str] = frozenset()
    date_pattern: str | None = None
    """As `strptime` takes it. With None the text is passed on, for the import to read as it reads any date."""
    omitted: Raw = None
    """What a sparse row means by leaving it out."""

    def read(self, text: str) -> Raw:
        """Raises ValueError if the text is not of this kind."""
        if self.kind == "numeric":
            return to_cell(int(text) if _WHOLE.fullmatch(text) else float(text))
        if self.kind == "nominal" and text not in self.labels:
            raise ValueError
        if self.date_pattern:
            return datetime.strptime(text, self.date_pattern).isoformat()
        return text


def read_arff(file: IO[bytes], name: str, hints: ReadingHints) -> SourceTable:
    """A table with a column for each of the file's attributes."""
    reader = _ArffReader(SourceTable(name), table_lines(file, name, hints))
    reader.read_header()
    reader.table.rows = reader.rows()
    return reader.table


class _ArffReader:
    def __init__(self, table: SourceTable, lines: Iterator[str]) -> None:
        self.table = table
        self._line = 0
        self._statements = self._tokens_by_line(lines)
        self._attributes: list[_Attribute] = []
        self._first_weighted_line: int | None = None

    def _tokens_by_line(self, lines: Iterator[str]) -> Iterator[list[_Token]]:
        for text in lines:
            self._line += 1
            if tokens := _tokens(text):
                yield tokens

    def _refusal(self, cause: _NotArff) -> InvalidInput:
        return InvalidInput(f"{self.table.problems.place(self._line)}: this is not valid ARFF ({cause}). Correct it.")

    def read_header(self) -> None:
        """Read as far as @data."""
        try:
            for keyword, *rest in self._statements:
                if keyword.text.lower() == "@data" and not rest:
                    return
                if keyword.text.lower() == "@attribute":
                    self._add_attribute(rest)
                elif keyword.text.lower() != "@relation":
                    raise _NotArff("a line above the rows must be @relation, @attribute or @data")
        except _NotArff as cause:
            raise self._refusal(cause) from None

    def _add_attribute(self, tokens: list[_Token]) -> None:
        if len(tokens) < 2:
            raise _NotArff("an attribute needs a name and a type")
        name, *declared_type = tokens
        attribute = _attribute(declared_type)
        self._attributes.append(attribute)
        place = self.table.add_column(name.text, self._line)
        if attribute.kind == "relational":
            problem = f"column {quoted(name.text)} holds tables, not values. Name another."
            self.table.add_fault(place, ColumnFault(self._line, problem, NOT_VALUES))
            for statement in self._statements:
                if [token.text.lower() for token in statement] == ["@end", name.text.lower()]:
                    break

    def rows(self) -> Iterator[SourceRow]:
        """The rows under @data."""
        try:
            for tokens in self._statements:
                tokens = self._without_weight(tokens)
                if tokens[0] == _OPEN:
                    yield self._line, self._sparse_cells(tokens)
                else:
                    yield self._line, self._dense_cells(tokens)
        except _NotArff as cause:
            raise self._refusal(cause) from None
        if self._first_weighted_line:
            self.table.notices.append(
                f"Rows have weights, the first on line {self._first_weighted_line}. Each was read as one case."
            )

    def _without_weight(self, tokens: list[_Token]) -> list[_Token]:
        if len(tokens) < 4 or (tokens[-3], tokens[-1]) != (_OPEN, _CLOSE):
            return tokens
        if tokens[-2].text not in ("1", "1.0") and not self._first_weighted_line:
            self._first_weighted_line = self._line
        return tokens[:-3]

    def _dense_cells(self, tokens: list[_Token]) -> list[Raw]:
        width = len(self._attributes)
        values = _values(tokens)
        if len(values) == width + 1 and tokens[-1] == _COMMA:
            values.pop()
        if len(values) != width:
            raise _NotArff(
                f"there are {width} attributes and this row has {len(values)} values; one with a space needs quotes"
            )
        return [self._cell(place, value) for place, value in enumerate(values)]

    def _sparse_cells(self, tokens: list[_Token]) -> list[Raw]:
        items = [token for token in tokens[1:] if token != _COMMA]
        if items[-1:] != [_CLOSE] or len(items) % 2 == 0:
            raise _NotArff("a sparse row is written {index value, index value}")
        cells = [attribute.omitted for attribute in self._attributes]
        last_place = -1
        for index, value in zip(items[:-1:2], items[1::2], strict=True):
            if not (_WHOLE.fullmatch(index.text) and last_place < int(index.text) < len(cells)):
                raise _NotArff(f"the index {quoted(index.text)} is out of order, or there is no such attribute")
            last_place = int(index.text)
            cells[last_place] = self._cell(last_place, value)
        return cells

    def _cell(self, place: int, value: _Token) -> Raw:
        if value == _MISSING:
            return None
        attribute = self._attributes[place]
        try:
            return attribute.read(value.text)
        except (ValueError, re.error):  # strptime raises the second for a pattern that repeats a field.
            problem = (
                f"this is not valid ARFF ({quoted(value.text)} does not fit what is declared for the "
                f"{attribute.kind} attribute {quoted(self.table.columns[place])}). Correct it."
            )
            self.table.add_fault(place, ColumnFault(self._line, problem))
            return value.text


def _tokens(line: str) -> list[_Token]:
    tokens = []
    for match in _TOKEN.finditer(line):
        kind = match.lastgroup
        if kind == "open_quote":
            raise _NotArff("a quote is not closed")
        if kind in ("single", "double"):
            tokens.append(_Token(_ESCAPE.sub(_unescaped, match[kind]), is_quoted=True))
        elif kind != "comment":
            tokens.append(_Token(match[0]))
    return tokens


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) == 1:
        return _CONTROLS.get(code, code)
    if code.startswith("u"):
        return chr(int(code[1:], 16))
    return chr(int(code, 8))


def _values(tokens: list[_Token]) -> list[_Token]:
    """The values among tokens that commas or spaces separate. Nothing before or after a comma is a missing value."""
    values = []
    previous = _COMMA
    for token in tokens:
        if token != _COMMA:
            values.append(token)
        elif previous == _COMMA:
            values.append(_MISSING)
        previous = token
    if previous == _COMMA:
        values.append(_MISSING)
    return values


def _attribute(declared_type: list[_Token]) -> _Attribute:
    first, *rest = declared_type
    if first == _OPEN and rest[-1:] == [_CLOSE]:
        labels = [token.text for token in rest[:-1] if token != _COMMA]
        return _Attribute("nominal", labels=frozenset(labels), omitted=next(iter(labels), None))
    kind = first.text.lower()
    if kind in ("numeric", "real", "integer"):  # The format treats all three alike.
        return _Attribute("numeric", omitted=0)
    if kind == "date":
        pattern = " ".join(token.text for token in rest) or _ISO_PATTERN
        return _Attribute(kind, date_pattern=_strptime_pattern(pattern))
    if kind in ("string", "relational"):
        return _Attribute(kind)
    raise _NotArff(f"{quoted(first.text)} is not a type")


def _strptime_pattern(java_pattern: str) -> str | None:
    """None for ISO, and for a pattern that has no year, or has a field such as a zone's name that strptime misreads."""
    if java_pattern == _ISO_PATTERN:
        return None
    pattern = ""
    for part in _DATE_PART.finditer(java_pattern):
        literal, letter = part.groups()
        if letter and part[0] not in _DATE_FIELDS:
            return None
        if letter:
            pattern += _DATE_FIELDS[part[0]]
        elif literal is None:
            pattern += part[0].replace("%", "%%")
        else:
            pattern += literal.replace("%", "%%") or "'"
    if "%y" not in pattern.lower():
        return None
    return pattern
