"""Outcomes that an earlier import gave, and that a corrected export takes back.

A file takes an outcome back if none of its rows states it any more, and one says otherwise. Unless that row has a
time from which it can take effect, the correction is dated at the log's clock: until then the mistake was believed.
"""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from trisect.engine.importing.spool import Spool, TableEntry
from trisect.engine.importing.superseded import ImportedOutcome, SupersededRows
from trisect.events.clock import from_micros, spell_moment
from trisect.events.errors import InvalidInput, counted, listed

_TOO_MANY_TO_BE_MISTAKES = 10
"""A file that would take back so many outcomes from after its own end is taken for an older export."""
_MOST_POSITIONS_SHOWN = 20


class Correction(NamedTuple):
    """The outcome that a row gives a case, in place of a mistaken one."""

    entry: TableEntry
    outcome: str
    mistake: ImportedOutcome


class Corrections:
    """Finds the outcomes that a file takes back, and tells the user. `start` is the log's position before it."""

    def __init__(self, rows: SupersededRows, spool: Spool, start: int) -> None:
        self._rows = rows
        self._spool = spool
        self._start = start
        self._end = spool.last_time()
        self._waiting: dict[str, Correction] = {}
        self._taken_back: dict[str, ImportedOutcome] = {}
        self._newer_than_the_file = 0
        self._left_blank: dict[str, None] = {}
        self._rewrites_the_past = False

    @property
    def positions(self) -> tuple[int, ...]:
        """Where the log has the outcomes that were taken back."""
        return tuple(sorted(mistake.position for mistake in self._taken_back.values()))

    def dropped(self, case: str, outcome: str) -> ImportedOutcome | None:
        """The event by which an earlier import gave a case this outcome, if the file no longer states it."""
        if any(entry.outcome == outcome for entry in self._spool.entries_of(case)):
            return None
        imported = self._rows.imported_outcome(case)
        if imported is None or imported.outcome != outcome:
            return None
        return imported

    def could_know_of(self, imported: ImportedOutcome) -> bool:
        """Whether the file reaches as far as an outcome's own date. A correction has no date of its own."""
        return imported.is_correction or imported.at is None or self._end is None or imported.at <= self._end

    def postpone(self, correction: Correction) -> None:
        """Keep a correction for `postponed`, because its row has no time from which it could take effect."""
        self._waiting[correction.entry.case] = correction

    def note(self, case: str, mistake: ImportedOutcome, at: int | None) -> None:
        """An outcome was replaced, by an event with this date."""
        self._taken_back[case] = mistake
        if at is not None and at == mistake.at:
            self._rewrites_the_past = True

    def note_blank(self, case: str) -> None:
        """The file no longer states a case's outcome, but does not give it another."""
        self._left_blank[case] = None

    def postponed(self, table_name: str) -> list[Correction]:
        """Those that no later row has dealt with. Raises InvalidInput if the file seems to be just an older export."""
        corrections = [correction for case, correction in self._waiting.items() if case not in self._taken_back]
        self._newer_than_the_file = sum(not self.could_know_of(correction.mistake) for correction in corrections)
        if self._newer_than_the_file >= _TOO_MANY_TO_BE_MISTAKES:
            raise InvalidInput(
                f"{table_name} would take back {self._newer_than_the_file:,} outcomes from after {self._last_day()}, "
                "its own last date, so it seems to be an older export. Remove the cases that the log has already or, "
                "if these are corrections, give each the time of the outcome that it replaces."
            )
        return corrections

    def notices(self, log_name: str) -> Iterator[str]:
        """What was taken back and how to see whom it hurt, and what could not be."""
        if self._taken_back:
            yield (
                f"Took back {counted(len(self._taken_back), 'outcome')} of an earlier import: "
                f"{listed(self._taken_back)}. To see whom a mistake hurt, run:\n{self._question(log_name)}"
            )
        if len(self._taken_back) > _MOST_POSITIONS_SHOWN:
            yield f"That names the first {_MOST_POSITIONS_SHOWN} positions; --json has them all, as taken_back."
        if self._newer_than_the_file:
            yield (
                f"This file ends on {self._last_day()}, before {self._newer_than_the_file:,} of those outcomes. "
                "If it is just an older export, import the newer one again."
            )
        blank = [case for case in self._left_blank if case not in self._taken_back]
        if blank:
            yield (
                f"Kept the outcome of {counted(len(blank), 'case')} for which this file has none: {listed(blank)}. "
                'To take one back, append migrated_out, or in a file give it as "outside" with the same time.'
            )

    def _question(self, log_name: str) -> str:
        words = ["trisect", "what-if", log_name]
        for position in self.positions[:_MOST_POSITIONS_SHOWN]:
            words += ["--without", str(position)]
        if self._rewrites_the_past:  # By their dates the mistake never stood, so ask the log as it was until now.
            words += ["--as-of", str(self._start)]
        return shlex.join(words)

    def _last_day(self) -> str:
        assert self._end is not None
        return spell_moment(from_micros(self._end))
