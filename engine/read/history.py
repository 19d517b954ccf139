"""How one case's decision evolved, and the events that name it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from itertools import islice

from trisect.engine.read.fit_effects import NO_EFFECT, FitEffect, PointsMove, fit_effect, scoring
from trisect.events.cases import Decision
from trisect.events.clock import from_micros
from trisect.events.log.protocol import Record
from trisect.events.panel import REPARTITIONING
from trisect.events.values import Raw
from trisect.events.vocabulary import AnyEvent
from trisect.projections.changes import Reason, check_after, is_late, reason_for
from trisect.projections.model.evidence import Share
from trisect.projections.narration import step_sentence
from trisect.projections.result import Answer, Result, Rows
from trisect.projections.storage.facts import RunningValues
from trisect.projections.storage.journeys import journey
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline

_NO_EVIDENCE = Share(k=0, n=0)


@dataclass(frozen=True, slots=True)
class Entry(Answer):
    """One row of `View.history`: a case at the end of one step, and the event that began that step.

    Attributes
    ----------
    position : int
        Where the step ends.
    at : datetime or None
        When the event happened, if it says.
    target : str
    decision : {"accept", "defer", "reject"} or None
        None once the case is withdrawn.
    label : str or None
        The model's word for the decision at the time.
    before : {"accept", "defer", "reject"} or None
        The decision in the entry before; None in the first.
    reason : {"own", "peer", "panel", "model", "fit", "assessment"}
        What the step was to this case: `own` if the event names it, `peer` if it names another case in its block.
    probability : Fraction or None
        The block's, if it had one.
    member_count, evidence_count : int
        The block's k and n.
    block : int or None
        The number of the block that held the case; None once it is withdrawn.
    event_position : int
        Where the step begins.
    event : Event
        The event at that position.
    what : str
        The step in words, with what a fit did to the case's points.
    by : str or None
        Who the event is from.
    recorded : datetime
        When the event was appended.
    late : bool
        Whether the event was dated before the log's clock.
    points : int or None
        The case's total on the scorecard. None if there was no card, or the probability was assessed.
    moves : Rows of PointsMove
        If the step brought a new card in place of an old one: the case's terms whose points it moved, largest first.
    standing_down : bool
        Whether the card was standing down, so that the points gave no probability.
    """

    position: int
    at: datetime | None
    target: str
    decision: Decision | None
    label: str | None
    before: Decision | None
    reason: Reason
    probability: Fraction | None
    member_count: int
    evidence_count: int
    block: int | None
    event_position: int
    event: AnyEvent
    what: str
    by: str | None
    recorded: datetime
    late: bool
    points: int | None
    moves: Rows[PointsMove]
    standing_down: bool


@dataclass(frozen=True, slots=True)
class Logged(Result):
    """One row of `View.events`: an event as the log holds it.

    Attributes
    ----------
    position : int
    recorded : datetime
        When it was appended.
    cause : int or None
        The position of the event that the engine derived it from; None if a caller gave it.
    event : Event
    """

    position: int
    recorded: datetime
    cause: int | None
    event: AnyEvent


def history_of(snapshot: Snapshot, case: str, target: str | None, own_events: bool) -> Rows[Entry]:
    """A case's first decision, then each step that changed it; with `own_events`, also its own steps that did not."""
    target = snapshot.rulebook.model.target(target)
    if snapshot.stay(case) is None:
        raise snapshot.no_such_case(case)
    timeline = Timeline(snapshot, target)
    decision_from = {turn.position: turn.decision for turn in timeline.course(snapshot.journeys(case))}

    step_ends = set(decision_from)
    if own_events:
        step_ends.update(snapshot.step_end(record.position) for record in own_records(snapshot, case))

    values = RunningValues(case)
    entries = []
    before: Decision | None = None
    for position in sorted(step_ends):
        decision = decision_from.get(position, before)
        entries.append(_entry(snapshot.at(position), timeline, case, values, target, before=before, decision=decision))
        before = decision
    return Rows(entries)


def events_of(snapshot: Snapshot, case: str | None, after: int = 0, limit: int | None = None) -> Rows[Logged]:
    """The events after a position, derived ones included: those that name a case, or else all."""
    if case is None:
        check_after(snapshot, after)
        records = snapshot.records(after)
    else:
        records = (record for record in own_records(snapshot, case) if snapshot.cite(record.position) > after)
    return Rows(map(_logged, islice(records, limit)))


def own_records(snapshot: Snapshot, case: str) -> list[Record]:
    """The records of the events that name a case. Raises NotFound if it has never been opened."""
    records = (snapshot.record(stay.position) for stay in journey(snapshot, case))
    # A change of partition also gives the case a stay, but does not name it.
    return [record for record in records if record.type not in REPARTITIONING]


def _logged(record: Record) -> Logged:
    return Logged(
        position=record.position,
        recorded=from_micros(record.recorded),
        cause=record.cause,
        event=record.dated(),
    )


def _entry(
    now: Snapshot,
    timeline: Timeline,
    case: str,
    values: RunningValues,
    target: str,
    *,
    before: Decision | None,
    decision: Decision | None,
) -> Entry:
    """The entry for the step that ends at `now`."""
    records = now.step()
    events = list(map(Record.dated, records))
    first_record = records[0]
    first_event = events[0]
    stay = now.stay(case)
    assert stay is not None
    judge = timeline.judge(now.position)
    labels = judge.rulebook.model.labels

    label = None
    probability = None
    share = _NO_EVIDENCE
    points = None
    effect = NO_EFFECT
    if decision is not None:
        label = getattr(labels, decision)
        if stay.block is not None:
            judgement = judge(now.block(stay.block), target)
            probability = judgement.probability
            share = judgement.share
            points = judgement.points
    before_step = now.at(first_record.position - 1)
    if points is not None and before is not None and judge.fit.position > before_step.position:
        effect = _effect_of_fit(before_step, now, timeline, values.at(now), target)

    return Entry(
        position=now.position,
        at=first_event.at,
        target=target,
        decision=decision,
        label=label,
        before=before,
        reason=reason_for(before_step, now, first_event, case, stay.block),
        probability=probability,
        member_count=share.k,
        evidence_count=share.n,
        block=stay.block,
        event_position=first_record.position,
        event=first_event,
        what=step_sentence(events, labels) + effect.clause,
        by=first_event.by,
        recorded=from_micros(first_record.recorded),
        late=is_late(now, first_event),
        points=points,
        moves=effect.moves,
        standing_down=points is not None and probability is None,
    )


def _effect_of_fit(
    before: Snapshot, now: Snapshot, timeline: Timeline, values: Mapping[str, Raw], target: str
) -> FitEffect:
    """Both cards score the values that the case has after the step, so that a revision is not put down to the fit."""
    old = scoring(timeline.judge(before.position), now.as_named_in(before.rulebook.model, values), target)
    new = scoring(timeline.judge(now.position), values, target)
    return fit_effect(old, new)
