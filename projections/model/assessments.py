"""Probabilities that were supplied from outside, and which of them applies to a block.

A set of assessments is a *mask*: a whole number with a bit for each. So a block finds its own with one AND for each
attribute, and the latest of them is the highest bit.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import repeat
from operator import and_, attrgetter, itemgetter
from typing import NamedTuple

from trisect.events.conditions import Test
from trisect.projections.model.partition import Code, Key, Partition, Selector

PAGE = 4_096
"""How many assessments share a mask. With no limit, masks would take room by the square of their number."""
_entry = attrgetter("entry")


class Assessment(NamedTuple):
    """The probability of a target in the blocks that meet a condition."""

    entry: int
    """The position at which it was made."""
    target: str
    where: Mapping[str, Test]
    probability: Fraction


class _Clauses:
    """What the assessments of a page ask of one place in a key."""

    def __init__(self) -> None:
        self.silent = -1
        """The mask of those that ask nothing."""
        self.asking_for: dict[frozenset[Code], int] = {}
        self._allowing: dict[Code, int] = {}

    def add(self, codes: frozenset[Code], mask: int) -> None:
        self.silent &= ~mask
        self.asking_for[codes] = self.asking_for.get(codes, 0) | mask
        for code in codes:
            self._allowing[code] = self._allowing.get(code, 0) | mask

    def met_by(self, code: Code) -> int:
        return self.silent | self._allowing.get(code, 0)


class _Page:
    """Some assessments in the order in which they were made. The first has the lowest bit."""

    def __init__(self) -> None:
        self.assessments: list[Assessment] = []
        self.of_target: dict[str, int] = defaultdict(int)
        self.clauses: dict[int, _Clauses] = {}
        self.ended_at: dict[int, int] = {}
        """A position for each entry that was lifted or replaced."""
        self._endings = [(0, 0)]
        """Positions, each with the mask of those that had ended by then."""

    def add(self, assessments: Sequence[Assessment], partition: Partition) -> None:
        with_test: dict[tuple[str, Test], int] = defaultdict(int)
        for number, assessment in enumerate(assessments, start=len(self.assessments)):
            bit = 1 << number
            self.of_target[assessment.target] |= bit
            for test in assessment.where.items():
                with_test[test] |= bit
        clauses = defaultdict(_Clauses, self.clauses)  # A copy, since another thread may be going through them.
        for (name, test_of_name), mask in with_test.items():
            ((place, codes),) = partition.selector({name: test_of_name})
            clauses[place].add(codes, mask)
        self.clauses = clauses
        self.assessments += assessments

    def bit_of(self, entry: int) -> int:
        return 1 << bisect_left(self.assessments, entry, key=_entry)

    def end(self, entry: int, position: int) -> None:
        self.ended_at[entry] = position
        self._endings.append((position, self.ended_by(position) | self.bit_of(entry)))

    def made_by(self, position: int) -> int:
        return self.bit_of(position + 1) - 1

    def ended_by(self, position: int) -> int:
        _, mask = self._endings[bisect_right(self._endings, position, key=itemgetter(0)) - 1]
        return mask

    def taking_in(self, target: str, key: Key, mask: int) -> int:
        """Those in the mask that take in a block."""
        mask &= self.of_target.get(target, 0)
        for place, clauses in self.clauses.items():
            if not mask:
                break
            mask &= clauses.met_by(key[place])
        return mask

    def latest_for_each(self, target: str, keys: Sequence[Key], mask: int) -> Iterator[Assessment | None]:
        """The latest of `taking_in` for many blocks. Going column by column keeps the loop out of Python."""
        masks: Iterable[int] = repeat(mask & self.of_target.get(target, 0), len(keys))
        for place, clauses in self.clauses.items():
            codes = list(map(itemgetter(place), keys))
            met_by = {code: clauses.met_by(code) for code in set(codes)}
            masks = map(and_, masks, map(met_by.__getitem__, codes))
        by_bit_length = [None, *self.assessments]
        return map(by_bit_length.__getitem__, map(int.bit_length, masks))

    def listed(self, mask: int) -> Iterator[Assessment]:
        """Those in the mask, the earliest first."""
        while mask:
            lowest = mask & -mask
            yield self.assessments[lowest.bit_length() - 1]
            mask ^= lowest


class Ledger:
    """The assessments that were made under one model, and when each ended.

    It is only added to, in the order of positions, so earlier states can read it while it grows.
    """

    def __init__(self, partition: Partition) -> None:
        self._partition = partition
        self.pages: list[_Page] = []

    def add(self, assessments: Sequence[Assessment]) -> None:
        """Take in further ones. Many at once are much quicker than one by one."""
        while assessments:
            if not self.pages or len(self.pages[-1].assessments) == PAGE:
                self.pages.append(_Page())
            room = PAGE - len(self.pages[-1].assessments)
            self.pages[-1].add(assessments[:room], self._partition)
            assessments = assessments[room:]

    def end(self, entry: int, position: int) -> None:
        """The one that was made at the position `entry` is lifted or replaced."""
        self.pages[self.page_number(entry)].end(entry, position)

    def page_number(self, entry: int) -> int:
        """Which page has the one that was made at this position."""
        return bisect_right(self.pages, entry, key=lambda page: page.assessments[0].entry) - 1

    def at(self, position: int) -> "Assessments":
        """Those in force at a position."""
        return Assessments(self, [page.made_by(position) & ~page.ended_by(position) for page in self.pages])

    def changes_for(self, target: str, key: Key, after: int, until: int) -> list[int]:
        """The positions between two at which an assessment that takes in a block was made or ended, in order."""
        positions: set[int] = set()
        for page in self.pages:
            made = page.taking_in(target, key, page.made_by(until) & ~page.made_by(after))
            positions.update(assessment.entry for assessment in page.listed(made))
            ended = page.taking_in(target, key, page.ended_by(until) & ~page.ended_by(after))
            positions.update(page.ended_at[assessment.entry] for assessment in page.listed(ended))
        return sorted(positions)


class Assessments:
    """Some of a ledger's, which are in force together. There is at most one for a target and a set of blocks."""

    def __init__(self, ledger: Ledger, masks: list[int]) -> None:
        self.ledger = ledger
        self._masks = masks
        self._pages = [(page, mask) for page, mask in zip(ledger.pages, masks, strict=False) if mask]

    def __iter__(self) -> Iterator[Assessment]:
        """The earliest first."""
        for page, mask in self._pages:
            yield from page.listed(mask)

    def emptied(self) -> "Assessments":
        """None of them."""
        return Assessments(self.ledger, [0] * len(self._masks))

    def including(self, assessment: Assessment) -> "Assessments":
        """These, and one of those that they were emptied of."""
        number = self.ledger.page_number(assessment.entry)
        masks = list(self._masks)
        masks[number] |= self.ledger.pages[number].bit_of(assessment.entry)
        return Assessments(self.ledger, masks)

    def of(self, target: str, selector: Selector) -> Assessment | None:
        """The one that was made for just these blocks."""
        asked = dict(selector)
        for page, mask in self._pages:
            if not asked.keys() <= page.clauses.keys():
                continue
            alike = mask & page.of_target.get(target, 0)
            for place, clauses in page.clauses.items():
                alike &= clauses.asking_for.get(asked[place], 0) if place in asked else clauses.silent
            if alike:
                return next(page.listed(alike))
        return None

    def matching(self, target: str, key: Key) -> Assessment | None:
        """The latest that takes in a block."""
        for page, mask in reversed(self._pages):
            if found := page.taking_in(target, key, mask):
                return page.assessments[found.bit_length() - 1]
        return None

    def matching_each(self, target: str, keys: Sequence[Key]) -> list[Assessment | None]:
        """`matching` for each of many blocks."""
        found: list[Assessment | None] = [None] * len(keys)
        for page, mask in self._pages:
            on_page = page.latest_for_each(target, keys, mask)
            found = [later or earlier for earlier, later in zip(found, on_page, strict=True)]
        return found
