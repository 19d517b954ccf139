"""Points: a position, a tag or a time, each standing for the end of a step.

Times are microseconds since 1970, UTC.
"""

import re
from datetime import UTC, date, datetime

from trisect.events.clock import from_micros, last_moment, spell_moment, spell_point, to_micros
from trisect.events.dates import looks_like_a_date, time_zone
from trisect.events.errors import InvalidInput, located, quoted, unknown
from trisect.events.values import name
from trisect.projections.storage.clock_resets import last_recorded_by
from trisect.projections.storage.late_events import Cut, covers_a_date, cut_at_time, earliest_and_latest
from trisect.projections.storage.restatement import Restatement
from trisect.projections.storage.snapshot import END, Snapshot

Point = int | str | date | datetime

_WHOLE_NUMBER = re.compile(r"-?[0-9]+")


def cut_at(snapshot: Snapshot, point: Point) -> Cut:
    """The events that a point covers. Raises InvalidInput as `locate` does."""
    time = named_time(snapshot, point)
    if time is not None:
        return _cut_at_time(snapshot, time, _as_text(point))
    end = snapshot.step_end(locate(snapshot, point))
    restatement = snapshot.restatement
    if restatement is None or end <= restatement.kept:
        return Cut(end)
    return _real_prefix_in_copy(restatement, restatement.cite(end))


def locate(snapshot: Snapshot, point: Point) -> int:
    """The position that a point names, which may lie inside a step.

    Raises InvalidInput if it names none up to the snapshot.
    """
    text = _as_text(point)
    time = named_time(snapshot, text)
    if time is not None:
        return _cut_at_time(snapshot, time, text).last
    if not _WHOLE_NUMBER.fullmatch(text):
        return _position_of_tag(snapshot, text)
    position = int(text)
    if snapshot.restatement is not None:
        return _position_in_copy(snapshot.restatement, position)
    if not 1 <= position <= snapshot.position:
        raise InvalidInput(f"there is no position {quoted(text)}. Choose from 1 to {snapshot.position}.")
    return position


def named_time(snapshot: Snapshot, point: Point) -> int | None:
    """The time, if the point is one. A tag that looks like a date is still a tag."""
    text = _as_text(point)
    if looks_like_a_date(text) and snapshot.named("tags", text) is None:
        return _parse_time(snapshot, text)
    return None


def recorded_by(snapshot: Snapshot, when: str | date) -> tuple[int, int]:
    """The last position that had been recorded by a time, and that time.

    Raises InvalidInput if the log was begun later.
    """

    def recorded(position: int) -> int:
        return snapshot.record(position).recorded

    text = _as_text(when)
    time = _parse_time(snapshot, text)
    position = last_recorded_by(snapshot, time)
    if position == 0:
        first = _spell_time(recorded(1))
        last = _spell_time(recorded(snapshot.position))
        raise InvalidInput(
            f"nothing had been recorded by {quoted(text)}: the log was written from {first} to {last} UTC. "
            "Choose a later time or, to go by when things happened, use as-of."
        )
    return snapshot.step_end(position), time


def _position_of_tag(snapshot: Snapshot, tag: str) -> int:
    position = snapshot.named("tags", tag)
    if position is not None:
        return position
    later = snapshot.at(END).named("tags", tag)
    if later is not None:
        raise InvalidInput(f"tag {quoted(tag)} is at position {later}. Choose a point up to {snapshot.position}.")
    raise InvalidInput(
        f"{unknown('tag', tag, snapshot.tags())} A point may also be a time, "
        f"or a position from 1 to {snapshot.position}."
    )


def _position_in_copy(restatement: Restatement, position: int) -> int:
    if 1 <= position <= restatement.kept:
        return position
    if position not in restatement.real_positions:
        raise InvalidInput(
            f"no event at position {position} counts as of {spell_point(restatement.time)}. "
            "Choose another position, or a later time."
        )
    return restatement.kept + 1 + restatement.real_positions.index(position)


def _real_prefix_in_copy(restatement: Restatement, real_end: int) -> Cut:
    """The events of a restated copy that the real log held up to a position."""
    places = enumerate(restatement.real_positions, restatement.kept + 1)
    late = tuple(range(position, position + 1) for position, real in places if real <= real_end)
    return Cut(restatement.kept, late)


def _cut_at_time(snapshot: Snapshot, time: int, text: str) -> Cut:
    """`text` is the time as it was given."""
    cut = cut_at_time(snapshot, time)
    if covers_a_date(snapshot, cut):
        return cut
    dates = earliest_and_latest(snapshot)
    if dates is None:
        raise InvalidInput(f"no event is dated, so {quoted(text)} names no point. Give a position or a tag.")
    earliest, latest = map(_spell_time, dates)
    raise InvalidInput(
        f"{quoted(text)} is before the log's first dated event. Choose {earliest} or later; "
        f"its last event is from {latest}."
    )


def _as_text(point: Point) -> str:
    if isinstance(point, date):
        return point.isoformat()
    with located("the point"):
        return name(point)


def _parse_time(snapshot: Snapshot, text: str) -> int:
    """A date with no time of day means the end of that day, in the zone by which the log's imports date their rows."""
    layout = snapshot.rulebook.model.layout
    zone = None
    if layout and layout.timezone:
        zone = time_zone(layout.timezone)
    return to_micros(last_moment(text, zone or UTC))


def _spell_time(time: int) -> str:
    return spell_moment(from_micros(time))
