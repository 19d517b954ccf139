"""A panel's thresholds as whole points: for most cases, and for those that reviewers' exceptions cover."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from trisect.events.cases import ACCEPT, DEFER, REJECT, Decision
from trisect.events.conditions import describe
from trisect.projections.model.partition import Code, Selector
from trisect.projections.model.points import chance_of
from trisect.projections.model.policies import Panel
from trisect.projections.model.rulebook import Reviewer, Rulebook, Stances
from trisect.projections.result import Result

_Allowed = Mapping[int, frozenset[Code]]
"""Places in a block's key, and the codes allowed at each."""


@dataclass(frozen=True, slots=True)
class PointCutoffs(Result):
    """The totals at which a panel's decision changes. Those between the two cut-offs are deferred.

    Attributes
    ----------
    accept_from : int or None
        The lowest total that is accepted. None if there is no lowest: no total is accepted, or every one is.
    reject_up_to : int or None
        The highest total that is rejected. None if no total is rejected, or every one is.
    always : {"accept", "defer", "reject"} or None
        The decision, if it is the same for every total. An empty panel always defers.
    condition : str or None
        In `Scorecard.exceptions`, the cases that these cut-offs are for.
    per : tuple of str
        In a `Scorecard`, the amounts that the losses go by. If there are any, each case has cut-offs of its own, which
        its explanation gives, and there are none here.
    """

    accept_from: int | None
    reject_up_to: int | None
    always: Decision | None
    condition: str | None
    per: tuple[str, ...] = ()


def point_cutoffs(panel: Panel, condition: str | None = None) -> PointCutoffs:
    """Found by asking the panel itself. As the total rises its decision never falls, so halving works."""
    if panel.lacking:
        return PointCutoffs(accept_from=None, reject_up_to=None, always=None, condition=condition, per=panel.lacking)

    def decision(total: int) -> Decision:
        return panel.decide(*chance_of(total))

    reach = _reach(panel)
    lowest = decision(-reach)
    highest = decision(reach)
    if lowest == highest:
        return PointCutoffs(accept_from=None, reject_up_to=None, always=lowest, condition=condition)
    totals = range(-reach, reach + 1)
    accept_from = reject_up_to = None
    if highest == ACCEPT:
        accept_from = totals[bisect_left(totals, True, key=lambda total: decision(total) == ACCEPT)]
    if lowest == REJECT:
        reject_up_to = totals[bisect_left(totals, True, key=lambda total: decision(total) != REJECT) - 1]
    return PointCutoffs(accept_from=accept_from, reject_up_to=reject_up_to, always=None, condition=condition)


def _reach(panel: Panel) -> int:
    """A total beyond which, either way, the decision changes no more. No total reaches a threshold of 0 or 1."""
    limits = panel.limits()
    thresholds = (limits.alpha, limits.beta) if limits else ()
    margins = [min(threshold, 1 - threshold) for threshold in thresholds if 0 < threshold < 1]
    reach = 1
    while margins and Fraction(*chance_of(-reach)) >= min(margins):
        reach *= 2
    return reach


def distances(cutoffs: PointCutoffs, total: int) -> dict[Decision, int]:
    """For each other decision that some total gets, the fewest points more (or, if negative, fewer) that bring it."""
    accept_from = cutoffs.accept_from
    reject_up_to = cutoffs.reject_up_to
    nearest: dict[Decision, int] = {}
    if accept_from is not None and total < accept_from:
        nearest[ACCEPT] = accept_from
    if reject_up_to is not None and total > reject_up_to:
        nearest[REJECT] = reject_up_to
    if accept_from is not None and total >= accept_from and accept_from - 1 != reject_up_to:
        nearest[DEFER] = accept_from - 1
    if reject_up_to is not None and total <= reject_up_to and reject_up_to + 1 != accept_from:
        nearest[DEFER] = reject_up_to + 1
    in_order = sorted(nearest, key=lambda decision: abs(nearest[decision] - total))
    return {decision: nearest[decision] - total for decision in in_order}


def general_cutoffs(rulebook: Rulebook, target: str) -> PointCutoffs:
    """For the cases that no exception for some blocks covers."""
    return point_cutoffs(rulebook.panel_of(rulebook.general_stances(target)))


class _Combination(NamedTuple):
    """A stance for each reviewer so far, and the blocks that meet all of them."""

    stances: tuple[int, ...]
    allowed: _Allowed
    conditions: tuple[str, ...]


def exception_cutoffs(rulebook: Rulebook, target: str, most: int) -> list[PointCutoffs]:
    """For the first `most` ways in which reviewers' exceptions can meet in a case.

    Each reviewer's first matching stance wins, and these are in the order of those stances. So the first of them whose
    condition a case meets is the one that decides it.
    """
    combinations = [_Combination(stances=(), allowed={}, conditions=())]
    for reviewer in rulebook.reviewers.values():
        combinations = list(islice(_with_reviewer(combinations, reviewer, target), most))
    return [
        point_cutoffs(
            rulebook.panel_of(Stances(combination.stances)), " and ".join(dict.fromkeys(combination.conditions))
        )
        for combination in combinations
        if combination.conditions
    ]


def _with_reviewer(combinations: list[_Combination], reviewer: Reviewer, target: str) -> Iterator[_Combination]:
    """Each combination with each of a reviewer's stances, unless no block meets it or an earlier one takes them all."""
    earlier: list[_Allowed] = []
    for combination in combinations:
        for place, stance in enumerate(reviewer.stances):
            if stance.target not in (None, target):
                continue
            allowed = _narrowed(combination.allowed, stance.where)
            if not all(allowed.values()) or any(_covers(other, allowed) for other in earlier):
                continue
            earlier.append(allowed)
            conditions = combination.conditions
            if stance.where:
                conditions += (describe(reviewer.joined.exceptions[place].where),)
            yield _Combination((*combination.stances, place), allowed, conditions)


def _narrowed(allowed: _Allowed, selector: Selector) -> _Allowed:
    narrowed = dict(allowed)
    for place, codes in selector:
        narrowed[place] = codes & allowed.get(place, codes)
    return narrowed


def _covers(wide: _Allowed, narrow: _Allowed) -> bool:
    return all(place in narrow and narrow[place] <= codes for place, codes in wide.items())
