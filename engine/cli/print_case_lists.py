"""Printing lists of cases: with their decisions, with what people did about them, or with how long they have waited."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from trisect.engine.cli.data_output import batches, write_csv_columns
from trisect.engine.cli.terminal import notice, or_blank, show_table, write_table
from trisect.engine.present.display_text import BETWEEN_REASONS, RegionLabels, duration, points_cell
from trisect.engine.read.bulk_verdicts import Columns
from trisect.engine.read.classifying import Classified
from trisect.engine.read.verdicts import Action, Verdict, Waiting
from trisect.engine.view import View
from trisect.events.clock import spell_moment
from trisect.events.wording import chance

_SECONDS_IN_DAY = 86_400
_VERDICT_FIELDS = (
    "case",
    "target",
    "decision",
    "label",
    "probability",
    "member_count",
    "evidence_count",
    "outcome",
    "block",
    "conflict",
    "overridden",
    "outdated",
    "withdrawn",
)
_ACTION_FIELDS = ("decision", "said", "position", "at", "by", "note")


def case_header(headings: Sequence[str], with_target: bool) -> tuple[str, ...]:
    """Each table begins with the case, and then the target if the model has several."""
    if with_target:
        return ("case", "target", *headings)
    return ("case", *headings)


def case_row(verdict: Verdict | Classified, cells: Sequence[str], with_target: bool) -> tuple[str, ...]:
    """A row under `case_header`."""
    if with_target:
        return (verdict.case, verdict.target, *cells)
    return (verdict.case, *cells)


def _show_matches(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        show_table(header, rows, gap=False)
    else:
        notice("No case matches.")


def show_cases(verdicts: Iterable[Verdict], with_target: bool, by_points: bool) -> None:
    """Each case's decision, with its points or else its block's k and n. The header is written even with no cases."""
    rows = []
    for verdict in verdicts:
        cells = (
            verdict.label,
            chance(verdict.probability),
            *_grounds(verdict, by_points),
            verdict.outcome,
            str(verdict.block),
            "conflict" if verdict.conflict else "",
        )
        rows.append(case_row(verdict, cells, with_target))
    grounds = ("#points",) if by_points else ("#k", "#n")
    headings = ("decision", "#probability", *grounds, "outcome", "#block", "")
    write_table(case_header(headings, with_target), rows)


def _grounds(verdict: Verdict, by_points: bool) -> tuple[str, ...]:
    if by_points:
        return (points_cell(verdict.points),)
    return str(verdict.member_count), str(verdict.evidence_count)


def show_actions(verdicts: Iterable[Verdict], labels: RegionLabels, with_target: bool, overrides: bool) -> None:
    """Each action that went against the engine if `overrides`, and otherwise each case's last action."""
    rows = []
    for verdict in verdicts:
        actions: Sequence[Action] = verdict.actions[-1:]
        if overrides:
            actions = [action for action in verdict.actions if action.override]
        for action in actions:
            rows.append(case_row(verdict, _describe_action(verdict, action, labels), with_target))
    headings = ("#position", "at", "by", "decided", "engine then", "engine now", "note")
    _show_matches(case_header(headings, with_target), rows)


def _describe_action(verdict: Verdict, action: Action, labels: RegionLabels) -> list[str]:
    engine_now = labels[verdict.decision]
    if verdict.withdrawn:
        engine_now = "(withdrawn)"
    return [
        str(action.position),
        spell_moment(action.at),
        or_blank(action.by),
        labels[action.decision],
        labels[action.said],
        engine_now,
        or_blank(action.note),
    ]


def show_waiting(verdicts: Iterable[Verdict], with_target: bool) -> None:
    """The deferred cases on which nobody has acted, and how long each has waited."""
    rows = []
    for verdict in verdicts:
        if isinstance(verdict, Waiting):
            cells = (
                spell_moment(verdict.since),
                duration(verdict.waited),
                chance(verdict.probability),
                verdict.outcome,
            )
            rows.append(case_row(verdict, cells, with_target))
    headings = ("deferred since", "#waited", "#probability", "outcome")
    _show_matches(case_header(headings, with_target), rows)


def cases_csv(view: View, verdicts: Iterable[Verdict], waiting: bool) -> None:
    """A row for each verdict, with its last action and its reasons. `waiting` says that the verdicts are `Waiting`."""
    _write_cases((_as_columns(view, batch) for batch in batches(verdicts)), waiting)


def all_cases_csv(view: View, target: str) -> None:
    """The same for all the verdicts of one target, without making them."""
    tables = (table | {"withdrawn": [False] * len(table["case"])} for table in view.case_columns(target))
    _write_cases(tables, waiting=False)


def _write_cases(tables: Iterable[Columns], waiting: bool) -> None:
    header = list(_VERDICT_FIELDS)
    header += [f"action_{name}" for name in _ACTION_FIELDS]
    if waiting:
        header += ["since", "days_waited"]
    header += ["points", "reasons"]
    write_csv_columns(header, (_csv_columns(table, header) for table in tables))


def _csv_columns(table: Columns, header: list[str]) -> list[list[object]]:
    last_actions = [actions[-1] if actions else None for actions in table["actions"]]
    for name in _ACTION_FIELDS:
        table[f"action_{name}"] = [action and getattr(action, name) for action in last_actions]
    table["reasons"] = list(map(BETWEEN_REASONS.join, table["reasons"]))
    return [table[name] for name in header]


def _as_columns(view: View, verdicts: list[Verdict]) -> Columns:
    table = {name: list(map(attrgetter(name), verdicts)) for name in (*_VERDICT_FIELDS, "actions", "points")}
    waiting = [verdict for verdict in verdicts if isinstance(verdict, Waiting)]
    table["since"] = [verdict.since for verdict in waiting]
    table["days_waited"] = list(map(days_waited, waiting))
    table["reasons"] = list(_reasons(view, verdicts))
    return table


def _reasons(view: View, verdicts: list[Verdict]) -> Iterator[tuple[str, ...]]:
    cases = {verdict.case for verdict in verdicts}
    by_target = {target: view.reasons(cases, target) for target in {verdict.target for verdict in verdicts}}
    for verdict in verdicts:
        yield () if verdict.withdrawn else by_target[verdict.target][verdict.case]


def days_waited(waiting: Waiting) -> float:
    """A wait as a number for a spreadsheet."""
    return round(waiting.waited.total_seconds() / _SECONDS_IN_DAY, 2)
