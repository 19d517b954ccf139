"""A table set aside in a private temporary database, so that memory does not grow with its length."""

import marshal
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

from trisect.engine.importing.source_table import Row, Table
from trisect.engine.progress import Report
from trisect.events.values import Raw

_CELLS_A_PAGE = 50_000
_COUNTED_IN_MEMORY = 300_000


class Entry(NamedTuple):
    """What one row says of one case at one time."""

    case: str
    at: int | None
    line: int
    values: dict[str, Raw] | None
    """None in the entry that only dates an outcome."""
    outcome: str | None
    undated_outside: bool = False
    """The row says that the case is outside, but not since when."""


class Doubt(NamedTuple):
    """A row's word on an attribute, or with None on the outcome, that is older than the log's `newest`."""

    case: str
    at: int
    line: int
    subject: str | None
    value: str | None
    newest: int


class Spool:
    def __init__(self) -> None:
        self.length = 0
        self.entries = 0
        self._db = sqlite3.connect("")
        self._db.executescript(
            """PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000;
            CREATE TABLE pages (rows BLOB);
            CREATE TABLE tallies (place INTEGER, counts BLOB);
            CREATE INDEX tallies_by_place ON tallies (place);
            CREATE TABLE doubts (id, at, line, subject, value, newest);
            CREATE TABLE entries (id TEXT, at INTEGER, second INTEGER, line INTEGER, said BLOB);"""
        )

    def close(self) -> None:
        self._db.close()

    def fill(self, table: Table, report: Report) -> None:
        """Keep the rows, and count each column's different cells."""
        rows = iter(table.rows)
        counters: list[Counter[Raw]] = []
        while page := list(islice(rows, 1 + _CELLS_A_PAGE // max(len(table.columns), 25))):
            self._db.execute("INSERT INTO pages VALUES (?)", (marshal.dumps(page),))
            self.length += len(page)
            counters += [Counter() for _ in range(len(table.columns) - len(counters))]
            for counter, cells in zip(counters, zip_longest(*(cells for _, cells in page)), strict=False):
                counter.update(cells)
            if sum(map(len, counters)) > _COUNTED_IN_MEMORY:
                self._spill(counters)
            report("Reading", table.share_read())
        self._spill(counters)

    def _spill(self, counters: list[Counter[Raw]]) -> None:
        for place, counter in enumerate(counters):
            self._db.execute("INSERT INTO tallies VALUES (?, ?)", (place, marshal.dumps(dict(counter))))
            counter.clear()

    def cells(self, place: int) -> Iterator[tuple[Raw, int]]:
        """A column's cells with their counts. In a long table one cell may come more than once."""
        for (counts,) in self._db.execute("SELECT counts FROM tallies WHERE place = ?", (place,)):
            yield from marshal.loads(counts).items()

    def rows(self) -> Iterator[Row]:
        for (page,) in self._db.execute("SELECT rows FROM pages"):
            yield from marshal.loads(page)

    def keep(self, entries: Iterable[Entry]) -> None:
        rows = ((e.case, e.at, e.values is None, e.line, marshal.dumps(e[3:])) for e in entries)
        self.entries = self._db.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", rows).rowcount
        self._db.execute("CREATE INDEX entries_by_case ON entries (id, at, second)")

    def repeats(self) -> Iterator[tuple[str, int, int]]:
        """Each id that is on several lines, with the first and the last of them."""
        return self._db.execute(
            "SELECT id, min(line), max(line) FROM entries GROUP BY id HAVING count(*) > 1 ORDER BY 3"
        )

    def in_order(self, dated: bool) -> Iterator[tuple[Entry, bool]]:
        """By time, then as in the file; each with whether it is its case's last entry at that time."""
        query = "SELECT id, at, line, said, 1 FROM entries"
        if dated:
            query = """SELECT id, at, line, said, rowid = (
                SELECT rowid FROM entries WHERE at = e.at AND id = e.id ORDER BY second DESC, rowid DESC LIMIT 1
            ) FROM entries e ORDER BY at, second, rowid"""
        for case, at, line, said, last in self._db.execute(query):
            yield Entry(case, at, line, *marshal.loads(said)), last

    def of_case(self, case: str) -> Iterator[Entry]:
        query = "SELECT at, line, said FROM entries WHERE id = ? ORDER BY at, second, rowid"
        return (Entry(case, at, line, *marshal.loads(said)) for at, line, said in self._db.execute(query, (case,)))

    def doubt(self, doubt: Doubt) -> None:
        self._db.execute("INSERT INTO doubts VALUES (?, ?, ?, ?, ?, ?)", doubt)

    def doubts(self) -> Iterator[Doubt]:
        return map(Doubt._make, self._db.execute("SELECT * FROM doubts ORDER BY id"))
