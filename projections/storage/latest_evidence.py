"""The cases that are evidence, from the one that opened last."""

from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple

from pydantic_core import from_json

from trisect.projections.model.partition import Code
from trisect.projections.storage.snapshot import Snapshot

# Going through the stays, and not the cases, passes over a pending case without a search.
_LATEST_FIRST = """
SELECT c.id, s.outcome, b.key FROM stays s
CROSS JOIN cases c ON c.number = s."case" CROSS JOIN blocks b ON b.number = s.block
WHERE s.evidence AND s.position = (SELECT max(position) FROM stays WHERE "case" = s."case" AND position <= ?)
ORDER BY s."case" DESC LIMIT ?
"""


class EvidenceBatch(NamedTuple):
    """Some evidence cases, column by column."""

    cases: tuple[str, ...]
    outcomes: tuple[str, ...]
    keys: list[list[Code]]


def latest_evidence(snapshot: Snapshot, at_once: int, most: int) -> Generator[EvidenceBatch, None, None]:
    """Up to `most` of them, read only as they are taken."""
    with closing(snapshot.execute(_LATEST_FIRST, (snapshot.position, most))) as cursor:
        while rows := cursor.fetchmany(at_once):
            cases, outcomes, keys = zip(*rows, strict=True)
            yield EvidenceBatch(cases, outcomes, from_json(f"[{','.join(keys)}]"))
