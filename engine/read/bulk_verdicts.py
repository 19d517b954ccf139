"""Many rules or verdicts at once, made column by column. Each is what `decisions` would give for it alone."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import count, repeat
from operator import itemgetter
from typing import Any, TypeVar

from trisect.engine.read.actions import actions
from trisect.engine.read.grounds import (
    NOT_HANDLED,
    Approximations,
    Grounds,
    Handling,
    approximations,
    grounds,
    handling,
)
from trisect.engine.read.verdicts import Rule, Verdict
from trisect.events.cases import ACCEPT, Decision
from trisect.projections.bulk import BulkJudge, PerJudgement, decisions_of
from trisect.projections.judge import Judge
from trisect.projections.model.partition import Where
from trisect.projections.result import from_columns
from trisect.projections.storage.block_columns import BlockColumns, these_blocks
from trisect.projections.storage.open_cases import OpenCase
from trisect.projections.storage.snapshot import Snapshot

_Item = TypeVar("_Item")
Columns = dict[str, list[Any]]
"""A column for each of some fields, by its name."""


class BulkVerdicts:
    """Makes rules and verdicts for some `targets`, or only those with one `decision`."""

    def __init__(self, judge: Judge, targets: Sequence[str], decision: Decision | None) -> None:
        self._judge = judge
        self._decision = decision
        self._grounds = {target: PerJudgement(partial(grounds, judge, target)) for target in targets}

    def rules(self, blocks: BlockColumns) -> list[Rule]:
        """Each block's rule for each target in turn."""
        places, rules = self._rules(blocks, blocks.numbers)
        return from_columns(Rule, len(places), **rules, restated=repeat(0))

    def verdicts(self, cases: Sequence[OpenCase]) -> Iterator[tuple[int, Verdict]]:
        """Each case's verdict for each target in turn, after the case's number."""
        snapshot = self._judge.snapshot
        block_numbers = [case.block for case in cases]
        places, rules = self._rules(these_blocks(snapshot, block_numbers), block_numbers)
        own = columns_of(OpenCase._fields, picked(cases, places))
        is_evidence = list(map(bool, own["evidence"]))
        approximated = map(cache(approximations), is_evidence, rules["member_count"], rules["evidence_count"])
        verdicts = from_columns(
            Verdict,
            len(places),
            **rules,
            **columns_of(Approximations._fields, list(approximated)),
            **handlings(snapshot, own["number"], own["case"], rules),
            case=own["case"],
            outcome=own["outcome"],
            evidence=is_evidence,
            withdrawn=repeat(False),
            position=repeat(snapshot.position),
            version=own["version"],
            serial=own["serial"],
            restated=repeat(0),
        )
        return zip(own["number"], verdicts, strict=True)

    def _rules(self, blocks: BlockColumns, numbers: Sequence[int]) -> tuple[list[int], Columns]:
        """The wanted rules of the blocks with these numbers, which may repeat; and each one's place among those."""
        row_of_block = dict(zip(blocks.numbers, count()))
        by_target = [
            grounds_of(BulkJudge.of_blocks(self._judge, target, blocks)) for target, grounds_of in self._grounds.items()
        ]
        places = []
        rows = []
        all_grounds = []
        for place, row in enumerate(map(row_of_block.__getitem__, numbers)):
            for of_target in by_target:
                if self._decision is None or self._decision == of_target[row].decision:
                    places.append(place)
                    rows.append(row)
                    all_grounds.append(of_target[row])
        return places, columns_of(Grounds._fields, all_grounds) | {
            "block": picked(blocks.numbers, rows),
            "where": self._wheres(blocks, rows),
            "cases": picked(blocks.cases, rows),
            "conflict": picked(conflicts(self._judge, blocks), rows),
        }

    def _wheres(self, blocks: BlockColumns, rows: list[int]) -> list[Where]:
        """The condition of the block at each of these rows. It is made once for a block."""
        distinct = list(set(rows))
        wheres = self._judge.rulebook.partition.wheres(picked(blocks.keys, distinct))
        where_of_row = dict(zip(distinct, wheres, strict=True))
        return list(map(where_of_row.__getitem__, rows))


def conflicts(judge: Judge, blocks: BlockColumns) -> list[bool]:
    """Whether each block is accepted for more than one target."""
    if len(judge.rulebook.places) == 1:
        return [False] * len(blocks.numbers)
    by_target = [decisions_of(judge, target, blocks) for target in judge.rulebook.places]
    return [of_block.count(ACCEPT) > 1 for of_block in zip(*by_target, strict=True)]


def handlings(snapshot: Snapshot, numbers: list[int], cases: list[str], rules: Columns) -> Columns:
    """The fields of `Handling` for the cases with these numbers and ids, given each one's target and decision."""
    done = dict(actions(snapshot, numbers))
    rows = [
        handling(done[case], target, decision) if case in done else NOT_HANDLED
        for case, target, decision in zip(cases, rules["target"], rules["decision"], strict=True)
    ]
    return columns_of(Handling._fields, rows)


def picked(items: Sequence[_Item] | Mapping[int, _Item], places: Iterable[int]) -> list[_Item]:
    """The item at each of these places."""
    return [items[place] for place in places]


def columns_of(names: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> Columns:
    """The columns of rows whose fields have these names."""
    return {name: list(map(itemgetter(place), rows)) for place, name in enumerate(names)}
