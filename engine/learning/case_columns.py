"""Many open cases at once, as an array for each field. A fit sifts tens of thousands of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from sys import intern
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trisect.projections.storage.precedent_rows import CaseToLearnFrom

Wholes = NDArray[np.int64]

_AT_ONCE = 20_000
_NOT_WHOLES = {"outcome": object, "is_evidence": bool}
_ROW = np.dtype([(name, _NOT_WHOLES.get(name, np.int64)) for name in CaseToLearnFrom._fields])


@dataclass(frozen=True)
class CaseColumns:
    """The fields are those of `CaseToLearnFrom`, in the same order."""

    number: Wholes
    opening: Wholes
    opened: Wholes
    lot: Wholes
    last_position: Wholes
    outcome: NDArray[np.object_]
    is_evidence: NDArray[np.bool_]
    stated: Wholes

    @classmethod
    def of(cls, cases: Iterable[tuple[Any, ...]]) -> "CaseColumns":
        """From rows with the fields of `CaseToLearnFrom`."""
        remaining = iter(cases)
        batches = [np.empty(0, _ROW)]
        while len(batch := np.fromiter(islice(remaining, _AT_ONCE), _ROW)):
            batch["outcome"] = list(map(intern, batch["outcome"]))  # Until now, each row had a string of its own.
            batches.append(batch)
        return cls(*(np.concatenate([batch[name] for batch in batches]) for name in CaseToLearnFrom._fields))

    def __len__(self) -> int:
        return len(self.number)

    def __getitem__(self, which: slice | NDArray[Any]) -> "CaseColumns":
        """Some of the cases: by a slice, by their indexes, or by a flag for each."""
        return CaseColumns(*(column[which] for column in vars(self).values()))

    def __add__(self, later: "CaseColumns") -> "CaseColumns":
        return CaseColumns(*map(np.concatenate, zip(vars(self).values(), vars(later).values(), strict=True)))

    def last(self) -> CaseToLearnFrom:
        """The last of them."""
        return CaseToLearnFrom._make(column.item(-1) for column in vars(self).values())

    def newest_first(self) -> "CaseColumns":
        """In the order of `newest_cases`."""
        return self[np.lexsort((self.opening, self.lot, self.opened))[::-1]]

    def older_than(self, case: CaseToLearnFrom) -> NDArray[np.bool_]:
        """Whether each comes after a case in that order."""
        by_lot = (self.lot < case.lot) | ((self.lot == case.lot) & (self.opening < case.opening))
        is_older: NDArray[np.bool_] = (self.opened < case.opened) | ((self.opened == case.opened) & by_lot)
        return is_older
