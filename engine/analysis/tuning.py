"""Thresholds from an aim, not from losses. Both cuts are searched exactly over the probabilities that occurred."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import accumulate, groupby
from math import ceil, floor

from trisect.engine.analysis.findings import Setting, Tuning
from trisect.engine.analysis.requests import Aim
from trisect.events.errors import InvalidInput
from trisect.events.numbers import MAX_DIGITS
from trisect.events.wording import percent
from trisect.projections.result import Rows

_STEPS = 20
Pair = tuple[int, int]
"""Reject below the first rung, and accept from the second."""


class Ladder:
    """The different probabilities, ascending, with how many members and others lie below each."""

    def __init__(self, chances: Iterable[tuple[int, int, int, int]]) -> None:
        self.rungs: list[tuple[int, int, int, int]] = []
        self.silent = [0, 0]
        """The members and the others that have no probability."""
        known = []
        for chance in chances:
            if chance[1]:
                known.append((chance[0] / chance[1], chance))
            else:
                self.silent = [self.silent[0] + chance[2], self.silent[1] + chance[3]]
        known.sort(key=lambda each: each[0])
        for _, alike in groupby(known, key=lambda each: each[0]):
            self.rungs += _merged([chance for _, chance in alike])
        self.members, self.others = ([0, *accumulate(rung[side] for rung in self.rungs)] for side in (2, 3))
        self.below = [members + others for members, others in zip(self.members, self.others, strict=True)]
        self.top, self.cases = len(self.rungs), self.below[-1] + sum(self.silent)
        # Thresholds lie from 0 to 1, so p = 1 is always accepted, and p = 0 is rejected unless all is accepted.
        self._lowest = int(bool(self.rungs) and self.rungs[0][0] == 0)
        self._highest = self.top - int(bool(self.rungs) and self.rungs[-1][0] == self.rungs[-1][1])

    def deferred(self, pair: Pair) -> int:
        return self.below[pair[1]] - self.below[pair[0]] + sum(self.silent)

    def errors(self, pair: Pair) -> int:
        return self.members[pair[0]] + self.others[-1] - self.others[pair[1]]

    def reject_error(self, low: int) -> Fraction:
        return Fraction(self.members[low], self.below[low] or 1)

    def accept_error(self, high: int) -> Fraction:
        return Fraction(self.others[-1] - self.others[high], (self.below[-1] - self.below[high]) or 1)

    def within(self, budget: Fraction) -> Pair | None:
        """The fewest errors, and then the fewest deferrals, within a review budget."""
        if (room := floor(budget * self.cases) - sum(self.silent)) < 0:
            return None
        best, least = (0, 0), (self.others[-1], 0)
        for low in range(self._lowest, self._highest + 1):
            high = min(bisect_right(self.below, self.below[low] + room) - 1, self._highest)
            if (errors := self.members[low] + self.others[-1] - self.others[high]) <= least[0]:
                high = max(low, bisect_left(self.others, self.others[high]))
                if (found := (errors, self.below[high] - self.below[low])) < least:
                    best, least = (low, high), found
        return best

    def under(self, accept_error: Fraction, reject_error: Fraction) -> Pair | None:
        """The fewest deferrals, and then the fewest errors, within two error rates."""
        highs = [high for high in range(self._highest + 1) if self.accept_error(high) <= accept_error]
        pairs = [(0, 0)] if highs[:1] == [0] else []
        for low in range(self._lowest, self._highest + 1):
            if self.reject_error(low) <= reject_error and (place := bisect_left(highs, low)) < len(highs):
                pairs.append((low, highs[place]))
        return min(pairs, key=lambda pair: (self.deferred(pair), self.errors(pair)), default=None)

    def reachable(self) -> str:
        accept = min(map(self.accept_error, range(min(self._highest + 1, self.top))))
        reject = min(map(self.reject_error, range(1, self._highest + 1)), default=None)
        rejecting = "nothing can be rejected" if reject is None else f"{_at_least(reject)} among rejected cases"
        return f"The least error that can be reached is {_at_least(accept)} among accepted cases, and {rejecting}."

    def setting(self, pair: Pair) -> Setting:
        low, high = pair
        alpha = self._between(high, upper=True)
        deferred, errors = self.deferred(pair), self.errors(pair)
        return Setting(
            alpha=alpha,
            beta=alpha if low == high else self._between(low, upper=False),
            deferred=Fraction(deferred, self.cases),
            errors=errors,
            error=Fraction(errors, (self.cases - deferred) or 1),
            accepted=self.below[-1] - self.below[high],
            accept_error=self.accept_error(high),
            rejected=self.below[low],
            reject_error=self.reject_error(low),
        )

    def _between(self, rung: int, upper: bool) -> Fraction:
        """A threshold that parts a rung from the one below: the one's own p or the other's, or a short decimal."""
        if rung == (self.top if upper else 0):
            return Fraction(upper)
        own = Fraction(*self.rungs[rung - (not upper)][:2])
        beyond = rung - 1 if upper else rung
        other = Fraction(*self.rungs[beyond][:2]) if 0 <= beyond < self.top else Fraction(-1 if upper else 2)
        for places in range(3, MAX_DIGITS // 2) if own.denominator > 1_000 else ():
            rounded = Fraction((floor if upper else ceil)(own * 10**places), 10**places)
            if (rounded > other) if upper else (rounded < other):
                return rounded
        return own


def _at_least(share: Fraction) -> str:
    """Rounded up, so that asking for it succeeds."""
    return percent(Fraction(ceil(share * 1000), 1000))


def _merged(alike: list[tuple[int, int, int, int]]) -> Iterator[tuple[int, int, int, int]]:
    """Probabilities that round to the same float, told apart exactly."""
    sums: dict[tuple[int, int], tuple[int, int]] = {}
    for numerator, denominator, members, others in alike:
        before = sums.get((numerator, denominator), (0, 0))
        sums[numerator, denominator] = before[0] + members, before[1] + others
    if len(sums) == 1:
        yield from ((*p, *counts) for p, counts in sums.items())
        return
    for p, same in groupby(sorted((Fraction(*p), counts) for p, counts in sums.items()), key=lambda each: each[0]):
        members, others = map(sum, zip(*(counts for _, counts in same), strict=True))
        yield p.numerator, p.denominator, members, others


def tune(ladder: Ladder, aim: Aim, target: str | None, remedy: str = "Give some.") -> Tuning:
    if not ladder.top:
        raise InvalidInput(f"no held-out case has a probability, so no thresholds would decide anything. {remedy}")
    chosen = None if (pair := _meeting(ladder, aim)) is None else ladder.setting(pair)
    pairs = dict.fromkeys(ladder.within(Fraction(step, _STEPS)) for step in range(_STEPS + 1))
    notices = [
        f"These thresholds {verb} no held-out case."
        for verb, count in (("accept", chosen and chosen.accepted), ("reject", chosen and chosen.rejected))
        if count == 0
    ]
    curve = Rows(ladder.setting(each) for each in pairs if each)
    alpha, beta = (chosen.alpha, chosen.beta) if chosen else (None, None)
    return Tuning(target, ladder.cases, alpha, beta, chosen, curve, tuple(notices))


def _meeting(ladder: Ladder, aim: Aim) -> Pair | None:
    if aim.budget is not None:
        if (pair := ladder.within(aim.budget)) is None:
            least = _at_least(Fraction(sum(ladder.silent), ladder.cases))
            raise InvalidInput(
                f"no thresholds defer as little as {percent(aim.budget)}: {sum(ladder.silent):,} of {ladder.cases:,} "
                f"held-out cases have no probability, and always defer. The least budget that can be met is {least}."
            )
        return pair
    if aim.accept_error is None or aim.reject_error is None:
        return None
    pair = ladder.under(aim.accept_error, aim.reject_error)
    if pair is None or ladder.deferred(pair) == ladder.cases:
        raise InvalidInput(f"no thresholds that decide anything keep within those error rates. {ladder.reachable()}")
    return pair
