"""A desk's daily work on a large log: classifying a file, and the first page of the queue."""

import csv
import math
import random
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from bench import Bench
from measure import Cost, apart, middle, seconds, timed

import trisect

_NAMES = [f"a{number}" for number in range(10)]
_VALUES_EACH = 10
_LOSSES = {"accept": 2, "defer": 0.6, "reject": 4}
_PAGE = 30


def _invented_cases(count: int, seed: int) -> Iterator[tuple[dict[str, str], str]]:
    """Each case's values and its outcome, which leans on them all. Hardly any two cases share a block."""
    chance = random.Random(seed)
    for _ in range(count):
        levels = chance.choices(range(_VALUES_EACH), k=len(_NAMES))
        log_odds = (sum(levels) - 50) / 7
        outcome = "late" if chance.random() < 1 / (1 + math.exp(-log_odds)) else "outside"
        yield {name: f"v{level}" for name, level in zip(_NAMES, levels, strict=True)}, outcome


def fill_log(path: str, pending: int, precedents: int, fits: int) -> None:
    """The pending cases open before all those fits, so each wait has to be followed through every one of them."""
    with trisect.create(path, {"targets": ["late"], "attributes": _NAMES}) as engine:
        engine.append({"type": "reviewer_joined", "reviewer": "r", "losses": _LOSSES})
        engine.append(
            *(
                {"type": "opened", "case": f"old{number}", "values": values, "outcome": outcome}
                for number, (values, outcome) in enumerate(_invented_cases(precedents, seed=1))
            )
        )
        engine.append(
            *(
                {"type": "opened", "case": f"c{number}", "values": values}
                for number, (values, _) in enumerate(_invented_cases(pending, seed=2))
            )
        )
        for _ in range(fits):
            engine.append({"type": "fitted"})


def fill_table(path: str, rows: int) -> None:
    """A CSV file of new cases."""
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", *_NAMES])
        for number, (values, _) in enumerate(_invented_cases(rows, seed=3)):
            writer.writerow([f"new{number}", *values.values()])


@cache
def _log(folder: Path, pending: int, precedents: int, fits: int) -> str:
    path = str(folder / "desk.db")
    apart(fill_log, path, pending, precedents, fits)
    return path


def _shared_log(bench: Bench) -> str:
    return _log(bench.folder, pending=bench.size(1e5), precedents=1_000, fits=bench.size(100))


def classify(bench: Bench) -> None:
    """Rows a second, reasons included, from a CSV file to each kind of result."""
    rows = bench.size(1e5)
    print(f"Classifying {rows:,} rows by a log of as many pending cases, a block each")
    table = bench.new_file(".csv")
    fill_table(table, rows)
    destinations = {"in memory": None, "to CSV": bench.new_file(".csv"), "to a workbook": bench.new_file(".xlsx")}
    for name, destination in destinations.items():
        cost = apart(time_classifying, _shared_log(bench), table, destination)
        print(f"  {name}: {rows / cost.wall:,.0f} rows a second, and {rows / cost.cpu:,.0f} by CPU time", flush=True)


def time_classifying(log: str, table: str, destination: str | None) -> Cost:
    """The cost of classifying a table."""
    with trisect.connect(log) as engine:
        return timed(engine.classify, table, id="id", to=destination)


def queue(bench: Bench) -> None:
    """The first page, in a process that has read nothing yet."""
    print(f"The first {_PAGE} of the queue, among {bench.size(1e5):,} pending cases with {bench.size(100)} fits since")
    cost = middle(apart(time_first_page, _shared_log(bench)) for _ in range(3))
    print(f"  {seconds(cost.wall)} wall, {seconds(cost.cpu)} CPU", flush=True)


def time_first_page(log: str) -> Cost:
    """The cost of the queue's first page."""
    with trisect.connect(log) as engine:
        return timed(engine.queue, limit=_PAGE)
