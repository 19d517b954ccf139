"""The fold's blocks and cases. Each is read from the tables when it is first needed, and kept while there is room.

A cache may forget things only when the `TableWriter` has been flushed, since it would read them from the tables again.
"""

from collections.abc import Hashable, Iterable, Iterator
from heapq import heappop, heappush
from typing import Any

from pydantic_core import from_json
from sqlite_utils import Database

from trisect.events.base import Renaming
from trisect.events.cases import PENDING
from trisect.projections.model.evidence import Block
from trisect.projections.model.partition import Key, Partition
from trisect.projections.storage.facts import latest_facts
from trisect.projections.storage.rows import Case, Facts, Progress
from trisect.projections.storage.snapshot import END
from trisect.projections.storage.table_writer import TableWriter
from trisect.projections.storage.tables import checksum, dumps, members_in

BATCH = 5_000
"""How many rows are held back before they are written, or read at once."""
_KEPT_BYTES = 42_000_000
"""Roughly what the cached cases and blocks may take."""
_TRACES = 2**22
_BLOCKS = """
SELECT number, key, coalesce(cases, 0), coalesce(evidence, 0), coalesce(members, '[]'), coalesce(family, 0)
FROM blocks LEFT JOIN block_counts c
ON c.block = number AND position = (SELECT max(position) FROM block_counts WHERE block = number)
LEFT JOIN families f ON f.block = number
"""
_BLOCK_BY_NUMBER = _BLOCKS + "WHERE number = ?"
_BLOCK_BY_KEY = _BLOCKS + "WHERE checksum = ? AND partition = ? AND key = ?"
_CASES = """
SELECT id, number, block, outcome, due, stated, opening, position FROM cases CROSS JOIN stays
ON "case" = number AND position = (SELECT max(position) FROM stays WHERE "case" = number)
"""
_CASE_BY_ID = _CASES + "WHERE id = ?"
_OPEN_CASES = _CASES + "WHERE number BETWEEN ? AND ? AND block IS NOT NULL"


class _Uncached:
    """What the tables may hold that a cache does not. It spares most new keys a query to find that they are new."""

    def __init__(self, anything: bool) -> None:
        self._anything = anything
        self._traces = bytearray()
        """A mark at the hash of each key that was let go."""

    def add(self, keys: Iterable[Hashable]) -> None:
        if self._anything:
            return
        if not self._traces:
            self._traces = bytearray(_TRACES)
        for key in keys:
            self._traces[hash(key) % _TRACES] = 1

    def may_have(self, key: Hashable) -> bool:
        if self._traces:
            return self._traces[hash(key) % _TRACES] == 1
        return self._anything


class BlockCache:
    """The blocks of the current partition."""

    def __init__(self, db: Database, progress: Progress, writer: TableWriter, partition: int) -> None:
        self._cursor = db.conn.cursor()
        self._progress = progress
        self._writer = writer
        self._partition = partition
        self._by_key: dict[Key, Block] = {}
        self._by_number: dict[int, Block] = {}
        self._uncached = _Uncached(anything=progress.blocks > 0)

    def __len__(self) -> int:
        return len(self._by_key)

    def with_key(self, key: Key, partition: Partition) -> Block:
        """The block with this key. It is made if no case has been in it, and so is its family."""
        block = self._by_key.get(key)
        if block:
            return block
        key_json = dumps(key)
        if self._uncached.may_have(key):
            row = self._cursor.execute(_BLOCK_BY_KEY, (checksum(key_json), self._partition, key_json)).fetchone()
            if row:
                return self._load(*row)
        block = Block(key=key)
        if partition.numbers and (family_key := partition.family_key(key)) != key:
            block.family = self.with_key(family_key, partition).number
        self._progress.blocks += 1
        block.number = self._progress.blocks
        self._writer.add_block(block, self._partition, key_json)
        self._by_key[key] = self._by_number[block.number] = block
        return block

    def family_of(self, block: Block) -> Block:
        """The block that counts this one's evidence, which is itself unless it has a family."""
        if block.family:
            return self.numbered(block.family)
        return block

    def numbered(self, number: int) -> Block:
        """The block with this number."""
        return self._by_number.get(number) or self._load(*self._cursor.execute(_BLOCK_BY_NUMBER, (number,)).fetchone())

    def _load(self, number: int, key_json: str, cases: int, evidence: int, members: str, family: int) -> Block:
        block = Block(evidence, members_in(members), number, tuple(from_json(key_json)), cases, family)
        self._by_key[block.key] = self._by_number[number] = block
        return block

    def make_room(self) -> None:
        """Let them all go. The cases must go too, for they point to their blocks."""
        self._uncached.add(self._by_key)
        self._by_key = {}
        self._by_number = {}

    def clear(self) -> None:
        """As `make_room`, when their keys are about to change in the tables."""
        self._uncached = _Uncached(anything=True)
        self.make_room()

    def start_partition(self, position: int) -> None:
        """Begin again with no blocks."""
        self.clear()
        self._partition = position
        self._uncached = _Uncached(anything=False)


class CaseCache:
    """The cases, by id."""

    def __init__(self, db: Database, progress: Progress, blocks: BlockCache) -> None:
        self._db = db
        self._cursor = db.conn.cursor()
        self._progress = progress
        self._blocks = blocks
        self._by_id: dict[str, Case] = {}
        self._uncached = _Uncached(anything=progress.cases > 0)
        self._last_absent: str | None = None
        """A new id is asked for more than once: by an import, by validation and by the fold."""

    def __len__(self) -> int:
        return len(self._by_id)

    def get(self, case_id: str, expected: bool = False) -> Case | None:
        """The case, open or withdrawn. Unless it is `expected`, a narrow query first asks whether the id is there."""
        case = self._by_id.get(case_id)
        if case:
            return case
        if not self._uncached.may_have(case_id) or case_id == self._last_absent:
            return None
        if not expected and not self._cursor.execute("SELECT 1 FROM cases WHERE id = ?", (case_id,)).fetchone():
            self._last_absent = case_id
            return None
        row = self._cursor.execute(_CASE_BY_ID, (case_id,)).fetchone()
        if row is None:
            return None
        return self._load(*row)

    def _load(self, case_id: str, number: int, block_number: int | None, *standing: Any) -> Case:
        block = self._blocks.numbered(block_number) if block_number else None
        case = self._by_id[case_id] = Case(number, case_id, block, *standing)
        return case

    def add(self, case_id: str) -> Case:
        """Number a new id. Its case has yet to be opened."""
        self._progress.cases += 1
        self._last_absent = None
        case = self._by_id[case_id] = Case(self._progress.cases, case_id, None, PENDING, None, None, 0, 0)
        return case

    def is_erased(self, case: Case) -> bool:
        """Whether it is what remains of a case that was erased."""
        row = self._cursor.execute('SELECT 1 FROM erasures WHERE "case" = ?', (case.number,)).fetchone()
        return row is not None

    def open_in_batches(self, renaming: Renaming) -> Iterator[list[tuple[Case, Facts]]]:
        """Every case that is not withdrawn, with no block, straight from the tables. None of them is cached."""
        for first in range(1, self._progress.cases + 1, BATCH):
            last = first + BATCH - 1
            facts = latest_facts(self._db, first, last, renaming)
            batch = []
            for case_id, number, _, *standing in self._cursor.execute(_OPEN_CASES, (first, last)):
                batch.append((Case(number, case_id, None, *standing), facts[number]))
            yield batch

    def make_room(self) -> None:
        """Let them all go."""
        self._uncached.add(self._by_id)
        self._by_id = {}

    def clear(self) -> None:
        """As `make_room`, when their ids are about to change in the tables."""
        self._uncached = _Uncached(anything=True)
        self._last_absent = None
        self.make_room()


class MaturingQueue:
    """The cases that have yet to reach the horizon, soonest first. Only the next batch of them is in memory."""

    def __init__(self, db: Database, cases: CaseCache, writer: TableWriter) -> None:
        self._db = db
        self._cases = cases
        self._writer = writer
        self.clear()

    def clear(self) -> None:
        """Forget them all."""
        self._heap: list[tuple[int, int, str]] = []
        """When each is due, its number and its id. One that has matured or left is dropped on reaching the top."""
        self._read_until_due = -END
        self._read_until_number = 0

    def add(self, case: Case, due: int) -> None:
        """A case has opened. If it is due after the batch in memory, a later batch will bring it."""
        if (due, case.number) <= (self._read_until_due, self._read_until_number):
            heappush(self._heap, (due, case.number, case.id))

    def first_due(self, before: int) -> Case | None:
        """The case that is first to reach the horizon, if it does so before that time."""
        while self._heap or self._read_until_due < before:
            if not self._heap:
                self._read_batch()
                continue
            due, _, case_id = self._heap[0]
            if due >= before:
                break
            case = self._cases.get(case_id)
            if case and case.due == due:
                return case
            heappop(self._heap)
        return None

    def _read_batch(self) -> None:
        self._writer.flush()
        query = "SELECT due, number, id FROM cases WHERE due IS NOT NULL ORDER BY due, number LIMIT ?"
        self._heap = self._db.conn.execute(query, (BATCH,)).fetchall()
        if len(self._heap) < BATCH:
            self._read_until_due = END
            self._read_until_number = 0
        else:
            self._read_until_due, self._read_until_number, _ = self._heap[-1]


def are_too_large(cases: CaseCache, blocks: BlockCache, value_counts: int, attributes: int) -> bool:
    """Whether the caches take too much memory, going by the measured size of each thing in them."""
    return 300 * len(cases) + (260 + 8 * attributes) * len(blocks) + 300 * value_counts > _KEPT_BYTES
