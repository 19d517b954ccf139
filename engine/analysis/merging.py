"""Merging a number's neighbouring bins, for the reduct searches.

The searches count raw cases. On the fine bins that suit a scorecard, two or three numbers would tell every case apart,
and so look like a reduct whatever they say of the outcome.
"""

from bisect import bisect_right
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trisect.engine.analysis.sample import Numbering, Numbers, Sample
from trisect.engine.importing.numerals import quantile_cuts
from trisect.projections.model.estimators import ESTIMATORS
from trisect.projections.model.partition import Code

_BINS_UNDER_A_SCORECARD = 4


class MergedSample(NamedTuple):
    """A sample to search in. A merged bin has the code of its lowest part, so the sample is not one to decide by."""

    sample: Sample
    bins: int | None
    """The most bins that a number was left with, or None if there was no limit."""
    merged: tuple[str, ...]
    """The attributes that had more."""


def merge_bins(sample: Sample, bins: int | None) -> MergedSample:
    """Leave no number with more than so many bins. With no limit given, only a scorecard's bins are merged."""
    model = sample.rulebook.model
    if bins is None:
        if not ESTIMATORS[model.estimator.kind].is_recorded:
            return MergedSample(sample, bins=None, merged=())
        bins = _BINS_UNDER_A_SCORECARD

    codes = list(sample.codes)
    columns = list(sample.columns)
    merged = []
    for place, (name, attribute) in enumerate(model.attributes.items()):
        if not attribute.cuts:
            continue
        cases_by_bin = _cases_by_bin(codes[place], columns[place])
        if len(cases_by_bin) > bins:
            starts = [min(cases_by_bin), *quantile_cuts(cases_by_bin, bins)]
            codes[place], columns[place] = _merged_column(codes[place], columns[place], list(map(int, starts)))
            merged.append(name)
    return MergedSample(replace(sample, codes=codes, columns=columns), bins, tuple(merged))


def _cases_by_bin(codes: list[Code], column: Numbers) -> dict[int | float, int]:
    """How many cases are in each bin that has any. Missing is no bin."""
    counts = np.bincount(column, minlength=len(codes)).tolist()
    return {code: count for code, count in zip(codes, counts, strict=True) if count and isinstance(code, int)}


def _merged_column(codes: list[Code], column: Numbers, starts: list[int]) -> tuple[list[Code], Numbers]:
    """The codes and the column, once each bin has joined the last of the `starts` that is not above it."""
    numbering = Numbering()
    new_places = []
    for code in codes:
        if isinstance(code, int):
            code = starts[bisect_right(starts, code, lo=1) - 1]
        new_places.append(numbering[code])
    return list(numbering), np.array(new_places, np.int32)[column]
