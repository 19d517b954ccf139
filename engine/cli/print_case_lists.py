"""Printing lists of cases: with their decisions, with what people did about them, or with how long they have waited."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter

from trisect.engine.cli.data_output import write_csv
from trisect.engine.cli.terminal import notice, or_blank, show_table, write_table
from trisect.engine.present.display_text import BETWEEN_REASONS, RegionLabels, duration, points_cell
from trisect.engine.read.classifying import Classified
from trisect.engine.read.verdicts import Action, Verdict, Waiting
from trisect.engine.view import View
from trisect.events.clock import spell_moment
from trisect.events.wording import chance

_SECONDS_IN_DAY = 86_400
_EXPLAINED_AT_ONCE = 5_000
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
_NO_ACTION = (None,) * len(_ACTION_FIELDS)
_verdict_cells = attrgetter(*_VERDICT_FIELDS)
_action_cells = attrgetter(*_ACTION_FIELDS)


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
    header = list(_VERDICT_FIELDS)
    header += [f"action_{name}" for name in _ACTION_FIELDS]
    if waiting:
        header += ["since", "days_waited"]
    header += ["points", "reasons"]
    write_csv(header, _records_with_reasons(view, iter(verdicts)))


def _records_with_reasons(view: View, verdicts: Iterator[Verdict]) -> Iterator[list[object]]:
    while batch := list(islice(verdicts, _EXPLAINED_AT_ONCE)):
        cases = {verdict.case for verdict in batch}
        by_target = {target: view.reasons(cases, target) for target in {verdict.target for verdict in batch}}
        for verdict in batch:
            reasons = () if verdict.withdrawn else by_target[verdict.target][verdict.case]
            yield [*_verdict_record(verdict), BETWEEN_REASONS.join(reasons)]


def days_waited(waiting: Waiting) -> float:
    """A wait as a number for a spreadsheet."""
    return round(waiting.waited.total_seconds() / _SECONDS_IN_DAY, 2)


def _verdict_record(verdict: Verdict) -> list[object]:
    record = list(_verdict_cells(verdict))
    if verdict.actions:
        record += _action_cells(verdict.actions[-1])
    else:
        record += _NO_ACTION
    if isinstance(verdict, Waiting):
        record += [verdict.since, days_waited(verdict)]
    record.append(verdict.points)
    return record
