"""How far one attribute alone settles an outcome, and whether chance could explain it."""

from collections.abc import Collection
from math import lgamma, log
from typing import NamedTuple

from trisect.events.errors import listed

_NEARLY = 0.25
"""An attribute nearly settles an outcome if it leaves at most this share of the errors of guessing without it."""
ODDS_AGAINST_CHANCE = 1_000


class Split(NamedTuple):
    """How many of the cases with some value have an outcome, and how many have another."""

    members: int
    others: int


def total(splits: Collection[Split]) -> Split:
    """All the cases together."""
    return Split(members=sum(split.members for split in splits), others=sum(split.others for split in splits))


def errors_left(splits: Collection[Split]) -> float:
    """The errors of guessing each value's commoner outcome, as a share of those of one guess for all cases.

    >>> errors_left([Split(45, 5), Split(5, 45)])
    0.2
    """
    errors_without = min(total(splits))
    if not errors_without:
        return 1
    return sum(map(min, splits)) / errors_without


def beyond_chance(splits: Collection[Split], odds: float) -> bool:
    """Whether the counts are `odds` times likelier if each value has a share of its own than if all have one share.

    This is a Bayes factor with uniform priors, so neither a small table nor many rare values can pass by luck.

    >>> beyond_chance([Split(4, 0), Split(0, 4)], 1_000), beyond_chance([Split(10, 0), Split(0, 10)], 1_000)
    (False, True)
    """
    return sum(map(_log_likelihood, splits)) - _log_likelihood(total(splits)) >= log(odds)


def _log_likelihood(split: Split) -> float:
    return lgamma(split.members + 1) + lgamma(split.others + 1) - lgamma(split.members + split.others + 2)


def nearly_settles(splits: Collection[Split]) -> bool:
    """Whether an attribute whose values split the cases like this nearly settles the outcome alone."""
    return errors_left(splits) <= _NEARLY and beyond_chance(splits, ODDS_AGAINST_CHANCE)


def settling_notice(attributes: Collection[str]) -> str:
    """The sentence that names attributes which nearly settle an outcome."""
    names = listed(attributes)
    if len(attributes) == 1:
        return f"{names} alone nearly settles the outcome. Check that it is known before the decision is made."
    return f"Each of {names} alone nearly settles the outcome. Check that they are known before the decision is made."
