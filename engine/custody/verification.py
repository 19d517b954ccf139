"""Checking the events against their chain, and the stored projections against a fresh replay."""

import re
from dataclasses import dataclass, replace

from trisect.engine.write.damage import DamageExplained
from trisect.engine.write.store import Store, replay
from trisect.events.cases import Erased
from trisect.events.errors import InvalidInput, LogError, quoted
from trisect.events.log.chain import GENESIS, BrokenChain, broken, checked, erased_rows
from trisect.events.log.protocol import Log, Record
from trisect.events.log.sqlite import SqliteLog
from trisect.events.model import Configured
from trisect.projections.fold import Fold
from trisect.projections.result import Result
from trisect.projections.storage import tables
from trisect.projections.storage.rows import Progress

_BEFORE_ANY_POSITION = -(2**63) + 1
"""Reading from here, and not from 0, finds a row that was slipped in before the first."""


@dataclass(frozen=True, slots=True)
class Verification(Result):
    """What `Engine.verify` found.

    Attributes
    ----------
    ok : bool
        Whether every check passed.
    position : int
        The position of the last sound event, or 0 if there is none.
    head : str
        The hash of that event, in hexadecimal. Keep it elsewhere, to give to a later `verify`.
    problem : str or None
        The first fault that was found, in words. None if `ok`.
    erasures : int
        How many cases were erased. What their events said before cannot be checked.
    handler_events : int
        How many events were rewritten to erase a handler's name.
    unproved : tuple of int
        The positions of the events that only their erasure vouches for, and no head from before it: those of erased
        cases and, in a log that began in format 1, those that lost a handler's name.
    scrub_owed : bool
        Whether old copies of what was erased may still lie in the log's free space. `Engine.erase` finishes that.

    Examples
    --------
    >>> import trisect
    >>> engine = trisect.create(":memory:", {"attributes": ["colour"], "targets": ["fraud"]})
    >>> receipt = engine.append({"type": "opened", "case": "A"})
    >>> verification = engine.verify(receipt.head)
    >>> verification.ok, verification.position, verification.problem
    (True, 2, None)
    """

    ok: bool
    position: int
    head: str
    problem: str | None
    erasures: int
    handler_events: int
    unproved: tuple[int, ...]
    scrub_owed: bool = False


def verify(store: Store, head: str | None, events_only: bool) -> Verification:
    """Check a log's chain and, given an earlier `head`, that the log still contains it.

    Unless `events_only`, the stored projections are checked too, and so is any cache on disk. A fault is reported in
    the result. Raises `InvalidInput` if `head` is not a hash.
    """
    if head is not None:
        head = _parse_head(head)
    verification = _verify_log(store.source, head, events_only)
    if not verification.ok:
        return verification

    has_cache_on_disk = store.follows and store.log.database.path is not None
    if has_cache_on_disk and not events_only:
        store.catch_up()
        cache = _verify_log(store.log, head=None, events_only=False)
        if cache.problem:
            return replace(verification, ok=False, problem=f"in the cache {store.log.name}, {cache.problem}")
    return replace(verification, scrub_owed=store.owes_scrub())


def _parse_head(given: object) -> str:
    head = str(given).strip()
    if not re.fullmatch(r"[0-9a-fA-F]{64}", head):
        raise InvalidInput(f"{quoted(head)} is not a head. Give all 64 hexadecimal digits.")
    return head


def _verify_log(log: Log, head: str | None, events_only: bool) -> Verification:
    with log.reading():
        verification = _verify_chain(log, head)
        if not verification.ok or events_only:
            return verification
        if not isinstance(log, SqliteLog):  # A server keeps no projections.
            return verification
        try:
            problem = _problem_with_projections(log, verification.position)
        except LogError as error:
            problem = _as_problem(error)
        return replace(verification, ok=problem is None, problem=problem)


def _as_problem(error: LogError) -> str:
    """Its message, without advice to do what is being done."""
    return str(error).replace("Run trisect verify.", "If nothing else helps, restore the log from a copy.")


class _Erasures:
    """What the erasures in a log have rewritten."""

    def __init__(self) -> None:
        self.cases: set[str] = set()
        self.handler_events = 0
        self.unproved: set[int] = set()
        self._unproved_for_a_name: set[int] = set()
        self._names_are_sealed = True

    def take(self, record: Record) -> None:
        """Take in the first record, a redacted one or an erasure."""
        if record.redacted:
            self.unproved.add(record.position)
        if record.position == 1:
            first = record.event()
            self._names_are_sealed = isinstance(first, Configured) and first.format not in (None, 1)
        if record.type != "erased":
            return
        erasure = record.event()
        rows = erased_rows(record)
        if isinstance(erasure, Erased):
            self.cases.add(erasure.case)
            self._unproved_for_a_name.difference_update(rows)
        else:
            self.handler_events += len(rows)
            self._unproved_for_a_name.update(self.unproved.intersection(rows))

    def check(self) -> None:
        """Raise `BrokenChain` if erasing a name has cost an event its proof, in a log where it never need."""
        if self._names_are_sealed and self._unproved_for_a_name:
            raise broken(min(self._unproved_for_a_name), "lost more than its handler's name")


def _verify_chain(log: Log, head: str | None) -> Verification:
    position = 0
    last_hash = GENESIS
    erasures = _Erasures()
    problem = None
    unseen_head = None
    if head is not None:
        unseen_head = bytes.fromhex(head)

    try:
        for record in checked(log.read(after=_BEFORE_ANY_POSITION)):
            position = record.position
            last_hash = record.hash
            if record.redacted or record.type == "erased" or position == 1:
                erasures.take(record)
            if last_hash == unseen_head:
                unseen_head = None
        erasures.check()
    except BrokenChain as error:
        problem = str(error)
        if 1 < error.position <= position:  # A fault in a redacted body shows only later, so step back to before it.
            position = error.position - 1
            last_sound = log.rows([position])[0]
            last_hash = last_sound.hash
    except LogError as error:
        problem = _as_problem(error)
    else:
        if not position:
            problem = "the log has no events. Restore it from a copy."
        elif unseen_head is not None:
            problem = f"no event has the hash {head}: the log was cut short or rewritten, or it is another log."

    return Verification(
        ok=problem is None,
        position=position,
        head=last_hash.hex(),
        problem=problem,
        erasures=len(erasures.cases),
        handler_events=erasures.handler_events,
        unproved=tuple(sorted(erasures.unproved)),
    )


def _problem_with_projections(log: SqliteLog, end: int) -> str | None:
    """Replay a sound log whose events end at `end`, and say what is wrong with its stored projections, if anything."""
    with log.database.reading() as db:
        damage = log.file_damage()
        if damage is not None:
            return f"the file is damaged: {damage}. Export it, and restore that to a new log."

        progress = tables.stored_progress(db)
        if progress is None:  # Such projections are never used: they are made again first.
            return None
        if progress.position > end:
            return (
                f"the events end at {end} but the projections at {progress.position}: the log was cut short. "
                "Restore it from a copy or, to go on without those events, run verify --rebuild."
            )

        with log.database, DamageExplained(log.name), tables.shadowed(db):
            fold = Fold(db, Progress())
            replay(fold, log.read(0, progress.position))
            fold.flush()
            table = tables.first_unlike_its_shadow(db)
        if table:
            return (
                f'the projections differ from a replay, in table "{table}", so answers may be wrong. '
                "Run verify --rebuild to make them again from the events."
            )
    return None
