"""What was known of each case at its decision point: the time of its opening, plus the model's `decide_at`."""

from collections.abc import Iterable, Mapping
from datetime import timedelta

import msgspec

from trisect.events.base import Renaming
from trisect.events.cases import PENDING, VIA_OPENING_ROW
from trisect.events.clock import MICROSECOND
from trisect.events.codec import change_in, values_in, via_in
from trisect.events.values import Raw
from trisect.projections.storage.late_events import last_position_by
from trisect.projections.storage.precedent_rows import case_events
from trisect.projections.storage.snapshot import Snapshot

_MIGRATIONS = ("migrated_in", "migrated_out")


class Story(msgspec.Struct, gc=False):
    """One case from its last opening, as far as the position `read_until`."""

    opening: int
    opened: int
    decision_time: int
    came_with_outcome: bool
    """If so its latest values count, unless they come from later rows of a dated history."""
    at_opening: Mapping[str, Raw]
    values: Mapping[str, Raw]
    """Those that count: the ones dated up to the decision point, as corrected since."""
    as_decided: Mapping[str, Raw]
    """The same, but with no correction that came later."""
    read_until: int
    outcome_position: int | None = None
    """Where its first outcome came."""
    too_soon: bool = False
    """That was before its decision point."""

    def follow(self, position: int, outcome: str, kind: str, at: int, is_dated: bool, body: str) -> None:
        """Take up the case's next event, which left it with this outcome."""
        if kind in _MIGRATIONS and at == self.opened and via_in(body) == VIA_OPENING_ROW:
            self.came_with_outcome = True
            self.outcome_position = position
        if kind == "revised" or (kind in _MIGRATIONS and self.came_with_outcome):
            values, corrects, by_import = change_in(body)
            if self.came_with_outcome:
                # A history often repeats the final outcome on every row. Its later rows are hindsight all the same.
                is_row_of_history = by_import and is_dated
                in_time = is_row_of_history and at <= self.decision_time
                counts = in_time or not is_row_of_history
            else:
                counts = in_time = self.outcome_position is None and at <= self.decision_time
            if counts or corrects:
                self.values = {**self.values, **values}
            if in_time:
                self.as_decided = {**self.as_decided, **values}
        if self.outcome_position is None and outcome != PENDING:
            self.outcome_position = position
            self.too_soon = at < self.decision_time

    def decision_position(self, snapshot: Snapshot) -> int:
        """The position whose rules and scorecard decided it. They knew nothing of its outcome."""
        just_before_opening = self.opening - 1
        if self.came_with_outcome or self.decision_time == self.opened:
            return just_before_opening
        before_outcome = snapshot.position
        if self.outcome_position is not None:
            before_outcome = snapshot.record(self.outcome_position).step - 1
        return last_position_by(snapshot, self.decision_time, just_before_opening, before_outcome)


class Stories:
    """Reads cases' stories, and keeps those last asked for: from one fit to the next, few have more to tell.

    It serves one log, at positions that never go back.
    """

    def __init__(self) -> None:
        self._by_number: dict[int, Story] = {}
        self._read_under: tuple[timedelta, Renaming] | None = None

    def of(self, snapshot: Snapshot, spans: Iterable[tuple[int, int, int]], decide_at: timedelta) -> list[Story]:
        """Each case's story up to the snapshot, given its number and the positions of its opening and its last stay."""
        read_under = (decide_at, snapshot.renaming)
        earlier = self._by_number if read_under == self._read_under else {}
        self._by_number = {}
        self._read_under = read_under
        numbers = []
        stories = {}
        unread = []
        last_positions = {}
        for number, opening, last_position in spans:
            numbers.append(number)
            story = earlier.get(number)
            if story is None or story.opening != opening:
                unread.append((number, opening - 1))
                last_positions[number] = last_position
                continue
            stories[number] = story
            if story.read_until < last_position:
                unread.append((number, story.read_until))
                last_positions[number] = last_position
        earlier.clear()  # Those that are no longer wanted make room for the new ones.
        age = decide_at // MICROSECOND
        for number, position, outcome, kind, at, is_dated, body in case_events(snapshot, unread):
            if kind == "opened":
                stories[number] = begun(position, outcome, at, values_in(body), age)
            else:
                stories[number].follow(position, outcome, kind, at, is_dated, body)
        for number, last_position in last_positions.items():
            stories[number].read_until = last_position
        self._by_number = stories  # Only now, so that an interrupt cannot leave one half read.
        return list(map(stories.__getitem__, numbers))


def begun(position: int, outcome: str, at: int, values: Mapping[str, Raw], age: int) -> Story:
    """The story of a case that has just opened, and is decided at this `age`."""
    came_with_outcome = outcome != PENDING
    return Story(
        opening=position,
        opened=at,
        decision_time=at + age,
        came_with_outcome=came_with_outcome,
        at_opening=values,
        values=values,
        as_decided=values,
        read_until=position,
        outcome_position=position if came_with_outcome else None,
    )
