"""Deciding cases that the estimator has not seen."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product
from typing import NamedTuple, Protocol

import numpy as np

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Method
from trisect.engine.analysis.packing import Packed, dense
from trisect.engine.analysis.sample import Numbers, Sample
from trisect.events.cases import Decision
from trisect.events.errors import InvalidInput
from trisect.events.model import Estimator, Model
from trisect.events.panel import Losses
from trisect.projections.model.estimators import Share
from trisect.projections.model.partition import Code, Key
from trisect.projections.model.policies import Panel
from trisect.projections.model.regions import Scale, Weights, scale
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.model.thresholds import expected_losses, from_losses

_MOST_TASKS = 10


class Contender(NamedTuple):
    """One way of deciding. With `losses` those decide; without, the panel and its assessments do."""

    target: str
    attributes: tuple[str, ...]
    estimator: Estimator
    losses: Losses | None = None
    keeps_chances: bool = True

    def judging(self, rulebook: Rulebook) -> Callable[[Weights, Key], Scale]:
        if self.losses is None:
            return lambda weights, key: scale(rulebook, weights, key, self.target)
        panel = Panel({"": from_losses(self.losses)}, [Fraction(1)], "conservative")
        return lambda weights, key: Scale(weights.estimate(key), panel, False)


@dataclass
class HeldOut:
    """How held-out cases were decided, and with what probabilities."""

    decided: Counter[tuple[Decision, bool]] = field(default_factory=Counter)
    chances: list[tuple[int, int, int, int]] = field(default_factory=list)
    """A numerator and a denominator, then how many members and how many others had that p."""

    def add(self, scale: Scale, block: Share, members: int, others: int) -> None:
        weight, pro, total = scale.estimate
        p = block.k * weight + pro, block.n * weight + total
        decision = scale.panel.decide(*p)
        self.decided[decision, True] += members
        self.decided[decision, False] += others
        self.chances.append((*p, members, others))

    def loss(self, losses: Losses) -> Fraction:
        if_member, if_not = expected_losses(losses, Fraction(1)), expected_losses(losses, Fraction(0))
        each = (
            count * (if_member if member else if_not)[decision] for (decision, member), count in self.decided.items()
        )
        return sum(each, Fraction(0))


class Trials(Protocol):
    method: Method
    folds: int | None
    dated: bool
    """Whether the cases come from a dated log."""
    outdated: bool
    """Whether `as_it_is` goes by rules that have changed since."""

    def run(self, contenders: Sequence[Contender], budget: Budget) -> list[HeldOut]: ...

    def as_it_is(self, target: str, budget: Budget) -> HeldOut:
        """The engine itself."""


class Learner:
    """Counts from some rows of a sample, from which to judge any block."""

    def __init__(self, sample: Sample, places: Sequence[int], rows: Numbers) -> None:
        self._sample, self._rows = sample, rows
        self._columns = [(sample.columns[place][rows], sample.codes[place]) for place in places]

    def weights(self, estimator: Estimator, target: str) -> Weights:
        member = self._sample.outcomes[self._rows] == self._sample.rulebook.places[target]
        shares: list[dict[Code, Share]] = []
        for column, codes in self._columns:
            k, n = (np.bincount(each, minlength=len(codes)).tolist() for each in (column[member], column))
            shares.append({code: Share(*counts) for code, *counts in zip(codes, k, n, strict=True) if counts[1]})
        whole, none = Share(int(member.sum()), len(member)), Share(0, 0)
        return Weights(estimator, whole, list(map(len, shares)), lambda place, code: shares[place].get(code, none))


def blocks_on(sample: Sample, places: Sequence[int]) -> Numbers:
    """Each case's block."""
    packed = Packed.of([sample.columns[place] for place in places], len(sample.outcomes), room=0)
    return dense(packed.keys(packed.everything)).astype(np.int32)


def keys_of(sample: Sample, places: Sequence[int], rows: Numbers) -> list[Key]:
    codes = [map(sample.codes[place].__getitem__, sample.columns[place][rows].tolist()) for place in places]
    return list(zip(*codes, strict=True)) if places else [()] * len(rows)


class Folds:
    """Cross-validation. Each fold has its share of every outcome, and the deal is the same everywhere and always."""

    method: Method = "folds"
    outdated = False

    def __init__(self, sample: Sample, folds: int, dated: bool = False) -> None:
        self._sample, self.dated = sample, dated
        self.folds: int | None = min(folds, len(sample.outcomes))

    def fold_of_each(self) -> Numbers:
        outcomes = self._sample.outcomes
        order = np.random.RandomState(0).permutation(len(outcomes))  # Unlike numpy's newer streams, it is frozen.
        fold = np.empty(len(outcomes), np.int64)
        fold[order[np.argsort(outcomes[order], kind="stable")]] = np.arange(len(outcomes)) % (self.folds or 1)
        return fold

    def run(self, contenders: Sequence[Contender], budget: Budget) -> list[HeldOut]:
        if not self.folds or self.folds < 2:
            raise InvalidInput("there is only one evidence case, so none can be held out. Record more outcomes first.")
        sample, fold = self._sample.compact(), self.fold_of_each().astype(np.int16)
        blocks = {
            attributes: blocks_on(sample, sample.places(attributes))
            for attributes in {each.attributes for each in contenders}
        }
        batches = np.array_split(range(self.folds), min(self.folds, _MOST_TASKS))
        done = budget.spread(_hold_out, [(sample, contenders, blocks, fold, batch.tolist()) for batch in batches])
        return [
            HeldOut(sum((tally.decided for tally in same), Counter()), [p for tally in same for p in tally.chances])
            for same in zip(*done, strict=True)
        ]

    def as_it_is(self, target: str, budget: Budget) -> HeldOut:
        model = self._sample.rulebook.model
        return self.run([Contender(target, model.in_use, model.estimator)], budget)[0]


def _hold_out(
    sample: Sample,
    contenders: Sequence[Contender],
    blocks: dict[tuple[str, ...], Numbers],
    fold: Numbers,
    numbers: list[int],
) -> list[HeldOut]:
    tallies = [HeldOut() for _ in contenders]
    for (attributes, block), number in product(blocks.items(), numbers):
        places, held = sample.places(attributes), fold == number
        tested, first = np.unique(block[held], return_index=True)
        learner, keys = Learner(sample, places, ~held), keys_of(sample, places, np.flatnonzero(held)[first])
        for contender, tally in zip(contenders, tallies, strict=True):
            if contender.attributes == attributes:
                weights, judge = (
                    learner.weights(contender.estimator, contender.target),
                    contender.judging(sample.rulebook),
                )
                member = sample.outcomes == sample.rulebook.places[contender.target]
                groups = (~held & member, ~held, held & member, held & ~member)
                counts = [np.bincount(block[rows], minlength=tested[-1] + 1)[tested].tolist() for rows in groups]
                for key, k, n, members, others in zip(keys, *counts, strict=True):
                    tally.add(judge(weights, key), Share(k, n), members, others)
                if not contender.keeps_chances:
                    tally.chances.clear()
    return tallies


def lacking(model: Model, method: Method) -> str:
    """Why held-out cases may have had no probability, and what to do."""
    if method == "opening":
        why = ", as happens under a horizon" * bool(model.horizon)
        return f"There was too little evidence yet when they opened{why}. The method folds uses today's evidence."
    if model.estimator.kind == "blended":
        return (
            f"The estimator needs {model.estimator.floor} members and as many others. Record more, or lower its floor."
        )
    return "Record more outcomes, or compare on fewer attributes."
