"""What the parts of one run share: its settings, and the logs that it has filled."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from contenders import Ours, Peer, fill
from measure import Cost
from workload import Workload

LOGS = (("a block per case", 1e5, 10), ("a block per case", 1e6, 10), ("1,024 blocks", 1e5, 2))
"""The logs that parts share: the shape of each, its events at full scale, and how many values each attribute has."""


class Filled(NamedTuple):
    """Our log and eventsourcing's, with the same facts: where they are, and what writing them cost."""

    ours: str
    peers: str
    our_cost: Cost
    peer_cost: Cost


@dataclass
class Bench:
    """One run of the benchmarks."""

    folder: Path
    """For the files that the run makes."""
    scale: float
    data: Path
    """Where the public tables and histories are, if they are there."""
    rough_python: str | None
    """An interpreter that has scikit-rough."""
    _filled: dict[Workload, Filled] = field(default_factory=dict)
    _files: int = 0

    def size(self, count: float) -> int:
        """A full-scale count at this run's scale."""
        return max(20, int(count * self.scale))

    def new_file(self, suffix: str = ".db") -> str:
        """A path that has not been used yet."""
        self._files += 1
        return str(self.folder / f"{self._files}{suffix}")

    @contextmanager
    def copy_of(self, log: str) -> Iterator[str]:
        """The path of a copy, which is deleted afterwards."""
        copy = shutil.copy(log, self.new_file())
        yield copy
        Path(copy).unlink()

    def filled(self, events: float, values_each: int = 10) -> Filled:
        """Logs of so many events at full scale. They are written once and shared, so copy one before changing it."""
        workload = Workload(events=self.size(events), values_each=values_each)
        if workload not in self._filled:
            ours = self.new_file()
            peers = self.new_file()
            our_cost, peer_cost = fill({Ours: ours, Peer: peers}, workload)
            self._filled[workload] = Filled(ours=ours, peers=peers, our_cost=our_cost, peer_cost=peer_cost)
        return self._filled[workload]
