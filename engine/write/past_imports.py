"""The imports in a log, so that a copy can repeat their fits: one ends with a fit, and an undated one has no other."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from trisect.engine.write.writer import Writer
from trisect.events.cases import BY_IMPORT
from trisect.events.log.protocol import Record
from trisect.events.model import Configured
from trisect.projections.storage.clock_resets import last_recorded_by
from trisect.projections.storage.snapshot import Snapshot


@dataclass(slots=True, eq=False)
class PastImport:
    """A run of steps in one append, each by the importer or of a kind that it can bring with it."""

    start: int
    last: Record
    """The first record of its last step. That is its closing fit, if it needed one."""
    is_dated: bool
    follows_in_copy: int | None = None
    """The position in the copy after which it begins, once that is known."""

    def going_on(self, writer: Writer) -> AbstractContextManager[None]:
        """Repeat one of its steps inside this."""
        if self.follows_in_copy is None:
            self.follows_in_copy = writer.position
        if self.is_dated:
            return writer.without_early_maturing()
        return writer.without_fits()

    def close(self, writer: Writer) -> None:
        """End it in the copy as an import ends: with a fit, if one is needed there."""
        if self.follows_in_copy is not None:
            writer.repeat_as_of(self.last.recorded)
            if writer.clock is not None:
                writer.mature(before=writer.clock)
            writer.fit_if_changed(since=self.follows_in_copy, at=self.last.dated().at)


class ImportedStep(NamedTuple):
    """A step, and the import that it belongs to."""

    records: list[Record]
    part_of: PastImport


Repeatable = list[Record] | ImportedStep | PastImport
"""What a copy can be given again: a step, a step of an import, or the end of an import."""


def with_imports(
    snapshot: Snapshot, after: int, steps: Iterable[list[Record]], dropped: Collection[int] = ()
) -> Iterator[Repeatable]:
    """The steps but for those `dropped`, with each import's own marked, and its end in the place of its closing fit.

    The steps may come in any order. They lie after the position up to which the copy has the log's own events.
    """
    imports = _imports(snapshot, after)
    for records in steps:
        position = records[0].position
        is_kept = position not in dropped
        past = _import_at(imports, position)
        if past is None:
            if is_kept:
                yield records
        elif records[0].type == "fitted":
            if is_kept:
                yield past
        else:
            if is_kept:
                yield ImportedStep(records, past)
            if position == past.last.position:
                yield past


def _import_at(imports: list[PastImport], position: int) -> PastImport | None:
    index = bisect_right(imports, position, key=attrgetter("start")) - 1
    if index < 0 or position > imports[index].last.position:
        return None
    return imports[index]


def _imports(snapshot: Snapshot, after: int) -> list[PastImport]:
    """Those in the append that holds the position `after`, and in all later ones."""
    before_append = last_recorded_by(snapshot.at(after), snapshot.record(after).recorded - 1)
    first_records = (record for record in snapshot.records(before_append) if record.cause is None)
    imports: list[PastImport] = []
    for _, same_append in groupby(first_records, key=attrgetter("recorded")):
        imports += _imports_in_append(snapshot, same_append)
    for past in imports:
        if past.start <= after:
            past.follows_in_copy = past.start - 1
    return imports


def _imports_in_append(snapshot: Snapshot, first_records: Iterable[Record]) -> Iterator[PastImport]:
    start = None
    past = None
    for record in first_records:
        event = record.event()
        if past and event.type == "fitted" and not (event.by or event.note or event.tag or event.key):
            past.last = record
            start = past = None
            continue
        spells_columns = isinstance(event, Configured) and event.only_layout
        may_be_imported = record.redacted or spells_columns or event.type == "clock_advanced"  # Erasing destroys `by`.
        if event.by != BY_IMPORT and not may_be_imported:
            start = past = None
            continue
        start = start or record.position
        if past:
            past.last = record
        elif event.by == BY_IMPORT:
            layout = snapshot.at(record.position).rulebook.model.layout
            past = PastImport(start, record, is_dated=layout is None or layout.time is not None)
            yield past
