"""Printing reducts, backtests and tuned thresholds."""

from collections.abc import Sequence
from fractions import Fraction

from trisect.engine.analysis.findings import Backtest, Calibration, Period, Reduct, Reducts, Score, Setting, Tuning
from trisect.engine.cli.data_output import write_csv
from trisect.engine.cli.print_groups import show_group_tables
from trisect.engine.cli.terminal import notice, paragraph, say, show_table
from trisect.events.errors import counted
from trisect.events.model import Model
from trisect.events.wording import chance, figure, percent
from trisect.projections.model.naming import target_in_words

_COST_HEADINGS = {
    "result_cost": "#result",
    "test_cost": "#test",
    "total_cost": "#total",
    "saving": "#saving",
    "held_out_cost": "#held-out",
}
"""For each field of a reduct that holds a cost, the heading of its column."""
_COSTS_EXPLAINED = (
    'Costs are sums over those cases: "result" for mistakes and reviews, and "test" for finding out the values. '
    '"held-out" is the result on cases that were not learnt from, so it is the one to trust.'
)


def _cost_cell(cost: Fraction | None) -> str:
    if cost is None:
        return ""
    return figure(cost)


def _error_cell(error: Fraction, any_decided: bool) -> str:
    """An error rate means nothing where no case was decided."""
    if not any_decided:
        return ""
    return percent(error)


def show_reducts(result: Reducts) -> None:
    """The reducts beside the set of all attributes, and how far the search can be trusted."""
    say(f"{_reducts_title(result)}: {len(result.reducts):,} found", bold=True)
    paragraph(_evidence_summary(result), "  ")
    if result.merged:
        paragraph(_merging(result), "  ")
    _show_reducts_table(result)
    say()
    target_costs = result.reducts[0].target_costs
    if len(target_costs) > 1 and not _is_per_target(result):
        totals = ", ".join(f"{target} {figure(cost)}" for target, cost in target_costs.items())
        paragraph(f"The first one's total for each target alone: {totals}.", "  ")
    if result.strategy == "exact" and result.complete:
        if result.kind == "cost":
            say("  The search was exact: no other does better.")
        else:
            say("  The search was exact: none is shorter.")
    if _has_losses(result):
        paragraph(_COSTS_EXPLAINED, "  ")


def _reducts_title(result: Reducts) -> str:
    match result.kind:
        case "cost":
            return f"Minimum-cost reducts ({result.objective})"
        case "pawlak":
            return "Pawlak reducts"
        case "alpha":
            return f"α-positive-region reducts at α = {chance(result.alpha)}"


def _evidence_summary(result: Reducts) -> str:
    attribute_count = len(result.baselines[0].attributes)
    region = "α-positive region" if result.kind == "alpha" else "positive region"
    core = "none"
    if result.core:
        core = ", ".join(result.core)
    return (
        f"{counted(result.evidence, 'evidence case')} in {counted(result.blocks, 'block')} "
        f"on all {attribute_count:,} attributes; {result.positive_region:,} in the {region}. Pawlak core: {core}."
    )


def _merging(result: Reducts) -> str:
    text = f"For the search, the bins of {', '.join(result.merged)} were merged down to {result.bins} (--bins)."
    if _has_losses(result):
        text += " Held-out costs use the model's own bins."
    return text


def _is_per_target(result: Reducts) -> bool:
    return result.baselines[0].target is not None


def _has_losses(result: Reducts) -> bool:
    return any(baseline.result_cost is not None for baseline in result.baselines)


def _costs_to_show(result: Reducts) -> list[str]:
    if _has_losses(result):
        return list(_COST_HEADINGS)
    if any(baseline.test_cost for baseline in result.baselines):
        return ["test_cost"]
    return []


def _show_reducts_table(result: Reducts) -> None:
    costs = _costs_to_show(result)
    cost_headings = [_COST_HEADINGS[cost] for cost in costs]
    header = ["#size", *cost_headings, "attributes"]
    if _is_per_target(result):
        header.insert(0, "target")
    rows = []
    for baseline in result.baselines:
        for reduct in result.reducts:
            if reduct.target == baseline.target:
                rows.append(_reduct_row(reduct, costs, _reduct_name(reduct)))
        if costs:
            rows.append(_reduct_row(baseline, costs, "(all attributes)"))
    show_table(header, rows)


def _reduct_name(reduct: Reduct) -> str:
    name = "(none)"
    if reduct.attributes:
        name = ", ".join(reduct.attributes)
    if reduct.minimal is False:  # None means that there was no time to see.
        name += " (holds a smaller one)"
    return name


def _reduct_row(reduct: Reduct, costs: list[str], name: str) -> list[str]:
    cost_cells = [_cost_cell(getattr(reduct, cost)) for cost in costs]
    row = [str(len(reduct.attributes)), *cost_cells, name]
    if reduct.target is not None:
        row.insert(0, reduct.target)
    return row


def reducts_csv(result: Reducts) -> None:
    """A row for each reduct."""
    header = ["target", "size", "attributes", "minimal", *_COST_HEADINGS]
    write_csv(header, map(_reduct_record, result.reducts))
    if result.merged:
        notice(_merging(result))


def _reduct_record(reduct: Reduct) -> list[object]:
    costs = [getattr(reduct, cost) for cost in _COST_HEADINGS]
    return [reduct.target, len(reduct.attributes), ", ".join(reduct.attributes), reduct.minimal, *costs]


def show_backtest(backtest: Backtest, model: Model) -> None:
    """The findings in words, the engine beside other ways of deciding and by period, and its calibration."""
    how = "each decided at its opening, on earlier outcomes"
    if backtest.folds:
        how = f"in {backtest.folds} folds"
    elif model.decide_at:
        how = "each decided at its decision point, on earlier outcomes"
    target = target_in_words(model, backtest.target)
    say(f"Target {target}: {counted(backtest.cases, 'held-out case')}, {how}", bold=True)
    paragraph(" ".join(backtest.sentences))
    if backtest.start_up == backtest.cases:
        return
    scores = _scores(backtest, engine_name=f"the engine ({backtest.estimator})")
    show_table(("", "#cost", "#deferred", "#error"), [_score_row(score) for score in scores])
    if backtest.periods:
        header = ("period", "#cases", "#members", "#cost", "#deferring", "#deferred", "#error", "")
        show_table(header, [_period_row(period) for period in backtest.periods])
    calibration = [_calibration_row(tenth) for tenth in backtest.calibration]
    show_table(("probability", "#cases", "#predicted", "#observed"), calibration)
    show_group_tables(backtest.groups, model)


def _scores(backtest: Backtest, engine_name: str) -> list[Score]:
    engine = Score(name=engine_name, cost=backtest.cost, deferred=backtest.deferred, error=backtest.error)
    return [engine, *backtest.alternatives]


def _score_row(score: Score) -> list[str]:
    return [
        score.name,
        _cost_cell(score.cost),
        percent(score.deferred),
        _error_cell(score.error, any_decided=score.deferred < 1),
    ]


def _period_row(period: Period) -> list[str]:
    row = [period.period, f"{period.cases:,}", percent(Fraction(period.members, period.cases))]
    if period.start_up == period.cases:
        return [*row, "", "", "", "", "could not be tested"]
    return [
        *row,
        _cost_cell(period.cost),
        _cost_cell(period.deferring_cost),
        percent(period.deferred),
        _error_cell(period.error, any_decided=period.deferred < 1),
        f"{period.start_up:,} could not be tested" if period.start_up else "",
    ]


def _calibration_row(tenth: Calibration) -> list[str]:
    return [
        f"{tenth.low:.1f} to {tenth.high:.1f}",
        f"{tenth.cases:,}",
        percent(tenth.predicted),
        percent(tenth.observed),
    ]


def backtests_csv(backtests: Sequence[Backtest]) -> None:
    """A row for each target and each way of deciding."""
    rows = []
    for backtest in backtests:
        for score in _scores(backtest, engine_name="the engine"):
            rows.append((backtest.target, score.name, score.cost, score.deferred, score.error))
    write_csv(("target", "name", "cost", "deferred", "error"), rows)


def show_tuning(tuning: Tuning, model: Model) -> None:
    """The chosen thresholds, if there was an aim, and the trade-off between deferrals and errors."""
    target = target_in_words(model, model.target(tuning.target))
    say(f"Target {target}: {counted(tuning.cases, 'held-out case')}", bold=True)
    if tuning.chosen is not None:
        paragraph(_describe_choice(tuning.chosen))
    header = ("#deferred", "#α", "#β", "#errors", "#accept error", "#reject error")
    show_table(header, [_setting_row(setting) for setting in tuning.curve])
    if tuning.chosen is None:
        notice("Choose a point with --budget, or with --accept-error and --reject-error.")
    for text in tuning.notices:
        notice(text)


def _describe_choice(chosen: Setting) -> str:
    sentences = [f"α = {chance(chosen.alpha)} and β = {chance(chosen.beta)} defer {percent(chosen.deferred)} of them."]
    if chosen.accepted:
        sentences.append(f"Of {chosen.accepted:,} accepted, {percent(chosen.accept_error)} are wrong.")
    if chosen.rejected:
        sentences.append(f"Of {chosen.rejected:,} rejected, {percent(chosen.reject_error)} are wrong.")
    sentences.append("They were chosen on these cases, so expect a little worse on new ones.")
    return " ".join(sentences)


def _setting_row(setting: Setting) -> list[str]:
    return [
        percent(setting.deferred),
        chance(setting.alpha),
        chance(setting.beta),
        f"{setting.errors:,}",
        _error_cell(setting.accept_error, any_decided=setting.accepted > 0),
        _error_cell(setting.reject_error, any_decided=setting.rejected > 0),
    ]


def tunings_csv(tunings: Sequence[Tuning]) -> None:
    """A row for each target and each point of its curve."""
    rows = []
    for tuning in tunings:
        for setting in tuning.curve:
            rows.append([tuning.target, *setting.fields().values()])
    setting_fields = tunings[0].curve[0].fields()
    write_csv(["target", *setting_fields], rows)
