"""The things that the tables keep, as Python objects."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from trisect.events.cases import PENDING
from trisect.events.values import Raw, category
from trisect.projections.model.evidence import Block, Counts, Totals

UNDATED = -(2**62)
"""Where dates are compared, this stands for that of an event with none: it has held from the beginning."""


class Stay(NamedTuple):
    """Where a case was from `position` on. A withdrawn one has no block."""

    case: str
    position: int
    block: int | None
    outcome: str
    evidence: bool
    """Its outcome counts."""
    late: bool
    """The event that began the stay was dated before the log's clock."""


class Case(msgspec.Struct, eq=False, gc=False):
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
    """The position of its last stay."""

    def evidence(self) -> str | None:
        """The outcome that it is evidence of, if it is evidence."""
        if self.block and self.due is None and self.outcome != PENDING:
            return self.outcome
        return None


@dataclass(slots=True, eq=False)
class Facts:
    """A case's raw values since its last opening, and when they were given."""

    values: Mapping[str, Raw]
    opened: int | None
    revised: Mapping[str, int] = field(default_factory=dict)

    def revise(self, values: Mapping[str, Raw], at: int | None) -> None:
        """Take up new values. The mappings are replaced, not changed, so one that was read earlier stays as it was."""
        if at is not None and values:
            revised = dict(self.revised)
            for attribute in values:
                earlier = self.given_at(attribute)
                # An older event can change a value only if a wrong clock had dated that.
                if earlier is None or earlier < at or self._differs(attribute, values[attribute]):
                    revised[attribute] = at
            self.revised = revised
        self.values = {**self.values, **values}

    def _differs(self, attribute: str, value: Raw) -> bool:
        return category(value, as_is=True) != category(self.values.get(attribute), as_is=True)

    def given_at(self, attribute: str) -> int | None:
        """The latest date on which an attribute was given a value."""
        if attribute in self.revised:
            return self.revised[attribute]
        if attribute in self.values:
            return self.opened
        return None

    def latest(self, stated: int | None) -> int | None:
        """The date of the newest thing said about the case, given that of its outcome."""
        dates = (self.opened, stated, *self.revised.values())
        return max((at for at in dates if at is not None), default=None)


class Fit(Counts):
    """K and N at a fit. A new partition starts with an empty one."""

    position: int = 0
    partition: int = 0
    """The position at which the attributes in use, or their cuts, last changed."""
    kinds: list[int] = msgspec.field(default_factory=list)
    """How many different values of each attribute in use occur in the evidence."""


class Progress(Totals):
    """How far the fold has come, and what it must remember to go on."""

    position: int = 0
    head: bytes = bytes(32)
    recorded: int = 0
    latest: int | None = None
    """The latest date of any event."""
    last_date: int = UNDATED
    """The date of the last event."""
    clock: int | None = None
    cases: int = 0
    """How many have been numbered."""
    blocks: int = 0
    """How many have been numbered."""

    @property
    def mark(self) -> tuple[int, bytes]:
        """As a log gives its head."""
        return self.position, self.head
