"""The evidence as arrays of small whole numbers, with the rules that it is judged by."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trisect.engine.learning.logged_cases import LoggedCases
from trisect.engine.learning.precedents import all_precedents, select
from trisect.events.errors import InvalidInput
from trisect.events.model import Model
from trisect.events.numbers import spell
from trisect.events.panel import Losses
from trisect.events.values import Raw
from trisect.projections.model.estimators import ESTIMATORS
from trisect.projections.model.partition import Code, Codes, amount_in
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.storage.clock_resets import clock_at
from trisect.projections.storage.facts import facts
from trisect.projections.storage.snapshot import Snapshot

Numbers = NDArray[Any]


class TooLittleEvidence(InvalidInput):
    """No case can be held out and scored."""


class NoPrecedents(TooLittleEvidence):
    """A scorecard log has evidence, but none of it can be learnt from yet."""


def no_evidence(model: Model) -> TooLittleEvidence:
    """The error for a log or a table in which no case is evidence."""
    waiting = "has reached the horizon" if model.horizon else "has an outcome"
    return TooLittleEvidence(
        f"there is no evidence to analyse, so the engine could not be tested: no case {waiting} yet. "
        "Record outcomes first."
    )


@dataclass(frozen=True)
class Sample:
    """A row for each evidence case. Raises `InvalidInput` if there are none."""

    rulebook: Rulebook
    columns: list[Numbers]
    """For each declared attribute, each case's place among that attribute's `codes`."""
    codes: list[list[Code]]
    outcomes: Numbers
    """Each case's target, by its place in the model. Outside comes after the last."""
    protected: tuple[str, ...] = ()
    """The attributes that were left out of the rulebook and the columns."""
    number_columns: Sequence[Numbers] = ()
    """As `columns`, for the exact values of the numbers that the rules read."""
    number_codes: Sequence[list[Code]] = ()

    def __post_init__(self) -> None:
        if not len(self.outcomes):
            raise no_evidence(self.rulebook.model)

    @property
    def attributes(self) -> list[str]:
        """The name of each column."""
        return list(self.rulebook.model.attributes)

    def compact(self) -> "Sample":
        """In the fewest bytes, for sending elsewhere."""
        return replace(self, columns=list(map(_narrowed, self.columns)), outcomes=_narrowed(self.outcomes))

    def places(self, attributes: Iterable[str]) -> tuple[int, ...]:
        """Where these attributes stand among the columns."""
        place_of = {name: place for place, name in enumerate(self.rulebook.model.attributes)}
        return tuple(place_of[name] for name in attributes)

    def members(self, target: str) -> Numbers:
        """Whether each case is in the target."""
        is_member: Numbers = self.outcomes == self.rulebook.places[target]
        return is_member

    def losses(self, target: str) -> Losses | None:
        """The panel's general losses on a case that has the mean of each amount."""
        means = map(_mean_amount, self.number_codes[: len(self.rulebook.partition.amounts)], self.number_columns)
        stances = self.rulebook.general_stances(target)._replace(amounts=tuple(map(spell, means)))
        return self.rulebook.losses(target, stances)


def _mean_amount(codes: list[Code], column: Numbers) -> Fraction:
    total = Fraction(0)
    cases = 0
    for code, count in zip(codes, np.bincount(column, minlength=len(codes)).tolist(), strict=True):
        amount = amount_in(code)
        if amount is not None:
            total += amount * count
            cases += count
    return total / max(1, cases)


def _narrowed(numbers: Numbers) -> Numbers:
    return numbers.astype(np.min_scalar_type(numbers.max()), copy=False)


class Numbering(dict[Any, int]):
    """Numbers things in the order they are first met."""

    def __missing__(self, key: object) -> int:
        number = self[key] = len(self)
        return number


def sample_of(snapshot: Snapshot) -> Sample:
    """A log's evidence with each case's latest values or, under a scorecard, its precedents.

    Protected attributes are left out.
    """
    rulebook = snapshot.rulebook.without_protected()
    attributes = rulebook.model.attributes
    coders = [Codes(name, attribute) for name, attribute in attributes.items()]
    coders += rulebook.partition.number_codings()
    numberings = [Numbering() for _ in coders]
    columns = [array("i") for _ in coders]
    by_attribute = list(zip([codes.name for codes in coders], coders, numberings, columns, strict=True))
    outcomes = array("i")
    outside = len(rulebook.places)
    for outcome, values in sampled_cases(snapshot):
        outcomes.append(rulebook.places.get(outcome, outside))
        for name, codes, numbering, column in by_attribute:
            column.append(numbering[codes[values.get(name)]])
    arrays = [np.asarray(column) for column in columns]
    every_codes = [list(numbering) for numbering in numberings]
    width = len(attributes)
    return Sample(
        rulebook=rulebook,
        columns=arrays[:width],
        codes=every_codes[:width],
        number_columns=arrays[width:],
        number_codes=every_codes[width:],
        outcomes=np.asarray(outcomes),
        protected=tuple(name for name in snapshot.rulebook.model.attributes if name not in attributes),
    )


def sampled_cases(snapshot: Snapshot) -> Iterator[tuple[str, Mapping[str, Raw]]]:
    """Each case's outcome and values, in the order they were opened."""
    model = snapshot.rulebook.model
    if not ESTIMATORS[model.estimator.kind].is_recorded:
        for stay, values in facts(snapshot, evidence_only=True):
            yield stay.outcome, values
        return
    found_any = False
    for outcome, story in all_precedents(LoggedCases(snapshot), model, clock_at(snapshot)):
        found_any = True
        yield outcome, story.values
    if found_any:
        return
    selection = select(LoggedCases(snapshot), model, clock_at(snapshot), most=None)
    if selection.unsettled or selection.too_soon:
        raise NoPrecedents(
            f"there are no precedents to analyse yet: {selection.unsettled:,} outcomes wait for those of the "
            f"cases opened around the same time, and {selection.too_soon:,} came before the decision point. "
            "Record more outcomes, or lower the model's settled or decide_at."
        )
