"""What a `fitted` event records under the estimator `scorecard`. Anyone can check a decision by adding it up."""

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


class StandingDown(Strict):
    """On the `cases` whose outcomes came last, the scorecards would have cost `cost` times as much as deferring."""

    cases: int
    cost: Exact | None
    """None if deferring costs nothing."""


class Card(Strict):
    """One target's scorecard. A case's odds of being a member are 21/20 to the power of its total."""

    base: int
    attributes: dict[str, AttributePoints]
    pairs: tuple[PairPoints, ...] = ()
    half_life: int | None = None
    """If newer precedents were given more weight: the number of precedents over which the weight halved."""
    standing_down: StandingDown | None = None
    """If this is given, the card gives no probability, and every case is deferred."""


class PrecedentCounts(Strict):
    """What a fit learnt from, and what it left out."""

    used: int
    members: dict[str, int]
    """How many of those are in each target."""
    unsettled: int = 0
    """Outcomes that were held back, since too few of the cases opened around the same time have theirs."""
    too_soon: int = 0
    """Cases whose outcome came before their decision point."""
    given_up: int = 0
    """Pending cases that have waited so long that they hold nobody back."""
    after_horizon: int = 0
    """Members that entered their target only after they had reached the horizon."""
    rarely_known: dict[str, int] = Field(default_factory=dict)
    """Attributes that few precedents had at their decision point, with how many did."""
    uncut: tuple[str, ...] = ()
    """Attributes that hold many different numbers, but have no cuts."""
