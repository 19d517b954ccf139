"""Precedents: the cases with a known outcome, as they stood when they were decided.

This is the one place that selects them. Fits use it, and so does every analysis of a scorecard log.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from math import ceil
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from trisect.engine.learning.case_columns import CaseColumns
from trisect.engine.learning.cohorts import Settling, settling
from trisect.engine.learning.stories import Story
from trisect.events.clock import MICROSECOND
from trisect.events.model import Model
from trisect.projections.storage.precedent_rows import CaseToLearnFrom

MOST_PRECEDENTS = 20_000
"""A fit learns from only so many of the latest, so that it takes about as long in any log."""
_STORIES_AT_ONCE = 5_000
_READ_IN_FULL = 3
"""Once so many times that number of cases have not yielded enough, about as many again are drawn from the rest."""


class Cases(Protocol):
    """The open cases at one moment: a position of a log, or a date that a backtest has reached."""

    def newest(
        self, most: int | None, evidence_only: bool, older_than: CaseToLearnFrom | None = None, every: int = 1
    ) -> CaseColumns:
        """By the date of their opening, latest first. With `every` above 1, just one case in so many."""

    def stories(self, cases: CaseColumns, decide_at: timedelta) -> list[Story]:
        """What was known of each of these."""


@dataclass(frozen=True)
class Precedents:
    """Cases with an outcome, and what was known of each."""

    cases: CaseColumns
    stories: list[Story]

    def __len__(self) -> int:
        return len(self.stories)


class Selection(NamedTuple):
    """The precedents, newest first, and what was left out."""

    precedents: Precedents
    latest: Precedents
    """The cases whose outcomes came to count last, settled or not."""
    unsettled: int
    """How many have their outcome, but must wait for their cohort."""
    too_soon: int
    """How many had their outcome before their decision point."""
    given_up: int
    """How many pending cases have waited too long to hold anybody back."""


def select(source: Cases, model: Model, now: int | None, most: int | None, most_latest: int = 0) -> Selection:
    """The latest precedents, or with no `most` all of them, when the log's clock is at `now`."""
    cases, cohorts = _newest_with_enough(source, model, now or 0, most)
    evidence = cases[cases.is_evidence]
    is_settled = cohorts.counts[: len(cases)][cases.is_evidence]
    latest_first = _by_latest_outcome(evidence, model)

    # The unsettled can be many, and most are only counted. So they are read only if their dates look too soon.
    is_read = is_settled | (evidence.stated < evidence.opened + model.decide_at // MICROSECOND)
    stories = np.empty(len(evidence), object)
    too_soon = np.zeros(len(evidence), bool)
    while True:
        latest = latest_first[~too_soon[latest_first]][:most_latest]
        is_read[latest] = True
        read = source.stories(evidence[is_read], model.decide_at)
        stories[is_read] = np.fromiter(read, object)
        too_soon[is_read] = [story.too_soon for story in read]
        if not too_soon[latest].any():
            break

    used = is_settled & ~too_soon
    return Selection(
        precedents=Precedents(evidence[used], stories[used].tolist()),
        latest=Precedents(evidence[latest], stories[latest].tolist()),
        unsettled=int((~is_settled & ~too_soon).sum()),
        too_soon=int(too_soon.sum()),
        given_up=cohorts.given_up,
    )


def all_precedents(source: Cases, model: Model, now: int | None) -> Iterator[tuple[str, Story]]:
    """The outcome and the story of each that `select` gives with no `most`, by case number. Few are held at once."""
    cases, cohorts = _newest_with_enough(source, model, now or 0, most=None)
    settled = np.flatnonzero(cases.is_evidence & cohorts.counts)
    settled = settled[np.argsort(cases.number[settled])]
    for start in range(0, len(settled), _STORIES_AT_ONCE):
        batch = cases[settled[start : start + _STORIES_AT_ONCE]]
        for outcome, story in zip(batch.outcome, source.stories(batch, model.decide_at), strict=True):
            if not story.too_soon:
                yield outcome, story


def _by_latest_outcome(cases: CaseColumns, model: Model) -> NDArray[np.intp]:
    """Their indexes, by when their outcomes came to count. The order of a table's rows breaks no tie."""
    counted_from = cases.stated
    if model.horizon:
        counted_from = np.maximum(counted_from, cases.opened + model.horizon // MICROSECOND)
    return np.lexsort((-cases.last_position, -cases.lot, -counted_from))


def _newest_with_enough(source: Cases, model: Model, now: int, most: int | None) -> tuple[CaseColumns, Settling]:
    """The newest cases, back to where `most` of them have an outcome that counts; and how their cohorts stand."""
    if model.horizon:  # It takes the place of cohorts: no outcome counts before its case has reached that age.
        mature = source.newest(most, evidence_only=True)
        return mature, Settling(np.ones(len(mature), bool), given_up=0)
    cases = source.newest(most, evidence_only=False)
    cohorts = settling(cases, now, model.settled)
    if most is None or len(cases) < most:
        return cases, cohorts
    every = 1
    while cohorts.counts.sum() < most:
        if every == 1 and len(cases) >= _READ_IN_FULL * most:
            about_all = int(cases.number.max())
            every = ceil(about_all / len(cases))
        more = source.newest(most // 2, evidence_only=False, older_than=cases.last(), every=every)
        if not more:
            return cases, cohorts
        cases += more
        cohorts = settling(cases, now, model.settled)
    end = cohorts.counts.nonzero()[0][most - 1] + 1
    return cases[:end], cohorts
