"""Deciding blocks that differ only in one amount, without working out the thresholds for each.

At a given probability every expected loss is a straight line in the amount, and a reviewer votes for the lowest. So
one who votes alike at two amounts votes so at every amount between them.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache

from trisect.events.cases import Decision
from trisect.projections.model.partition import Code
from trisect.projections.model.policies import Panel

_PLAIN_AMOUNT = re.compile(r"[0-9]{1,15}(\.[0-9]{1,15})?")


def plain_amount(code: Code) -> Decimal | None:
    """An amount in a form that sorts quickly and exactly. None if it is missing, or is written in a rare way."""
    if isinstance(code, str) and _PLAIN_AMOUNT.fullmatch(code):
        return Decimal(code)
    return None


def decisions_along(rows: Sequence[int], panel_of: Callable[[int], Panel], p: Fraction) -> dict[int, Decision]:
    """The decision of each row, at one probability. The rows are in the order of their amounts.

    The panel must decide by its votes alone: pooled thresholds can move while no vote does.
    """

    @cache
    def votes(place: int) -> Mapping[str, Decision]:
        return panel_of(rows[place]).votes(p)

    decisions: dict[int, Decision] = {}
    runs = [(0, len(rows) - 1)]
    while runs:
        first, last = runs.pop()
        if votes(first) == votes(last):
            decision = panel_of(rows[first]).decide(p.numerator, p.denominator)
            decisions.update(dict.fromkeys(rows[first : last + 1], decision))
        else:
            middle = (first + last) // 2
            runs += (first, middle), (middle + 1, last)
    return decisions
