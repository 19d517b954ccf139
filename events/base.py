"""What every event and every part of a model has in common."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
)
from pydantic_core import ErrorDetails, from_json

from trisect.events.clock import Moment
from trisect.events.errors import InvalidInput, quoted, unknown
from trisect.events.values import Name, Text

WHOLE = "whole"
"""The serialisation context that makes a `Patch` spell out its defaults."""


class Strict(BaseModel):
    """Frozen, with no unknown fields, and complaining in Trisect's own words."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    if not TYPE_CHECKING:

        def __init__(self, /, **fields):
            try:
                self.__pydantic_validator__.validate_python(fields, self_instance=self)
            except ValidationError as error:
                raise _complaint(type(self), error) from None

        # Tells pydantic that nested parts need not pass through here, so their errors keep their path.
        __init__.__pydantic_base_init__ = True

    @classmethod
    def parse(cls, fields: object) -> Self:
        """An instance from a mapping, or the instance itself."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise _complaint(cls, error) from None

    @classmethod
    def parse_json(cls, text: str) -> Self:
        try:
            parsed: Self = cls.__pydantic_validator__.validate_python(from_json(text))
        except ValidationError as error:
            raise _complaint(cls, error) from None
        return parsed

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """As pydantic's, but what is updated is checked: nothing unchecked may reach a log."""
        copy = super().model_copy(deep=deep)
        return self.parse(copy.given() | dict(update)) if update else copy

    def given(self) -> dict[str, Any]:
        """The fields that were given, not left to their defaults."""
        return {key: value for key, value in self if key in self.model_fields_set}


class Patch(Strict):
    """Changes only the fields that were given, so it is written without the others."""

    @model_serializer(mode="wrap")
    def _given(self, handler: SerializerFunctionWrapHandler, info: SerializationInfo) -> dict[str, Any]:
        kept = self.model_fields_set | {"type"}
        return {key: value for key, value in handler(self).items() if key in kept or info.context == WHOLE}

    def __eq__(self, other: object) -> bool:
        """Equal values are equal, whether they were given or are defaults."""
        return type(other) is type(self) and vars(self) == vars(other)

    def merged(self, patch: Self) -> Self:
        return self.parse(self.given() | patch.given())


def _tag(tag: str) -> str:
    if re.fullmatch(r"[+-]?[\d.]+|\d{4}-\d\d?-\d\d?([T ]\d.*)?", tag):
        raise InvalidInput(f"{quoted(tag)} would be read as a position or a time. Put a word in it.")
    return tag


class Event(Strict):
    """Something that happened."""

    type: str
    at: Moment | None = None
    """When it happened: UTC unless a zone is given, and never in the future."""
    by: Name | None = None
    """Who recorded it."""
    note: Text | None = None
    tag: Annotated[Name, AfterValidator(_tag)] | None = None
    """A unique name for the point just after this event."""
    key: Name | None = None
    """An event whose key is already in the log is skipped."""

    def dated(self, at: datetime) -> Self:
        """The same event with its time from the log, which needs no checking."""
        return BaseModel.model_copy(self, update={"at": at})


def _complaint(model: type[BaseModel], error: ValidationError) -> InvalidInput:
    problems = error.errors(include_url=False)
    problems.sort(key=lambda problem: problem["type"] != "extra_forbidden")
    return InvalidInput("\n".join(_problem(model, problem) for problem in problems[:10]))


def _problem(model: type[BaseModel], problem: ErrorDetails) -> str:
    path, given, context = list(problem["loc"]), problem["input"], problem.get("ctx", {})
    match problem["type"]:
        case "extra_forbidden":
            field = path.pop()
            cause = str(unknown("field", field, _model_at(model, path).model_fields))
        case "missing":
            cause = f"{quoted(path.pop())} is missing. Add it."
        case "value_error":
            cause = str(context["error"])
        case "literal_error":
            cause = str(unknown("value", given, re.findall(r"'(.*?)'", context["expected"])))
        case "model_type":
            fields = ", ".join(f"{name}: …" for name in list(_model_at(model, path).model_fields)[:3])
            cause = f"{quoted(given)} is not a mapping. Write {{{fields}}}."
        case "dict_type":
            cause = f"{quoted(given)} is not a mapping. Write {{name: value}}."
        case "tuple_type":
            cause = f"{quoted(given)} is not a list. Write [one, two]."
        case _:
            cause = f"{quoted(given)} will not do. {problem['msg']}."
    place = ".".join(str(part + 1) if isinstance(part, int) else part for part in path)
    return "\n".join(f"{place}: {line}" for line in cause.split("\n")) if place else cause


def _model_at(model: type[BaseModel], path: list[str | int]) -> type[BaseModel]:
    """The class of the part that a path of field names, keys and indexes leads to."""
    parts = iter(path)
    for part in parts:
        annotation = model.model_fields[str(part)].annotation
        model, depth = next(_models_in(annotation, 0))
        for _ in range(depth):
            next(parts, None)
    return model


def _models_in(annotation: object, depth: int) -> Iterator[tuple[type[BaseModel], int]]:
    """Each class in an annotation, with the number of keys or indexes that lead to it."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation, depth
    container = getattr(annotation, "__origin__", None) in (dict, tuple, Mapping)
    for argument in get_args(annotation):
        yield from _models_in(argument, depth + container)
