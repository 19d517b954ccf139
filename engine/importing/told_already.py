"""Cases whose dated rows the log has all of already. Most of a history that comes again are such.

Passing them over only saves time: `updates` would find that they change nothing, note nothing and take nothing back.
So the test here is a narrow one, and any case in doubt is left to it.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from trisect.engine.importing.repeats import Repeats
from trisect.engine.importing.spool import THE_OUTCOME, Spool, Subject, TableEntry
from trisect.engine.write.writer import Writer
from trisect.events.cases import OUTSIDE, PENDING
from trisect.events.values import Raw
from trisect.projections.storage.facts import BriefEvent, brief_events, serials

_ROWS_AT_ONCE = 1_000
_CHANGES = ("revised", "migrated_in", "migrated_out")


def pass_over_told_cases(spool: Spool, writer: Writer, repeats: Repeats) -> None:
    """Have the spool leave out the entries of such cases."""
    clock = writer.clock
    if clock is None or writer.believed(clock) != clock or writer.rulebook.model.transfers:
        return
    if spool.first_time() > clock:
        return
    before = writer.snapshot()
    for rows_by_case in _batches(spool, until=clock):
        cases = list(rows_by_case)
        numbers = serials(before, cases)
        told = {}
        for case, events in brief_events(before, cases).items():
            rows = rows_by_case.get(case)
            if not (rows and _is_in_order(events, clock) and _keeps_the_outcome(rows, events)):
                continue
            if _says_no_more(rows, events, repeats, numbers[case]):
                told[case] = rows
        spool.pass_over(told)


def _batches(spool: Spool, until: int) -> Iterator[dict[str, list[TableEntry]]]:
    """The entries of some cases at a time. A case with one after `until` is left out, since the log cannot have it."""
    batch = {}
    size = 0
    for case, entries in groupby(spool.entries_by_case(), key=attrgetter("case")):
        rows = list(entries)
        if _time(rows[-1]) <= until:
            batch[case] = rows
            size += len(rows)
        if size >= _ROWS_AT_ONCE:
            yield batch
            batch = {}
            size = 0
    yield batch


def _is_in_order(events: list[BriefEvent], clock: int) -> bool:
    """Whether the case was opened once and is still open, and its events are in order of date up to the clock."""
    if any(event.type not in _CHANGES for event in events[1:]):
        return False
    dates = [event.at for event in events if event.at is not None]
    return len(dates) == len(events) and dates == sorted(dates) and dates[-1] <= clock


def _keeps_the_outcome(rows: list[TableEntry], events: list[BriefEvent]) -> bool:
    """Whether the rows give the case's last outcome, and so cannot be taking it back, and none withdraws it."""
    closings = {row.closing for row in rows}
    if "withdraws" in closings:
        return False
    last = next(event.outcome for event in reversed(events) if event.type != "revised")
    stated = {row.outcome for row in rows}
    if last == PENDING or last in stated:
        return True
    return last == OUTSIDE and stated == {None} and "ends" in closings


def _says_no_more(rows: list[TableEntry], events: list[BriefEvent], repeats: Repeats, serial: int) -> bool:
    """Whether the case was at each row's time as the row says, and an event or a repeat says so for that very time."""
    recorded = _subjects_recorded(events, repeats, serial)
    last_change = max(_time(event) for event in events if event.values or event.type != "revised")
    upcoming = events[::-1]
    values: dict[str, Raw] = {}
    outcome = None
    for at, (row, *simultaneous) in groupby(rows, key=attrgetter("at")):
        if simultaneous and at > last_change:  # They would be applied one by one.
            return False
        for later in simultaneous:
            row = later.after(row, with_values=True)
        while upcoming and upcoming[-1].at <= at:
            event = upcoming.pop()
            values.update(event.values)
            if event.type != "revised":
                outcome = event.outcome

        if outcome is None or row.outcome not in (None, outcome) or (row.closing and outcome == PENDING):
            return False
        if row.values and not row.values.items() <= values.items():
            return False
        if not recorded[at].issuperset(repeats.subjects_of(row)):
            return False
    return True


def _subjects_recorded(events: list[BriefEvent], repeats: Repeats, serial: int) -> defaultdict[int, set[Subject]]:
    """What the log speaks of at each time."""
    recorded: defaultdict[int, set[Subject]] = defaultdict(set)
    for event in events:
        subjects = recorded[_time(event)]
        subjects.update(event.values)
        if event.states_outcome:
            subjects.add(THE_OUTCOME)
    for repeat in repeats.logged(serial):
        recorded[repeat.at] |= repeat.subjects
    return recorded


def _time(dated: TableEntry | BriefEvent) -> int:
    assert dated.at is not None
    return dated.at
