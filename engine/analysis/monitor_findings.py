"""What the monitor returns. docs/monitoring.md explains how to read the figures."""

from dataclasses import dataclass
from fractions import Fraction

from trisect.engine.read.groups import Group
from trisect.projections.result import Answer, Result, Rows


@dataclass(frozen=True, slots=True)
class Drift(Result):
    """Outcomes that differ from earlier ones, and from what was predicted, by more than chance explains.

    Attributes
    ----------
    attribute : str or None
        None if it is about all the cases.
    name : str
        The cases in words, such as "colour = red" or "all cases".
    since : str
        The first period that they are taken from. A period with few outcomes is judged together with earlier ones.
    known : int
        How many of them have a known outcome.
    observed : Fraction
        The share of members among those.
    predicted : float or None
        The mean of their probabilities. None unless most had one.
    before : Fraction
        The share of members among such cases in earlier periods.
    before_since : str
        The first of those earlier periods.
    """

    attribute: str | None
    name: str
    since: str
    known: int
    observed: Fraction
    predicted: float | None
    before: Fraction
    before_since: str


@dataclass(frozen=True, slots=True)
class MixShift(Result):
    """How the values of an attribute in one period differ from those in the few periods before it.

    Attributes
    ----------
    attribute : str
    distance : Fraction
        The share of the cases that would need another value for the mix to be as it was.
    name : str
        The value, or the range, whose share moved most, such as "colour = red".
    before, after : Fraction
        Its share in the earlier periods, and in this one.
    """

    attribute: str
    distance: Fraction
    name: str
    before: Fraction
    after: Fraction


@dataclass(frozen=True, slots=True)
class MonitoredPeriod(Result):
    """The cases whose decision point lay in one period, and how they have turned out. A `Monitoring` has these.

    Attributes
    ----------
    period : str
        A day, week, month, quarter or year in UTC, such as "2024-03-05", "2024-W10", "2024-03", "2024-Q1" or "2024".
    cases : int
        How many there are. Those that have been withdrawn are left out.
    replayed : int
        How many are history, and so have the decision that today's settings would have given them then.
    undecided : int
        How many came with the log's first outcomes, in an undated table. They have no decision, and so no cost.
    accept, defer, reject : int
        How many of the others got each decision.
    overrides : int
        On how many somebody has gone against an accept or a reject.
    known, unknown : int
        How many have an outcome that counts, and how many do not.
    members : int
        The members among the known.
    observed : Fraction or None
        Their share of the known.
    with_probability : int
        How many of the known had a probability.
    predicted : float or None
        The mean of those probabilities.
    cost, deferring_cost : Fraction or None
        The mean loss for a known case, and that of deferring them all. None without losses.
    judged : bool
        Whether enough outcomes are in, of this period and of earlier ones, to say if it is off.
    drifts : Rows of Drift
        In what ways it is off: all cases first, then the clearest, three at most. Empty if it is not.
    moved : Rows of MixShift
        The attributes whose mix moved by more than chance explains: the three that moved most.
    groups : Rows of Group
        Its cases by the attribute `by`, if one was given.
    """

    period: str
    cases: int
    replayed: int
    undecided: int
    accept: int
    defer: int
    reject: int
    overrides: int
    known: int
    unknown: int
    members: int
    observed: Fraction | None
    with_probability: int
    predicted: float | None
    cost: Fraction | None
    deferring_cost: Fraction | None
    judged: bool
    drifts: Rows[Drift]
    moved: Rows[MixShift]
    groups: Rows[Group]


@dataclass(frozen=True, slots=True)
class Monitoring(Answer):
    """The answer to `monitor`: the decisions and their outcomes, period by period.

    Attributes
    ----------
    target : str
    every : str
        The length of a period.
    alarm : bool
        Whether the latest period that can be judged is off by more than chance explains.
    judged : str or None
        That period. None if none can be judged yet.
    sentences : tuple of str
        The findings in words.
    periods : Rows of MonitoredPeriod
        Each period in which a case was decided, the earliest first.
    groups : Rows of Group
        The cases of all periods by the attribute `by`, if one was given.
    """

    target: str
    every: str
    alarm: bool
    judged: str | None
    sentences: tuple[str, ...]
    periods: Rows[MonitoredPeriod]
    groups: Rows[Group]
