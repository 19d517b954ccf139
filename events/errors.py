"""Trisect's errors, and the pieces that their messages are made of.

A message names the place, the cause and the way out.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Literal, Self
from uuid import UUID

ErrorCode = Literal[
    "failed",
    "invalid_input",
    "unknown_attribute",
    "unknown_outcome",
    "unknown_reviewer",
    "unknown_target",
    "unknown_transfer",
    "already_open",
    "same_outcome",
    "in_only",
    "note_needed",
    "date_needed",
    "future_date",
    "late_event",
    "tag_taken",
    "reviewer_exists",
    "invalid_cursor",
    "unknown_case",
    "case_withdrawn",
    "not_yet_open",
    "unknown_handler",
    "position_conflict",
    "version_conflict",
    "key_conflict",
    "model_conflict",
    "log_failed",
    "no_log",
    "log_exists",
    "not_a_log",
    "newer_format",
    "read_only",
    "log_closed",
    "log_busy",
    "log_damaged",
    "server_unavailable",
    "in_doubt",
]
"""What went wrong, for a program to branch on. docs/embedding.md explains each. None may be renamed or reused."""

_UNKNOWN: dict[str, ErrorCode] = {
    "attribute": "unknown_attribute",
    "outcome": "unknown_outcome",
    "reviewer": "unknown_reviewer",
    "target": "unknown_target",
    "transfer": "unknown_transfer",
}

_LONGEST_QUOTE = 80
_ELLIPSIS = "..."
_LONGEST_COMPARED = 200

_CALLERS_MARK = "_raised_by_caller_of_trisect"


class TrisectError(Exception):
    """The base of every error that Trisect raises. Each line of its message is one problem.

    Attributes
    ----------
    code : str
        What went wrong, such as "already_open". Messages may be reworded in a later release, but codes stay.
    case : str or None
        The case that it is about, if there is one.
    index : int or None
        Which of a call's events it is about, counted from 0, if it is about one.

    Examples
    --------
    >>> import trisect
    >>> try:
    ...     trisect.events.Range()
    ... except trisect.TrisectError as error:
    ...     print(error)
    the range has no bound. Give at_least, below or both.
    """

    code: ErrorCode = "failed"

    def __init__(self, message: str, *, code: ErrorCode | None = None, case: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.case = case
        self.index: int | None = None

    def at(self, place: str) -> Self:
        """Put a place in front of each problem.

        Parameters
        ----------
        place : str
            Where the problems are, such as a file and a line.

        Returns
        -------
        TrisectError
            This same error, with its message changed.

        Examples
        --------
        >>> import trisect
        >>> print(trisect.InvalidInput("it is empty.").at("line 3").at("loans.csv"))
        loans.csv: line 3: it is empty.
        """
        problems = str(self).split("\n")
        message = "\n".join(f"{place}: {problem}" for problem in problems)
        self.args = (message,)
        return self


class InvalidInput(TrisectError, ValueError):
    """An event, file or question that cannot be accepted as it stands. It is also a `ValueError`.

    Examples
    --------
    >>> import trisect
    >>> engine = trisect.create(":memory:", {"attributes": ["colour"], "targets": ["fraud"]})
    >>> try:
    ...     engine.append({"type": "opened", "case": "A", "values": {"color": "red"}})
    ... except trisect.InvalidInput as error:
    ...     print(error)
    event 1: unknown attribute "color". Did you mean "colour"?
    """

    code: ErrorCode = "invalid_input"


class NotFound(InvalidInput):
    """The case is not in the log, or is not open at the point that was asked about.

    Examples
    --------
    >>> import trisect
    >>> engine = trisect.create(":memory:", {"attributes": ["colour"], "targets": ["fraud"]})
    >>> try:
    ...     engine.decide("A")
    ... except trisect.NotFound as error:
    ...     print(error)
    unknown case "A". Check the id, or open the case first.
    """

    code: ErrorCode = "unknown_case"


class Conflict(TrisectError):
    """The log or a case is not as expected, or a key was already used for another event. Nothing was recorded.

    Examples
    --------
    >>> import trisect
    >>> engine = trisect.create(":memory:", {"attributes": ["colour"], "targets": ["fraud"]})
    >>> seen = engine.position
    >>> receipt = engine.append({"type": "opened", "case": "A"})
    >>> try:
    ...     engine.append({"type": "opened", "case": "B"}, expected_position=seen)
    ... except trisect.Conflict:
    ...     print("Something else was recorded first.")
    Something else was recorded first.
    """

    code: ErrorCode = "position_conflict"


class LogError(TrisectError):
    """The log cannot be created, opened, read or written.

    Examples
    --------
    >>> import trisect
    >>> try:
    ...     trisect.connect("nowhere/loans.db")
    ... except trisect.LogError as error:
    ...     print(error)
    nowhere/loans.db: there is no such log. Create one with trisect import.
    """

    code: ErrorCode = "log_failed"


def about_event(error: TrisectError, place: str | int, event: object) -> TrisectError:
    """The error, saying which event it is about: by its place in a file, or by its number from 1 in a call."""
    case = event.get("case") if isinstance(event, dict) else getattr(event, "case", None)
    if error.case is None and isinstance(case, str | int | UUID):
        error.case = str(case).strip()
    if isinstance(place, str):
        return error.at(place)
    error.index = place - 1
    return error.at(f"event {place}")


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put the place in front of any `InvalidInput` or `Conflict` that is raised inside."""
    try:
        yield
    except (InvalidInput, Conflict) as error:
        raise error.at(place) from None


@contextmanager
def callers_code() -> Iterator[None]:
    """Mark any exception raised inside as the caller's own. It also works as a decorator.

    While a log is in use, a database's error is taken for the log's own, and most others for signs of damaged
    projections. Run a caller's callback, generator or executor in here, and its errors reach the caller unchanged.
    """
    try:
        yield
    except Exception as error:
        mark_as_callers(error)
        raise


def mark_as_callers(error: Exception) -> None:
    """What `callers_code` does, for a loop that cannot afford a `with`."""
    vars(error)[_CALLERS_MARK] = True


def raised_by_caller(error: BaseException) -> bool:
    """Whether the exception came out of `callers_code`."""
    return _CALLERS_MARK in vars(error)


def quoted(value: object) -> str:
    """A user's value in quotes, on one short line. A list or a mapping is only named as such."""
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list | tuple):
        return "a list"
    text = str(value)
    if len(text) > _LONGEST_QUOTE:
        text = text[: _LONGEST_QUOTE - len(_ELLIPSIS)] + _ELLIPSIS
    in_quotes = json.dumps(text, ensure_ascii=False)
    return in_quotes.encode(errors="backslashreplace").decode()  # A lone surrogate could not be printed.


def listed(values: Iterable[object], most: int = 12) -> str:
    """The first few values, quoted, and how many more there are."""
    all_values = list(values)
    shown = ", ".join(map(quoted, all_values[:most]))
    left_out = len(all_values) - most
    if left_out > 0:
        return f"{shown} and {left_out:,} more"
    return shown


def counted(count: int, noun: str) -> str:
    """A count with its noun, whose plural must end in a plain s: "1 case" or "1,000 cases"."""
    if count == 1:
        return f"{count:,} {noun}"
    return f"{count:,} {noun}s"


def suggestion(name: object, known: Iterable[str]) -> str:
    """A question that offers the nearest known name, or empty text if none is near. Letter case is ignored."""
    spellings = {spelling.casefold(): spelling for spelling in known}
    sought = str(name)[:_LONGEST_COMPARED].casefold()
    matches = get_close_matches(sought, spellings, n=1)
    if not matches:
        return ""
    nearest = spellings[matches[0]]
    return f"Did you mean {quoted(nearest)}?"


def unknown(kind: str, name: object, known: Iterable[str]) -> InvalidInput:
    """The error for a name that is not among those known. `kind` says what it should name, such as "attribute"."""
    names = list(known)
    if not names:
        remedy = "There are none yet."
    elif nearest := suggestion(name, names):
        remedy = nearest
    else:
        remedy = f"Choose from {listed(names)}."
    return InvalidInput(f"unknown {kind} {quoted(name)}. {remedy}", code=_UNKNOWN.get(kind))
