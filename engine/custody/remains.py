"""What an erasure keeps of a case's events: only what other cases' past decisions rest on.

That is the case's outcomes, and enough of its values to put it in the same blocks as before. Each value is replaced
by a stand-in: the least telling value that was compared just as the real one was.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, assert_never

from trisect.events.errors import InvalidInput
from trisect.events.log.protocol import Record
from trisect.events.values import Raw, category, quantity, raw
from trisect.projections.model.partition import Codes
from trisect.projections.storage.snapshot import Snapshot

KeptFields = dict[str, Any]


def kept_fields(snapshot: Snapshot, case: str, records: list[Record]) -> list[KeptFields]:
    """For each of a case's own records, in order, the fields that its body keeps besides `case`."""
    stand_ins = _StandIns(snapshot)
    outcomes = {stay.position: stay.outcome for stay in snapshot.journeys(case)}
    kept = []
    for record in reversed(records):  # How long a value was held depends on the events after it.
        kept.append(_keep(record, outcomes, stand_ins))
    kept.reverse()
    _drop_needless_nulls(kept)
    return kept


def _keep(record: Record, outcomes: Mapping[int, str], stand_ins: "_StandIns") -> KeptFields:
    """What is kept of one event. Every type is listed, so that a new one must say what it needs."""
    event = record.event()
    position = record.position
    match event.type:
        case "opened":
            return {"values": stand_ins.for_values(event.values, position), "outcome": outcomes[position]}
        case "migrated_in":
            return {"values": stand_ins.for_values(event.values, position), "target": outcomes[position]}
        case "revised" if event.corrects:
            return {"values": stand_ins.for_values(event.values, position), "corrects": True}
        case "revised" | "migrated_out":
            return {"values": stand_ins.for_values(event.values, position)}
        case "withdrawn":
            stand_ins.note_withdrawal(position)
            return {}
        case "matured" if event.unobserved:
            return {"unobserved": True}
        case "acted" | "matured" | "erased":
            return {}
        case (
            "configured"
            | "reviewer_joined"
            | "reviewer_amended"
            | "reviewer_left"
            | "assessed"
            | "fitted"
            | "clock_advanced"
        ):
            raise AssertionError(f"event {position} is not about a case")
        case _:
            assert_never(event)


def _drop_needless_nulls(kept: list[KeptFields]) -> None:
    """A null is worth keeping only where it clears an earlier value."""
    given_before: set[str] = set()
    for fields in kept:
        if "values" not in fields:
            continue
        needed = {}
        for attribute, value in fields["values"].items():
            if value is not None or attribute in given_before:
                needed[attribute] = value
        fields["values"] = needed
        given_before.update(needed)


class _StandIns:
    """Finds the stand-ins for one case's values. It must be told of the case's events from the last to the first."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._partition_starts = snapshot.partitions()
        self._partitions = [snapshot.at(start).rulebook.partition for start in self._partition_starts]
        self._closed_at = snapshot.position + 1
        """Where the case is next withdrawn, or else erased."""
        self._replaced_at: dict[str, int] = {}
        """Where each attribute is next given a value, if that is before the case closes."""

    def note_withdrawal(self, position: int) -> None:
        """Values from before this position were held no longer than until it."""
        self._closed_at = position
        self._replaced_at = {}

    def for_values(self, values: Mapping[str, Raw], position: int) -> dict[str, Raw]:
        """A stand-in for each of the values that the event at this position gave."""
        stand_ins = {}
        for attribute, value in values.items():
            held_until = self._replaced_at.get(attribute, self._closed_at)
            codings = self._codings(attribute, position, held_until)
            stand_ins[attribute] = _stand_in(value, codings)
            self._replaced_at[attribute] = position
        return stand_ins

    def _codings(self, attribute: str, since: int, until: int) -> list[Codes]:
        """Each way in which the attribute was compared between two positions."""
        first = bisect_right(self._partition_starts, since) - 1
        end = bisect_right(self._partition_starts, until)
        codings = []
        for partition in self._partitions[first:end]:
            codes = partition.codes(attribute)
            if codes is not None:
                codings.append(codes)
        return codings


def _stand_in(value: Raw, codings: list[Codes]) -> Raw:
    """The least telling value that has the same code as this one in every one of the codings."""
    for candidate in _vaguer_values(value, codings):
        if all(codes[candidate] == codes[value] for codes in codings):
            return candidate
    return value


def _vaguer_values(value: Raw, codings: list[Codes]) -> Iterator[Raw]:
    """Values that tell less than this one, the least telling first."""
    yield None
    yield _bottom_of_bin(value, codings)
    yield category(value)


def _bottom_of_bin(value: Raw, codings: list[Codes]) -> Raw:
    """The highest cut that a number reaches, or one less than the first cut. None without cuts or a number."""
    cuts: list[Fraction] = []
    for codes in codings:
        cuts.extend(codes.cuts)
    if not cuts:
        return None
    try:
        number = quantity(value)
    except InvalidInput:
        return None
    if number is None:
        return None
    reached = [cut for cut in cuts if cut <= number]
    return raw(max(reached, default=min(cuts) - 1))
