"""Every open case with its decision and its reasons, as columns. No object is made for a case."""

from collections.abc import Iterator
from functools import partial
from itertools import count, islice

from trisect.engine.read.bulk_verdicts import Columns, columns_of, conflicts, handlings, picked
from trisect.engine.read.grounds import Grounds, grounds
from trisect.engine.read.marking import marked
from trisect.engine.read.paging import Reading
from trisect.engine.read.reasons import Reasons
from trisect.projections.bulk import BulkJudge, PerJudgement
from trisect.projections.judge import Judge
from trisect.projections.storage.block_columns import these_blocks
from trisect.projections.storage.case_spans import OpenColumns, open_columns
from trisect.projections.storage.snapshot import Snapshot

_BATCHES_IN_A_READING = 4
_OF_GROUNDS = ("target", "decision", "label", "probability", "points", "member_count", "evidence_count")


def case_columns(reading: Reading, target: str) -> Iterator[Columns]:
    """The table of one target, a batch of cases at a time. `reading` must stay at one position."""
    last = 0
    while True:
        with reading() as snapshot:
            batches = list(islice(open_columns(snapshot, after=last), _BATCHES_IN_A_READING))
            tables = list(_tables(snapshot, target, batches))
        if not batches:
            return
        yield from tables
        last = batches[-1].numbers[-1]


def _tables(snapshot: Snapshot, target: str, batches: list[OpenColumns]) -> Iterator[Columns]:
    judge = Judge(snapshot)
    grounds_of = PerJudgement(partial(grounds, judge, target))
    for cases in batches:
        blocks = these_blocks(snapshot, cases.blocks)
        bulk = BulkJudge.of_blocks(judge, target, blocks)
        rows = picked(dict(zip(blocks.numbers, count())), cases.blocks)
        by_grounds = columns_of(Grounds._fields, picked(grounds_of(bulk), rows))
        by_handling = handlings(snapshot, cases.numbers, cases.ids, by_grounds)
        if snapshot.restatement:
            by_handling["actions"] = [marked(actions, snapshot.restatement) for actions in by_handling["actions"]]
        case_of_block = dict(zip(cases.blocks, cases.ids, strict=True))
        reasons = Reasons(judge, target).of_cases(bulk, picked(case_of_block, blocks.numbers))
        yield {
            "case": cases.ids,
            **{name: by_grounds[name] for name in _OF_GROUNDS},
            "outcome": cases.outcomes,
            "block": cases.blocks,
            "conflict": picked(conflicts(judge, blocks), rows),
            **by_handling,
            "reasons": picked(reasons, rows),
        }
