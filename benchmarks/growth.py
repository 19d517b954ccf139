"""Whether ten times the events take about ten times as long."""

import os
from collections.abc import Callable

from bench import Bench
from contenders import Ours, fill
from measure import Cost, apart, seconds, show, timed
from workload import Workload

import trisect

AWKWARD = {
    "one huge block": {"values_each": 1},
    "nearly all pending": {"with_outcomes": 0.002, "values_each": 4},
    "200 attributes": {"attributes": 200, "values_each": 2},
    "50 reviewers": {"reviewers": 50},
    "20 targets": {"targets": 20},
    "twice as many, half of them revising one case": {"one_case": True, "with_outcomes": 0.02},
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
    jobs = ["diff", "export", "report"]
    large_log = bench.filled(1e6).ours
    on_small = apart(_time_jobs, bench.filled(1e5).ours, jobs)
    on_large = apart(_time_jobs, large_log, jobs)
    for job in jobs:
        more = f"in {on_large[job].megabytes:.0f} MB"
        if job == "report":
            more += f"; {os.path.getsize(large_log + '.html') / 1e6:.1f} MB of HTML"
        show(job, on_large[job], on_small[job], more)
    os.unlink(large_log + ".jsonl")


def shapes(bench: Bench) -> None:
    """Writing and reading logs of awkward shapes, at two sizes."""
    print(f"Awkward shapes: {bench.size(3e4):,} events over {bench.size(3e3):,}, by wall time")
    for shape, fields in AWKWARD.items():
        events = 6e3 if fields.get("one_case") else 3e3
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
