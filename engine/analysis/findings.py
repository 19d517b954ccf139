"""What the analyses return. docs/analysis.md explains how to read the figures, and docs/model.md defines them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from trisect.engine.read.groups import Group
from trisect.events.cases import Decision
from trisect.projections.result import Answer, Result, Rows

Kind = Literal["cost", "pawlak", "alpha"]
"""What a reduct achieves: the least cost, the same positive region, or as large an α-positive region."""
Objective = Literal["total", "preserve"]
"""What a cost reduct minimises: result cost plus test cost, or test cost with the result cost kept."""
Strategy = Literal["exact", "add-delete", "delete"]
"""`exact` proves that a reduct is the cheapest or the shortest. The others find some reduct quickly."""
Method = Literal["folds", "opening"]
"""How cases are held out: by cross-validation, or each at its decision point, on the facts dated before it."""


@dataclass(frozen=True, slots=True)
class Reduct(Result):
    """A set of attributes, and what it costs. Costs are sums over the evidence, not means.

    Attributes
    ----------
    attributes : tuple of str
        Their names, in the model's order.
    target : str or None
        The target that it serves, or None if it serves all outcomes together.
    minimal : bool or None
        Whether no proper subset would do; an alpha reduct may contain another. None if there was no time to see,
        and for a baseline.
    result_cost : Fraction or None
        What is lost by taking the best action for each block. It flatters, since it is measured on the evidence that
        the reduct was found in. None if a target that it serves has no losses, as are the total, the saving and the
        held-out cost.
    test_cost : Fraction
        The cost of finding out these attributes for every evidence case.
    total_cost : Fraction or None
        The result cost plus the test cost.
    saving : Fraction or None
        How much less the total is than with all attributes.
    held_out_cost : Fraction or None
        The result cost on held-out cases, each by the losses that apply to it, under the model's estimator and with
        its own bins. None also if there was no time, or too little evidence, to work it out.
    target_costs : mapping of str to Fraction
        For each target that has losses: its own result cost, plus the test cost.

    Examples
    --------
    >>> import trisect
    >>> rows = [["hot", "red"], ["hot", "blue"], ["cold", "red"], ["cold", "blue"]]
    >>> table = trisect.Table(rows, ["ill", "ill", "well", "well"], losses="5,2,5", costs={"x0": 1, "x1": 3})
    >>> reduct = table.reducts().reducts[0]
    >>> reduct.attributes, reduct.test_cost, reduct.saving
    (('x0',), Fraction(4, 1), Fraction(12, 1))
    """

    attributes: tuple[str, ...]
    target: str | None
    minimal: bool | None
    result_cost: Fraction | None
    test_cost: Fraction
    total_cost: Fraction | None
    saving: Fraction | None
    held_out_cost: Fraction | None
    target_costs: Mapping[str, Fraction]


@dataclass(frozen=True, slots=True)
class Reducts(Answer):
    """The answer to `reducts`: sets of attributes that do as well as all of them.

    Attributes
    ----------
    kind : {"cost", "pawlak", "alpha"}
        The kind of reduct that was searched for.
    objective : {"total", "preserve"} or None
        What was minimised. None unless the kind is cost.
    strategy : {"exact", "add-delete", "delete"}
        How the search was made.
    alpha : Fraction or None
        The share that puts a block in the α-positive region. None unless the kind is alpha.
    evidence : int
        The number of evidence cases.
    blocks : int
        The number of blocks that they make on all attributes.
    positive_region : int
        The number of cases in Pawlak's positive region on all attributes or, for alpha reducts, in the α-positive one.
    core : tuple of str
        The attributes that all Pawlak reducts share.
    complete : bool
        Whether the search ended within its limits. If it was exact, it has proved its minimum, or listed them all.
    reducts : Rows of Reduct
        At least one for each target that was searched for, with a target's shortest first.
    baselines : Rows of Reduct
        All attributes, for comparison: one row for each target that has reducts of its own, or one for all outcomes.
    notices : tuple of str
        Anything to know before relying on the answer, in sentences.
    bins : int or None
        The most bins that the search left a number with, or None if there was no limit.
    merged : tuple of str
        The attributes that had more, so that neighbouring ones were merged. Every figure but the held-out costs is
        about the merged bins.

    Examples
    --------
    >>> import trisect
    >>> table = trisect.Table([[0, 0, 0], [0, 1, 1], [1, 0, 0], [1, 1, 1]], ["same", "other", "other", "same"])
    >>> result = table.reducts("pawlak", all=True)
    >>> [reduct.attributes for reduct in result.reducts]
    [('x0', 'x1'), ('x0', 'x2')]
    >>> result.core, result.complete
    (('x0',), True)
    """

    kind: Kind
    objective: Objective | None
    strategy: Strategy
    alpha: Fraction | None
    evidence: int
    blocks: int
    positive_region: int
    core: tuple[str, ...]
    complete: bool
    reducts: Rows[Reduct]
    baselines: Rows[Reduct]
    notices: tuple[str, ...]
    bins: int | None = None
    merged: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Score(Result):
    """How one way of deciding did on held-out cases. A `Backtest` has one for each of its alternatives.

    Attributes
    ----------
    name : str
        The way of deciding, such as "always deferring".
    cost : Fraction or None
        The mean loss for a case. None without losses.
    deferred : Fraction
        The share of the cases that were deferred.
    error : Fraction
        The share of wrong decisions among the cases that were accepted or rejected.
    """

    name: str
    cost: Fraction | None
    deferred: Fraction
    error: Fraction


@dataclass(frozen=True, slots=True)
class Calibration(Result):
    """The held-out cases whose probability lay in one tenth of the scale. A `Backtest` has a table of these.

    Attributes
    ----------
    low, high : float
        The ends of the tenth. It includes `low`, and only the last tenth includes `high`.
    cases : int
        How many cases had such a probability.
    predicted : float
        The mean of their probabilities.
    observed : Fraction
        The share of them that were members. Where probabilities can be trusted, it is close to `predicted`.
    """

    low: float
    high: float
    cases: int
    predicted: float
    observed: Fraction


@dataclass(frozen=True, slots=True)
class Period(Result):
    """How today's settings would have done on the cases of one period. A `Backtest` of a dated log has these.

    Attributes
    ----------
    period : str
        A day, week, month, quarter or year in UTC, such as "2024-03-05", "2024-W10", "2024-03", "2024-Q1" or "2024".
    cases : int
        How many held-out cases had their decision point in it.
    members : int
        How many of them belong to the target.
    start_up : int
        How many could not be tested, because too few outcomes were known yet. They count as deferred.
    cost, deferring_cost : Fraction or None
        The mean loss for a case, and that of deferring every case. None without losses, or if none could be tested.
    deferred : Fraction
        The share of the cases that were deferred.
    error : Fraction
        The share of wrong decisions among the cases that were accepted or rejected.
    """

    period: str
    cases: int
    members: int
    start_up: int
    cost: Fraction | None
    deferring_cost: Fraction | None
    deferred: Fraction
    error: Fraction


@dataclass(frozen=True, slots=True)
class Backtest(Answer):
    """The answer to `backtest`: how today's settings would have decided cases whose outcomes they had not seen.

    Attributes
    ----------
    target : str
        The target that the cases were decided for.
    method : {"folds", "opening"}
        How cases were held out: by cross-validation, or each at its decision point, on the facts dated before it.
    folds : int or None
        The number of folds, if that was the method.
    cases : int
        The number of held-out cases.
    members : int
        How many of them belong to the target.
    estimator : str
        The kind of the model's estimator.
    cost : Fraction or None
        The mean loss for a case, each by the losses that apply to it. None without losses.
    deferred : Fraction
        The share of the cases that were deferred.
    error : Fraction
        The share of wrong decisions among the cases that were accepted or rejected.
    outcomes : mapping of str to (int, int)
        For each decision, how many members and how many others got it.
    beats_deferring : bool or None
        Whether the cost is less than that of deferring every case. None without losses, or if no case could be tested.
    alternatives : Rows of Score
        Other ways of deciding the same cases: always deferring, the best two-way rule, and the other estimators. If
        the rules changed while cases were being decided, and no case was recorded late, the rules of the day come last.
    calibration : Rows of Calibration
        One row for each tenth of the scale in which some case's probability lay.
    sentences : tuple of str
        The findings in words.
    start_up : int
        How many of the cases could not be tested, because too few outcomes were known yet. They count as deferred.
    periods : Rows of Period
        The same cases by the date of their decision point. Empty if the method was folds.
    groups : Rows of Group
        The same cases by the attribute `by`, if one was given.

    Examples
    --------
    >>> import trisect
    >>> table = trisect.Table([["hot"], ["cold"]] * 50, ["ill", "well"] * 50, target="ill", losses="5,2,5")
    >>> result = table.backtest()
    >>> result.beats_deferring, result.outcomes["accept"]
    (True, (50, 0))
    >>> result.alternatives[0].name, result.alternatives[0].cost
    ('always deferring', Fraction(2, 1))
    """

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
    beats_deferring: bool | None
    alternatives: Rows[Score]
    calibration: Rows[Calibration]
    sentences: tuple[str, ...]
    start_up: int
    periods: Rows[Period]
    groups: Rows[Group] = field(default_factory=Rows)


@dataclass(frozen=True, slots=True)
class Setting(Result):
    """A pair of thresholds, and what it would have done on held-out cases. A `Tuning` has these.

    Attributes
    ----------
    alpha : Fraction
        A case is accepted if its probability is at least this.
    beta : Fraction
        Otherwise it is rejected if its probability is at most this.
    deferred : Fraction
        The share of the cases that were deferred, including those that had no probability.
    errors : int
        The number of wrong decisions.
    error : Fraction
        Their share among the cases that were accepted or rejected.
    accepted : int
        The number of cases that were accepted.
    accept_error : Fraction
        The share of non-members among those.
    rejected : int
        The number of cases that were rejected.
    reject_error : Fraction
        The share of members among those.
    """

    alpha: Fraction
    beta: Fraction
    deferred: Fraction
    errors: int
    error: Fraction
    accepted: int
    accept_error: Fraction
    rejected: int
    reject_error: Fraction


@dataclass(frozen=True, slots=True)
class Tuning(Answer):
    """The answer to `tune` and `learn_thresholds`: the thresholds that meet an aim on held-out cases.

    Attributes
    ----------
    target : str or None
        The target that was tuned for. None from `learn_thresholds`.
    cases : int
        The number of held-out cases.
    alpha, beta : Fraction or None
        The thresholds. None if no aim was given.
    chosen : Setting or None
        What they do on the held-out cases. They were chosen on those, so expect a little worse on new ones.
    curve : Rows of Setting
        The setting with the fewest errors for each review budget, in steps of a twentieth and without repeats.
    notices : tuple of str
        Anything to know before relying on the thresholds, in sentences.
    start_up : int
        How many more cases were left out, because too few outcomes were known when they were decided.

    Examples
    --------
    >>> import trisect
    >>> tuning = trisect.learn_thresholds([0.1, 0.4, 0.6, 0.9], [False, True, False, True], budget=0.5)
    >>> tuning.alpha, tuning.beta
    (Fraction(9, 10), Fraction(1, 10))
    >>> tuning.chosen.deferred, tuning.chosen.errors
    (Fraction(1, 2), 0)
    """

    target: str | None
    cases: int
    alpha: Fraction | None
    beta: Fraction | None
    chosen: Setting | None
    curve: Rows[Setting]
    notices: tuple[str, ...]
    start_up: int = 0
