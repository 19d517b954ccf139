"""Reading XES, the event logs of process mining. lxml is imported only when there is one to read."""

from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from trisect.engine.importing.source_table import ReadingHints, SourceTable, from_records
from trisect.events.errors import InvalidInput

_IMPLIED_OPTIONS = {"id": "case:concept:name", "time": "time:timestamp", "decimal": "point"}
_ATTRIBUTE_TAGS = ("{*}string", "{*}date", "{*}int", "{*}float", "{*}boolean", "{*}id")


def read_xes(file: IO[bytes], name: str, hints: ReadingHints) -> SourceTable:
    """A row for each event. Its trace's attributes are the columns `case:…`, as process-mining tools name them."""
    table = SourceTable(name, defaults=_IMPLIED_OPTIONS)
    return from_records(table, _records(file, name))


def _records(file: IO[bytes], name: str) -> Iterator[tuple[int, object]]:
    from lxml import etree

    try:
        for _, trace in etree.iterparse(file, tag="{*}trace", resolve_entities=False, no_network=True):
            case_attributes = _attributes(trace, prefix="case:")
            for event in trace.iterchildren("{*}event"):
                line = event.sourceline
                if line is None:
                    line = 0
                yield line, case_attributes | _attributes(event)
            _free(trace)
    except etree.XMLSyntaxError as error:
        raise InvalidInput(f"{name}, line {error.lineno}: {error.msg}. Correct the XML there.") from None


def _attributes(element: Any, prefix: str = "") -> dict[str, object]:
    attributes: dict[str, object] = {}
    for child in element.iterchildren(*_ATTRIBUTE_TAGS):
        value = child.get("value")
        if child.tag.endswith("float"):  # Typed, so that 1.234 is never taken for a thousand.
            with suppress(ValueError, TypeError):
                value = None if value.lower() == "nan" else float(value)
        attributes[f"{prefix}{child.get('key')}"] = value
    return attributes


def _free(trace: Any) -> None:
    """Drop a trace that has been read, and all before it, so that memory does not grow with the file."""
    trace.clear()
    parent = trace.getparent()
    if parent is None:
        return
    while trace.getprevious() is not None:
        del parent[0]
