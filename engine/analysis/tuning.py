"""Thresholds from an aim, not from losses.

A case is accepted if its probability is at least α, rejected if it is at most β, and otherwise deferred. An aim is
either a review budget, within which errors are minimised, or two error rates, within which deferrals are.

Only the probabilities that held-out cases really had can change what a pair of thresholds does. Sorted, they are the
*rungs* of a ladder. With running totals of the members and the others below each rung, the errors and deferrals of
any pair of cuts take a few subtractions. The search tries every lower cut and finds the best upper cut for it by
bisection, so its answer is exact.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from itertools import accumulate, groupby
from math import ceil, floor
from operator import itemgetter

from trisect.engine.analysis.findings import Setting, Tuning
from trisect.engine.analysis.requests import Aim
from trisect.events.errors import InvalidInput, counted
from trisect.events.numbers import MAX_DIGITS
from trisect.events.wording import percent
from trisect.projections.result import Rows

Rung = tuple[int, int, int, int]
"""A probability's numerator and denominator, then how many members and how many others had it.

There may be one for each case, so it is a plain tuple.
"""
Pair = tuple[int, int]
"""Two cuts, `low` and `high`: reject the rungs below `low`, and accept those from `high` up."""

_ACCEPT_ALL: Pair = (0, 0)
_CURVE_STEPS = 20
_SHORT_DENOMINATOR = 1_000
"""A threshold with a larger denominator is rounded to a decimal, where that changes no decision."""
_FEWEST_DECIMALS = 3


class Ladder:
    """The different probabilities of held-out cases, ascending, with how many cases lie below each.

    It is made from `chances` in the form of rungs, in any order. A denominator of 0 stands for no probability. So many
    of those cases as were `start_up` cases are left out: they say nothing of how many will be deferred from now on.

    Attributes
    ----------
    rungs
        One for each different probability.
    top
        The number of rungs. A cut is a number from 0 to `top`: how many rungs lie below it.
    members, others, below
        For each cut, how many members, other cases and cases of either sort lie below it.
    silent
        The number of cases that are on no rung. They had no probability, so they defer under any thresholds.
    cases
        The number of cases, with the silent ones.
    """

    def __init__(self, chances: Iterable[Rung], start_up: int = 0) -> None:
        self.rungs, silent = _rungs_of(chances)
        self.silent = silent - start_up
        self.start_up = start_up
        self.top = len(self.rungs)
        self.members = [0, *accumulate(members for _, _, members, _ in self.rungs)]
        self.others = [0, *accumulate(others for _, _, _, others in self.rungs)]
        self.below = [members + others for members, others in zip(self.members, self.others, strict=True)]
        self.cases = self.below[-1] + self.silent

        # Thresholds lie from 0 to 1, so p = 1 is always accepted, and p = 0 is rejected unless all is accepted.
        self._lowest_cut = 0
        self._highest_cut = self.top
        if self.rungs and self._probability(0) == 0:
            self._lowest_cut += 1
        if self.rungs and self._probability(self.top - 1) == 1:
            self._highest_cut -= 1

    def deferred(self, pair: Pair) -> int:
        """How many cases lie between the cuts, or have no probability."""
        low, high = pair
        return self.below[high] - self.below[low] + self.silent

    def errors(self, pair: Pair) -> int:
        """How many members are rejected, and others accepted."""
        low, high = pair
        return self.members[low] + self.others[-1] - self.others[high]

    def reject_error(self, low: int) -> Fraction:
        """The share of members among the cases below a cut."""
        return _share(self.members[low], self.below[low])

    def accept_error(self, high: int) -> Fraction:
        """The share of non-members among the cases above a cut."""
        return _share(self.others[-1] - self.others[high], self.below[-1] - self.below[high])

    def within_budget(self, budget: Fraction) -> Pair | None:
        """The cuts with the fewest errors, and then the fewest deferrals, that defer at most this share of cases.

        None if the cases without a probability are already too many.
        """
        may_defer = floor(budget * self.cases) - self.silent
        if may_defer < 0:
            return None

        best = _ACCEPT_ALL
        fewest_errors = self.errors(best)
        fewest_between = 0
        # This runs for every rung at every step of the curve, so it counts errors and deferrals without calls.
        for low in range(self._lowest_cut, self._highest_cut + 1):
            furthest = bisect_right(self.below, self.below[low] + may_defer) - 1
            high = min(furthest, self._highest_cut)
            errors = self.members[low] + self.others[-1] - self.others[high]
            if errors > fewest_errors:
                continue
            # Rungs just under the upper cut that hold only members can be accepted without another error.
            high = max(low, bisect_left(self.others, self.others[high]))
            between = self.below[high] - self.below[low]
            if errors < fewest_errors or between < fewest_between:
                best = (low, high)
                fewest_errors = errors
                fewest_between = between
        return best

    def within_error_rates(self, accept_error: Fraction, reject_error: Fraction) -> Pair | None:
        """The cuts with the fewest deferrals, and then the fewest errors, that keep within both rates, if any do."""
        highs = [high for high in range(self._highest_cut + 1) if self.accept_error(high) <= accept_error]
        pairs = []
        if self.accept_error(0) <= accept_error:
            pairs.append(_ACCEPT_ALL)
        for low in range(self._lowest_cut, self._highest_cut + 1):
            if self.reject_error(low) <= reject_error:
                nearest = bisect_left(highs, low)
                if nearest < len(highs):
                    pairs.append((low, highs[nearest]))
        return min(pairs, key=lambda pair: (self.deferred(pair), self.errors(pair)), default=None)

    def least_accept_error(self) -> Fraction:
        """The lowest accept error of any cut that accepts something."""
        last_cut = min(self._highest_cut, self.top - 1)
        return min(self.accept_error(high) for high in range(last_cut + 1))

    def least_reject_error(self) -> Fraction | None:
        """The lowest reject error of any cut that rejects something; None if no cut does."""
        return min((self.reject_error(low) for low in range(1, self._highest_cut + 1)), default=None)

    def setting(self, pair: Pair) -> Setting:
        """Thresholds that make these cuts, and what they do to the held-out cases."""
        low, high = pair
        alpha = self._alpha_at(high)
        beta = alpha if low == high else self._beta_at(low)
        deferred = self.deferred(pair)
        errors = self.errors(pair)
        return Setting(
            alpha=alpha,
            beta=beta,
            deferred=Fraction(deferred, self.cases),
            errors=errors,
            error=_share(errors, self.cases - deferred),
            accepted=self.below[-1] - self.below[high],
            accept_error=self.accept_error(high),
            rejected=self.below[low],
            reject_error=self.reject_error(low),
        )

    def _alpha_at(self, cut: int) -> Fraction:
        """The lowest probability above the cut, or a short decimal under it that accepts the same rungs."""
        if cut == self.top:
            return Fraction(1)
        lowest_accepted = self._probability(cut)
        for rounded in _decimals_near(lowest_accepted, floor):
            if cut == 0 or rounded > self._probability(cut - 1):
                return rounded
        return lowest_accepted

    def _beta_at(self, cut: int) -> Fraction:
        """The highest probability below the cut, or a short decimal over it that rejects the same rungs."""
        if cut == 0:
            return Fraction(0)
        highest_rejected = self._probability(cut - 1)
        for rounded in _decimals_near(highest_rejected, ceil):
            if cut == self.top or rounded < self._probability(cut):
                return rounded
        return highest_rejected

    def _probability(self, rung: int) -> Fraction:
        numerator, denominator, _, _ = self.rungs[rung]
        return Fraction(numerator, denominator)


def _share(part: int, whole: int) -> Fraction:
    if whole == 0:
        return Fraction(0)
    return Fraction(part, whole)


def _decimals_near(probability: Fraction, rounding: Callable[[Fraction], int]) -> Iterator[Fraction]:
    """Ever closer roundings of a long fraction. A short one needs none."""
    if probability.denominator <= _SHORT_DENOMINATOR:
        return
    for decimals in range(_FEWEST_DECIMALS, MAX_DIGITS // 2):
        scale = 10**decimals
        yield Fraction(rounding(probability * scale), scale)


def _rungs_of(chances: Iterable[Rung]) -> tuple[list[Rung], int]:
    """Sort and merge the chances that have a probability, and count the cases of the rest.

    Comparing fractions is slow. So the sort is by floats, and only those that tie are compared exactly.
    """
    silent = 0
    with_floats = []
    for chance in chances:
        numerator, denominator, members, others = chance
        if denominator:
            with_floats.append((numerator / denominator, chance))
        else:
            silent += members + others

    by_float = itemgetter(0)
    with_floats.sort(key=by_float)
    rungs = []
    for _, tied in groupby(with_floats, key=by_float):
        rungs += _merged([chance for _, chance in tied])
    return rungs, silent


def _merged(tied: list[Rung]) -> list[Rung]:
    """One rung for each exact probability among chances that round to the same float, ascending."""
    if len(tied) == 1:
        return tied
    rungs = _added_up(tied)
    if len(rungs) == 1:
        return rungs  # They were all written alike, so no fraction has to be reduced.

    in_lowest_terms = []
    for numerator, denominator, members, others in rungs:
        probability = Fraction(numerator, denominator)
        in_lowest_terms.append((probability, members, others))
    in_lowest_terms.sort()
    return _added_up((p.numerator, p.denominator, members, others) for p, members, others in in_lowest_terms)


def _added_up(chances: Iterable[Rung]) -> list[Rung]:
    """Add up the cases of the chances that have the same numerator and denominator, keeping their order."""
    totals: dict[tuple[int, int], Rung] = {}
    for numerator, denominator, members, others in chances:
        key = (numerator, denominator)
        _, _, earlier_members, earlier_others = totals.get(key, (0, 0, 0, 0))
        totals[key] = (numerator, denominator, earlier_members + members, earlier_others + others)
    return list(totals.values())


def tune(
    ladder: Ladder, aim: Aim, target: str | None, remedy: str = "Give some.", caveats: Iterable[str] = ()
) -> Tuning:
    """The thresholds that meet an aim on held-out cases, and the trade-off between deferrals and errors.

    Raises `InvalidInput` if the aim cannot be met, or if no case has a probability. In that case the message ends
    with the `remedy`.
    """
    if not ladder.rungs:
        raise InvalidInput(f"no held-out case has a probability, so no thresholds would decide anything. {remedy}")

    chosen = _setting_for(ladder, aim)
    alpha = beta = None
    notices = list(caveats)
    if ladder.start_up:
        notices.append(
            f"This leaves out {counted(ladder.start_up, 'start-up case')}, decided when too few outcomes were known "
            "for a probability."
        )
    if chosen is not None:
        alpha = chosen.alpha
        beta = chosen.beta
        if chosen.accepted == 0:
            notices.append("These thresholds accept no held-out case.")
        if chosen.rejected == 0:
            notices.append("These thresholds reject no held-out case.")

    return Tuning(
        target=target,
        cases=ladder.cases,
        alpha=alpha,
        beta=beta,
        chosen=chosen,
        curve=_curve(ladder),
        notices=tuple(notices),
        start_up=ladder.start_up,
    )


def _curve(ladder: Ladder) -> Rows[Setting]:
    """The best setting for each of a series of review budgets, without repeats."""
    pairs = []
    for step in range(_CURVE_STEPS + 1):
        pair = ladder.within_budget(Fraction(step, _CURVE_STEPS))
        if pair is not None and pair not in pairs:
            pairs.append(pair)
    return Rows(ladder.setting(pair) for pair in pairs)


def _setting_for(ladder: Ladder, aim: Aim) -> Setting | None:
    if aim.budget is not None:
        return _setting_for_budget(ladder, aim.budget)
    if aim.accept_error is not None and aim.reject_error is not None:
        return _setting_for_error_rates(ladder, aim.accept_error, aim.reject_error)
    return None


def _setting_for_budget(ladder: Ladder, budget: Fraction) -> Setting:
    pair = ladder.within_budget(budget)
    if pair is not None:
        return ladder.setting(pair)

    silent = ladder.silent
    least_budget = _percent_rounded_up(Fraction(silent, ladder.cases))
    raise InvalidInput(
        f"no thresholds defer as little as {percent(budget)}: {silent:,} of {ladder.cases:,} held-out cases "
        f"have no probability, and always defer. The least budget that can be met is {least_budget}."
    )


def _setting_for_error_rates(ladder: Ladder, accept_error: Fraction, reject_error: Fraction) -> Setting:
    pair = ladder.within_error_rates(accept_error, reject_error)
    if pair is not None and ladder.deferred(pair) < ladder.cases:
        return ladder.setting(pair)

    accepting = f"{_percent_rounded_up(ladder.least_accept_error())} among accepted cases"
    rejecting = "nothing can be rejected"
    least_reject_error = ladder.least_reject_error()
    if least_reject_error is not None:
        rejecting = f"{_percent_rounded_up(least_reject_error)} among rejected cases"
    raise InvalidInput(
        "no thresholds that decide anything keep within those error rates. "
        f"The least error that can be reached is {accepting}, and {rejecting}."
    )


def _percent_rounded_up(share: Fraction) -> str:
    """Rounded up, so that asking for the figure that is shown succeeds."""
    return percent(Fraction(ceil(share * 1000), 1000))
