"""Counting the cases whose outcome is known."""

from dataclasses import dataclass, field

from trisect.projections.model.estimators import Share
from trisect.projections.model.partition import Key


@dataclass(slots=True, eq=False)
class Counts:
    """n, and k for each target in the model's order. Targets past the end of the list have none."""

    evidence: int = 0
    members: list[int] = field(default_factory=list)

    def add(self, place: int | None, change: int) -> None:
        """Count evidence cases in or out: members of the target at `place`, or with None outsiders."""
        self.evidence += change
        if place is not None:
            if place >= len(self.members):
                self.members += [0] * (place + 1 - len(self.members))
            self.members[place] += change

    def share(self, place: int) -> Share:
        return Share(self.members[place] if place < len(self.members) else 0, self.evidence)


@dataclass(slots=True, eq=False)
class Block(Counts):
    number: int = 0
    key: Key = ()
    cases: int = 0
