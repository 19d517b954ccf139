"""Rows of codes packed into machine words, so that grouping them on any attributes is a mask and a sort."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trisect.engine.analysis.sample import Numbers

Subset = int
"""Attributes as the bits of a number."""


def members(subset: Subset) -> Iterator[int]:
    while subset:
        yield (lowest := subset & -subset).bit_length() - 1
        subset ^= lowest


def subset_of(places: Iterable[int]) -> Subset:
    return sum(1 << place for place in set(places))


def minimal(subsets: Iterable[Subset]) -> list[Subset]:
    """Those that hold no other, the shortest first."""
    kept: list[Subset] = []
    for each in sorted(set(subsets), key=lambda each: (each.bit_count(), each)):
        if not any(other & each == other for other in kept):
            kept.append(each)
    return kept


def starts(ordered: Numbers) -> Numbers:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.concatenate(([len(ordered) > 0], ordered[1:] != ordered[:-1])))


def dense(keys: Numbers) -> Numbers:
    """0, 1, … in place of the different keys."""
    return np.unique(keys, return_inverse=True)[1].astype(np.int64, copy=False)


@dataclass(frozen=True)
class Packed:
    words: Numbers
    """One row for each word, one column for each case."""
    fields: list[tuple[int, int, int]]
    """Each attribute's word, its shift there, and its width in bits."""
    room: int
    """How many low bits of a key are left free."""

    @classmethod
    def of(cls, columns: Sequence[Numbers], rows: int, room: int) -> "Packed":
        fields, word, shift = [], 0, room
        for column in columns:
            if shift + (width := int(column.max(initial=0)).bit_length()) > 63:
                word, shift = word + 1, room
            fields.append((word, shift, width))
            shift += width
        words = np.zeros((word + 1, rows), np.int64)
        for column, (word, shift, _) in zip(columns, fields, strict=True):
            words[word] |= np.left_shift(column, shift, dtype=np.int64)
        return cls(words, fields, room)

    @property
    def everything(self) -> Subset:
        return (1 << len(self.fields)) - 1

    def __len__(self) -> int:
        return int(self.words.shape[1])

    def take(self, rows: Numbers) -> "Packed":
        return replace(self, words=self.words[:, rows])

    def column(self, place: int) -> Numbers:
        word, shift, width = self.fields[place]
        found: Numbers = (self.words[word] >> shift) & ((1 << width) - 1)
        return found

    def keys(self, subset: Subset) -> Numbers:
        """Numbers that are equal just where rows agree on the subset."""
        masks: dict[int, int] = {}
        for place in members(subset):
            word, shift, width = self.fields[place]
            masks[word] = masks.get(word, 0) | ((1 << width) - 1) << shift
        (word, mask), *others = list(masks.items()) or [(0, 0)]
        keys: Numbers = self.words[word] & mask
        for word, mask in others:
            keys = dense(keys) * len(self) + dense(self.words[word] & mask)
        if others:
            keys = (dense(keys) if 2 * len(self).bit_length() + self.room > 63 else keys) << self.room
        return keys

    def differences(self, these: Numbers, those: Numbers) -> list[Subset]:
        """For pairs of rows, the attributes on which they differ."""
        unlike = replace(self, words=self.words[:, these] ^ self.words[:, those])
        bits = np.array([unlike.column(place) != 0 for place in range(len(self.fields))])
        return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(bits, axis=0, bitorder="little").T]


def blocks(packed: Packed, outcomes: Numbers, kinds: int) -> tuple[Packed, Numbers]:
    """One row for each block on all attributes, and how many of each outcome the block has."""
    _, first, block = np.unique(packed.keys(packed.everything), return_index=True, return_inverse=True)
    counts = np.bincount(block * kinds + outcomes, minlength=len(first) * kinds)
    return packed.take(first), counts.reshape(-1, kinds)
