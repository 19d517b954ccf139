"""YAML as plain data, within limits. Scalars mean what was typed: `no` and `007` stay text."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, cast

import yaml

from trisect.events.errors import InvalidInput, quoted

MAX_DEPTH = 32
MAX_ALIASED = 1_000_000
"""How many values a document's aliases may stand for between them."""


class PlacedMapping(dict[str, Any]):
    """A mapping that knows the line on which it begins."""

    line = 0


def yaml_documents(text: str, name: str) -> list[Any]:
    """The documents in the text of the file `name`, without the empty ones. Raises InvalidInput."""
    try:
        _check_size(text)
        return [document for document in yaml.load_all(text, _Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, name) from None
    except (yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError) as error:  # Tags run Python's parsers.
        cause, _, _ = str(error).partition("\n")
        raise InvalidInput(f"{name}: {cause}. Correct the YAML, and leave out tags such as !!int.") from None


def _syntax_error(error: yaml.MarkedYAMLError, text: str, name: str) -> InvalidInput:
    place = name
    cause = " ".join(part for part in (error.problem, error.context) if part)
    if mark := error.problem_mark:
        place = f"{name}, line {mark.line + 1}"
        if text.startswith("\t", mark.index):
            cause = "there is a tab, and YAML is indented with spaces"
    return InvalidInput(f"{place}: {cause}. Correct the YAML there.")


def _null_and_merge_resolvers() -> dict[str, list[Any]]:
    """Of YAML's rules that guess the type of a scalar, only those for null and for the merge key `<<`."""
    kept = {}
    for first_character, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items():
        kept[first_character] = [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    return kept


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    yaml_implicit_resolvers = _null_and_merge_resolvers()

    def construct_placed_mapping(self, node: yaml.MappingNode) -> PlacedMapping:
        _check_unique_keys(node)
        mapping = PlacedMapping(self.construct_mapping(node, deep=True))
        mapping.line = node.start_mark.line + 1
        return mapping


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.construct_placed_mapping)


def _check_unique_keys(node: yaml.MappingNode) -> None:
    seen: set[Hashable] = set()
    for key, _ in node.value:
        if not isinstance(key, yaml.ScalarNode):
            continue
        if key.value in seen:
            raise yaml.MarkedYAMLError(problem=f"{quoted(key.value)} is given twice", problem_mark=key.start_mark)
        seen.add(key.value)


@dataclass(slots=True)
class _OpenCollection:
    """A list or a mapping whose end has not been reached yet."""

    anchor: str | None
    values_before: int
    deepest: int
    """The greatest depth inside it so far, counted from the top of the document."""


def _check_size(text: str) -> None:
    """Measure the nesting, and what the aliases would expand to, before anything is built."""
    anchored: dict[str | None, tuple[int, int]] = {}  # How many values each anchor stands for, and how many levels.
    stack: list[_OpenCollection] = []
    values = 0
    aliased_values = 0
    for event in yaml.parse(text, _Loader):
        depth = len(stack)
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
            stack.append(_OpenCollection(anchor=event.anchor, values_before=values, deepest=depth))
            anchored[event.anchor] = (MAX_ALIASED + 1, 0)  # An alias to it from inside would never end.
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            ended = stack.pop()
            depth = ended.deepest
            anchored[ended.anchor] = (values - ended.values_before, depth - len(stack))
        elif isinstance(event, yaml.AliasEvent):
            count, levels = anchored.get(event.anchor, (1, 0))
            values += count
            aliased_values += count
            depth += levels
        else:
            values += 1

        if stack and depth > stack[-1].deepest:
            stack[-1].deepest = depth
        if depth > MAX_DEPTH:
            raise _error_at(event, f"it is nested more than {MAX_DEPTH} deep")
        if aliased_values > MAX_ALIASED:
            raise _error_at(event, f"its aliases stand for more than {MAX_ALIASED:,} values")


def _error_at(event: yaml.Event, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=cast(yaml.Mark, event.start_mark))
