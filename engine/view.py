"""The questions that can be put to a log, at its end or at an earlier point."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from trisect.engine import queries
from trisect.engine.points import Point, resolve
from trisect.engine.results import Membership, Regions, Rule, Verdict
from trisect.engine.store import Store
from trisect.events.cases import Decision, Revised
from trisect.events.errors import located
from trisect.events.model import Model
from trisect.events.values import name
from trisect.projections.snapshot import Snapshot


class View:
    """Read-only. `target` may be left out when the model has only one."""

    def __init__(self, store: Store, position: int | None = None) -> None:
        self._store = store
        self._position = position

    @contextmanager
    def _reading(self) -> Iterator[Snapshot]:
        with self._store.reading() as snapshot:
            yield snapshot if self._position is None else snapshot.at(self._position)

    @property
    def position(self) -> int:
        with self._reading() as snapshot:
            return snapshot.position

    @property
    def model(self) -> Model:
        with self._reading() as snapshot:
            return snapshot.rulebook.model.model_copy(deep=True)

    def decide(self, case: str, target: str | None = None) -> Verdict:
        """One case's decision."""
        with located("case"):
            case = name(case)
        with self._reading() as snapshot:
            return queries.decide(snapshot, case, target)

    def classify(self, values: Mapping[str, object], target: str | None = None) -> Rule:
        """The decision for a case that is not in the log. Attributes left out are missing."""
        checked = Revised.parse({"case": "new", "values": values}).values
        with self._reading() as snapshot:
            return queries.classify(snapshot, checked, target)

    def regions(self, target: str | None = None) -> Regions:
        """How many cases each region and each approximation holds."""
        with self._reading() as snapshot:
            return queries.regions(snapshot, self._store.log, target)

    def cases(
        self, target: str | None = None, *, decision: Decision | None = None, block: int | None = None
    ) -> tuple[Verdict, ...]:
        """A row for each case and target, in the order the cases were opened."""
        with self.each_case(target, decision=decision, block=block) as rows:
            return tuple(rows)

    @contextmanager
    def each_case(
        self, target: str | None = None, *, decision: Decision | None = None, block: int | None = None
    ) -> Iterator[Iterator[Verdict]]:
        """The rows of `cases`, one at a time, for logs too large to list. Do not append inside."""
        with self._reading() as snapshot:
            yield queries.cases(snapshot, target, decision, block)

    def rules(self, target: str | None = None, *, decision: Decision | None = None) -> tuple[Rule, ...]:
        """A rule for each block and target."""
        with self._reading() as snapshot:
            return tuple(queries.rules(snapshot, target, decision))

    def membership(self, since: Point, target: str | None = None) -> Membership:
        """X at the point `since`, X′ and X* now, and who moved by which transfer."""
        with self._reading() as snapshot:
            return queries.membership(snapshot, self._store.log, resolve(snapshot, self._store.log, since), target)

    def as_of(self, point: Point) -> "View":
        """The log as it stood at a position, a tag or a time. A bare date means the end of that day."""
        with self._reading() as snapshot:
            return View(self._store, resolve(snapshot, self._store.log, point))
