"""What the fold needs of the tables to work out the counts by value, after a time when it kept none."""

from collections.abc import Iterator

from pydantic_core import from_json
from sqlite_utils import Database

from trisect.projections.model.evidence import AttributeValue, Block
from trisect.projections.storage.tables import members_in

_WITH_EVIDENCE = """
SELECT key, evidence, members FROM blocks CROSS JOIN block_counts ON block = number
AND position = (SELECT max(position) FROM block_counts WHERE block = number)
WHERE partition = ? AND evidence > 0
"""


def blocks_with_evidence(db: Database, partition: int) -> Iterator[Block]:
    """Those that count it themselves: a family, and not the blocks that share it."""
    for key, evidence, members in db.conn.execute(_WITH_EVIDENCE, (partition,)):
        yield Block(evidence, members_in(members), key=tuple(from_json(key)))


def counted_values(db: Database, partition: int) -> list[AttributeValue]:
    """The values for which counts have ever been stored."""
    rows = db.conn.execute("SELECT DISTINCT place, code FROM value_counts WHERE partition = ?", (partition,))
    return [(place, from_json(code)) for place, code in rows]
