"""The rules at each position. Only a change of the model or the panel makes a rulebook anew."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import attrgetter, itemgetter
from sqlite3 import Cursor
from threading import Lock
from typing import Any, NamedTuple

from trisect.events.codec import assessment_in, decode_as
from trisect.events.model import Model
from trisect.events.panel import ReviewerJoined
from trisect.projections.model.assessments import Assessment, Ledger
from trisect.projections.model.rulebook import MODEL_ENTRY, Rulebook

_IN_FORCE = """
SELECT max(position), entry, kind, body FROM settings WHERE position <= ?
GROUP BY entry HAVING kind IS NOT NULL ORDER BY entry
"""
_EDITS = "SELECT position, entry, kind, body FROM settings WHERE position > ? AND position <= ? ORDER BY 1, 2"
_position = attrgetter("position")

Execute = Callable[[str, Any], Cursor]
_Row = tuple[int, int, str | None, str]
"""A position, and an entry with its kind and body from then on. It has no kind if it ends there."""


class Rules(NamedTuple):
    """The rules from a position on."""

    position: int
    rulebook: Rulebook
    model_since: int
    """Where the model last changed."""

    def assessed_until(self, position: int) -> "Rules":
        """Those at a later position, up to which only assessments have changed."""
        if position == self.position:
            return self
        in_force = self.rulebook.assessments.ledger.at(position)
        return Rules(position, self.rulebook.with_assessments(in_force), self.model_since)


class RuleHistory:
    """Reads the rules in force where it is first asked, and follows their changes only when asked about others.

    Threads may share it. Each brings its own connection.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._known: list[Rules] = []
        """Between two of these, only assessments changed."""

    def at(self, position: int, execute: Execute) -> Rules:
        """The rules from a position at which they changed."""
        with self._lock:
            self._cover(position, execute)
            return self._last_known(position).assessed_until(position)

    def ledger(self, since: int, until: int, execute: Execute) -> Ledger:
        """One with every assessment that was in force between two such positions, under the same model."""
        with self._lock:
            self._cover(since, execute)
            self._cover(until, execute)
            return self._last_known(until).rulebook.assessments.ledger

    def _last_known(self, position: int) -> Rules:
        return self._known[bisect_right(self._known, position, key=_position) - 1]

    def _cover(self, position: int, execute: Execute) -> None:
        if not self._known:
            self._known = [_in_force(position, execute)]
        elif position < self._known[0].position:
            last = self._known[-1].position
            self._known = [_in_force(MODEL_ENTRY, execute)]
            self._follow(last, execute)
        elif position > self._known[-1].position:
            self._follow(position, execute)

    def _follow(self, until: int, execute: Execute) -> None:
        # If this is interrupted, half an edit may have been made. So nothing counts as known until it is done.
        known, self._known = self._known, []
        rules = known[-1]
        seats = rules.rulebook.seats
        assessing: list[_Row] = []
        for position, rows_of_event in groupby(execute(_EDITS, (rules.position, until)), key=itemgetter(0)):
            rows = list(rows_of_event)
            _, entry, kind, _ = rows[0]
            if kind in ("model", "reviewer") or entry in seats:
                _assess(rules.rulebook.assessments.ledger, assessing)
                assessing = []
                rules = _edited(rules, position, rows)
                seats = rules.rulebook.seats
                known.append(rules)
            else:
                assessing += rows
        if assessing:
            _assess(rules.rulebook.assessments.ledger, assessing)
            known.append(rules.assessed_until(until))
        self._known = known


def _in_force(position: int, execute: Execute) -> Rules:
    rows = execute(_IN_FORCE, (position,)).fetchall()
    model_since, _, _, model = rows[0]
    rulebook = Rulebook(decode_as(Model, model), _seats({}, rows), _assessments(rows))
    return Rules(position, rulebook, model_since)


def _edited(rules: Rules, position: int, rows: list[_Row]) -> Rules:
    """The rules after the rows of an event that changed the model or the panel."""
    seats = _seats(rules.rulebook.seats, rows)
    in_force = rules.rulebook.assessments.ledger.at(position)
    _, first_entry, _, body = rows[0]
    if first_entry != MODEL_ENTRY:
        rulebook = Rulebook(rules.rulebook.model, seats)
        rulebook.assessments = in_force
        return Rules(position, rulebook, rules.model_since)
    edited = {entry for _, entry, _, _ in rows}
    assessments = [assessment for assessment in in_force if assessment.entry not in edited]
    assessments += _assessments(rows)
    return Rules(position, Rulebook(decode_as(Model, body), seats, sorted(assessments)), position)


def _seats(earlier: dict[int, ReviewerJoined], rows: Iterable[_Row]) -> dict[int, ReviewerJoined]:
    seats = dict(earlier)
    for _, entry, kind, body in rows:
        if kind == "reviewer":
            seats[entry] = decode_as(ReviewerJoined, body)
        elif kind is None:
            seats.pop(entry, None)
    return seats


def _assessments(rows: Iterable[_Row]) -> list[Assessment]:
    return [Assessment(entry, *assessment_in(body)) for _, entry, kind, body in rows if kind == "assessment"]


def _assess(ledger: Ledger, rows: list[_Row]) -> None:
    ledger.add(_assessments(rows))
    for position, entry, kind, _ in rows:
        if kind is None:
            ledger.end(entry, position)
