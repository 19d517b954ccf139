"""P(X | block), exactly. None means that the evidence does not say, and the block defers.

Products are kept as whole numerators and denominators, and reduced once at the end.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

CAP = 20
"""How far the attributes together may move the odds, either way, without the block's own evidence."""


class Share(NamedTuple):
    """k members among n evidence cases."""

    k: int
    n: int


def ratio(block: Share) -> Fraction | None:
    """The papers' k/n.

    >>> ratio(Share(1, 2)), ratio(Share(0, 0))
    (Fraction(1, 2), None)
    """
    return Fraction(block.k, block.n) if block.n else None


def naive_bayes(whole: Share, values: Iterable[tuple[Share, int]], smoothing: Fraction) -> Fraction | None:
    """P(X)·ΠP(v|X), over that plus the same for the complement, with `smoothing` added to each count.

    Each of `values` is the share among cases with the block's value, and how many values its attribute has.

    >>> naive_bayes(Share(2, 5), [(Share(1, 2), 2)], Fraction(0))
    Fraction(1, 2)
    """
    s, unit = smoothing.as_integer_ratio()
    members, others = whole.k * unit, (whole.n - whole.k) * unit
    pro, con = members + s, others + s
    for (k, n), kinds in values:
        among_members, among_others = members + s * kinds, others + s * kinds
        pro *= (k * unit + s) * among_others
        con *= ((n - k) * unit + s) * among_members
    return Fraction(pro, pro + con) if whole.n and pro + con else None


def blended(block: Share, whole: Share, values: Sequence[Share], strength: Fraction, floor: int) -> Fraction | None:
    """The block's own k/n, drawn towards a prior q that its values suggest.

    With b = (K + 1) / (N + 2) and m = `strength`, each value has the rate r = (k + m·b) / (n + m);
    odds(q) = odds(b)·Π(odds(r) / odds(b)), the product held within the cap; p = (k + m·q) / (n + m).

    >>> blended(Share(1, 1), Share(10, 20), [], Fraction(20), floor=10)
    Fraction(11, 21)
    """
    if min(whole.k, whole.n - whole.k) < floor:
        return None
    m, unit = strength.as_integer_ratio()
    pro, con = whole.k + 1, whole.n - whole.k + 1  # odds(b)
    scale = (pro + con) * unit
    up = down = 1
    for k, n in values:
        up *= (k * scale + m * pro) * con
        down *= ((n - k) * scale + m * con) * pro
    if up > CAP * down:
        up, down = CAP, 1
    elif down > CAP * up:
        up, down = 1, CAP
    q, over = pro * up, pro * up + con * down
    return Fraction(block.k * unit * over + m * q, (block.n * unit + m) * over)
