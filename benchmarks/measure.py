"""Timing, in processes of their own, and ratios in words."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from typing import Any, NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """The process's peak."""


def _peak() -> float:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    with open("/proc/self/status") as status:  # On Linux, getrusage also counts the parent's size before the exec.
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e6


def timed(work: Callable[..., object], *arguments: Any, **options: Any) -> Cost:
    wall, cpu = time.perf_counter(), time.process_time()
    work(*arguments, **options)
    return Cost(time.perf_counter() - wall, time.process_time() - cpu, _peak())


def command(*words: object) -> Cost:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall, cpu = time.perf_counter(), used()
    subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL)
    return Cost(time.perf_counter() - wall, used() - cpu, 0)


def process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, mp_context=get_context("spawn"))


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with process() as pool:
        return pool.submit(function, *arguments).result()


def middle(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(median, zip(*costs, strict=True)))


def total(costs: Sequence[Cost]) -> Cost:
    return Cost(sum(cost.wall for cost in costs), sum(cost.cpu for cost in costs), costs[-1].megabytes)


def in_turn(rounds: int, *measures: Callable[[], Cost]) -> list[Cost]:
    """The median cost of each, taking turns."""
    return [middle(costs) for costs in zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True)]


def seconds(time: float) -> str:
    return f"{time:.1f} s" if time >= 1 else f"{time * 1e3:.3g} ms"


def show(what: str, over: Cost, under: Cost, more: str = "") -> None:
    """One cost over another."""
    ratios = f"{over.wall / under.wall:,.2f}× wall, {over.cpu / under.cpu:,.2f}× CPU"
    print(f"  {what}: {ratios} ({seconds(over.wall)} over {seconds(under.wall)}{more and '; '}{more})", flush=True)
