"""Rows of codes packed into machine words, so that grouping them on any attributes is a mask and a sort.

A search groups the same rows into blocks thousands of times, each time on other attributes. So each attribute gets
a few bits of a 64-bit word. Clearing the bits of the unwanted attributes then leaves a *key* for each row: a number
that two rows share exactly when they are in the same block.

An attribute is known by its *place* among the model's attributes, and a set of attributes by a bit for each place.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trisect.engine.analysis.sample import Numbers

Subset = int
"""A set of attributes. Bit `place` is set if the attribute at that place belongs to it."""

NO_ATTRIBUTES: Subset = 0

_WORD_BITS = 63
"""The sign bit is left alone."""


def members(subset: Subset) -> Iterator[int]:
    """The places in a subset, ascending."""
    while subset:
        lowest_bit = subset & -subset
        yield lowest_bit.bit_length() - 1
        subset ^= lowest_bit


def subset_of(places: Iterable[int]) -> Subset:
    """The subset that holds these places."""
    return sum(1 << place for place in set(places))


def including(subset: Subset, place: int) -> Subset:
    """The subset with one attribute added."""
    return subset | (1 << place)


def without(subset: Subset, place: int) -> Subset:
    """The subset with one attribute removed."""
    return subset & ~(1 << place)


def by_size(subsets: Iterable[Subset]) -> list[Subset]:
    """The different subsets, the shortest first."""
    return sorted(set(subsets), key=lambda subset: (subset.bit_count(), subset))


def minimal(subsets: Iterable[Subset]) -> list[Subset]:
    """The subsets that contain none of the others, the shortest first."""
    kept: list[Subset] = []
    for subset in by_size(subsets):
        if not any(shorter & subset == shorter for shorter in kept):
            kept.append(subset)
    return kept


def starts(ordered: Numbers) -> Numbers:
    """The index at which each run of equal values begins."""
    has_first = len(ordered) > 0
    differs_from_previous = ordered[1:] != ordered[:-1]
    return np.flatnonzero(np.concatenate(([has_first], differs_from_previous)))


def dense(keys: Numbers) -> Numbers:
    """Renumber the keys as 0, 1, 2 and so on, keeping their order. Equal keys get equal numbers."""
    _, numbers = np.unique(keys, return_inverse=True)
    return numbers.astype(np.int64, copy=False)


class BitField(NamedTuple):
    """Where one attribute's codes are kept: `width` bits of a word, from bit `shift` up."""

    word: int
    shift: int
    width: int


@dataclass(frozen=True)
class Packed:
    """Rows of attribute codes, each packed into as few words as it needs."""

    words: Numbers
    """Indexed by word, then by row."""
    fields: list[BitField]
    """One for each attribute."""
    room: int
    """How many low bits of a key are left free, so that a label can be sorted along with it."""

    @classmethod
    def of(cls, columns: Sequence[Numbers], rows: int, room: int) -> "Packed":
        """Pack one column of codes for each attribute. `rows` is their length, since there may be no columns."""
        fields = []
        word = 0
        shift = room
        for column in columns:
            width = int(column.max(initial=0)).bit_length()
            if shift + width > _WORD_BITS:
                word += 1
                shift = room
            fields.append(BitField(word, shift, width))
            shift += width

        words = np.zeros((word + 1, rows), np.int64)
        for column, field in zip(columns, fields, strict=True):
            words[field.word] |= np.left_shift(column, field.shift, dtype=np.int64)
        return cls(words, fields, room)

    @property
    def everything(self) -> Subset:
        """The set of all attributes."""
        return (1 << len(self.fields)) - 1

    def __len__(self) -> int:
        return int(self.words.shape[1])

    def missing_from(self, subset: Subset) -> Iterator[int]:
        """The places of the attributes that the subset lacks, ascending."""
        return members(self.everything & ~subset)

    def take(self, rows: Numbers) -> "Packed":
        """Only the rows at these indexes."""
        return replace(self, words=self.words[:, rows])

    def column(self, place: int) -> Numbers:
        """Each row's code for one attribute."""
        word, shift, width = self.fields[place]
        codes: Numbers = (self.words[word] >> shift) & ((1 << width) - 1)
        return codes

    def keys(self, subset: Subset) -> Numbers:
        """A number for each row, equal exactly where rows agree on the subset. Its low `room` bits are 0."""
        (word, mask), *other_words = self._masks(subset).items()
        keys: Numbers = self.words[word] & mask
        if not other_words:
            return keys

        # Several words do not fit in one key, but their renumbered values do: each is less than the number of rows.
        for word, mask in other_words:
            keys = dense(keys) * len(self) + dense(self.words[word] & mask)
        if 2 * len(self).bit_length() + self.room > _WORD_BITS:
            keys = dense(keys)
        return keys << self.room

    def _masks(self, subset: Subset) -> dict[int, int]:
        """The bits that the subset's attributes take up, by word. There is always at least one word."""
        if not subset:
            return {0: 0}
        masks: dict[int, int] = {}
        for place in members(subset):
            word, shift, width = self.fields[place]
            bits = ((1 << width) - 1) << shift
            masks[word] = masks.get(word, 0) | bits
        return masks

    def differences(self, these: Numbers, those: Numbers) -> list[Subset]:
        """For each pair of rows, one from `these` and one from `those`, the attributes on which they differ."""
        changed_bits = replace(self, words=self.words[:, these] ^ self.words[:, those])
        differs = np.array([changed_bits.column(place) != 0 for place in range(len(self.fields))])
        bytes_by_pair = np.packbits(differs, axis=0, bitorder="little").T
        return [int.from_bytes(pair.tobytes(), "little") for pair in bytes_by_pair]


def blocks(packed: Packed, outcomes: Numbers, kinds: int) -> tuple[Packed, Numbers]:
    """One row for each block on all attributes, and the block's count of each of the `kinds` of outcome."""
    _, first_rows, block_of_row = np.unique(packed.keys(packed.everything), return_index=True, return_inverse=True)
    counts = np.bincount(block_of_row * kinds + outcomes, minlength=len(first_rows) * kinds)
    return packed.take(first_rows), counts.reshape(-1, kinds)
