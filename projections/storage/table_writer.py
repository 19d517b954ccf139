"""Writing the tables. The rows that nearly every event adds are held back, and written many to a statement."""

from collections.abc import Iterable, Mapping
from typing import Literal

from sqlite_utils import Database

from trisect.events.cases import Decision
from trisect.events.log.database import NULL, insert
from trisect.projections.model.evidence import AttributeValue, Block, Counts
from trisect.projections.model.rulebook import Edit
from trisect.projections.storage.rows import Case, Fit, Progress
from trisect.projections.storage.tables import SETTINGS, checksum, dumps, members_text, save_progress

_KINDS = {entry_class: kind for kind, entry_class in SETTINGS.items()}
_STAY = "(?, ?, ?, ?, ?, ?, ?)"
_STAY_WIDTH = _STAY.count("?")
_INSERT = "INSERT OR FAIL INTO"
"""Any failure takes back the transaction. A plain INSERT would copy each page it touches, to take back just itself."""


class TableWriter:
    """Belongs to one fold, and is thrown away if its transaction fails."""

    def __init__(self, db: Database, progress: Progress) -> None:
        self._connection = db.conn
        self._db = db
        self._progress = progress
        self._changed_cases: list[tuple[int, int | None, int]] = []
        # Rows to come, as flat lists of their cells.
        self._cases: list[object] = []
        self._stays: list[object] = []
        self._openings: list[object] = []
        self._blocks: list[object] = []
        self._families: list[object] = []
        self._block_counts: list[object] = []
        self._setbacks: list[object] = []
        self._held = (
            (f"{_INSERT} cases", "(?, ?, ?, ?)", self._cases),
            (f"{_INSERT} stays", _STAY, self._stays),
            (f"{_INSERT} openings", "(?, ?, ?, ?)", self._openings),
            (f"{_INSERT} blocks", "(?, ?, ?, ?)", self._blocks),
            (f"{_INSERT} families", "(?, ?)", self._families),
            ("INSERT OR REPLACE INTO block_counts", "(?, ?, ?, ?, ?)", self._block_counts),
            (f"{_INSERT} setbacks", "(?, ?)", self._setbacks),
        )

    @property
    def held_stays(self) -> int:
        """How many rows of `stays` have yet to be written."""
        return len(self._stays) // _STAY_WIDTH

    # Held back until `flush`

    def add_block(self, block: Block, partition: int, key_json: str) -> None:
        """A block is met for the first time."""
        self._blocks += block.number, partition, key_json, checksum(key_json)
        if block.family:
            self._families += block.number, block.family

    def add_block_counts(self, block: Block, position: int) -> None:
        """A block's counts have changed."""
        self._block_counts += block.number, position, block.cases, block.evidence, members_text(block.members)

    def add_case(self, case: Case) -> None:
        """An id has been opened for the first time."""
        self._cases += case.number, case.id, case.opening, NULL if case.due is None else case.due

    def change_case(self, case: Case) -> None:
        """A case has opened again, or is no longer due to mature."""
        self._changed_cases.append((case.opening, case.due, case.number))

    def add_opening(self, case: Case, at: int | None, lot: int) -> None:
        """A case has opened. Its `lot` is 0 unless its outcome came with it."""
        self._openings += at or 0, lot, case.opening, case.number

    def add_stay(self, case: Case, is_evidence: bool, late: bool) -> None:
        """An event has named a case, or put it in a new block."""
        block = case.block.number if case.block else NULL
        stated = NULL if case.stated is None else case.stated
        # The driver binds an int faster than a bool, and a unary plus makes one without a call.
        self._stays += case.number, case.position, block, case.outcome, +is_evidence, +late, stated

    def add_setback(self, position: int, date: int) -> None:
        """An event is dated before the one that precedes it."""
        self._setbacks += position, date

    def flush(self) -> None:
        """Write the rows that were held back."""
        for statement, row, cells in self._held:
            if cells:
                insert(self._connection, statement, row, cells)
                cells.clear()
        if self._changed_cases:
            self._connection.executemany("UPDATE cases SET opening = ?, due = ? WHERE number = ?", self._changed_cases)
            self._changed_cases = []

    # Written at once

    def save_progress(self) -> None:
        """Say how far the tables have come."""
        save_progress(self._db, self._progress)

    def add_name(self, table: Literal["tags", "keys"], name: str, position: int) -> None:
        """Remember which event has a tag or a key."""
        self._connection.execute(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", (name, position))

    def add_action(self, case: Case, position: int, target: str, decision: Decision, said: Decision) -> None:
        """A person has decided on a case."""
        row = (case.number, position, target, decision, said)
        self._connection.execute("INSERT INTO actions VALUES (?, ?, ?, ?, ?)", row)

    def add_retelling(self, case: Case, position: int) -> None:
        """A case has been opened afresh, in place of all that was told of it."""
        self._connection.execute("INSERT INTO retellings VALUES (?, ?)", (case.number, position))

    def add_repeats(self, position: int, latest: int) -> None:
        """An event lists rows that changed nothing, the last of them from this time."""
        self._connection.execute("INSERT INTO repeats VALUES (?, ?)", (latest, position))

    def add_unobserved(self, case: Case, position: int) -> None:
        """A case has reached the horizon, and stays pending."""
        self._connection.execute("INSERT INTO unobserved VALUES (?, ?)", (case.number, position))

    def add_erasure(self, case: Case, position: int, digests: Iterable[str]) -> None:
        """A case has been erased, perhaps not for the first time."""
        self._connection.execute("INSERT INTO erasures VALUES (?, ?)", (case.number, position))
        rows = [(digest, position) for digest in digests]
        self._connection.executemany("INSERT OR IGNORE INTO digests VALUES (?, ?)", rows)

    def add_milestone(self, latest: int, position: int) -> None:
        """Note the latest date so far, so that finding the point for a time means reading only the events after one."""
        self._connection.execute("INSERT OR REPLACE INTO dates VALUES (?, ?)", (latest, position))

    def add_checkpoint(self) -> None:
        """Keep the fold's progress as it stands, so that a copy of the tables can be taken back to here."""
        row = (self._progress.position, dumps(self._progress))
        self._connection.execute("INSERT INTO checkpoints VALUES (?, ?)", row)

    def add_clock_reset(self, position: int, recorded: int, clock: int | None) -> None:
        """An event was recorded at an earlier time than the one before it."""
        self._connection.execute("INSERT INTO clock_resets VALUES (?, ?, ?)", (position, recorded, clock))

    def add_settings(self, edits: list[Edit], position: int) -> None:
        """The model, a reviewer or an assessment has changed."""
        for number, entry in edits:
            kind = body = None
            if entry is not None:
                kind = _KINDS[type(entry)]
                body = entry.model_dump_json()
            self._connection.execute("INSERT INTO settings VALUES (?, ?, ?, ?)", (number, position, kind, body))

    def add_fit(self, fit: Fit) -> None:
        """Counts by value are kept apart for each stretch between fits, so a fit itself is one row."""
        row = (fit.position, fit.partition, fit.evidence, dumps(fit.members), dumps(fit.kinds))
        self._connection.execute("INSERT INTO fits VALUES (?, ?, ?, ?, ?)", row)

    def save_value_counts(self, touched: Mapping[AttributeValue, Counts], partition: int, since: int) -> None:
        """The latest counts of these values, in the stretch that begins at a fit or just after a checkpoint."""
        cells: list[object] = []
        for (attribute, code), counts in touched.items():
            cells += partition, attribute, dumps(code), since, counts.evidence, dumps(counts.members)
        insert(self._connection, "INSERT OR REPLACE INTO value_counts", "(?, ?, ?, ?, ?, ?)", cells)
