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

DecimalMark = Literal["point", "comma"]
_LONGEST_NUMERAL = 100

_PLAIN_DECIMAL = re.compile(r"-?\d{1,7}\.\d{1,8}", re.ASCII)
"""It has at most 15 digits, so a float holds it without loss."""

_NUMERAL = re.compile(
    r"""
    (?P<bracket> \( )?                          # Accountants put a negative amount in brackets.
    (?P<sign> [-+−–]? ) [ ]?
    [$€£¥₹]? [ ]?
    (?P<inner_sign> [-+−–]? )
    (?P<digits> [\d.,] [\d.,'’ ]*? )
    (?P<exponent> [eE] [-+]? \d+ )? [ ]?
    (?P<unit> [$€£¥₹%]? )
    (?P<trailing_sign> -? )
    (?(bracket) \) )
    """,
    re.ASCII | re.VERBOSE,
)


def _digits_pattern(decimal_mark: str, thousands_mark: str) -> re.Pattern[str]:
    return re.compile(
        rf"""
        (?P<whole>
            \d*
            | [1-9] \d{{0,2}} (?P<gap> [{thousands_mark}'’ ] ) \d{{3}} (?: (?P=gap) \d{{3}} )*    # 1,234,567
            | [1-9] \d? (?: ,\d\d )+ ,\d{{3}}                                                     # 12,34,567
        )
        (?: [{decimal_mark}] (?P<decimals> \d* ) )?
        """,
        re.VERBOSE,
    )


_DIGITS = {
    "point": _digits_pattern(decimal_mark=".", thousands_mark=","),
    "comma": _digits_pattern(decimal_mark=",", thousands_mark="."),
}
_NOT_A_DIGIT = re.compile(r"[^0-9]")

_SPECIAL_SPACES = dict.fromkeys((0xA0, 0x202F, 0x2009), ord(" "))
_FULL_WIDTH_FORMS = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_TO_ASCII = _SPECIAL_SPACES | _FULL_WIDTH_FORMS


def read_number(text: str, mark: DecimalMark) -> Raw:
    """The number that a text stands for with this decimal mark, or None if it is not a number.

    >>> [read_number(text, "comma") for text in ("1.200,50", "12 %", "(3,5)", "12 mo")]
    [1200.5, 0.12, -3.5, None]
    """
    # Nearly every numeral takes one of these two short cuts.
    if text.isascii() and text.isdigit() and len(text) < _LONGEST_NUMERAL:
        return int(text)
    if mark == "point" and _PLAIN_DECIMAL.fullmatch(text):
        decimal = float(text)
        return int(decimal) if decimal.is_integer() else decimal

    if len(text) > _LONGEST_NUMERAL:
        return None
    numeral = _NUMERAL.fullmatch(text.translate(_TO_ASCII))
    if numeral is None:
        return None
    bracket, sign, inner_sign, digits, exponent, unit, trailing_sign = numeral.groups(default="")
    signs = bracket + sign + inner_sign + trailing_sign
    if len(signs) > 1:
        return None
    number = _magnitude(digits, exponent, mark)
    if number is None:
        return None
    if signs not in ("", "+"):
        number = -number
    if unit == "%":
        number /= 100
    return raw(number)


def _magnitude(digits: str, exponent: str, mark: DecimalMark) -> Fraction | None:
    parts = _DIGITS[mark].fullmatch(digits)
    if parts is None:
        return None
    whole, decimals = parts.group("whole", "decimals")
    if not whole and not decimals:
        return None
    whole = _NOT_A_DIGIT.sub("", whole)
    if not decimals:
        decimals = "0"
    try:
        return exact(f"0{whole}.{decimals}{exponent}")
    except InvalidInput:
        return None


def quantile_cuts(counts: Mapping[int | float, int], bins: int) -> tuple[Fraction, ...]:
    """Cuts that make up to so many bins, as even as ties allow, given how often each number occurs.

    No cut is at the minimum, so no bin is empty. Each bin takes its share of what the earlier ones left, so a column
    that is mostly 0 still gets them all.

    >>> [int(cut) for cut in quantile_cuts({0: 80, 1: 8, 2: 6, 3: 3, 9: 3}, bins=4)]
    [1, 2, 3]
    """
    return tuple(map(exact, quantile_values(counts, bins)))


def quantile_values(counts: Mapping[int | float, int], bins: int) -> list[int | float]:
    """The numbers in `counts` at which `quantile_cuts` cuts."""
    values = sorted(counts)
    count_below = [0, *accumulate(counts[value] for value in values)]
    total = count_below[-1]
    cuts = []
    bin_start = 0  # The index of the least value in the bin that is being filled.
    for bins_left in range(bins, 1, -1):
        already_binned = count_below[bin_start]
        ideal = already_binned + Fraction(total - already_binned, bins_left)
        above = bisect_left(count_below, ideal)
        candidates = [index for index in (above - 1, above) if bin_start < index < len(values)]
        if not candidates:
            break
        bin_start = min(candidates, key=lambda index: abs(count_below[index] - ideal))
        cuts.append(values[bin_start])
    return cuts
