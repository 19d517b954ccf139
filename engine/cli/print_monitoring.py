"""Printing what the monitor found."""

from collections.abc import Sequence
from fractions import Fraction

from trisect.engine.analysis.monitor_findings import MonitoredPeriod, Monitoring
from trisect.engine.cli.data_output import write_csv
from trisect.engine.cli.print_groups import GROUP_COLUMNS, group_record, show_group_tables
from trisect.engine.cli.terminal import list_item, paragraph, say, show_table
from trisect.engine.present.display_text import share
from trisect.events.cases import DECISIONS
from trisect.events.errors import counted
from trisect.events.model import Model
from trisect.events.wording import figure, percent
from trisect.projections.model.naming import target_in_words

_PERIOD_FIELDS = (
    "period",
    "cases",
    "replayed",
    *DECISIONS,
    "overrides",
    "known",
    "unknown",
    "members",
    "observed",
    "with_probability",
    "predicted",
    "cost",
    "deferring_cost",
    "judged",
    "undecided",
)


def show_monitoring(monitoring: Monitoring, model: Model) -> None:
    """A row for each period, the groups if there are any, and last the findings in words."""
    periods = monitoring.periods
    cases = sum(period.cases for period in periods)
    say(
        f"Target {target_in_words(model, monitoring.target)}: {counted(cases, 'case')} by {monitoring.every}", bold=True
    )
    labels = model.labels.by_decision()
    regions = [f"#{labels[decision]}" for decision in DECISIONS]
    outcomes = ["#predicted", "#observed", "#unknown", "#cost", "#deferring"]
    header = [monitoring.every, "#cases", *regions, "#overrides", *outcomes, "status", "mix moved"]
    show_table(header, [_period_row(period) for period in periods], gap=False)
    if any(_is_partly_predicted(period) for period in periods):
        paragraph("* Of the cases that had a probability; some had none.", "  ")
    if replayed := sum(period.replayed for period in periods):
        paragraph(f"{replayed:,} of the {cases:,} are history, decided as today's settings would have done then.", "  ")
    show_group_tables(monitoring.groups, model)
    say()
    for sentence in monitoring.sentences:
        list_item(sentence, hanging="  ")


def _period_row(period: MonitoredPeriod) -> list[str]:
    predicted = _percentage(period.predicted)
    if _is_partly_predicted(period):
        predicted = f"*{predicted}"
    return [
        period.period,
        f"{period.cases:,}",
        *_shares_decided(period),
        f"{period.overrides:,}",
        predicted,
        _percentage(period.observed),
        f"{period.unknown:,}",
        _cost(period.cost),
        _cost(period.deferring_cost),
        _status(period),
        ", ".join(shift.attribute for shift in period.moved),
    ]


def _shares_decided(period: MonitoredPeriod) -> list[str]:
    decided = period.cases - period.undecided
    return [share(getattr(period, decision), decided) if decided else "" for decision in DECISIONS]


def _is_partly_predicted(period: MonitoredPeriod) -> bool:
    return 0 < period.with_probability < period.known


def _percentage(rate: Fraction | float | None) -> str:
    if rate is None:
        return ""
    return percent(rate, places=0)


def _cost(cost: Fraction | None) -> str:
    if cost is None:
        return ""
    return figure(cost)


def _status(period: MonitoredPeriod) -> str:
    if not period.judged:
        return "not judged"
    return "off" if period.drifts else "ok"


def periods_csv(monitorings: Sequence[Monitoring]) -> None:
    """A row for each target and period."""
    rows = []
    for monitoring in monitorings:
        for period in monitoring.periods:
            fields = [getattr(period, name) for name in _PERIOD_FIELDS]
            moved = ", ".join(shift.attribute for shift in period.moved)
            rows.append([monitoring.target, *fields, bool(period.drifts), moved])
    write_csv(["target", *_PERIOD_FIELDS, "off", "moved"], rows)


def groups_by_period_csv(monitorings: Sequence[Monitoring]) -> None:
    """A row for each target, period and group."""
    rows = []
    for monitoring in monitorings:
        for period in monitoring.periods:
            rows += [[period.period, *group_record(group)] for group in period.groups]
    write_csv(["period", *GROUP_COLUMNS], rows)
