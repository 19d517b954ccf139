"""Reading many rows as one, in which each column is a piece of JSON.

SQLite writes that, and pydantic parses it, in a third of the time that Python's sqlite3 takes to make a tuple a row.
The arrays keep the order of a subquery, since SQLite never merges one that has an ORDER BY into an aggregate.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_core import from_json

from trisect.projections.model.partition import Code, Key
from trisect.projections.storage.snapshot import Snapshot

ALL_CODES = "'[' || coalesce(group_concat(nullif(substr(key, 2, length(key) - 2), '')), '') || ']'"
"""SQL for one array with the codes of every row's `key`, end to end. A list for each key would take twice as long."""


def read_columns(snapshot: Snapshot, query: str, parameters: Sequence[object] | Mapping[str, object]) -> list[Any]:
    """A list for each column of a query, whose one row holds JSON arrays."""
    return list(map(from_json, snapshot.execute(query, parameters).fetchone()))


def keys_from(codes: list[Code], count: int) -> list[Key]:
    """So many keys of one partition, from `ALL_CODES`.

    >>> keys_from(["a", 1, "b", None], 2), keys_from([], 2)
    ([('a', 1), ('b', None)], [(), ()])
    """
    if not codes:
        return [()] * count
    width = len(codes) // count
    return list(zip(*[iter(codes)] * width, strict=True))
