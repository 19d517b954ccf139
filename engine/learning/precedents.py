"""Precedents: the cases with a known outcome, as they stood when they were decided.

This is the one place that selects them. Fits use it, and so does every analysis of a scorecard log.
"""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import compress, islice
from math import ceil
from typing import NamedTuple, Protocol

import numpy as np

from trisect.engine.learning.cohorts import Settling, settling
from trisect.engine.learning.stories import Stories, Story
from trisect.events.model import Model
from trisect.projections.storage.precedent_rows import OpenCase, newest_cases
from trisect.projections.storage.snapshot import Snapshot

MOST_PRECEDENTS = 20_000
"""A fit learns from only so many of the latest, so that it takes about as long in any log."""
_READ_IN_FULL = 3
"""Once so many times that number of cases have not yielded enough, about as many again are drawn from the rest."""


class Cases(Protocol):
    """The open cases at one moment: a position of a log, or a date that a backtest has reached."""

    def newest(self, evidence_only: bool, older_than: OpenCase | None = None, every: int = 1) -> Iterator[OpenCase]:
        """By the date of their opening, latest first. With `every` above 1, just one case in so many."""

    def stories(self, cases: Sequence[OpenCase], decide_at: timedelta) -> list[Story]:
        """What was known of each of these."""


class LoggedCases:
    """Those that a log holds at a snapshot."""

    def __init__(self, snapshot: Snapshot, stories: Stories) -> None:
        self._snapshot = snapshot
        self._stories = stories

    def newest(self, evidence_only: bool, older_than: OpenCase | None = None, every: int = 1) -> Iterator[OpenCase]:
        """By the date of their opening, latest first. With `every` above 1, just one case in so many."""
        return newest_cases(self._snapshot, evidence_only, older_than, every)

    def stories(self, cases: Sequence[OpenCase], decide_at: timedelta) -> list[Story]:
        """What was known of each of these."""
        return self._stories.of(self._snapshot, cases, decide_at)


class Precedent(NamedTuple):
    """A case with an outcome, and what was known of it."""

    case: OpenCase
    story: Story


class Selection(NamedTuple):
    """The precedents, newest first, and what was left out."""

    precedents: list[Precedent]
    unsettled: list[Precedent]
    """These have their outcome, but must wait for their cohort."""
    too_soon: int
    """How many had their outcome before their decision point."""
    given_up: int
    """How many pending cases have waited too long to hold anybody back."""


def select(source: Cases, model: Model, now: int | None, most: int | None) -> Selection:
    """The latest precedents, or with no `most` all of them, when the log's clock is at `now`."""
    cases, cohorts = _newest_with_enough(source, model, now or 0, most)
    with_outcome = [case.is_evidence for case in cases]
    evidence = list(compress(cases, with_outcome))
    counts = compress(cohorts.counts.tolist(), with_outcome)
    precedents: list[Precedent] = []
    unsettled = []
    too_soon = 0
    for case, story, is_counted in zip(evidence, source.stories(evidence, model.decide_at), counts, strict=True):
        if story.too_soon:
            too_soon += 1
        elif is_counted:
            precedents.append(Precedent(case, story))
        else:
            unsettled.append(Precedent(case, story))
    return Selection(precedents, unsettled, too_soon, cohorts.given_up)


def _newest_with_enough(source: Cases, model: Model, now: int, most: int | None) -> tuple[list[OpenCase], Settling]:
    """The newest cases, back to where `most` of them have an outcome that counts; and how their cohorts stand."""
    if model.horizon:  # It takes the place of cohorts: no outcome counts before its case has reached that age.
        mature = list(islice(source.newest(evidence_only=True), most))
        return mature, Settling(np.ones(len(mature), bool), given_up=0)
    cases = list(islice(source.newest(evidence_only=False), most))
    cohorts = settling(cases, now, model.settled)
    if most is None or len(cases) < most:
        return cases, cohorts
    every = 1
    while cohorts.counts.sum() < most:
        if every == 1 and len(cases) >= _READ_IN_FULL * most:
            about_all = max(case.number for case in cases)
            every = ceil(about_all / len(cases))
        older = source.newest(evidence_only=False, older_than=cases[-1], every=every)
        more = list(islice(older, most // 2))
        if not more:
            return cases, cohorts
        cases += more
        cohorts = settling(cases, now, model.settled)
    end = cohorts.counts.nonzero()[0][most - 1] + 1
    return cases[:end], cohorts
