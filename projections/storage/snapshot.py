"""The tables as they stood at one position."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeVar

from pydantic_core import from_json
from sqlite_utils import Database

from trisect.events.clock import from_micros, spell_moment
from trisect.events.errors import NotFound, quoted, suggestion
from trisect.events.log.protocol import Record
from trisect.events.model import Model
from trisect.events.panel import Assessed, ReviewerJoined
from trisect.projections.model.evidence import Block, Counts
from trisect.projections.model.partition import Code, Key
from trisect.projections.model.rulebook import Rulebook, Setting
from trisect.projections.storage.rows import Fit
from trisect.projections.storage.tables import dumps

SETTINGS: dict[str, type[Setting]] = {"model": Model, "reviewer": ReviewerJoined, "assessment": Assessed}
END = 2**62
EVERY_CASE = (1, END)
_NEIGHBOURS = 500
_REMEMBERED = 400

_BLOCKS = """
SELECT b.number, b.key, c.cases, c.evidence, c.members FROM blocks b CROSS JOIN block_counts c
ON c.block = b.number
AND c.position = (SELECT max(position) FROM block_counts WHERE block = b.number AND position <= ?)
"""
_STAYS = """
SELECT c.id, s.position, s.block, s.outcome, s.evidence, s.late FROM cases c CROSS JOIN stays s
ON s."case" = c.number
"""
_LATEST_STAYS = (
    _STAYS + """AND s.position = (SELECT max(position) FROM stays WHERE "case" = c.number AND position <= ?)"""
)


class Stay(NamedTuple):
    """Where a case was from `position` on. A withdrawn one has no block."""

    case: str
    position: int
    block: int | None
    outcome: str
    evidence: bool
    late: bool


@lru_cache(maxsize=20_000)
def _setting(kind: str, body: str) -> Setting:
    """From one step to the next nearly all settings stay the same."""
    return SETTINGS[kind].parse_json(body)


def _block(row: Any) -> Block:
    number, key, cases, evidence, members = row
    return Block(evidence, from_json(members), number, tuple(from_json(key)), cases)


Kept = TypeVar("Kept")
Memo = dict[tuple[str, int], Any]
"""What was worked out for one snapshot and holds for others, by its kind and the position it dates from."""


class Snapshot:
    """Reads only what is asked for, from the projections and from the events beside them."""

    def __init__(self, db: Database, position: int, memo: Memo | None = None) -> None:
        self.db = db
        self.position = position
        self._memo = {} if memo is None else memo
        self.execute = db.conn.execute
        """For the other modules of this package, which hold the rest of the SQL."""

    def at(self, position: int) -> "Snapshot":
        return Snapshot(self.db, position, self._memo)

    def remembered(self, key: tuple[str, int], make: Callable[[], Kept]) -> Kept:
        kept: Kept | None = self._memo.get(key)
        if kept is None:
            if len(self._memo) >= _REMEMBERED:
                self._memo.clear()
            kept = self._memo[key] = make()
        return kept

    @cached_property
    def _since(self) -> tuple[int, int]:
        """The positions of the last change of rules and of the last fit."""
        last = "SELECT max(position) FROM {} WHERE position <= ?1".format
        found: tuple[int, int] = self.execute(
            f"SELECT ({last('settings')}), ({last('fits')})", (self.position,)
        ).fetchone()
        return found

    @property
    def rules_since(self) -> int:
        """Where the model, the panel or an assessment last changed."""
        return self._since[0]

    @property
    def epoch(self) -> int:
        """Since this position, only blocks' own evidence has moved any decision."""
        return max(self._since)

    def epochs(self, after: int) -> list[int]:
        """Each later position at which the rules or the fit changed."""
        later = "SELECT position FROM {} WHERE position > ?1 AND position <= ?2".format
        rows = self.execute(f"{later('settings')} UNION {later('fits')} ORDER BY 1", (after, self.position))
        return [position for (position,) in rows]

    @cached_property
    def rulebook(self) -> Rulebook:
        return self.remembered(("rules", self.rules_since), self._read_rulebook)

    def _read_rulebook(self) -> Rulebook:
        rows = self.execute(
            "SELECT entry, kind, body, max(position) FROM settings WHERE position <= ? "
            "GROUP BY entry HAVING kind IS NOT NULL ORDER BY entry",
            (self.position,),
        )
        (_, model), *rest = [(entry, _setting(kind, body)) for entry, kind, body, _ in rows]
        assert isinstance(model, Model)
        return Rulebook(model, rest)

    @cached_property
    def fit(self) -> Fit:
        return self.remembered(("fit", self._since[1]), self._read_fit)

    def _read_fit(self) -> Fit:
        row = self.execute("SELECT * FROM fits WHERE position = ?", (self._since[1],)).fetchone()
        position, partition, evidence, members, kinds = row
        return Fit(evidence, from_json(members), position, partition, from_json(kinds))

    def partitions(self) -> list[int]:
        """Each position at which cases began to be put in blocks another way."""
        query = "SELECT position FROM fits WHERE position = partition AND position <= ?"
        return [position for (position,) in self.execute(query, (self.position,))]

    def record(self, position: int) -> Record:
        return Record._make(self.execute("SELECT * FROM events WHERE position = ?", (position,)).fetchone())

    def records(self, after: int) -> Iterator[Record]:
        query = "SELECT * FROM events WHERE position > ? AND position <= ? ORDER BY position"
        return map(Record._make, self.execute(query, (after, self.position)))

    def step(self) -> list[Record]:
        """The step that ends here."""
        last = self.record(self.position)
        return [*map(self.record, range(last.step, last.position)), last]

    def date(self, position: int) -> int:
        """When an event happened or, if it does not say, when it was recorded."""
        return int(
            self.execute("SELECT coalesce(at, recorded) FROM events WHERE position = ?", (position,)).fetchone()[0]
        )

    def step_end(self, position: int) -> int:
        """Where the step that holds this position ends."""
        query = "SELECT position FROM events WHERE position > ? AND (cause IS NULL OR type = 'matured') LIMIT 1"
        following = self.execute(query, (position,)).fetchone()
        return min(following[0] - 1, self.position) if following else self.position

    def value_counts(self, partition: int, place: int, code: Code, before: int) -> Counts:
        """The evidence with one value, as a fit at the position `before` finds it."""
        row = self.execute(
            "SELECT evidence, members FROM value_counts "
            "WHERE partition = ? AND place = ? AND code = ? AND since_fit < ? ORDER BY since_fit DESC LIMIT 1",
            (partition, place, dumps(code), before),
        ).fetchone()
        return Counts(row[0], from_json(row[1])) if row else Counts()

    def blocks(self) -> Iterator[Block]:
        """The blocks that hold cases, in the order they first did."""
        query = _BLOCKS + "WHERE b.partition = ? AND c.cases > 0 ORDER BY b.number"
        return map(_block, self.execute(query, (self.position, self.fit.partition)))

    def block(self, number: int) -> Block:
        """One that has yet to hold a case is empty."""
        row = self.execute(_BLOCKS + "WHERE b.number = ?", (self.position, number)).fetchone()
        return _block(
            row or self.execute("SELECT number, key, 0, 0, '[]' FROM blocks WHERE number = ?", (number,)).fetchone()
        )

    def recount(self, block: Block, position: int) -> None:
        """Give a block the evidence that it had at a position."""
        query = "SELECT evidence, members FROM block_counts WHERE block = ? AND position <= ? ORDER BY position DESC"
        block.evidence, members = self.execute(query + " LIMIT 1", (block.number, position)).fetchone()
        block.members = from_json(members)

    def advance(self, block: Block, after: int, until: int, skip: int) -> int | None:
        """Give a block the next evidence that is unlike what it has, passing over `skip` such; gives the position."""
        row = self.execute(
            "SELECT position, evidence, members FROM block_counts WHERE block = ? AND position > ? AND position <= ? "
            "AND (evidence != ? OR members != ?) ORDER BY position LIMIT 1 OFFSET ?",
            (block.number, after, until, block.evidence, str(block.members), skip),
        ).fetchone()
        if row is None:
            return None
        block.evidence, block.members = row[1], from_json(row[2])
        return int(row[0])

    def life(self, block: int) -> tuple[int, int]:
        """From when a block first held a case, until now."""
        return self.execute("SELECT min(position) FROM block_counts WHERE block = ?", (block,)).fetchone()[
            0
        ], self.position

    def block_with(self, partition: int, key: Key) -> Block:
        """The block with this key; one numbered 0 if no case has been in it."""
        query = _BLOCKS + "WHERE b.partition = ? AND b.key = ?"
        row = self.execute(query, (self.position, partition, dumps(key))).fetchone()
        return _block(row) if row else Block(key=key)

    def stay(self, case: str) -> Stay | None:
        row = self.execute(_LATEST_STAYS + " WHERE c.id = ?", (self.position, case)).fetchone()
        return Stay._make(row) if row else None

    def stays(self, span: tuple[int, int] = EVERY_CASE) -> Iterator[Stay]:
        """Where each case is, in the order they were first opened."""
        query = _LATEST_STAYS + " WHERE c.number BETWEEN ? AND ? AND s.block IS NOT NULL ORDER BY c.number"
        return map(Stay._make, self.execute(query, (self.position, *span)))

    def flows(self, since: int) -> Iterator[tuple[int, int, int]]:
        """A block at the position `since`, a block now, and how many cases were in the one and are in the other."""
        block = 'SELECT block FROM stays WHERE "case" = number AND position <= ? ORDER BY position DESC LIMIT 1'
        return self.execute(
            f"SELECT ({block}) was, ({block}) now, count(*) FROM cases GROUP BY now, was"
            " HAVING was AND now ORDER BY now, was",
            (since, self.position),
        )

    def journeys(self, case: str | None = None) -> Iterator[Stay]:
        """Every stay so far, case by case and in order; of all cases, or of one."""
        only = "" if case is None else "AND c.id = :case"
        query = f"{_STAYS} WHERE s.position <= :position {only} ORDER BY c.number, s.position"
        return map(Stay._make, self.execute(query, {"position": self.position, "case": case}))

    def journeys_through(self, blocks: Iterable[int]) -> Iterator[Stay]:
        """As `journeys`, for the cases that have been in one of these blocks."""
        visitors = 'SELECT "case" FROM stays WHERE block IN (SELECT value FROM json_each(?))'
        query = f"{_STAYS} WHERE s.position <= ? AND c.number IN ({visitors}) ORDER BY c.number, s.position"
        return map(Stay._make, self.execute(query, (self.position, dumps(list(blocks)))))

    def named(self, table: str, name: str) -> int | None:
        """The position of the event with a tag or a key."""
        query = f"SELECT position FROM {table} WHERE name = ? AND position <= ?"
        row = self.execute(query, (name, self.position)).fetchone()
        return int(row[0]) if row else None

    def milestone(self, time: int) -> int:
        """A position up to which no event is dated after the time; 0 if none is known."""
        query = "SELECT position FROM dates WHERE latest <= ? ORDER BY latest DESC LIMIT 1"
        row = self.execute(query, (time,)).fetchone()
        return min(row[0], self.position) if row else 0

    def tags(self) -> list[str]:
        query = "SELECT name FROM tags WHERE position <= ? ORDER BY position"
        return [name for (name,) in self.execute(query, (self.position,))]

    def no_such_case(self, case: str) -> NotFound:
        if stay := self.stay(case):
            return NotFound(
                f"case {quoted(case)} was withdrawn at position {stay.position}. "
                "Open it again first, or ask as of an earlier point."
            )
        if (later := next(self.at(END).journeys(case), None)) and later.position > self.position:
            return NotFound(
                f"case {quoted(case)} was not yet there at position {self.position}: it opened at position "
                f"{later.position}, on {spell_moment(from_micros(self.date(later.position)))}. Choose a later point."
            )
        near = [
            other
            for spelling in {case, case.upper(), case.lower()}
            for side in ("id > ? ORDER BY id", "id <= ? ORDER BY id DESC")
            for (other,) in self.execute(f"SELECT id FROM cases WHERE {side} LIMIT ?", (spelling, _NEIGHBOURS))
            if other != case
        ]
        remedy = suggestion(case, sorted(near)) or "Check the id, or open the case first."
        return NotFound(f"unknown case {quoted(case)}. {remedy}")
