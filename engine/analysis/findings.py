"""What the analyses return."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from trisect.events.cases import Decision
from trisect.projections.result import Result, Rows

Kind = Literal["cost", "pawlak", "alpha"]
Objective = Literal["total", "preserve"]
Strategy = Literal["exact", "add-delete", "delete"]
Method = Literal["folds", "opening"]


@dataclass(frozen=True, slots=True)
class Reduct(Result):
    """A set of attributes. Costs are sums over the evidence, and None without losses."""

    attributes: tuple[str, ...]
    target: str | None
    """None unless it is class-specific."""
    minimal: bool | None
    """No proper subset would do. An alpha reduct may hold another; None if there was no time to see."""
    result_cost: Fraction | None
    test_cost: Fraction
    total_cost: Fraction | None
    saving: Fraction | None
    """How much less the total is than with all attributes."""
    held_out_cost: Fraction | None
    """The result cost on held-out cases, under the model's estimator; None also if there was no time for it."""
    target_costs: Mapping[str, Fraction]
    """For each target that has losses: its own result cost, plus the test cost."""


@dataclass(frozen=True, slots=True)
class Reducts(Result):
    kind: Kind
    objective: Objective | None
    strategy: Strategy
    alpha: Fraction | None
    evidence: int
    blocks: int
    positive_region: int
    """On all attributes, in cases: Pawlak's, or for alpha reducts the α-positive region."""
    core: tuple[str, ...]
    """The attributes that all Pawlak reducts share."""
    complete: bool
    """The search ended within its time. If it was exact, it has proved its minimum, or listed them all."""
    reducts: Rows[Reduct]
    baselines: Rows[Reduct]
    """All attributes, for comparison: one for each target that has reducts of its own."""
    notices: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Score(Result):
    """How one way of deciding did on held-out cases."""

    name: str
    cost: Fraction | None
    """The mean loss for a case; None without losses."""
    deferred: Fraction
    error: Fraction
    """The share of wrong decisions among the cases that were decided."""


@dataclass(frozen=True, slots=True)
class Calibration(Result):
    """The held-out cases whose probability lay in one tenth of the scale."""

    low: float
    high: float
    cases: int
    predicted: float
    observed: Fraction


@dataclass(frozen=True, slots=True)
class Backtest(Result):
    target: str
    method: Method
    folds: int | None
    cases: int
    members: int
    estimator: str
    cost: Fraction | None
    deferred: Fraction
    error: Fraction
    outcomes: Mapping[Decision, tuple[int, int]]
    """For each decision, how many members and how many others got it."""
    beats_deferring: bool | None
    alternatives: Rows[Score]
    calibration: Rows[Calibration]
    sentences: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Setting(Result):
    """A pair of thresholds, and what it would have done on held-out cases."""

    alpha: Fraction
    beta: Fraction
    deferred: Fraction
    errors: int
    error: Fraction
    """Among the cases that were decided."""
    accepted: int
    accept_error: Fraction
    """The share of non-members among the accepted."""
    rejected: int
    reject_error: Fraction


@dataclass(frozen=True, slots=True)
class Tuning(Result):
    """The thresholds that meet an aim. With no aim there is only the curve."""

    target: str | None
    cases: int
    alpha: Fraction | None
    beta: Fraction | None
    chosen: Setting | None
    curve: Rows[Setting]
    """The fewest errors for each review budget, in steps of a twentieth."""
    notices: tuple[str, ...]
