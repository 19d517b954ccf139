"""Invented events: ten attributes; half openings, a quarter revisions and a quarter migrations."""

import random
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

ATTRIBUTES = [f"a{number}" for number in range(10)]
MODEL = {"targets": ["member"], "attributes": ATTRIBUTES}
REVIEWER = {"type": "reviewer_joined", "reviewer": "r", "losses": {"accept": 1, "defer": 0.4, "reject": 5}}
BATCH = 1_000


class Fact(NamedTuple):
    kind: str
    case: str
    values: dict[str, str]


def facts(count: int, values_each: int = 2) -> Iterator[Fact]:
    """Two values for each attribute make 1,024 blocks. Revisions and migrations fall on any earlier case."""
    chance = random.Random(1)
    choices = [f"v{number}" for number in range(values_each)]
    inside: set[int] = set()
    for number in range(count):
        opened = number // 2
        if number % 2 == 0:
            yield Fact("opened", f"c{opened}", dict(zip(ATTRIBUTES, chance.choices(choices, k=10), strict=True)))
            continue
        case = chance.randint(0, opened)
        if number % 4 == 1:
            yield Fact("revised", f"c{case}", {chance.choice(ATTRIBUTES): chance.choice(choices)})
        else:
            inside ^= {case}
            yield Fact("migrated_in" if case in inside else "migrated_out", f"c{case}", {})


def batches(count: int, values_each: int = 2) -> Iterator[list[Fact]]:
    stream = facts(count, values_each)
    while batch := list(islice(stream, BATCH)):
        yield batch
