"""The open cases of a log, as fits read them. From one fit to the next few have changed, so only those are read."""

from datetime import timedelta
from itertools import islice

import numpy as np

from trisect.engine.learning.case_columns import CaseColumns
from trisect.engine.learning.stories import Stories, Story
from trisect.projections.storage.precedent_rows import SCATTER, CaseToLearnFrom, changed_cases, newest_cases
from trisect.projections.storage.snapshot import Snapshot

_MOST_KEPT = 80_000
"""They take about 60 bytes each."""
_MOST_EVENTS_FOLLOWED = 100_000
"""After more than this, starting again is as quick."""


class LoggedCases:
    """Those that a log holds at a snapshot. It keeps the newest of them, with no gaps, and reads older ones if asked.

    It serves one log, at positions that never go back and with no erasure in between.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._stories = Stories()
        self._forget()

    def _forget(self) -> None:
        self._kept = CaseColumns.of([])
        self._oldest: CaseToLearnFrom | None = None
        """Unless it has them all, it has every case back to this one."""
        self._has_all = False

    def move_to(self, snapshot: Snapshot) -> None:
        """Go on to the end of the tables."""
        after = self._snapshot.position
        if snapshot.position - after > _MOST_EVENTS_FOLLOWED or not self._kept:
            self._forget()
        else:
            changed = CaseColumns.of(changed_cases(snapshot, after, back_to=None if self._has_all else self._oldest))
            unchanged = self._kept[~np.isin(self._kept.number, changed.number)]
            self._kept = (changed[changed.opening > 0] + unchanged).newest_first()
        if len(self._kept) > _MOST_KEPT:
            self._kept = self._kept[:_MOST_KEPT]
            self._oldest = self._kept.last()
            self._has_all = False
        self._snapshot = snapshot

    def newest(
        self, most: int | None, evidence_only: bool, older_than: CaseToLearnFrom | None = None, every: int = 1
    ) -> CaseColumns:
        """By the date of their opening, latest first. With `every` above 1, just one case in so many."""
        found = self._among_kept(most, evidence_only, older_than, every)
        if self._has_all or len(found) == most:
            return found
        if most is not None and every == 1 and len(self._kept) < _MOST_KEPT:
            self._keep_older(most)
            found = self._among_kept(most, evidence_only, older_than, every)
        if self._has_all or len(found) == most:
            return found
        start = min(filter(None, (older_than, self._oldest)), key=_place_in_order, default=None)
        rest = newest_cases(self._snapshot, evidence_only, start, every)
        return found + CaseColumns.of(islice(rest, None if most is None else most - len(found)))

    def _among_kept(
        self, most: int | None, evidence_only: bool, older_than: CaseToLearnFrom | None, every: int
    ) -> CaseColumns:
        kept = self._kept
        wanted = (kept.number * SCATTER >> 16) % every == 0
        if evidence_only:
            wanted &= kept.is_evidence
        if older_than is not None:
            wanted &= kept.older_than(older_than)
        return kept[np.flatnonzero(wanted)[:most]]

    def _keep_older(self, count: int) -> None:
        older = newest_cases(self._snapshot, evidence_only=False, older_than=self._oldest)
        more = CaseColumns.of(islice(older, count))
        self._kept += more
        self._has_all = len(more) < count
        if more:
            self._oldest = more.last()

    def stories(self, cases: CaseColumns, decide_at: timedelta) -> list[Story]:
        """What was known of each of these."""
        spans = zip(cases.number.tolist(), cases.opening.tolist(), cases.last_position.tolist(), strict=True)
        return self._stories.of(self._snapshot, spans, decide_at)


def _place_in_order(case: CaseToLearnFrom) -> tuple[int, int, int]:
    return case.opened, case.lot, case.opening
