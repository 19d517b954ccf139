"""The things that projections are made of."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from trisect.events.cases import PENDING
from trisect.events.values import Raw
from trisect.projections.estimators import Share
from trisect.projections.partition import Key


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


@dataclass(slots=True, eq=False)
class Case:
    """A case as it stands. A withdrawn one has no block."""

    number: int
    id: str
    values: dict[str, Raw]
    block: Block | None
    outcome: str
    due: int | None
    """When it will reach the horizon, if it has yet to."""
    stated: int | None
    """When its outcome was last stated."""
    opened: int | None
    opening: int
    """The position of its opening."""
    revised: dict[str, int]
    """When each value was last given, if not at the opening."""

    def evidence(self) -> str | None:
        """The outcome that it is evidence of, if it is evidence."""
        return self.outcome if self.block and self.due is None and self.outcome != PENDING else None

    def latest(self) -> int | None:
        """The date of the newest thing said about it."""
        return max((at for at in (self.opened, self.stated, *self.revised.values()) if at is not None), default=None)

    def given_at(self, attribute: str) -> int | None:
        return self.revised.get(attribute, self.opened if attribute in self.values else None)


@dataclass(slots=True, eq=False)
class Fit(Counts):
    """K and N at the last fit. A new partition starts with an empty one."""

    position: int = 0
    partition: int = 0
    """The position at which the attributes in use, or their cuts, last changed."""
    kinds: list[int] = field(default_factory=list)
    """How many values of each attribute in use occur in the evidence."""


@dataclass(slots=True, eq=False)
class Progress(Counts):
    """How far the fold has come, and what it must remember to go on."""

    position: int = 0
    head: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] = "00" * 32
    recorded: int = 0
    at: int | None = None
    """The date of the last event that had one."""
    latest: int | None = None
    """The latest date of any event."""
    clock: int | None = None
    cases: int = 0
    blocks: int = 0
    kinds: list[int] = field(default_factory=list)
    unfitted: int = 0
    """How many steps have added, removed or altered evidence since the last fit."""
    unfitted_step: int = 0
    """The last of them."""

    @property
    def mark(self) -> tuple[int, bytes]:
        """As a log gives its head."""
        return self.position, bytes.fromhex(self.head)
