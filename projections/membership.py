"""Migration: which moves are allowed, and X, X′ and X* between two points."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from trisect.events.cases import OUTSIDE, MigratedIn, Migration
from trisect.events.errors import InvalidInput, quoted
from trisect.events.model import Model
from trisect.projections.storage.snapshot import Stay


def destination(model: Model, event: Migration, outcome: str) -> str:
    """Where a migration takes a case that has this outcome now. Refused if it may not."""
    declared = model.transfers.get(event.via) if event.via else None
    if type(event) is MigratedIn:
        new = model.target(event.target or (declared.into if declared else None))
        misused = declared is not None and declared.into != new
    else:
        new = OUTSIDE
        misused = declared is not None and (
            bool(declared.into) or (outcome in model.targets and declared.out_of != outcome)
        )
    if declared and misused:
        way = f"into {quoted(declared.into)}" if declared.into else f"out of {quoted(declared.out_of)}"
        raise InvalidInput(f"transfer {quoted(event.via)} leads only {way}. Use another name for this move.")
    if new == outcome:
        where = OUTSIDE if new == OUTSIDE else f"in {quoted(new)}"
        raise InvalidInput(f"case {quoted(event.case)} is already {where}. To change its values, use revised.")
    if not may_leave(model, outcome):
        raise InvalidInput(
            f"case {quoted(event.case)} is in {quoted(outcome)}, which is in-only: no member leaves it. "
            "If it is there by mistake, withdraw it and open it again."
        )
    return new


def may_leave(model: Model, outcome: str) -> bool:
    return outcome not in model.targets or model.targets[outcome].direction != "in-only"


class Passage(NamedTuple):
    """One case's dealings with a target between two points."""

    case: str
    before: bool
    """It is in X."""
    crossings: list[tuple[int, bool]]
    """Each position at which it moved, and whether inwards."""

    @property
    def kept(self) -> bool:
        """It is in X′: in X, and never moved out."""
        return self.before and not self.crossings

    @property
    def after(self) -> bool:
        """It is in X*."""
        return self.crossings[-1][1] if self.crossings else self.before


def passages(journeys: Iterable[Stay], target: str, since: int) -> Iterator[Passage]:
    """Every case that was a member at the position `since` or became one later."""
    for case, stays in groupby(journeys, key=lambda stay: stay.case):
        before = member = False
        crossings = []
        for stay in stays:
            was, member = member, stay.block is not None and stay.outcome == target
            if stay.position <= since:
                before = member
            elif member != was:
                crossings.append((stay.position, member))
        if before or crossings:
            yield Passage(case, before, crossings)
