"""pydantic's errors, in Trisect's own words: the place, the cause and the remedy."""

import re
from collections.abc import Iterator, Mapping
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from trisect.events.errors import InvalidInput, quoted, unknown

_MOST_PROBLEMS = 10
_Path = tuple[str | int, ...]


def complaint(model: type[BaseModel], error: ValidationError) -> InvalidInput:
    """The error to raise for input that a model refused. Unknown fields come first: a typo causes the rest."""
    problems = error.errors(include_url=False)
    problems.sort(key=lambda problem: problem["type"] != "extra_forbidden")
    lines = [_placed(model, problem) for problem in problems[:_MOST_PROBLEMS]]
    first_cause = problems[0].get("ctx", {}).get("error")
    code = first_cause.code if isinstance(first_cause, InvalidInput) else None
    return InvalidInput("\n".join(lines), code=code)


def _placed(model: type[BaseModel], problem: ErrorDetails) -> str:
    path = problem["loc"]
    if problem["type"] in ("extra_forbidden", "missing"):
        path = path[:-1]  # The cause names the field.
    cause = _cause(model, problem)
    place = ".".join(map(_spell_part, path))
    if not place:
        return cause
    return "\n".join(f"{place}: {line}" for line in cause.split("\n"))


def _spell_part(part: str | int) -> str:
    """People count the items of a list from 1."""
    if isinstance(part, int):
        return str(part + 1)
    return part


def _cause(model: type[BaseModel], problem: ErrorDetails) -> str:
    path = problem["loc"]
    given = problem["input"]
    match problem["type"]:
        case "extra_forbidden":
            known = _model_at(model, path[:-1]).model_fields
            return str(unknown("field", path[-1], known))
        case "missing":
            return f"{quoted(path[-1])} is missing. Add it."
        case "value_error":
            return str(problem["ctx"]["error"])
        case "literal_error":
            choices = re.findall(r"'(.*?)'", problem["ctx"]["expected"])
            return str(unknown("value", given, choices))
        case "model_type":
            names = list(_model_at(model, path).model_fields)
            example = ", ".join(f"{name}: …" for name in names[:3])
            return f"{quoted(given)} is not a mapping. Write {{{example}}}."
        case "dict_type":
            return f"{quoted(given)} is not a mapping. Write {{name: value}}."
        case "tuple_type":
            return f"{quoted(given)} is not a list. Write [one, two]."
        case _:
            return f"{quoted(given)} will not do. {problem['msg']}."


def _model_at(model: type[BaseModel], path: _Path) -> type[BaseModel]:
    """The class of the part that a path of field names, keys and indexes leads to."""
    while path:
        annotation = model.model_fields[str(path[0])].annotation
        model, depth = next(_models_in(annotation, depth=0))
        path = path[1 + depth :]
    return model


def _models_in(annotation: object, depth: int) -> Iterator[tuple[type[BaseModel], int]]:
    """Each class in an annotation, with the number of keys or indexes that lead to it."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation, depth
    if getattr(annotation, "__origin__", None) in (dict, tuple, Mapping):
        depth += 1
    for argument in get_args(annotation):
        yield from _models_in(argument, depth)
