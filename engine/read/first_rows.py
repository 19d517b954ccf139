"""The rows of a sorted listing, made one by one in their order, so that a page need not make them all."""

import heapq
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from trisect.engine.read.actions import DatedTurn, Waits
from trisect.engine.read.listing import Lister, Only, may_be_waiting
from trisect.engine.read.ordering import Order, Place, SortValue
from trisect.engine.read.verdicts import Verdict, Waiting
from trisect.events.cases import DECISIONS
from trisect.projections.bulk import BulkJudge, PerJudgement
from trisect.projections.judge import Judge, Judgement
from trisect.projections.storage import case_orders
from trisect.projections.storage.block_columns import all_blocks
from trisect.projections.storage.open_cases import number_and_id
from trisect.projections.storage.rows import UNDATED
from trisect.projections.storage.snapshot import Snapshot

_FIRST_BLOCKS_SOUGHT = 200
_OF_A_JUDGEMENT: dict[str, Callable[[Judgement], SortValue]] = {
    "decision": lambda judgement: DECISIONS.index(judgement.decision),
    "probability": attrgetter("probability"),
    "points": attrgetter("points"),
}


def can_give(only: Only, order: Order) -> bool:
    """Whether `first_rows` serves a listing. The others are short, or in their order already."""
    if only.get("ids") is not None or only.get("overridden") or only.get("outdated"):
        return False
    if only.get("unattended"):
        return order.name == "since"
    return order.name != "opened"


def first_rows(
    snapshot: Snapshot, target: str | None, only: Only, time: int, order: Order, after: Place | None
) -> Iterator[Verdict]:
    """The rows of `listing.cases` in an order. Most of those up to the place `after` are left out."""
    lister = Lister(snapshot, target, only)
    if order.field == "since":
        return _longest_waiting_first(snapshot, lister, Waits(snapshot, time))
    if order.field in case_orders.STORED_ORDERS:
        start = _stored_value(snapshot, order, after)
        return lister.numbered(case_orders.sorted_by(snapshot, order.field, order.descending, start))
    by_target = [
        Lister(snapshot, name, only).numbered(_by_judgement(snapshot, name, order, after)) for name in lister.targets
    ]
    return order.merged(by_target)


def _stored_value(snapshot: Snapshot, order: Order, place: Place | None) -> int | str | None:
    if place is None:
        return None
    number, case = number_and_id(snapshot, place.serial)
    values: dict[str, int | str] = {"opened": number, "case": case, "version": place.version}
    return values[order.field]


def _by_judgement(snapshot: Snapshot, target: str, order: Order, after: Place | None) -> Iterator[int]:
    """The cases' numbers, by a value that each has from its block. Finding blocks' cases reads all cases."""
    blocks_by_value = _blocks_by_value(snapshot, target, order.field)
    values = order.values_from(blocks_by_value, after)
    first_number = 0
    if after is not None and after.value in blocks_by_value:
        first_number, _ = number_and_id(snapshot, after.serial)

    enough = _FIRST_BLOCKS_SOUGHT
    rank_of_block: dict[int, int] = {}
    for rank, value in enumerate(values):
        rank_of_block.update(dict.fromkeys(blocks_by_value[value], rank))
        if len(rank_of_block) < enough and rank < len(values) - 1:
            continue
        cases_by_rank: dict[int, array[int]] = defaultdict(partial(array, "q"))
        for number, block in case_orders.in_blocks(snapshot, rank_of_block):
            if rank_of_block[block] > 0 or number >= first_number:
                cases_by_rank[rank_of_block[block]].append(number)
        for _, numbers in sorted(cases_by_rank.items()):
            yield from numbers
        rank_of_block = {}
        enough *= 4


def _blocks_by_value(snapshot: Snapshot, target: str, field: str) -> "dict[SortValue, array[int]]":
    judge = Judge(snapshot)
    blocks_by_value: dict[SortValue, array[int]] = defaultdict(partial(array, "q"))

    @PerJudgement
    def blocks_alike(judgement: Judgement) -> "array[int]":
        return blocks_by_value[_OF_A_JUDGEMENT[field](judgement)]

    for blocks in all_blocks(snapshot):
        alike = blocks_alike(BulkJudge.of_blocks(judge, target, blocks))
        for number, numbers in zip(blocks.numbers, alike, strict=True):
            numbers.append(number)
    return blocks_by_value


class _Trace(NamedTuple):
    """A deferred case with the `turn` that was found last. Its wait began no earlier than `since`."""

    since: int
    serial: int
    target: int
    verdict: Verdict
    turn: DatedTurn
    later_turns: Iterator[DatedTurn]


def _longest_waiting_first(snapshot: Snapshot, lister: Lister, waits: Waits) -> Iterator[Waiting]:
    """Only the case that may still have waited longest is followed further. If it has no further turn, it has."""
    newcomers = _by_first_decision(snapshot, lister, waits)
    newcomer = next(newcomers, None)
    traces: list[_Trace] = []
    while newcomer or traces:
        if newcomer and (not traces or newcomer < traces[0]):
            heapq.heappush(traces, newcomer)
            newcomer = next(newcomers, None)
        trace = heapq.heappop(traces)
        turn = next(trace.later_turns, None)
        if turn is not None:
            heapq.heappush(traces, trace._replace(since=turn.since, turn=turn))
        elif wait := waits.after(trace.turn, trace.verdict.actions):
            yield Waiting(**trace.verdict.fields(), since=wait.since, waited=wait.waited)


def _by_first_decision(snapshot: Snapshot, lister: Lister, waits: Waits) -> Iterator[_Trace]:
    """The deferred cases in order, none of them followed yet."""
    not_followed = DatedTurn(position=0, since=UNDATED)
    for batch in lister.batches(case_orders.by_first_decision(snapshot, lister.targets)):
        dates = dict(batch)
        for number, verdict in lister.with_numbers(dates):
            if may_be_waiting(verdict):
                place = snapshot.rulebook.places[verdict.target]
                turns = waits.closing_in(verdict.case, verdict.target)
                yield _Trace(dates[number], verdict.serial, place, verdict, not_followed, turns)
