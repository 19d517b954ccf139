"""How long an analysis may take, who hears of its progress, and where its parts run.

Nothing interrupts a search. It asks its budget between steps whether time is up, and the same call reports progress.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, wait
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from trisect.engine.progress import Report

Done = TypeVar("Done")

_SECONDS_BETWEEN_REPORTS = 0.1
_SECONDS_FOR_HEURISTICS = 5
_ENDLESS_SECONDS = 1e9
"""A budget this long has no meaningful share that is used up."""


class OutOfTime(Exception):
    """The budget is spent. Whoever started the search catches this, and answers with the best so far."""


@dataclass
class Budget:
    """A time limit, which starts when the budget is made."""

    seconds: float
    report: Report | None = None
    """Is told the stage, and the share of the time that has been used."""
    executor: Executor | None = None
    """Runs the tasks given to `spread`. Without one they run here, one after another."""
    stage: str = "Searching"

    def __post_init__(self) -> None:
        self.deadline = time.time() + self.seconds
        self._last_report = 0.0

    def spent(self) -> bool:
        """Whether time is up."""
        now = time.time()
        self._report_progress(now)
        return now >= self.deadline

    def check(self) -> None:
        """Raise `OutOfTime` if time is up."""
        if self.spent():
            raise OutOfTime

    def for_heuristics(self) -> "Budget":
        """A budget of at least a few seconds. Without the heuristics there would be no best so far to answer with."""
        if self.seconds >= _SECONDS_FOR_HEURISTICS:
            return self
        return Budget(_SECONDS_FOR_HEURISTICS, self.report)

    def portable(self) -> "Budget":
        """A budget with the same deadline, to hand to a task of `spread`."""
        for_task = replace(self, executor=None)
        for_task.deadline = self.deadline
        if self.executor:
            for_task.report = None  # A task that runs elsewhere cannot report.
        return for_task

    def spread(self, work: Callable[..., Done], tasks: Sequence[tuple[Any, ...]]) -> list[Done]:
        """Call `work` with each task's arguments, on the executor if there is one. The results are in order."""
        if self.executor is None:
            results = []
            for task in tasks:
                self._report_progress(time.time())
                results.append(work(*task))
            return results

        futures = [self.executor.submit(work, *task) for task in tasks]
        try:
            while wait(futures, timeout=_SECONDS_BETWEEN_REPORTS).not_done:
                self._report_progress(time.time())
            return [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()

    def _report_progress(self, now: float) -> None:
        if self.report and now - self._last_report > _SECONDS_BETWEEN_REPORTS:
            self._last_report = now
            self.report(self.stage, self._share_used(now))

    def _share_used(self, now: float) -> float | None:
        if self.seconds >= _ENDLESS_SECONDS:
            return None
        seconds_left = self.deadline - now
        return min(1.0, 1 - seconds_left / self.seconds)
