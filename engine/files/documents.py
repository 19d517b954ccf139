"""YAML, JSON and JSON Lines as plain data. Every function takes the file's `name`, for its messages."""

import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain
from typing import Any

from trisect.engine.files.yaml_loader import PlacedMapping, yaml_documents
from trisect.events.errors import InvalidInput, quoted

MAX_DOCUMENT = 20_000_000
GIVEN_TWICE = object()
"""In a row of a table, stands for the differing values of a key that is repeated."""


def documents(lines: Iterable[str], name: str) -> list[Any]:
    """The documents of a YAML file, or the one document of a JSON file."""
    text = _join_within_limit(lines, name)
    if name.lower().endswith(".json") or _is_json_collection(text):
        return [_json_value(text, name, _JSON)]
    return yaml_documents(text, name)


def json_lines(lines: Iterable[str], name: str, as_rows: bool = False) -> Iterator[tuple[int, Any]]:
    """The number and the value of each line that is not blank. Only `as_rows` may a key be repeated."""
    decoder = _JSON_ROW if as_rows else _JSON
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield number, _json_value(line, name, decoder, number)


def place(name: str, item: object, otherwise: str) -> str:
    """Where an item of a document is, for messages: on its line if that is known, or else at `otherwise`."""
    if isinstance(item, PlacedMapping):
        return f"{name}, line {item.line}"
    return f"{name}, {otherwise}"


def placed_events(lines: Iterator[str], name: str) -> Iterator[tuple[str, object]]:
    """Unchecked events, each after its place: from JSON Lines, or from documents that hold one or a list of them."""
    opening = _through_first_filled_line(lines)
    all_lines = chain(opening, lines)
    if _is_json_lines(name, first_line="".join(opening).strip()):
        for number, event in json_lines(all_lines, name):
            yield f"{name}, line {number}", event
    else:
        events = _flattened(documents(all_lines, name))
        for number, event in enumerate(events, 1):
            yield place(name, event, f"event {number}"), event


def _through_first_filled_line(lines: Iterator[str]) -> list[str]:
    taken = []
    for line in lines:
        taken.append(line)
        if line.strip():
            break
    return taken


def _is_json_lines(name: str, first_line: str) -> bool:
    if name.lower().endswith((".jsonl", ".ndjson")):
        return True
    return first_line.startswith('{"') and first_line.endswith("}")


def _flattened(items: list[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, list):
            yield from item
        else:
            yield item


def _join_within_limit(lines: Iterable[str], name: str) -> str:
    kept = []
    length = 0
    for line in lines:
        kept.append(line)
        length += len(line)
        if length > MAX_DOCUMENT:
            raise InvalidInput(f"{name}: it is over {MAX_DOCUMENT:,} characters long. Use JSON Lines, or import.")
    return "".join(kept)


def _is_json_collection(text: str) -> bool:
    if not re.match(r"\s*[\[{]", text):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _mapping_with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise InvalidInput(f"{quoted(key)} is given twice")
            seen.add(key)
    return mapping


def row_of(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A mapping in which a key that is repeated with another value has the value `GIVEN_TWICE`."""
    row: dict[str, Any] = {}
    for key, value in pairs:
        if key in row and row[key] != value:
            value = GIVEN_TWICE
        row[key] = value
    return row


_JSON_ROW = json.JSONDecoder(parse_float=Decimal, parse_constant=Decimal, object_pairs_hook=row_of)
_JSON = json.JSONDecoder(parse_float=Decimal, parse_constant=Decimal, object_pairs_hook=_mapping_with_unique_keys)


def _json_value(text: str, name: str, decoder: json.JSONDecoder, line: int | None = None) -> Any:
    """The value of a whole file, or of its one `line`. Decimals are read exactly."""
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        if line is None:
            line = error.lineno
    except InvalidInput as error:
        cause = str(error)
    except RecursionError:
        cause = "it is nested too deeply"
    except (ValueError, ArithmeticError):
        cause = "a number is too large"
    where = name if line is None else f"{name}, line {line}"
    raise InvalidInput(f"{where}: {cause}. Correct the JSON there.")
