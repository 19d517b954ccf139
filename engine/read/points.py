"""Points: a position, a tag or a time, each standing for the end of a step."""

import re
from bisect import bisect_right
from datetime import date, datetime

from trisect.events.clock import DAY, from_micros, moment, spell_moment, to_micros
from trisect.events.dates import looks_like_a_date
from trisect.events.errors import InvalidInput, located, quoted, unknown
from trisect.events.values import name
from trisect.projections.storage.snapshot import END, Snapshot

Point = int | str | date | datetime


def _text(point: Point) -> str:
    with located("the point"):
        return point.isoformat() if isinstance(point, date) else name(point)


def _instant(text: str) -> int:
    """A bare date means the end of that day."""
    bare = not re.search(r":|\dT\d|[ap]m$", text, re.IGNORECASE)
    return to_micros(moment(text)) + bare * (DAY - 1)


def named_time(snapshot: Snapshot, point: Point) -> int | None:
    """The time, if the point is one."""
    text = _text(point)
    return _instant(text) if looks_like_a_date(text) and snapshot.named("tags", text) is None else None


def locate(snapshot: Snapshot, point: Point) -> int:
    """The position that a point names, which may lie inside a step."""
    text = _text(point)
    if (time := named_time(snapshot, text)) is not None:
        return _before_first_after(snapshot, time, text)
    position = int(text) if re.fullmatch(r"-?[0-9]+", text) else snapshot.named("tags", text)
    if position is None and (later := snapshot.at(END).named("tags", text)):
        raise InvalidInput(f"tag {quoted(text)} is at position {later}. Choose a point up to {snapshot.position}.")
    if position is None:
        raise InvalidInput(
            f"{unknown('tag', text, snapshot.tags())} A point may also be a time, "
            f"or a position from 1 to {snapshot.position}."
        )
    if not 1 <= position <= snapshot.position:
        raise InvalidInput(f"there is no position {quoted(text)}. Choose from 1 to {snapshot.position}.")
    return position


def resolve(snapshot: Snapshot, point: Point) -> int:
    return snapshot.step_end(locate(snapshot, point))


def recorded_by(snapshot: Snapshot, when: str | date) -> tuple[int, int]:
    """The last position that had been recorded by a time, and that time."""
    time = _instant(text := _text(when))
    position = bisect_right(range(1, snapshot.position + 1), time, key=lambda each: snapshot.record(each).recorded)
    if not position:
        first, last = (spell_moment(from_micros(snapshot.record(each).recorded)) for each in (1, snapshot.position))
        raise InvalidInput(
            f"nothing had been recorded by {quoted(text)}: the log was written from {first} to {last} UTC. "
            "Choose a later time or, to go by when things happened, use as-of."
        )
    return snapshot.step_end(position), time


def _before_first_after(snapshot: Snapshot, time: int, text: str) -> int:
    """The log just before the first step that is dated after the time."""
    start = snapshot.milestone(time)
    begun = start > 0
    for record in snapshot.records(start):
        if record.at is not None and record.at > time:
            if not begun:
                first, last = (spell_moment(from_micros(at)) for at in (record.at, snapshot.date(snapshot.position)))
                raise InvalidInput(
                    f"{quoted(text)} is before the log's first dated event. Choose {first} or later; "
                    f"its last event is from {last}."
                )
            return record.step - 1
        begun = begun or record.at is not None
    if not begun:
        raise InvalidInput(f"no event is dated, so {quoted(text)} names no point. Give a position or a tag.")
    return snapshot.position
