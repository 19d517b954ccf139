"""What goes into the dossier of one case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from trisect.engine.present.report import charts
from trisect.engine.present.report.chronology import Calendar, Chronology, chronology, days_to_draw
from trisect.engine.present.report.happenings import Happening, happening
from trisect.engine.present.report.swings import Moves, moves_of_step
from trisect.engine.read.explanation import Explanation, explain
from trisect.engine.read.history import Entry, history_of
from trisect.engine.write.store import Store
from trisect.events.cases import ACCEPT, DEFER, REJECT
from trisect.events.clock import DAY, to_micros
from trisect.events.log.protocol import Record
from trisect.projections.judge import Judge
from trisect.projections.narration import step_sentence
from trisect.projections.storage.report_queries import blocks_by_size
from trisect.projections.storage.snapshot import Snapshot

_MOST_DAYS = 300
_MOST_ENTRIES = 500
_MOST_STEPS_COUNTED = 40
_JUDGEMENTS = 100_000
"""How many times a block may be decided, to count the other cases that the steps of a history moved."""
_LEVELS = {0.0: "0%", 0.25: "25%", 0.5: "50%", 0.75: "75%", 1.0: "100%"}


@dataclass(frozen=True)
class HistoryRow:
    """An entry of a case's history, as the page tells it."""

    entry: Entry
    happening: Happening
    moves: Moves | None
    """All that its step did to decisions. None if that was not counted."""


@dataclass(frozen=True)
class DossierSection:
    """A case's past and present for one target."""

    target: str
    explanation: Explanation | None
    """None if the case is withdrawn."""
    history: list[HistoryRow]
    """The latest entries, newest first."""
    entries: int
    chart: charts.TimeChart | None


def dossier_context(store: Store, snapshot: Snapshot, case: str, targets: list[str]) -> dict[str, object]:
    """The variables of dossier.html."""
    histories = {target: history_of(snapshot, case, target, own_events=True) for target in targets}
    # A case has no history for a target that was declared after its withdrawal.
    histories = {target: history for target, history in histories.items() if history}
    calendar = Calendar(snapshot)
    days = _days(calendar, case, [entry for history in histories.values() for entry in history])
    affordable = _JUDGEMENTS // max(1, len(blocks_by_size(snapshot)) * len(histories))
    sections = []
    with chronology(store, calendar, days) as past:
        for target, history in histories.items():
            section = DossierSection(
                target=target,
                explanation=explain(snapshot, case, target) if snapshot.block_of(case) else None,
                history=_history_rows(snapshot, history, most_counted=min(_MOST_STEPS_COUNTED, affordable)),
                entries=len(history),
                chart=_chart(snapshot, past, case, target, history),
            )
            sections.append(section)
    return {"case": case, "sections": sections, "past": past}


def _days(calendar: Calendar, case: str, entries: Sequence[Entry]) -> list[int]:
    """Those to draw, from the case's opening on. There are none unless the log goes on past that day."""
    opening = calendar.snapshot.first_opening(case)
    if opening is None or not calendar.days:
        return []
    # A case that was told afresh may have opened earlier than was first said.
    openings = [entry.at for entry in entries if entry.reason == "own" and entry.event.type == "opened"]
    first = min([opening.date, *map(to_micros, filter(None, openings))]) // DAY
    if calendar.days[-1] <= first:
        return []
    eventful = [to_micros(entry.at) // DAY for entry in entries if entry.at]
    return days_to_draw(first, calendar.days[-1], eventful, _MOST_DAYS)


def _history_rows(snapshot: Snapshot, history: Sequence[Entry], most_counted: int) -> list[HistoryRow]:
    rows = []
    for number, entry in enumerate(history[::-1][:_MOST_ENTRIES]):
        after = snapshot.at(entry.position)
        told = happening(snapshot, entry.position, entry.reason)
        step = step_sentence(list(map(Record.dated, after.step())), after.rulebook.model.labels)
        effect_of_fit = entry.what.removeprefix(step)
        if told.derived:
            told = replace(told, derived=[*told.derived[:-1], told.derived[-1] + effect_of_fit])
        else:
            told = replace(told, what=told.what + effect_of_fit)
        moves = None
        if number < most_counted:
            moves, _ = moves_of_step(after, entry.target)
        rows.append(HistoryRow(entry, told, moves))
    return rows


def _chart(
    snapshot: Snapshot, past: Chronology, case: str, target: str, history: Sequence[Entry]
) -> charts.TimeChart | None:
    if len(past.states) < 2:
        return None
    columns = {day: _column(state, case, target) for day, state in past.states.items()}
    changes = [entry for entry in history[1:] if entry.decision != entry.before]
    change_days = [to_micros(entry.at) // DAY for entry in changes[-_MOST_DAYS:] if entry.at]
    return charts.time_chart(columns, _column(snapshot, case, target), _LEVELS, change_days)


def _column(snapshot: Snapshot, case: str, target: str) -> charts.ChartColumn:
    """The case's probability, on a band for each decision. Where no thresholds apply, its decision fills the column."""
    block = snapshot.block_of(case)
    if not block or target not in snapshot.rulebook.places:
        return charts.ChartColumn({})
    judgement = Judge(snapshot)(snapshot.block(block), target)
    if judgement.probability is None:
        return charts.ChartColumn({DEFER: 1})
    line = float(judgement.probability)
    limits = judgement.panel.limits()
    if limits is None:
        return charts.ChartColumn({judgement.decision: 1}, line)
    alpha, beta = float(limits.alpha), float(limits.beta)
    return charts.ChartColumn({REJECT: beta, DEFER: alpha - beta, ACCEPT: 1 - alpha}, line)
