"""The analyses as plain functions, which a view of a log and a plain table both call.

Each checks its arguments, and only then opens the evidence. `View` documents the parameters. The code that needs numpy
is imported inside the functions, so that numpy loads only when an analysis is asked for.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Backtest, Kind, Method, Objective, Reducts, Strategy, Tuning
from trisect.engine.analysis.requests import Aim, Holding, Search
from trisect.engine.arguments import callers_executor, callers_items, flag, is_boolean, optional_text, refusal
from trisect.engine.progress import Report, reporter
from trisect.engine.read.groups import Group
from trisect.events.errors import InvalidInput, located, quoted
from trisect.events.numbers import exact
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.result import Rows

if TYPE_CHECKING:
    from trisect.engine.analysis.trials import Trials

Number = Fraction | float | str
EvidenceSource = Callable[[Holding], AbstractContextManager["Trials"]]
"""Opens the evidence of a log or a table, together with a way to hold its cases out."""

_LONGEST_SEARCH = Fraction(10**9)


def reducts(
    evidence: EvidenceSource,
    *,
    kind: Kind | None,
    target: str | None,
    each_target: bool,
    all: bool,
    alpha: Number | None,
    objective: Objective | None,
    strategy: Strategy,
    seconds: float,
    bins: int | None,
    method: Method | None,
    executor: Executor | None,
    progress: Report | None,
) -> Reducts:
    """Search for sets of attributes that do as well as all of them."""
    from trisect.engine.analysis.reducts import find

    if flag(each_target, "each_target") and target is not None:
        raise InvalidInput("name one target or ask for each, not both.")
    holding = Holding(method=method)
    search = _search(kind, all=all, alpha=alpha, objective=objective, strategy=strategy, seconds=seconds, bins=bins)
    executor = callers_executor(executor)
    report = reporter(progress)
    with evidence(holding) as trials:
        sample = trials.sample
        concerned = _targets_concerned(sample.rulebook, target)
        if kind is None:
            search = _by_cost_if_priced(search, sample.rulebook, concerned)
        searched_for: list[str | None] = [target]
        if each_target:
            searched_for = list(concerned)
        budget = Budget(float(min(search.seconds, _LONGEST_SEARCH)), report, executor)
        return find(sample, trials, search, searched_for, budget)


def is_reduct(
    evidence: EvidenceSource,
    attributes: Sequence[str],
    *,
    kind: Kind | None,
    target: str | None,
    alpha: Number | None,
    objective: Objective | None,
    bins: int | None,
) -> bool:
    """Check a set of attributes against the definition of a reduct."""
    from trisect.engine.analysis import checks
    from trisect.engine.analysis.merging import merge_bins

    chosen = _attribute_names(attributes)
    search = _search(kind, alpha=alpha, objective=objective, bins=bins)
    with evidence(Holding(method="folds")) as trials:
        sample = trials.sample
        for name in chosen:
            if name in sample.protected:
                raise InvalidInput(f"{quoted(name)} is protected, so it is in no reduct. Leave it out.")
            sample.rulebook.model.attribute(name)
        concerned = _targets_concerned(sample.rulebook, target)
        if kind is None:
            search = _by_cost_if_priced(search, sample.rulebook, concerned)
        searched = merge_bins(sample, search.bins).sample
        return checks.is_reduct(searched, chosen, search, target)


def backtest(
    evidence: EvidenceSource,
    *,
    target: str | None,
    folds: int,
    method: Method | None,
    executor: Executor | None,
    progress: Report | None,
    by: str | None = None,
) -> Backtest:
    """Score the engine, and other ways of deciding, on held-out cases."""
    from trisect.engine.analysis.backtest import backtest as run_backtest

    by = optional_text(by, "by")
    holding = Holding(folds=folds, method=method)
    unlimited = _budget_for_holding_out(executor, progress)
    with evidence(holding) as trials:
        target = trials.rulebook.model.target(target)
        groups: Rows[Group] = Rows()
        if by is not None:
            from trisect.engine.analysis.group_rates import held_out_groups

            groups = held_out_groups(trials, by, target, unlimited)
        result, _ = run_backtest(trials, target, unlimited)
    return replace(result, groups=groups)


def tune(
    evidence: EvidenceSource,
    *,
    target: str | None,
    budget: Number | None,
    accept_error: Number | None,
    reject_error: Number | None,
    folds: int,
    method: Method | None,
    executor: Executor | None,
    progress: Report | None,
) -> Tuning:
    """Find the thresholds that best meet an aim on held-out cases."""
    from trisect.engine.analysis import tuning
    from trisect.engine.analysis.trials import lacking

    aim = Aim.parse({"budget": budget, "accept_error": accept_error, "reject_error": reject_error})
    holding = Holding(folds=folds, method=method)
    unlimited = _budget_for_holding_out(executor, progress)
    with evidence(holding) as trials:
        model = trials.rulebook.model
        target = model.target(target)
        held_out = trials.by_todays_settings(target, unlimited)
        caveats = list(trials.caveats(target))
    ladder = tuning.Ladder(held_out.all_chances(), held_out.start_up)
    with located(f"target {quoted(target)}"):
        return tuning.tune(ladder, aim, target, lacking(model, trials.method), caveats)


def learn_thresholds(probabilities: Iterable[Number | None], members: Iterable[object], **aim: Number) -> Tuning:
    """Find the thresholds that best meet an aim, on held-out probabilities from any model.

    This is the search of `View.tune`, with no log and no table.

    Parameters
    ----------
    probabilities : iterable of numbers
        Each case's probability of being a member, from 0 to 1. A case with None is always deferred.
    members : iterable of bool
        Whether each case was a member, in the same order.
    **aim
        Either `budget`, the largest share of cases to defer, for the fewest errors within it. Or both `accept_error`
        and `reject_error`, the largest shares of wrong accepts and wrong rejects, for the fewest deferrals within
        those. Each is from 0 to 1, or a percentage such as "10%". With none, only the curve is worked out.

    Returns
    -------
    Tuning
        The thresholds `alpha` and `beta`, what they did on these cases, and the trade-off as a `curve`.

    Raises
    ------
    InvalidInput
        If the two differ in length, a value is out of range, or no thresholds meet the aim.

    Examples
    --------
    >>> import trisect
    >>> tuning = trisect.learn_thresholds([0.1, 0.4, 0.6, 0.9], [False, True, False, True], budget=0.5)
    >>> tuning.alpha, tuning.chosen.errors
    (Fraction(9, 10), 0)
    """
    from trisect.engine.analysis import tuning

    checked_aim = Aim.parse(aim)
    probabilities = list(callers_items(probabilities, "probabilities", "Give a list with a number for each case."))
    members = list(callers_items(members, "members", "Give a list with True or False for each case."))
    if len(probabilities) != len(members):
        raise InvalidInput(
            f"there are {len(probabilities):,} probabilities and {len(members):,} outcomes. Give one for each."
        )
    chances = []
    for number, (probability, member) in enumerate(zip(probabilities, members, strict=True), 1):
        with located(f"case {number}"):
            chances.append(_chance(probability, member))
    return tuning.tune(tuning.Ladder(chances), checked_aim, None)


def _chance(probability: Number | None, member: object) -> tuple[int, int, int, int]:
    """One case in the form of a rung, where no probability is 0/0."""
    remedy = "give a probability from 0 to 1, and True or False for being a member."
    if not is_boolean(member):
        raise InvalidInput(remedy)
    numerator = denominator = 0
    if probability is not None:
        numerator, denominator = exact(probability).as_integer_ratio()
    if not 0 <= numerator <= denominator:
        raise InvalidInput(remedy)
    if member:
        return numerator, denominator, 1, 0
    return numerator, denominator, 0, 1


def _search(kind: Kind | None, **options: object) -> Search:
    """Options that are None keep their defaults. With no kind named, an alpha or an objective says which is meant."""
    given = {name: value for name, value in options.items() if value is not None}
    if kind is not None:
        given["kind"] = kind
    elif "alpha" in given:
        given["kind"] = "alpha"
    elif "objective" in given:
        given["kind"] = "cost"
    else:
        given["kind"] = "pawlak"
    return Search.parse(given)


def _by_cost_if_priced(search: Search, rulebook: Rulebook, targets: list[str]) -> Search:
    """Where nothing names a kind, a search for one reduct goes by cost if the panel has losses for each target."""
    priced = all(rulebook.losses(target) for target in targets)
    if priced and search.kind == "pawlak" and not search.all:
        return search.model_copy(update={"kind": "cost"})
    return search


def _targets_concerned(rulebook: Rulebook, target: str | None) -> list[str]:
    if target is None:
        return list(rulebook.model.targets)
    return [rulebook.model.target(target)]


def _attribute_names(attributes: Sequence[str]) -> list[str]:
    """One name or several, without repeats."""
    if isinstance(attributes, str):
        return [attributes]
    remedy = "Give a list of the attributes' names."
    names = []
    for name in callers_items(attributes, "attributes", remedy):
        if not isinstance(name, str):
            raise refusal(name, "attributes", remedy)
        names.append(name)
    return list(dict.fromkeys(names))


def _budget_for_holding_out(executor: Executor | None, progress: Report | None) -> Budget:
    return Budget(float("inf"), reporter(progress), callers_executor(executor), stage="Holding out")
