"""Rows that say just what the log has. Most of a table that is imported again are such, so they are found in bulk."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from trisect.engine.importing.spool import TableEntry
from trisect.events.values import Raw
from trisect.projections.storage.facts import facts_among
from trisect.projections.storage.rows import Stay
from trisect.projections.storage.snapshot import Snapshot

_AT_ONCE = 500


def marked_if_unchanged(entries: Iterable[TableEntry], before: Snapshot) -> Iterator[tuple[TableEntry, bool]]:
    """Each entry, with whether it is sure to change nothing. Nothing else may have changed its case since `before`."""
    entries = iter(entries)
    while batch := list(islice(entries, _AT_ONCE)):
        logged = {stay.case: (stay, values) for stay, values in facts_among(before, [entry.case for entry in batch])}
        for entry in batch:
            yield entry, entry.case in logged and _agrees(entry, *logged[entry.case])


def _agrees(entry: TableEntry, stay: Stay, values: Mapping[str, Raw]) -> bool:
    if entry.closing or entry.values is None or entry.outcome not in (None, stay.outcome):
        return False
    return list(entry.values.values()) == list(map(values.get, entry.values))
