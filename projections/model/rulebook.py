"""The rules in force at one point: the model, the panel and the assessments.

Nothing here refuses a change. The write path has checked it before it was recorded.
"""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

from trisect.events.base import Event
from trisect.events.model import Configured, Model, merged_fields
from trisect.events.panel import Assessed, Losses, LossMatrix, ReviewerAmended, ReviewerJoined, ReviewerLeft
from trisect.projections.model.assessments import Assessment, Assessments
from trisect.projections.model.partition import Key, Partition, Selector, selects
from trisect.projections.model.policies import Panel
from trisect.projections.model.thresholds import Cutoffs, cutoffs
from trisect.projections.model.transfers import Triggers

RulebookEntry = Model | ReviewerJoined | Assessed
Edit = tuple[int, RulebookEntry | None]
"""An entry, numbered by the position that made it, and what it now holds. None ends it."""
Stances = tuple[int, ...]
"""For each reviewer in order, which of their stances applies."""
MODEL_ENTRY = 1
_CIRCUMSTANCES = Event.model_fields.keys() - {"type"}
_EVERY_BLOCK: Selector = frozenset()


class ScopedStance(NamedTuple):
    """A reviewer's thresholds, and where they apply."""

    target: str | None
    """None for every target."""
    where: Selector
    cutoffs: Cutoffs


class Reviewer(NamedTuple):
    """One member of the panel."""

    entry: int
    joined: ReviewerJoined
    """With every amendment so far."""
    stances: list[ScopedStance]
    """The exceptions in order, then the stance that matches everything."""

    def match(self, target: str, key: Key) -> int:
        """Which of the stances applies to a block."""
        return next(
            place
            for place, stance in enumerate(self.stances)
            if stance.target in (None, target) and selects(stance.where, key)
        )

    def losses(self, place: int) -> Losses | None:
        """The losses behind one of the stances, unless it was given as thresholds."""
        given = (*self.joined.exceptions, self.joined)
        return given[place].losses

    def general_stance(self, target: str) -> int:
        """Which of the stances applies to a target, exceptions for some blocks aside."""
        return next(
            place for place, stance in enumerate(self.stances) if stance.target in (None, target) and not stance.where
        )

    def general_losses(self, target: str) -> Losses | None:
        """Their losses for a target, exceptions for some blocks aside."""
        return self.losses(self.general_stance(target))


class Rulebook:
    """A model, with the reviewers and assessments that its `entries` hold."""

    def __init__(self, model: Model, entries: Iterable[Edit] = ()) -> None:
        self.model = model
        self.partition = Partition(model)
        self.triggers = Triggers(model)
        self.places = {target: place for place, target in enumerate(model.targets)}
        """Where each target's count stands in a list of members."""
        self.reviewers: dict[str, Reviewer] = {}
        self.assessments = Assessments()
        self._panels: dict[tuple[int, ...], Panel] = {}
        for number, entry in entries:
            if isinstance(entry, ReviewerJoined):
                self._seat(number, entry)
            elif isinstance(entry, Assessed):
                self._add_assessment(number, entry)

    def __reduce__(self) -> tuple[type["Rulebook"], tuple[Model, list[Edit]]]:
        return Rulebook, (self.model, self._entries())

    def _entries(self) -> list[Edit]:
        entries: list[Edit] = [(reviewer.entry, reviewer.joined) for reviewer in self.reviewers.values()]
        entries += [(assessment.entry, assessment.made) for assessment in self.assessments]
        return entries

    def panel(self, target: str, key: Key) -> Panel:
        """The thresholds for one block. Without exceptions, all blocks share one panel."""
        uniform = self._panels.get(())
        if uniform:
            return uniform
        matches = self.stances(target, key)
        has_exceptions = any(reviewer.joined.exceptions for reviewer in self.reviewers.values())
        known_by = matches if has_exceptions else ()
        if known_by not in self._panels:
            self._panels[known_by] = self.panel_of(matches)
        return self._panels[known_by]

    def stances(self, target: str, key: Key) -> Stances:
        """The stances that apply to one block."""
        return tuple(reviewer.match(target, key) for reviewer in self.reviewers.values())

    def panel_of(self, matches: Stances) -> Panel:
        """The panel in which each reviewer, in order, takes the stance at one of these places."""
        thresholds = {}
        weights = []
        for (name, reviewer), match in zip(self.reviewers.items(), matches, strict=True):
            thresholds[name] = reviewer.stances[match].cutoffs
            weights.append(reviewer.joined.weight)
        return Panel(thresholds, weights, self.model.policy)

    def losses(self, target: str, stances: Stances | None = None) -> Losses | None:
        """The weighted mean over the reviewers who have losses for the target.

        Exceptions for some blocks count only if a block's `stances` are given. One that has thresholds says nothing
        of what a mistake costs, so its reviewer's general losses stand.
        """
        sums = [Fraction(0)] * len(LossMatrix._fields)
        total_weight = Fraction(0)
        for seat, reviewer in enumerate(self.reviewers.values()):
            losses = reviewer.general_losses(target)
            if stances is not None:
                losses = reviewer.losses(stances[seat]) or losses
            if losses is None:
                continue
            total_weight += reviewer.joined.weight
            for cell, loss in enumerate(losses.matrix()):
                sums[cell] += reviewer.joined.weight * loss
        if not total_weight:
            return None
        mean = LossMatrix._make(cell / total_weight for cell in sums)
        return Losses.model_construct(accept=(mean.pp, mean.pn), defer=(mean.bp, mean.bn), reject=(mean.np, mean.nn))

    def without_assessments(self) -> "Rulebook":
        """A copy with the same model and panel, to which an analysis can add the assessments that it may go by."""
        return Rulebook(self.model, [(reviewer.entry, reviewer.joined) for reviewer in self.reviewers.values()])

    def without_protected(self) -> "Rulebook":
        """For analyses, which may not so much as suggest a protected attribute. It has no transfers."""
        attributes = {name: attribute for name, attribute in self.model.attributes.items() if not attribute.protected}
        fields: dict[str, Any] = self.model.given() | {"attributes": attributes, "transfers": {}}
        return Rulebook(Model.model_construct(**fields), self._entries())

    def reconfigured(self, event: Configured) -> tuple["Rulebook", list[Edit]]:
        """The rules under a changed model, and the entries that change with it."""
        model = Model.model_construct(**merged_fields(self.model, event))
        rulebook = Rulebook(model, self._entries())
        edits: list[Edit] = [(MODEL_ENTRY, model)]
        # Two conditions may now mean the same; the later assessment has taken the earlier one's place.
        kept = {assessment.entry for assessment in rulebook.assessments}
        edits += [(assessment.entry, None) for assessment in self.assessments if assessment.entry not in kept]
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
        self._panels.clear()
        return [(reviewer.entry, None)]

    def assess(self, position: int, event: Assessed) -> list[Edit]:
        """Make, replace or lift the assessment of some blocks."""
        target = event.target or self.model.first_target
        edits: list[Edit] = []
        earlier = self.assessments.lift(target, self.partition.selector(event.where))
        if earlier:
            edits.append((earlier.entry, None))
        if event.probability is not None:
            made = Assessed.model_construct(probability=event.probability, where=event.where, target=target)
            self._add_assessment(position, made)
            edits.append((position, made))
        return edits

    def _seat(self, entry: int, joined: ReviewerJoined) -> Edit:
        stances = [
            ScopedStance(exception.target, self.partition.selector(exception.where), cutoffs(exception))
            for exception in joined.exceptions
        ]
        stances.append(ScopedStance(None, _EVERY_BLOCK, cutoffs(joined)))
        self.reviewers[joined.reviewer] = Reviewer(entry, joined, stances)
        self._panels.clear()
        return entry, joined

    def _add_assessment(self, entry: int, made: Assessed) -> None:
        assert made.target is not None
        assert made.probability is not None
        selector = self.partition.selector(made.where)
        self.assessments.add(Assessment(entry, made, made.target, selector, made.probability))
