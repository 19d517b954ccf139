"""What queries return. All of it is immutable."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from trisect.events.cases import Decision
from trisect.events.conditions import Range
from trisect.projections.thresholds import Cutoffs

Where = Mapping[str, Range | str | None]
"""A block's value, or its bin, for each attribute in use. None is missing."""


@dataclass(frozen=True, slots=True)
class Rule:
    """One block's decision for one target: if `where`, then `decision`."""

    target: str
    decision: Decision
    label: str
    probability: Fraction | None
    """None when the evidence does not say; the block then defers."""
    member_count: int
    """k: the members among the block's evidence."""
    evidence_count: int
    """n: the block's cases whose outcome counts."""
    block: int | None
    """The block's number; None for values that no case has had."""
    where: Where
    cases: int
    """How many cases the block holds."""
    assessed: bool
    """The probability was supplied from outside."""
    basis: str
    """What the probability rests on, in words."""
    votes: Mapping[str, Decision]
    thresholds: Mapping[str, Cutoffs]
    """Each reviewer's α and β for this block."""
    pooled: Cutoffs | None
    """The panel's α* and β*, under a policy that has them."""
    conflict: bool
    """The block is accepted for more than one target."""


@dataclass(frozen=True, slots=True)
class Verdict(Rule):
    """One case's decision for one target: its block's rule, and the case's own standing."""

    case: str
    outcome: str
    evidence: bool
    """Its own outcome is counted in k and n."""
    lower: bool
    """It is in the target's lower approximation."""
    upper: bool


@dataclass(frozen=True, slots=True)
class Regions:
    """One target's regions and approximations. Everything but `blocks` counts cases."""

    position: int
    head: str
    target: str
    cases: int
    blocks: int
    evidence: int
    members: int
    """The members among the evidence."""
    lower: int
    upper: int
    accept: int
    defer: int
    reject: int
    labels: Mapping[Decision, str]
    notices: tuple[str, ...]
    """What a reader should know: an empty panel, too little evidence, a reviewer who never defers."""


@dataclass(frozen=True, slots=True)
class Move:
    """A case entered or left a target."""

    position: int
    case: str
    inwards: bool
    type: str
    """The event that moved it: a migration, or its opening or withdrawal."""
    via: str | None


@dataclass(frozen=True, slots=True)
class Membership:
    """One target's members between two points."""

    target: str
    before: frozenset[str]
    """X."""
    kept: frozenset[str]
    """X′: X less the cases that moved out."""
    after: frozenset[str]
    """X*: X′ with the cases that moved in."""
    moves: tuple[Move, ...]
