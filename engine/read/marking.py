"""Marking the answers that come from a restated copy, and putting real positions in place of the copy's."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeVar, cast

from trisect.engine.read.cursors import Page, page_of
from trisect.engine.read.diff import Comparison
from trisect.engine.read.history import Entry, Logged
from trisect.engine.read.scorecard import Scorecard
from trisect.engine.read.verdicts import Regions, Verdict
from trisect.events.clock import from_micros
from trisect.projections.result import Answer, Result
from trisect.projections.storage.restatement import Restatement

Marked = TypeVar("Marked")

_POSITIONS = ("position", "event_position", "fit_position", "cause", "version", "serial")
"""The fields of results that hold a position."""
_OF_A_WHOLE_STATE = (Regions, Verdict, Scorecard, Comparison)
"""Their `position` says how much of the log they rest on."""


def marked(answer: Marked, restatement: Restatement | None) -> Marked:
    """A result, or rows or a stream of them, as a caller should see it. Without a restatement it is unchanged."""
    if restatement is None:
        return answer
    return cast(Marked, _marked(answer, restatement))


def _marked(value: object, restatement: Restatement) -> object:
    if isinstance(value, Result):
        return replace(value, **_changed_fields(value, restatement))
    if isinstance(value, Iterator):
        return (_marked(row, restatement) for row in value)
    if isinstance(value, Page):
        return page_of((_marked(row, restatement) for row in value), value.cursor, value.more)
    if isinstance(value, tuple) and value and isinstance(value[0], Result):
        return type(value)(_marked(row, restatement) for row in value)
    return value


def _changed_fields(result: Result, restatement: Restatement) -> dict[str, Any]:
    changed: dict[str, Any] = {}
    for name, value in result.fields().items():
        if name in _POSITIONS and value is not None:
            changed[name] = restatement.cite(value)
        elif isinstance(value, Result | tuple):
            changed[name] = _marked(value, restatement)
    if isinstance(result, Answer):
        changed["restated"] = result.restated + restatement.late_events  # A diff counts those of both ends.
    if isinstance(result, _OF_A_WHOLE_STATE):
        changed["position"] = restatement.last.position
    if isinstance(result, Entry | Logged):
        event_position = changed.get("event_position", changed["position"])
        changed["recorded"] = from_micros(restatement.real.recorded(event_position))
    if isinstance(result, Regions):
        changed["head"] = restatement.last.hash.hex()
    return changed
