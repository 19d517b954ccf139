"""What an erasure keeps of a case's events: only what other cases' decisions rest on.

That is the case's outcomes, and enough of its values to put it in the same blocks as before. `stand_ins` finds those.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, assert_never

from trisect.engine.read.history import own_records
from trisect.events.cases import BY_IMPORT, VIA_OPENING_ROW, Erased, Migration
from trisect.events.log.chain import redact
from trisect.events.log.protocol import Record
from trisect.events.values import Raw
from trisect.events.vocabulary import AnyEvent
from trisect.projections.model.partition import Codes
from trisect.projections.storage.snapshot import Snapshot
from trisect.projections.storage.tables import dumps

KeptFields = dict[str, Any]


class HeldValue(NamedTuple):
    """A value that an event gave to a case."""

    attribute: str
    """As it is called now."""
    stored_as: str
    """As the event calls it."""
    value: Raw
    codings: list[Codes]
    """Each way in which the attribute was compared while the case had the value."""


class Partitions:
    """Every way in which a log has put cases in blocks."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._starts = snapshot.partitions()
        rulebooks = [snapshot.at(start).rulebook for start in self._starts]
        self._partitions = [(rules.partition, snapshot.attribute_names.towards(rules.model)) for rules in rulebooks]

    def codings(self, attribute: str, since: int, until: int) -> list[Codes]:
        """Each way in which the attribute was compared between two positions."""
        first = bisect_right(self._starts, since) - 1
        end = bisect_right(self._starts, until)
        codings = []
        for partition, renaming in self._partitions[first:end]:
            codings += partition.codings(renaming.get(attribute, attribute))
        return codings


class CaseRemains:
    """One case's events, and what is to be kept of each. `keep_evidence` applies only if it is evidence."""

    def __init__(self, snapshot: Snapshot, partitions: Partitions, case: str, keep_evidence: bool) -> None:
        stays = list(snapshot.journeys(case))
        self.case = case
        self.is_open = stays[-1].block is not None
        self.keeps_evidence = keep_evidence and bool(stays[-1].evidence)
        self._partitions = partitions
        self._renaming = snapshot.renaming
        self._outcomes = {stay.position: stay.outcome for stay in stays}
        self._end = snapshot.position + 1
        self._closed_at = self._end
        """Where the case is next withdrawn, or else erased."""
        self._replaced_at: dict[str, int] = {}
        """Where each attribute is next given a value, if that is before the case closes."""

        self._kept: list[tuple[Record, KeptFields]] = []
        self.keys: list[str] = []
        for record in reversed(own_records(snapshot, case)):  # How long a value was held depends on later events.
            self._take(record)
        self._kept.reverse()

    @property
    def records(self) -> list[Record]:
        """Those to be rewritten, in order."""
        return [record for record, _ in self._kept]

    def held_values(self) -> Iterator[HeldValue]:
        """Every value that the case was ever given."""
        for _, fields in self._kept:
            yield from fields.get("values", ())

    def redacted(self, token: str, stand_in: Callable[[HeldValue], Raw]) -> list[Record]:
        """The records as they are to be, with the token for the id and a stand-in for each value."""
        redacted = []
        given_before: set[str] = set()
        for record, kept in self._kept:
            fields = {"case": token, **kept}
            if "values" in kept:
                fields["values"] = {}
                for held in kept["values"]:
                    value = stand_in(held)
                    if value is not None or held.attribute in given_before:  # A null is needed only to clear a value.
                        fields["values"][held.stored_as] = value
                        given_before.add(held.attribute)
            redacted.append(redact(record, dumps(fields)))
        return redacted

    def _take(self, record: Record) -> None:
        event = record.event()
        fields = self._keep(event, record.position)
        if fields is None:
            return
        if event.by == BY_IMPORT:  # It names nobody, and says which of the case's values a scorecard may learn from.
            fields["by"] = BY_IMPORT
        if isinstance(event, Migration) and event.via == VIA_OPENING_ROW:  # Likewise.
            fields["via"] = VIA_OPENING_ROW
        if event.key is not None:
            self.keys.append(event.key)
        self._kept.append((record, fields))

    def _keep(self, event: AnyEvent, position: int) -> KeptFields | None:
        """What is kept of one event, or None if it stays as it is. Every type is listed, so a new one must say."""
        match event.type:
            case "opened" if event.replaces:
                values = self._held(event.values, position)
                self._close(position)
                return {"values": values, "outcome": self._outcomes[position], "replaces": True}
            case "opened":
                return {"values": self._held(event.values, position), "outcome": self._outcomes[position]}
            case "migrated_in":
                return {"values": self._held(event.values, position), "target": self._outcomes[position]}
            case "revised" if event.corrects:
                return {"values": self._held(event.values, position), "corrects": True}
            case "revised" | "migrated_out":
                return {"values": self._held(event.values, position)}
            case "withdrawn":
                self._close(position)
                return {}
            case "matured" if event.unobserved:
                return {"unobserved": True}
            case "acted" | "matured":
                return {}
            case "erased":
                if isinstance(event, Erased) and not event.keeps_evidence:
                    self._close(position)
                return None
            case (
                "configured"
                | "reviewer_joined"
                | "reviewer_amended"
                | "reviewer_left"
                | "assessed"
                | "fitted"
                | "clock_advanced"
                | "repeated"
            ):
                raise AssertionError(f"event {position} is not about a case")
            case _:
                assert_never(event)

    def _close(self, position: int) -> None:
        self._closed_at = position
        self._replaced_at = {}

    def _held(self, values: Mapping[str, Raw], position: int) -> list[HeldValue]:
        held = []
        for stored_as, value in values.items():
            attribute = self._renaming.get(stored_as, stored_as)
            until = self._replaced_at.get(attribute, self._closed_at)
            codings = self._partitions.codings(attribute, position, until)
            if self.keeps_evidence and self._closed_at == self._end:
                # A scorecard goes on learning from values that were since revised, and compares them as today.
                codings += self._partitions.codings(attribute, self._end, self._end)
            held.append(HeldValue(attribute, stored_as, value, codings))
            self._replaced_at[attribute] = position
        return held
