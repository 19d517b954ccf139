"""The regions within each value of an attribute, whether or not it is in use."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from trisect.events.cases import DECISIONS
from trisect.events.conditions import Range, describe
from trisect.events.errors import InvalidInput
from trisect.events.numbers import exact
from trisect.projections.judge import Judge
from trisect.projections.model.partition import Code, Codes
from trisect.projections.result import Result, Rows
from trisect.projections.storage.facts import facts
from trisect.projections.storage.snapshot import Snapshot

_Tally = Counter[tuple[str, bool | None]]
"""Cases by their decision, and by whether they are members if they are evidence."""


@dataclass(frozen=True, slots=True)
class Group(Result):
    """The cases that share one value, or one bin, of an attribute."""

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
    """Evidence cases that are accepted, though they are not members."""
    rejected_members: int


def groups(snapshot: Snapshot, attribute: str, target: str | None) -> Rows[Group]:
    judge, model = Judge(snapshot), snapshot.rulebook.model
    target, codes = model.target(target), Codes(attribute, model.attribute(attribute))
    decisions = {block.number: judge.decision(block, target) for block in snapshot.blocks()}
    tallies: defaultdict[Code, _Tally] = defaultdict(Counter)
    for stay, values, _ in facts(snapshot):
        member = stay.outcome == target if stay.evidence else None
        tallies[codes[values.get(attribute)]][decisions[stay.block or 0], member] += 1
    ordered = sorted(tallies, key=_order)
    return Rows(_group(target, attribute, codes.meaning(code), tallies[code]) for code in ordered)


def _group(target: str, attribute: str, value: Range | str | None, tally: _Tally) -> Group:
    return Group(
        target=target,
        attribute=attribute,
        value=value,
        name=describe({attribute: value}),
        cases=tally.total(),
        **{each: sum(tally[each, member] for member in (True, False, None)) for each in DECISIONS},
        evidence=sum(count for (_, member), count in tally.items() if member is not None),
        members=sum(count for (_, member), count in tally.items() if member),
        accepted_others=tally["accept", False],
        rejected_members=tally["reject", True],
    )


def _order(code: Code) -> tuple[int, object]:
    """Numbers, then words, then missing."""
    try:
        return 0, exact(code)
    except InvalidInput:
        return (2, "") if code is None else (1, code)
