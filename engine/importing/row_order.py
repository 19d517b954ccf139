"""What the order of a dated file's rows settles: which of two rows with one time came first, and a repeated hour."""

from dataclasses import dataclass

from trisect.engine.importing.spool import Spool
from trisect.engine.importing.times import CellTime
from trisect.events.clock import DAY

_FAR_MORE = 9
"""Rows run one way if over this many times as many steps go that way as the other."""


@dataclass
class _Steps:
    """How often time goes forward from one row to the next, how often back, and how often it stays."""

    forward: int = 0
    back: int = 0
    level: int = 0

    def newest_first(self) -> bool | None:
        if self.back > _FAR_MORE * self.forward:
            return True
        if self.forward > _FAR_MORE * self.back:
            return False
        return None


class OrderWatcher:
    """Watches the times of a file's rows. The first is left out: one row put on top says nothing of the rest."""

    def __init__(self) -> None:
        self._in_file = _Steps()
        self._first_line: int | None = None
        self._above: int | None = None
        self._in_repeated_hour: dict[str | None, int] = {}

    def follow(self, line: int, at: int) -> None:
        """Take note of the next row."""
        if self._first_line is None:
            self._first_line = line
            return
        above = self._above
        self._above = at
        if above is None or at == above:
            return
        if at > above:
            self._in_file.forward += 1
        else:
            self._in_file.back += 1

    def newest_first(self, spool: Spool) -> bool | None:
        """Whether the newest rows come first, or None if the times do not show it or it makes no difference.

        The steps between each case's own rows settle it. If those all have the same time, the whole file does.
        """
        if not self._in_file.back:  # Most files are spared the query.
            return self._in_file.newest_first()
        assert self._first_line is not None
        in_cases = _Steps(*spool.steps_in_cases(without_line=self._first_line))
        if in_cases.forward or in_cases.back:
            return in_cases.newest_first()
        if in_cases.level:
            return self._in_file.newest_first()
        return None

    def settle(self, case: str, time: CellTime) -> int:
        """The time of a row in an hour that came twice. Such rows must be given oldest first, after all others.

        It is the earlier, unless that is before the row that it follows: the case's own or, in a sorted file, any.
        """
        assert time.again is not None
        is_sorted = bool(self._in_file.forward) != bool(self._in_file.back)
        sequence = None if is_sorted else case
        at = time.at
        if at < self._in_repeated_hour.get(sequence, at) < at + DAY:
            at = time.again
        self._in_repeated_hour[sequence] = at
        return at
