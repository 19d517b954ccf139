"""How long a search may take, and where its parts run."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, wait
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from trisect.engine.progress import Report

Done = TypeVar("Done")
_REPORT_EVERY = 0.1
_GRACE = 5


class OutOfTime(Exception):
    """The search stops, with what it has."""


@dataclass
class Budget:
    seconds: float
    report: Report | None = None
    executor: Executor | None = None
    stage: str = "Searching"

    def __post_init__(self) -> None:
        self.deadline = time.time() + self.seconds
        self._reported = 0.0

    def spent(self) -> bool:
        self._tell(now := time.time())
        return now >= self.deadline

    def check(self) -> None:
        if self.spent():
            raise OutOfTime

    def for_heuristics(self) -> "Budget":
        """However short the time, they get a few seconds: without them there would be no best so far."""
        return self if self.seconds >= _GRACE else Budget(_GRACE, self.report)

    def _tell(self, now: float) -> None:
        if self.report and now - self._reported > _REPORT_EVERY:
            self._reported = now
            self.report(self.stage, min(1.0, 1 - (self.deadline - now) / self.seconds) if self.seconds < 1e9 else None)

    def portable(self) -> "Budget":
        """The same deadline, for a task. One that runs elsewhere cannot report."""
        copy = replace(self, report=None if self.executor else self.report, executor=None)
        copy.deadline = self.deadline
        return copy

    def spread(self, work: Callable[..., Done], tasks: Sequence[tuple[Any, ...]]) -> list[Done]:
        """Each task's result, in order: from the executor if there is one."""
        if self.executor is None:
            done = []
            for task in tasks:
                self._tell(time.time())
                done.append(work(*task))
            return done
        futures = [self.executor.submit(work, *task) for task in tasks]
        try:
            while wait(futures, timeout=_REPORT_EVERY).not_done:
                self._tell(time.time())
            return [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()
