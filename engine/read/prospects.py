"""What is most worth finding out about a deferred case."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

from trisect.events.panel import Losses
from trisect.events.values import Raw
from trisect.projections.model.partition import Code, Codes
from trisect.projections.model.thresholds import expected_losses
from trisect.projections.result import Result
from trisect.projections.storage.facts import facts
from trisect.projections.storage.snapshot import Snapshot

MOST_EVIDENCE = 20_000
"""Only the cases opened last are counted, so that one explanation costs the same in any log."""


@dataclass(frozen=True, slots=True)
class Prospect(Result):
    """An attribute that the decision does not rest on: `worth` is the expected `gain` less the `cost`."""

    attribute: str
    worth: Fraction
    gain: Fraction
    cost: Fraction
    recorded: bool
    """The case has a value for it already, but it is not in use."""


def prospects(snapshot: Snapshot, target: str, values: Mapping[str, Raw], p: Fraction) -> list[Prospect]:
    """The attributes that the case lacks, best first; then those that it has, but that are not in use."""
    model, losses = snapshot.rulebook.model, snapshot.rulebook.losses(target)
    codes = {name: Codes(name, attribute) for name, attribute in model.attributes.items()}
    has = {name for name in codes if codes[name][values.get(name)] is not None}
    tallies: dict[str, Counter[tuple[Code, bool]]] = {
        name: Counter() for name in codes if name not in has or name not in model.in_use
    }
    if not losses or not tallies:
        return []
    for stay, theirs, first in islice(facts(snapshot, evidence_only=True, newest_first=True), MOST_EVIDENCE):
        # A value that is there from the start is judged by others' first values: later ones may tell the outcome.
        for name, tally in tallies.items():
            if (code := codes[name].or_missing((first if name in has else theirs).get(name))) is not None:
                tally[code, stay.outcome == target] += 1
    found = []
    for name, tally in tallies.items():
        gain, cost = _gain(tally, p, losses), model.attributes[name].cost
        found.append(Prospect(name, gain - cost, gain, cost, name in has))
    return sorted(found, key=lambda each: (each.recorded, -each.worth))


def _gain(tally: Counter[tuple[Code, bool]], p: Fraction, losses: Losses) -> Fraction:
    """ρ(p) − Σ P(v)·ρ(p_v). If no value has come twice, the next will be new too, and tell nothing."""
    codes = {code for code, _ in tally}
    if len(codes) == tally.total():
        return Fraction(0)
    pairs = Counter((tally[code, True], tally[code, False]) for code in codes)
    return _least(losses, p) - sum(_after(pairs, p, losses))


def _after(pairs: Counter[tuple[int, int]], p: Fraction, losses: Losses) -> Iterator[Fraction]:
    members, others = (sum((pair[side] + 1) * values for pair, values in pairs.items()) for side in (0, 1))
    for (among_members, among_others), values in pairs.items():
        pro, con = p * (among_members + 1) / members, (1 - p) * (among_others + 1) / others
        yield values * (pro + con) * _least(losses, pro / (pro + con))


def _least(losses: Losses, p: Fraction) -> Fraction:
    return min(expected_losses(losses, p).values())
