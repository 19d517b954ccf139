"""What the parts of one run share: its settings, and the logs that it has filled."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from contenders import Ours, Peer, fill
from measure import Cost
from workload import Workload

SHAPES = {"1,024 blocks": 2, "a block per case": 10}
"""The two shapes of log that most parts measure, and how many values each attribute has in them."""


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

    def filled(self, events: float, values_each: int = 2) -> Filled:
        """Logs of so many events at full scale. They are written once and shared, so copy one before changing it."""
        workload = Workload(events=self.size(events), values_each=values_each)
        if workload not in self._filled:
            ours = self.new_file()
            peers = self.new_file()
            our_cost, peer_cost = fill({Ours: ours, Peer: peers}, workload)
            self._filled[workload] = Filled(ours=ours, peers=peers, our_cost=our_cost, peer_cost=peer_cost)
        return self._filled[workload]
