"""What every estimator does: fit, give a probability, and explain it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from typing import ClassVar, NamedTuple, Self

from trisect.events.estimator import Estimator
from trisect.projections.model.evidence import FitEvidence, Share
from trisect.projections.model.partition import Code, Key, Where
from trisect.projections.model.points import CardReader
from trisect.projections.model.terms import CardTerm


class Estimate(NamedTuple):
    """How a block's own evidence gives its probability: p = (k·weight + pro) / (n·weight + total).

    All three are whole numbers, and 0 ≤ pro ≤ total. In this form a history can tell how many outcomes could not flip a
    decision. An estimator that does not use the block's own k and n has a `weight` of 0.

    >>> share_alone = Estimate(weight=1, pro=0, total=0)
    >>> share_alone.at(Share(1, 2)), share_alone.at(Share(0, 0))
    (Fraction(1, 2), None)
    """

    weight: int
    pro: int
    total: int

    def at(self, share: Share) -> Fraction | None:
        """The probability. None means that the evidence does not say, and the block defers."""
        denominator = share.n * self.weight + self.total
        if not denominator:
            return None
        return Fraction(share.k * self.weight + self.pro, denominator)


NO_PROBABILITY = Estimate(weight=0, pro=0, total=0)


class Influence(NamedTuple):
    """One of a block's values, its record at the last fit, and what it multiplies the odds by."""

    attribute: str
    condition: str
    share: Share
    factor: Fraction | None
    """None where it rules the alternative out."""


class Push(NamedTuple):
    """A phrase for what one value, or one pair of values, does to the probability."""

    phrase: str
    upwards: bool


class Lean(NamedTuple):
    """How far one value, or one pair of values, moves the logarithm of the odds."""

    when: Where
    """The values or the range for which that holds."""
    weight: float


class Reasoning(NamedTuple):
    """How an estimator came to a block's probability."""

    sentences: Sequence[str]
    prior: Fraction | None = None
    """What the values alone suggest, before the block's own evidence."""
    influences: Sequence[Influence] = ()
    """The strongest first."""
    pushes: Sequence[Push] = ()
    """The strongest first. An explanation's sentences name some of these."""
    terms: Sequence[CardTerm] = ()
    """What adds up to the block's points, if it has any."""


class BaseEstimator(ABC):
    """One way to find a target's probability in each block. It must be exact, and read nothing but its arguments."""

    needs_fits: ClassVar[bool] = True
    """Whether it learns from all the evidence. If not, the engine records no fits for it."""
    is_recorded: ClassVar[bool] = False
    """Whether it is learnt from precedents on the write path, and recorded in the fit's event, not read off counts."""
    learns: ClassVar[bool] = True
    """Whether outcomes bear on its probabilities at all."""
    uses_own_evidence: ClassVar[bool] = False
    """Whether a block's own k and n bear on its probability at once."""
    bins: ClassVar[int] = 4
    """Into how many bins, at most, a column of numbers is cut for it when nobody gives the cuts."""

    def __init__(self, settings: Estimator) -> None:
        self.settings = settings

    def fit(self, evidence: FitEvidence) -> Self:
        """Take up one target's evidence.

        This is called for each question, so it must be cheap: work things out when they are needed, and keep them in
        `evidence.memo`.
        """
        self.evidence = evidence
        return self

    @abstractmethod
    def estimate(self, key: Key) -> Estimate:
        """The probability of the block with this key, given the block's own k and n."""

    def estimates(self, keys: Sequence[Key], points: Sequence[int | None]) -> list[Estimate]:
        """`estimate` for each of many keys. `points` has each one's total, if there is a `reader`."""
        return list(map(self.estimate, keys))

    def lean(self, attribute: int, code: Code, where: Where) -> Lean:
        """What one code of the attribute at this place does, for ranking reasons. `where` is that code's meaning."""
        return Lean(where, 0)

    def pair_leans(self, key: Key) -> list[Lean]:
        """What pairs of a block's values do, besides what each does alone."""
        return []

    @abstractmethod
    def explain(self, key: Key, where: Where, share: Share) -> Reasoning:
        """Why a block has its probability or its points, given its values (`where`) and its own evidence (`share`).

        The sentences follow one that names the target, so they call it "that outcome".
        """

    @abstractmethod
    def basis(self, has_probability: bool) -> str | None:
        """In a few words, what a probability rests on besides the block's own evidence, or why there is none."""

    def reader(self) -> CardReader | None:
        """What adds up a block's points, if the last fit recorded a card for the target."""
        return None

    def shortage(self) -> str | None:
        """If the last fit had too little evidence for any block to have a probability: what it had, and needs."""
        return None

    def notices(self) -> list[str]:
        """What else a reader should know of the last fit, each with the way out."""
        return []

    def routine_notices(self) -> list[str]:
        """Those of the `notices` that come and go from fit to fit, and need nothing from the reader."""
        return []

    def remedy(self) -> str:
        """What a user can do when held-out cases got no probability. It may be asked before a fit."""
        return "Record more outcomes, or compare on fewer attributes."
