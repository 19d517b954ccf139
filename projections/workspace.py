"""The fold's working copy of the tables: rows are read when first needed and written in batches."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from heapq import heappop, heappush
from typing import Any

from pydantic_core import from_json
from sqlite_utils import Database

from trisect.events.cases import PENDING
from trisect.events.log.protocol import Record
from trisect.projections.facts import values_after
from trisect.projections.partition import Code, Key
from trisect.projections.rulebook import Edit
from trisect.projections.snapshot import END, SETTINGS, Snapshot
from trisect.projections.state import Block, Case, Counts, Fit, Progress
from trisect.projections.tables import dumps, save_progress

BATCH = 5_000
"""Rows held back before they are written."""
_KEPT_VALUES = 2_000_000
"""What cached cases and blocks may hold between them: their values, and ten more each for themselves."""
_CASES = """
SELECT number, id, "values", block, outcome, due, stated, opened, opening, revised FROM cases CROSS JOIN stays
ON "case" = number AND position = (SELECT max(position) FROM stays WHERE "case" = number)
"""
_CASE_BY_ID = _CASES + "WHERE id = ?"
# The driver is slow to bind None, so '' stands for it on the way in.
_ADD_STAY = "INSERT INTO stays VALUES (?, ?, nullif(?, ''), ?, ?, ?, nullif(?, ''))"
_FACTS = "?, ?, nullif(?, ''), ?, nullif(?, '')"
_ADD_CASE = f'INSERT INTO cases ("values", revised, opened, opening, due, number, id) VALUES ({_FACTS}, ?, ?)'
_UPDATE_CASE = f'UPDATE cases SET ("values", revised, opened, opening, due) = ({_FACTS}) WHERE number = ?'
_KINDS = {setting: kind for kind, setting in SETTINGS.items()}


class Workspace:
    """Belongs to one writer, and is thrown away if its transaction fails."""

    def __init__(self, db: Database, progress: Progress) -> None:
        self.db = db
        self.progress = progress
        self._absent: str | None = None
        self._cursor = db.conn.cursor()
        self._latest = Snapshot(db, END)
        self.fit = replace(self._latest.fit) if progress.position else Fit()
        self._cases: dict[str, Case] = {}
        self._blocks: dict[Key, Block] = {}
        self._numbered: dict[int, Block] = {}
        self._values: dict[tuple[int, Code], Counts] = {}
        self._changed: dict[int, Case] = {}
        self._stored_cases = progress.cases
        self._stays: list[tuple[object, ...]] = []
        self._new_blocks: list[tuple[object, ...]] = []
        self._block_counts: list[tuple[object, ...]] = []
        self._evidence: defaultdict[tuple[Block, int | None], int] = defaultdict(int)
        self._due: list[tuple[int, int, str]] = []
        self._due_known_until: tuple[int, int] = (-END, 0)

    def case(self, case_id: str, expected: bool = False) -> Case | None:
        """Unless it is `expected`, a narrow query first asks whether the id is there at all."""
        if case := self._cases.get(case_id):
            return case
        ask = self._cursor.execute
        if case_id == self._absent or not (expected or ask("SELECT 1 FROM cases WHERE id = ?", (case_id,)).fetchone()):
            self._absent = case_id  # An import asks, and then the fold asks again.
            return None
        row = ask(_CASE_BY_ID, (case_id,)).fetchone()
        return self._loaded(row) if row else None

    def _loaded(self, row: Any) -> Case:
        number, case_id, values, in_block, outcome, due, stated, opened, opening, revised = row
        block = in_block and (self._numbered.get(in_block) or self._kept(self._latest.block(in_block)))
        case = Case(
            number,
            case_id,
            from_json(values),
            block,
            outcome,
            due,
            stated,
            opened,
            opening,
            from_json(revised),
        )
        self._cases[case_id] = case
        return case

    def new_case(self, case_id: str) -> Case:
        self.progress.cases += 1
        self._absent = None
        case = self._cases[case_id] = Case(self.progress.cases, case_id, {}, None, PENDING, None, None, None, 0, {})
        return case

    def open_cases(self, attributes: int) -> Iterator[Case]:
        """Every case that is not withdrawn, for a caller that will put each in a new block."""
        for first in range(0, self.progress.cases, BATCH):
            self.flush()
            self._cases.clear()
            query = _CASES + "WHERE number > ? AND number <= ? AND block IS NOT NULL"
            for row in self.db.execute(query, (first, first + BATCH)).fetchall():
                yield self._loaded((*row[:3], None, *row[4:]))
            self.tidy(attributes)

    def stored_values(self) -> Iterator[tuple[str, Any]]:
        """The id and raw values of every case that is not withdrawn."""
        self.flush()
        for _, case_id, values, *_ in self.db.execute(_CASES + "WHERE block IS NOT NULL"):
            yield case_id, from_json(values)

    def block(self, key: Key) -> Block:
        if block := self._blocks.get(key):
            return block
        place = (self.fit.partition, dumps(key))
        if row := self._cursor.execute("SELECT number FROM blocks WHERE partition = ? AND key = ?", place).fetchone():
            return self._kept(self._latest.block(row[0]))
        self.progress.blocks += 1
        self._new_blocks.append((self.progress.blocks, *place))
        return self._kept(Block(0, [], self.progress.blocks, key))

    def _kept(self, block: Block) -> Block:
        self._blocks[block.key] = self._numbered[block.number] = block
        return block

    def count(self, block: Block, place: int | None, change: int) -> None:
        """Count one evidence case in or out of a block. Its values and the whole follow when they are needed."""
        block.add(place, change)
        self._evidence[block, place] += change

    def save_block(self, block: Block, position: int) -> None:
        self._block_counts.append((block.number, position, block.cases, block.evidence, str(block.members)))

    def save_facts(self, case: Case) -> None:
        """Its values, or its dates, have changed."""
        self._changed[case.number] = case

    def save_stay(self, case: Case, position: int, evidence: str | None, late: bool) -> None:
        block, stated = case.block.number if case.block else "", "" if case.stated is None else case.stated
        self._stays.append((case.number, position, block, case.outcome, 1 if evidence else 0, +late, stated))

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
        self._forget()
        self._absent, self._due, self._due_known_until = None, [], (-END, 0)
        token, values = from_json(redacted[0].body)["case"], values_after((each.type, each.body) for each in redacted)
        given, among = (dumps([record.position for record in redacted]),), "IN (SELECT value FROM json_each(?1))"
        self.db.execute(
            f'UPDATE cases SET id = ?2, "values" = ?3 WHERE opening {among}', (*given, token, dumps(values))
        )
        for table in ("keys", "tags", "actions"):
            self.db.execute(f"DELETE FROM {table} WHERE position {among}", given)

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
        self._forget()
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
        if len(self._stays) >= BATCH:
            self.flush()
        if (len(self._cases) + len(self._blocks) + len(self._values)) * (attributes + 10) > _KEPT_VALUES:
            self.flush()
            self._forget()

    def _forget(self) -> None:
        for cache in (self._cases, self._blocks, self._numbered, self._values):
            cache.clear()

    def flush(self) -> None:
        """Bring the tables up to date."""
        self._count_values()
        write = self.db.conn.executemany
        write("INSERT INTO blocks VALUES (?, ?, ?)", self._new_blocks)
        write("INSERT OR REPLACE INTO block_counts VALUES (?, ?, ?, ?, ?)", self._block_counts)
        write(_ADD_STAY, self._stays)
        changed, stored = sorted(self._changed.items()), self._stored_cases
        write(_UPDATE_CASE, [(*_facts(case), number) for number, case in changed if number <= stored])
        write(_ADD_CASE, [(*_facts(case), number, case.id) for number, case in changed if number > stored])
        self._stored_cases = max(stored, changed[-1][0]) if changed else stored
        for held in (self._new_blocks, self._block_counts, self._stays, self._changed):
            held.clear()
        save_progress(self.db, self.progress)

    def _count_values(self) -> None:
        changes: defaultdict[int | None, defaultdict[tuple[int, Code], int]] = defaultdict(lambda: defaultdict(int))
        for (block, target), change in self._evidence.items():
            self.progress.add(target, change)
            by_value = changes[target]
            for value in enumerate(block.key):
                by_value[value] += change
        self._evidence.clear()
        rows = []
        for value in {value: None for by_value in changes.values() for value in by_value}:
            place, code = value
            if (counts := self._values.get(value)) is None:
                counts = self._values[value] = self._latest.value_counts(self.fit.partition, place, code, END)
            self.progress.kinds[place] -= counts.evidence > 0
            for target, by_value in changes.items():
                if value in by_value:
                    counts.add(target, by_value[value])
            self.progress.kinds[place] += counts.evidence > 0
            rows.append(
                (
                    self.fit.partition,
                    place,
                    dumps(code),
                    self.fit.position,
                    counts.evidence,
                    str(counts.members),
                )
            )
        self.db.conn.executemany("INSERT OR REPLACE INTO value_counts VALUES (?, ?, ?, ?, ?, ?)", rows)


def _facts(case: Case) -> tuple[object, ...]:
    revised = dumps(case.revised) if case.revised else "{}"
    opened, due = "" if case.opened is None else case.opened, "" if case.due is None else case.due
    return dumps(case.values), revised, opened, case.opening, due
