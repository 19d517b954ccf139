"""Where every case stands, column by column, some thousands at a time."""

from collections.abc import Iterator
from typing import NamedTuple

from trisect.projections.storage.journeys import last_case_number
from trisect.projections.storage.json_columns import read_columns
from trisect.projections.storage.open_cases import LATEST_STAY
from trisect.projections.storage.snapshot import Snapshot

NO_BLOCK = 0
"""The block of a case that is not open. Real ones are numbered from 1."""
_AT_ONCE = 5_000
_OPEN = f"""
WITH following AS (
    SELECT c.number, c.id, s.block, s.outcome FROM {LATEST_STAY}
    WHERE c.number > :after AND s.block IS NOT NULL ORDER BY c.number LIMIT {_AT_ONCE}
)
SELECT json_group_array(number), json_group_array(id), json_group_array(block), json_group_array(outcome) FROM following
"""
_BLOCK_AT = 'SELECT block FROM stays WHERE "case" = number AND position <= {} ORDER BY position DESC LIMIT 1'
_THEN_AND_NOW = f"""
SELECT json_group_array(coalesce(({_BLOCK_AT.format(":since")}), {NO_BLOCK})),
json_group_array(coalesce(({_BLOCK_AT.format(":position")}), {NO_BLOCK}))
FROM cases WHERE number BETWEEN :first AND :last
"""


class OpenColumns(NamedTuple):
    """Some open cases, in the order they were first opened."""

    numbers: list[int]
    ids: list[str]
    blocks: list[int]
    outcomes: list[str]


def open_columns(snapshot: Snapshot, after: int = 0) -> Iterator[OpenColumns]:
    """The open cases whose numbers come after one."""
    while True:
        cases = OpenColumns._make(read_columns(snapshot, _OPEN, {"position": snapshot.position, "after": after}))
        if not cases.numbers:
            return
        yield cases
        after = cases.numbers[-1]


def blocks_then_and_now(snapshot: Snapshot, since: int) -> Iterator[tuple[list[int], list[int]]]:
    """Each case's block at the position `since`, and its block now."""
    for span in number_spans(snapshot):
        then, now = read_columns(snapshot, _THEN_AND_NOW, span | {"since": since})
        yield then, now


def number_spans(snapshot: Snapshot) -> Iterator[dict[str, int]]:
    """A query's parameters for each span: its `first` and `last` numbers, and the snapshot's `position`."""
    for first in range(1, last_case_number(snapshot) + 1, _AT_ONCE):
        yield {"first": first, "last": first + _AT_ONCE - 1, "position": snapshot.position}
