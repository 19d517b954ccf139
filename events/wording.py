"""Figures and lists in words."""

from collections.abc import Sequence
from fractions import Fraction

from trisect.events.numbers import spell


def chance(p: Fraction | None) -> str:
    """A probability to four places. Only 0 and 1 themselves are shown as 0 and 1.

    >>> chance(Fraction(2, 3)), chance(Fraction(1, 10**6)), chance(None)
    ('0.6667', '<0.0001', 'none')
    """
    if p is None:
        return "none"
    rounded = round(p, 4)
    if rounded == 0 and p > 0:
        return "<0.0001"
    if rounded == 1 and p < 1:
        return ">0.9999"
    return spell(rounded)


def figure(number: Fraction | float) -> str:
    """A loss or a factor, to three significant digits at least.

    >>> figure(1.2345), figure(12345.6)
    ('1.23', '12,346')
    """
    if -100 < number < 100:
        return f"{float(number):.3g}"
    return f"{round(number):,}"


def percent(share: Fraction | float, places: int = 1) -> str:
    """A share as a percentage. Only none and all are shown as 0% and 100%.

    >>> percent(0.25), percent(1 / 3), percent(0.99999)
    ('25%', '33.3%', '>99.9%')
    """
    percentage = 100 * float(share)
    if 0 < share < 1:
        rounded = round(percentage, places)
        smallest_shown = 10**-places
        if rounded == 0:
            return f"<{smallest_shown}%"
        if rounded == 100:
            return f">{100 - smallest_shown}%"
    digits = f"{percentage:.{places}f}".removesuffix(".0")
    return f"{digits}%"


def join(parts: Sequence[str]) -> str:
    """A list as a sentence would have it.

    >>> join(["red", "green", "blue"])
    'red, green and blue'
    """
    if len(parts) <= 1:
        return "".join(parts)
    all_but_last = ", ".join(parts[:-1])
    return f"{all_but_last} and {parts[-1]}"
