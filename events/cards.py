"""What a `fitted` event records under the estimator `scorecard`. With it alone, anyone can check a decision by adding."""

from pydantic import Field

from trisect.events.base import Strict
from trisect.events.conditions import Condition
from trisect.events.numbers import Exact


class AttributePoints(Strict):
    """The points for one attribute: by `values` for a category, or by `cuts` and `bins` for a number."""

    values: dict[str, int] = Field(default_factory=dict)
    """For each value that is common enough to be named, spelled as it is compared."""
    other: int = 0
    """For any value that is not named."""
    cuts: tuple[Exact, ...] = ()
    """Those of the attribute's cuts at which the points change."""
    bins: tuple[int, ...] = ()
    """Below the first cut, and then from each cut upwards. There is one more of these than there are cuts."""
    missing: int = 0


class PairPoints(Strict):
    """Points that are given when conditions on two attributes both hold."""

    when: Condition
    """For each of the two: one value, a range whose bounds are cuts, or null for missing."""
    points: int


class Card(Strict):
    """One target's scorecard. A case's odds of being a member are 21/20 to the power of its total."""

    base: int
    attributes: dict[str, AttributePoints]
    pairs: tuple[PairPoints, ...] = ()
    half_life: int | None = None
    """If newer precedents were given more weight: the number of precedents over which the weight halved."""
