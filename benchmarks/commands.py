"""Whole commands on an invented table, beside a process that only copies the table into SQLite."""

import csv
import random
import sys
from collections import defaultdict
from pathlib import Path

from bench import Bench
from measure import Cost, command_apart, middle, show
from workload import chance_of_member

_TRISECT = (sys.executable, "-m", "trisect")
_COPY = """
import csv, sys, sqlite_utils
with open(sys.argv[1], newline="") as file, sqlite_utils.Database(sys.argv[2]) as db, db.atomic():
    db.table("rows").insert_all(csv.DictReader(file), pk="id")
"""
_VALUES_OF_CATEGORIES = (2, 3, 5, 8, 12, 20)
_PENDING_SHARE = 0.25


def commands(bench: Bench) -> None:
    """What a user runs on a table: importing it, importing it again, listing its cases and verifying its log."""
    print("Whole commands: our time over that of a process that copies the CSV with sqlite-utils, so less is better")
    for rows, rounds in ((5e4, 3), (1e6, 1)):
        table = bench.new_file(".csv")
        write_table(table, bench.size(rows))
        costs = defaultdict(list)
        for _ in range(rounds if bench.scale >= 1 else 1):
            for name, cost in _run_each(bench, table).items():
                costs[name].append(cost)
        copying = middle(costs.pop("copy"))
        for name, each in costs.items():
            cost = middle(each)
            show(f"{bench.size(rows):,} rows, {name}", cost, copying, f"ours in {cost.megabytes:.0f} MB")


def _run_each(bench: Bench, table: str) -> dict[str, Cost]:
    log = bench.new_file()
    copy = bench.new_file()
    options = ("--id", "id", "--outcome", "outcome", "--target", "bad", "--losses", "1,0.4,5")
    costs = {
        "copy": command_apart(sys.executable, "-c", _COPY, table, copy),
        "import": command_apart(*_TRISECT, "import", log, table, *options),
        "the same file again": command_apart(*_TRISECT, "import", log, table),
        "cases --csv": command_apart(*_TRISECT, "cases", log, "--csv"),
        "cases --unattended --limit 20": command_apart(*_TRISECT, "cases", log, "--unattended", "--limit", 20),
        "verify": command_apart(*_TRISECT, "verify", log),
    }
    Path(log).unlink()
    Path(copy).unlink()
    return costs


def write_table(path: str, rows: int) -> None:
    """An id, six categories, four numbers, and an outcome that depends on three of those. A quarter are pending."""
    chance = random.Random(1)
    with open(path, "w", newline="") as file:
        writer = csv.writer(file)
        names = [f"kind{number}" for number in range(len(_VALUES_OF_CATEGORIES))]
        writer.writerow(["id", *names, "age", "months", "amount", "ratio", "outcome"])
        for row in range(rows):
            kinds = [chance.randrange(count) for count in _VALUES_OF_CATEGORIES]
            age = chance.randint(18, 90)
            months = chance.randint(0, 60)
            amount = round(chance.lognormvariate(8, 1), 2)
            ratio = round(chance.random(), 3)
            is_member = chance.random() < chance_of_member([kinds[2] / 4, (90 - age) / 72, ratio])
            outcome = "bad" if is_member else "good"
            if chance.random() < _PENDING_SHARE:
                outcome = ""
            writer.writerow([f"c{row}", *(f"v{kind}" for kind in kinds), age, months, amount, ratio, outcome])
