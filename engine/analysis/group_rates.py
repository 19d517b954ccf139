"""Comparing groups by the mistakes that were made on their held-out cases."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.openings import evidence_of
from trisect.engine.analysis.requests import Holding
from trisect.engine.analysis.sample import TooLittleEvidence
from trisect.engine.analysis.significance import chance_of_excess, interval
from trisect.engine.analysis.trials import Trials
from trisect.engine.read.groups import (
    FEWEST_COMPARED,
    CaseCounts,
    ErrorRate,
    Group,
    GroupedCase,
    as_they_stand,
    counts_by_code,
)
from trisect.events.cases import ACCEPT, DECISIONS, DEFER, REJECT, Decision
from trisect.events.conditions import describe
from trisect.events.errors import InvalidInput
from trisect.events.model import Model
from trisect.events.numbers import exact
from trisect.projections.model.partition import Code, Codes
from trisect.projections.result import Rows
from trisect.projections.storage.snapshot import Snapshot

_FALSE_FINDINGS = 0.05
"""The most often that any of several groups, all treated alike, is said to have a worse rate."""


def regions_by(snapshot: Snapshot, attribute: str, target: str | None) -> Rows[Group]:
    """Each group's regions today, with its errors as a backtest finds them."""
    model = snapshot.rulebook.model
    target = model.target(target)
    model.attribute(attribute)
    try:
        held_out = evidence_of(snapshot, Holding()).grouped(attribute, target, Budget(float("inf")))
    except TooLittleEvidence:
        held_out = []
    return compare_groups(model, attribute, target, held_out, as_they_stand(snapshot, attribute, target))


def held_out_groups(trials: Trials, attribute: str, target: str, budget: Budget) -> Rows[Group]:
    """The groups among the cases of a backtest."""
    trials.model.attribute(attribute)
    return compare_groups(trials.model, attribute, target, trials.grouped(attribute, target, budget))


def compare_groups(
    model: Model,
    attribute: str,
    target: str,
    held_out: Iterable[GroupedCase],
    in_regions: Iterable[GroupedCase] | None = None,
) -> Rows[Group]:
    """A group for each value or bin. The regions are those of the held-out cases, unless others are given for that."""
    codes = Codes(attribute, model.attribute(attribute))
    tested = counts_by_code(held_out, codes)
    placed = tested if in_regions is None else counts_by_code(in_regions, codes)
    in_order = sorted(tested.keys() | placed.keys(), key=_display_order)
    counts = [tested[code] for code in in_order]
    false_accepts = _error_rates(counts, ACCEPT, is_member=False)
    false_rejects = _error_rates(counts, REJECT, is_member=True)

    groups = []
    for code, accepts, rejects in zip(in_order, false_accepts, false_rejects, strict=True):
        regions: Counter[Decision] = Counter()
        for (decision, _), cases in placed[code].items():
            regions[decision] += cases
        group = Group(
            target=target,
            attribute=attribute,
            value=codes.meaning(code),
            name=describe({attribute: codes.meaning(code)}),
            cases=regions.total(),
            accept=regions[ACCEPT],
            defer=regions[DEFER],
            reject=regions[REJECT],
            evidence=accepts.cases + rejects.cases,
            members=rejects.cases,
            accepted_others=accepts.errors,
            rejected_members=rejects.errors,
            false_accepts=accepts,
            false_rejects=rejects,
        )
        groups.append(group)
    return Rows(groups)


def _error_rates(groups: Sequence[CaseCounts], wrong: Decision, is_member: bool) -> Iterator[ErrorRate]:
    """How often each group's members, or its others, got the wrong decision."""
    tallies = [(counts[wrong, is_member], sum(counts[each, is_member] for each in DECISIONS)) for counts in groups]
    compared = [(errors, cases) for errors, cases in tallies if cases >= FEWEST_COMPARED]
    best = min(compared, key=lambda tally: (Fraction(*tally), -tally[1]), default=(0, 1))
    lowest = Fraction(*best)
    # The best is picked after looking, so any group might have been set against any other.
    comparisons = max(1, len(compared) * (len(compared) - 1))
    for errors, cases in tallies:
        rate = low = high = ratio = None
        if cases:
            rate = Fraction(errors, cases)
            low, high = interval(errors, cases)
        is_compared = cases >= FEWEST_COMPARED
        is_best = is_compared and rate == lowest
        if is_best:
            ratio = Fraction(1)
        elif is_compared and lowest:
            ratio = Fraction(errors, cases) / lowest
        is_worse = is_compared and bool(chance_of_excess(errors, cases, *best) < _FALSE_FINDINGS / comparisons)
        yield ErrorRate(
            errors=errors,
            cases=cases,
            rate=rate,
            low=low,
            high=high,
            compared=is_compared,
            best=is_best,
            ratio=ratio,
            worse=is_worse,
        )


def _display_order(code: Code) -> tuple[int, object, str]:
    """Numbers, then words, then missing."""
    if code is None:
        return 2, "", ""
    try:
        return 0, exact(code), str(code)
    except InvalidInput:
        return 1, code, ""
