"""The rules at each position. Each rulebook is made from the one before, and shares with it what has not changed."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import attrgetter, itemgetter
from sqlite3 import Cursor
from threading import Lock
from typing import Any, NamedTuple

from trisect.events.codec import decode_as
from trisect.events.model import Model
from trisect.projections.model.rulebook import MODEL_ENTRY, Edit, Rulebook
from trisect.projections.storage.tables import SETTINGS

_IN_FORCE = """
SELECT max(position), entry, kind, body FROM settings WHERE position <= ?
GROUP BY entry HAVING kind IS NOT NULL ORDER BY entry
"""
_EDITS = "SELECT position, entry, kind, body FROM settings WHERE position > ? AND position <= ? ORDER BY 1, 2"
_position = attrgetter("position")

Execute = Callable[[str, Any], Cursor]


class Rules(NamedTuple):
    """The rules from a position on."""

    position: int
    rulebook: Rulebook
    model_since: int
    """Where the model last changed."""


class RuleHistory:
    """Reads the rules in force where it is first asked, and follows their changes only when asked about others.

    Threads may share it. Each brings its own connection.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._known: list[Rules] = []

    def at(self, position: int, execute: Execute) -> Rules:
        """The rules from a position at which they changed."""
        with self._lock:
            if not self._known:
                self._known = [_in_force(position, execute)]
            elif position < self._known[0].position:
                last = self._known[-1].position
                self._known = [_in_force(MODEL_ENTRY, execute)]
                self._follow(last, execute)
            elif position > self._known[-1].position:
                self._follow(position, execute)
            return self._known[bisect_right(self._known, position, key=_position) - 1]

    def _follow(self, until: int, execute: Execute) -> None:
        # If this is interrupted, half an edit may have been made. So nothing counts as known until it is done.
        known, self._known = self._known, []
        rows = execute(_EDITS, (known[-1].position, until))
        for position, rows_of_event in groupby(rows, key=itemgetter(0)):
            edits = _edits(rows_of_event)
            first_entry, _ = edits[0]
            model_since = position if first_entry == MODEL_ENTRY else known[-1].model_since
            known.append(Rules(position, known[-1].rulebook.edited(edits), model_since))
        self._known = known


def _in_force(position: int, execute: Execute) -> Rules:
    rows = execute(_IN_FORCE, (position,)).fetchall()
    model_since, *_ = rows[0]
    (_, model), *entries = _edits(rows)
    assert isinstance(model, Model)
    return Rules(position, Rulebook(model, entries), model_since)


def _edits(rows: Iterable[Any]) -> list[Edit]:
    return [(entry, None if kind is None else decode_as(SETTINGS[kind], body)) for _, entry, kind, body in rows]
