"""Making the tables what they would be if erased cases' events had always read as they now do.

An erasure changes no count. It changes names: the case's id, and the codes that became tokens.
"""

from collections.abc import Iterable, Mapping

from pydantic_core import from_json
from sqlite_utils import Database

from trisect.events.base import renamed_keys
from trisect.events.cases import CaseEvent, Migration, Opened, Revised
from trisect.events.log.protocol import Record
from trisect.events.tokens import is_token
from trisect.events.values import Raw
from trisect.projections.model.evidence import lot
from trisect.projections.model.partition import Key
from trisect.projections.storage.snapshot import END, Snapshot
from trisect.projections.storage.tables import checksum, dumps

_AMONG = "IN (SELECT value FROM json_each(?))"
_OPENINGS = f"""
SELECT o.opened, o.lot, o.position, s.block, s.outcome FROM openings o CROSS JOIN stays s USING ("case", position)
WHERE o.lot AND o.position {_AMONG}
"""


def forget_cases(db: Database, redacted: Iterable[Record]) -> None:
    """Take all of an erasure's records at once: several of these statements read a whole table."""
    remains = _remains_by_position(redacted)
    if not remains:
        return
    snapshot = Snapshot(db, END)
    positions = dumps(list(remains))
    for table in ("keys", "tags", "actions"):
        snapshot.execute(f"DELETE FROM {table} WHERE position {_AMONG}", (positions,))
    cases = snapshot.execute(f"SELECT number, opening FROM cases WHERE opening {_AMONG}", (positions,)).fetchall()
    for number, opening in cases:
        token = remains[opening].case
        snapshot.execute("UPDATE cases SET id = ? WHERE number = ?", (token, number))
        _rename_blocks(snapshot, token, remains)
    _draw_lots_again(snapshot, positions)


def _remains_by_position(redacted: Iterable[Record]) -> dict[int, CaseEvent]:
    """Events that lost only their handler's name are left out, since no table holds that."""
    remains: dict[int, CaseEvent] = {}
    for record in redacted:
        event = record.event()
        if isinstance(event, CaseEvent) and not is_token(event.by):
            remains[record.position] = event
    return remains


def _rename_blocks(snapshot: Snapshot, case: str, remains: Mapping[int, CaseEvent]) -> None:
    """Give each block that the case was in the key that its remains now have."""
    values: Mapping[str, Raw] = {}
    for stay in list(snapshot.journeys(case)):
        event = remains.get(stay.position)
        if isinstance(event, Opened):
            values = renamed_keys(event.values, snapshot.renaming)
        elif isinstance(event, Revised | Migration):
            values = {**values, **renamed_keys(event.values, snapshot.renaming)}
        if stay.block is not None:
            rulebook = snapshot.at(stay.position).rulebook
            partition = rulebook.partition
            key = partition.key(snapshot.as_named_in(rulebook.model, values))
            _rename_block(snapshot, stay.block, key)
            if partition.numbers:
                _rename_block(snapshot, snapshot.block(stay.block).family, partition.family_key(key))


def _rename_block(snapshot: Snapshot, number: int, key: Key) -> None:
    partition, stored_key = snapshot.execute("SELECT partition, key FROM blocks WHERE number = ?", (number,)).fetchone()
    key_json = dumps(key)
    if stored_key == key_json:
        return
    snapshot.execute("UPDATE blocks SET key = ?, checksum = ? WHERE number = ?", (key_json, checksum(key_json), number))
    for place, (old, new) in enumerate(zip(from_json(stored_key), key, strict=True)):
        if old != new:
            update = "UPDATE value_counts SET code = ? WHERE partition = ? AND place = ? AND code = ?"
            snapshot.execute(update, (dumps(new), partition, place, dumps(old)))


def _draw_lots_again(snapshot: Snapshot, positions: str) -> None:
    """A lot is a hash of the block's key, so the old one would confirm a guess at the old values."""
    for opened, old_lot, position, number, outcome in snapshot.execute(_OPENINGS, (positions,)).fetchall():
        before = snapshot.at(position - 1)
        block = before.block(number)
        new_lot = lot(
            before.rulebook.partition.family_key(block.key),
            outcome,
            earlier_alike=block.count_of(before.rulebook.places.get(outcome)),
        )
        update = "UPDATE openings SET lot = ? WHERE opened = ? AND lot = ? AND position = ?"
        snapshot.execute(update, (new_lot, opened, old_lot, position))
