"""Timing work, here or in a process of its own, and printing one cost as a ratio of another."""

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
    """What some work took. Times are in seconds."""

    wall: float
    cpu: float
    megabytes: float
    """The peak memory of the whole process so far, or 0 where it is not measured."""


def _peak_megabytes() -> float:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # On Linux, getrusage also counts the parent's size before the exec.
    with open("/proc/self/status") as status:
        peak = next(line for line in status if line.startswith("VmHWM"))
    _, kibibytes, _ = peak.split()
    return int(kibibytes) * 1024 / 1e6


def timed(work: Callable[..., object], *arguments: Any, **options: Any) -> Cost:
    """The cost of one call in this process."""
    wall_before = time.perf_counter()
    cpu_before = time.process_time()
    work(*arguments, **options)
    wall = time.perf_counter() - wall_before
    cpu = time.process_time() - cpu_before
    return Cost(wall=wall, cpu=cpu, megabytes=_peak_megabytes())


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def command(*words: object) -> Cost:
    """The cost of running a program."""
    wall_before = time.perf_counter()
    cpu_before = _cpu_of_children()
    subprocess.run([str(word) for word in words], check=True, stdout=subprocess.DEVNULL)
    wall = time.perf_counter() - wall_before
    cpu = _cpu_of_children() - cpu_before
    return Cost(wall=wall, cpu=cpu, megabytes=0)


def command_apart(*words: object) -> Cost:
    """As `command`, with the program's peak memory. That counts its parent's, so a small process starts it."""
    cost: Cost = apart(_command_with_memory, *words)
    return cost


def _command_with_memory(*words: object) -> Cost:
    cost = command(*words)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    bytes_in_unit = 1024 if sys.platform == "linux" else 1
    return cost._replace(megabytes=peak * bytes_in_unit / 1e6)


def process() -> ProcessPoolExecutor:
    """One fresh process, which inherits no memory or caches."""
    return ProcessPoolExecutor(max_workers=1, mp_context=get_context("spawn"))


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a fresh process, and return its result."""
    with process() as pool:
        return pool.submit(function, *arguments).result()


def middle(costs: Iterable[Cost]) -> Cost:
    """The median of each figure."""
    walls, cpus, megabytes = zip(*costs, strict=True)
    return Cost(wall=median(walls), cpu=median(cpus), megabytes=median(megabytes))


def total(costs: Sequence[Cost]) -> Cost:
    """The cost of steps that one process took one after another."""
    return Cost(
        wall=sum(cost.wall for cost in costs),
        cpu=sum(cost.cpu for cost in costs),
        megabytes=costs[-1].megabytes,
    )


def in_turn(rounds: int, *measures: Callable[[], Cost]) -> list[Cost]:
    """The median cost of each measure. They take turns, so that a busy moment slows them all alike."""
    costs_by_measure: list[list[Cost]] = [[] for _ in measures]
    for _ in range(rounds):
        for measure, costs in zip(measures, costs_by_measure, strict=True):
            costs.append(measure())
    return [middle(costs) for costs in costs_by_measure]


def seconds(duration: float) -> str:
    """A duration as text, in milliseconds if it is under a second."""
    if duration >= 1:
        return f"{duration:.1f} s"
    return f"{duration * 1e3:.3g} ms"


def show(what: str, over: Cost, under: Cost, more: str = "") -> None:
    """Print one cost divided by another."""
    ratios = f"{over.wall / under.wall:,.2f}× wall, {over.cpu / under.cpu:,.2f}× CPU"
    details = f"{seconds(over.wall)} over {seconds(under.wall)}"
    if more:
        details += f"; {more}"
    print(f"  {what}: {ratios} ({details})", flush=True)
