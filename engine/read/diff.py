"""What differs between two states, of one log or of a log and its what-if, and the migrations between them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress, filterfalse, repeat
from operator import attrgetter, itemgetter, ne
from typing import NamedTuple

from frozendict import frozendict

from trisect.engine.read.verdicts import Membership, Move
from trisect.events.cases import DECISIONS, DEFER, Decision
from trisect.projections.bulk import block_decisions
from trisect.projections.membership import passages
from trisect.projections.model.naming import target_in_words
from trisect.projections.result import Answer, Result, Rows, from_columns
from trisect.projections.storage.case_spans import open_columns
from trisect.projections.storage.journeys import block_at, member_journeys, migration_rows, move_causes
from trisect.projections.storage.late_events import Cut
from trisect.projections.storage.retellings import replacing_positions
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline

ABSENT = "absent"
"""In a matrix, the place of a case that was not yet opened, or is withdrawn."""


@dataclass(frozen=True, slots=True)
class Difference(Result):
    """One case whose decision or outcome is not the same in two states.

    Attributes
    ----------
    case, target : str
    before, after : {"accept", "defer", "reject"} or None
        Its decision in each state; None where it was not yet opened, or is withdrawn.
    outcome_before, outcome_after : str or None
        Its outcome in each state; None likewise.
    """

    case: str
    target: str
    before: Decision | None
    after: Decision | None
    outcome_before: str | None
    outcome_after: str | None


@dataclass(frozen=True, slots=True)
class Comparison(Answer):
    """One target's decisions in two states. `WhatIf.effect` compares the real log with a what-if in this way.

    Attributes
    ----------
    target : str
    target_label : str
        The target in words, such as "risk = bad".
    start, position : int
        The positions of the first state and of the second.
    labels : mapping of str to str
        The model's word for each decision, in the second state.
    matrix : mapping of str to mapping of str to int
        `matrix[before][after]` counts cases. Besides the three regions there is "absent", for a case that was not
        yet opened or is withdrawn.
    cases : Rows of Difference
        Those whose decision or outcome differs.
    """

    target: str
    target_label: str
    start: int
    position: int
    labels: Mapping[Decision, str]
    matrix: Mapping[str, Mapping[str, int]]
    cases: Rows[Difference]


@dataclass(frozen=True, slots=True)
class Flow(Answer):
    """One row of `View.flows`: the migrations by one transfer that took their cases from one region to another.

    The two regions are the same for migrations that left the decision as it was.

    Attributes
    ----------
    target : str
    via : str or None
        The transfer; None for migrations that name none.
    inwards : bool
        True if they led into the target.
    before : {"accept", "defer", "reject"} or None
        The decision before the migration's step; None for a case that migrated as it opened.
    after : {"accept", "defer", "reject"}
        The decision at the end of that step.
    cases : int
        How many such migrations there were. A case that made two is counted twice.
    """

    target: str
    via: str | None
    inwards: bool
    before: Decision | None
    after: Decision
    cases: int


@dataclass(frozen=True, slots=True)
class Tally(Result):
    """The moves into or out of a target that were of one type, by one transfer.

    Attributes
    ----------
    type : str
        The type of their events: a migration, an opening or a withdrawal.
    via : str or None
        The transfer, if they name one.
    inwards : bool
        True if they led into the target.
    cases : int
        How many such moves there were.
    """

    type: str
    via: str | None
    inwards: bool
    cases: int


@dataclass(frozen=True, slots=True)
class Diff(Comparison):
    """A `Comparison` of two points of one log, with the moves that led from the one to the other.

    Attributes
    ----------
    membership : Membership
        The target's members at both points, and each move in or out.
    transfers : Rows of Tally
        Those moves, counted by kind; the commonest first.

    Examples
    --------
    >>> import trisect
    >>> engine = trisect.create(":memory:", {"attributes": ["colour"], "targets": ["ripe"]})
    >>> _ = engine.append(
    ...     {"type": "opened", "case": "A", "values": {"colour": "red"}, "tag": "picked"},
    ...     {"type": "migrated_in", "case": "A", "via": "sun"},
    ... )
    >>> diff = engine.diff("picked")
    >>> diff.cases[0].outcome_before, diff.cases[0].outcome_after
    ('pending', 'ripe')
    >>> diff.transfers
    (Tally(type='migrated_in', via='sun', inwards=True, cases=1),)
    """

    membership: Membership
    transfers: Rows[Tally]


class CaseStanding(NamedTuple):
    """A case's decision and outcome. One that is not open has neither."""

    decision: Decision | None
    outcome: str | None


Standing = dict[str, CaseStanding]
"""Each open case's decision and outcome, by its id."""
_NOT_OPEN = CaseStanding(decision=None, outcome=None)
_decision = attrgetter("decision")
_outcome = attrgetter("outcome")


class TargetMigration(NamedTuple):
    """A migration that bears on a target."""

    position: int
    via: str | None
    inwards: bool
    step: int
    """The position at which its step begins."""
    case_number: int


def standing(snapshot: Snapshot, target: str) -> Standing:
    """Each open case's decision and outcome, in a form that outlives the snapshot."""
    (decided,) = block_decisions(snapshot, [target])
    shared_standing = cache(CaseStanding)  # Millions of cases share a few pairs, which saves memory.
    by_id: Standing = {}
    for cases in open_columns(snapshot):
        standings = map(shared_standing, decided.of(cases.blocks), cases.outcomes)
        by_id.update(zip(cases.ids, standings, strict=True))
    return by_id


def compare(was: Standing, start: int, now: Snapshot, target: str) -> Comparison:
    """Compare a snapshot with how the cases stood in another state, whose position was `start`."""
    current = standing(now, target)
    cases = [*was, *filterfalse(was.__contains__, current)]
    newcomers = len(cases) - len(was)
    old = [*was.values(), *repeat(_NOT_OPEN, newcomers)]
    new = list(map(current.get, cases, repeat(_NOT_OPEN)))
    del current

    places = (*DECISIONS, ABSENT)
    matrix = {place: dict.fromkeys(places, 0) for place in places}
    for (before, after), count in Counter(zip(map(_decision, old), map(_decision, new), strict=True)).items():
        matrix[before or ABSENT][after or ABSENT] = count

    differs = list(map(ne, old, new))
    differences = from_columns(
        Difference,
        sum(differs),
        case=compress(cases, differs),
        target=repeat(target),
        before=map(_decision, compress(old, differs)),
        after=map(_decision, compress(new, differs)),
        outcome_before=map(_outcome, compress(old, differs)),
        outcome_after=map(_outcome, compress(new, differs)),
    )
    return Comparison(
        target=target,
        target_label=target_in_words(now.rulebook.model, target),
        start=start,
        position=now.position,
        labels=now.rulebook.model.labels.by_decision(),
        matrix=frozendict({place: frozendict(row) for place, row in matrix.items()}),
        cases=Rows(differences),
    )


def diff(before: Snapshot, now: Snapshot, since: Cut, target: str | None) -> Diff:
    """What changed between two states of one log. `since` is the part of the second that the first covers."""
    target = now.rulebook.model.target(target)
    comparison = compare(standing(before, target), before.last_real_record.position, now, target)
    members = membership(now, since, target)
    changes = Diff(**comparison.fields(), membership=members, transfers=_tally(members.moves))
    return replace(changes, restated=before.late_events)


def _tally(moves: Rows[Move]) -> Rows[Tally]:
    counts = Counter(map(attrgetter("type", "via", "inwards"), moves))
    return Rows(
        Tally(type=event_type, via=via, inwards=inwards, cases=cases)
        for (event_type, via, inwards), cases in counts.most_common()
    )


def membership(now: Snapshot, since: Cut, target: str | None) -> Membership:
    """X at the point `since`, X′ and X* at `now`, and the moves between them."""
    target = now.rulebook.model.target(target)
    before = []
    kept = []
    after = []
    crossings = []
    for passage in passages(member_journeys(now, target), since, replacing_positions(now)):
        if passage.before:
            before.append(passage.case)
        if passage.kept:
            kept.append(passage.case)
        if passage.after:
            after.append(passage.case)
        crossings += [(position, inwards, passage.case) for position, inwards in passage.crossings]
    return Membership(
        target=target,
        before=frozenset(before),
        kept=frozenset(kept),
        after=frozenset(after),
        moves=Rows(_moves(now, sorted(crossings))),
    )


def _moves(snapshot: Snapshot, crossings: list[tuple[int, bool, str]]) -> list[Move]:
    """A move for each position, direction and case."""
    positions, inwards, cases = (list(map(itemgetter(place), crossings)) for place in range(3))
    types, transfers = move_causes(snapshot, positions)
    return from_columns(Move, len(cases), position=positions, case=cases, inwards=inwards, type=types, via=transfers)


def migrations(now: Snapshot, after: int, target: str) -> Iterator[TargetMigration]:
    """The migrations after a position that bear on a target.

    Those are the ones into it or out of it, and the ones from pending to outside, which rule out every target.
    """
    targets = now.rulebook.places
    for row in migration_rows(now, after):
        inwards = row.outcome_after == target
        outwards = row.outcome_before == target
        ruled_out = row.type == "migrated_out" and row.outcome_before not in targets
        if inwards or outwards or ruled_out:
            yield TargetMigration(row.position, row.via, inwards, row.step, row.case_number)


def flows(now: Snapshot, since: Cut, target: str | None) -> Rows[Flow]:
    """Count the migrations after a point by their transfer, and by the regions that they led from and to."""
    target = now.rulebook.model.target(target)
    timeline = Timeline(now, target)

    def decision_at(position: int, case_number: int) -> Decision | None:
        number = block_at(now, case_number, position)
        if number is None:
            return None
        block = now.at(position).block(number)
        return timeline.judge(position).decision(block, target)

    counts: Counter[tuple[str | None, bool, Decision | None, Decision]] = Counter()
    for migration in migrations(now, since.position, target):
        if since.covers(migration.position):
            continue
        old = decision_at(migration.step - 1, migration.case_number)
        new = decision_at(now.step_end(migration.position), migration.case_number)
        counts[migration.via, migration.inwards, old, new or DEFER] += 1

    rows = (
        Flow(target=target, via=via, inwards=inwards, before=old, after=new, cases=cases)
        for (via, inwards, old, new), cases in counts.items()
    )
    return Rows(sorted(rows, key=_flow_order))


def _flow_order(flow: Flow) -> tuple[object, ...]:
    """Inward flows first, then by transfer, then the largest first. The regions settle a tie."""
    return not flow.inwards, flow.via or "", -flow.cases, flow.before is None, flow.before, flow.after
