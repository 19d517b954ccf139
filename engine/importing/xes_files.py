"""Reading XES, the event logs of process mining. lxml is imported only when there is one to read."""

from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from trisect.engine.files.documents import row_of
from trisect.engine.importing.source_table import ReadingHints, SourceTable, column_key, from_records
from trisect.events.errors import InvalidInput, counted, listed

_TRACE_NAME = "case:concept:name"
_IMPLIED_OPTIONS = {"id": _TRACE_NAME, "time": "time:timestamp", "decimal": "point"}
_KINDS = ("string", "date", "int", "float", "boolean", "id", "list", "container")
_ATTRIBUTE_TAGS = tuple(f"{{*}}{kind}" for kind in _KINDS)
_BOOLEANS = {"1": "true", "0": "false"}


def read_xes(file: IO[bytes], name: str, hints: ReadingHints) -> SourceTable:
    """A row for each event. Its trace's attributes are the columns `case:…`, as process-mining tools name them."""
    table = SourceTable(name, defaults=_IMPLIED_OPTIONS)
    return from_records(table, _XesReader(table, hints.id or _TRACE_NAME).records(file))


class _XesReader:
    def __init__(self, table: SourceTable, id_column: str) -> None:
        self._table = table
        self._id_key = column_key(id_column)
        self._trace_names: set[object] = set()
        self._repeated_names: list[object] = []
        self._empty_traces: list[object] = []
        self._lines_of_strays: list[int] = []

    def records(self, file: IO[bytes]) -> Iterator[tuple[int, object]]:
        """Each event after its line, whether it is in a trace or directly in the log."""
        from lxml import etree

        elements = etree.iterparse(file, tag=("{*}trace", "{*}event"), resolve_entities=False, no_network=True)
        try:
            for _, element in elements:
                parent = element.getparent()
                if parent is None or _kind(parent) == "trace":
                    continue
                if _kind(element) == "trace":
                    yield from self._records_of_trace(element)
                else:
                    yield from self._record_of_loose_event(element)
                _free(element, parent)
        except etree.XMLSyntaxError as error:
            place = self._table.problems.place(error.lineno or 1)
            raise InvalidInput(f"{place}: {error.msg}. Correct the XML there.") from None
        self._table.notices.extend(self._notices())

    def _records_of_trace(self, trace: Any) -> Iterator[tuple[int, object]]:
        case_attributes = _attributes(trace, prefix="case:")
        name = case_attributes.get(_TRACE_NAME)
        events = list(trace.iterchildren("{*}event"))
        if not events:
            self._empty_traces.append(name or f"line {trace.sourceline}")
        elif isinstance(name, str) and self._id_key == column_key(_TRACE_NAME):
            if name in self._trace_names:
                self._repeated_names.append(name)
            self._trace_names.add(name)
        for event in events:
            yield event.sourceline or 0, case_attributes | _attributes(event)

    def _record_of_loose_event(self, event: Any) -> Iterator[tuple[int, object]]:
        attributes = _attributes(event)
        line = event.sourceline or 0
        if self._id_key in map(column_key, attributes):
            yield line, attributes
        else:
            self._lines_of_strays.append(line)

    def _notices(self) -> Iterator[str]:
        if self._empty_traces:
            traces = counted(len(self._empty_traces), "trace")
            yield f"Passed over {traces} with no events, and so no time: {listed(self._empty_traces)}."
        if self._lines_of_strays:
            events = counted(len(self._lines_of_strays), "event")
            yield (
                f"Passed over {events} in no trace and with no id, the first on line {self._lines_of_strays[0]}. "
                "If an attribute says which case each belongs to, name it in --id."
            )
        if self._repeated_names:
            yield f"Traces of one name were read as one case: {listed(dict.fromkeys(self._repeated_names))}."


def _kind(element: Any) -> str:
    """An element's tag, without its namespace."""
    return str(element.tag).rpartition("}")[2]


def _attributes(element: Any, prefix: str = "") -> dict[str, object]:
    children = element.iterchildren(*_ATTRIBUTE_TAGS)
    return row_of((f"{prefix}{child.get('key')}", _value(child)) for child in children)


def _value(attribute: Any) -> object:
    kind = _kind(attribute)
    value = attribute.get("value")
    if kind in ("list", "container"):
        return []
    if kind == "boolean":
        return _BOOLEANS.get(value, value)
    if kind == "float" and value:  # Typed, so that 1.234 is never taken for a thousand.
        with suppress(ValueError):
            return None if value.lower() == "nan" else float(value)
    return value


def _free(element: Any, parent: Any) -> None:
    """Drop an element that has been read, and all before it, so that memory does not grow with the file."""
    element.clear()
    while element.getprevious() is not None:
        del parent[0]
