"""P(X | block), exactly. Products are kept as whole numerators and denominators, and never reduced on the way."""

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

CAP = 20
"""How far the attributes together may move the odds, either way, without the block's own evidence."""
Pull = tuple[int, int]
"""The factor by which one value multiplies the odds, as a numerator and a denominator."""


class Share(NamedTuple):
    """k members among n evidence cases."""

    k: int
    n: int


class Estimate(NamedTuple):
    """How a block's own evidence gives its probability: p = (k·weight + pro) / (n·weight + total).

    >>> RATIO.at(Share(1, 2)), RATIO.at(Share(0, 0))
    (Fraction(1, 2), None)
    """

    weight: int
    pro: int
    total: int

    def at(self, share: Share) -> Fraction | None:
        """None means that the evidence does not say, and the block defers."""
        denominator = share.n * self.weight + self.total
        return Fraction(share.k * self.weight + self.pro, denominator) if denominator else None


RATIO = Estimate(1, 0, 0)
"""The papers' k/n."""
SILENT = Estimate(0, 0, 0)


def product(pulls: Iterable[Pull]) -> Pull:
    up = down = 1
    for numerator, denominator in pulls:
        up *= numerator
        down *= denominator
    return up, down


def likelihood_ratio(whole: Share, value: Share, kinds: int, smoothing: Fraction) -> Pull:
    """P(v|X) / P(v|not X), for a value of an attribute that has so many `kinds`, with `smoothing` on each count."""
    s, unit = smoothing.as_integer_ratio()
    members, others = whole.k * unit + s * kinds, (whole.n - whole.k) * unit + s * kinds
    return (value.k * unit + s) * others, ((value.n - value.k) * unit + s) * members


def naive_bayes(whole: Share, pulls: Iterable[Pull], smoothing: Fraction) -> Estimate:
    """P(X)·ΠP(v|X), over that plus the same for the complement.

    >>> whole, none = Share(2, 5), Fraction(0)
    >>> naive_bayes(whole, [likelihood_ratio(whole, Share(1, 2), 2, none)], none).at(Share(0, 0))
    Fraction(1, 2)
    """
    s, unit = smoothing.as_integer_ratio()
    up, down = product(pulls)
    pro, con = (whole.k * unit + s) * up, ((whole.n - whole.k) * unit + s) * down
    return Estimate(0, pro, pro + con) if whole.n else SILENT


def odds_ratio(whole: Share, value: Share, strength: Fraction) -> Pull:
    """odds(r) / odds(b), with b = (K + 1) / (N + 2), m = `strength`, and the value's r = (k + m·b) / (n + m)."""
    m, unit = strength.as_integer_ratio()
    pro, con, scale = whole.k + 1, whole.n - whole.k + 1, (whole.n + 2) * unit
    return (value.k * scale + m * pro) * con, ((value.n - value.k) * scale + m * con) * pro


def blended(whole: Share, pulls: Iterable[Pull], strength: Fraction, floor: int) -> Estimate:
    """The block's own k/n, drawn towards a prior q that its values suggest.

    odds(q) = odds(b)·Π(odds(r) / odds(b)), the product held within the cap; p = (k + m·q) / (n + m).

    >>> blended(Share(10, 20), [], Fraction(20), floor=10).at(Share(1, 1))
    Fraction(11, 21)
    """
    members, others = whole.k, whole.n - whole.k
    if members < floor or others < floor:
        return SILENT
    up, down = product(pulls)
    if up > CAP * down:
        up, down = CAP, 1
    elif down > CAP * up:
        up, down = 1, CAP
    m, unit = strength.as_integer_ratio()
    q = (members + 1) * up
    over = q + (others + 1) * down
    return Estimate(unit * over, m * q, m * over)
