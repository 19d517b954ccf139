"""How one case's decision evolved."""

from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction

from trisect.events.base import Event
from trisect.events.cases import CaseEvent, Decision
from trisect.events.clock import from_micros
from trisect.events.log.protocol import Record
from trisect.projections.changes import Reason, reason_for
from trisect.projections.narration import step_sentence
from trisect.projections.result import Result, Rows
from trisect.projections.storage.journeys import journey
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline


@dataclass(frozen=True, slots=True)
class Entry(Result):
    """A case at the end of one step, and the event that began that step."""

    position: int
    at: datetime | None
    target: str
    decision: Decision | None
    """None once the case is withdrawn."""
    label: str | None
    before: Decision | None
    reason: Reason
    probability: Fraction | None
    member_count: int
    evidence_count: int
    block: int | None
    event_position: int
    event: Event
    what: str
    """The step in words."""
    by: str | None
    recorded: datetime
    late: bool


def history_of(snapshot: Snapshot, case: str, target: str | None, own_events: bool) -> Rows[Entry]:
    target, stays = snapshot.rulebook.model.target(target), journey(snapshot, case)
    timeline = Timeline(snapshot, target)
    course = dict(timeline.course(stays))
    own = {snapshot.step_end(record.position) for record in own_records(snapshot, case)} if own_events else set()
    entries: list[Entry] = []
    for position in sorted(course.keys() | own):
        before = entries[-1].decision if entries else None
        entries.append(_entry(snapshot.at(position), timeline, case, target, before, course.get(position, before)))
    return Rows(entries)


def own_records(snapshot: Snapshot, case: str) -> list[Record]:
    """The events that name a case. A new partition also gives it a stay, but does not name it."""
    records = (snapshot.record(stay.position) for stay in journey(snapshot, case))
    return [record for record in records if record.type != "configured"]


def _entry(
    now: Snapshot, timeline: Timeline, case: str, target: str, before: Decision | None, decision: Decision | None
) -> Entry:
    records = now.step()
    events, first, stay = list(map(Record.dated, records)), records[0], now.stay(case)
    assert stay
    judge, p, k, n = timeline.judge(now.position), None, 0, 0
    if decision and stay.block:
        _, p, _, (k, n), _ = judge(now.block(stay.block), target)
    other = now.stay(events[0].case) if isinstance(events[0], CaseEvent) else None
    return Entry(
        position=now.position,
        at=events[0].at,
        target=target,
        decision=decision,
        label=decision and getattr(judge.rulebook.model.labels, decision),
        before=before,
        reason=reason_for(now.at(first.position - 1), now, events[0], case, stay.block),
        probability=p,
        member_count=k,
        evidence_count=n,
        block=stay.block,
        event_position=first.position,
        event=events[0],
        what=step_sentence(events, judge.rulebook.model.labels),
        by=events[0].by,
        recorded=from_micros(first.recorded),
        late=bool(other and other.late),
    )


@dataclass(frozen=True, slots=True)
class Logged(Result):
    """An event as the log holds it."""

    position: int
    recorded: datetime
    cause: int | None
    event: Event


def events_of(snapshot: Snapshot, case: str) -> Rows[Logged]:
    records = own_records(snapshot, case)
    return Rows(Logged(each.position, from_micros(each.recorded), each.cause, each.dated()) for each in records)
