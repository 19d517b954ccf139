"""The evidence as arrays of small whole numbers, with the rules that it is judged by."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trisect.events.errors import InvalidInput
from trisect.projections.model.partition import Code, Codes
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.storage.facts import facts
from trisect.projections.storage.snapshot import Snapshot

Numbers = NDArray[Any]


@dataclass(frozen=True)
class Sample:
    """A row for each evidence case. Raises `InvalidInput` if there are none."""

    rulebook: Rulebook
    columns: list[Numbers]
    """For each declared attribute, each case's place among that attribute's `codes`."""
    codes: list[list[Code]]
    outcomes: Numbers
    """Each case's target, by its place in the model. Outside comes after the last."""

    def __post_init__(self) -> None:
        if not len(self.outcomes):
            waiting = "has reached the horizon" if self.rulebook.model.horizon else "has an outcome"
            raise InvalidInput(f"there is no evidence to analyse: no case {waiting} yet. Record outcomes first.")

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


def _narrowed(numbers: Numbers) -> Numbers:
    return numbers.astype(np.min_scalar_type(numbers.max()), copy=False)


class Numbering(dict[Any, int]):
    """Numbers things in the order they are first met."""

    def __missing__(self, key: object) -> int:
        number = self[key] = len(self)
        return number


def sample_of(snapshot: Snapshot) -> Sample:
    """A log's evidence, with each case's latest values."""
    rulebook = snapshot.rulebook
    attributes = rulebook.model.attributes
    coders = [Codes(name, attribute) for name, attribute in attributes.items()]
    numberings = [Numbering() for _ in attributes]
    columns = [array("i") for _ in attributes]
    by_attribute = list(zip(attributes, coders, numberings, columns, strict=True))
    outcomes = array("i")
    outside = len(rulebook.places)
    for stay, values, _ in facts(snapshot, evidence_only=True):
        outcomes.append(rulebook.places.get(stay.outcome, outside))
        for name, codes, numbering, column in by_attribute:
            column.append(numbering[codes[values.get(name)]])
    return Sample(
        rulebook=rulebook,
        columns=[np.asarray(column) for column in columns],
        codes=[list(numbering) for numbering in numberings],
        outcomes=np.asarray(outcomes),
    )
