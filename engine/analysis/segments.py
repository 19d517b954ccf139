"""Held-out cases counted by period and by *segment*: all cases, or those with one value or range of an attribute."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from trisect.engine.analysis.sample import Numbers
from trisect.engine.analysis.trials import HeldOutCase
from trisect.engine.read.spellings import spelling
from trisect.events.conditions import describe
from trisect.events.model import Attribute, Model
from trisect.events.values import Raw
from trisect.projections.model.partition import Code, Codes

_MOST_VALUES = 50
"""An attribute's rarer values make one segment together."""
_RANGE_ENDS = (1 / 3, 2 / 3)
_SCORE = Attribute(cuts=tuple(Fraction(hundredths, 100) for hundredths in range(1, 100)))
"""An attribute that holds given probabilities need have no cuts of its own."""


class Segment(NamedTuple):
    """Some cases, in words. The one that holds them all has no attribute."""

    attribute: str | None
    name: str


class SegmentSums(NamedTuple):
    """Sums over the cases of some periods, with a place for each segment."""

    cases: Numbers
    due: Numbers
    """The cases whose outcomes could be in. The fields after it are of those that are."""
    known: Numbers
    members: Numbers
    with_probability: Numbers
    expected: Numbers
    """The sum of the probabilities."""
    variance: Numbers
    """That of the number of members, if the probabilities are right."""


class Segments:
    """The first segment holds all cases. Then each attribute that is not protected divides them in its own way."""

    def __init__(self, model: Model, periods: Sequence[Sequence[HeldOutCase]]) -> None:
        cases = [case for period in periods for case in period]
        period_of_case = np.repeat(np.arange(len(periods)), [len(period) for period in periods])
        amounts = _amounts(model, cases)
        self.segments: list[Segment] = []
        self.places: dict[str, slice] = {}
        """Where each attribute's segments stand."""
        tables = []
        for attribute, names, segment_of_case in _divisions(model, cases):
            if attribute is not None:
                self.places[attribute] = slice(len(self.segments), len(self.segments) + len(names))
            self.segments += [Segment(attribute, name) for name in names]
            cells = (period_of_case + 1) * len(names) + segment_of_case
            sums = [np.bincount(cells, amount, (len(periods) + 1) * len(names)) for amount in amounts]
            tables.append(np.reshape(sums, (len(amounts), -1, len(names))))
        self._before_period = np.concatenate(tables, axis=2).cumsum(axis=1)

    def between(self, start: int, end: int) -> SegmentSums:
        """The counts of the periods from `start` up to, but without, `end`."""
        *whole, expected, variance = self._before_period[:, end] - self._before_period[:, start]
        return SegmentSums._make([*np.rint(whole).astype(np.int64), expected, variance])

    def reaching_back(self, end: int, known: int) -> int | None:
        """The latest period from which there are so many known outcomes before `end`, if there is one."""
        known_before = SegmentSums._make(self._before_period[:, :, 0]).known
        start = int(np.searchsorted(known_before, known_before[end] - known, side="right")) - 1
        return start if start >= 0 else None


def _amounts(model: Model, cases: Sequence[HeldOutCase]) -> SegmentSums:
    """What each case adds to the counts.

    Under a horizon, quick outcomes count no sooner than slow ones, so the unknown ones hide nothing and none is due.
    """
    known = np.array([case.is_member is not None for case in cases])
    with_probability = known & np.array([case.ruling.denominator > 0 for case in cases])
    probabilities = np.array([case.ruling.numerator / (case.ruling.denominator or 1) for case in cases])
    expected = np.where(with_probability, probabilities, 0)
    return SegmentSums(
        cases=np.ones(len(cases)),
        due=known if model.horizon else np.ones(len(cases)),
        known=known,
        members=np.array([bool(case.is_member) for case in cases]),
        with_probability=with_probability,
        expected=expected,
        variance=expected * (1 - expected),
    )


def _divisions(model: Model, cases: Sequence[HeldOutCase]) -> Iterator[tuple[str | None, list[str], Numbers]]:
    """Each way to divide the cases: its attribute, the names of its segments, and each case's place among those."""
    yield None, ["all cases"], np.zeros(len(cases), np.int64)
    for name, attribute in model.attributes.items():
        if attribute.protected:
            continue
        values = [case.values.get(name) for case in cases]
        is_score = name == model.estimator.attribute
        codes = Codes(name, _SCORE if is_score else attribute)
        if codes.cuts:
            codes = _in_thirds(codes, [codes[value] for value in values])
        coded = [codes[value] for value in values]
        sizes = Counter(coded)
        common = sorted(sizes, key=lambda code: (-sizes[code], repr(code)))[:_MOST_VALUES]
        latest_value = dict(zip(coded, values, strict=True))
        names = [_segment_name(codes, code, latest_value[code]) for code in common]
        if len(sizes) > len(common):
            names.append(f"{name} has a rare value")
        places = {code: place for place, code in enumerate(common)}
        yield name, names, np.array([places.get(code, len(common)) for code in coded])


def _segment_name(codes: Codes, code: Code, example: Raw) -> str:
    if isinstance(code, str):
        return describe({codes.name: spelling(example, code)})
    return describe({codes.name: codes.meaning(code)})


def _in_thirds(codes: Codes, coded: Sequence[Code]) -> Codes:
    """With only the cuts that come nearest to making three equal ranges. A fine bin holds too few cases to judge."""
    bins = [code for code in coded if isinstance(code, int)]
    below_cut = np.bincount(np.array(bins, np.int64), minlength=len(codes.cuts) + 1).cumsum()[:-1]
    kept = {codes.cuts[int(np.abs(below_cut - end * len(bins)).argmin())] for end in _RANGE_ENDS}
    return Codes(codes.name, Attribute(cuts=tuple(sorted(kept))))
