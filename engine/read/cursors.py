"""Pages, and the cursors that say where the next one begins.

A cursor is text that needs no escaping in a URL. It holds numbers and never an id, so none outlives an erasure in one.
"""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from trisect.events.errors import InvalidInput, quoted
from trisect.projections.result import Row, Rows
from trisect.projections.storage.snapshot import Snapshot

_CURSOR = re.compile(r"(?P<body>(?P<kind>-?[a-z]+)\.(?P<position>[0-9]{1,18})(?P<place>(\.-?[0-9a-f]+)*))_(?P<seal>.*)")
_SEAL_DIGITS = 8


class Page(Rows[Row]):
    """The `Rows` that `View.cases` and `View.case_changes` give, with the place at which to go on.

    Attributes
    ----------
    cursor : str
        Pass it as `after` for the rows that follow. It can be stored, or put in a URL, and serves in any process.
    more : bool
        Whether `limit` left rows out.

    Examples
    --------
    >>> import trisect
    >>> engine = trisect.create(":memory:", {"targets": ["ripe"]})
    >>> _ = engine.append({"type": "opened", "case": "A"}, {"type": "opened", "case": "B"})
    >>> first = engine.cases(limit=1)
    >>> second = engine.cases(limit=1, after=first.cursor)
    >>> (first[0].case, first.more), (second[0].case, second.more)
    (('A', True), ('B', False))
    """

    cursor: str
    more: bool


def page_of(rows: Iterable[Row], cursor: str, more: bool) -> Page[Row]:
    """A page of these rows."""
    page = Page(rows)
    page.cursor = cursor
    page.more = more
    return page


class Cursor(NamedTuple):
    """A place in one kind of list, at one position of a log."""

    kind: str
    position: int
    place: tuple[int, ...]


def spell_cursor(snapshot: Snapshot, cursor: Cursor) -> str:
    """The cursor as callers have it."""
    place = "".join(f".{number:x}" for number in cursor.place)
    body = f"{cursor.kind}.{cursor.position}{place}"
    return f"{body}_{_seal(snapshot.at(cursor.position), body)}"


def read_cursor(snapshot: Snapshot, text: object, kind: str) -> Cursor:
    """Raises InvalidInput unless this log gave the text, for this kind of list, at a position up to the snapshot."""
    match = _CURSOR.fullmatch(text) if isinstance(text, str) else None
    if match is None:
        raise InvalidInput(
            f"after: {quoted(text)} is not a cursor. Give the cursor of the last page.", code="invalid_cursor"
        )
    if match["kind"] != kind:
        raise InvalidInput(
            "after: this cursor is of another list or order. Ask as before, or leave it out.", code="invalid_cursor"
        )
    position = int(match["position"])
    if not 1 <= position <= snapshot.position or match["seal"] != _seal(snapshot.at(position), match["body"]):
        raise InvalidInput(
            "after: this cursor is damaged, or comes from another log or a later state of this one. "
            "Discard what you kept from it, and start again without it.",
            code="invalid_cursor",
        )
    place = tuple(int(digits, 16) for digits in match["place"].split(".")[1:])
    return Cursor(kind, position, place)


def _seal(snapshot: Snapshot, body: str) -> str:
    """Ties a cursor to one history, so that a log which was replaced, or put back to a backup, is noticed."""
    return hashlib.sha256(snapshot.last_real_record.hash + body.encode()).hexdigest()[:_SEAL_DIGITS]
