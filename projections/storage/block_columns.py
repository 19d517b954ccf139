"""Many blocks at once, column by column, which is many times quicker than making an object for each."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from pydantic_core import from_json

from trisect.projections.model.evidence import Block, Counts, Share
from trisect.projections.model.partition import Code, Key, Selector
from trisect.projections.storage.json_columns import ALL_CODES, keys_from, read_columns
from trisect.projections.storage.snapshot import BLOCKS, Snapshot
from trisect.projections.storage.tables import dumps, members_in

_AT_ONCE = 5_000
_COLUMNS = f"""
WITH listed (number, key, cases, evidence, members, family) AS (
    {BLOCKS} WHERE {{condition}} AND c.cases > 0 ORDER BY b.number LIMIT ?2
)
SELECT json_group_array(number), {ALL_CODES}, json_group_array(cases), json_group_array(evidence),
json_group_array(members), json_group_array(family) FROM listed
"""
_FOLLOWING = _COLUMNS.format(condition="b.partition = ?3 AND b.number > ?4")
_NUMBERED = _COLUMNS.format(condition="b.number IN (SELECT value FROM json_each(?3))")
_KEYS = "SELECT number, key FROM blocks WHERE partition = ?"


class BlockColumns(NamedTuple):
    """Some blocks that hold cases, in the order of their numbers."""

    numbers: Sequence[int]
    keys: Sequence[Key]
    cases: Sequence[int]
    evidence: Sequence[int]
    members: Sequence[str]
    """As the tables hold them."""
    families: Sequence[int]

    def shares(self, place: int) -> list[Share]:
        """Each block's k and n for the target at `place`."""
        counts = list(zip(self.evidence, self.members, strict=True))
        distinct = {(n, members): Counts(n, members_in(members)).share(place) for n, members in set(counts)}
        return list(map(distinct.__getitem__, counts))

    def block(self, row: int) -> Block:
        """One of them as an object."""
        members = members_in(self.members[row])
        return Block(
            self.evidence[row], members, self.numbers[row], self.keys[row], self.cases[row], self.families[row]
        )


def all_blocks(snapshot: Snapshot) -> Iterator[BlockColumns]:
    """The blocks that hold cases, a batch at a time."""
    last = 0
    while True:
        blocks = _read(snapshot, _FOLLOWING, _AT_ONCE, snapshot.fit.partition, last)
        if blocks.numbers:
            yield blocks
        if len(blocks.numbers) < _AT_ONCE:
            return
        last = blocks.numbers[-1]


def blocks_numbered(snapshot: Snapshot, numbers: Iterable[int]) -> Iterator[BlockColumns]:
    """The same for those that have one of these numbers, which are all of one partition."""
    in_order = sorted(set(numbers))
    for start in range(0, len(in_order), _AT_ONCE):
        blocks = these_blocks(snapshot, in_order[start : start + _AT_ONCE])
        if blocks.numbers:
            yield blocks


def these_blocks(snapshot: Snapshot, numbers: Sequence[int]) -> BlockColumns:
    """The same in one batch, which may be empty."""
    return _read(snapshot, _NUMBERED, len(numbers), dumps(numbers))


def _read(snapshot: Snapshot, query: str, most: int, *given: object) -> BlockColumns:
    numbers, codes, cases, evidence, members, families = read_columns(
        snapshot, query, (snapshot.position, most, *given)
    )
    return BlockColumns(numbers, keys_from(codes, len(numbers)), cases, evidence, members, families)


class BlockFinder:
    """Finds the blocks that meet a condition. It reads a partition's keys once, when it is first asked about it."""

    def __init__(self) -> None:
        self._partition = 0
        self._with_code: dict[tuple[int, Code], array[int]] = {}

    def meeting(self, snapshot: Snapshot, selector: Selector) -> Iterator[BlockColumns]:
        """Those of `all_blocks` that the selector takes in."""
        if not selector:
            return all_blocks(snapshot)
        if snapshot.fit.partition != self._partition:
            self._read(snapshot)
        first, *others = (self._allowed(place, codes) for place, codes in selector)
        return blocks_numbered(snapshot, set(first).intersection(*others))

    def _allowed(self, place: int, codes: Iterable[Code]) -> "array[int]":
        numbers = array("q")
        for code in codes:
            numbers.extend(self._with_code.get((place, code), ()))
        return numbers

    def _read(self, snapshot: Snapshot) -> None:
        family_key = snapshot.rulebook.partition.family_key
        self._with_code = defaultdict(partial(array, "q"))
        for number, key in snapshot.execute(_KEYS, (snapshot.fit.partition,)):
            for value in enumerate(family_key(from_json(key))):
                self._with_code[value].append(number)
        self._partition = snapshot.fit.partition
