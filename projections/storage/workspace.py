"""The fold's working copy of the tables: rows are read when first needed and written in batches."""

import marshal
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from heapq import heappop, heappush
from typing import Any

from pydantic_core import from_json
from sqlite_utils import Database

from trisect.events.cases import PENDING
from trisect.events.log.database import insert
from trisect.events.log.protocol import Record
from trisect.projections.model.evidence import Block, Counts
from trisect.projections.model.partition import Code, Key
from trisect.projections.model.rulebook import Edit
from trisect.projections.storage.facts import latest_facts
from trisect.projections.storage.rows import Case, Facts, Fit, Progress
from trisect.projections.storage.snapshot import END, SETTINGS, Snapshot
from trisect.projections.storage.tables import dumps, save_progress

BATCH = 5_000
"""Rows held back before they are written."""
_KEPT_BYTES = 100_000_000
"""Roughly what the cached cases and blocks may take."""
_CASES = """
SELECT id, number, block, outcome, due, stated, opening, position FROM cases CROSS JOIN stays
ON "case" = number AND position = (SELECT max(position) FROM stays WHERE "case" = number)
"""
_CASE_BY_ID = _CASES + "WHERE id = ?"
_KINDS = {setting: kind for kind, setting in SETTINGS.items()}


class Workspace:
    """Belongs to one writer, and is thrown away if its transaction fails."""

    def __init__(self, db: Database, progress: Progress) -> None:
        self.db = db
        self.progress = progress
        self.write_events: Callable[[], None] = lambda: None
        """Puts in the log those events that were folded ahead of it."""
        self.keeps_facts = False
        """Whether new cases' values will be asked for, and so are worth keeping."""
        self._cursor = db.conn.cursor()
        self._latest = Snapshot(db, END)
        self.fit = replace(self._latest.fit) if progress.position else Fit()
        self._cases: dict[str, Case] = {}
        self._packed: dict[str, bytes] = {}
        """Cases that were not used lately. Like this they are small, and the garbage collector passes them by."""
        self.known_facts: dict[int, Facts] = {}
        """By case number. The fold keeps these up to date, and the rest are read when they are asked for."""
        self._blocks: dict[Key, Block] = {}
        self._numbered: dict[int, Block] = {}
        self._values: dict[tuple[int, Code], Counts] = {}
        self._absent: str | None = None
        self._all_cases, self._all_blocks = not progress.cases, not progress.blocks
        self._flushed = progress.position
        self._stored_cases = progress.cases
        self._changed: dict[int, Case] = {}
        # Rows to come, as flat lists of cells. The driver is slow to bind None, so '' stands for it.
        self._stays: list[object] = []
        self._new_blocks: list[object] = []
        self._block_counts: list[object] = []
        self._evidence: defaultdict[int | None, defaultdict[Block, int]] = defaultdict(lambda: defaultdict(int))
        self._due: list[tuple[int, int, str]] = []
        self._due_known_until: tuple[int, int] = (-END, 0)

    def case(self, case_id: str, expected: bool = False) -> Case | None:
        """Unless it is `expected`, a narrow query first asks whether the id is there at all."""
        if case := self._cases.get(case_id):
            return case
        if packed := self._packed.get(case_id):
            return self._loaded(case_id, *marshal.loads(packed))
        if self._all_cases:
            return None
        ask = self._cursor.execute
        if case_id == self._absent or not (expected or ask("SELECT 1 FROM cases WHERE id = ?", (case_id,)).fetchone()):
            self._absent = case_id  # An import asks, and then the fold asks again.
            return None
        row = ask(_CASE_BY_ID, (case_id,)).fetchone()
        return self._loaded(*row) if row else None

    def _loaded(self, case_id: str, number: int, in_block: int | None, outcome: str, *rest: Any) -> Case:
        block = (self._numbered.get(in_block) or self._kept(self._latest.block(in_block))) if in_block else None
        case = self._cases[case_id] = Case(number, case_id, block, outcome, *rest)
        return case

    def new_case(self, case_id: str) -> Case:
        number = self.progress.cases = self.progress.cases + 1
        self._absent = None
        case = self._cases[case_id] = Case(number, case_id, None, PENDING, None, None, 0, 0)
        return case

    def facts(self, case: Case) -> Facts:
        if case.number not in self.known_facts:
            if case.position > self._flushed:
                self.flush()
            self.known_facts.update(latest_facts(self.db, case.number, case.number))
        return self.known_facts[case.number]

    def open_cases(self, attributes: int) -> Iterator[tuple[Case, Facts]]:
        """Every case that is not withdrawn. None that was fetched earlier may be used afterwards."""
        for first in range(1, self.progress.cases + 1, BATCH):
            self.flush()
            self.tidy(attributes)
            self._forget_cases()
            span = first, first + BATCH - 1
            found = latest_facts(self.db, *span)
            for row in self.db.execute(_CASES + "WHERE number BETWEEN ? AND ? AND block IS NOT NULL", span).fetchall():
                yield Case(row[1], row[0], None, *row[3:]), found[row[1]]
        self.flush()  # They are not in the cache, so the tables must say where they went.

    def block(self, key: Key) -> Block:
        if block := self._blocks.get(key):
            return block
        place, query = (self.fit.partition, dumps(key)), "SELECT number FROM blocks WHERE partition = ? AND key = ?"
        if not self._all_blocks and (row := self._cursor.execute(query, place).fetchone()):
            return self._kept(self._latest.block(row[0]))
        self.progress.blocks += 1
        self._new_blocks += self.progress.blocks, *place
        return self._kept(Block(0, [], self.progress.blocks, key))

    def _kept(self, block: Block) -> Block:
        self._blocks[block.key] = self._numbered[block.number] = block
        return block

    def count(self, block: Block, place: int | None, change: int) -> None:
        """Count one evidence case in or out of a block. Its values and the whole follow when they are needed."""
        block.add(place, change)
        self._evidence[place][block] += change

    def save_block(self, block: Block, position: int) -> None:
        self._block_counts += block.number, position, block.cases, block.evidence, str(block.members)

    def save_case(self, case: Case) -> None:
        """It has opened, or is no longer due to mature."""
        self._changed[case.number] = case

    def save_stay(self, case: Case, position: int, evidence: str | None, late: bool) -> None:
        case.position = position
        block, stated = case.block.number if case.block else "", "" if case.stated is None else case.stated
        self._stays += case.number, position, block, case.outcome, 1 if evidence else 0, +late, stated

    def save_name(self, table: str, name: str, position: int) -> bool:
        """Remember a tag or a key; false if it is taken."""
        return self.db.execute(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", (name, position)).rowcount == 1

    def save_action(self, case: Case, position: int, target: str, decision: str, said: str) -> None:
        self.db.execute("INSERT INTO actions VALUES (?, ?, ?, ?, ?)", (case.number, position, target, decision, said))

    def save_erasure(self, case: Case, position: int) -> None:
        self.db.execute("INSERT INTO erasures VALUES (?, ?)", (case.number, position))

    def erased(self, case: Case) -> bool:
        return bool(self._cursor.execute('SELECT 1 FROM erasures WHERE "case" = ?', (case.number,)).fetchone())

    def forget(self, redacted: list[Record]) -> None:
        """Make the tables what they would be if one case's events, folded already, had always been redacted."""
        self.flush()
        self._forget_cases()
        self._absent, self._due, self._due_known_until = None, [], (-END, 0)
        positions, among = dumps([record.position for record in redacted]), "IN (SELECT value FROM json_each(?1))"
        self.db.execute(
            f"UPDATE cases SET id = ?2 WHERE opening {among}", (positions, from_json(redacted[0].body)["case"])
        )
        for table in ("keys", "tags", "actions"):
            self.db.execute(f"DELETE FROM {table} WHERE position {among}", (positions,))

    def save_date(self, position: int) -> None:
        """A milestone, so that finding the point for a time means reading only the events after one."""
        if self.progress.latest is not None:
            self.db.execute("INSERT OR REPLACE INTO dates VALUES (?, ?)", (self.progress.latest, position))

    def save_settings(self, edits: list[Edit], position: int) -> None:
        for entry, setting in edits:
            kind, body = (_KINDS[type(setting)], setting.model_dump_json()) if setting else (None, None)
            self.db.execute("INSERT INTO settings VALUES (?, ?, ?, ?)", (entry, position, kind, body))

    def save_fit(self, position: int) -> None:
        """Counts by value are kept apart for each stretch between fits, so a fit itself is one row."""
        self._count_values()
        progress = self.progress
        progress.unfitted = 0
        self.fit = fit = Fit(progress.evidence, [*progress.members], position, self.fit.partition, [*progress.kinds])
        row = (position, fit.partition, fit.evidence, dumps(fit.members), dumps(fit.kinds))
        self.db.execute("INSERT INTO fits VALUES (?, ?, ?, ?, ?)", row)

    def start_partition(self, position: int, width: int) -> None:
        """Begin again with no blocks, no evidence and an empty fit."""
        self.flush()
        self._forget_cases()
        self._forget_blocks()
        self._all_blocks = True
        self.progress.evidence, self.progress.members, self.progress.kinds = 0, [], [0] * width
        self.fit.partition = position
        self.save_fit(position)

    def expect_maturing(self, case: Case) -> None:
        assert case.due is not None
        if (case.due, case.number) <= self._due_known_until:
            heappush(self._due, (case.due, case.number, case.id))

    def next_to_mature(self, before: int) -> Case | None:
        """The case that is first to reach the horizon, if it does so before that time."""
        while True:
            if not self._due:
                if self._due_known_until[0] >= before:
                    return None
                self._read_due()
            elif self._due[0][0] >= before:
                return None
            elif (case := self.case(self._due[0][2])) and case.due == self._due[0][0]:
                return case
            else:
                heappop(self._due)

    def _read_due(self) -> None:
        self.flush()
        query = "SELECT due, number, id FROM cases WHERE due IS NOT NULL ORDER BY due, number LIMIT ?"
        self._due = self.db.execute(query, (BATCH,)).fetchall()
        self._due_known_until = self._due[-1][:2] if len(self._due) == BATCH else (END, 0)

    def tidy(self, attributes: int) -> None:
        """Keep memory bounded. Cases and blocks that were fetched earlier must not be used afterwards."""
        if len(self._stays) >= 7 * BATCH:
            self.flush()
        if len(self._cases) >= BATCH:
            self.flush()
            for case_id, c in self._cases.items():
                row = c.number, c.block.number if c.block else None, c.outcome, c.due, c.stated, c.opening, c.position
                self._packed[case_id] = marshal.dumps(row, 2)
            self._cases = {}
        cases = 190 * len(self._packed) + (400 + 90 * attributes) * len(self.known_facts)
        blocks = (440 + 8 * attributes) * len(self._blocks) + 400 * len(self._values)
        if cases + blocks > _KEPT_BYTES:
            self.flush()
            self._forget_cases()
            if 4 * blocks > _KEPT_BYTES:
                self._forget_blocks()

    def _forget_cases(self) -> None:
        self._cases, self._packed, self.known_facts, self._all_cases = {}, {}, {}, False

    def _forget_blocks(self) -> None:
        self._blocks, self._numbered, self._values, self._all_blocks = {}, {}, {}, False

    def flush(self) -> None:
        """Bring the tables up to date."""
        self.write_events()
        if self._evidence:
            self._count_values()
        connection, stored = self.db.conn, self._stored_cases
        new: list[object] = []
        insert(connection, "INSERT INTO blocks", "(?, ?, ?)", self._new_blocks)
        insert(connection, "INSERT OR REPLACE INTO block_counts", "(?, ?, ?, ?, ?)", self._block_counts)
        insert(connection, "INSERT INTO stays", "(?, ?, nullif(?, ''), ?, ?, ?, nullif(?, ''))", self._stays)
        for number, case in sorted(self._changed.items()):
            if number > stored:
                new += number, case.id, case.opening, "" if case.due is None else case.due
                self._stored_cases = number
            else:
                connection.execute(
                    "UPDATE cases SET opening = ?, due = ? WHERE number = ?", (case.opening, case.due, number)
                )
        insert(connection, "INSERT INTO cases", "(?, ?, ?, nullif(?, ''))", new)
        self._new_blocks, self._block_counts, self._stays, self._changed = [], [], [], {}
        self._flushed = self.progress.position
        save_progress(self.db, self.progress)

    def _count_values(self) -> None:
        touched: dict[tuple[int, Code], Counts] = {}
        for target, by_block in self._evidence.items():
            self.progress.add(target, sum(by_block.values()))
            changes = list(by_block.values())
            for place, codes in enumerate(zip(*(block.key for block in by_block), strict=True)):
                by_code = dict.fromkeys(codes, 0)
                for code, change in zip(codes, changes, strict=True):
                    by_code[code] += change
                for code, change in by_code.items():
                    counts = touched[place, code] = self._value(place, code)
                    self.progress.kinds[place] -= counts.evidence != 0
                    counts.add(target, change)
                    self.progress.kinds[place] += counts.evidence != 0
        self._evidence.clear()
        cells: list[object] = []
        for (place, code), counts in touched.items():
            cells += self.fit.partition, place, dumps(code), self.fit.position, counts.evidence, str(counts.members)
        insert(self.db.conn, "INSERT OR REPLACE INTO value_counts", "(?, ?, ?, ?, ?, ?)", cells)

    def _value(self, place: int, code: Code) -> Counts:
        if (counts := self._values.get((place, code))) is None:
            counts = self._values[place, code] = self._latest.value_counts(self.fit.partition, place, code, END)
        return counts
