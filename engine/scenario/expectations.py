"""Checking a scenario's `expect` steps against the log."""

from collections.abc import Iterator
from fractions import Fraction

from trisect.engine.read import decisions, listing
from trisect.engine.read.diff import membership
from trisect.engine.read.points import cut_at
from trisect.engine.scenario.script import SETS, Expect
from trisect.events.errors import listed
from trisect.events.model import Model
from trisect.events.numbers import spell
from trisect.projections.storage.snapshot import Snapshot

_LARGEST_SPELLED_DENOMINATOR = 10**40


def failures(expect: Expect, snapshot: Snapshot) -> Iterator[str]:
    """A message for each thing that is not as expected."""
    target = _target(expect, snapshot.rulebook.model)
    actual_sets = _actual_sets(snapshot, target, expect.since)
    for name, expected in expect.expected_sets().items():
        if mismatch := _mismatch(expected, actual_sets[name]):
            yield f"{name}: {mismatch}"

    for case, expected_probability in expect.probability.items():
        probability = decisions.decide(snapshot, case, target).probability
        if probability != expected_probability:
            yield f"probability of {case}: expected {_spelled(expected_probability)}, found {_spelled(probability)}"


def _target(expect: Expect, model: Model) -> str:
    checks_only_conflict = list(expect.expected_sets()) == ["conflict"] and not expect.probability
    if expect.target is None and checks_only_conflict:  # The conflicts are the same for every target.
        return next(iter(model.targets))
    return model.target(expect.target)


def _actual_sets(snapshot: Snapshot, target: str, since: str | None) -> dict[str, set[str]]:
    sets: dict[str, set[str]] = {name: set() for name in SETS}
    for row in listing.cases(snapshot, target, {}):
        sets[row.decision].add(row.case)
        if row.outcome == target:
            sets["members"].add(row.case)
        if row.lower:
            sets["lower"].add(row.case)
        if row.upper:
            sets["upper"].add(row.case)
        if row.conflict:
            sets["conflict"].add(row.case)
    if since:
        sets["kept"] = set(membership(snapshot, cut_at(snapshot, since), target).kept)
    return sets


def _mismatch(expected: frozenset[str] | int, actual: set[str]) -> str:
    """How a set differs from the expected ids or count. Empty if it does not."""
    if isinstance(expected, int):
        if expected == len(actual):
            return ""
        counts = f"expected {expected:,}, found {len(actual):,}"
        if not actual:
            return counts
        return f"{counts}: {listed(sorted(actual))}"

    parts = []
    if absent := expected - actual:
        parts.append(f"expected but not there: {listed(sorted(absent))}")
    if unexpected := actual - expected:
        parts.append(f"there but not expected: {listed(sorted(unexpected))}")
    return "; ".join(parts)


def _spelled(probability: Fraction | None) -> str:
    if probability is None:
        return "none"
    if probability.denominator < _LARGEST_SPELLED_DENOMINATOR:
        return spell(probability)
    return f"about {float(probability)}"
