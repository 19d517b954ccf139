"""From precedents in any order to distinct rows in one fixed order.

A *level* is what gets points of its own: a common value, all the other values together, a bin that occurs, or missing.
A *row* stands for all the precedents that have the same levels and the same outcome. Only whole numbers decide them,
so the floating point that follows sees the same input however the precedents and their codes were ordered.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trisect.projections.model.partition import Code

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

FEWEST_TO_NAME = 10
"""A card names no value, and no pair of conditions, with fewer precedents than this."""
LONGEST_NAME = 200
_LARGEST_KEY = 2**62


class CodedColumn(NamedTuple):
    """One attribute of every precedent."""

    name: str
    cuts: tuple[Fraction, ...]
    """Empty for a category."""
    codes: Sequence[Code]
    """The different codes in any order, whether they occur or not: a category's text, a number's bin, or None."""
    rows: NDArray[np.integer]
    """For each precedent, its index into `codes`."""


class Levels(NamedTuple):
    """An attribute's levels, numbered from 0: its values or bins in order, then the other values, then missing.

    Each has at least one precedent.
    """

    name: str
    is_number: bool
    values: tuple[str, ...]
    """A category's named values."""
    cuts: tuple[Fraction, ...]
    """Where each of a number's levels starts, after the first. An empty bin is part of the level below it, if any."""
    other: int | None
    missing: int | None
    sizes: Indices
    """How many precedents are at each level."""

    @property
    def known(self) -> int:
        """How many levels there are apart from missing."""
        if self.missing is None:
            return len(self.sizes)
        return self.missing


class DistinctRows(NamedTuple):
    """The precedents, with those that are alike merged."""

    attributes: list[Levels]
    levels: list[Indices]
    """For each attribute, the level of each row."""
    is_member: Flags
    sizes: Floats
    """How many precedents each row stands for."""
    row_of_precedent: Indices


def totals_by(groups: Indices, amounts: Floats, group_count: int) -> Floats:
    """The total amount in each group. The amounts are added in the order given."""
    totals = np.zeros(group_count)
    np.add.at(totals, groups, amounts)
    return totals


def distinct_rows(columns: Sequence[CodedColumn], is_member: Flags) -> DistinctRows:
    """Find each attribute's levels, and merge the precedents that these and the outcome do not tell apart."""
    attributes = []
    levels_of_codes = []
    key = is_member.astype(np.int64)
    key_limit = 2
    for column in columns:
        attribute, level_of_code = _find_levels(column)
        attributes.append(attribute)
        levels_of_codes.append(level_of_code)
        if key_limit * len(attribute.sizes) > _LARGEST_KEY:
            keys, key = np.unique(key, return_inverse=True)
            key_limit = len(keys)
        key = key * len(attribute.sizes) + level_of_code[column.rows]
        key_limit *= len(attribute.sizes)

    _, examples, row_of_precedent, sizes = np.unique(key, return_index=True, return_inverse=True, return_counts=True)
    levels = [
        level_of_code[column.rows[examples]] for column, level_of_code in zip(columns, levels_of_codes, strict=True)
    ]
    return DistinctRows(attributes, levels, is_member[examples], sizes.astype(np.float64), row_of_precedent)


def _find_levels(column: CodedColumn) -> tuple[Levels, Indices]:
    """A column's levels, and the level of each of its codes."""
    counts = np.bincount(column.rows.astype(np.intp), minlength=len(column.codes))
    count_of = {code: count for code, count in zip(column.codes, counts.tolist(), strict=True) if count}

    values: list[str] = []
    bins: list[int] = []
    if column.cuts:
        bins = sorted(int(code) for code in count_of if code is not None)
    else:
        values = sorted(code for code, count in count_of.items() if isinstance(code, str) and _can_name(code, count))
    own_codes: list[Code] = [*values, *bins]
    level_of = {code: level for level, code in enumerate(own_codes)}

    level_count = len(own_codes)
    other = None
    if any(code is not None and code not in level_of for code in count_of):
        other = level_count
        level_count += 1
    missing = None
    if None in count_of:
        missing = level_count
        level_of[None] = missing
        level_count += 1

    # If there is no level for the other values then they never occur, and any level will do for them.
    level_of_code = np.array([level_of.get(code, other or 0) for code in column.codes], dtype=np.intp)
    attribute = Levels(
        name=column.name,
        is_number=bool(column.cuts),
        values=tuple(values),
        cuts=tuple(column.cuts[bin_index - 1] for bin_index in bins[1:]),
        other=other,
        missing=missing,
        sizes=np.bincount(level_of_code, counts, level_count).astype(np.intp),
    )
    return attribute, level_of_code


def _can_name(value: str, count: int) -> bool:
    return count >= FEWEST_TO_NAME and len(value) <= LONGEST_NAME
