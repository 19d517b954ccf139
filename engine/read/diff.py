"""What differs between two states, of one log or of a log and its what-if."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from frozendict import frozendict

from trisect.engine.read.verdicts import Membership, Move
from trisect.events.cases import DECISIONS, DEFER, Decision
from trisect.projections.judge import Judge
from trisect.projections.membership import passages
from trisect.projections.result import Result, Rows
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.timeline import Timeline

ABSENT = "absent"
"""In a matrix, the place of a case that was not yet opened, or is withdrawn."""
Standing = dict[str, tuple[Decision, str]]
"""Each open case's decision and outcome."""

_MIGRATIONS = """
SELECT s.position, e.type, json_extract(e.body, '$.via'), s.outcome,
    (SELECT outcome FROM stays WHERE "case" = s."case" AND position < s.position ORDER BY position DESC LIMIT 1),
    coalesce(e.cause, e.position), s."case"
FROM stays s CROSS JOIN events e USING (position)
WHERE s.position > ? AND s.position <= ? AND e.type IN ('migrated_in', 'migrated_out')
"""
_BLOCK_AT = 'SELECT block FROM stays WHERE "case" = ? AND position <= ? ORDER BY position DESC LIMIT 1'


@dataclass(frozen=True, slots=True)
class Difference(Result):
    """One case, before and after. Where it was not there, its decision and outcome are None."""

    case: str
    target: str
    before: Decision | None
    after: Decision | None
    outcome_before: str | None
    outcome_after: str | None


@dataclass(frozen=True, slots=True)
class Comparison(Result):
    """One target's decisions in two states, at the positions `start` and `position`."""

    target: str
    start: int
    position: int
    labels: Mapping[Decision, str]
    matrix: Mapping[str, Mapping[str, int]]
    """matrix[before][after] counts cases. Besides the three regions there is `absent`."""
    cases: Rows[Difference]
    """Those whose decision or outcome differs."""


@dataclass(frozen=True, slots=True)
class Flow(Result):
    """So many migrations by one transfer took their case from one region to another, or left it where it was."""

    target: str
    via: str | None
    inwards: bool
    before: Decision | None
    """None for a case that migrated as it opened."""
    after: Decision
    cases: int


@dataclass(frozen=True, slots=True)
class Tally(Result):
    """So many moves into or out of a target were of one type, by one transfer."""

    type: str
    via: str | None
    inwards: bool
    cases: int


@dataclass(frozen=True, slots=True)
class Diff(Comparison):
    """A comparison of two points of one log, with the moves that led from the one to the other."""

    membership: Membership
    transfers: Rows[Tally]


def standing(snapshot: Snapshot, target: str) -> Standing:
    judge = Judge(snapshot)
    decisions = {block.number: judge.decision(block, target) for block in snapshot.blocks()}
    shared: dict[tuple[Decision, str], tuple[Decision, str]] = {}
    return {
        stay.case: shared.setdefault(pair := (decisions[stay.block or 0], stay.outcome), pair)
        for stay in snapshot.stays()
    }


def compare(was: Standing, start: int, now: Snapshot, target: str) -> Comparison:
    current, none = standing(now, target), (None, None)
    matrix = {before: dict.fromkeys((*DECISIONS, ABSENT), 0) for before in (*DECISIONS, ABSENT)}
    cases = []
    for case in was | current:
        old, new = was.get(case, none), current.get(case, none)
        matrix[old[0] or ABSENT][new[0] or ABSENT] += 1
        if old != new:
            cases.append(Difference(case, target, old[0], new[0], old[1], new[1]))
    frozen = frozendict({before: frozendict(row) for before, row in matrix.items()})
    return Comparison(target, start, now.position, now.rulebook.model.labels.by_decision(), frozen, Rows(cases))


def diff(before: Snapshot, now: Snapshot, target: str | None) -> Diff:
    target = now.rulebook.model.target(target)
    found, moved = compare(standing(before, target), before.position, now, target), membership(now, before, target)
    tallies = Counter((move.type, move.via, move.inwards) for move in moved.moves)
    transfers = Rows(Tally(*kind, count) for kind, count in tallies.most_common())
    return Diff(**found.fields(), membership=moved, transfers=transfers)


def membership(now: Snapshot, before: Snapshot, target: str | None) -> Membership:
    target = now.rulebook.model.target(target)
    found = list(passages(now.journeys(), target, before.position))
    query = "SELECT type, json_extract(body, '$.via') FROM events WHERE position = ?"
    moves = (
        Move(position, case, inwards, *now.db.conn.execute(query, (position,)).fetchone())
        for position, inwards, case in sorted((*crossing, each.case) for each in found for crossing in each.crossings)
    )
    return Membership(
        target,
        frozenset(each.case for each in found if each.before),
        frozenset(each.case for each in found if each.kept),
        frozenset(each.case for each in found if each.after),
        Rows(moves),
    )


def migrations(now: Snapshot, after: int, target: str) -> Iterator[tuple[int, str | None, bool, int, int]]:
    """The migrations that bear on a target: position, transfer, whether inwards, their step's start, and the case."""
    for position, kind, via, outcome, was, step, case in now.db.conn.execute(_MIGRATIONS, (after, now.position)):
        if target in (outcome, was) or (kind == "migrated_out" and was not in now.rulebook.places):
            yield position, via, outcome == target, step, case


def flows(now: Snapshot, after: int, target: str | None) -> Rows[Flow]:
    target = now.rulebook.model.target(target)
    timeline = Timeline(now, target)

    def decision(case: int, position: int) -> Decision | None:
        (block,) = now.db.conn.execute(_BLOCK_AT, (case, position)).fetchone() or [None]
        return timeline.judge(position).decision(now.at(position).block(block), target) if block else None

    counts = Counter(
        (via, inwards, decision(case, step - 1), decision(case, now.step_end(position)) or DEFER)
        for position, via, inwards, step, case in migrations(now, after, target)
    )
    ordered = sorted(counts.items(), key=lambda item: (not item[0][1], item[0][0] or "", -item[1], str(item[0])))
    return Rows(Flow(target, *kind, count) for kind, count in ordered)
