"""Whether ten times the events take about ten times as long."""

import csv
import os
import random
from collections.abc import Callable

import sqlite_utils
from bench import SHAPES, Bench
from contenders import Ours, fill
from measure import Cost, apart, seconds, show, timed
from workload import Workload

import trisect

AWKWARD = {
    "one huge block": {"values_each": 1},
    "nearly all pending": {"migrating": 0.002, "values_each": 4},
    "200 attributes": {"attributes": 200},
    "50 reviewers": {"reviewers": 50},
    "20 targets": {"targets": 20},
    "twice as many, half of them revising one case": {"one_case": True, "migrating": 0.02},
}
"""Shapes of log that could make something quadratic, and the fields of a `Workload` that give them."""


def _time_jobs(path: str, names: list[str]) -> dict[str, Cost]:
    """The cost of each named job on a log. An export and a report are written beside it."""
    with trisect.connect(path) as engine:
        jobs: dict[str, Callable[[], object]] = {
            "verify": engine.verify,
            "diff": lambda: engine.diff(engine.position // 2, target="t0"),
            "export": lambda: engine.export(path + ".jsonl"),
            "report": lambda: engine.report(path + ".html", target="t0"),
            "explain": lambda: engine.explain("c0", "t0"),
            "history": lambda: engine.history("c0", "t0"),
        }
        return {name: timed(jobs[name]) for name in names}


def growth(bench: Bench) -> None:
    """The jobs that read a whole log, on a large one and on one a tenth of its size."""
    print(f"{bench.size(1e6):,} events over {bench.size(1e5):,}")
    jobs = ["verify", "diff", "export", "report"]
    for shape, values_each in SHAPES.items():
        small_log = bench.filled(1e5, values_each).ours
        large_log = bench.filled(1e6, values_each).ours
        on_small = apart(_time_jobs, small_log, jobs)
        on_large = apart(_time_jobs, large_log, jobs)
        for job in jobs:
            more = ""
            if job == "report":
                megabytes = os.path.getsize(large_log + ".html") / 1e6
                more = f"{megabytes:.1f} MB of HTML"
            show(f"{job}, {shape}", on_large[job], on_small[job], more)
        os.unlink(large_log + ".jsonl")


def shapes(bench: Bench) -> None:
    """Writing and reading logs of awkward shapes, at two sizes."""
    print(f"Awkward shapes: {bench.size(1e5):,} events over {bench.size(1e4):,}, by wall time")
    for shape, fields in AWKWARD.items():
        events = 2e4 if fields.get("one_case") else 1e4
        on_small = _write_and_read(bench, Workload(bench.size(events), **fields))
        on_large = _write_and_read(bench, Workload(bench.size(10 * events), **fields))
        ratios = []
        for job, cost in on_large.items():
            ratios.append(f"{job} {cost.wall / on_small[job].wall:.1f}× ({seconds(cost.wall)})")
        print(f"  {shape}: {', '.join(ratios)}", flush=True)


def _write_and_read(bench: Bench, workload: Workload) -> dict[str, Cost]:
    path = bench.new_file()
    (appending,) = fill({Ours: path}, workload)
    reading = apart(_time_jobs, path, ["verify", "diff", "report", "explain", "history"])
    os.unlink(path)
    return {"append": appending} | reading


def imports(bench: Bench) -> None:
    """Importing a table at two sizes, beside a plain copy of its rows into SQLite."""
    print("Importing a CSV table: our time over that of sqlite-utils copying its rows")
    small = _compare_imports(bench, rows=bench.size(1e5))
    large = _compare_imports(bench, rows=bench.size(1e6))
    show("ten times the rows", large, small)


def _compare_imports(bench: Bench, rows: int) -> Cost:
    """Print the comparison, and return our cost."""
    table = bench.new_file(".csv")
    _write_table(table, rows)
    ours = apart(_import_ours, table, bench.new_file())
    peers = apart(_import_peer, table, bench.new_file())
    show(f"{rows:,} rows", ours, peers, f"ours in {ours.megabytes:.0f} MB")
    return ours


def _write_table(path: str, rows: int) -> None:
    """An id, a name that must be left out, seven categories, three numbers that must be cut, and an outcome."""
    chance = random.Random(1)
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "name", *Workload(events=0).names, "outcome"])
        for row in range(rows):
            numbers = [chance.randint(18, 90), chance.randint(0, 40), round(chance.uniform(0, 1e5), 2)]
            outcome = chance.choice(["bad", "good", "good", ""])
            categories = chance.choices("xy", k=7)
            writer.writerow([f"c{row}", f"person {row}", *categories, *numbers, outcome])


def _import_ours(table: str, log: str) -> Cost:
    return timed(trisect.import_table, log, table, id="id", outcome="outcome", target="bad", losses="1,0.4,5")


def _import_peer(table: str, log: str) -> Cost:
    with open(table, newline="") as file, sqlite_utils.Database(log) as db, db.atomic():
        return timed(db.table("rows").insert_all, csv.DictReader(file), pk="id")
