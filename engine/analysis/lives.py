"""Each case's life in the order of its dates, whatever order the log got the facts in.

Nothing that the engine added is relied on, for that depends on the order of arrival: a case that was imported late
matured before its own outcome was recorded. When a case matures follows from the horizon and the dates alone.
"""

from collections.abc import Iterator, Mapping
from copy import copy
from itertools import groupby
from operator import attrgetter, getitem
from typing import NamedTuple

from pydantic_core import from_json

from trisect.engine.analysis.sample import Numbering
from trisect.engine.learning.stories import Story, begun
from trisect.events.cases import OUTSIDE, PENDING
from trisect.events.clock import MICROSECOND
from trisect.events.codec import values_in
from trisect.events.model import Model
from trisect.events.values import Raw
from trisect.projections.model.partition import Codes, Key
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.storage.clock_resets import clock_at
from trisect.projections.storage.evidence_rows import CaseFact, case_facts
from trisect.projections.storage.snapshot import Snapshot

_MIGRATIONS = ("migrated_in", "migrated_out")
_date = attrgetter("at")


class Codebook:
    """Numbers each combination of codes that a case has had, as a *row*. Protected attributes are left out.

    A row has a code for each of the `attributes`, and then for each number that the rules read.
    """

    def __init__(self, rulebook: Rulebook) -> None:
        model = rulebook.model
        self.attributes = [name for name, attribute in model.attributes.items() if not attribute.protected]
        self._codes = [Codes(name, model.attributes[name]) for name in self.attributes]
        self._codes += rulebook.partition.number_codings()
        self._names = [codes.name for codes in self._codes]
        self._numbering = Numbering()
        self.rows: list[Key] = []

    def row_of(self, values: Mapping[str, Raw]) -> int:
        """The number of the codes of these values."""
        codes = tuple(map(getitem, self._codes, map(values.get, self._names)))
        row = self._numbering[codes]
        if row == len(self.rows):
            self.rows.append(codes)
        return row


class Stage(NamedTuple):
    """How a case counts as evidence from a date on."""

    at: int
    row: int
    outcome: str | None
    """What it is evidence of. None once it has been withdrawn."""
    stated: int
    """When its outcome was last stated, or 0."""
    story: Story
    """As far as that date."""


class Life(NamedTuple):
    """A case, from an opening to its withdrawal or the present."""

    case: str
    story: Story
    stages: list[Stage]
    """There are none while it is pending, or younger than the horizon."""
    is_open: bool
    is_late: bool
    """Whether the log already held later dates when it was told of the opening."""

    @property
    def outcome(self) -> str | None:
        """What it is evidence of now."""
        if not self.stages:
            return None
        return self.stages[-1].outcome


def lives(snapshot: Snapshot, codebook: Codebook) -> Iterator[Life]:
    """Every case's life. An id that was withdrawn and opened again has several."""
    model = snapshot.rulebook.model
    clock = clock_at(snapshot) or 0
    for _, facts in groupby(case_facts(snapshot), key=attrgetter("case")):
        of_one_life: list[CaseFact] = []
        earlier_actions: list[CaseFact] = []  # Those on a telling that the opening replaces.
        for fact in facts:
            if of_one_life:
                of_one_life.append(fact)
            elif fact.kind == "opened":
                of_one_life = [fact, *earlier_actions]
                earlier_actions = []
            elif fact.kind == "acted":
                earlier_actions.append(fact)
            if of_one_life and not fact.is_open:
                yield _Retelling(of_one_life, model, codebook, clock).life()
                of_one_life = []
        if of_one_life:
            yield _Retelling(of_one_life, model, codebook, clock).life()


class _Retelling:
    """Goes through the facts of one life by date. Those of one date keep the order of the log."""

    def __init__(self, facts: list[CaseFact], model: Model, codebook: Codebook, clock: int) -> None:
        self._model = model
        self._codebook = codebook
        self._opening = opening = facts[0]
        self._last = facts[-1]
        self._was_unobserved = any(fact.kind == "matured" and fact.outcome == PENDING for fact in facts)
        self._facts = [fact for fact in facts[1:] if fact.kind != "matured"]
        self._is_mature = model.horizon is None
        if model.horizon and (due := opening.at + model.horizon // MICROSECOND) < clock:
            self._facts.append(self._last._replace(kind="matured", at=due, is_open=True))

        at_opening = values_in(opening.body)
        self._values = dict(at_opening)
        self._outcome = opening.outcome
        self._stated = 0 if opening.outcome == PENDING else opening.at
        self._intervened = False
        age = model.decide_at // MICROSECOND
        self._story = begun(opening.position, opening.outcome, opening.at, at_opening, age)
        self._stages: list[Stage] = []

    def life(self) -> Life:
        opened = self._opening.at
        self._note_stage(opened)
        for fact in sorted(self._facts, key=_date):
            at = max(fact.at, opened)  # Nothing is known of a case before it opens.
            if not fact.is_open:
                self._add(Stage(at, self._codebook.row_of(self._values), None, self._stated, self._story))
                break
            self._follow(fact, at)
            self._note_stage(at)
        return Life(self._opening.case, self._story, self._stages, self._last.is_open, self._opening.is_late)

    def _follow(self, fact: CaseFact, at: int) -> None:
        if fact.kind == "revised":
            self._values.update(values_in(fact.body))
        elif fact.kind in _MIGRATIONS:
            self._values.update(values_in(fact.body))
            self._outcome = fact.outcome
            self._stated = at
        elif fact.kind == "acted":
            self._intervened = self._is_intervention(fact)
        elif fact.kind == "matured":
            self._is_mature = True
            if self._outcome == PENDING and not self._intervened:
                self._outcome = OUTSIDE
        self._story.follow(fact.position, self._outcome, fact.kind, at, fact.is_dated, fact.body)

    def _is_intervention(self, action: CaseFact) -> bool:
        decision = from_json(action.body).get("decision")
        if decision is None:  # An erasure has left only its effect.
            return self._was_unobserved
        return decision in self._model.unobserved_after

    def _note_stage(self, at: int) -> None:
        if not self._is_mature or self._outcome == PENDING:
            return
        stage = Stage(at, self._codebook.row_of(self._values), self._outcome, self._stated, copy(self._story))
        if not self._stages or not _are_alike(self._stages[-1], stage):
            self._add(stage)

    def _add(self, stage: Stage) -> None:
        """Only the last stage of a date is ever seen."""
        if self._stages and self._stages[-1].at == stage.at:
            self._stages.pop()
        self._stages.append(stage)


def _are_alike(earlier: Stage, later: Stage) -> bool:
    return earlier._replace(at=later.at) == later
