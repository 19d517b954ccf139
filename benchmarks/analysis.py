"""Reducts, the quality of the estimators, and the gain from a second core."""

import subprocess
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import numpy as np
import pandas
from bench import Bench
from distributed import LocalCluster
from measure import Cost, in_turn, middle, seconds, show, timed
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import trisect
from trisect.engine.analysis.executors import executor
from trisect.engine.analysis.folds import Folds
from trisect.events import Losses
from trisect.projections.model.thresholds import from_losses

TABLES = {
    "german-credit": ("risk", "bad", (5, 1, 5)),
    "mushroom": ("class", "p", (1, 0.5, 1000)),
    "heart-cleveland-binned": ("num", "present", (1, 0.4, 5)),
    "vote": ("class", "republican", (5, 1, 5)),
    "kr-vs-kp": ("class", "won", (5, 1, 5)),
}


def _greedy(bench: Bench, name: str, rows: np.ndarray, outcomes: np.ndarray) -> None:
    np.savez(saved := bench.new_file(".npz"), rows=rows, outcomes=outcomes)
    lengths = {}

    def theirs() -> Cost:
        words = [bench.rough_python, Path(__file__).with_name("rough.py"), saved]
        *cost, lengths["its"] = map(float, subprocess.run(words, check=True, capture_output=True).stdout.split())
        return Cost(*cost)

    def ours() -> None:
        (found,) = trisect.Table(rows, outcomes, categorical=True).reducts("pawlak", strategy="add-delete").reducts
        lengths["ours"] = len(found.attributes)

    if bench.rough_python:
        costs = in_turn(3, theirs, partial(timed, ours))
        show(name, *costs, f"{lengths['its']:.0f} and our {lengths['ours']} attributes")
    else:
        print(f"  {name}: {seconds(middle(timed(ours) for _ in range(3)).wall)}; pass --rough-python for the ratio")


def reducts(bench: Bench) -> None:
    print("One greedy reduct, from the same array: scikit-rough's time over ours")
    tables, chance = bench.data / "tables", np.random.RandomState(1)
    rows = chance.randint(0, 4, (bench.size(1e6), 20))
    _greedy(bench, f"{len(rows):,} × 20, five attributes deciding", rows, (rows[:, :5].sum(axis=1) > 7).astype(int))
    _greedy(bench, f"{len(rows):,} × 20, random outcomes", rows, chance.randint(0, 2, len(rows)))
    if not tables.is_dir():
        return
    frame = pandas.read_csv(tables / "mushroom.csv").apply(lambda column: pandas.factorize(column)[0])
    copies = max(1, round(100 * bench.scale))
    _greedy(
        bench, f"mushroom ×{copies}", np.tile(frame.drop(columns="class"), (copies, 1)), np.tile(frame["class"], copies)
    )
    print("Exact searches, once the table is read")
    for name in ("mushroom", "kr-vs-kp", "soybean", "nursery"):
        table = trisect.Table(tables / f"{name}.csv", "class", categorical=True)
        cost = middle(timed(table.reducts, all=True) for _ in range(3))
        print(f"  all {len(table.reducts(all=True).reducts)} Pawlak reducts of {name}: {seconds(cost.wall)}")
    table = _german(tables)
    found, cost = table.reducts(), middle(timed(table.reducts) for _ in range(3))
    print(f"  German credit's minimum cost, proved {found.complete}: {seconds(cost.wall)}")


def _german(tables: Path) -> trisect.Table:
    costs = dict.fromkeys(pandas.read_csv(tables / "german-credit.csv").columns.drop("risk"), 0.01)
    return trisect.Table(tables / "german-credit.csv", "risk", target="bad", losses="1,0.4,5", costs=costs)


def estimators(bench: Bench) -> None:
    if not (bench.data / "tables").is_dir():
        return
    print("Mean loss in ten folds; logistic regression has the same bins, folds and thresholds")
    for name, (outcome, target, (accept, defer, reject)) in TABLES.items():
        table = trisect.Table(
            bench.data / "tables" / f"{name}.csv", outcome, target=target, losses=(accept, defer, reject)
        )
        found, sample = table.backtest(), table._sample
        member, folds = sample.outcomes == 0, PredefinedSplit(Folds(sample, 10).fold_of_each())
        model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression(max_iter=1000))
        p = cross_val_predict(model, np.column_stack(sample.columns), member, cv=folds, method="predict_proba")[:, 1]
        cutoffs = from_losses(Losses(accept=accept, defer=defer, reject=reject))
        lost = np.select(
            [p >= float(cutoffs.alpha), p <= float(cutoffs.beta)], [accept * ~member, reject * member], defer
        )
        costs = {
            "blended": found.cost,
            **{each.name: each.cost for each in found.alternatives},
            "logistic regression": lost.mean(),
        }
        print(f"  {name}: " + ", ".join(f"{who} {float(cost or 0):.3f}" for who, cost in costs.items()))


def parallel(bench: Bench) -> None:
    print("Two workers that are already running: the time alone over the time with them, by wall time")
    chance = np.random.RandomState(2)
    wide = chance.randint(0, 4, (bench.size(3e5), 12))
    hard, width = chance.randint(0, 3, (bench.size(600), 20)), 20
    noisy = (hard[:, :6].sum(axis=1) + chance.randint(0, 5, len(hard))) // 3
    priced = {"losses": "1,0.4,5", "costs": {f"x{place}": 0.01 for place in range(width)}}
    jobs: dict[str, Callable[..., object]] = {
        "backtest folds": partial(trisect.Table(wide, wide[:, :3].sum(axis=1) > 4, losses="1,0.4,5").backtest, "true"),
        "one exact search": partial(trisect.Table(hard, noisy > 2, target="true", **priced).reducts, seconds=600),
        "a family of reducts": partial(trisect.Table(hard, noisy, **priced).reducts, each_target=True, seconds=600),
    }
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit=0)
    with cluster, executor(2, None) as local, executor(None, cluster.scheduler_address) as dask:
        pools: list[Executor | None] = [None, local, dask]
        for pool in pools:
            trisect.Table(hard[:20], noisy[:20], losses="1,0.4,5").reducts(each_target=True, executor=pool)
        for name, job in jobs.items():
            alone, *walls = (timed(job, executor=pool).wall for pool in pools)
            spread = [alone / wall for wall in walls]
            print(
                f"  {name}: {spread[0]:.2f}× with processes, {spread[1]:.2f}× with Dask ({seconds(alone)} alone)",
                flush=True,
            )
