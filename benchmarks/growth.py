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


def _jobs(path: str, names: list[str]) -> dict[str, Cost]:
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
    print(f"{bench.size(1e6):,} events over {bench.size(1e5):,}")
    for shape, values_each in SHAPES.items():
        paths = [bench.filled(events, values_each).ours for events in (1e5, 1e6)]
        few, many = (apart(_jobs, path, ["verify", "diff", "export", "report"]) for path in paths)
        for name in few:
            size = f"{os.path.getsize(paths[1] + '.html') / 1e6:.1f} MB of HTML" * (name == "report")
            show(f"{name}, {shape}", many[name], few[name], size)
        os.unlink(paths[1] + ".jsonl")


def shapes(bench: Bench) -> None:
    print(f"Awkward shapes: {bench.size(1e5):,} events over {bench.size(1e4):,}, by wall time")
    for shape, fields in AWKWARD.items():
        found = []
        for events in (2e4, 2e5) if fields.get("one_case") else (1e4, 1e5):
            (filling,) = fill({Ours: (path := bench.new_file())}, Workload(bench.size(events), **fields))
            found.append({"append": filling} | apart(_jobs, path, ["verify", "diff", "report", "explain", "history"]))
            os.unlink(path)
        few, many = found
        print(
            f"  {shape}: "
            + ", ".join(f"{name} {many[name].wall / few[name].wall:.1f}× ({seconds(many[name].wall)})" for name in few),
            flush=True,
        )


def _write_table(path: str, rows: int) -> None:
    """An id, a name that must be left out, seven categories, three numbers that must be cut, and an outcome."""
    chance = random.Random(1)
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "name", *Workload(0).names, "outcome"])
        for row in range(rows):
            numbers = chance.randint(18, 90), chance.randint(0, 40), round(chance.uniform(0, 1e5), 2)
            outcome = chance.choice(["bad", "good", "good", ""])
            writer.writerow([f"c{row}", f"person {row}", *chance.choices("xy", k=7), *numbers, outcome])


def _import_ours(table: str, log: str) -> Cost:
    return timed(trisect.import_table, log, table, id="id", outcome="outcome", target="bad", losses="1,0.4,5")


def _import_peer(table: str, log: str) -> Cost:
    with open(table, newline="") as file, sqlite_utils.Database(log) as db, db.atomic():
        return timed(db.table("rows").insert_all, csv.DictReader(file), pk="id")


def imports(bench: Bench) -> None:
    print("Importing a CSV table: our time over that of sqlite-utils copying its rows")
    found = []
    for rows in (bench.size(1e5), bench.size(1e6)):
        _write_table(table := bench.new_file(".csv"), rows)
        ours, peers = (apart(each, table, bench.new_file()) for each in (_import_ours, _import_peer))
        found.append(ours)
        show(f"{rows:,} rows", ours, peers, f"ours in {ours.megabytes:.0f} MB")
    show("ten times the rows", *reversed(found))
