"""What can go wrong, and the words to say it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Self


class TrisectError(Exception):
    """The base of every error that Trisect raises. Each line of its message is one problem."""

    def at(self, place: str) -> Self:
        """Put the place in front of each problem."""
        self.args = ("\n".join(f"{place}: {line}" for line in str(self).split("\n")),)
        return self


class InvalidInput(TrisectError, ValueError):
    """An event, file or question that cannot be accepted as it stands."""


class NotFound(InvalidInput):
    """The case is not in the log, or not open at that point."""


class Conflict(TrisectError):
    """The log is not at the expected position, or a key was used for another event."""


class LogError(TrisectError):
    """The log cannot be created, opened, read or written."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Name the place in any complaint about input raised inside."""
    try:
        yield
    except (InvalidInput, Conflict) as error:
        raise error.at(place) from None


def quoted(value: object) -> str:
    """A user's value on one short line."""
    if isinstance(value, list | tuple | dict):
        return "a mapping" if isinstance(value, dict) else "a list"
    text = str(value)
    shown = json.dumps(text if len(text) <= 80 else text[:77] + "...", ensure_ascii=False)
    return shown.encode(errors="backslashreplace").decode()


def listed(values: Iterable[object], most: int = 12) -> str:
    """The first few values, quoted."""
    every = list(values)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(map(quoted, every[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: object, known: Iterable[str]) -> str:
    """A question that offers the nearest known name, or nothing if none is near."""
    spellings = {each.casefold(): each for each in known}
    near = get_close_matches(str(name)[:200].casefold(), spellings, n=1)
    return f"Did you mean {quoted(spellings[near[0]])}?" if near else ""


def unknown(kind: str, name: object, known: Iterable[str]) -> InvalidInput:
    """The error for a name that is not among those known."""
    names = list(known)
    choices = f"Choose from {listed(names)}." if names else "There are none yet."
    return InvalidInput(f"unknown {kind} {quoted(name)}. {suggestion(name, names) or choices}")
