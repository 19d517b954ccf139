"""Checking the events against their chain, and the stored projections against a fresh replay."""

import re
from contextlib import closing
from dataclasses import dataclass, replace

from trisect.engine.write.store import Store
from trisect.events.errors import InvalidInput, LogError, quoted
from trisect.events.log.chain import GENESIS, BrokenChain, checked
from trisect.events.log.database import SCRATCH
from trisect.events.log.protocol import Log
from trisect.events.log.sqlite import SqliteLog, new_log
from trisect.projections.result import Result
from trisect.projections.storage import tables

_REBUILD = "Run verify --rebuild to make them again from the events."


@dataclass(frozen=True, slots=True)
class Verification(Result):
    """`position` and `head` are those of the last sound event."""

    ok: bool
    position: int
    head: str
    problem: str | None
    erasures: int
    """How many cases were erased. What their events said before is beyond checking."""


def verify(store: Store, head: str | None, events_only: bool) -> Verification:
    if head is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", head := str(head).strip()):
        raise InvalidInput(f"{quoted(head)} is not a head. Give all 64 hexadecimal digits.")
    result = _verified(store.source, head, events_only)
    if result.ok and store.follows and store.log.database.path and not events_only:
        store.catch_up()
        if problem := _verified(store.log, None, events_only).problem:
            return replace(result, ok=False, problem=f"in the cache {store.log.name}, {problem}")
    return result


def _verified(log: Log, head: str | None, events_only: bool) -> Verification:
    with log.reading():
        result = _chain(log, head)
        if not result.ok or events_only or not isinstance(log, SqliteLog):
            return result
        try:
            problem = _projections(log, result.position)
        except LogError as error:
            problem = str(error)
        return replace(result, ok=problem is None, problem=problem)


def _chain(log: Log, head: str | None) -> Verification:
    position, last, erasures, problem = 0, GENESIS, 0, None
    sought = None if head is None else bytes.fromhex(head)
    try:
        for record in checked(log.read(after=-(2**63) + 1)):  # A row may have been slipped in before 1.
            position, last = record.position, record.hash
            erasures += record.type == "erased"
            if last == sought:
                sought = None
    except BrokenChain as error:
        problem = str(error)
        if 1 < error.position <= position:
            position, last = error.position - 1, log.rows([error.position - 1])[0].hash
    except LogError as error:
        problem = str(error)
    if not problem and not position:
        problem = "the log has no events. Restore it from a copy."
    if not problem and sought is not None:
        problem = f"no event has the hash {head}: the log was cut short or rewritten, or it is another log."
    return Verification(problem is None, position, last.hex(), problem, erasures)


def _projections(log: SqliteLog, end: int) -> str | None:
    with log.database.reading() as db, closing(new_log(SCRATCH, log.name)) as scratch:
        if (damage := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            return f"the file is damaged: {' '.join(damage.split())}. Export it, and restore that to a new log."
        if (stored := tables.stored_progress(db)) is None:  # Such projections are never used.
            return None
        if stored.position > end:
            return (
                f"the events end at {end} but the projections at {stored.position}: the log was cut short. "
                "Restore it from a copy or, to go on without those events, run verify --rebuild."
            )
        Store(scratch).take(log.read(0, stored.position))
        with scratch.database.reading() as fresh:
            if table := tables.first_difference(db, fresh):
                return f'the projections differ from a replay, in table "{table}", so answers may be wrong. {_REBUILD}'
    return None
