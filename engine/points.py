"""Points: a position, a tag or a time, each standing for the end of a step."""

import re
from datetime import date, datetime

from trisect.events.clock import DAY, from_micros, moment, spell_moment, to_micros
from trisect.events.dates import looks_like_a_date
from trisect.events.errors import InvalidInput, located, quoted, unknown
from trisect.events.log.protocol import Log
from trisect.events.values import name
from trisect.projections.snapshot import Snapshot

Point = int | str | date | datetime


def resolve(snapshot: Snapshot, log: Log, point: Point) -> int:
    with located("the point"):
        text = point.isoformat() if isinstance(point, date) else name(point)
    position = int(text) if re.fullmatch(r"-?[0-9]+", text) else snapshot.named("tags", text)
    if position is None:
        if not looks_like_a_date(text):
            raise unknown("tag", text, snapshot.tags())
        bare = not re.search(r":|\dT\d|[ap]m$", text, re.IGNORECASE)
        return _before_first_after(snapshot, log, to_micros(moment(text)) + bare * (DAY - 1), text)
    if not 1 <= position <= snapshot.position:
        raise InvalidInput(f"there is no position {quoted(text)}. Choose from 1 to {snapshot.position}.")
    while position < snapshot.position and next(log.read(position, position + 1)).step <= position:
        position += 1
    return position


def _before_first_after(snapshot: Snapshot, log: Log, time: int, text: str) -> int:
    """The log just before the first step that is dated after the time."""
    start = snapshot.milestone(time)
    begun = start > 0
    for record in log.read(start, snapshot.position):
        if record.at is not None and record.at > time:
            if not begun:
                first = spell_moment(from_micros(record.at))
                raise InvalidInput(f"{quoted(text)} is before the log's first dated event. Choose {first} or later.")
            return record.step - 1
        begun = begun or record.at is not None
    if not begun:
        raise InvalidInput(f"no event is dated, so {quoted(text)} names no point. Give a position or a tag.")
    return snapshot.position
