"""The stretch of a log between two points, and the lineage of such a stretch or of one step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from trisect.engine.arguments import case_id, check_point, whole_number
from trisect.engine.read.decisions import targets
from trisect.engine.read.occasions import Affected
from trisect.engine.read.points import Point, cut_at, locate
from trisect.events.errors import InvalidInput
from trisect.events.values import Id
from trisect.events.vocabulary import ENGINES_OWN
from trisect.projections.storage.late_events import Cut
from trisect.projections.storage.snapshot import Snapshot

if TYPE_CHECKING:
    from trisect.projections.lineage import Graph


@dataclass(frozen=True)
class Window:
    """The steps after the point `since`, up to the point `until` or else to the end of the view."""

    since: Point
    until: Point | None

    def __post_init__(self) -> None:
        check_point(self.since, "since")
        if self.until is not None:
            check_point(self.until, "until")

    def check_order(self, snapshot: Snapshot) -> None:
        """Raise `InvalidInput` unless a log has both points, the first not after the second."""
        if self.until is None:
            return
        start = cut_at(snapshot, self.since)
        end = cut_at(snapshot, self.until)
        if start.events > end.events:
            raise InvalidInput(
                f"the first point is at position {snapshot.cite(start.last)}, "
                f"after the second at {snapshot.cite(end.last)}. Swap them."
            )


class LineageScope:
    """What a lineage graph covers: the step of one event, or a window, which may be narrowed to one case."""

    def __init__(
        self, *, case: Id | None, event: Point | None, since: Point | None, until: Point | None, limit: int
    ) -> None:
        self._limit = whole_number(limit, "limit", least=0)
        if event is not None:
            check_point(event, "event")
            if case is not None or since is not None or until is not None:
                raise InvalidInput(
                    "an event's lineage covers just its step. Give the event alone, or a case or a window."
                )
        self._event = event
        self.window = Window(1 if since is None else since, until)
        self._case = None if case is None else case_id(case)

    def droppable_step(self, snapshot: Snapshot) -> int | None:
        """Where the event's step begins, if the scope is an event that the log could have done without."""
        if self._event is None:
            return None
        first = snapshot.record(snapshot.record(locate(snapshot, self._event)).step)
        if first.position == 1 or first.type in ENGINES_OWN:
            return None
        return first.position

    def add_reach(self, graph: "Graph", snapshot: Snapshot, step: int, affected: Sequence[Affected]) -> None:
        """Add to the graph of a step the cases that it affected later."""
        from trisect.engine.read.lineage_reach import Reach

        Reach(graph, snapshot, step).add(affected, self._limit)

    def graph(self, snapshot: Snapshot, target: str | None) -> "Graph":
        """The graph for one target, or for all, from the log at the end of the window. networkx loads only now."""
        from trisect.projections import lineage

        covered = targets(snapshot, target)
        if self._event is not None:
            step_start = snapshot.record(locate(snapshot, self._event)).step
            after_step = snapshot.at(snapshot.step_end(step_start))
            return lineage.of_window(after_step, covered, Cut(step_start - 1), self._limit)
        since = cut_at(snapshot, self.window.since)
        if self._case is None:
            return lineage.of_window(snapshot, covered, since, self._limit)
        return lineage.of_case(snapshot, self._case, covered, since, self._limit)
