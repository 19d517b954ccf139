"""A step of the log as a page tells it: what happened, when, and whose doing it was."""

from dataclasses import dataclass
from datetime import datetime

from trisect.events.base import replaced
from trisect.events.cases import BY_IMPORT, CaseEvent, Migration, Opened, Revised
from trisect.events.clock import from_micros
from trisect.events.log.protocol import Record
from trisect.events.model import Model
from trisect.events.tokens import is_token
from trisect.events.vocabulary import AnyEvent
from trisect.projections.changes import Reason
from trisect.projections.model.estimators import goes_by_points
from trisect.projections.narration import sentence
from trisect.projections.storage.report_queries import came_with_an_import
from trisect.projections.storage.snapshot import Snapshot

_ENGINE = "the engine"


@dataclass(frozen=True)
class Happening:
    """One event, with what the engine derived from it."""

    position: int
    """As users know it."""
    at: datetime
    is_dated: bool
    """If not, `at` is when it was recorded."""
    by: str
    what: str
    derived: list[str]
    note: str | None


def happening(snapshot: Snapshot, position: int, reason: Reason | None = None) -> Happening:
    """The step that holds a position. If a fit is the `reason` to tell of it, the event before it is not told."""
    at_its_end = snapshot.at(snapshot.step_end(position))
    records = at_its_end.step()
    model = snapshot.rulebook.model
    rules_then = at_its_end.rulebook.model
    # Another case's outcome moves points only through a fit.
    is_by_fit = reason == "fit" or (reason == "peer" and goes_by_points(rules_then))
    if is_by_fit and records[-1].type == "fitted":
        records = records[-1:]
    first = records[0]
    event = first.event()
    what, *derived = [sentence(_without_protected(record.event(), model), rules_then.labels) for record in records]
    if not isinstance(event, CaseEvent):  # Otherwise it may begin with an id.
        what = what[0].upper() + what[1:]
    return Happening(
        position=snapshot.cite(first.position),
        at=from_micros(snapshot.date(first.position)),
        is_dated=first.at is not None,
        by=_author(snapshot, first, event),
        what=what,
        derived=derived,
        note=event.note,
    )


def _author(snapshot: Snapshot, record: Record, event: AnyEvent) -> str:
    if record.cause is not None or record.type == "matured":
        return _ENGINE
    if event.by == BY_IMPORT:
        return "an import"
    if is_token(event.by):
        return "someone whose name was erased"
    if event.by:
        return event.by
    if record.type == "fitted":
        return _ENGINE
    if came_with_an_import(snapshot, record.position):
        return "whoever ran an import (unnamed)"
    return "someone unnamed"


def _without_protected(event: AnyEvent, model: Model) -> AnyEvent:
    """Among the causes of a decision, a protected value would read as one of them."""
    if not isinstance(event, Opened | Revised | Migration):
        return event
    protected = {name for name, attribute in model.attributes.items() if attribute.protected}
    values = {name: value for name, value in event.values.items() if name not in protected}
    if event.values and not values:
        values = {"protected values": "only"}
    return replaced(event, values=values)
