"""The things that projections are made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import ConfigDict

from trisect.events.cases import PENDING
from trisect.events.values import Raw
from trisect.projections.model.evidence import Block, Counts


@dataclass(slots=True, eq=False)
class Case:
    """A case as it stands. A withdrawn one has no block."""

    number: int
    id: str
    block: Block | None
    outcome: str
    due: int | None
    """When it will reach the horizon, if it has yet to."""
    stated: int | None
    """When its outcome was last stated."""
    opening: int
    """The position of its opening."""
    position: int
    """That of its last stay."""

    def evidence(self) -> str | None:
        """The outcome that it is evidence of, if it is evidence."""
        return self.outcome if self.block and self.due is None and self.outcome != PENDING else None


@dataclass(slots=True, eq=False)
class Facts:
    """A case's raw values since its last opening, and when they were given."""

    values: Mapping[str, Raw]
    opened: int | None
    revised: Mapping[str, int] = field(default_factory=dict)

    def revise(self, values: Mapping[str, Raw], at: int | None) -> None:
        if at is not None and values:
            newest = {name: at if (given := self.given_at(name)) is None else max(at, given) for name in values}
            self.revised = {**self.revised, **newest}
        self.values = {**self.values, **values}

    def given_at(self, attribute: str) -> int | None:
        return self.revised.get(attribute, self.opened if attribute in self.values else None)

    def latest(self, stated: int | None) -> int | None:
        """The date of the newest thing said about the case, given that of its outcome."""
        return max((at for at in (self.opened, stated, *self.revised.values()) if at is not None), default=None)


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

    __pydantic_config__ = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex")

    position: int = 0
    head: bytes = bytes(32)
    recorded: int = 0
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
        return self.position, self.head
