"""A page for an auditor, and what goes into the report on a whole log."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from heapq import nlargest
from importlib.metadata import version
from importlib.resources import files
from itertools import islice

from markupsafe import Markup

from trisect.engine.analysis.backtest import backtest
from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.findings import Backtest
from trisect.engine.analysis.openings import evidence_of
from trisect.engine.analysis.requests import Aim, Holding
from trisect.engine.analysis.sample import NoPrecedents
from trisect.engine.analysis.tuning import tune
from trisect.engine.present.display_text import restated_in_words
from trisect.engine.present.rendering import render
from trisect.engine.present.report import overview, plots
from trisect.engine.present.report.dossier import dossier_context
from trisect.engine.read import decisions, listing
from trisect.engine.read.diff import migrations
from trisect.engine.read.verdicts import Action, Regions, Verdict
from trisect.events.clock import from_micros, spell_point
from trisect.events.conditions import describe
from trisect.events.numbers import spell
from trisect.projections.judge import Judge
from trisect.projections.model.estimators import goes_by_points
from trisect.projections.model.naming import target_in_words
from trisect.projections.model.rulebook import Reviewer
from trisect.projections.model.thresholds import Cutoffs
from trisect.projections.narration import model_parts
from trisect.projections.storage.snapshot import Snapshot

MOST_TARGETS = 20
MOST_CASES = 10_000
"""In the whole report: the targets share them."""
MOST_ROWS = 100
_MOST_DOTS = 2_000
_MOST_THRESHOLDS = 6


@dataclass(frozen=True)
class StanceRow:
    """One row of the panel's table."""

    scope: str
    cutoffs: Cutoffs | None
    """None if they depend on each case's amounts."""
    losses: str
    """Empty if the thresholds were given directly."""


@dataclass(frozen=True)
class ReviewerRows:
    """One reviewer in the panel's table: each exception, then their general stance."""

    name: str
    weight: str
    stances: list[StanceRow]


@dataclass(frozen=True)
class BlocksFigure:
    """The plot of the largest blocks, and what its caption needs."""

    plot: str
    drawn: int
    without_probability: int
    threshold_pairs: int
    most_pairs_drawn: int


@dataclass(frozen=True)
class BacktestFigures:
    """A backtest, with the plots that can be drawn from it."""

    result: Backtest
    costs: str | None
    calibration: str | None
    trade_off: str | None


@dataclass(frozen=True)
class ReportSection:
    """All that the report says about one target."""

    regions: Regions
    over_time: str
    samples: int
    """At how many positions `over_time` counts the regions."""
    blocks: BlocksFigure
    swings: overview.LargestSwings
    transfers: list[tuple[tuple[str | None, bool], int]]
    """Each transfer and whether it leads inwards, with its number of migrations."""
    overrides: list[tuple[Verdict, Action]]
    outdated: list[Verdict]
    cases: list[Verdict]
    backtest: BacktestFigures | None


def page(snapshot: Snapshot, case: str | None, target: str | None) -> str:
    """One self-contained HTML page: the report on the log, or the dossier of a case.

    With no target it covers the first `MOST_TARGETS` of the model's.
    """
    targets = decisions.targets(snapshot, target)
    shown = targets[:MOST_TARGETS]
    frame = _frame_context(snapshot, targets_left_out=len(targets) - len(shown))
    if case is None:
        return render("report.html", **frame, **_report_context(snapshot, shown))
    return render("dossier.html", **frame, **dossier_context(snapshot, case, shown))


def _frame_context(snapshot: Snapshot, targets_left_out: int) -> dict[str, object]:
    """The variables that both kinds of page use."""
    model = snapshot.rulebook.model
    last = snapshot.last_real_record
    point = str(last.position)
    restated = None
    if snapshot.restatement:
        point = spell_point(snapshot.restatement.time)
        restated = restated_in_words(snapshot.late_events)
    script = files("trisect.engine.present").joinpath("templates/search.js").read_text("utf-8")
    script_hash = sha256(script.encode()).digest()
    return {
        "model": model,
        "target_labels": {target: target_in_words(model, target) for target in model.targets},
        "described": model_parts(model, first=True),
        "labels": model.labels.by_decision(),
        "by_points": goes_by_points(model),
        "last": last,
        "point": point,
        "restated": restated,
        "cite": snapshot.cite,
        "recorded": from_micros(last.recorded),
        "version": version("trisect"),
        "more_targets": targets_left_out,
        "most_rows": MOST_ROWS,
        "script": Markup(script),
        "script_hash": b64encode(script_hash).decode(),
    }


def _report_context(snapshot: Snapshot, targets: list[str]) -> dict[str, object]:
    """The variables of report.html."""
    axis = overview.TimeAxis(snapshot)
    changes, change_count = overview.rule_changes(snapshot, MOST_ROWS)
    return {
        "rule_changes": changes,
        "rule_change_count": change_count,
        "panel": [_reviewer_rows(reviewer) for reviewer in snapshot.rulebook.reviewers.values()],
        "sections": [_section(snapshot, axis, changes, target, len(targets)) for target in targets],
    }


def _reviewer_rows(reviewer: Reviewer) -> ReviewerRows:
    joined = reviewer.joined
    scopes = [_scope(exception.target, describe(exception.where)) for exception in joined.exceptions]
    scopes.append("otherwise" if scopes else "all cases")
    stances = []
    for place, (_, _, cutoffs) in enumerate(reviewer.stances):
        losses = reviewer.losses(place)
        stances.append(StanceRow(scope=scopes[place], cutoffs=cutoffs, losses=losses.in_words() if losses else ""))
    return ReviewerRows(name=joined.reviewer, weight=spell(joined.weight), stances=stances)


def _scope(target: str | None, condition: str) -> str:
    """What an exception applies to, in words."""
    parts = [part for part in (target, condition) if part]
    if not parts:
        return "everything"
    return " and ".join(parts)


def _section(
    snapshot: Snapshot, axis: overview.TimeAxis, changes: list[overview.RuleChange], target: str, target_count: int
) -> ReportSection:
    regions = decisions.regions(snapshot, target)
    # The targets share one budget of work, and a block takes longer to decide with many attributes.
    effort = target_count * max(1, len(snapshot.rulebook.model.in_use) // 10)
    sizes = overview.regions_over_time(snapshot, target, regions.blocks * effort, changes)
    change_places = axis.places([change.position for change in changes])
    change_kinds = [change.kind for change in changes]
    over_time = plots.regions(
        places=axis.places(list(sizes)),
        sizes=list(sizes.values()),
        changes=list(zip(change_places, change_kinds, strict=True)),
        labels=regions.labels,
    )
    transfers = Counter((via, inwards) for _, via, inwards, _, _ in migrations(snapshot, 0, target))
    return ReportSection(
        regions=regions,
        over_time=over_time,
        samples=len(sizes),
        blocks=_blocks_figure(snapshot, target),
        swings=overview.largest_swings(snapshot, target, effort),
        transfers=transfers.most_common(),
        overrides=_overrides(snapshot, target),
        outdated=list(_verdicts(snapshot, target, {"outdated": True})),
        cases=_listed_cases(snapshot, regions, most=MOST_CASES // target_count),
        backtest=_backtest_figures(snapshot, regions),
    )


def _verdicts(snapshot: Snapshot, target: str, only: listing.Only) -> Iterator[Verdict]:
    for span in listing.pages(snapshot, only):
        yield from listing.cases(snapshot, target, only, span=span)


def _overrides(snapshot: Snapshot, target: str) -> list[tuple[Verdict, Action]]:
    overrides = []
    for verdict in _verdicts(snapshot, target, {"overridden": True}):
        for action in verdict.actions:
            if action.override:
                overrides.append((verdict, action))
    return overrides


def _listed_cases(snapshot: Snapshot, regions: Regions, most: int) -> list[Verdict]:
    """The cases in order of opening. If not all of them fit, the pending ones come first."""
    first_opened = list(islice(_verdicts(snapshot, regions.target, {}), most))
    if regions.cases <= most:
        return first_opened
    pending = list(islice(_verdicts(snapshot, regions.target, {"outcome": "pending"}), most))
    settled = [verdict for verdict in first_opened if verdict.outcome != "pending"]
    return (pending + settled)[:most]


def _blocks_figure(snapshot: Snapshot, target: str) -> BlocksFigure:
    judge = Judge(snapshot)
    largest = nlargest(_MOST_DOTS, snapshot.blocks(), key=lambda block: block.cases)
    dots = []
    every_limits = []
    for block in largest:
        judgement = judge(block, target)
        limits = judgement.panel.limits()
        if limits is not None:
            every_limits.append(limits)
        if judgement.probability is not None:
            dot = plots.BlockDot(
                probability=float(judgement.probability),
                evidence=judgement.share.n,
                cases=block.cases,
                decision=judgement.decision,
            )
            dots.append(dot)
    distinct_limits = list(dict.fromkeys(every_limits))
    labels = snapshot.rulebook.model.labels.by_decision()
    return BlocksFigure(
        plot=plots.blocks(dots, distinct_limits[:_MOST_THRESHOLDS], labels),
        drawn=len(dots),
        without_probability=len(largest) - len(dots),
        threshold_pairs=len(distinct_limits),
        most_pairs_drawn=_MOST_THRESHOLDS,
    )


def _backtest_figures(snapshot: Snapshot, regions: Regions) -> BacktestFigures | None:
    """None if there is too little evidence to hold any out."""
    if regions.evidence < 2:
        return None
    try:
        trials = evidence_of(snapshot, Holding())
    except NoPrecedents:
        return None
    result, ladder = backtest(trials, regions.target, Budget(float("inf")))
    costs = None
    if result.cost is not None and result.start_up < result.cases:
        costs = plots.costs(result)
    if not ladder.top:  # No held-out case has a probability.
        return BacktestFigures(result=result, costs=costs, calibration=None, trade_off=None)
    curve = tune(ladder, Aim(), regions.target).curve
    return BacktestFigures(
        result=result,
        costs=costs,
        calibration=plots.calibration(result),
        trade_off=plots.trade_off(curve, result),
    )
