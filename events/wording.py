"""Figures and lists in words."""

from collections.abc import Sequence
from fractions import Fraction

from trisect.events.numbers import spell


def chance(p: Fraction | None) -> str:
    """A probability to four places. Only 0 and 1 themselves are shown as 0 and 1."""
    if p is None:
        return "none"
    if 0 < p < 1 and not 0 < round(p, 4) < 1:
        return "<0.0001" if p < Fraction(1, 2) else ">0.9999"
    return spell(round(p, 4))


def figure(number: Fraction | float) -> str:
    """A loss or a factor, to three significant digits at least."""
    return f"{round(number):,}" if not -100 < number < 100 else f"{float(number):.3g}"


def percent(share: Fraction | float, places: int = 1) -> str:
    """Only none and all are shown as 0% and 100%."""
    if 0 < share < 1 and not 0 < round(100 * float(share), places) < 100:
        return f"<{10**-places}%" if share < 0.5 else f">{100 - 10**-places}%"
    return f"{100 * float(share):.{places}f}".removesuffix(".0") + "%"


def join(parts: Sequence[str]) -> str:
    return " and ".join([", ".join(parts[:-1]), parts[-1]] if len(parts) > 1 else parts)
