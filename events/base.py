"""What every event and every part of a model has in common."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Any, Self, TypedDict, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    GetJsonSchemaHandler,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
)

from trisect.events.clock import Moment
from trisect.events.complaints import complaint
from trisect.events.errors import InvalidInput, quoted
from trisect.events.field_docs import field_docs
from trisect.events.values import Id, Name, Text

WHOLE = "whole"
"""The serialisation context that makes a `Patch` spell out its defaults."""
_POSITION_OR_TIME = re.compile(r"[+-]?[\d.]+|\d{4}-\d\d?-\d\d?([T ]\d.*)?")


class Strict(BaseModel):
    """Frozen, with no unknown fields, and complaining in Trisect's own words.

    Making one checks it as a caller's input. What a log holds is read by `trisect.events.codec`, with no such checks.

    A field's type says what is kept. Where a caller may give more, such as 0.4 for a fraction, the class declares an
    `__init__` for type checkers alone. A test holds each of those to the fields.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    if not TYPE_CHECKING:

        def __init__(self, /, **fields):
            try:
                self.__pydantic_validator__.validate_python(fields, self_instance=self)
            except ValidationError as error:
                raise complaint(type(self), error) from None

        # Tells pydantic that nested parts need not pass through here, so their errors keep their path.
        __init__.__pydantic_base_init__ = True

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core_schema)
        docs = field_docs(cls)
        for name, field in handler.resolve_ref_schema(schema).get("properties", {}).items():
            if name in docs:
                field["description"] = docs[name]
        return schema

    @classmethod
    def parse(cls, fields: object) -> Self:
        """Check a mapping of fields, and make an instance of it.

        Parameters
        ----------
        fields : mapping or instance
            An instance of this class is returned as it is.

        Raises
        ------
        InvalidInput
            With a line for each problem.

        Examples
        --------
        >>> import trisect
        >>> trisect.Model.parse({"targets": ["fraud"]}).target(None)
        'fraud'
        """
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise complaint(cls, error) from None

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy, as pydantic's. Unlike there, what is updated is checked: nothing unchecked may reach a log.

        Parameters
        ----------
        update : mapping, optional
            Fields to replace.
        deep : bool
            Copy the mappings inside it too.

        Raises
        ------
        InvalidInput
            If the updated fields cannot be accepted.

        Examples
        --------
        >>> from trisect.events import Opened
        >>> Opened(case="A").model_copy(update={"case": " B "}).case
        'B'
        """
        copy = super().model_copy(deep=deep)
        if not update:
            return copy
        return self.parse(copy.given() | dict(update))

    def given(self) -> dict[str, Any]:
        """The fields that were given, and not left to their defaults.

        Examples
        --------
        >>> from trisect.events import Opened
        >>> Opened(case="A").given()
        {'case': 'A'}
        """
        return {field: value for field, value in self if field in self.model_fields_set}


class Patch(Strict):
    """Changes only the fields that were given, so it is written without the others."""

    @model_serializer(mode="wrap")
    def _only_given(self, handler: SerializerFunctionWrapHandler, info: SerializationInfo) -> dict[str, Any]:
        fields: dict[str, Any] = handler(self)
        if info.context == WHOLE:
            return fields
        kept = self.model_fields_set | {"type"}
        return {field: value for field, value in fields.items() if field in kept}

    def __eq__(self, other: object) -> bool:
        """Equal values are equal, whether they were given or are defaults."""
        return type(other) is type(self) and vars(self) == vars(other)


Renaming = Mapping[str, str]
"""From old names of attributes to new ones."""
_Part = TypeVar("_Part", bound=Strict)
_Item = TypeVar("_Item")


def replaced(part: _Part, **fields: object) -> _Part:
    """A copy with these fields, unchecked. One that stays as it was does not come to count as given."""
    changed = {field: value for field, value in fields.items() if value != getattr(part, field)}
    return BaseModel.model_copy(part, update=changed)


def renamed_keys(by_attribute: Mapping[str, _Item], renaming: Renaming) -> dict[str, _Item]:
    """The same items in the same order, under the new names."""
    return {renaming.get(name, name): item for name, item in by_attribute.items()}


def renamed_names(attributes: tuple[str, ...], renaming: Renaming) -> tuple[str, ...]:
    """The new name of each."""
    return tuple(renaming.get(name, name) for name in attributes)


def _tag(tag: str) -> str:
    if _POSITION_OR_TIME.fullmatch(tag):
        raise InvalidInput(f"{quoted(tag)} would be read as a position or a time. Put a word in it.")
    return tag


class Circumstances(TypedDict, total=False):
    """What a caller may give to any event."""

    at: date | str | None
    by: Id | None
    note: str | None
    tag: str | None
    key: Id | None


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
