"""Numbers as people and spreadsheets write them, and where to cut a column of them."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from fractions import Fraction
from itertools import accumulate
from typing import Literal

from trisect.events.errors import InvalidInput
from trisect.events.numbers import exact
from trisect.events.values import Raw, raw

Mark = Literal["point", "comma"]
MARKS: tuple[Mark, ...] = ("point", "comma")
BINS = 4

_WRAPPED = re.compile(
    r"(\()?([-+−–]?) ?[$€£¥₹]? ?([-+−–]?)([\d.,][\d.,'’ ]*?)([eE][-+]?\d+)? ?([$€£¥₹%]?)(-?)(?(1)\))", re.ASCII
)
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:([{group}'’ ])\d{{3}})(?:\2\d{{3}})*|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:[{point}](\d*))?"
    )
    for mark, point, group in (("point", ".", ","), ("comma", ",", "."))
}
# Spaces that do not break, and the full-width forms of ASCII.
_TO_ASCII = dict.fromkeys((0xA0, 0x202F, 0x2009), 0x20) | {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_PLAIN = re.compile(r"-?\d{1,7}\.\d{1,8}", re.ASCII)


def read_number(text: str, mark: Mark) -> Raw:
    """The number that this is with that decimal mark, or None.

    >>> [read_number(text, "comma") for text in ("1.200,50", "12 %", "(3,5)", "12 mo")]
    [1200.5, 0.12, -3.5, None]
    """
    if text.isascii() and text.isdigit() and len(text) < 100:
        return int(text)
    if mark == "point" and _PLAIN.fullmatch(text):
        return raw(float(text))
    if len(text) > 100 or not (outer := _WRAPPED.fullmatch(text.translate(_TO_ASCII))):
        return None
    bracket, sign, inner_sign, digits, exponent, unit, late_sign = outer.groups()
    signs = (bracket or "") + sign + inner_sign + late_sign
    if len(signs) > 1 or not (parts := _DIGITS[mark].fullmatch(digits)) or not (parts[1] or parts[3]):
        return None
    try:
        number = exact(f"0{re.sub(r'[^0-9]', '', parts[1])}.{parts[3] or 0}{exponent or ''}")
    except InvalidInput:
        return None
    return raw((number if signs in ("", "+") else -number) / (100 if unit == "%" else 1))


def quantile_cuts(counts: Mapping[int | float, int]) -> tuple[Fraction, ...]:
    """Cuts that make the bins as even as ties allow. None is at the minimum, so no bin is empty.

    Each bin takes its share of what the earlier ones left, so a column that is mostly 0 still gets all four.

    >>> [int(cut) for cut in quantile_cuts({0: 80, 1: 8, 2: 6, 3: 3, 9: 3})]
    [1, 2, 3]
    """
    values = sorted(counts)
    below = [0, *accumulate(counts[value] for value in values)]
    cuts, start = [], 0
    for bins in range(BINS, 1, -1):
        aim = below[start] + Fraction(below[-1] - below[start], bins)
        above = bisect_left(below, aim)
        near = [index for index in (above - 1, above) if start < index < len(values)]
        if not near:
            break
        start = min(near, key=lambda index: abs(below[index] - aim))
        cuts.append(exact(values[start]))
    return tuple(cuts)
