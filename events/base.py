"""What every event and every part of a model has in common."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
)

from trisect.events.clock import Moment
from trisect.events.complaints import complaint
from trisect.events.errors import InvalidInput, quoted
from trisect.events.values import Name, Text

WHOLE = "whole"
"""The serialisation context that makes a `Patch` spell out its defaults."""
_POSITION_OR_TIME = re.compile(r"[+-]?[\d.]+|\d{4}-\d\d?-\d\d?([T ]\d.*)?")


class Strict(BaseModel):
    """Frozen, with no unknown fields, and complaining in Trisect's own words.

    Making one checks it as a caller's input. What a log holds is read by `trisect.events.codec`, with no such checks.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    if not TYPE_CHECKING:

        def __init__(self, /, **fields):
            try:
                self.__pydantic_validator__.validate_python(fields, self_instance=self)
            except ValidationError as error:
                raise complaint(type(self), error) from None

        # Tells pydantic that nested parts need not pass through here, so their errors keep their path.
        __init__.__pydantic_base_init__ = True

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


def _tag(tag: str) -> str:
    if _POSITION_OR_TIME.fullmatch(tag):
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
