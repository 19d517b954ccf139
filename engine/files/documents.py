"""YAML, JSON and JSON Lines as plain data. Scalars mean what was typed: `no` and `007` stay text."""

import json
import re
from collections.abc import Hashable, Iterable, Iterator
from decimal import Decimal
from itertools import chain
from typing import Any, cast

import yaml

from trisect.events.errors import InvalidInput, quoted

MAX_DOCUMENT = 20_000_000
MAX_DEPTH = 32
MAX_ALIASED = 1_000_000
"""How many values a document's aliases may stand for between them."""


class Placed(dict[str, Any]):
    """A mapping that knows its line."""

    line = 0


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def placed(self, node: yaml.MappingNode) -> Placed:
        seen: set[Hashable] = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=_twice(key.value), problem_mark=key.start_mark)
                seen.add(key.value)
        mapping = Placed(self.construct_mapping(node, deep=True))
        mapping.line = node.start_mark.line + 1
        return mapping


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.placed)


def _twice(key: str) -> str:
    return f"{quoted(key)} is given twice"


def _check_size(text: str) -> None:
    """Measure the nesting, and what aliases would expand to, before anything is built."""
    anchored: dict[str | None, tuple[int, int]] = {}
    stack: list[list[Any]] = []  # The anchor, the count at its start, and the greatest depth inside.
    values = aliased = 0
    for event in yaml.parse(text, _Loader):
        problem, depth = "", len(stack)
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append([event.anchor, values, depth + 1])
            anchored[event.anchor] = (MAX_ALIASED + 1, 0)  # An alias to it from inside would never end.
            values, depth = values + 1, depth + 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start, depth = stack.pop()
            anchored[anchor] = (values - start, depth - len(stack))
        elif isinstance(event, yaml.AliasEvent):
            count, height = anchored.get(event.anchor, (1, 0))
            values, aliased, depth = values + count, aliased + count, depth + height
        else:
            values += 1
        if stack:
            stack[-1][2] = max(stack[-1][2], depth)
        if depth > MAX_DEPTH:
            problem = f"it is nested more than {MAX_DEPTH} deep"
        elif aliased > MAX_ALIASED:
            problem = f"its aliases stand for more than {MAX_ALIASED:,} values"
        if problem:
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=cast(yaml.Mark, event.start_mark))


def _whole(lines: Iterable[str], name: str) -> str:
    kept, length = [], 0
    for line in lines:
        kept.append(line)
        if (length := length + len(line)) > MAX_DOCUMENT:
            raise InvalidInput(f"{name}: it is over {MAX_DOCUMENT:,} characters long. Use JSON Lines, or import.")
    return "".join(kept)


def documents(lines: Iterable[str], name: str) -> list[Any]:
    """The documents of a YAML file, or the one of a JSON file."""
    text = _whole(lines, name)
    if name.lower().endswith(".json") or (re.match(r"\s*[\[{]", text) and _is_json(text)):
        return [json_value(text, name)]
    try:
        _check_size(text)
        return [each for each in yaml.load_all(text, _Loader) if each is not None]
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = " ".join(filter(None, (error.problem, error.context)))
        if error.problem_mark and text[error.problem_mark.index :].startswith("\t"):
            cause = "there is a tab, and YAML is indented with spaces"
        raise InvalidInput(f"{name}{line}: {cause}. Correct the YAML there.") from None
    except (yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError) as error:  # Tags run Python's parsers.
        cause = str(error).partition("\n")[0]
        raise InvalidInput(f"{name}: {cause}. Correct the YAML, and leave out tags such as !!int.") from None


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise InvalidInput(_twice(key))
            seen.add(key)
    return mapping


_JSON = json.JSONDecoder(parse_float=Decimal, parse_constant=Decimal, object_pairs_hook=_unique)


def json_value(text: str, name: str, line: int | None = None) -> Any:
    """Decimals are read exactly."""
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        line, cause = line or error.lineno, f"{error.msg.removesuffix(' at')} at column {error.colno}"
    except InvalidInput as error:
        cause = str(error)
    except RecursionError:
        cause = "it is nested too deeply"
    except (ValueError, ArithmeticError):
        cause = "a number is too large"
    raise InvalidInput(f"{name}{f', line {line}' if line else ''}: {cause}. Correct the JSON there.")


def json_lines(lines: Iterable[str], name: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield number, json_value(line, name, number)


def place(name: str, item: object, otherwise: str) -> str:
    return f"{name}, line {item.line}" if isinstance(item, Placed) else f"{name}, {otherwise}"


def placed_events(lines: Iterator[str], name: str) -> Iterator[tuple[str, object]]:
    """Events, each with its place: from JSON Lines, or from YAML that holds one or a list of them."""
    opening = []
    for line in lines:
        opening.append(line)
        if line.strip():
            break
    first = "".join(opening).strip()
    if name.lower().endswith((".jsonl", ".ndjson")) or (first.startswith('{"') and first.endswith("}")):
        yield from ((f"{name}, line {number}", each) for number, each in json_lines(chain(opening, lines), name))
        return
    found = documents(chain(opening, lines), name)
    for number, each in enumerate(chain.from_iterable(d if isinstance(d, list) else [d] for d in found), 1):
        yield place(name, each, f"event {number}"), each
