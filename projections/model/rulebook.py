"""The rules in force at one point: the model, the panel and the assessments.

Nothing here refuses a change. The write path has checked it before it was recorded.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from operator import mul
from typing import Any, NamedTuple

from trisect.events.base import Event, Renaming, renamed_keys
from trisect.events.model import Configured, Model, merged_fields, renamed_model, renames
from trisect.events.panel import (
    Amounts,
    Assessed,
    Losses,
    LossMatrix,
    ReviewerAmended,
    ReviewerJoined,
    ReviewerLeft,
    Stance,
    amount_attributes,
)
from trisect.events.renaming import renamed_event
from trisect.projections.model.assessments import Assessment, Assessments, Ledger
from trisect.projections.model.partition import Key, Partition, Selector, amount_in, selects
from trisect.projections.model.policies import Panel
from trisect.projections.model.thresholds import Cutoffs, as_losses, cutoffs
from trisect.projections.model.transfers import Triggers

RulebookEntry = Model | ReviewerJoined | Assessed
Edit = tuple[int, RulebookEntry | None]
"""An entry, numbered by the position that made it, and what it now holds. None ends it."""
MODEL_ENTRY = 1
_CIRCUMSTANCES = Event.model_fields.keys() - {"type"}
_EVERY_BLOCK: Selector = frozenset()
_REMEMBERED_PANELS = 10_000


class Stances(NamedTuple):
    """All that settles which thresholds and losses apply to a case."""

    places: tuple[int, ...]
    """For each reviewer in order, which of their stances applies."""
    amounts: Key = ()
    """The codes of the case's amounts, in the order of the partition's."""


class ScopedStance(NamedTuple):
    """A reviewer's thresholds, and where they apply."""

    target: str | None
    """None for every target."""
    where: Selector
    cutoffs: Cutoffs | None
    """None if they depend on the case's amounts."""


class Reviewer(NamedTuple):
    """One member of the panel."""

    entry: int
    joined: ReviewerJoined
    """With every amendment so far."""
    stances: list[ScopedStance]
    """The exceptions in order, then the stance that matches everything."""
    amounts: set[str]
    """The attributes that their losses go by."""

    def match(self, target: str, key: Key) -> int:
        """Which of the stances applies to a block."""
        return next(
            place
            for place, stance in enumerate(self.stances)
            if stance.target in (None, target) and selects(stance.where, key)
        )

    def losses(self, place: int) -> Losses | None:
        """The losses behind one of the stances, unless it was given as thresholds."""
        return self.given(place).losses

    def given(self, place: int) -> Stance:
        """One of the stances, as it was given."""
        return (*self.joined.exceptions, self.joined)[place]

    def general_stance(self, target: str) -> int:
        """Which of the stances applies to a target, exceptions for some blocks aside."""
        return next(
            place for place, stance in enumerate(self.stances) if stance.target in (None, target) and not stance.where
        )

    def general_losses(self, target: str) -> Losses | None:
        """Their losses for a target, exceptions for some blocks aside."""
        return self.losses(self.general_stance(target))


class Rulebook:
    """A model, with a panel and the assessments in force. Both are in the order of their entries."""

    def __init__(
        self, model: Model, seats: Mapping[int, ReviewerJoined] | None = None, assessments: Sequence[Assessment] = ()
    ) -> None:
        self.model = model
        self.partition = Partition(model)
        self.triggers = Triggers(model)
        self.places = {target: place for place, target in enumerate(model.targets)}
        """Where each target's count stands in `Counts.members`."""
        self.reviewers: dict[str, Reviewer] = {}
        ledger = Ledger(self.partition)
        ledger.add(assessments)
        self.assessments = ledger.at(assessments[-1].entry if assessments else MODEL_ENTRY)
        self._panels: dict[Stances, Panel] = {}
        self._uniform: Panel | None = None
        for entry, joined in (seats or {}).items():
            self._seat(entry, joined)

    def __reduce__(self) -> tuple[type["Rulebook"], tuple[Model, dict[int, ReviewerJoined], list[Assessment]]]:
        return Rulebook, (self.model, self.seats, list(self.assessments))

    @property
    def seats(self) -> dict[int, ReviewerJoined]:
        """The reviewers by their entries."""
        return {reviewer.entry: reviewer.joined for reviewer in self.reviewers.values()}

    def panel(self, target: str, key: Key) -> Panel:
        """The thresholds for one block. Without exceptions or amounts, all blocks share one panel."""
        if self._uniform:
            return self._uniform
        stances = self.stances(target, key)
        panel = self.panel_of(stances)
        if not stances.amounts and not any(reviewer.joined.exceptions for reviewer in self.reviewers.values()):
            self._uniform = panel
        return panel

    @property
    def goes_by_votes(self) -> bool:
        """Whether the reviewers' own decisions settle the panel's."""
        return len(self.reviewers) == 1 or self.model.policy in ("conservative", "risky")

    def stances(self, target: str, key: Key) -> Stances:
        """The stances that apply to one block."""
        places = tuple(reviewer.match(target, key) for reviewer in self.reviewers.values())
        return Stances(places, self.partition.number_codes(key)[: len(self.partition.amounts)])

    def general_stances(self, target: str) -> Stances:
        """Those that apply to a target, exceptions for some blocks aside."""
        return Stances(tuple(reviewer.general_stance(target) for reviewer in self.reviewers.values()))

    def amounts(self, stances: Stances) -> Amounts:
        """The amounts that a case has, without those that are missing."""
        named = zip(self.partition.amounts, map(amount_in, stances.amounts), strict=False)
        return {name: amount for name, amount in named if amount is not None}

    def amounts_gone_by(self, target: str, key: Key) -> Amounts:
        """Those of a block's amounts that the losses which apply to it go by."""
        stances = self.stances(target, key)
        needed = self.panel_of(stances._replace(amounts=())).lacking
        return {name: amount for name, amount in self.amounts(stances).items() if name in needed}

    def lacks_amount(self, stances: Stances) -> bool:
        """Whether a case is deferred for want of an amount. It is quick for one that has them all."""
        if len(self.amounts(stances)) == len(self.partition.amounts):
            return False
        return bool(self.panel_of(stances).lacking)

    def panel_of(self, stances: Stances) -> Panel:
        """The panel in which each reviewer takes one of these stances."""
        panel = self._panels.get(stances)
        if panel is None:
            if len(self._panels) >= _REMEMBERED_PANELS:
                self._panels.clear()
            panel = self._panels[stances] = self._new_panel(stances)
        return panel

    def _new_panel(self, stances: Stances) -> Panel:
        amounts = self.amounts(stances)
        thresholds = {}
        weights = []
        lacking: set[str] = set()
        for (name, reviewer), place in zip(self.reviewers.items(), stances.places, strict=True):
            stance = reviewer.given(place)
            thresholds[name] = reviewer.stances[place].cutoffs or cutoffs(stance, amounts)
            weights.append(reviewer.joined.weight)
            if thresholds[name] is None and stance.losses:
                lacking.update(stance.losses.attributes - amounts.keys())
        return Panel(thresholds, weights, self.model.policy, tuple(sorted(lacking)))

    def losses(self, target: str, stances: Stances | None = None) -> Losses | None:
        """The weighted mean over the reviewers who have losses for the target, as fixed numbers.

        Exceptions for some blocks count only if a block's `stances` are given. One that has thresholds says nothing
        of what a mistake costs, so its reviewer's general losses stand. An amount that the stances lack counts as 0.
        """
        if stances is None:
            stances = self.general_stances(target)
        amounts = self.amounts(stances)
        weighted = []
        for reviewer, place in zip(self.reviewers.values(), stances.places, strict=True):
            losses = reviewer.losses(place) or reviewer.general_losses(target)
            if losses is not None:
                weighted.append((reviewer.joined.weight, losses.matrix(amounts)))
        if not weighted:
            return None
        return as_losses(_mean(weighted))

    def with_assessments(self, assessments: Assessments) -> "Rulebook":
        """A copy that goes by others from the same ledger. It shares all the rest, so it costs little."""
        rulebook = object.__new__(Rulebook)  # `copy` would go through `__reduce__`, and so build it afresh.
        vars(rulebook).update(vars(self))
        rulebook.assessments = assessments
        return rulebook

    def without_assessments(self) -> "Rulebook":
        """A copy with the same model and panel, to which an analysis can add the assessments that it may go by."""
        return self.with_assessments(self.assessments.emptied())

    def without_protected(self) -> "Rulebook":
        """For analyses, which may not so much as suggest a protected attribute. It has no transfers."""
        attributes = {name: attribute for name, attribute in self.model.attributes.items() if not attribute.protected}
        fields: dict[str, Any] = self.model.given() | {"attributes": attributes, "transfers": {}}
        return Rulebook(Model.model_construct(**fields), self.seats, list(self.assessments))

    def renamed(self, renaming: Renaming) -> "Rulebook":
        """The same rules, in which some attributes have new names. Every block keeps its key."""
        if not renaming:
            return self
        model = renamed_model(self.model, renaming)
        return Rulebook(model, self._renamed_seats(renaming), self._renamed_assessments(renaming))

    def _renamed_seats(self, renaming: Renaming) -> dict[int, ReviewerJoined]:
        return {entry: renamed_event(joined, renaming) for entry, joined in self.seats.items()}

    def _renamed_assessments(self, renaming: Renaming) -> list[Assessment]:
        return [each._replace(where=renamed_keys(each.where, renaming)) for each in self.assessments]

    def reconfigured(self, event: Configured) -> tuple["Rulebook", list[Edit]]:
        """The rules under a changed model, and the entries that change with it."""
        model = Model.model_construct(**merged_fields(self.model, event))
        renaming = renames(self.model, event)
        # Two conditions may now mean the same. The later assessment then takes the earlier one's place.
        selector = Partition(model).selector
        latest = {(each.target, selector(each.where)): each for each in self._renamed_assessments(renaming)}
        kept = sorted(latest.values())
        rulebook = Rulebook(model, self._renamed_seats(renaming), kept)
        edits: list[Edit] = [(MODEL_ENTRY, model)]
        if renaming:
            edits += rulebook.seats.items()
            edits += map(_edit, kept)
        kept_entries = {assessment.entry for assessment in kept}
        edits += [(assessment.entry, None) for assessment in self.assessments if assessment.entry not in kept_entries]
        return rulebook, edits

    def join(self, position: int, event: ReviewerJoined) -> list[Edit]:
        """Seat a new reviewer. The entry keeps their stance, and not who recorded it or when."""
        fields = event.given() | dict.fromkeys(_CIRCUMSTANCES)
        return [self._seat(position, ReviewerJoined.model_construct(**fields))]

    def amend(self, event: ReviewerAmended) -> list[Edit]:
        """Change the given fields of a reviewer. Losses replace thresholds, and thresholds losses."""
        reviewer = self.reviewers[event.reviewer]
        earlier = reviewer.joined
        stance = event if event.losses or event.thresholds else earlier
        amended = ReviewerJoined.model_construct(
            reviewer=event.reviewer,
            weight=event.weight or earlier.weight,
            losses=stance.losses,
            thresholds=stance.thresholds,
            exceptions=earlier.exceptions if event.exceptions is None else event.exceptions,
        )
        return [self._seat(reviewer.entry, amended)]

    def leave(self, event: ReviewerLeft) -> list[Edit]:
        """Take a reviewer off the panel."""
        reviewer = self.reviewers.pop(event.reviewer)
        self._panel_changed()
        return [(reviewer.entry, None)]

    def assess(self, position: int, event: Assessed) -> list[Edit]:
        """Make, replace or lift the assessment of some blocks."""
        target = event.target or self.model.first_target
        edits: list[Edit] = []
        ledger = self.assessments.ledger
        earlier = self.assessments.of(target, self.partition.selector(event.where))
        if earlier:
            ledger.end(earlier.entry, position)
            edits.append((earlier.entry, None))
        if event.probability is not None:
            made = Assessment(position, target, event.where, event.probability)
            ledger.add([made])
            edits.append(_edit(made))
        self.assessments = ledger.at(position)
        return edits

    def _seat(self, entry: int, joined: ReviewerJoined) -> Edit:
        stances = [
            ScopedStance(exception.target, self.partition.selector(exception.where), cutoffs(exception, {}))
            for exception in joined.exceptions
        ]
        stances.append(ScopedStance(None, _EVERY_BLOCK, cutoffs(joined, {})))
        self.reviewers[joined.reviewer] = Reviewer(entry, joined, stances, amount_attributes(joined))
        self._panel_changed()
        return entry, joined

    def _panel_changed(self) -> None:
        self._panels.clear()
        self._uniform = None
        amounts = {name for reviewer in self.reviewers.values() for name in reviewer.amounts}
        if amounts != set(self.partition.amounts):
            self.partition = Partition(self.model, amounts)


def _edit(assessment: Assessment) -> Edit:
    entry, target, where, probability = assessment
    return entry, Assessed.model_construct(probability=probability, where=where, target=target)


def _mean(weighted: list[tuple[Fraction, LossMatrix]]) -> LossMatrix:
    weights, matrices = zip(*weighted, strict=True)
    if len(matrices) == 1:
        only: LossMatrix = matrices[0]
        return only
    total = sum(weights)
    return LossMatrix._make(sum(map(mul, weights, cells)) / total for cells in zip(*matrices, strict=True))
