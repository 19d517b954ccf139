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
        return list(self.rulebook.model.attributes)

    def compact(self) -> "Sample":
        """In the fewest bytes, for sending elsewhere."""
        *columns, outcomes = (
            each.astype(np.min_scalar_type(each.max()), copy=False) for each in (*self.columns, self.outcomes)
        )
        return replace(self, columns=columns, outcomes=outcomes)

    def places(self, attributes: Iterable[str]) -> tuple[int, ...]:
        known = {name: place for place, name in enumerate(self.rulebook.model.attributes)}
        return tuple(known[name] for name in attributes)


class Numbering(dict[Any, int]):
    """Numbers things in the order they are first met."""

    def __missing__(self, key: object) -> int:
        self[key] = len(self)
        return len(self) - 1


def sample_of(snapshot: Snapshot) -> Sample:
    rulebook = snapshot.rulebook
    readers = [(name, Codes(name, each), Numbering(), array("i")) for name, each in rulebook.model.attributes.items()]
    outcomes, outside = array("i"), len(rulebook.places)
    for stay, values, _ in facts(snapshot, evidence_only=True):
        outcomes.append(rulebook.places.get(stay.outcome, outside))
        for name, codes, numbering, column in readers:
            column.append(numbering[codes[values.get(name)]])
    columns = [np.asarray(column) for *_, column in readers]
    return Sample(rulebook, columns, [list(numbering) for _, _, numbering, _ in readers], np.asarray(outcomes))
