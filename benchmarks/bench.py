"""What the parts of one run share: its settings, and the logs that it has filled."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from contenders import Ours, Peer, fill
from measure import Cost
from workload import Workload


class Filled(NamedTuple):
    ours: str
    peers: str
    our_cost: Cost
    peer_cost: Cost


@dataclass
class Bench:
    folder: Path
    scale: float
    data: Path
    rough_python: str | None
    _filled: dict[Workload, Filled] = field(default_factory=dict)
    _files: int = 0

    def size(self, count: float) -> int:
        return max(20, int(count * self.scale))

    def new_file(self, suffix: str = ".db") -> str:
        self._files += 1
        return str(self.folder / f"{self._files}{suffix}")

    def filled(self, events: float, values_each: int = 2) -> Filled:
        if (workload := Workload(self.size(events), values_each)) not in self._filled:
            paths = {Ours: self.new_file(), Peer: self.new_file()}
            self._filled[workload] = Filled(*paths.values(), *fill(paths, workload))
        return self._filled[workload]


SHAPES = {"1,024 blocks": 2, "a block per case": 10}
