"""Many open cases at once, as an array for each field. A fit sifts tens of thousands of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from sys import intern
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trisect.projections.storage.precedent_rows import CaseToLearnFrom

Wholes = NDArray[np.int64]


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
        columns = list(zip(*cases, strict=True)) or [()] * len(CaseToLearnFrom._fields)
        number, opening, opened, lot, last_position, outcome, is_evidence, stated = columns
        return cls(
            number=np.array(number, np.int64),
            opening=np.array(opening, np.int64),
            opened=np.array(opened, np.int64),
            lot=np.array(lot, np.int64),
            last_position=np.array(last_position, np.int64),
            outcome=np.array(list(map(intern, outcome)), object),
            is_evidence=np.array(is_evidence, bool),
            stated=np.array(stated, np.int64),
        )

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
