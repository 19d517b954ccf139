"""The auditor's questions that can be put to a view."""

from fractions import Fraction
from typing import TYPE_CHECKING

from trisect.engine.arguments import case_id, whole_number
from trisect.engine.read import diff as differences
from trisect.engine.read import explanation
from trisect.engine.read.history import Entry, Logged, events_of, history_of
from trisect.engine.read.points import Point, locate, resolve
from trisect.engine.read.verdicts import Membership
from trisect.engine.vantage import Vantage
from trisect.events.errors import InvalidInput, located
from trisect.events.numbers import exact
from trisect.projections.changes import Feed, feed
from trisect.projections.result import Rows
from trisect.projections.storage.snapshot import Snapshot

if TYPE_CHECKING:
    from trisect.projections.lineage import Graph


class Audit(Vantage):
    """Why decisions are as they are, and how they came to be."""

    def explain(self, case: str, target: str | None = None) -> explanation.Explanation:
        """Why a case has its decision: in `sentences`, then in figures."""
        with self._reading() as snapshot:
            return explanation.explain(snapshot, case_id(case), target)

    def history(self, case: str, target: str | None = None, *, events: bool = False) -> Rows[Entry]:
        """The first decision, then each step that changed it; with `events`, also the case's own that did not."""
        with self._reading() as snapshot:
            return history_of(snapshot, case_id(case), target, events)

    def events(self, case: str) -> Rows[Logged]:
        """The events that name a case, derived ones included."""
        with self._reading() as snapshot:
            return events_of(snapshot, case_id(case))

    def membership(self, since: Point, target: str | None = None) -> Membership:
        """X at the point `since`, X′ and X* now, and who moved by which transfer."""
        with self._reading() as snapshot:
            return differences.membership(snapshot, snapshot.at(resolve(snapshot, since)), target)

    def diff(self, since: Point, until: Point | None = None, target: str | None = None) -> differences.Diff:
        """What changed between two points: the members, the moves, the regions and the cases."""
        with self._reading() as snapshot:
            return differences.diff(*_window(snapshot, since, until), target)

    def flows(self, since: Point = 1, until: Point | None = None, target: str | None = None) -> Rows[differences.Flow]:
        """For each transfer, the regions that its migrations took their cases from and to."""
        with self._reading() as snapshot:
            before, now = _window(snapshot, since, until)
            return differences.flows(now, before.position, target)

    def lineage(
        self,
        case: str | None = None,
        *,
        event: Point | None = None,
        since: Point | None = None,
        until: Point | None = None,
        target: str | None = None,
        limit: int = 10_000,
    ) -> "Graph":
        """A networkx graph of a case, of one event's step, or of the steps after `since`.

        Ancestors answer "why" and descendants "whom". Past `limit`, other cases' decisions are counted in groups.
        """
        from trisect.projections import lineage

        limit = whole_number(limit, "limit", least=0)
        if event is not None and (case, since, until) != (None, None, None):
            raise InvalidInput("an event's lineage covers just its step. Give the event alone, or a case or a window.")
        with self._reading() as snapshot:
            model = snapshot.rulebook.model
            targets = list(model.targets) if target is None else [model.target(target)]
            if event is not None:
                start = snapshot.record(locate(snapshot, event)).step
                return lineage.of_window(snapshot.at(snapshot.step_end(start)), targets, start - 1, limit)
            before, now = _window(snapshot, 1 if since is None else since, until)
            if case is None:
                return lineage.of_window(now, targets, before.position, limit)
            return lineage.of_case(now, case_id(case), targets, before.position, limit)

    def changes(self, after: int = 0, *, limit: int | None = None, wait: float = 0) -> Feed:
        """The decisions that moved after a position. Pass the feed's `position` as `after` to go on.

        At most `limit` steps are read. If nothing has been appended, it waits up to `wait` seconds for that.
        """
        after, most = (
            whole_number(after, "after", least=0),
            None if limit is None else whole_number(limit, "limit", least=1),
        )
        with located("wait"):
            seconds = float(min(exact(wait), Fraction(10**6)))
        if seconds > 0 and self._position is None and self._store.source.head()[0] == after:
            self._store.source.wait(after, seconds)
        with self._reading() as snapshot:
            return feed(snapshot, after, most)


def _window(snapshot: Snapshot, since: Point, until: Point | None) -> tuple[Snapshot, Snapshot]:
    start, end = resolve(snapshot, since), snapshot.position if until is None else resolve(snapshot, until)
    if start > end:
        raise InvalidInput(f"the first point is at position {start}, after the second at {end}. Swap them.")
    return snapshot.at(start), snapshot.at(end)
