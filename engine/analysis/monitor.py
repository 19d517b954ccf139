"""Decisions and their outcomes, period by period, and whether the latest call for an alarm."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from statistics import fmean

from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.drift import FEWEST_OUTCOMES, judge, moved
from trisect.engine.analysis.group_rates import compare_groups
from trisect.engine.analysis.monitor_findings import Drift, MonitoredPeriod, Monitoring
from trisect.engine.analysis.openings import Openings
from trisect.engine.analysis.periods import by_period
from trisect.engine.analysis.requests import Every
from trisect.engine.analysis.segments import Segments
from trisect.engine.analysis.trials import HeldOut, HeldOutCase, Prices
from trisect.engine.read.actions import actions
from trisect.engine.read.groups import Group
from trisect.events.cases import ACCEPT, DEFER, REJECT
from trisect.events.errors import counted
from trisect.events.wording import figure, join, percent
from trisect.projections.result import Rows
from trisect.projections.storage.action_rows import ever_acted_on
from trisect.projections.storage.snapshot import Snapshot


def monitor(
    snapshot: Snapshot,
    target: str | None,
    every: Every,
    by: str | None,
    budget: Budget,
    openings: Openings | None = None,
) -> Monitoring:
    """Judge what the log said of each case at its decision point or, of history, what it would have said.

    A caller who has the snapshot's `openings` already can save replaying them.
    """
    model = snapshot.rulebook.model
    target = model.target(target)
    if by is not None:
        model.attribute(by)
    openings = openings or Openings(snapshot)
    cases = openings.as_decided(target, budget)

    def decided(some: Sequence[HeldOutCase]) -> list[HeldOutCase]:
        return [case for case in some if case.case not in openings.undecided]

    def groups(some: Sequence[HeldOutCase]) -> Rows[Group]:
        if by is None:
            return Rows()
        return compare_groups(model, by, target, openings.in_groups(decided(some), by))

    periods = []
    if cases:
        names, cases_of = zip(*by_period(cases, every), strict=True)
        segments = Segments(model, cases_of)
        prices = Prices(snapshot.rulebook, target)
        overridden = _overridden(snapshot, target)
        for number, of_period in enumerate(cases_of):
            with_decision = decided(of_period)
            decisions = Counter(case.ruling.decision for case in with_decision)
            held_out = HeldOut.of(with_decision)
            priced = len(held_out.cases) if prices.exist else 0
            known = HeldOut.of(of_period).cases
            members = sum(bool(case.is_member) for case in known)
            probabilities = [chance for case in held_out.cases if (chance := case.probability) is not None]
            judgement = judge(segments, names, number)
            period = MonitoredPeriod(
                period=names[number],
                cases=len(of_period),
                replayed=sum(case.case in openings.history for case in with_decision),
                undecided=len(of_period) - len(with_decision),
                accept=decisions[ACCEPT],
                defer=decisions[DEFER],
                reject=decisions[REJECT],
                overrides=sum(case.case in overridden for case in of_period),
                known=len(known),
                unknown=len(of_period) - len(known),
                members=members,
                observed=Fraction(members, len(known)) if known else None,
                with_probability=len(probabilities),
                predicted=fmean(probabilities) if probabilities else None,
                cost=prices.total(held_out) / priced if priced else None,
                deferring_cost=prices.total(held_out.all_deferred()) / priced if priced else None,
                judged=judgement.judged,
                drifts=judgement.drifts,
                moved=moved(segments, number),
                groups=groups(of_period),
            )
            periods.append(period)

    latest = next((period for period in reversed(periods) if period.judged), None)
    return Monitoring(
        target=target,
        every=every,
        alarm=bool(latest and latest.drifts),
        judged=latest.period if latest else None,
        sentences=tuple(_sentences(periods, latest, every)),
        periods=Rows(periods),
        groups=groups(cases),
    )


def _overridden(snapshot: Snapshot, target: str) -> set[str]:
    return {
        case
        for case, taken in actions(snapshot, ever_acted_on(snapshot))
        if any(action.override and action.target == target for action in taken)
    }


def _sentences(periods: Sequence[MonitoredPeriod], latest: MonitoredPeriod | None, every: Every) -> Iterator[str]:
    if not periods:
        yield "No case has been decided yet."
        return
    if undecided := sum(period.undecided for period in periods):
        yield (
            f"An undated table gave {counted(undecided, 'case')} with outcomes, and no decisions to follow. "
            "To test decisions on those, run trisect backtest. To follow them in time, import the table with --time."
        )
    if latest is None:
        yield (
            f"No {every} can be judged yet. That takes {FEWEST_OUTCOMES} known outcomes, with few still to come, "
            f"and {FEWEST_OUTCOMES} from earlier {every}s to compare them with."
        )
    else:
        yield from _verdict(latest, every)
        if waiting := [period for period in periods if period.period > latest.period]:
            unknown = sum(period.unknown for period in waiting)
            yield f"{counted(len(waiting), f'later {every}')} must wait for outcomes: {unknown:,} are unknown."
        yield from _swing(periods)
    if shifts := periods[-1].moved:
        moves = [f"{shift.name} went from {percent(shift.before)} to {percent(shift.after)}" for shift in shifts]
        yield f"The mix of cases moved in {periods[-1].period}: {join(moves)}."


def _verdict(latest: MonitoredPeriod, every: Every) -> Iterator[str]:
    subject = f"{latest.period}, the latest {every} that can be judged,"
    if latest.drifts:
        yield f"Alarm: {subject} is off by more than chance explains."
        yield from (_drift_sentence(drift, latest.period) for drift in latest.drifts)
    else:
        yield f"No alarm: {subject} shows no unforeseen change from earlier {every}s."
    if latest.predicted is not None and latest.observed is not None and latest.with_probability == latest.known:
        yield f"In all, {percent(latest.observed)} were members, and {percent(latest.predicted)} had been predicted."
    if latest.cost is not None and latest.deferring_cost is not None and latest.cost > latest.deferring_cost:
        yield f"Its decisions cost {figure(latest.cost)} a case, against {figure(latest.deferring_cost)} for deferring."


def _drift_sentence(drift: Drift, period: str) -> str:
    scope = "Of all cases" if drift.attribute is None else f"Where {drift.name}"
    if drift.since != period:
        scope += f" since {drift.since}"
    sentence = (
        f"{scope}, {percent(drift.observed)} of {drift.known:,} were members, "
        f"against {percent(drift.before)} earlier (from {drift.before_since})"
    )
    if drift.predicted is not None:
        sentence += f" and {percent(drift.predicted)} predicted"
    return f"{sentence}."


def _swing(periods: Sequence[MonitoredPeriod]) -> Iterator[str]:
    """How far the rate of all cases has ranged, if it was ever off."""
    if not any(drift.attribute is None for period in periods for drift in period.drifts):
        return
    rates = {
        period.period: Fraction(period.members, period.known)
        for period in periods
        if period.known >= FEWEST_OUTCOMES and (period.judged or not period.unknown)
    }
    if len(set(rates.values())) < 2:
        return
    first, last = sorted([min(rates, key=rates.__getitem__), max(rates, key=rates.__getitem__)])
    verb = "fell" if rates[last] < rates[first] else "rose"
    yield f"The share of members {verb} from {percent(rates[first])} in {first} to {percent(rates[last])} in {last}."
