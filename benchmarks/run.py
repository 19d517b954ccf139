"""Trisect beside its peers, in one run: python benchmarks/run.py [append] [open] [import] [--scale 0.1]

Every measurement has a fresh process, and the contenders take turns. The data is invented.
"""

import argparse
import csv
import platform
import random
import resource
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import sqlite_utils
from contenders import Ours, Peer
from workload import ATTRIBUTES, batches

import trisect

ROUNDS = 3


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """The process's peak."""


def timed(work: Callable[[], object]) -> Cost:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(time.perf_counter() - wall, time.process_time() - cpu, peak)


def apart(function: Callable[..., Cost], *arguments: Any) -> Cost:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def middle(costs: list[Cost]) -> Cost:
    return Cost(*map(median, zip(*costs, strict=True)))


def fill(contender: type[Ours | Peer], path: Path, events: int, values_each: int = 2) -> Cost:
    """Making the events and closing count; inventing the facts does not."""
    log = contender(path)
    costs = [timed(lambda batch=batch: log.append(batch)) for batch in batches(events, values_each)]
    costs.append(timed(log.close))
    return Cost(sum(cost.wall for cost in costs), sum(cost.cpu for cost in costs), costs[-1].megabytes)


def appending(folder: Path, scale: float) -> None:
    print("Batched appends: Trisect's rate over eventsourcing's")
    for shape, values_each, size in (("1,024 blocks", 2, 1e5), ("1,024 blocks", 2, 1e6), ("a block per case", 10, 1e5)):
        events = int(size * scale)
        costs: dict[type[Ours | Peer], list[Cost]] = {Ours: [], Peer: []}
        for _ in range(ROUNDS):
            for contender, found in costs.items():
                with tempfile.TemporaryDirectory(dir=folder) as scratch:
                    found.append(apart(fill, contender, Path(scratch, "log.db"), events, values_each))
        ours, peer = middle(costs[Ours]), middle(costs[Peer])
        print(
            f"  {events:>9,} events, {shape}: {peer.wall / ours.wall:.2f}× by wall time, {peer.cpu / ours.cpu:.2f}× by "
            f"CPU time ({events / ours.wall:,.0f} and {events / peer.wall:,.0f} a second; "
            f"ours in {ours.megabytes:.0f} MB)"
        )


def decide_one(path: Path, case: str) -> None:
    with trisect.connect(path) as engine:
        engine.decide(case)


def opening(folder: Path, scale: float) -> None:
    print("Opening a log, deciding one case and closing it")
    sizes = {events: folder / f"{events}.db" for events in (int(1e4 * scale), int(1e6 * scale))}
    costs: dict[int, list[Cost]] = {events: [] for events in sizes}
    for events, path in sizes.items():
        apart(fill, Ours, path, events)
    for _ in range(500):
        for events, path in sizes.items():
            case = f"c{random.randrange(events // 2)}"
            costs[events].append(timed(lambda path=path, case=case: decide_one(path, case)))
    (few, small), (many, large) = ((events, middle(found)) for events, found in costs.items())
    print(
        f"  {many:,} events over {few:,}: {large.wall / small.wall:.2f}× the wall time "
        f"({large.wall * 1e3:.2f} and {small.wall * 1e3:.2f} ms)"
    )


def write_table(path: Path, rows: int) -> None:
    """An id, a name that must be left out, seven categories, three numbers that must be cut, and an outcome."""
    chance = random.Random(1)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "name", *ATTRIBUTES, "outcome"])
        for row in range(rows):
            numbers = chance.randint(18, 90), chance.randint(0, 40), round(chance.uniform(0, 1e5), 2)
            outcome = chance.choice(["bad", "good", "good", ""])
            writer.writerow([f"c{row}", f"person {row}", *chance.choices("xy", k=7), *numbers, outcome])


def import_ours(table: Path, log: Path) -> Cost:
    return timed(lambda: trisect.import_table(log, table, id="id", outcome="outcome", target="bad", losses="1,0.4,5"))


def import_peer(table: Path, log: Path) -> Cost:
    with table.open(newline="") as file, sqlite_utils.Database(log) as db, db.atomic():
        return timed(lambda: db.table("rows").insert_all(csv.DictReader(file), pk="id"))


def importing(folder: Path, scale: float) -> None:
    print("Importing a CSV table, beside sqlite-utils copying its rows into a table")
    walls = []
    for rows in (int(1e5 * scale), int(1e6 * scale)):
        write_table(table := folder / "table.csv", rows)
        ours, peer = (apart(each, table, folder / f"{each.__name__}{rows}") for each in (import_ours, import_peer))
        walls.append(ours.wall)
        print(
            f"  {rows:>9,} rows: {ours.wall / peer.wall:.1f}× its time ({ours.wall:.1f} s, in {ours.megabytes:.0f} MB)"
        )
    print(f"  ten times the rows take {walls[1] / walls[0]:.1f}× the time")


def main() -> None:
    parts = {"append": appending, "open": opening, "import": importing}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all if none is named")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - parts.keys():
        parser.error(f"there is no part called {', '.join(unknown)}")
    print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, {platform.machine()}")
    for part in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](Path(folder), arguments.scale)


if __name__ == "__main__":
    main()
