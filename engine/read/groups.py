"""The regions within each value of an attribute, whether or not it is in use."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from trisect.events.cases import ACCEPT, DEFER, REJECT, Decision
from trisect.events.conditions import Range, describe
from trisect.events.errors import InvalidInput
from trisect.events.numbers import exact
from trisect.projections.judge import Judge
from trisect.projections.model.partition import Code, Codes
from trisect.projections.result import Answer, Rows
from trisect.projections.storage.facts import facts
from trisect.projections.storage.snapshot import Snapshot

_CaseCounts = Counter[tuple[Decision, bool | None]]
"""Cases by their decision and by whether they are members. The latter is None for a case that is not evidence."""


@dataclass(frozen=True, slots=True)
class Group(Answer):
    """The cases that share one value, or one bin, of an attribute. `View.regions` gives these when asked `by` it.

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
        How many of them are in each region.
    evidence : int
        How many have an outcome that counts.
    members : int
        The members among the evidence.
    accepted_others : int
        Evidence cases that are accepted, though they are not members.
    rejected_members : int
        Evidence cases that are rejected, though they are members.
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


def groups(snapshot: Snapshot, attribute: str, target: str | None) -> Rows[Group]:
    """A group for each value or bin that an open case has: numbers first, then words, then missing."""
    model = snapshot.rulebook.model
    target = model.target(target)
    codes = Codes(attribute, model.attribute(attribute))
    counts = _count_cases(snapshot, target, attribute, codes)
    in_order = sorted(counts, key=_display_order)
    return Rows(_group(target, attribute, codes.meaning(code), counts[code]) for code in in_order)


def _count_cases(snapshot: Snapshot, target: str, attribute: str, codes: Codes) -> dict[Code, _CaseCounts]:
    judge = Judge(snapshot)
    decision_of_block: dict[int | None, Decision] = {
        block.number: judge.decision(block, target) for block in snapshot.blocks()
    }
    counts: defaultdict[Code, _CaseCounts] = defaultdict(Counter)
    for stay, values in facts(snapshot):
        code = codes[values.get(attribute)]
        is_member = stay.outcome == target if stay.evidence else None
        counts[code][decision_of_block[stay.block], is_member] += 1
    return counts


def _group(target: str, attribute: str, value: Range | str | None, counts: _CaseCounts) -> Group:
    by_decision: Counter[Decision] = Counter()
    by_membership: Counter[bool | None] = Counter()
    for (decision, is_member), cases in counts.items():
        by_decision[decision] += cases
        by_membership[is_member] += cases
    return Group(
        target=target,
        attribute=attribute,
        value=value,
        name=describe({attribute: value}),
        cases=counts.total(),
        accept=by_decision[ACCEPT],
        defer=by_decision[DEFER],
        reject=by_decision[REJECT],
        evidence=by_membership[True] + by_membership[False],
        members=by_membership[True],
        accepted_others=counts[ACCEPT, False],
        rejected_members=counts[REJECT, True],
    )


def _display_order(code: Code) -> tuple[int, object]:
    """Numbers, then words, then missing."""
    if code is None:
        return 2, ""
    try:
        return 0, exact(code)
    except InvalidInput:
        return 1, code
