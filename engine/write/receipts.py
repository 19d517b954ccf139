"""Appending events, and the receipt for them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from trisect.engine.write.store import Store
from trisect.engine.write.writer import Writer
from trisect.events.errors import Conflict, InvalidInput, about_event, quoted
from trisect.events.vocabulary import parse_event
from trisect.projections.changes import Change, Step, steps
from trisect.projections.result import Result, Rows
from trisect.projections.storage.open_cases import open_case
from trisect.projections.storage.snapshot import Snapshot

PlacedEvents = Iterable[tuple[str | int, object]]
"""A caller's events, each after its place in a file or its number in a call."""


@dataclass(frozen=True)
class Receipt(Result):
    """What an append did. The log was at `start` before it and at `position` after it.

    It can be pickled, and then carries its `steps` with it.
    """

    position: int
    head: str
    """The hash of the last event. Keep it elsewhere, and `verify` can show later that the log still contains it."""
    start: int
    skipped: int = field(compare=False)
    """How many events were left out because their key was already in the log, or they were about an erased case."""
    erased: int
    """How many of those had the id or a key of a case that was erased."""
    _store: Store | None = field(repr=False, compare=False)
    """None once it has been pickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _with_steps, (self.fields(), self.steps)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """Each step that was recorded, with its derived events. Worked out when first asked for."""
        assert self._store
        with self._store.reopened() as store, store.reading() as snapshot:
            return tuple(steps(snapshot.at(self.position), self.start))

    @property
    def changes(self) -> Rows[Change]:
        """Which decisions moved, by step and block."""
        return Rows(change for step in self.steps for change in step.changes)


def _with_steps(fields: dict[str, Any], known_steps: tuple[Step, ...]) -> Receipt:
    receipt = Receipt(**fields, _store=None)
    vars(receipt)["steps"] = known_steps
    return receipt


def append(
    store: Store,
    events: PlacedEvents,
    expected_position: int | None = None,
    expected: Mapping[str, int] | None = None,
    scripted: bool = False,
    original_if_retried: bool = False,
) -> Receipt:
    """Record events, all or none.

    Raises `Conflict` if the log is not at the `expected_position`, or a case is not at its `expected` version.
    """
    with store.writing(scripted) as writer:
        conflict = _moved_log(writer, store.name, expected_position) or _changed_case(writer, expected or {})
        if conflict is None:
            _submit_all(writer, events)
        elif not _all_recorded(writer, events):  # A retry of what already succeeded is no conflict.
            raise conflict
        receipt = Receipt(
            writer.position, writer.head.hex(), writer.start, writer.skipped, writer.skipped_as_erased, store
        )
        if original_if_retried and writer.retried and writer.position == writer.start:
            return _original(receipt, writer.snapshot(), writer.retried)
        return receipt


def _original(retry: Receipt, snapshot: Snapshot, positions: Sequence[int]) -> Receipt:
    """The receipt of the append that recorded the last of these events, with any maturing that it brought."""
    recorded = snapshot.record(max(positions)).recorded

    def matured_with_it(position: int) -> bool:
        first_of_step = snapshot.record(snapshot.record(position).step)
        return first_of_step.type == "matured" and first_of_step.recorded == recorded

    start = min(position for position in positions if snapshot.record(position).recorded == recorded) - 1
    while start and matured_with_it(start):
        start -= 1
    end = snapshot.step_end(max(positions))
    while end < snapshot.position and matured_with_it(end + 1):
        end += 1
    return replace(retry, start=start, position=end, head=snapshot.record(end).hash.hex())


def _moved_log(writer: Writer, name: str, expected_position: int | None) -> Conflict | None:
    if expected_position in (None, writer.start):
        return None
    return Conflict(f"{name} is at position {writer.start}, not {expected_position}. Read it again, then retry.")


def _changed_case(writer: Writer, expected: Mapping[str, int]) -> Conflict | None:
    """The conflict over the first case that is not at its version. One that is not open has version 0."""
    if not expected:
        return None
    snapshot = writer.snapshot()
    for case, version in expected.items():
        found = open_case(snapshot, case)
        if found is None and version != 0:
            return Conflict(
                f"case {quoted(case)} is not open, so not at version {version}. Check its events.",
                code="version_conflict",
                case=case,
            )
        if found is not None and found.version != version:
            return Conflict(
                f"case {quoted(case)} is at version {found.version}, not {version}. Read it again, then retry.",
                code="version_conflict",
                case=case,
            )
    return None


def _submit_all(writer: Writer, events: PlacedEvents) -> None:
    for place, given in events:
        try:
            writer.submit(parse_event(given))
        except (InvalidInput, Conflict) as error:
            raise about_event(error, place, given) from None


def _all_recorded(writer: Writer, events: PlacedEvents) -> bool:
    """Whether there are events, and the log has the key of each."""
    count = 0
    for place, given in events:
        count += 1
        try:
            writer.skip_if_recorded(parse_event(given))
        except (InvalidInput, Conflict) as error:
            raise about_event(error, place, given) from None
    return 0 < count == writer.skipped
