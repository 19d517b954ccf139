"""Checks on what callers pass to the library.

Each check takes what was `given` and, where it serves several parameters, the name of the parameter as `what`. It
returns the value in the form that the rest of the code expects, or raises `InvalidInput`. None of them reads the log.
"""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future
from contextlib import suppress
from datetime import date
from decimal import Decimal
from fractions import Fraction
from math import inf
from numbers import Integral, Real
from typing import IO, Any, TypeVar, cast

from trisect.events.base import Event
from trisect.events.errors import InvalidInput, about_event, callers_code, located, mark_as_callers, quoted
from trisect.events.numbers import exact
from trisect.events.tokens import is_token
from trisect.events.values import Raw, name, quantity, text
from trisect.events.vocabulary import parse_event
from trisect.projections.model.rulebook import Rulebook

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_LONGEST_WAIT = Fraction(10**6)


def refusal(given: object, what: str, remedy: str) -> InvalidInput:
    """The error for a parameter whose value is of the wrong kind."""
    return InvalidInput(f"{what}: {quoted(given)} will not do. {remedy}")


def case_id(given: object) -> str:
    """The id of a case, as the log spells it."""
    with located("case"):
        return name(given)


def names(given: Any, what: str) -> list[str]:
    """Several names, each as the log spells it."""
    items = list(callers_items(given, what, "Give a list of names."))
    with located(what):
        return list(map(name, items))


def optional_name(given: object, what: str) -> str | None:
    """A name as the log spells it, or None."""
    if given is None:
        return None
    with located(what):
        return name(given)


def optional_text(given: object, what: str) -> str | None:
    """Text, or None. A number becomes its digits."""
    if given is None:
        return None
    with located(what):
        return text(given)


def whole_number(given: object, what: str, least: int) -> int:
    """An int of at least `least`."""
    if not isinstance(given, Integral) or isinstance(given, bool) or not least <= int(given) < 2**62:
        raise refusal(given, what, f"Give a whole number from {least} up.")
    return int(given)


def case_versions(given: object) -> dict[str, int]:
    """The parameter `expected`: a version for each id. None expects nothing."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise refusal(given, "expected", "Give a mapping from each case's id to its version.")
    with callers_code():
        pairs = list(given.items())
    with located("expected"):
        return {case_id(case): whole_number(version, "version", least=0) for case, version in pairs}


def seconds_to_wait(given: object) -> float:
    """The parameter `wait`, cut to what a timeout can hold. A negative wait is no wait."""
    with located("wait"):
        seconds = exact(given)
    if seconds < 0:
        return 0
    return float(min(seconds, _LONGEST_WAIT))


def is_boolean(given: object) -> bool:
    """Whether it is True or False, or equal to one, as 0, 1 and numpy's booleans are."""
    with suppress(TypeError):  # A set refuses an array, where a comparison would go element by element.
        return given in {True, False}
    return False


def flag(given: object, what: str) -> bool:
    """True or False. None counts as False."""
    if given is not None and not is_boolean(given):
        raise refusal(given, what, "Give True or False.")
    return bool(given)


def _could_be_point(given: object) -> bool:
    return isinstance(given, str | date | Real | Decimal) and not isinstance(given, bool)


def check_point(given: object, what: str) -> None:
    """Refuse what cannot be a point in any log."""
    if not _could_be_point(given):
        raise refusal(given, what, "Give a position, a tag or a time.")


def check_time(given: object, what: str) -> None:
    """Refuse what is neither a date nor text that might spell one."""
    if not isinstance(given, str | date):
        raise refusal(given, what, "Give a date, a datetime, or text such as 2024-06-01.")


def check_path(given: object, what: str) -> None:
    """Refuse what cannot name a file. The error does not repeat the value, which may be a URL with a password."""
    if not isinstance(given, str | os.PathLike) or not isinstance(os.fspath(given), str):
        raise InvalidInput(f"{what}: a value of type {type(given).__name__} will not do. Give text or a Path.")
    with suppress(UnicodeEncodeError):
        if b"\0" not in os.fsencode(given):
            return
    raise InvalidInput(f"{what}: it has a character that no file's name can have. Choose another name.")


def text_stream(given: object, what: str) -> IO[str]:
    """Something that lines of text can be written to, given where a path would also do."""
    if not hasattr(given, "writelines") or isinstance(given, io.RawIOBase | io.BufferedIOBase):
        raise refusal(given, what, "Give a path, or a stream that is open for writing text.")
    return cast(IO[str], given)


def callers_items(given: Iterable[_Item], what: str, remedy: str) -> Iterator[_Item]:
    """The items of a collection or a generator, read only as they are needed, with its errors marked."""
    if isinstance(given, str | bytes):
        raise refusal(given, what, remedy)
    try:
        items = iter(given)
    except TypeError:
        raise refusal(given, what, remedy) from None
    return _marking_errors(items)


def _marking_errors(items: Iterator[_Item]) -> Iterator[_Item]:
    with callers_code():
        yield from items


def callers_points(given: Any, what: str) -> Iterator[Any]:
    """One point or several, read only as they are needed. Each is checked when it is looked up."""
    if _could_be_point(given):
        return iter([given])
    return callers_items(given, what, "Give a position, a tag or a time, or a list of them.")


def callers_events(given: Iterable[object]) -> Iterator[tuple[int, Event]]:
    """Each event with its number from 1, parsed only as it is needed. Errors of the caller's mappings are marked."""
    for number, fields in enumerate(given, 1):
        try:  # This runs for each event, where `located` and `callers_code` would cost microseconds.
            event = parse_event(fields)
        except InvalidInput as error:
            raise about_event(error, number, fields) from None
        except Exception as error:
            mark_as_callers(error)
            raise
        yield number, event


def callers_executor(given: object) -> Executor | None:
    """The parameter `executor`, if there is one, with the errors of its `submit` and its futures marked."""
    if given is None:
        return None
    if not isinstance(given, Executor):
        raise refusal(given, "executor", "Give a concurrent.futures.Executor, or leave it out.")
    return _CallersExecutor(given)


class _CallersExecutor(Executor):
    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def submit(self, work: Callable[..., _Result], /, *args: Any, **kwargs: Any) -> Future[_Result]:
        with callers_code():
            future = self._executor.submit(work, *args, **kwargs)
            # Waiting and cancelling need the executor's own future. A done callback would mark the error too late.
            future.result = callers_code()(future.result)  # type: ignore[method-assign]
        return future


def check_score(value: Raw) -> None:
    """Refuse a value that is to be a case's probability, unless it is one or is missing."""
    if not _is_within(value, 1):
        raise InvalidInput(
            f"{value} is not a probability. Give a number from 0 to 1, such as 0.35 for 35%, or leave it missing."
        )


def check_amount(value: Raw) -> None:
    """Refuse a value that losses go by, unless it is 0 or more, or is missing."""
    if not _is_within(value, inf):
        raise InvalidInput(f"{value} is negative, and losses go by it. Give 0 or more, or leave it missing.")


def _is_within(value: Raw, most: float) -> bool:
    if isinstance(value, int | float):
        return 0 <= value <= most
    if is_token(value):
        return True
    number = quantity(value)
    return number is None or 0 <= number <= most


def check_values(values: Mapping[str, Raw], rulebook: Rulebook) -> None:
    """Refuse a case's values if an attribute is not declared, or is not the kind of number that is needed."""
    model = rulebook.model
    if not model.attributes.keys() >= values.keys():
        for attribute in values:
            model.attribute(attribute)
    partition = rulebook.partition
    for attribute in partition.numbers:
        check = check_score if attribute == partition.score else check_amount
        try:
            check(values.get(attribute))
        except InvalidInput as error:
            raise error.at(f"attribute {quoted(attribute)}") from None
    numeric = rulebook.triggers.numeric
    if not numeric:
        return
    for attribute, value in values.items():
        if type(value) is str and attribute in numeric and not is_token(value):
            with located(f"attribute {quoted(attribute)}"):
                quantity(value)
