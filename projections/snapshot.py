"""The tables as they stood at one position."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from pydantic_core import from_json
from sqlite_utils import Database

from trisect.events.errors import InvalidInput, quoted, suggestion
from trisect.events.model import Model
from trisect.events.panel import Assessed, ReviewerJoined
from trisect.projections.partition import Code, Key
from trisect.projections.rulebook import Rulebook, Setting
from trisect.projections.state import Block, Counts, Fit
from trisect.projections.tables import dumps

SETTINGS: dict[str, type[Setting]] = {"model": Model, "reviewer": ReviewerJoined, "assessment": Assessed}
_NEIGHBOURS = 500
_KEPT_RULEBOOKS = 8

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
    return SETTINGS[kind].parse(from_json(body))


def _block(row: Any) -> Block:
    number, key, cases, evidence, members = row
    return Block(evidence, from_json(members), number, tuple(from_json(key)), cases)


class Snapshot:
    """Reads only what is asked for. `rulebooks` keeps parsed rules from one snapshot for the next."""

    def __init__(self, db: Database, position: int, rulebooks: dict[int, Rulebook] | None = None) -> None:
        self.db = db
        self.position = position
        self._rulebooks = {} if rulebooks is None else rulebooks

    def at(self, position: int) -> "Snapshot":
        return Snapshot(self.db, position, self._rulebooks)

    @cached_property
    def rulebook(self) -> Rulebook:
        query = "SELECT max(position) FROM settings WHERE position <= ?"
        (changed,) = self.db.execute(query, (self.position,)).fetchone()
        if (rulebook := self._rulebooks.get(changed)) is None:
            rows = self.db.execute(
                "SELECT entry, kind, body, max(position) FROM settings WHERE position <= ? "
                "GROUP BY entry HAVING kind IS NOT NULL ORDER BY entry",
                (changed,),
            )
            (_, model), *rest = [(entry, _setting(kind, body)) for entry, kind, body, _ in rows]
            assert isinstance(model, Model)
            if len(self._rulebooks) >= _KEPT_RULEBOOKS:
                self._rulebooks.clear()
            rulebook = self._rulebooks[changed] = Rulebook(model, rest)
        return rulebook

    @cached_property
    def fit(self) -> Fit:
        query = "SELECT * FROM fits WHERE position <= ? ORDER BY position DESC LIMIT 1"
        position, partition, evidence, members, kinds = self.db.execute(query, (self.position,)).fetchone()
        return Fit(evidence, from_json(members), position, partition, from_json(kinds))

    def value_counts(self, partition: int, place: int, code: Code, before: int) -> Counts:
        """The evidence with one value, as a fit at the position `before` finds it."""
        row = self.db.execute(
            "SELECT evidence, members FROM value_counts "
            "WHERE partition = ? AND place = ? AND code = ? AND since_fit < ? ORDER BY since_fit DESC LIMIT 1",
            (partition, place, dumps(code), before),
        ).fetchone()
        return Counts(row[0], from_json(row[1])) if row else Counts()

    def blocks(self) -> Iterator[Block]:
        """The blocks that hold cases, in the order they first did."""
        query = _BLOCKS + "WHERE b.partition = ? AND c.cases > 0 ORDER BY b.number"
        return map(_block, self.db.execute(query, (self.position, self.fit.partition)))

    def block(self, number: int) -> Block:
        return _block(self.db.execute(_BLOCKS + "WHERE b.number = ?", (self.position, number)).fetchone())

    def block_with(self, partition: int, key: Key) -> Block:
        """The block with this key; one numbered 0 if no case has been in it."""
        query = _BLOCKS + "WHERE b.partition = ? AND b.key = ?"
        row = self.db.execute(query, (self.position, partition, dumps(key))).fetchone()
        return _block(row) if row else Block(key=key)

    def stay(self, case: str) -> Stay | None:
        row = self.db.execute(_LATEST_STAYS + " WHERE c.id = ?", (self.position, case)).fetchone()
        return Stay._make(row) if row else None

    def stays(self) -> Iterator[Stay]:
        """Where each case is, in the order they were first opened."""
        query = _LATEST_STAYS + " WHERE s.block IS NOT NULL ORDER BY c.number"
        return map(Stay._make, self.db.execute(query, (self.position,)))

    def flows(self, since: int) -> Iterator[tuple[int, int, int]]:
        """A block at the position `since`, a block now, and how many cases were in the one and are in the other."""
        block = 'SELECT block FROM stays WHERE "case" = number AND position <= ? ORDER BY position DESC LIMIT 1'
        return self.db.execute(
            f"SELECT ({block}) was, ({block}) now, count(*) FROM cases GROUP BY now, was"
            " HAVING was AND now ORDER BY now, was",
            (since, self.position),
        )

    def journeys(self, case: str | None = None) -> Iterator[Stay]:
        """Every stay so far, case by case and in order; of all cases, or of one."""
        only = "" if case is None else "AND c.id = :case"
        query = f"{_STAYS} WHERE s.position <= :position {only} ORDER BY c.number, s.position"
        return map(Stay._make, self.db.execute(query, {"position": self.position, "case": case}))

    def named(self, table: str, name: str) -> int | None:
        """The position of the event with a tag or a key."""
        query = f"SELECT position FROM {table} WHERE name = ? AND position <= ?"
        row = self.db.execute(query, (name, self.position)).fetchone()
        return int(row[0]) if row else None

    def milestone(self, time: int) -> int:
        """A position up to which no event is dated after the time; 0 if none is known."""
        query = "SELECT position FROM dates WHERE latest <= ? ORDER BY latest DESC LIMIT 1"
        row = self.db.execute(query, (time,)).fetchone()
        return min(row[0], self.position) if row else 0

    def tags(self) -> list[str]:
        query = "SELECT name FROM tags WHERE position <= ? ORDER BY position"
        return [name for (name,) in self.db.execute(query, (self.position,))]

    def no_such_case(self, case: str) -> InvalidInput:
        if stay := self.stay(case):
            return InvalidInput(f"case {quoted(case)} was withdrawn at position {stay.position}. Open it again first.")
        near = [
            other
            for spelling in {case, case.upper(), case.lower()}
            for side in ("id > ? ORDER BY id", "id <= ? ORDER BY id DESC")
            for (other,) in self.db.execute(f"SELECT id FROM cases WHERE {side} LIMIT ?", (spelling, _NEIGHBOURS))
            if other != case
        ]
        remedy = suggestion(case, sorted(near)) or "Check the id, or open the case first."
        return InvalidInput(f"unknown case {quoted(case)}. {remedy}")
