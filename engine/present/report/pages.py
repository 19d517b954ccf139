"""The report on a log and the dossier of a case: what goes into each."""

from base64 import b64encode
from collections import Counter
from hashlib import sha256
from heapq import nlargest
from importlib.metadata import version
from importlib.resources import files
from itertools import chain, islice
from typing import Any

from markupsafe import Markup

from trisect.engine.analysis.backtest import backtest
from trisect.engine.analysis.budget import Budget
from trisect.engine.analysis.openings import evidence_of
from trisect.engine.analysis.requests import Aim, Holding
from trisect.engine.analysis.tuning import tune
from trisect.engine.present.picture import MOST_STEPS, picture
from trisect.engine.present.rendering import templates
from trisect.engine.present.report import overview as survey
from trisect.engine.present.report import plots
from trisect.engine.read import decisions, listing
from trisect.engine.read.diff import migrations
from trisect.engine.read.explanation import explain
from trisect.engine.read.history import history_of
from trisect.engine.read.points import resolve
from trisect.engine.read.verdicts import Verdict
from trisect.events.clock import from_micros
from trisect.events.conditions import describe
from trisect.events.numbers import spell
from trisect.events.panel import Losses
from trisect.projections import lineage
from trisect.projections.judge import Judge
from trisect.projections.model.rulebook import Reviewer
from trisect.projections.narration import model_parts
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline

MOST_TARGETS = 20
MOST_CASES = 10_000
MOST_ROWS = 100
_MOST_DOTS = 2_000
_MOST_THRESHOLDS = 6
_SAMPLES = 300


def page(snapshot: Snapshot, case: str | None, target: str | None) -> str:
    model, last = snapshot.rulebook.model, snapshot.record(snapshot.position)
    targets = list(model.targets) if target is None else [model.target(target)]
    shown, axis = targets[:MOST_TARGETS], survey.Axis(snapshot)
    script = files("trisect.engine.present").joinpath("templates/search.js").read_text("utf-8")
    common = {
        "model": model,
        "described": model_parts(model, first=True),
        "labels": model.labels.by_decision(),
        "last": last,
        "recorded": from_micros(last.recorded),
        "version": version("trisect"),
        "more_targets": len(targets) - len(shown),
        "most_rows": MOST_ROWS,
        "script": Markup(script),
        "script_hash": b64encode(sha256(script.encode()).digest()).decode(),
    }
    if case is not None:
        return templates().get_template("dossier.html").render(common | _dossier(snapshot, axis, case, shown))
    marks, mark_count = survey.marks(snapshot, MOST_ROWS)
    return (
        templates()
        .get_template("report.html")
        .render(
            common,
            marks=marks,
            mark_count=mark_count,
            panel=[_reviewer(each) for each in snapshot.rulebook.reviewers.values()],
            sections=[_section(snapshot, axis, marks, each, len(shown)) for each in shown],
        )
    )


def _reviewer(reviewer: Reviewer) -> dict[str, Any]:
    """Their general stance, then each exception."""
    stances = [
        (" and ".join(filter(None, (each.target, describe(each.where)))) or "everything", cutoffs, _losses(each.losses))
        for each, (_, _, cutoffs) in zip(reviewer.joined.exceptions, reviewer.stances, strict=False)
    ]
    general = ("otherwise" if stances else "all cases", reviewer.stances[-1][2], _losses(reviewer.joined.losses))
    return {"name": reviewer.joined.reviewer, "weight": spell(reviewer.joined.weight), "stances": [*stances, general]}


def _losses(losses: Losses | None) -> str:
    each = (" / ".join(map(spell, loss)) if isinstance(loss, tuple) else spell(loss) for _, loss in losses or ())
    return ", ".join(each)


def _section(
    snapshot: Snapshot, axis: survey.Axis, marks: list[survey.Mark], target: str, among: int
) -> dict[str, Any]:
    regions, effort = decisions.regions(snapshot, target), among * max(1, len(snapshot.rulebook.model.in_use) // 10)
    counts = survey.over_time(snapshot, target, regions.blocks * effort, marks)
    marked = list(zip(axis.places([mark.position for mark in marks]), (mark.kind for mark in marks), strict=True))
    transfers = Counter((via, inwards) for _, via, inwards, _, _ in migrations(snapshot, 0, target))
    room = MOST_CASES // among
    pending = _cases(snapshot, target, {"outcome": "pending"}, room) if regions.cases > room else ()
    rest = (row for row in _cases(snapshot, target, {}, room) if not pending or row.outcome != "pending")
    return {
        "regions": regions,
        "over_time": plots.regions(axis.places(list(counts)), list(counts.values()), marked, regions.labels),
        "samples": len(counts),
        **_blocks(snapshot, target),
        "transfers": transfers.most_common(),
        "swings": survey.swings(snapshot, target, effort),
        "overrides": [
            (row, action)
            for row in _cases(snapshot, target, {"overridden": True})
            for action in row.actions
            if action.override
        ],
        "outdated": _cases(snapshot, target, {"outdated": True}),
        "cases": [*pending, *rest][:room],
        **(_tested(snapshot, target) if regions.evidence > 1 else {"backtest": None}),
    }


def _cases(snapshot: Snapshot, target: str, only: listing.Only, most: int | None = None) -> list[Verdict]:
    pages = (listing.cases(snapshot, target, only, span=span) for span in listing.pages(snapshot, only))
    return list(islice(chain.from_iterable(pages), most))


def _blocks(snapshot: Snapshot, target: str) -> dict[str, Any]:
    judge = Judge(snapshot)
    judged = [(block, judge(block, target)) for block in nlargest(_MOST_DOTS, snapshot.blocks(), key=lambda b: b.cases)]
    dots = [
        plots.Dot(float(p), share.n, block.cases, decided)
        for block, (decided, p, _, share, _) in judged
        if p is not None
    ]
    limits = list(dict.fromkeys(filter(None, (judgement.panel.limits() for _, judgement in judged))))
    return {
        "blocks": plots.blocks(dots, limits[:_MOST_THRESHOLDS], judge.rulebook.model.labels.by_decision()),
        "dots": len(dots),
        "silent": len(judged) - len(dots),
        "limits": limits,
        "limits_shown": _MOST_THRESHOLDS,
    }


def _tested(snapshot: Snapshot, target: str) -> dict[str, Any]:
    _, trials = evidence_of(snapshot, Holding())
    result, ladder = backtest(snapshot.rulebook, trials, target, Budget(float("inf")))
    return {
        "backtest": result,
        "costs": result.cost is not None and plots.costs(result),
        "calibration": ladder.top and plots.calibration(result),
        "trade_off": ladder.top and plots.trade_off(tune(ladder, Aim(), target).curve, result),
    }


def _dossier(snapshot: Snapshot, axis: survey.Axis, case: str, targets: list[str]) -> dict[str, Any]:
    histories = {target: history_of(snapshot, case, target, True) for target in targets}
    stay, sections = snapshot.stay(case), []
    for target, history in histories.items():
        if not history:  # It was withdrawn before the target was declared.
            continue
        changes = {entry.position: entry.decision for entry in history if entry.decision != entry.before}
        wanted = survey.spread(history[0].position, snapshot.position, _SAMPLES) | set(list(changes)[-_SAMPLES:])
        positions, timeline = sorted(set(map(snapshot.step_end, wanted))), Timeline(snapshot, target)
        moments = [_moment(snapshot.at(each), timeline, case, target, changes.get(each)) for each in positions]
        sections.append(
            {
                "target": target,
                "explanation": explain(snapshot, case, target) if stay and stay.block else None,
                "history": history,
                "plot": plots.probability(
                    axis.places(positions), moments, snapshot.rulebook.model.labels.by_decision()
                ),
                "samples": len(positions),
            }
        )
    steps = sorted({entry.event_position for history in histories.values() for entry in history})
    since = steps[-MOST_STEPS] - 1 if len(steps) > MOST_STEPS else None
    traced = targets if len(targets) == 1 else list(snapshot.rulebook.model.targets)
    graph = lineage.of_case(snapshot, case, traced, resolve(snapshot, 1 if since is None else since), 200)
    return {"case": case, "sections": sections, "lineage": picture(graph), "since": since}


def _moment(then: Snapshot, timeline: Timeline, case: str, target: str, changed_to: Any) -> plots.Moment:
    if not (stay := then.stay(case)) or not stay.block or target not in then.rulebook.places:
        return plots.Moment(None, None, None)
    judgement = timeline.judge(then.position)(then.block(stay.block), target)
    return plots.Moment(judgement.probability, judgement.panel.limits(), changed_to)
