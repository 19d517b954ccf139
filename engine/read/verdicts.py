"""What queries return. All of it is immutable."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from fractions import Fraction

from trisect.events.cases import Decision
from trisect.projections.model.partition import Where
from trisect.projections.model.thresholds import Cutoffs
from trisect.projections.result import Result, Rows


@dataclass(frozen=True, slots=True)
class Rule(Result):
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
class Action(Result):
    """What a person decided, and what the engine `said` at the time."""

    position: int
    target: str
    decision: Decision
    said: Decision
    at: datetime
    by: str | None
    note: str | None
    override: bool
    """It went against an accept or a reject."""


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
    actions: tuple[Action, ...]
    """What people have done about it, in order."""
    overridden: bool
    """One of those actions went against the engine."""
    outdated: bool
    """Since the last action the engine has changed its decision, and not to the one that was taken."""
    withdrawn: bool
    """It has been withdrawn since, and this is how it stood. Only a list of overrides has such rows."""


@dataclass(frozen=True, slots=True)
class Waiting(Verdict):
    """A deferred case on which nobody has acted `since` it was deferred."""

    since: datetime
    waited: timedelta


@dataclass(frozen=True, slots=True)
class Regions(Result):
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
class Move(Result):
    """A case entered or left a target."""

    position: int
    case: str
    inwards: bool
    type: str
    """The event that moved it: a migration, or its opening or withdrawal."""
    via: str | None


@dataclass(frozen=True, slots=True)
class Membership(Result):
    """One target's members between two points."""

    target: str
    before: frozenset[str]
    """X."""
    kept: frozenset[str]
    """X′: X less the cases that moved out."""
    after: frozenset[str]
    """X*: X′ with the cases that moved in."""
    moves: Rows[Move]
