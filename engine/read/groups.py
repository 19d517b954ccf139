"""Groups of cases that share a value of an attribute, whether or not it is in use."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from trisect.events.cases import Decision
from trisect.events.conditions import Range
from trisect.events.values import Raw
from trisect.projections.bulk import block_decisions
from trisect.projections.model.partition import Code, Codes
from trisect.projections.result import Answer, Result
from trisect.projections.storage.case_spans import NO_BLOCK
from trisect.projections.storage.facts import facts
from trisect.projections.storage.snapshot import Snapshot

FEWEST_COMPARED = 30
"""A rate of fewer cases is too uncertain to be compared with another."""

CaseCounts = Counter[tuple[Decision, bool | None]]
"""Cases by their decision and by whether they are members. The latter is None if it is not known."""


@dataclass(frozen=True, slots=True)
class ErrorRate(Result):
    """How often one kind of mistake was made in a `Group`, on held-out decisions.

    Attributes
    ----------
    errors : int
        How many times it was made.
    cases : int
        How many cases it could have been made on.
    rate : Fraction or None
        The one over the other. None if there are no such cases, as are `low` and `high`.
    low, high : float or None
        The ends of Wilson's 95% interval for the rate.
    compared : bool
        Whether there are enough cases, 30, to compare this group with others.
    best : bool
        Whether it has the lowest rate among the groups that are compared.
    ratio : Fraction or None
        Its rate over that lowest one. None if it is not compared, or if it has errors and the best has none.
    worse : bool
        Whether it exceeds the lowest by more than chance explains, allowing for the number of groups.
    """

    errors: int
    cases: int
    rate: Fraction | None
    low: float | None
    high: float | None
    compared: bool
    best: bool
    ratio: Fraction | None
    worse: bool


@dataclass(frozen=True, slots=True)
class Group(Answer):
    """The cases that share one value, or one bin, of an attribute. `regions`, `backtest` and `monitor` give these.

    The evidence and the errors are of held-out decisions: each was made without that case's own outcome.

    Attributes
    ----------
    target, attribute : str
    value : str, Range or None
        The value or the bin; None for the cases that lack the attribute.
    name : str
        The group in words, such as "colour = red".
    cases : int
        How many cases it holds.
    accept, defer, reject : int
        How many of them are in each region: now for `regions`, and otherwise when they were decided.
    evidence : int
        How many held-out cases have an outcome that counts.
    members : int
        The members among those.
    accepted_others : int
        Those that were accepted, though they are not members.
    rejected_members : int
        Those that were rejected, though they are members.
    false_accepts, false_rejects : ErrorRate
        The last two as shares of the others and of the members, with intervals, and beside the best-treated group.
    """

    target: str
    attribute: str
    value: Range | str | None
    name: str
    cases: int
    accept: int
    defer: int
    reject: int
    evidence: int
    members: int
    accepted_others: int
    rejected_members: int
    false_accepts: ErrorRate
    false_rejects: ErrorRate


class GroupedCase(NamedTuple):
    """All that a comparison of groups needs of a case."""

    value: Raw
    decision: Decision
    is_member: bool | None


def as_they_stand(snapshot: Snapshot, attribute: str, target: str) -> Iterator[GroupedCase]:
    """The open cases with today's values and decisions. Those have learnt from the outcomes, which are left out."""
    (decided,) = block_decisions(snapshot, [target])
    for stay, values in facts(snapshot):
        decision = decided[stay.block or NO_BLOCK]
        assert decision is not None
        yield GroupedCase(values.get(attribute), decision, None)


def counts_by_code(cases: Iterable[GroupedCase], codes: Codes) -> defaultdict[Code, CaseCounts]:
    """The cases counted within each value or bin."""
    counts: defaultdict[Code, CaseCounts] = defaultdict(Counter)
    for value, decision, is_member in cases:
        counts[codes[value]][decision, is_member] += 1
    return counts
