"""Which other amount would give a case another decision, where losses go by its amounts."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from fractions import Fraction

from trisect.engine.read.value_changes import ValueChange
from trisect.events.cases import Decision
from trisect.events.conditions import describe
from trisect.events.numbers import spell
from trisect.projections.judge import Judge, Judgement
from trisect.projections.model.partition import Key
from trisect.projections.storage.snapshot import Snapshot

_IN_A_DECADE = 900
"""The numbers with three significant digits: from 1.00 to 9.99."""
_STRIDE = 45
_REACH = 4 * _IN_A_DECADE
_EVERY_RANK = range(-400 * _IN_A_DECADE, 400 * _IN_A_DECADE)


def amount_changes(snapshot: Snapshot, judge: Judge, key: Key, target: str) -> Iterator[ValueChange]:
    """For each amount that the case has, one above it and one below at which the decision turns, if there is one.

    They have three significant digits, and lie within a factor of 10,000. Each is put to the judge, so it is right
    under any policy, and where the amount also moves the probability.
    """
    rulebook = judge.rulebook
    for name, amount in rulebook.amounts(rulebook.stances(target, key)).items():

        def judged(spelled: str, name: str = name) -> Judgement:
            other_key = rulebook.partition.revised(key, {name: spelled})
            return judge(snapshot.block_with(judge.fit.partition, other_key), target)

        decision = judged(spell(amount)).decision
        for ranks in _ranks_from(amount):
            other = _first_unlike(decision, ranks, lambda rank: judged(spell(_ranked(rank))).decision)
            if other is not None:
                value = spell(_ranked(other))
                judgement = judged(value)
                yield ValueChange(judgement.decision, name, value, describe({name: value}), judgement.points)


def _ranked(rank: int) -> Fraction:
    """The numbers with three significant digits, in order. Rank 0 is 1."""
    decade, place = divmod(rank, _IN_A_DECADE)
    return (100 + place) * Fraction(10) ** (decade - 2)


def _ranks_from(amount: Fraction) -> list[range]:
    """Those of the larger numbers and of the smaller, each with the nearest first."""
    if not amount:
        return [range(-_REACH, 2 * _REACH)]
    first_not_below = _EVERY_RANK.start + bisect_left(_EVERY_RANK, amount, key=_ranked)
    return [range(first_not_below, first_not_below + _REACH), range(first_not_below - 1, first_not_below - _REACH, -1)]


def _first_unlike(decision: Decision, ranks: range, decision_at: Callable[[int], Decision]) -> int | None:
    """It strides along the ranks, and then halves the stride in which the decision turned."""
    for start in range(0, len(ranks), _STRIDE):
        stride = ranks[start : start + _STRIDE]
        if decision_at(stride[-1]) != decision:
            return stride[bisect_left(stride, True, hi=len(stride) - 1, key=lambda rank: decision_at(rank) != decision)]
    return None
