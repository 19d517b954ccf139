"""Reducts, and the gain from a second core."""

import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas
from bench import Bench
from distributed import LocalCluster
from measure import Cost, in_turn, middle, seconds, show, timed

import trisect
from trisect.engine.analysis.executors import executor

_ROUNDS = 3
_LOSSES = "1,0.4,5"


def reducts(bench: Bench) -> None:
    """A greedy reduct beside scikit-rough's, and the exact searches on public tables."""
    print("One greedy reduct, from the same array: scikit-rough's time over ours")
    chance = np.random.RandomState(1)
    rows = chance.randint(0, 4, (bench.size(1e6), 20))
    decided_by_five = (rows[:, :5].sum(axis=1) > 7).astype(int)
    _compare_greedy(bench, f"{len(rows):,} × 20, five attributes deciding", rows, decided_by_five)
    _compare_greedy(bench, f"{len(rows):,} × 20, random outcomes", rows, chance.randint(0, 2, len(rows)))

    tables = bench.data / "tables"
    if not tables.is_dir():
        return
    copies = max(1, round(100 * bench.scale))
    rows, outcomes = _repeated_as_codes(tables / "mushroom.csv", copies)
    _compare_greedy(bench, f"mushroom ×{copies}", rows, outcomes)

    print("Exact searches, once the table is read")
    for name in ("mushroom", "kr-vs-kp", "soybean", "nursery"):
        table = trisect.Table(tables / f"{name}.csv", "class", categorical=True)
        cost = _median_cost(partial(table.reducts, all=True))
        result = table.reducts(all=True)
        print(f"  all {len(result.reducts)} Pawlak reducts of {name}: {seconds(cost.wall)}")

    table = _german_credit(tables / "german-credit.csv")
    result = table.reducts()
    cost = _median_cost(table.reducts)
    print(f"  German credit's minimum cost, proved {result.complete}: {seconds(cost.wall)}")


def _median_cost(work: Callable[[], object]) -> Cost:
    return middle(timed(work) for _ in range(_ROUNDS))


def _compare_greedy(bench: Bench, name: str, rows: np.ndarray, outcomes: np.ndarray) -> None:
    saved = bench.new_file(".npz")
    np.savez(saved, rows=rows, outcomes=outcomes)
    lengths = {}

    def time_theirs() -> Cost:
        words = [bench.rough_python, Path(__file__).with_name("rough.py"), saved]
        printed = subprocess.run(words, check=True, capture_output=True).stdout
        wall, cpu, megabytes, length = printed.split()
        lengths["theirs"] = int(length)
        return Cost(wall=float(wall), cpu=float(cpu), megabytes=float(megabytes))

    def find_ours() -> None:
        table = trisect.Table(rows, outcomes, categorical=True)
        (reduct,) = table.reducts("pawlak", strategy="add-delete").reducts
        lengths["ours"] = len(reduct.attributes)

    if bench.rough_python:
        theirs, ours = in_turn(_ROUNDS, time_theirs, partial(timed, find_ours))
        show(name, theirs, ours, f"{lengths['theirs']} and our {lengths['ours']} attributes")
    else:
        ours = _median_cost(find_ours)
        print(f"  {name}: {seconds(ours.wall)}; pass --rough-python for the ratio")


def _repeated_as_codes(file: Path, copies: int) -> tuple[np.ndarray, np.ndarray]:
    """A table's attributes and its column `class` as whole numbers, with all its rows repeated."""
    frame = pandas.read_csv(file).apply(_codes)
    rows = np.tile(frame.drop(columns="class"), (copies, 1))
    outcomes = np.tile(frame["class"], copies)
    return rows, outcomes


def _codes(column: pandas.Series) -> np.ndarray:
    codes, _ = pandas.factorize(column)
    return codes


def _german_credit(file: Path) -> trisect.Table:
    attributes = pandas.read_csv(file).columns.drop("risk")
    return trisect.Table(file, "risk", target="bad", losses=_LOSSES, costs=dict.fromkeys(attributes, 0.01))


def parallel(bench: Bench) -> None:
    """Each kind of work that can be spread: alone, on two processes and on two Dask workers."""
    print("Two workers that are already running: the time alone over the time with them, by wall time")
    chance = np.random.RandomState(2)
    many_rows = chance.randint(0, 4, (bench.size(3e5), 12))
    to_backtest = trisect.Table(many_rows, many_rows[:, :3].sum(axis=1) > 4, losses=_LOSSES)

    # Noisy outcomes and cheap attributes leave an exact search few branches to cut.
    width = 20
    rows = chance.randint(0, 3, (bench.size(600), width))
    noise = chance.randint(0, 5, len(rows))
    outcomes = (rows[:, :6].sum(axis=1) + noise) // 3
    costs = {f"x{place}": 0.01 for place in range(width)}
    one_target = trisect.Table(rows, outcomes > 2, target="true", losses=_LOSSES, costs=costs)
    several_targets = trisect.Table(rows, outcomes, losses=_LOSSES, costs=costs)
    to_warm_up = trisect.Table(rows[:20], outcomes[:20], losses=_LOSSES)

    jobs: dict[str, Callable[..., object]] = {
        "backtest folds": partial(to_backtest.backtest, "true"),
        "one exact search": partial(one_target.reducts, seconds=600),
        "a family of reducts": partial(several_targets.reducts, each_target=True, seconds=600),
    }
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit=0)
    with (
        cluster,
        executor(jobs=2, cluster=None) as processes,
        executor(jobs=None, cluster=cluster.scheduler_address) as dask,
    ):
        for pool in (None, processes, dask):
            to_warm_up.reducts(each_target=True, executor=pool)
        for name, job in jobs.items():
            alone = timed(job, executor=None).wall
            on_processes = timed(job, executor=processes).wall
            on_dask = timed(job, executor=dask).wall
            gains = f"{alone / on_processes:.2f}× with processes, {alone / on_dask:.2f}× with Dask"
            print(f"  {name}: {gains} ({seconds(alone)} alone)", flush=True)
