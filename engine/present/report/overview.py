"""What goes into the report on a whole log. The work is bounded, and each part says what it passed over."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest
from operator import attrgetter
from typing import NamedTuple

from trisect.engine.present.report import charts, rules
from trisect.engine.present.report.case_list import ListedCases, case_list, verdicts
from trisect.engine.present.report.chronology import Calendar, Chronology, chronology, days_to_draw
from trisect.engine.present.report.happenings import Happening, happening
from trisect.engine.present.report.performance import Performance, performance
from trisect.engine.present.report.swings import LargestSwings, largest_swings
from trisect.engine.read import decisions
from trisect.engine.read.diff import migrations
from trisect.engine.read.scorecard import Scorecard, scorecard
from trisect.engine.read.verdicts import Regions, Rule, Verdict
from trisect.engine.write.store import Store
from trisect.events.cases import Decision
from trisect.events.clock import DAY, from_micros
from trisect.events.model import Configured
from trisect.projections.bulk import BulkJudge, PerJudgement, cases_by, decisions_of
from trisect.projections.judge import Judge, Judgement
from trisect.projections.model.estimators import goes_by_counts
from trisect.projections.model.policies import Panel
from trisect.projections.storage import report_queries
from trisect.projections.storage.block_columns import all_blocks
from trisect.projections.storage.report_queries import OverrideRow
from trisect.projections.storage.snapshot import Snapshot

MOST_CASES = 10_000
"""In the whole report: the targets share them."""
MOST_ROWS = 100
JUDGEMENTS = 500_000
"""How many times a block may be decided for the chart over time, and again for each part of the swings."""
_FEWEST_DAYS = 3
_MOST_DAYS = 160
_MOST_RULES = 20
_PROBABILITY_BINS = 20


@dataclass(frozen=True)
class OverTime:
    """The chart of the decisions over time, and its figures."""

    chart: charts.TimeChart
    sizes: dict[int, Counter[Decision]]
    """By day."""


class Spread(NamedTuple):
    """The cases by their probability and their decision."""

    bins: list[Counter[Decision]]
    without_probability: int


@dataclass(frozen=True)
class ReportSection:
    """All that the report says about one target."""

    regions: Regions
    panel: Panel
    """For the cases that no exception covers."""
    ranges: dict[Decision, str]
    card: Scorecard | None
    largest_blocks: list[Rule]
    """Empty unless their own outcomes decide them."""
    spread: Spread
    performance: Performance
    over_time: OverTime | None
    swings: LargestSwings
    transfers: list[tuple[tuple[str | None, bool], int]]
    """Each transfer and whether it leads inwards, with its number of migrations."""
    actions: int
    overrides: list[tuple[OverrideRow, Happening]]
    override_count: int
    outdated: list[tuple[Verdict, Happening]]
    outdated_count: int
    cases: ListedCases


def report_context(store: Store, snapshot: Snapshot, targets: list[str]) -> dict[str, object]:
    """The variables of report.html."""
    # The targets share one budget of work, and a block takes longer to decide with many attributes.
    budget = JUDGEMENTS // (len(targets) * max(1, len(snapshot.rulebook.model.in_use) // 10))
    every_regions = [decisions.regions(snapshot, target) for target in targets]
    changes = _rule_changes(snapshot)
    dates_of_changes = [snapshot.record(position).at for position in changes[-MOST_ROWS:]]
    change_days = [at // DAY for at in dates_of_changes if at is not None]
    openings = report_queries.opening_span(snapshot)
    calendar = Calendar(snapshot)

    days = []
    if openings and calendar.days and calendar.days[-1] > openings.earliest // DAY:
        affordable = budget // max(1, every_regions[0].blocks)
        most = max(_FEWEST_DAYS, min(_MOST_DAYS, affordable))
        days = days_to_draw(openings.earliest // DAY, calendar.days[-1], change_days, most)
    with chronology(store, calendar, days) as past:
        over_time = {target: _over_time(snapshot, past, target, change_days) for target in targets}

    is_dated = openings is not None and openings.latest // DAY > openings.earliest // DAY
    sections = [
        _section(snapshot, regions, over_time[regions.target], is_dated, budget, len(targets))
        for regions in every_regions
    ]
    latest_changes = [happening(snapshot, position) for position in changes[-MOST_ROWS:]]
    return {
        "sections": sections,
        "past": past,
        "opened": openings and [from_micros(openings.earliest).date(), from_micros(openings.latest).date()],
        "own_dates": openings and openings.own_dates,
        "last_day": max(calendar.days, default=None),
        "rule_changes": _newest_first(latest_changes),
        "rule_change_count": len(changes),
        "erased_actions": report_queries.erased_action_count(snapshot),
        "closed_cases": report_queries.cases_ever(snapshot) - every_regions[0].cases,
    }


def _rule_changes(snapshot: Snapshot) -> list[int]:
    """Their positions. How tables are read is no rule of deciding."""
    positions = []
    for position in report_queries.rule_change_positions(snapshot):
        event = snapshot.record(position).event()
        if not (isinstance(event, Configured) and event.only_layout):
            positions.append(position)
    return positions


def _newest_first(changes: Sequence[Happening]) -> list[Happening]:
    """One that has no date was made before any case, whenever that was recorded."""
    dated = [change for change in changes if change.is_dated]
    undated = [change for change in changes if not change.is_dated]
    return [*undated, *sorted(dated, key=attrgetter("at"))][::-1]


def _section(
    snapshot: Snapshot, regions: Regions, over_time: OverTime | None, is_dated: bool, budget: int, target_count: int
) -> ReportSection:
    target = regions.target
    rulebook = snapshot.rulebook
    panel = rulebook.panel_of(rulebook.general_stances(target))
    has_card = Judge(snapshot).estimator(target).reader() is not None
    transfers = Counter((via, inwards) for _, via, inwards, _, _ in migrations(snapshot, 0, target))
    overrides = report_queries.overrides(snapshot, target)
    outdated = list(verdicts(snapshot, target, {"outdated": True}))
    latest_outdated = nlargest(MOST_ROWS, outdated, key=lambda row: (row.actions[-1].at, row.actions[-1].position))
    return ReportSection(
        regions=regions,
        panel=panel,
        ranges=rules.ranges_in_words(panel, rulebook.model),
        card=scorecard(snapshot, target) if has_card else None,
        largest_blocks=_largest_blocks(snapshot, target),
        spread=_spread(snapshot, target),
        performance=performance(snapshot, regions, is_dated, target_count),
        over_time=over_time,
        swings=largest_swings(snapshot, target, budget),
        transfers=transfers.most_common(),
        actions=report_queries.action_count(snapshot, target),
        overrides=[(row, happening(snapshot, row.position)) for row in overrides[:MOST_ROWS]],
        override_count=len(overrides),
        outdated=[(row, happening(snapshot, row.actions[-1].position)) for row in latest_outdated],
        outdated_count=len(outdated),
        cases=case_list(snapshot, regions, most=MOST_CASES // target_count),
    )


def _over_time(snapshot: Snapshot, past: Chronology, target: str, change_days: list[int]) -> OverTime | None:
    if len(past.states) < 2:
        return None
    sizes = {day: _region_sizes(state, target) for day, state in past.states.items()}
    final = _region_sizes(snapshot, target)
    most = max(size.total() for size in (*sizes.values(), final))
    columns = {day: charts.ChartColumn(size) for day, size in sizes.items()}
    return OverTime(
        charts.time_chart(columns, charts.ChartColumn(final), charts.count_levels(most), change_days), sizes
    )


def _region_sizes(snapshot: Snapshot, target: str) -> Counter[Decision]:
    judge = Judge(snapshot)
    sizes: Counter[Decision] = Counter()
    for blocks in all_blocks(snapshot):
        sizes += cases_by(decisions_of(judge, target, blocks), blocks.cases)
    return sizes


def _spread(snapshot: Snapshot, target: str) -> Spread:
    judge = Judge(snapshot)
    places_of = PerJudgement(_place_in_spread)
    cases: Counter[tuple[int | None, Decision]] = Counter()
    for blocks in all_blocks(snapshot):
        cases += cases_by(places_of(BulkJudge.of_blocks(judge, target, blocks)), blocks.cases)

    bins: list[Counter[Decision]] = [Counter() for _ in range(_PROBABILITY_BINS)]
    without_probability = 0
    for (number, decision), count in cases.items():
        if number is None:
            without_probability += count
        else:
            bins[number][decision] = count
    return Spread(bins, without_probability)


def _place_in_spread(judgement: Judgement) -> tuple[int | None, Decision]:
    """The number of its probability's bin, if it has a probability, and its decision."""
    probability = judgement.probability
    if probability is None:
        return None, judgement.decision
    number = probability.numerator * _PROBABILITY_BINS // probability.denominator
    return min(number, _PROBABILITY_BINS - 1), judgement.decision


def _largest_blocks(snapshot: Snapshot, target: str) -> list[Rule]:
    if not goes_by_counts(snapshot.rulebook.model) or snapshot.rulebook.partition.numbers:
        return []
    judge = Judge(snapshot)
    largest = nlargest(_MOST_RULES, snapshot.blocks(), key=attrgetter("cases"))
    return [rule for block in largest for rule in decisions.block_rules(judge, block, [target])]
