"""The tables as they stood at one position."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic_core import from_json
from sqlite_utils import Database

from trisect.events.base import Renaming, renamed_keys
from trisect.events.cases import Fitted
from trisect.events.clock import from_micros, spell_moment, spell_point
from trisect.events.codec import decode_as
from trisect.events.errors import NotFound, quoted, suggestion
from trisect.events.log.protocol import Record
from trisect.events.model import Model
from trisect.events.renaming import renamed_event
from trisect.events.values import Raw
from trisect.projections.model.assessments import Ledger
from trisect.projections.model.attribute_names import AttributeNames
from trisect.projections.model.evidence import Block, Counts
from trisect.projections.model.partition import Code, Key
from trisect.projections.model.rulebook import Rulebook
from trisect.projections.storage.restatement import Opening, Restatement
from trisect.projections.storage.rows import Fit, Stay
from trisect.projections.storage.rule_history import RuleHistory, Rules
from trisect.projections.storage.tables import checksum, dumps, members_in, members_text

END = 2**62
"""A position beyond the end of any log."""
EVERY_CASE = (1, END)
_NEIGHBOURS = 500
_REMEMBERED = 5_000
"""Enough for the fits of four years of nightly imports, each of which takes three places."""
_RULE_HISTORY = ("rules", 0)

_LAST_CHANGES = """
SELECT (SELECT max(position) FROM settings WHERE position <= ?1), (SELECT max(position) FROM fits WHERE position <= ?1)
"""
_EPOCHS = """
SELECT position FROM settings WHERE position > ?1 AND position <= ?2
UNION SELECT position FROM fits WHERE position > ?1 AND position <= ?2 ORDER BY 1
"""
_RENAMED = '"formerly":["'
_VALUE_COUNTS = """
SELECT evidence, members FROM value_counts
WHERE partition = ? AND place = ? AND code = ? AND since < ? ORDER BY since DESC LIMIT 1
"""
BLOCKS = """
SELECT b.number, b.key, c.cases, coalesce(shared.evidence, c.evidence), coalesce(shared.members, c.members),
coalesce(f.family, 0)
FROM blocks b CROSS JOIN block_counts c ON c.block = b.number
AND c.position = (SELECT max(position) FROM block_counts WHERE block = b.number AND position <= ?1)
LEFT JOIN families f ON f.block = b.number
LEFT JOIN block_counts shared ON shared.block = f.family
AND shared.position = (SELECT max(position) FROM block_counts WHERE block = f.family AND position <= ?1)
"""
"""SQL for the blocks `b` with their counts `c`, at the position that is its first parameter."""
_EMPTY_BLOCK = """
SELECT number, key, 0, 0, '[]', coalesce(family, 0) FROM blocks LEFT JOIN families ON block = number WHERE number = ?
"""
_COUNTS_AT = """
SELECT evidence, members FROM block_counts WHERE block = ? AND position <= ? ORDER BY position DESC LIMIT 1
"""
_OTHER_COUNTS = """
SELECT position, evidence, members FROM block_counts WHERE block = ? AND position > ? AND position <= ?
AND (evidence != ? OR members != ?) ORDER BY position LIMIT 1 OFFSET ?
"""
_STAYS = """
SELECT c.id, s.position, s.block, s.outcome, s.evidence, s.late FROM cases c CROSS JOIN stays s
ON s."case" = c.number
"""
_LATEST_STAYS = f"""{_STAYS}
AND s.position = (SELECT max(position) FROM stays WHERE "case" = c.number AND position <= ?)
"""
_DATE = """
SELECT min(date) FROM (
    SELECT coalesce(at, recorded) date FROM events WHERE position = ?1
    UNION ALL SELECT recorded FROM clock_resets WHERE position > ?1 AND position <= ?2
)
"""
_LAST_RETELLING = """
SELECT position FROM cases CROSS JOIN retellings ON "case" = number WHERE id = ? ORDER BY position DESC LIMIT 1
"""
_BLOCK_OF_CASE = 'SELECT block FROM stays WHERE "case" = number AND position <= ? ORDER BY position DESC LIMIT 1'
_FLOWS = f"""
SELECT ({_BLOCK_OF_CASE}) was, ({_BLOCK_OF_CASE}) now, count(*) FROM cases
GROUP BY now, was HAVING was AND now ORDER BY now, was
"""

Kept = TypeVar("Kept")
Memo = dict[tuple[str, int], Any]
"""What was worked out for one snapshot and holds for others, by its kind and the position it dates from.

Threads share it, so it is a plain dict, whose operations are atomic, and is emptied when it is full.
"""


class _LastChanges(NamedTuple):
    rules: int
    fit: int


class Snapshot:
    """Reads only what is asked for, from the projections and from the events beside them."""

    def __init__(
        self, db: Database, position: int, memo: Memo | None = None, restatement: Restatement | None = None
    ) -> None:
        self.position = position
        self.restatement = restatement
        """Set if the tables are those of a restated copy."""
        self.execute = db.conn.execute
        """For the other modules of this package, which hold the rest of the SQL."""
        self._db = db
        self._memo = {} if memo is None else memo

    def at(self, position: int) -> "Snapshot":
        """The same tables at another position."""
        return Snapshot(self._db, position, self._memo, self.restatement)

    def cite(self, position: int) -> int:
        """The number by which users know a position. It is the same, except in a restated copy."""
        if self.restatement is None:
            return position
        return self.restatement.cite(position)

    @property
    def last_real_record(self) -> Record:
        """The last event of the real log that this state rests on."""
        if self.restatement is None:
            return self.record(self.position)
        return self.restatement.last

    @property
    def late_events(self) -> int:
        """How many late events this state was restated with; 0 if it is what the log really held."""
        if self.restatement is None:
            return 0
        return self.restatement.late_events

    @property
    def in_words(self) -> str:
        """Which state of the log this is, for messages: "at position 12", or "as of 2024-06-30"."""
        if self.restatement is None:
            return f"at position {self.position}"
        return f"as of {spell_point(self.restatement.time)}"

    def remembered(self, key: tuple[str, int], make: Callable[[], Kept]) -> Kept:
        """What `make` gives, made once for all snapshots of these tables while there is room."""
        kept: Kept | None = self._memo.get(key)
        if kept is None:
            if len(self._memo) >= _REMEMBERED:
                self._memo.clear()
            kept = self._memo[key] = make()
        return kept

    # Rules and fits

    @cached_property
    def _last_changes(self) -> _LastChanges:
        return _LastChanges._make(self.execute(_LAST_CHANGES, (self.position,)).fetchone())

    @cached_property
    def _rules(self) -> Rules:
        return self.remembered(_RULE_HISTORY, RuleHistory).at(self._last_changes.rules, self.execute)

    @property
    def estimators_since(self) -> int:
        """Where the model or the fit last changed."""
        return max(self._rules.model_since, self._last_changes.fit)

    @property
    def epoch(self) -> int:
        """Where the rules or the fit last changed. Since then, only blocks' own evidence has moved any decision."""
        return max(self._last_changes)

    def epochs(self, after: int) -> list[int]:
        """Each later position at which the rules or the fit changed."""
        return [position for (position,) in self.execute(_EPOCHS, (after, self.position))]

    @cached_property
    def rulebook(self) -> Rulebook:
        """The rules in force. Snapshots share it, so it must not be changed."""
        return self._rules.rulebook

    def assessments_since(self, position: int) -> Ledger:
        """Every assessment in force at some time since a position at which the rules changed, under the same model."""
        return self.remembered(_RULE_HISTORY, RuleHistory).ledger(position, self._last_changes.rules, self.execute)

    def models(self, containing: str = "{") -> list[Model]:
        """Each model so far, in order; or those whose JSON has some text in it."""
        query = "SELECT body FROM settings WHERE kind = 'model' AND position <= ? AND instr(body, ?) ORDER BY position"
        return [decode_as(Model, body) for (body,) in self.execute(query, (self.position, containing))]

    @cached_property
    def attribute_names(self) -> AttributeNames:
        """The names of the attributes that have had several so far. Snapshots share it, so it must not be changed."""
        return self.remembered(("names", self._rules.model_since), lambda: AttributeNames(self.models(_RENAMED)))

    @cached_property
    def renaming(self) -> Renaming:
        """From the names that earlier events may use to those in force. In most logs it is empty."""
        return self.remembered(
            ("renaming", self._rules.model_since), lambda: self.attribute_names.towards(self.rulebook.model)
        )

    def as_named_in(self, earlier: Model, values: Mapping[str, Raw]) -> Mapping[str, Raw]:
        """A case's values under the names that an earlier model of this log had."""
        if not self.renaming:
            return values
        return renamed_keys(values, self.attribute_names.towards(earlier))

    @cached_property
    def fit(self) -> Fit:
        """The last fit."""
        return self.remembered(("fit", self._last_changes.fit), self._read_fit)

    def _read_fit(self) -> Fit:
        row = self.execute("SELECT * FROM fits WHERE position = ?", (self._last_changes.fit,)).fetchone()
        position, partition, evidence, members, kinds = row
        return Fit(evidence, members_in(members), position=position, partition=partition, kinds=from_json(kinds))

    def fitted(self) -> Fitted | None:
        """The event of the last fit; None if there has been none since cases were last put in blocks anew."""
        if self.fit.position == self.fit.partition:
            return None
        event = self.remembered(("fitted", self.fit.position), self.record(self.fit.position).event)
        assert isinstance(event, Fitted)
        if self.renaming:
            return self.remembered(("renamed fit", self.estimators_since), lambda: renamed_event(event, self.renaming))
        return event

    def partitions(self) -> list[int]:
        """Each position at which cases began to be put in blocks another way."""
        query = "SELECT position FROM fits WHERE position = partition AND position <= ?"
        return [position for (position,) in self.execute(query, (self.position,))]

    def value_counts(self, partition: int, place: int, code: Code, before: int) -> Counts:
        """The evidence with one value, as a fit at the position `before` finds it."""
        row = self.execute(_VALUE_COUNTS, (partition, place, dumps(code), before)).fetchone()
        if row is None:
            return Counts()
        evidence, members = row
        return Counts(evidence, members_in(members))

    # Events

    def record(self, position: int) -> Record:
        """The event at a position, as it is stored."""
        return Record._make(self.execute("SELECT * FROM events WHERE position = ?", (position,)).fetchone())

    def records(self, after: int) -> Iterator[Record]:
        """The events after a position, up to this one."""
        query = "SELECT * FROM events WHERE position > ? AND position <= ? ORDER BY position"
        return map(Record._make, self.execute(query, (after, self.position)))

    def step(self) -> list[Record]:
        """The step that ends here."""
        last = self.record(self.position)
        earlier = map(self.record, range(last.step, last.position))
        return [*earlier, last]

    def step_end(self, position: int) -> int:
        """Where the step that holds this position ends."""
        query = "SELECT position FROM events WHERE position > ? AND (cause IS NULL OR type = 'matured') LIMIT 1"
        next_step = self._number(query, position)
        if next_step is None:
            return self.position
        return min(next_step - 1, self.position)

    def date(self, position: int) -> int:
        """When an event happened or, if it does not say, when it was recorded. A later clock reset can lower that."""
        (date,) = self.execute(_DATE, (position, self.position)).fetchone()
        return int(date)

    def milestone(self, time: int) -> int:
        """A position up to which no event is dated after the time; 0 if none is known."""
        position = self._number("SELECT position FROM dates WHERE latest <= ? ORDER BY latest DESC LIMIT 1", time)
        return min(position or 0, self.position)

    def named(self, table: Literal["tags", "keys"], name: str) -> int | None:
        """The position of the event with a tag or a key."""
        return self._number(f"SELECT position FROM {table} WHERE name = ? AND position <= ?", name, self.position)

    def tags(self) -> list[str]:
        """Every tag so far, in order."""
        query = "SELECT name FROM tags WHERE position <= ? ORDER BY position"
        return [name for (name,) in self.execute(query, (self.position,))]

    def _number(self, query: str, *parameters: object) -> int | None:
        row = self.execute(query, parameters).fetchone()
        if row is None:
            return None
        return int(row[0])

    # Blocks

    def blocks(self) -> Iterator[Block]:
        """The blocks that hold cases, in the order they first did."""
        query = BLOCKS + "WHERE b.partition = ? AND c.cases > 0 ORDER BY b.number"
        return map(_block, self.execute(query, (self.position, self.fit.partition)))

    def block(self, number: int) -> Block:
        """The block with this number. One that has yet to hold a case has only its family's evidence."""
        row = self.execute(BLOCKS + "WHERE b.number = ?", (self.position, number)).fetchone()
        if row is not None:
            return _block(row)
        block = self.uncounted_block(number)
        self.recount(block, self.position)
        return block

    def uncounted_block(self, number: int) -> Block:
        """The same with no cases or evidence, which is quicker."""
        return _block(self.execute(_EMPTY_BLOCK, (number,)).fetchone())

    def blocks_of_family(self, family: int) -> Iterator[Block]:
        """Those that hold cases and share its evidence."""
        query = BLOCKS + "WHERE b.number IN (SELECT block FROM families WHERE family = ?) AND c.cases > 0"
        return map(_block, self.execute(query, (self.position, family)))

    def block_with(self, partition: int, key: Key) -> Block:
        """The block with this key; one numbered 0 if no case has been in it."""
        key_json = dumps(key)
        query = BLOCKS + "WHERE b.checksum = ? AND b.partition = ? AND b.key = ?"
        row = self.execute(query, (self.position, checksum(key_json), partition, key_json)).fetchone()
        if row is not None:
            return _block(row)
        scheme = self.remembered(("partition", partition), lambda: self.at(partition).rulebook.partition)
        family_key = scheme.family_key(key)
        if family_key == key:
            return Block(key=key)
        family = self.block_with(partition, family_key)
        return Block(family.evidence, family.members, key=key, family=family.number)

    def recount(self, block: Block, position: int) -> None:
        """Give a block the evidence that it had at a position."""
        row = self.execute(_COUNTS_AT, (block.family or block.number, position)).fetchone()
        block.evidence, members = row or (0, "[]")
        block.members = members_in(members)

    def advance(self, block: Block, after: int, until: int, skip: int) -> int | None:
        """Give a block the next evidence that is unlike what it has, passing over `skip` such; gives the position."""
        parameters = (block.family or block.number, after, until, block.evidence, members_text(block.members), skip)
        row = self.execute(_OTHER_COUNTS, parameters).fetchone()
        if row is None:
            return None
        position, block.evidence, members = row
        block.members = members_in(members)
        return int(position)

    def life(self, block: int) -> tuple[int, int]:
        """From when a block first held a case, until now."""
        (first,) = self.execute("SELECT min(position) FROM block_counts WHERE block = ?", (block,)).fetchone()
        return first, self.position

    def flows(self, since: int) -> Iterator[tuple[int, int, int]]:
        """A block at the position `since`, a block now, and how many cases were in the one and are in the other."""
        return self.execute(_FLOWS, (since, self.position))

    # Cases

    def stay(self, case: str) -> Stay | None:
        """Where a case is, if it has been opened."""
        row = self.execute(_LATEST_STAYS + "WHERE c.id = ?", (self.position, case)).fetchone()
        if row is None:
            return None
        return Stay._make(row)

    def block_of(self, case: str) -> int | None:
        """The number of a case's block; None if the case is not open."""
        stay = self.stay(case)
        if stay is None:
            return None
        return stay.block

    def stays(self) -> Iterator[Stay]:
        """Where each open case is, in the order they were first opened."""
        query = _LATEST_STAYS + "WHERE s.block IS NOT NULL ORDER BY c.number"
        return map(Stay._make, self.execute(query, (self.position,)))

    def journeys(self, case: str) -> Iterator[Stay]:
        """Every stay of a case so far, in order."""
        query = f"{_STAYS} WHERE s.position <= :position AND c.id = :case ORDER BY c.number, s.position"
        return map(Stay._make, self.execute(query, {"position": self.position, "case": case}))

    def journeys_through(self, blocks: Iterable[int]) -> Iterator[Stay]:
        """As `journeys`, case by case, for those that have been in one of these blocks."""
        visitors = 'SELECT "case" FROM stays WHERE block IN (SELECT value FROM json_each(?))'
        query = f"{_STAYS} WHERE s.position <= ? AND c.number IN ({visitors}) ORDER BY c.number, s.position"
        return map(Stay._make, self.execute(query, (self.position, dumps(list(blocks)))))

    def first_opening(self, case: str) -> Opening | None:
        """Where a case first opened in the real log, even if that is later than this snapshot."""
        if self.restatement is not None:
            return self.restatement.real.first_opening(case)
        first = next(self.at(END).journeys(case), None)
        if first is None:
            return None
        position = self._number(_LAST_RETELLING, case) or first.position
        return Opening(position, self.date(position))

    def no_such_case(self, case: str) -> NotFound:
        """The error for a case that is not open here, which says why not."""
        stay = self.stay(case)
        if stay:
            return NotFound(
                f"case {quoted(case)} was withdrawn at position {self.cite(stay.position)}. "
                "Open it again first, or ask as of an earlier point.",
                code="case_withdrawn",
                case=case,
            )
        later = self.first_opening(case)
        if later:
            opened_on = spell_moment(from_micros(later.date))
            return NotFound(
                f"case {quoted(case)} was not yet there {self.in_words}: it opened at position "
                f"{later.position}, on {opened_on}. Choose a later point.",
                code="not_yet_open",
                case=case,
            )
        remedy = suggestion(case, self._ids_near(case)) or "Check the id, or open the case first."
        return NotFound(f"unknown case {quoted(case)}. {remedy}", code="unknown_case", case=case)

    def _ids_near(self, case: str) -> list[str]:
        """Its neighbours in the index, so that a suggestion costs the same in any log."""
        near = []
        for spelling in {case, case.upper(), case.lower()}:
            for side in ("id > ? ORDER BY id", "id <= ? ORDER BY id DESC"):
                rows = self.execute(f"SELECT id FROM cases WHERE {side} LIMIT ?", (spelling, _NEIGHBOURS))
                near += [other for (other,) in rows if other != case]
        return sorted(near)


def _block(row: Any) -> Block:
    number, key, cases, evidence, members, family = row
    return Block(evidence, members_in(members), number, tuple(from_json(key)), cases, family)
