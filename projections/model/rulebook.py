"""The rules in force at one point: the model, the panel and the assessments."""

from collections.abc import Iterable
from typing import NamedTuple

from trisect.events.base import Event
from trisect.events.errors import InvalidInput, located, quoted, unknown
from trisect.events.model import Configured, Model
from trisect.events.panel import Assessed, Losses, ReviewerAmended, ReviewerJoined, ReviewerLeft
from trisect.projections.model.partition import Key, Partition, Selector, selects
from trisect.projections.model.policies import Panel
from trisect.projections.model.thresholds import Cutoffs, cutoffs
from trisect.projections.model.transfers import Triggers

Setting = Model | ReviewerJoined | Assessed
Edit = tuple[int, Setting | None]
"""An entry, numbered by the position that made it, and what it now holds. None ends it."""
MODEL_ENTRY = 1
_NO_CIRCUMSTANCES = dict.fromkeys(Event.model_fields.keys() - {"type"})


class Reviewer(NamedTuple):
    entry: int
    joined: ReviewerJoined
    stances: list[tuple[str | None, Selector, Cutoffs]]
    """The exceptions in order, then the stance that matches everything."""

    def match(self, target: str, key: Key) -> int:
        """Which of the stances applies."""
        stances = enumerate(self.stances)
        return next(place for place, (named, where, _) in stances if named in (None, target) and selects(where, key))

    def losses(self, place: int) -> Losses | None:
        return (*self.joined.exceptions, self.joined)[place].losses


class Assessment(NamedTuple):
    entry: int
    made: Assessed


class Rulebook:
    """Every condition in it has been checked against its model."""

    def __init__(self, model: Model, settings: Iterable[Edit] = ()) -> None:
        self.model = model
        self.partition = Partition(model)
        self.triggers = Triggers(model)
        self.places = {target: place for place, target in enumerate(model.targets)}
        """Where each target's count stands in a list of members."""
        self.reviewers: dict[str, Reviewer] = {}
        self._assessments: dict[tuple[str, Selector], Assessment] = {}
        self._index: dict[tuple[str, int, object], list[tuple[Selector, Assessment]]] | None = None
        self._panels: dict[tuple[int, ...], Panel] = {}
        for entry, setting in settings:
            if isinstance(setting, ReviewerJoined):
                with located(f"reviewer {quoted(setting.reviewer)}"):
                    self._seat(entry, setting)
            elif isinstance(setting, Assessed):
                with located(f"the assessment at position {entry}"):
                    self._assessments[self._subject(setting)] = Assessment(entry, setting)

    def __reduce__(self) -> tuple[type["Rulebook"], tuple[Model, list[Edit]]]:
        return Rulebook, (self.model, self._settings())

    def _settings(self) -> list[Edit]:
        kept: list[Edit] = [(each.entry, each.joined) for each in self.reviewers.values()]
        return kept + [(each.entry, each.made) for each in self._assessments.values()]

    def panel(self, target: str, key: Key) -> Panel:
        """The thresholds for one block. Without exceptions, all blocks share one panel."""
        if uniform := self._panels.get(()):
            return uniform
        reviewers = self.reviewers.values()
        matches = tuple(each.match(target, key) for each in reviewers)
        known_by = matches if any(each.joined.exceptions for each in reviewers) else ()
        if known_by not in self._panels:
            chosen = {r.joined.reviewer: r.stances[match][2] for r, match in zip(reviewers, matches, strict=True)}
            self._panels[known_by] = Panel(chosen, [each.joined.weight for each in reviewers], self.model.policy)
        return self._panels[known_by]

    def losses(self, target: str) -> Losses | None:
        """The weighted mean over the reviewers who have losses for the target, block exceptions aside."""
        weighed = []
        for reviewer in self.reviewers.values():
            stances = enumerate(reviewer.stances)
            general = next(place for place, (named, where, _) in stances if named in (None, target) and not where)
            if losses := reviewer.losses(general):
                weighed.append((reviewer.joined.weight, losses.matrix()))
        if not (total := sum(weight for weight, _ in weighed)):
            return None
        pp, bp, np, nn, bn, pn = (sum(w * matrix[cell] for w, matrix in weighed) / total for cell in range(6))
        return Losses.model_construct(accept=(pp, pn), defer=(bp, bn), reject=(np, nn))

    def assessment(self, target: str, key: Key) -> Assessment | None:
        """The latest that matches the block."""
        if not self._assessments:
            return None
        if self._index is None:
            self._index = self._indexed()
        matches = [
            assessment
            for place, code in ((-1, None), *enumerate(key))
            for selector, assessment in self._index.get((target, place, code), ())
            if selects(selector, key)
        ]
        return max(matches, key=lambda match: match.entry, default=None)

    def _indexed(self) -> dict[tuple[str, int, object], list[tuple[Selector, Assessment]]]:
        """Each assessment under its least crowded clause, so that a block meets few of them."""
        index: dict[tuple[str, int, object], list[tuple[Selector, Assessment]]] = {}
        for (target, selector), assessment in self._assessments.items():
            clauses = [[(target, place, code) for code in codes] for place, codes in selector]
            shelves = min(
                clauses,
                key=lambda shelves: sum(1 + len(index.get(shelf, ())) for shelf in shelves),
                default=[(target, -1, None)],
            )
            for shelf in shelves:
                index.setdefault(shelf, []).append((selector, assessment))
        return index

    def reconfigured(self, event: Configured) -> tuple["Rulebook", list[Edit]]:
        """The rules under a changed model. Refused if that would orphan a condition."""
        model = self.model.amended(event)
        rulebook = Rulebook(model, self._settings())
        # Two conditions may now mean the same; the later assessment has taken the earlier one's place.
        gone = {each.entry for each in self._assessments.values()}
        gone -= {each.entry for each in rulebook._assessments.values()}
        rulebook._assessments = dict(sorted(rulebook._assessments.items(), key=lambda item: item[1].entry))
        return rulebook, [(MODEL_ENTRY, model), *((entry, None) for entry in sorted(gone))]

    def apply(self, position: int, event: Event) -> list[Edit]:
        """Follow an event about the panel or an assessment."""
        self._panels.clear()
        match event:
            case ReviewerJoined():
                if event.reviewer in self.reviewers:
                    raise InvalidInput(
                        f"reviewer {quoted(event.reviewer)} is already on the panel. Use reviewer_amended."
                    )
                return [self._seat(position, event.model_copy(update=_NO_CIRCUMSTANCES))]
            case ReviewerAmended():
                reviewer = self._reviewer(event.reviewer)
                if event.losses and event.thresholds:
                    raise InvalidInput("give either losses or thresholds.")
                return [self._seat(reviewer.entry, event.applied_to(reviewer.joined))]
            case ReviewerLeft():
                entry = self._reviewer(event.reviewer).entry
                del self.reviewers[event.reviewer]
                return [(entry, None)]
        assert isinstance(event, Assessed)
        return self._assess(position, event)

    def _reviewer(self, name: str) -> Reviewer:
        if name not in self.reviewers:
            raise unknown("reviewer", name, self.reviewers)
        return self.reviewers[name]

    def _seat(self, entry: int, joined: ReviewerJoined) -> Edit:
        stances: list[tuple[str | None, Selector, Cutoffs]] = []
        for number, special in enumerate(joined.exceptions, 1):
            with located(f"exceptions.{number}"):
                target = special.target and self.model.target(special.target)
                stances.append((target, self.partition.selector(special.where), cutoffs(special)))
        self.reviewers[joined.reviewer] = Reviewer(entry, joined, [*stances, (None, frozenset(), cutoffs(joined))])
        return entry, joined

    def _subject(self, event: Assessed) -> tuple[str, Selector]:
        return self.model.target(event.target), self.partition.selector(event.where)

    def _assess(self, position: int, event: Assessed) -> list[Edit]:
        subject, self._index = self._subject(event), None
        earlier = self._assessments.pop(subject, None)
        edits: list[Edit] = [(earlier.entry, None)] if earlier else []
        if event.probability is not None:
            made = Assessed(probability=event.probability, where=event.where, target=subject[0])
            self._assessments[subject] = Assessment(position, made)
            edits.append((position, made))
        elif not earlier:
            raise InvalidInput("no assessment in force has this where. Give the one it was made with.")
        return edits
