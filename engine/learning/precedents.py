"""Precedents: the cases with a known outcome, as they stood when they were decided.

This is the one place that selects them. Fits use it, and so does every analysis of a scorecard log.
"""

from collections.abc import Sequence
from itertools import compress, islice
from math import ceil
from typing import NamedTuple

from trisect.engine.learning.cohorts import is_settled
from trisect.engine.learning.stories import Stories, Story
from trisect.events.model import Model
from trisect.projections.storage.precedent_rows import OpenCase, newest_cases
from trisect.projections.storage.snapshot import Snapshot

MOST_PRECEDENTS = 20_000
"""A fit learns from only so many of the latest, so that it takes about as long in any log."""
_READ_IN_FULL = 3
"""Once so many times that number of cases have not yielded enough, about as many again are drawn from the rest."""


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


def select(snapshot: Snapshot, model: Model, now: int | None, stories: Stories, most: int | None) -> Selection:
    """The latest precedents, or with no `most` all of them, when the log's clock is at `now`."""
    cases, counts = _newest_with_enough(snapshot, model, now or 0, most)
    with_outcome = [case.is_evidence for case in cases]
    evidence = list(compress(cases, with_outcome))
    precedents: list[Precedent] = []
    unsettled = []
    too_soon = 0
    told = stories.of(snapshot, evidence, model.decide_at)
    for case, story, is_counted in zip(evidence, told, compress(counts, with_outcome), strict=True):
        if story.too_soon:
            too_soon += 1
        elif is_counted:
            precedents.append(Precedent(case, story))
        else:
            unsettled.append(Precedent(case, story))
    return Selection(precedents, unsettled, too_soon)


def _newest_with_enough(
    snapshot: Snapshot, model: Model, now: int, most: int | None
) -> tuple[Sequence[OpenCase], Sequence[bool]]:
    """The newest cases, back to where `most` of them have an outcome that counts; and whether each one does."""
    if model.horizon:  # It takes the place of cohorts: every outcome is counted at the same age.
        mature = list(islice(newest_cases(snapshot, evidence_only=True), most))
        return mature, [True] * len(mature)
    cases = list(islice(newest_cases(snapshot, evidence_only=False), most))
    counts = is_settled(cases, now, model.settled)
    if most is None or len(cases) < most:
        return cases, counts.tolist()
    every = 1
    while counts.sum() < most:
        if every == 1 and len(cases) >= _READ_IN_FULL * most:
            about_all = max(case.number for case in cases)
            every = ceil(about_all / len(cases))
        older = newest_cases(snapshot, evidence_only=False, older_than=cases[-1], every=every)
        more = list(islice(older, most // 2))
        if not more:
            return cases, counts.tolist()
        cases += more
        counts = is_settled(cases, now, model.settled)
    end = counts.nonzero()[0][most - 1] + 1
    return cases[:end], counts[:end].tolist()
